"""What `demo` streams: a simulated arm that wears one board or several, or a recording replayed."""

import math
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path

import numpy as np

from s2s_host._core.signals import BoardSetup, BoardWindow, Emg, Signals
from s2s_host._io import Overrides, read_one
from s2s_host._io.signed import is_ours
from s2s_host._io.text import head_of
from s2s_host._sim import body, emg_chip
from s2s_host._sim.board import board_windows, setup_for, to_signals
from s2s_host._sim.body import join
from s2s_host._sim.prompted import rest_then_move
from s2s_host._sim.slow_faults import SLOW_FAULTS, slow_fault
from s2s_host._sim.wearable import Wearable
from s2s_host._sim.whole_run import WHOLE_RUN, laid_over, laid_over_chunks
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.listen import HostClock
from s2s_host._stream.messages import HostTime
from s2s_host._stream.recording import read_events
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import KEY_BYTES

Source = tuple[BoardSetup, Iterator[BoardWindow]]
_LONGEST_GAP_S = 60
_SEED = 0  # one movement every time, so that runs with and without a fault compare


def simulated_arm(
    fault: str | None,
    seconds: float = 60,
    segment: str = "forearm",
    retimed: Callable[[Signals], Signals] = lambda signals: signals,
    emg_channels: int | None = None,
) -> Source:
    """Never ends. `seconds` is how much will be used, for a fault that comes midway."""
    channels = int(segment == "forearm") if emg_channels is None else emg_channels
    loses_lead = fault == emg_chip.LEAD_OFF
    if loses_lead and not channels:
        raise ValueError(f"the fault {fault} needs an EMG channel")
    setup = emg_chip.with_emg(BoardSetup(segment=segment), channels, needs_chip=loses_lead)
    chunks = map(retimed, body.chunks(_SEED, body.Arm(emg_channels=setup.emg_channels, segment=segment)))
    if loses_lead:
        return setup, emg_chip.lead_coming_off(board_windows(chunks, setup), seconds / 2)
    if fault in SLOW_FAULTS:
        return setup, board_windows(map(slow_fault(fault, seconds), chunks), setup)
    if fault in WHOLE_RUN:
        return setup, board_windows(laid_over_chunks(chunks, fault, seconds), setup)
    return setup, board_windows(chunks, setup, fault, _SEED)


def replayed(path: Path, fault: str | None, overrides: Overrides, tell: Callable[[str], None]) -> Source:
    """Raises ValueError if the file cannot give even one window. `tell` reports how it was read."""
    if fault == emg_chip.LEAD_OFF:
        raise ValueError(f"the fault {fault} needs the simulated arm's EMG chip, so it takes no replay")
    if path.is_file() and is_ours(head_of(path)):
        setup, windows = _recorded(path, tell)
        if fault:
            signals = join([to_signals(window, setup) for window in windows])
            setup = replace(setup, emg_scale=0, trailer=())  # it is digitised anew, with a gain to fit
            windows = _faulted(signals, setup, fault)
    else:
        loaded = read_one([path], overrides)
        for line in loaded.reading.lines():
            tell(line)
        signals = _without_long_gaps(loaded.signals, tell)
        if signals.emg is not None and not signals.has_imu:
            if not setup_for(signals).emg_channels:
                raise ValueError(f"{path} holds only EMG, and it is slower than the 100 Hz of any board")
            tell("it holds EMG alone, so the IMU's samples are simulated: those of an arm at rest")
            signals = _beside_a_resting_arm(signals.emg)
        setup = setup_for(signals, loaded.segment or "forearm")
        if signals.emg is not None and (left_out := _emg_left_out(signals.emg.channels.shape[1], setup)):
            tell(left_out)
        windows = _faulted(signals, setup, fault)
    first = next(windows, None)
    if first is None:
        raise ValueError(f"{path} is shorter than one window, which is {setup.window_s:.2f} s")
    return setup, chain([first], windows)


def limited(windows: Iterator[BoardWindow], setup: BoardSetup, seconds: float) -> Iterator[BoardWindow]:
    """The first `seconds` of them, to the nearest window and at least one."""
    return islice(windows, min(max(round(seconds / setup.window_s), 1), sys.maxsize))


def _emg_left_out(channels: int, setup: BoardSetup) -> str | None:
    kept = setup.emg_channels
    if not kept:
        return "the EMG is left out: a board samples it at 100 Hz or more, and this is slower"
    if kept < channels:
        return f"only the first {kept} of the {channels} EMG channels are replayed: a board has no more"
    return None


def _beside_a_resting_arm(emg: Emg) -> Signals:
    """A board cuts its windows by the IMU's samples, so it cannot do without them."""
    seconds = float(np.ptp(emg.t))
    resting = rest_then_move(prompt_s=seconds, seconds=seconds, seed=_SEED)
    return replace(resting, t=resting.t + emg.t.min(), emg=emg)


