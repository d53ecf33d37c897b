"""Signs of a broken sensor or a cut signal, taken from the samples before they are averaged.

    frozen     the longest run of samples that repeat the one before, as a share of the window
    clipped    the largest pile-up of samples at an axis's highest or lowest value, likewise
    spike      the highest lone excursion of one axis, less the jolt that the other axes felt with it
    impurity   what the law of a sine, x[i - lag] + x[i + lag] = c · x[i] + d, leaves of the acceleration
    roughness  RMS(x[i + 1] - x[i]) / (RMS(x) + a floor), for the smoother of the two sensors
    step       the largest lasting jump of both sensors at once, in units of the six steps around it

The first three read every sample. The others take every few, near 100 Hz.

Papers: roughness is the root of the ratio in von Neumann, "Distribution of the ratio of the mean square
successive difference to the variance" (1941), which is 2 for white noise. The law of a sine is the linear
prediction of Makhoul, "Linear prediction: a tutorial review" (1975), for one undamped tone. At uneven
timestamps a sine is fitted by the four-parameter method of IEEE Std 1057. The other three are our own.

Departures: the axes of a sensor are pooled, and each ratio has a floor, so that a still sensor's noise
neither passes for a fault nor hides one.

On the board: `s2s/laws/integrity.py`, with the kernels of `s2s/dsp/samples.py` and `s2s/dsp/jumps.py`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values, centred, rms
from s2s_host._laws.v1 import limits
from s2s_host._laws.window import EvenSamples

_ROUNDING = 1e-9
_CLIP_RANGE = np.repeat((limits.CLIP_RANGE_MM_S2, limits.CLIP_RANGE_MRAD_S), 3) / 1000 - _ROUNDING  # by axis
_LEAST_PILE = 3  # samples

_SPIKE_FLOOR_M_S2 = limits.SPIKE_FLOOR_MM_S2 / 1000

_STEP_FLOOR = np.array([[limits.STEP_FLOOR_MM_S2], [limits.STEP_FLOOR_MRAD_S]]) / 1000  # by sensor
_STEPS_AROUND = 6
_LEAST_STEP, _MOST_STEP = 0.5, 40

_ROUGHNESS_FLOOR_M_S2 = 0.1
_ROUGHNESS_FLOOR_RAD_S = 0.03

_IMPURITY_LAG_POINTS = 3  # 60 ms
_IMPURITY_FLOOR_M_S2 = 0.05
_LEAST_ENERGY = 1e-30  # so that a constant axis's can be divided by
_PADDING = 4  # how many times finer the spectrum is that gives a sine's frequency to start from
_LEAST_PEAK_SHARE = 0.7  # of an axis's power. With less in its peak, the axis is no sine
_FIT_ROUNDS = 4
_AS_IMPURITY = 2  # the law of a sine leaves about twice the noise that a fitted sine leaves


def measure(window: EvenSamples) -> Values:
    imu, count = window.imu, window.imu.shape[1]
    steps = imu[:, 1:] - imu[:, :-1]
    accel_repeats, gyro_repeats = np.asarray(~steps[:3].any(0)), np.asarray(~steps[3:].any(0))
    gyro_repeats &= imu[3:, 1:].any(0)  # some gyros report rest as exactly zero
    coarse = imu[:, :: window.stride][:, : count // window.stride]
    coarse_steps = steps if window.stride == 1 else coarse[:, 1:] - coarse[:, :-1]
    impurity = _impurity(coarse[:3], lag=max(1, _IMPURITY_LAG_POINTS * coarse.shape[1] // window.points))
    if window.uneven:
        impurity = min(impurity, uneven_impurity(window.uneven.t, window.uneven.accel.T))
    return of_the_clock(window) | {
        "frozen_permille": 1000 * longest_run(accel_repeats) / count,
        "gyro_frozen_permille": 1000 * longest_run(gyro_repeats) / count,
        "clipped_permille": 1000 * _clipped(imu) / count,
        "spike_mm_s2": 1000 * _spike(steps),
        "step_percent": 100 * _step(coarse_steps, window.has_gyro),
        "roughness_permille": 1000 * _roughness(coarse, coarse_steps, window.has_gyro),
        "impurity_permille": 1000 * impurity,
    }


def of_the_clock(window: EvenSamples) -> Values:
    return {
        "rate_hz": window.rate_hz,
        "gyro_ms": 1000 * window.seconds if window.has_gyro else 0.0,
        "clock_steps": window.clock_steps,
        "lost_permille": 1000 * window.lost,
    }


def longest_run(repeats: NDArray[np.bool_]) -> int:
    """The most consecutive True values."""
    if not np.count_nonzero(repeats):
        return 0
    breaks = np.concatenate(([-1], (~repeats).nonzero()[0], [len(repeats)]))
    return int((breaks[1:] - breaks[:-1]).max()) - 1


def pile_up(row: Floats, high: bool) -> int:
    """Samples at the extreme value, less twice those at the next one. Coarse codes alone give none."""
    at_extreme = row == (row.max() if high else row.min())
    count = int(np.count_nonzero(at_extreme))
    if count < _LEAST_PILE or count == len(row):
        return 0
    others = row[~at_extreme]
    at_next = others == (others.max() if high else others.min())
    return max(0, count - 2 * int(np.count_nonzero(at_next)))


def _clipped(imu: Floats) -> int:
    high, low = imu.max(1, keepdims=True), imu.min(1, keepdims=True)
    wide = (high - low)[:, 0] >= _CLIP_RANGE
    # Most axes touch each extreme once, and need no closer look.
    piled = ((imu == high) | (imu == low)).sum(1) > _LEAST_PILE
    return max((pile_up(axis, side) for axis in imu[wide & piled] for side in (True, False)), default=0)


def _by_sensor(rows: Floats) -> Floats:
    """Two rows: the sum of the accelerometer's three, and that of the gyro's."""
    return np.asarray(rows.reshape(2, 3, -1).sum(1))


def _spike(steps: Floats) -> float:
    """In m/s², beyond what any knock may give."""
    # The steps into each sample and out of it. The first and the last sample use their one step twice.
    mirrored = np.concatenate((-steps[:, :1], steps, -steps[:, -1:]), axis=1)
    into, out_of = mirrored[:, :-1], mirrored[:, 1:]
    if (into[:3] * out_of[:3]).min() > -(_SPIKE_FLOOR_M_S2**2):
        return 0.0  # no sample goes out and back by as much as the floor
    # jolt = |x[i] - the mean of its two neighbours|
    jolt = np.abs(into - out_of) / 2
    # height = jolt - |x[i + 1] - x[i - 1]| / 2, which is how far x[i] lies beyond both neighbours
    height = jolt[:3] - np.abs(into[:3] + out_of[:3]) / 2
    # felt = the largest jolt of each axis within one sample
    padded = np.pad(jolt, ((0, 0), (1, 1)))
    felt = np.maximum.reduce((padded[:, :-2], jolt, padded[:, 2:]))
    accel_felt, gyro_felt = _by_sensor(felt)
    # excused = what the other two axes and the gyro felt
    excused = accel_felt - felt[:3] + limits.SPIKE_GYRO_M_S * gyro_felt
    return max(0.0, float((height - excused).max()) - _SPIKE_FLOOR_M_S2)


def _step(steps: Floats, has_gyro: bool) -> float:
    if steps.shape[1] <= _STEPS_AROUND:
        return _LEAST_STEP
    # With s[i] = x[i + 1] - x[i], for each i that has three steps on each side:
    own, neighbours = steps[:, 3:-3], steps[:, 2:-4] + steps[:, 4:-2]
    # jump = the least of |s[i]|, of what it adds to the slope around it, and of what lasts beyond s[i ± 1]
    jump = np.minimum(np.abs(own), np.minimum(np.abs(own - neighbours / 2), np.abs(own + neighbours)))
    # usual = the mean of |s| at i - 3, i - 2, i - 1, i + 1, i + 2 and i + 3, plus a floor
    sizes = _by_sensor(np.abs(steps))
    threes = sizes[:, :-2] + sizes[:, 1:-1] + sizes[:, 2:]
    usual = (threes[:, :-4] + threes[:, 4:]) / _STEPS_AROUND + _STEP_FLOOR
    # step = the geometric mean over the two sensors of jump / usual. A missing gyro counts as 1.
    accel, gyro = np.minimum(_by_sensor(jump) / usual, _MOST_STEP)
    return max(_LEAST_STEP, math.sqrt((accel * gyro if has_gyro else accel).max()))


def _roughness(coarse: Floats, steps: Floats, has_gyro: bool) -> float:
    varying = centred(coarse)
    accel = rms(steps[:3]) / (rms(varying[:3]) + _ROUGHNESS_FLOOR_M_S2)
    gyro = rms(steps[3:]) / (rms(varying[3:]) + _ROUGHNESS_FLOOR_RAD_S)
    return min(accel, gyro) if has_gyro else accel


def _impurity(accel: Floats, lag: int) -> float:
    # x[i] and x[i - lag] + x[i + lag]. Centring them takes out d.
    middle, sides = centred(accel[:, lag:-lag]), centred(accel[:, 2 * lag :] + accel[:, : -2 * lag])
    # c for each axis, by least squares. For a sine it is 2 cos(ω · lag), and so lies from -2 to 2.
    c = (middle * sides).sum(1) / ((middle * middle).sum(1) + _LEAST_ENERGY)
    left = sides - c.clip(-2, 2)[:, None] * middle
    return rms(left) / (rms(middle) + _IMPURITY_FLOOR_M_S2)


def uneven_impurity(t: Floats, accel: Floats) -> float:
    """The impurity by one sine fitted to each axis, or infinity if an axis is plainly no sine.

    Sines that were computed at uneven timestamps look impure sample by sample. A board samples evenly, so the
    firmware has no such step.
    """
    t, accel = t - t.mean(), centred(accel)
    even, size = np.linspace(t[0], t[-1], len(t)), _PADDING * len(t)
    peaks_rad_s = []
    for axis in accel:
        filled = centred(np.interp(even, t, axis))
        power = np.abs(np.fft.rfft(filled, size)) ** 2
        # For a pure sine, 2 · the peak's power = N · Σ x².
        if 2 * power.max() < _LEAST_PEAK_SHARE * len(t) * (filled @ filled):
            return math.inf
        peaks_rad_s.append(2 * np.pi * power.argmax() / (size * (even[1] - even[0])))
    left = np.array([_left_by_sine(t, axis, peak) for axis, peak in zip(accel, peaks_rad_s, strict=True)])
    return _AS_IMPURITY * rms(left) / (rms(accel) + _IMPURITY_FLOOR_M_S2)


def _left_by_sine(t: Floats, axis: Floats, rad_s: float) -> Floats:
    """What A cos ωt + B sin ωt + C leaves of the axis, starting from ω = `rad_s`."""
    for _ in range(_FIT_ROUNDS):
        # A, B and C by least squares
        cos, sin = np.cos(rad_s * t), np.sin(rad_s * t)
        basis = np.column_stack((cos, sin, np.ones(len(t))))
        a, b, _offset = weights = np.linalg.lstsq(basis, axis, rcond=None)[0]
        left = axis - basis @ weights
        # A Gauss-Newton step for ω, along the fit's derivative t (B cos ωt - A sin ωt)
        derivative = t * (b * cos - a * sin)
        rad_s += np.linalg.lstsq(np.column_stack((basis, derivative)), left, rcond=None)[0][-1]
    return np.asarray(left)
