"""`s2s-host listen`."""

from contextlib import closing
from datetime import datetime
from pathlib import Path

import click

from s2s_host._cli.options import positive_seconds, trust_option
from s2s_host._cli.output import json_option, refusing
from s2s_host._cli.taking import run_take
from s2s_host._device.keys import Trust
from s2s_host._stream.listen import dated_path
from s2s_host._stream.port import PortError, SerialPort


@click.command()
@click.argument("port")
@click.option("--seconds", type=float, callback=positive_seconds, metavar="N", help="Stop after this long.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Where to record. Never overwritten.  [default: s2s-DATE-TIME.s2s]",
)
@trust_option
@json_option
def listen(port: str, seconds: float | None, out: Path | None, trust: Trust, as_json: bool) -> int:
    """Verify and record the stream on PORT, such as /dev/ttyACM0 or COM3, until Ctrl-C."""
    with closing(SerialPort(port)) as link:
        with refusing(PortError):
            link.open()
        path = out or dated_path(datetime.now())
        return run_take(link, trust, path, as_json, lambda elapsed_s: elapsed_s >= (seconds or float("inf")))
