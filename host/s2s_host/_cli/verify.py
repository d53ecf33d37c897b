"""`s2s-host verify`."""

import os
from pathlib import Path

import click

from s2s_host._cli.options import trust_option
from s2s_host._cli.outcome import Signers, conclude, conclude_several
from s2s_host._cli.output import json_option, refusing
from s2s_host._cli.verify_certificate import verify_certificate
from s2s_host._dataset.certificate import is_certificate
from s2s_host._device.keys import Trust
from s2s_host._stream.recording import RecordingError, read_events
from s2s_host._stream.several.result import verify_folder
from s2s_host._stream.verifier import Verifier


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
