"""Simulated wearables on several segments of one arm, each with a clock of its own."""

import math
import secrets
import time
from dataclasses import replace
from functools import partial
from itertools import islice

from s2s_host._core.signals import Signals
from s2s_host._sim import body, sources
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.messages import HostTime
from s2s_host._stream.several import Link, Pace
from s2s_host._trust.keys import KEY_BYTES

# For each of body.SEGMENTS: how far into the movement its board booted, and how fast its crystal runs.
CLOCKS = ((1.6, 50.0), (0.9, -50.0), (0.0, 20.0))
MOVED_S = 2.0  # before the boards are switched through to the host


class _Skipping(Pace):
    """Time that passes only by sleeping, which takes none."""

    def __init__(self) -> None:
        self._now_ns, self._utc_ns = 10**9, time.time_ns()

    def monotonic_ns(self) -> int:
        return self._now_ns

    def now(self) -> HostTime:
        return HostTime(self._utc_ns + self._now_ns - 10**9, self._now_ns)

    def sleep(self, seconds: float) -> None:
        self._now_ns += round(seconds * 1e9)


class Worn(Wearable):
    def __init__(self, index: int, fault: str | None, seconds: float, pace: Pace, secret: bytes) -> None:
        self.name = f"simulated-{index + 1}"
        self.pace = pace
        self.zero_s: float | None = None  # the host's time when the movement began
        self._boot_s, ppm = CLOCKS[index]
        self._rate = 1 + ppm / 1e6
        retimed = partial(_on_board_clock, self._boot_s, self._rate)
        setup, windows = sources.simulated_arm(fault, seconds, body.SEGMENTS[index], retimed)
        count = max(round(seconds / setup.window_s), 1)
        super().__init__(islice(windows, count), setup, secret, monotonic=self._now_s)
        self.open()

    def link(self) -> Link:
        return Link(self, self.pace, lambda _: self.finished)

    def _now_s(self) -> float:
        return 0.0 if self.zero_s is None else (self.pace.seconds() - self.zero_s - self._boot_s) * self._rate


def worn_boards(
    count: int, fault: str | None, seconds: float, fast: bool, secret: bytes | None = None
) -> list[Worn]:
    """The forearm's board has the EMG, and the fault. Without `secret`, each has a new key."""
    boards = []
    for index in range(count):
        pace, key = _Skipping() if fast else Pace(), secret or secrets.token_bytes(KEY_BYTES)
        boards.append(Worn(index, None if index else fault, seconds, pace, key))
    zero_s = boards[0].pace.seconds() - MOVED_S
    for board in boards:
        board.zero_s = zero_s
    return boards


def _on_board_clock(boot_s: float, rate: float, signals: Signals) -> Signals:
    signals = signals.between(boot_s - 1e-6, math.inf)
    emg = signals.emg and replace(signals.emg, t=(signals.emg.t - boot_s) * rate)
    return replace(signals, t=(signals.t - boot_s) * rate, emg=emg)
