"""Judges timestamped signals, one window after another."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from s2s_host._core.signals import Emg, Signals
from s2s_host._core.verdict import Verdict
from s2s_host._laws import grading
from s2s_host._laws.lawset import LawSet, Trace
from s2s_host._laws.window import POINTS, from_signals, missing_share

WINDOW_S = 2.56
_LEAST_RATE_HZ = 24  # a nominal 25 Hz may run 4 % slow
_MOST_RATE_HZ = 100_000
_LEAST_SAMPLES = 16
_LEAST_S = 0.25
_LONGEST_PAUSE_S = 0.25  # between windows that count as consecutive
LARGEST_IMU = 1e9  # beyond these, squares would overflow
_LARGEST_EMG = 1e100


def _bad_values(signals: Signals) -> int:
    arrays = [(signals.t, 1e12), (signals.accel, LARGEST_IMU)]
    if signals.gyro is not None:
        arrays.append((signals.gyro, LARGEST_IMU))
    if signals.emg is not None:
        arrays += [(signals.emg.t, 1e12), (signals.emg.channels, _LARGEST_EMG)]
    # The sum of squares is quick, and clears nearly every window.
    doubted = [(values, largest) for values, largest in arrays if not np.vdot(values, values) < largest**2]
    return sum(values.size - int(np.count_nonzero(np.abs(values) < largest)) for values, largest in doubted)


def _clock_steps(signals: Signals) -> int:
    clocks = [signals.t] if signals.emg is None else [signals.t, signals.emg.t]
    return sum(int(np.count_nonzero(t[1:] < t[:-1]) or t[0] == t[-1]) for t in clocks if len(t) > 1)


def _too_little(t: np.ndarray) -> str | None:
    if len(t) < _LEAST_SAMPLES or t[-1] - t[0] < _LEAST_S:
        return f"a window needs {_LEAST_SAMPLES} samples and {_LEAST_S} s (timestamps are in nanoseconds)"
    rate_hz = (len(t) - 1) / (t[-1] - t[0])
    if rate_hz > _MOST_RATE_HZ or (rate_hz < _LEAST_RATE_HZ and np.median(np.diff(t)) > 1 / _LEAST_RATE_HZ):
        return f"the rate is {rate_hz:.3g} Hz, and the laws need 25 Hz or more"
    return None


def _part_count(t: np.ndarray) -> int:
    """The laws are made for 2.56 s, so a longer window is judged in parts."""
    return min(round(float(t[-1] - t[0]) / WINDOW_S), len(t) // 45)


def is_one_window(t: np.ndarray) -> bool:
    """Whether samples at these rising times are enough to be judged, and are judged in one part."""
    return not _too_little(t) and _part_count(t) <= 1


def _parts(signals: Signals, count: int) -> Iterator[Signals]:
    t, gyro, emg = signals.t, signals.gyro, signals.emg
    for first, stop in pairwise(len(t) * part // count for part in range(count + 1)):
        if signals.emg is not None:
            times = (t[first] if first else -np.inf, t[stop] if stop < len(t) else np.inf)
            rows = slice(*np.searchsorted(signals.emg.t, times))
            emg = Emg(signals.emg.t[rows], signals.emg.channels[rows], signals.emg.kind)
        yield Signals(
            t[first:stop], signals.accel[first:stop], None if gyro is None else gyro[first:stop], emg
        )


class Sequence:
    """Remembers what the laws need, for as long as each window starts where the one before it ended."""

    def __init__(self, laws: LawSet) -> None:
        self._laws = laws
        self._traces: list[Trace] = []
        self._end_s = 0.0
        self._segment = ""

    def judge(
        self, signals: Signals, segment: str, domain: str | None = None, origin_s: float = 0.0
    ) -> Verdict:
        laws, traces, self._traces = self._laws, self._traces, []
        if count := _bad_values(signals):
            return grading.unusable(laws, "bad_values", count, segment)
        if count := _clock_steps(signals):
            return grading.unusable(laws, "clock", count, segment)
        t = signals.t
        if reason := _too_little(t):
            return grading.unverified(laws, reason, segment)
        if segment == self._segment and -0.02 <= origin_s + t[0] - self._end_s <= _LONGEST_PAUSE_S:
            self._traces = traces
        self._end_s, self._segment = origin_s + float(t[-1]), segment

        count = _part_count(t)
        lost = missing_share(t) if count > 1 else 0.0
        judged = []
        for part in _parts(signals, count) if count > 1 else [signals]:
            if part.t[-1] - part.t[0] < _LEAST_S:
                return grading.unusable(laws, "clock", 1, segment)
            window = from_signals(part)
            measured, trace = laws.measure(
                replace(window, lost=lost) if lost > window.lost else window, self._traces, None
            )
            self._remember(trace)
            judged.append(grading.judge(laws, laws.rounded(measured), segment, domain))
        return grading.merged(laws, judged)

    def _remember(self, trace: Trace) -> None:
        self._traces.append(trace)
        while sum(kept.points for kept in self._traces[1:]) >= 0.9 * self._laws.memory_windows * POINTS:
            del self._traces[0]
