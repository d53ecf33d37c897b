"""Reduces a recording to the small readings that drift is judged on."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from s2s_host._audit.misfit import grams, without_lever
from s2s_host._audit.stretches import spread
from s2s_host._core.recording import Window, is_forged
from s2s_host._core.signals import GRAVITY, Floats, Signals
from s2s_host._laws.maths import resample
from s2s_host._laws.v1 import limits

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


def of_one_sensor(windows: list[Window]) -> list[Window]:
    """The genuine windows of the commonest key and calibration. A change of either is not drift."""
    genuine = [window for window in windows if not is_forged(window)]
    sensors = [w.header and (w.header.identity, w.header.setup.calibration) for w in genuine]
    commonest = Counter(sensors).most_common(1)
    return [window for window, sensor in zip(genuine, sensors, strict=True) if sensor == commonest[0][0]]


def readings(signals: Signals, windows: list[Window]) -> Readings:
    signals = replace(signals, emg=None)
    sound = list(filter(_has_sound_imu, windows))
    rests = [rest for window in sound if (rest := _rest(signals, window))]
    return Readings(spread(rests, _MOST_RESTS), _fits(signals, sound))


def _has_sound_imu(window: Window) -> bool:
    """A fault of the EMG, such as hum, takes nothing from the IMU's readings."""
    integrity = window.verdict.laws["signal_integrity"]
    failed = [check.code for check in integrity.checks if check.failed]
    return integrity.outcome != "failed" or (bool(failed) and all(code.startswith("emg") for code in failed))


def _rest(signals: Signals, window: Window) -> Rest | None:
    part = signals.between(window.start_s, window.stop_s)
    # Written so that NaN is not still.
    if len(part.t) < 20 or not all(axis.std() < _STILL_M_S2 for axis in part.accel.T):
        return None
    if part.gyro is not None and not all(axis.std() < _STILL_RAD_S for axis in part.gyro.T):
        return None
    accel = part.accel.mean(0)
    if not 0.7 < np.linalg.norm(accel) / GRAVITY < 1.3:
        return None
    return Rest(window.start_s, window.temperature_c, accel, None if part.gyro is None else part.gyro.mean(0))


@dataclass(frozen=True)
class _Block:
    first: Window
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


def _block(signals: Signals, first: Window, second: Window) -> _Block | None:
    part, seconds = signals.between(first.start_s, second.stop_s), second.stop_s - first.start_s
    if part.gyro is None or not 2 < seconds < 7 or len(part.t) < _LEAST_FIT_HZ * seconds:
        return None
    imu = np.hstack((part.accel, part.gyro))
    if np.diff(part.t).max() > _LONGEST_GAP_S or not np.all(np.abs(imu) < 1e4):
        return None
    count = 2 * round(_POINT_HZ * seconds / 2)
    return _Block(first, resample(imu.T, count).T, count * (len(imu) - 1) / (len(imu) * np.ptp(part.t)))


def _fits(signals: Signals, windows: list[Window]) -> list[Fit]:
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


# Whether two sets of readings differ by more than their scatter, and by enough to matter.

SIGMAS = 5.0
_LEAST_READINGS = 3  # on each side
_LEAST_AT_REST_RAD_S = np.radians(0.3)
# In motion, errors of scale and alignment pass for bias, and change with the activity.
_LEAST_IN_MOTION_RAD_S = np.radians(1.5)
_LEAST_GRAVITY_M_S2 = 0.005 * GRAVITY
_SAME_POSE_RAD = np.radians(5)
_POSE_M_S2_PER_RAD = 0.15 * GRAVITY  # how fast an uncalibrated sensor's reading may change with its pose
_MOST_POSES = 24


def _median(values: Floats) -> tuple[Floats, Floats]:
    """With its variance. At most 16 readings count, since the errors of a long rest are not independent."""
    middle = np.median(values, axis=0)
    sigma = 1.4826 * np.median(np.abs(values - middle), axis=0)
    return middle, np.pi / 2 * sigma**2 / min(len(values) - 1, 16)


def _rest_gyros(readings: Readings) -> Floats:
    return np.array([rest.gyro for rest in readings.rests if rest.gyro is not None])


