"""`s2s-host listen`."""

import os
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

import click

from s2s_host._cli.options import positive_seconds, trust_option
from s2s_host._cli.output import json_option, refusing
from s2s_host._cli.taking import run_take
from s2s_host._core.extras import MissingExtra
from s2s_host._stream.listen import dated_path
from s2s_host._stream.lsl import Publisher, load_lsl
from s2s_host._stream.messages import MOST_BOARDS
from s2s_host._stream.port import PortError, SerialPort
from s2s_host._stream.several import Link, Pace
from s2s_host._trust.keys import Trust


@click.command()
@click.argument("ports", metavar="PORT...", nargs=-1, required=True)
@click.option("--seconds", type=float, callback=positive_seconds, metavar="N", help="Stop after this long.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Where to record: a folder, for several ports. Never overwritten.  [default: s2s-DATE-TIME[.s2s]]",
)
@click.option("--lsl", is_flag=True, help="Also publish verified samples to Lab Streaming Layer.")
@trust_option
@json_option
def listen(
    ports: tuple[str, ...], seconds: float | None, out: Path | None, lsl: bool, trust: Trust, as_json: bool
) -> int:
    """Verify and record the stream on PORT, such as /dev/ttyACM0 or COM3, until Ctrl-C.

    Several ports are each verified on their own, put on one timeline, and recorded in a folder.
    """
    _check_ports(ports)
    if lsl:
        with refusing(MissingExtra):
            load_lsl()

    def ended(elapsed_s: float) -> bool:
        return seconds is not None and elapsed_s >= seconds

    with ExitStack() as stack:
        opened = [stack.enter_context(closing(SerialPort(port))) for port in ports]
        with refusing(PortError):
            for port in opened:
                port.open()
        if len(opened) > 1:
            from s2s_host._cli.taking import run_several

            links = [Link(port, Pace(), ended) for port in opened]
            return run_several(links, trust, out or dated_path(datetime.now(), suffix=""), as_json, lsl)
        publish = stack.enter_context(closing(Publisher())).publish if lsl else None
        return run_take(opened[0], trust, out or dated_path(datetime.now()), as_json, ended, publish)


def _check_ports(ports: tuple[str, ...]) -> None:
    if len(ports) > MOST_BOARDS:
        raise click.ClickException(f"a take holds at most {MOST_BOARDS} boards")
    seen: dict[str, str] = {}
    for port in ports:
        device = os.path.normcase(os.path.realpath(port))
        if device in seen:
            same = "is named twice" if seen[device] == port else f"is the same port as {seen[device]}"
            raise click.ClickException(f"{port} {same}")
        seen[device] = port
