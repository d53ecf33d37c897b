"""`s2s-host listen`."""

from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

import click

from s2s_host._cli.options import positive_seconds, trust_option
from s2s_host._cli.output import json_option, refusing
from s2s_host._cli.taking import run_take
from s2s_host._device.keys import Trust
from s2s_host._extras import MissingExtra
from s2s_host._stream.listen import dated_path
from s2s_host._stream.lsl import Publisher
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
@click.option("--lsl", is_flag=True, help="Also publish verified samples to Lab Streaming Layer.")
@trust_option
@json_option
def listen(port: str, seconds: float | None, out: Path | None, lsl: bool, trust: Trust, as_json: bool) -> int:
    """Verify and record the stream on PORT, such as /dev/ttyACM0 or COM3, until Ctrl-C."""
    with ExitStack() as stack:
        with refusing(MissingExtra):
            publish = stack.enter_context(closing(Publisher())).publish if lsl else None
        link = stack.enter_context(closing(SerialPort(port)))
        with refusing(PortError):
            link.open()
        path, limit_s = out or dated_path(datetime.now()), seconds or float("inf")
        return run_take(link, trust, path, as_json, lambda elapsed_s: elapsed_s >= limit_s, publish)
