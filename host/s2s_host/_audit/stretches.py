"""Picks the windows that a diagnosis rests on."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from s2s_host._core.recording import Window
from s2s_host._core.signals import Floats, Signals
from s2s_host._laws.maths import Values, resample
from s2s_host._laws.v1 import limits, motion
from s2s_host._laws.v1.rigid import cross_matrices, orientations
from s2s_host._laws.window import EvenSamples, from_signals

_Item = TypeVar("_Item")
_MOST = 400  # windows, spread over the recording, which bounds the work on a day's data
_LEAST_S, _LEAST_POINTS = 1.8, 90  # as the laws of motion need
_UNMEASURABLE = ("bad_values", "clock", "missing")


@dataclass(frozen=True)
class Stretch:
    window: EvenSamples
    points: Floats  # (6, n) near 50 Hz
    values: Values  # of `motion.measure`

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
    return Stretch(window, points, motion.measure(points, window.point_hz))


def stretches(signals: Signals, windows: list[Window], doubled: bool = False) -> list[Stretch]:
    """One for each window that can be measured or, if `doubled`, for each two in a row."""
    pairs = pairwise(windows) if doubled else zip(windows, windows, strict=True)
    spans = [
        (a.start_s, b.stop_s)
        for a, b in pairs
        if b.start_s - a.stop_s < 0.1 and _measurable(a) and _measurable(b)
    ]
    return [stretch for span in spread(spans, _MOST) if (stretch := _stretch(signals, *span))]


# The rigid-body law with the gyro's bias as an unknown, so that many windows can share one.


def grams(accel: Floats, gyro: Floats, point_hz: float | Floats) -> tuple[Floats, Floats]:
    """(n, 7, 7): the products of three columns for the lever arm, three for bias, and the velocity.

    Also returns the size of the gravity that was taken out. `gyro` is (n, points, 3). `accel` and
    `point_hz` are either common to all n, or one for each.
    """
    step_s = 2 / np.reshape(point_hz, (-1, 1, 1))
    rotation = orientations((gyro[:, 1:-1:2] + gyro[:, 2::2]) * (step_s / 2))
    force = rotation @ ((accel[..., ::2, :] + accel[..., 1::2, :]) / 2)[..., None]
    gravity = force.mean(1)[..., 0]
    # A bias tilts the frame by its integral, and so leaks gravity into the acceleration.
    tilt = rotation.cumsum(1) * step_s[..., None]
    leak = -cross_matrices(gravity)[:, None] @ (tilt - tilt.mean(1, keepdims=True))
    rates = np.concatenate((leak, force), axis=3)
    lever = rotation @ cross_matrices((gyro[:, ::2] + gyro[:, 1::2]) / 2)
    columns = np.concatenate((lever, (rates.cumsum(1) - rates / 2) * step_s[..., None]), axis=3)
    fits, count = columns.shape[:2]
    line = np.linalg.qr(np.vander(np.arange(count), 2))[0]  # gravity's ramp, and the starting velocity
    flat = columns.reshape(fits, count, -1)
    system = (flat - line @ (line.T @ flat)).reshape(fits, -1, 7)
    return system.transpose(0, 2, 1) @ system / count, np.linalg.norm(gravity, axis=1)


def without_lever(gram: Floats) -> Floats:
    """(n, 4, 4): what is left once each has its own lever arm, so that a slip cannot pass for a bias."""
    own = gram[:, :3, :3] + np.eye(3) * (limits.LEVER_RIDGE_MRAD_S / 1000) ** 2
    return np.asarray(gram[:, 3:, 3:] - gram[:, 3:, :3] @ np.linalg.solve(own, gram[:, :3, 3:]))
