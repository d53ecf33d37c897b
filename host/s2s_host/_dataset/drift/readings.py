"""Reduces a recording to the small readings that drift is judged on."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from s2s_host._dataset.diagnosis.bias import grams, without_lever
from s2s_host._dataset.diagnosis.stretches import spread
from s2s_host._dataset.model import Span, is_forged
from s2s_host._reference.maths import resample
from s2s_host._reference.names import limits
from s2s_host._signals import GRAVITY, Floats, Signals

_MOST_RESTS, _MOST_FITS, _FITS_TO_START = 600, 120, 10  # these bound the work on a day's data
_STILL_M_S2, _STILL_RAD_S = 0.12, 0.02  # standard deviations, on the liveliest axis
_POINT_HZ = 50
_LEAST_FIT_HZ = 24
_LONGEST_GAP_S = 0.1
_RIDGE = 1e-3  # keeps an axis that the motion never shows from making a solve singular


@dataclass(frozen=True)
class Moment:
    time_s: float
    temperature_c: float | None


@dataclass(frozen=True)
class Rest(Moment):
    """The means of one still window."""

    accel: Floats
    gyro: Floats | None


@dataclass(frozen=True)
class Fit(Moment):
    """The gyro bias with which two windows in a row best fit a rigid body."""

    bias: Floats
    weight: Floats  # (3, 3): the inverse of its covariance, but for a factor that the scatter gives


@dataclass(frozen=True)
class Readings:
    rests: list[Rest]
    fits: list[Fit]

    @property
    def temperature_c(self) -> float | None:
        known = [m.temperature_c for m in (*self.rests, *self.fits) if m.temperature_c is not None]
        return float(np.median(known)) if known else None

    def thirds(self, key: Callable[[Moment], float | None]) -> list["Readings"]:
        """Split by equal ranges of `key`, the lowest first."""
        known = [value for m in (*self.rests, *self.fits) if (value := key(m)) is not None]
        low, high = min(known, default=0.0), max(known, default=0.0)

        def third(moment: Moment) -> int | None:
            value = key(moment)
            return None if value is None else min(int(3 * (value - low) / (high - low or 1)), 2)

        return [
            Readings([r for r in self.rests if third(r) == n], [f for f in self.fits if third(f) == n])
            for n in range(3)
        ]


def of_one_sensor(windows: list[Span]) -> list[Span]:
    """The genuine windows of the commonest key and calibration. A change of either is not drift."""
    genuine = [window for window in windows if not is_forged(window)]
    sensors = [w.header and (w.header.identity, w.header.setup.calibration) for w in genuine]
    commonest = Counter(sensors).most_common(1)
    return [window for window, sensor in zip(genuine, sensors, strict=True) if sensor == commonest[0][0]]


def readings(signals: Signals, windows: list[Span]) -> Readings:
    signals = replace(signals, emg=None)
    sound = [window for window in windows if "signal_integrity" not in window.result["laws_failed"]]
    rests = [rest for window in sound if (rest := _rest(signals, window))]
    return Readings(spread(rests, _MOST_RESTS), _fits(signals, sound))


def _rest(signals: Signals, window: Span) -> Rest | None:
    part = signals.between(window.start_s, window.stop_s)
    # Written so that NaN is not still.
    if len(part.t) < 20 or not part.accel.std(0).max() < _STILL_M_S2:
        return None
    if part.gyro is not None and not part.gyro.std(0).max() < _STILL_RAD_S:
        return None
    accel = part.accel.mean(0)
    if not 0.7 < np.linalg.norm(accel) / GRAVITY < 1.3:
        return None
    return Rest(window.start_s, window.temperature_c, accel, None if part.gyro is None else part.gyro.mean(0))


@dataclass(frozen=True)
class _Block:
    first: Span
    points: Floats  # (n, 6)
    point_hz: float

    def fit(self, near: Floats) -> Fit:
        """The fit is linear in the bias, and so holds only `near` the truth."""
        whole, _ = grams(self.points[:, :3], (self.points[:, 3:] - near)[None], self.point_hz)
        (gram,) = without_lever(whole)
        own = gram[:3, :3] + _RIDGE * np.eye(3)
        step = np.linalg.solve(own, gram[:3, 3])
        left = max(gram[3, 3] - step @ gram[:3, 3], 0) + (limits.RESIDUAL_FLOOR_MM_S / 1000) ** 2
        return Fit(self.first.start_s, self.first.temperature_c, near + step, own / left)


def _block(signals: Signals, first: Span, second: Span) -> _Block | None:
    part, seconds = signals.between(first.start_s, second.stop_s), second.stop_s - first.start_s
    if part.gyro is None or not 2 < seconds < 7 or len(part.t) < _LEAST_FIT_HZ * seconds:
        return None
    imu = np.hstack((part.accel, part.gyro))
    if np.diff(part.t).max() > _LONGEST_GAP_S or not np.all(np.abs(imu) < 1e4):
        return None
    count = 2 * round(_POINT_HZ * seconds / 2)
    return _Block(first, resample(imu.T, count).T, count * (len(imu) - 1) / (len(imu) * np.ptp(part.t)))


def _fits(signals: Signals, windows: list[Span]) -> list[Fit]:
    # No two share a window, so that their scatter measures their error.
    pairs = spread(list(zip(windows[::2], windows[1::2], strict=False)), _MOST_FITS)
    blocks = [block for pair in pairs if (block := _block(signals, *pair))]
    near = np.zeros(3)
    for _ in range(3 if blocks else 0):
        near = pooled([block.fit(near) for block in spread(blocks, _FITS_TO_START)])[0]
    return [block.fit(near) for block in blocks]


def pooled(fits: list[Fit]) -> tuple[Floats, Floats]:
    """Their weighted mean, and its weight."""
    weight = np.sum([fit.weight for fit in fits], axis=0)
    return np.asarray(np.linalg.solve(weight, np.sum([f.weight @ f.bias for f in fits], axis=0))), weight