def gyro_bias(readings: Readings) -> Floats | None:
    """In rad/s: at rest where there is rest, or else from the rigid-body fit."""
    if len(gyros := _rest_gyros(readings)) >= _LEAST_READINGS:
        return _median(gyros)[0]
    return pooled(readings.fits)[0] if len(readings.fits) >= _LEAST_READINGS else None


def gyro_change(before: Readings, after: Readings) -> tuple[Floats, str] | None:
    """A significant change of bias in rad/s, and how it was measured."""
    gyros = _rest_gyros(before), _rest_gyros(after)
    if min(map(len, gyros)) >= _LEAST_READINGS:
        (old, old_variance), (new, new_variance) = map(_median, gyros)
        bar = np.maximum(SIGMAS * np.sqrt(old_variance + new_variance), _LEAST_AT_REST_RAD_S)
        return (new - old, "at rest") if np.any(np.abs(new - old) > bar) else None
    if min(len(before.fits), len(after.fits)) < _LEAST_READINGS:
        return None
    change = _fitted_change(before.fits, after.fits)
    return None if change is None else (change, "by the rigid-body fit")


def _fitted_change(before: list[Fit], after: list[Fit]) -> Floats | None:
    (old, old_weight), (new, new_weight) = pooled(before), pooled(after)
    scatter = sum(
        (fit.bias - mean) @ fit.weight @ (fit.bias - mean)
        for fits, mean in ((before, old), (after, new))
        for fit in fits
    ) / (3 * (len(before) + len(after) - 2))
    variances, axes = np.linalg.eigh(scatter * (np.linalg.inv(old_weight) + np.linalg.inv(new_weight)))
    # A bias about the vertical hardly shows, so each principal direction is judged by its own error.
    along, errors = (new - old) @ axes, np.sqrt(np.maximum(variances, 1e-12))
    shown = np.abs(along) > 2 * errors
    change = np.asarray(axes @ (along * shown))
    significant = np.linalg.norm(along / errors) > SIGMAS + 1  # one more, for three directions at once
    return change if significant and np.linalg.norm(change) > _LEAST_IN_MOTION_RAD_S else None


def _directions(accels: Floats) -> Floats:
    return np.asarray(accels / np.linalg.norm(accels, axis=-1, keepdims=True))


def in_pose(rests: list[Rest], pose: Floats) -> Floats:
    """(n, 3): the accelerations of the rests whose gravity points this way."""
    accels = np.array([rest.accel for rest in rests]).reshape(-1, 3)
    return np.asarray(accels[_directions(accels) @ pose > np.cos(_SAME_POSE_RAD)])


def poses(rests: list[Rest]) -> list[Floats]:
    """The distinct directions of gravity, the commonest first."""
    left = _directions(np.array([rest.accel for rest in rests]).reshape(-1, 3))
    found: list[Floats] = []
    while len(left) and len(found) < _MOST_POSES:
        probes = left[:: len(left) // 200 + 1]
        near = probes @ left.T > np.cos(_SAME_POSE_RAD)
        members = near[near.sum(1).argmax()]
        found.append(_directions(left[members].mean(0)))
        left = left[~members]
    return found


def gravity_change(before: Readings, after: Readings) -> float | None:
    """The largest significant change, in m/s², of what gravity reads in a pose that both hold."""
    changes = []
    for pose in poses(before.rests):
        sides = in_pose(before.rests, pose), in_pose(after.rests, pose)
        if min(map(len, sides)) < _LEAST_READINGS:
            continue
        (old, old_variance), (new, new_variance) = (_median(np.linalg.norm(s, axis=1)) for s in sides)
        turn_rad = np.linalg.norm(np.subtract(*(_directions(np.median(side, axis=0)) for side in sides)))
        bar = max(SIGMAS * float(np.sqrt(old_variance + new_variance)), _LEAST_GRAVITY_M_S2)
        if abs(new - old) > bar + _POSE_M_S2_PER_RAD * turn_rad:
            changes.append(float(new - old))
    return max(changes, key=abs, default=None)


def share_a_pose(one: Readings, other: Readings) -> bool:
    return any(
        min(len(in_pose(side.rests, pose)) for side in (one, other)) >= _LEAST_READINGS
        for pose in poses(one.rests)
    )
