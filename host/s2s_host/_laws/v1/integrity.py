"""Signs of a broken sensor or a cut signal, taken from the samples at their own rate."""

import math

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values, centred, rms
from s2s_host._laws.v1 import limits
from s2s_host._laws.window import EvenSamples

_CLIP_RANGE = np.repeat((limits.CLIP_RANGE_MM_S2, limits.CLIP_RANGE_MRAD_S), 3) / 1000 - 1e-9
_STEP_FLOOR = np.array([[limits.STEP_FLOOR_MM_S2], [limits.STEP_FLOOR_MRAD_S]]) / 1000
_BY_SENSOR = np.repeat(np.eye(2), 3, axis=1)


def longest_run(repeats: NDArray[np.bool_]) -> int:
    """The most consecutive True values."""
    if not np.count_nonzero(repeats):
        return 0
    breaks = np.concatenate(([-1], (~repeats).nonzero()[0], [len(repeats)]))
    return int((breaks[1:] - breaks[:-1]).max()) - 1


def pile_up(row: Floats, high: bool) -> int:
    """Samples at the extreme value, less twice those at the next one. Coarse codes alone give none."""
    at_extreme = row == row[row.argmax() if high else row.argmin()]
    count = int(np.count_nonzero(at_extreme))
    if count < 3 or count == len(row):
        return 0
    others = row[~at_extreme]
    return max(0, count - 2 * int(np.count_nonzero(others == (others.max() if high else others.min()))))


def _clipped(imu: Floats) -> int:
    high, low = imu.max(1, keepdims=True), imu.min(1, keepdims=True)
    suspects = ((imu == high) | (imu == low)).sum(1) > 3
    suspects &= (high - low)[:, 0] >= _CLIP_RANGE
    return max((pile_up(row, side) for row in imu[suspects] for side in (True, False)), default=0)


def _spike(steps: Floats) -> float:
    """The highest lone excursion of one axis, less what the other axes and the gyro felt with it."""
    mirrored = np.concatenate((-steps[:, :1], steps, -steps[:, -1:]), axis=1)
    into, out_of = mirrored[:, :-1], mirrored[:, 1:]
    if (into[:3] * out_of[:3]).min() > -((limits.SPIKE_FLOOR_MM_S2 / 1000) ** 2):
        return 0.0
    jolt = np.zeros((6, into.shape[1] + 2))
    jolt[:, 1:-1] = np.abs(into - out_of) / 2
    height = jolt[:3, 1:-1] - np.abs(into[:3] + out_of[:3]) / 2
    near = np.maximum(np.maximum(jolt[:, 2:], jolt[:, :-2]), jolt[:, 1:-1])
    accel, gyro = _BY_SENSOR @ near
    highest = float((height + near[:3] - (accel + limits.SPIKE_GYRO_M_S * gyro)).max())
    return max(0.0, highest - limits.SPIKE_FLOOR_MM_S2 / 1000)


def _step(steps: Floats, has_gyro: bool) -> float:
    """The largest lasting jump of both sensors at once, in units of the six steps around it."""
    if steps.shape[1] < 7:
        return 0.5
    own, around = steps[:, 3:-3], steps[:, 2:-4] + steps[:, 4:-2]
    jump = np.minimum(np.abs(own), np.minimum(np.abs(own - around / 2), np.abs(own + around)))
    sizes = _BY_SENSOR @ np.abs(steps)
    pairs = sizes[:, :-4] + sizes[:, 4:]
    usual = (pairs[:, :-2] + pairs[:, 1:-1] + pairs[:, 2:]) / 6 + _STEP_FLOOR
    accel, gyro = np.minimum(_BY_SENSOR @ jump / usual, 40)
    return max(0.5, float((accel * gyro if has_gyro else accel).max()) ** 0.5)


