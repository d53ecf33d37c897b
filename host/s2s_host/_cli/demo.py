"""`s2s-host demo`."""

import secrets
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from s2s_host._cli.labels import label_options
from s2s_host._cli.listen import run_take
from s2s_host._cli.options import layout_options, positive_seconds
from s2s_host._cli.output import json_option, note, refusing, say
from s2s_host._cli.scope import scope_options
from s2s_host._core.names import segment_name
from s2s_host._core.signals import BoardSetup
from s2s_host._core.words import command_line
from s2s_host._io.request import Overrides
from s2s_host._sim import emg_chip, sources
from s2s_host._sim.body import SEGMENTS
from s2s_host._sim.dropout import Dropout
from s2s_host._sim.faults import FAULTS
from s2s_host._sim.gestures import GestureWearer, PromptedBoard
from s2s_host._sim.muscles import ELECTRODES
from s2s_host._sim.slow_faults import SLOW_FAULTS
from s2s_host._sim.wearable import Wearable, demo_trust
from s2s_host._sim.whole_run import ON_A_BOARD
from s2s_host._sim.wifi import over_wifi
from s2s_host._stream.labeller import Labeller
from s2s_host._stream.listen import HostClock
from s2s_host._stream.port import PortError
from s2s_host._trust.keys import KEY_BYTES
from s2s_host._web.feed import FeedServer

_DEFAULT_S = 20
_WATCHED_S = 120  # leaves time to open the scope and try it
_FAULTS = {
    **{name: fault.summary for name, fault in FAULTS.items()},
    **{name: fault.summary for name, fault in ON_A_BOARD.items()},
    **{name: fault.__doc__ for name, fault in SLOW_FAULTS.items()},
    emg_chip.LEAD_OFF: emg_chip.LEAD_OFF_SUMMARY,
}


