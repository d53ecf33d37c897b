"""`s2s-host pull`."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from s2s_host._cli.key_options import trust_option
from s2s_host._cli.output import FAILED, OK, json_option, note, progress, refusing, say_json
from s2s_host._cli.verify import show_several
from s2s_host._stream.listen import HostClock
from s2s_host._stream.port import PortError
from s2s_host._stream.pull import CardInBoard, MountedCard, Source, UnreadableLog, pull_log
from s2s_host._stream.recording import RecordingError
from s2s_host._stream.socket_port import port_named
from s2s_host._stream.verification import Several, verify_one
from s2s_host._trust.keys import Trust


@click.command()
@click.argument("source", metavar="PORT_OR_CARD")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="pulled",
    metavar="DIR",
    help="The folder for the recordings.  [default: pulled]",
)
@trust_option
@json_option
def pull(source: str, out: Path, trust: Trust, as_json: bool) -> int:
    """Make a recording of each boot that a card has logged, and verify it.

    Name the board's port or socket:// address, or the card where it is mounted. The card is only read.
    A log that the folder already holds is not copied again.
    """
    found, new = Several({}, {}), []
    with refusing(PortError, RecordingError, ValueError, OSError), _opened(source) as card:
        if not (logs := card.logs()):
            raise RecordingError(f"{source} has no log: a board keeps them in the card's folder S2S")
        if out.exists() and not out.is_dir():
            raise RecordingError(f"{out} is a file, and --out names a folder")
        out.mkdir(parents=True, exist_ok=True)
        for log in logs:
            try:
                pulled = pull_log(log, progress(card.read(log), log.sectors, f"Sectors of {log}"), out)
            except UnreadableLog as error:
                found.unreadable[Path(str(log))] = f"{log}: {error}"
                continue
            if pulled is None:
                note(f"{log} holds no window, so it has no recording.")
                continue
            note(f"{log} {'is now' if pulled.new else 'was already in'} {pulled.path}")
            for shorter in pulled.earlier:
                note(f"Warning: {shorter} is an earlier pull of the same boot. Train on only one of the two.")
            found.results[pulled.path] = verify_one(pulled.path, trust)
            result = found.results[pulled.path].to_json()
            if not pulled.new and result["damaged_frames"] and not result["ok"]:
                note(f"If the card was misread, move {pulled.path} away and pull again.")
            new += [str(pulled.path)] * pulled.new
    if not found.results:
        raise click.ClickException("; ".join(found.unreadable.values()) or f"no log on {source} has a window")
    found = Several(dict(sorted(found.results.items())), found.unreadable)
    if as_json:
        say_json(found.to_json() | {"new": sorted(new)})
    else:
        show_several(found)
    return OK if found.ok else FAILED


@contextmanager
def _opened(source: str) -> Iterator[Source]:
    if os.path.isdir(source) or os.path.isfile(source):
        yield MountedCard(Path(source))
        return
    with closing(port_named(source)) as port:
        try:
            port.open()
        except PortError as error:
            raise PortError(
                str(error) if error.present or "://" in source else f"no card is mounted there, and {error}"
            ) from None
        yield CardInBoard(port, HostClock())
