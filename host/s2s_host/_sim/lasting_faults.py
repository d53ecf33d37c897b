"""Faults that people report, which last: a mistake of wiring, of range or of decoding is in every window.

Each draws its axis, size and start at random, and is laid over a whole recording.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from s2s_host._core.signals import GRAVITY, IMU_CHANNELS, Floats, Signals

Rng = np.random.Generator

_ACCEL_RANGES = GRAVITY * np.array([2, 4, 8, 16, 32])
_GYRO_RANGES = np.radians([250, 500, 1000, 2000, 4000])
_HALF_WORD = 2**15


@dataclass(frozen=True)
class Laid:
    signals: Signals
    channels: tuple[str, ...] = ()  # that a diagnosis must name
    mendable: Signals | None = None  # the best that a correction can give, if that is not the clean signal
    late_ms: float = 0


@dataclass(frozen=True)
class LastingFault:
    summary: str
    codes: tuple[str, ...]  # of the findings that name its cause
    invertible: bool
    lay: Callable[[Signals, Rng], Laid]  # the signals must have a gyro


LASTING: dict[str, LastingFault] = {}
_Lay = Callable[[Signals, Rng], Laid]


def _fault(name: str, *codes: str, invertible: bool = True) -> Callable[[_Lay], _Lay]:
    def register(lay: _Lay) -> _Lay:
        LASTING[name] = LastingFault(lay.__doc__ or name, codes, invertible, lay)
        return lay

    return register


def _with(signals: Signals, imu: Floats) -> Signals:
    return replace(signals, accel=imu[:, :3], gyro=imu[:, 3:])


def _with_gyro(signals: Signals, change: Callable[[Floats], Floats]) -> Signals:
    return replace(signals, gyro=change(signals.imu()[:, 3:]))


def _part(signals: Signals, rng: Rng) -> slice:
    """A quarter to a half of the rows."""
    count = len(signals.t)
    length = round(count * rng.uniform(0.25, 0.5))
    start = int(rng.integers(count - length))
    return slice(start, start + length)


def _all_or_part(signals: Signals, rng: Rng) -> slice:
    return _part(signals, rng) if rng.integers(2) else slice(None)


def _ranges(imu: Floats) -> Floats:
    """For each channel, the narrowest usual range of its sensor that holds the signal."""
    accel, gyro = (
        usual[min(np.searchsorted(usual, np.abs(part).max() * 1.001), len(usual) - 1)]
        for usual, part in ((_ACCEL_RANGES, imu[:, :3]), (_GYRO_RANGES, imu[:, 3:]))
    )
    return np.repeat(np.array((accel, gyro), float), 3)


def _sensors(rng: Rng) -> "slice[int, int, None]":
    return (slice(0, 3), slice(3, 6), slice(0, 6))[rng.integers(3)]


@_fault("stuck-axis", "stuck", invertible=False)
def _stuck_axis(signals: Signals, rng: Rng) -> Laid:
    """one axis holds its last value, zero or its rail"""
    imu, rows, axis = signals.imu(), _all_or_part(signals, rng), rng.integers(6)
    imu[rows, axis] = rng.choice((imu[rows, axis][0], 0, _ranges(imu)[axis]))
    return Laid(_with(signals, imu), (IMU_CHANNELS[axis],))


@_fault("copied-axis", "copied", invertible=False)
def _copied_axis(signals: Signals, rng: Rng) -> Laid:
    """one axis repeats another of the same sensor"""
    imu, rows = signals.imu(), _all_or_part(signals, rng)
    original, copy = rng.permutation(3)[:2] + 3 * rng.integers(2)
    imu[rows, copy] = imu[rows, original]
    return Laid(_with(signals, imu), (IMU_CHANNELS[copy],))


@_fault("zero-filled", "stuck", invertible=False)
def _zero_filled(signals: Signals, rng: Rng) -> Laid:
    """a stretch of zeros where the logger had no samples"""
    imu, width = signals.imu(), 3 * int(rng.integers(1, 3))
    imu[_part(signals, rng), :width] = 0
    return Laid(_with(signals, imu), IMU_CHANNELS[:width])


@_fault("wrap-round", "overflow")
def _wrap_round(signals: Signals, rng: Rng) -> Laid:
    """one sensor's peaks overflow, and come back in from the other end"""
    imu, first = signals.imu(), 3 * rng.integers(2)
    sensor = imu[:, first : first + 3]
    limit = np.quantile(np.abs(sensor).max(1), rng.uniform(0.85, 0.98))
    sensor[:] = (sensor + limit) % (2 * limit) - limit
    return Laid(_with(signals, imu))