@click.command(
    epilog="\b\nFaults:\n" + "\n".join(f"  {name:18} {summary}" for name, summary in _FAULTS.items())
)
@click.option(
    "--replay",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Feed it a recording, ours or another tool's, or a folder that holds one.",
)
@click.option("--fault", type=click.Choice(list(_FAULTS)), metavar="NAME", help="Break the data this way.")
@click.option(
    "--segment", metavar="NAME", help="Where the sensor is worn.  [default: the file's, or forearm]"
)
@click.option(
    "--seconds",
    type=float,
    callback=positive_seconds,
    metavar="N",
    help=f"How much to stream, to the nearest window.  [default: {_DEFAULT_S}, {_WATCHED_S} with --web, "
    "or all there is]",
)
@click.option(
    "--boards",
    type=click.IntRange(1, len(SEGMENTS)),
    default=1,
    metavar="N",
    help="Add a board on the upper arm (2), and one on the torso (3), each with its own clock.",
)
@click.option(
    "--emg-channels",
    type=click.IntRange(0, ELECTRODES),
    metavar="N",
    help=f"On the simulated forearm, 0 to {ELECTRODES}. Over 3 come from an ADS1298.  [default: 1]",
)
@click.option("--wifi", is_flag=True, help="Stream as on Wi-Fi, over a socket that only this computer sees.")
@click.option(
    "--card",
    is_flag=False,
    flag_value="",
    metavar="[DIR]",
    help="Give the board a card, and pull its cable for three windows. DIR keeps the card, for `pull`.",
)
@click.option("--fast", is_flag=True, help="Run as fast as possible, not in real time.")
@click.option("--out", type=click.Path(path_type=Path), metavar="PATH", help="Keep the recording.")
@scope_options
@label_options
@layout_options
@json_option
def demo(
    replay: Path | None,
    fault: str | None,
    segment: str | None,
    seconds: float | None,
    boards: int,
    emg_channels: int | None,
    wifi: bool,
    card: str | None,
    fast: bool,
    out: Path | None,
    labeller: Labeller,
    overrides: Overrides,
    as_json: bool,
    scope: FeedServer | None,
) -> int:
    """Run the real firmware on a simulated arm, and verify what it sends.

    It signs with a throwaway key, and leaves your key store alone.
    """
    if boards > 1 and (replay or segment is not None):
        raise click.UsageError("--boards wears the simulated arm, so it takes no --replay or --segment")
    if labeller.prompter and (replay or fault or boards > 1 or segment is not None):
        raise click.UsageError(
            "--protocol has its own wearer: it takes no --replay, --fault, --boards or --segment"
        )
    if replay and emg_channels is not None:
        raise click.UsageError("--replay carries the recording's own EMG, so it takes no --emg-channels")
    if card is not None and boards > 1:
        raise click.UsageError("--card is for one board, so it takes no --boards")
    if scope and not (seconds or fast or replay or labeller.prompter):
        seconds = _WATCHED_S
    wearables: Sequence[Wearable]
    with refusing(ValueError, OSError):
        slot = None if card is None else _card_folder(card)
        if labeller.prompter:
            wearables = [_prompted_board(labeller, emg_channels, seconds, fast, slot)]
        elif boards > 1:
            wearables = sources.arm_boards(
                boards, fault, seconds or _DEFAULT_S, fast, emg_channels=emg_channels
            )
        else:
            wearables = [_one_board(replay, fault, segment, seconds, fast, overrides, emg_channels, slot)]
    keys = [board.identity.hex() for board in wearables]
    named: dict[str, Any] = {"public_keys": keys} if boards > 1 else {"public_key": keys[0]}
    with ExitStack() as stack:
        links = [(Dropout(board) if slot else board).link() for board in wearables]
        if wifi:
            with refusing(PortError, OSError):
                links = [stack.enter_context(over_wifi(link)) for link in links]
        status = run_take(
            links, demo_trust(*wearables), out, as_json, labeller=labeller, scope=scope, **named
        )
    if card:
        pull = f"s2s-host pull {command_line(card)} --key {keys[0]}"
        (note if as_json else say)(f"Read its card with: {pull}")
    if out:
        again = f"s2s-host verify {command_line(str(out))} --key {' --key '.join(keys)}"
        (note if as_json else say)(f"Verify it again with: {again}")
    elif not (as_json or fault or replay or boards > 1 or labeller.prompter):
        note("Next, try --fault swapped-axes, or keep a recording with --out take.s2s")
    return status


def _card_folder(name: str) -> Path:
    """Without a name, one that lasts as long as the command."""
    if not name:
        return Path(click.get_current_context().with_resource(tempfile.TemporaryDirectory()))
    if Path(name).is_file():
        raise ValueError(f"{name} is a file, and --card names a folder")
    Path(name).mkdir(parents=True, exist_ok=True)
    return Path(name)


def _prompted_board(
    labeller: Labeller, emg_channels: int | None, seconds: float | None, fast: bool, card: Path | None
) -> Wearable:
    assert labeller.prompter
    setup = emg_chip.with_emg(BoardSetup(trailer=("button",)), 1 if emg_channels is None else emg_channels)
    subject, session = (labeller.named.get(key, "") for key in ("subject", "session"))
    wearer = GestureWearer(labeller.prompter.protocol, setup, subject, session)
    clock = sources.VirtualClock() if fast else HostClock()
    board = PromptedBoard(wearer, setup, secrets.token_bytes(KEY_BYTES), clock, seconds, card=card)
    labeller.listeners.append(board.hear)
    return board


def _one_board(
    replay: Path | None,
    fault: str | None,
    segment: str | None,
    seconds: float | None,
    fast: bool,
    overrides: Overrides,
    emg_channels: int | None,
    card: Path | None,
) -> Wearable:
    if replay:
        setup, windows = sources.replayed(replay, fault, overrides, note)
    else:
        seconds = seconds or _DEFAULT_S
        setup, windows = sources.simulated_arm(fault, seconds, emg_channels=emg_channels)
    if segment is not None:
        setup = replace(setup, segment=segment_name(segment))
    if seconds:
        windows = sources.limited(windows, setup, seconds)
    return Wearable(windows, setup, secrets.token_bytes(KEY_BYTES), fast=fast, card=card)
