"""`s2s-host verify`."""

from pathlib import Path

import click

from s2s_host._cli.options import trust_option
from s2s_host._cli.outcome import Signers, conclude
from s2s_host._cli.output import json_option, refusing
from s2s_host._cli.verify_certificate import verify_certificate
from s2s_host._dataset.certificate import is_certificate
from s2s_host._device.keys import Trust
from s2s_host._stream.recording import RecordingError, read_events
from s2s_host._stream.verifier import Verifier


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@trust_option
@json_option
def verify(file: Path, trust: Trust, as_json: bool) -> int:
    """Check that a recording is authentic and complete, and judge every window again.

    A window that physics rejects still verifies, if the board signed that verdict honestly.
    FILE may also be a certificate from `check --sign`, which is checked with the files it names.
    """
    if is_certificate(file):
        return verify_certificate(file, trust, as_json)
    verifier, signers = Verifier(trust), Signers()
    with refusing(RecordingError):
        for event in read_events(file, verifier):
            signers.add(event)
    return conclude(verifier.summary(), signers, as_json)
