"""Picks the windows that a diagnosis rests on."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from s2s_host._core.recording import Span, Window
from s2s_host._core.signals import Floats, Signals
from s2s_host._laws.maths import Values, resample
from s2s_host._laws.v1 import motion
from s2s_host._laws.window import EvenSamples, from_signals

_Item = TypeVar("_Item")
_MOST = 400  # windows, spread over the recording, which bounds the work on a day's data
_LEAST_S, _LEAST_POINTS = 1.8, 90  # as the laws of motion need
_MOST_SPIKING = 0.3
_LONGEST_THINNED_GAP_S = 0.1
_UNMEASURABLE = ("bad_values", "clock", "missing", "frozen", "gyro_frozen")


@dataclass(frozen=True)
class Stretch:
    window: EvenSamples
    points: Floats  # (6, n) near 50 Hz
    values: Values  # of `motion.measure`
    span: Span

    @property
    def moving(self) -> bool:
        """By the accelerometer alone, since the gyro is what is in doubt."""
        return self.window.has_gyro and self.values["accel_rms_mm_s2"] >= 700


def spread(items: list[_Item], most: int) -> list[_Item]:
    return items if len(items) <= most else [items[i * len(items) // most] for i in range(most)]


def _measurable(span: Window) -> bool:
    checks = span.verdict.laws["signal_integrity"].checks
    return bool(checks) and not any(check.failed and check.code in _UNMEASURABLE for check in checks)


def _stretch(signals: Signals, start_s: float, stop_s: float) -> Stretch | None:
    part = signals.between(start_s, stop_s)
    # A clock that steps back elsewhere in the recording can mislead the search for the span.
    if len(part.t) < 45 or np.diff(part.t).min() < 0 or not _LEAST_S <= part.t[-1] - part.t[0] <= 7:
        return None
    arrays = [part.accel, part.gyro, None if part.emg is None else part.emg.channels]
    if not all(np.all(np.abs(values) < 1e9) for values in arrays if values is not None):
        return None
    if (window := from_signals(part)).points < _LEAST_POINTS:
        return None
    points = resample(window.imu, window.points)
    return Stretch(window, points, motion.measure(points, window.point_hz), Span(start_s, stop_s))


def stretches(signals: Signals, windows: list[Window], doubled: bool = False) -> list[Stretch]:
    """One for each window that can be measured or, if `doubled`, for each two in a row."""
    spiking = ["spike" in window.verdict.failed_codes() for window in windows]
    if sum(spiking) < _MOST_SPIKING * len(windows):  # more would be a sign of the wrong scale
        windows = [window for window, spikes in zip(windows, spiking, strict=True) if not spikes]
    pairs = pairwise(windows) if doubled else zip(windows, windows, strict=True)
    spans = [
        (a.start_s, b.stop_s)
        for a, b in pairs
        if b.start_s - a.stop_s < 0.1 and _measurable(a) and _measurable(b)
    ]
    return [stretch for span in spread(spans, _MOST) if (stretch := _stretch(signals, *span))]


def thinned_stretches(signals: Signals, windows: list[Window]) -> list[Stretch]:
    """Windows that lose too many samples for a fit, but few at a time, so that slow motion still shows."""
    lossy = [one for one in windows if set(one.verdict.failed_codes()) & {*_UNMEASURABLE} == {"missing"}]
    found = (_stretch(signals, one.start_s, one.stop_s) for one in spread(lossy, _MOST))
    return [
        one
        for one in found
        if one and one.window.uneven and np.diff(one.window.uneven.t).max() <= _LONGEST_THINNED_GAP_S
    ]