@_fault("unsigned", "overflow")
def _unsigned(signals: Signals, rng: Rng) -> Laid:
    """signed values read as unsigned"""
    imu, columns = signals.imu(), _sensors(rng)
    imu[:, columns] %= 2 * _ranges(imu)[columns]
    return Laid(_with(signals, imu))


@_fault("swapped-bytes", "byte-order")
def _swapped_bytes(signals: Signals, rng: Rng) -> Laid:
    """16-bit words decoded in the wrong byte order"""
    imu, columns = signals.imu(), _sensors(rng)
    sizes = _ranges(imu)[columns] / _HALF_WORD
    counts = np.rint(imu[:, columns] / sizes).clip(-_HALF_WORD, _HALF_WORD - 1).astype(np.int16)
    imu[:, columns] = counts.byteswap() * sizes
    return Laid(_with(signals, imu), tuple(IMU_CHANNELS[columns]))


@_fault("fifo-slip", "fifo-slip")
def _fifo_slip(signals: Signals, rng: Rng) -> Laid:
    """partway, the FIFO loses its place, and each count is read as another channel's"""
    imu, row = signals.imu(), round(len(signals.t) * rng.uniform(0.2, 0.7))
    sizes = _ranges(imu)
    imu[row:] = np.roll(imu[row:] / sizes, rng.integers(1, 6), axis=1) * sizes
    return Laid(_with(signals, imu))


@_fault("accel-scale", "accel-scale", "accel-units")
def _accel_scale(signals: Signals, rng: Rng) -> Laid:
    """the driver assumes another range than the accelerometer's, or leaves it in g"""
    factor = rng.choice((2, 0.5, 4, 0.25, 1 / GRAVITY, rng.uniform(1.4, 3)))
    return Laid(replace(signals, accel=signals.accel * factor))


@_fault("gyro-scale", "gyro-scale", "gyro-units")
def _gyro_scale(signals: Signals, rng: Rng) -> Laid:
    """the gyro is too large or too small, by a usual factor or by any"""
    factor = rng.choice((2, 0.5, 4, 0.25, 8, 180 / np.pi, np.pi / 180, np.exp(rng.uniform(0.6, 3))))
    return Laid(_with_gyro(signals, lambda gyro: gyro * factor))


@_fault("gyro-amplified", "gyro-scale", invertible=False)
def _gyro_amplified(signals: Signals, rng: Rng) -> Laid:
    """the gyro is several times too large, and its peaks are clipped"""
    factor, share = rng.choice((4, 8, 10, 16)), rng.uniform(0.75, 0.97)
    limit = np.quantile(np.abs(signals.imu()[:, 3:]).max(1), share)
    clipped = _with_gyro(signals, lambda gyro: gyro.clip(-limit, limit))
    return Laid(_with_gyro(clipped, lambda gyro: gyro * factor), mendable=clipped)


@_fault("gyro-bias", "gyro-bias")
def _gyro_bias(signals: Signals, rng: Rng) -> Laid:
    """a gyro bias of 30 to 90 °/s"""
    direction = rng.normal(size=3)
    bias = np.radians(rng.uniform(30, 90)) * direction / np.linalg.norm(direction)
    return Laid(_with_gyro(signals, lambda gyro: gyro + bias))


@_fault("gyro-axes", "gyro-axes-swapped")
def _gyro_axes(signals: Signals, rng: Rng) -> Laid:
    """the gyro's axes are in another order"""
    order = list(list(permutations(range(3)))[rng.integers(1, 6)])
    return Laid(_with_gyro(signals, lambda gyro: gyro[:, order]))


@_fault("gyro-signs", "gyro-axes-negated")
def _gyro_signs(signals: Signals, rng: Rng) -> Laid:
    """one of the gyro's axes is negated, or all three"""
    signs = np.vstack((1 - 2 * np.eye(3), -np.ones((3, 3))))[rng.integers(6)]
    return Laid(_with_gyro(signals, lambda gyro: gyro * signs))


@_fault("gyro-delay", "gyro-time-offset")
def _gyro_delay(signals: Signals, rng: Rng) -> Laid:
    """the gyro is 100 to 300 ms late"""
    t, late_ms = signals.t, rng.uniform(100, 300)
    late = [np.interp(t - late_ms / 1000, t, axis) for axis in signals.imu()[:, 3:].T]
    return Laid(replace(signals, gyro=np.column_stack(late)), late_ms=late_ms)