def _without_long_gaps(signals: Signals, tell: Callable[[str], None]) -> Signals:
    """A board signs empty windows all through a gap, and one wild stamp can make that last for years."""
    emg = signals.emg
    times = np.sort(signals.t if emg is None else np.concatenate((signals.t, emg.t)))
    gaps = np.flatnonzero(np.diff(times) > _LONGEST_GAP_S)
    if not len(gaps):
        return signals
    tell(f"gaps of over {_LONGEST_GAP_S} s, shortened to that: {len(gaps)}")
    ends, cuts = times[gaps + 1], np.append(0, np.cumsum(times[gaps + 1] - times[gaps] - _LONGEST_GAP_S))
    if emg is not None:
        emg = replace(emg, t=emg.t - cuts[np.searchsorted(ends, emg.t, "right")])
    return replace(signals, t=signals.t - cuts[np.searchsorted(ends, signals.t, "right")], emg=emg)


def _faulted(signals: Signals, setup: BoardSetup, fault: str | None) -> Iterator[BoardWindow]:
    if fault in SLOW_FAULTS:
        return board_windows(slow_fault(fault, signals.t[-1])(signals), setup)
    if fault in WHOLE_RUN:
        return board_windows(
            laid_over(signals if setup.emg_channels else replace(signals, emg=None), fault), setup
        )
    return board_windows(signals, setup, fault, _SEED)


def _recorded(path: Path, tell: Callable[[str], None]) -> Source:
    """The samples, whoever signed them, back to back until the board's set-up changes."""
    found = (
        (event.header.setup, event.window)
        for event in read_events(path, Verifier(lambda identity: None))
        if isinstance(event, WindowChecked) and event.header and event.window
    )
    first = next(found, None)
    if first is None:
        raise ValueError(f"{path} holds no readable window")
    setup = first[0]

    def is_alike(item: tuple[BoardSetup, BoardWindow]) -> bool:
        if item[0] != setup:
            tell("the replay ends here, where the board's set-up changed")
        return item[0] == setup

    alike = takewhile(is_alike, chain([first], found))
    step_us = round(setup.window_s * 1e6)
    return setup, (replace(window, start_us=n * step_us) for n, (_, window) in enumerate(alike))


# For each of body.SEGMENTS: how far into the movement its board booted, and how fast its crystal runs.
CLOCKS = ((1.6, 50.0), (0.9, -50.0), (0.0, 20.0))
MOVED_S = 2.0  # before the boards are switched through to the host


class VirtualClock(HostClock):
    """Time that passes only by sleeping, which takes none."""

    def __init__(self) -> None:
        self._now_ns, self._utc_ns = 10**9, time.time_ns()

    def monotonic_ns(self) -> int:
        return self._now_ns

    def now(self) -> HostTime:
        return HostTime(self._utc_ns + self._now_ns - 10**9, self._now_ns)

    def sleep(self, seconds: float) -> None:
        self._now_ns += round(seconds * 1e9)


class ArmBoard(Wearable):
    """One of several boards on the simulated arm, with a clock of its own."""

    def __init__(
        self,
        index: int,
        fault: str | None,
        seconds: float,
        host_clock: HostClock,
        secret: bytes,
        emg_channels: int | None = None,
    ) -> None:
        self.name = f"simulated-{index + 1}"
        self.host_clock = host_clock
        self.zero_s: float | None = None  # the host's time when the movement began
        self._boot_s, ppm = CLOCKS[index]
        self._rate = 1 + ppm / 1e6
        retimed = partial(_on_board_clock, self._boot_s, self._rate)
        setup, windows = simulated_arm(fault, seconds, body.SEGMENTS[index], retimed, emg_channels)
        super().__init__(limited(windows, setup, seconds), setup, secret, monotonic=self._now_s)
        self.open()

    def _now_s(self) -> float:
        return (
            0.0
            if self.zero_s is None
            else (self.host_clock.seconds() - self.zero_s - self._boot_s) * self._rate
        )


def arm_boards(
    count: int,
    fault: str | None,
    seconds: float,
    fast: bool,
    secret: bytes | None = None,
    emg_channels: int | None = None,
) -> list[ArmBoard]:
    """The forearm's board has the EMG, and the fault. Without `secret`, each has a new key."""
    boards = []
    for index in range(count):
        host_clock, key = VirtualClock() if fast else HostClock(), secret or secrets.token_bytes(KEY_BYTES)
        own_fault, channels = (None, 0) if index else (fault, emg_channels)
        boards.append(ArmBoard(index, own_fault, seconds, host_clock, key, channels))
    zero_s = boards[0].host_clock.seconds() - MOVED_S
    for board in boards:
        board.zero_s = zero_s
    return boards


def _on_board_clock(boot_s: float, rate: float, signals: Signals) -> Signals:
    signals = signals.between(boot_s - 1e-6, math.inf)
    emg = signals.emg and replace(signals.emg, t=(signals.emg.t - boot_s) * rate)
    return replace(signals, t=(signals.t - boot_s) * rate, emg=emg)
