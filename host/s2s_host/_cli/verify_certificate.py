"""`s2s-host verify`, when the file is a certificate."""

from collections.abc import Iterator
from pathlib import Path

from s2s_host._cli.output import FAILED, OK, refusing, say, say_json
from s2s_host._dataset import certificate
from s2s_host._device.keys import Trust
from s2s_host._words import counted, listed


def verify_certificate(path: Path, trust: Trust, as_json: bool) -> int:
    with refusing(certificate.CertificateError):
        checked = certificate.check(path, trust)
    summary, body = checked.summary, checked.body or {}
    if as_json:
        claims = {name: body.get(name) for name in ("public_key", "issued_at", "state", "files")}
        say_json(summary.to_json() | {"signed_by": "host"} | claims)
    else:
        good = f"OK: the certificate of {counted(summary.windows['verified'], 'window')} matches its files"
        say(good if summary.ok else "FAILED: the certificate does not verify")
        for label, text in _rows(checked):
            say(f"  {label:8} {text}")
    return OK if summary.ok else FAILED


def _rows(checked: certificate.Checked) -> Iterator[tuple[str, str]]:
    summary, body = checked.summary, checked.body
    yield "Signer", "a host, not a sensor: it vouches for the audit, not for where the data came from"
    if body:
        yield "Key", checked.key_name or f"{body['public_key']}, not trusted"
        yield "Issued", f"{body['issued_at']}, by the signer's clock"
        yield "Files", ", ".join(file["path"] for file in body["files"])
        if summary.ok:
            yield "Audit", f"{body['state']}: {listed(summary.tiers)}"
    for problem in summary.problems:
        yield "Problem", f"{problem.code}: {problem.message}"
    if body and not checked.key_name:
        yield "Next", "if you know that key to be the auditor's, use `--key` or `s2s-host keys import`"