def _impurity(accel: Floats, lag: int) -> float:
    """What the law of a sine, x[i - lag] + x[i + lag] = c x[i] + d, leaves of the axes, relative to them."""
    middle, sides = centred(accel[:, lag:-lag]), centred(accel[:, 2 * lag :] + accel[:, : -2 * lag])
    energy = np.einsum("ij,ij->i", middle, middle)
    slope = np.einsum("ij,ij->i", middle, sides) / (energy + 1e-30)
    return rms(sides - np.minimum(np.maximum(slope, -2), 2)[:, None] * middle) / (rms(middle) + 0.05)


def _roughness(coarse: Floats, steps: Floats, has_gyro: bool) -> float:
    """The size of a step relative to the size of the signal, for the smoother of the two sensors."""
    varying = centred(coarse)
    accel = rms(steps[:3]) / (rms(varying[:3]) + 0.1)
    return min(accel, rms(steps[3:]) / (rms(varying[3:]) + 0.03)) if has_gyro else accel


def measure(window: EvenSamples) -> Values:
    imu, count = window.imu, window.imu.shape[1]
    steps = imu[:, 1:] - imu[:, :-1]
    accel_repeats, gyro_repeats = _BY_SENSOR @ np.abs(steps) == 0
    if np.count_nonzero(gyro_repeats):
        gyro_repeats &= imu[3:, 1:].any(0)  # some gyros report rest as exactly zero
    coarse = imu[:, :: window.stride][:, : count // window.stride]
    coarse_steps = steps if window.stride == 1 else coarse[:, 1:] - coarse[:, :-1]
    impurity = _impurity(coarse[:3], max(1, 3 * coarse.shape[1] // window.points))
    if window.uneven:
        impurity = min(impurity, _uneven_impurity(window.uneven.t, window.uneven.accel.T))
    return {
        "rate_hz": window.rate_hz,
        "gyro_ms": 1000 * window.seconds * window.has_gyro,
        "clock_steps": window.clock_steps,
        "lost_permille": 1000 * window.lost,
        "frozen_permille": 1000 * longest_run(accel_repeats) / count,
        "gyro_frozen_permille": 1000 * longest_run(gyro_repeats) / count,
        "clipped_permille": 1000 * _clipped(imu) / count,
        "spike_mm_s2": 1000 * _spike(steps),
        "step_percent": 100 * _step(coarse_steps, window.has_gyro),
        "roughness_permille": 1000 * _roughness(coarse, coarse_steps, window.has_gyro),
        "impurity_permille": 1000 * impurity,
    }


# Finds sines that were computed at uneven timestamps, and so look impure sample by sample.
#
# A board samples evenly, so the firmware has no such step.

_PADDING = 4
_LEAST_PEAK_SHARE = 0.7
_STEPS = 4
_AS_IMPURITY = 2  # the law of a sine, on even samples, leaves about twice any noise on it


def _uneven_impurity(t: Floats, accel: Floats) -> float:
    """What one sine on each axis leaves of `accel`, (3, samples), relative to it."""
    t, accel = t - t.mean(), centred(accel)
    even = np.linspace(t[0], t[-1], len(t))
    peaks = []
    for row in accel:  # real motion seldom gets past the first axis
        filled = centred(np.interp(even, t, row))
        power = np.abs(np.fft.rfft(filled, _PADDING * len(t))) ** 2
        if 2 * power.max() < _LEAST_PEAK_SHARE * len(t) * (filled @ filled):
            return math.inf
        peaks.append(2 * np.pi * power.argmax() / (_PADDING * len(t) * (even[1] - even[0])))
    left = np.array([_left(t, row, rad_s) for row, rad_s in zip(accel, peaks, strict=True)])
    return _AS_IMPURITY * rms(left) / (rms(accel) + 0.05)


def _left(t: Floats, row: Floats, rad_s: float) -> Floats:
    for _ in range(_STEPS):
        cos, sin = np.cos(rad_s * t), np.sin(rad_s * t)
        basis = np.column_stack((cos, sin, np.ones(len(t))))
        weights = np.linalg.lstsq(basis, row, rcond=None)[0]
        left = row - basis @ weights
        slope = t * (weights[1] * cos - weights[0] * sin)
        rad_s += np.linalg.lstsq(np.column_stack((basis, slope)), left, rcond=None)[0][-1]
    return np.asarray(left)
