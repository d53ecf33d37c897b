"""`s2s-host verify`."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from s2s_host._cli.options import trust_option
from s2s_host._cli.outcome import Signers, conclude, conclude_several
from s2s_host._cli.output import FAILED, OK, json_option, refusing, say, say_json
from s2s_host._core.words import counted, listed
from s2s_host._stream.recording import RecordingError, read_events
from s2s_host._stream.verification import verify_folder
from s2s_host._stream.verifier import Verifier
from s2s_host._trust import certificate
from s2s_host._trust.certificate import is_certificate
from s2s_host._trust.keys import Trust


@click.command()
@click.argument("file", metavar="PATH", type=click.Path(path_type=Path))
@trust_option
@json_option
def verify(file: Path, trust: Trust, as_json: bool) -> int:
    """Check that a recording is authentic and complete, and judge every window again.

    A window that physics rejects still verifies, if the board signed that verdict honestly.
    PATH may also be the folder of a take of several boards, or a certificate from `check --sign`,
    which is checked with the files it names.
    """
    if os.path.isdir(file):
        with refusing(RecordingError):
            take = verify_folder(file, trust)
        return conclude_several(take, as_json)
    if is_certificate(file):
        return verify_certificate(file, trust, as_json)
    verifier, signers = Verifier(trust), Signers()
    with refusing(RecordingError):
        for event in read_events(file, verifier):
            signers.add(event)
    return conclude(verifier.summary(), signers, as_json)


# `s2s-host verify`, when the file is a certificate.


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
