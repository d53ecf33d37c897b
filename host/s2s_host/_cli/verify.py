"""`s2s-host verify`."""

from collections.abc import Iterator
from pathlib import Path

import click

from s2s_host._cli.key_options import trust_option
from s2s_host._cli.outcome import Signers, conclude, conclude_several
from s2s_host._cli.output import FAILED, OK, json_option, refusing, say, say_json
from s2s_host._core.words import counted, listed
from s2s_host._stream.verification import OneRecording, Several, SharedTake, Verified, verify_paths
from s2s_host._trust import certificate
from s2s_host._trust.keys import Trust


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@trust_option
@json_option
def verify(paths: tuple[Path, ...], trust: Trust, as_json: bool) -> int:
    """Check that recordings are authentic and complete, and judge every window again.

    A window that physics rejects still verifies, if the board signed that verdict honestly.
    A PATH may also be a folder, or a certificate from `check --sign`, which is checked with the files
    it names.
    """
    with refusing(ValueError, OSError):
        found = verify_paths(paths, trust)
    if as_json:
        say_json(found.to_json())
    elif isinstance(found, Several):
        show_several(found)
    else:
        _show(found)
    return OK if found.ok else FAILED


def show_several(found: Several) -> None:
    for path, result in found.results.items():
        say(str(path))
        _show(result)
        say("")
    for cause in found.unreadable.values():
        say(f"UNREADABLE: {cause}")
    good, total = (
        sum(result.ok for result in found.results.values()),
        len(found.results) + len(found.unreadable),
    )
    say(f"{'OK' if found.ok else 'FAILED'}: {good} of {total} verified")


def _show(found: Verified) -> None:
    if isinstance(found, SharedTake):
        conclude_several(found, as_json=False)
    elif isinstance(found, OneRecording):
        signers = Signers()
        for stream in found.streams:
            signers.add(stream)
        conclude(found.summary, signers, as_json=False)
    else:
        windows = counted(found.checked.summary.windows["verified"], "window")
        say(
            f"OK: the certificate of {windows} matches its files"
            if found.ok
            else "FAILED: the certificate does not verify"
        )
        for label, text in _rows(found.checked):
            say(f"  {label:8} {text}")


def _rows(checked: certificate.Checked) -> Iterator[tuple[str, str]]:
    summary, body = checked.summary, checked.body
    yield "Signer", "a host, not a sensor: it vouches for the audit, not for where the data came from"
    if body:
        yield "Key", checked.key_name or f"{body['public_key']}, not trusted"
        yield "Issued", f"{body['issued_at']}, by the signer's clock"
        yield "Files", ", ".join(file["path"] for file in body["files"])
        if summary.ok:
            yield "Audit", f"{body['state']}: {listed(summary.tiers)}"
            yield "Laws", f"version {body.get('laws_version', 'unknown')}"
    for problem in summary.problems:
        yield "Problem", f"{problem.code}: {problem.message}"
    if body and not checked.key_name:
        yield "Next", "if you know that key to be the auditor's, use `--key` or `s2s-host keys import`"
