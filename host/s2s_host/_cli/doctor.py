"""`s2s-host doctor`."""

from dataclasses import asdict

import click

from s2s_host._cli.output import FAILED, OK, json_option, note, refusing, say, say_json
from s2s_host._cli.preflight import show_outcomes
from s2s_host._device.boards import UnusableBoard
from s2s_host._device.doctor import examine
from s2s_host._device.remote import RemoteError
from s2s_host._trust.ledger import UnusableStore


@click.command()
@click.argument("port")
@click.option(
    "--seconds",
    type=click.IntRange(1, 3600),
    default=20,
    show_default=True,
    metavar="N",
    help="How much of the stream to check for losses.",
)
@json_option
def doctor(port: str, seconds: int, as_json: bool) -> int:
    """Measure judging, signing, heap and lost samples on the flashed board at PORT.

    The report holds no secret, so you can paste it into a bug report. The board is stopped for a while,
    and is left streaming. Exit status 1 means that a check failed.
    """
    with refusing(UnusableBoard, UnusableStore, RemoteError, OSError):
        result = examine(port, seconds, note)
    if as_json:
        checks = [{"name": name, **asdict(one)} for name, one in result.checks.items()]
        say_json({"ok": result.ok, "about": result.about, "checks": checks, "figures": result.figures})
    else:
        for name, text in result.about.items():
            say(f"{name:12} {text}")
        say("")
        show_outcomes(result.checks)
    return OK if result.ok else FAILED
