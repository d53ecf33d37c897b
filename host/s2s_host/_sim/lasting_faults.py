"""Faults that people report, which last: a mistake of wiring, of range or of decoding is in every window.

Each draws its axis, size and start at random, and is laid over a whole recording.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from s2s_host._core.signals import GRAVITY, IMU_CHANNELS, Emg, Floats, Signals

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
    lay: Callable[[Signals, Rng], Laid]


LASTING: dict[str, LastingFault] = {}  # for signals with a gyro
LASTING_EMG: dict[str, LastingFault] = {}  # for signals with two or more channels of raw EMG
_Lay = Callable[[Signals, Rng], Laid]


def _fault(name: str, *codes: str, invertible: bool = True) -> Callable[[_Lay], _Lay]:
    def register(lay: _Lay) -> _Lay:
        catalogue = LASTING_EMG if name.startswith("emg-") else LASTING
        catalogue[name] = LastingFault(lay.__doc__ or name, codes, invertible, lay)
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


def _emg_of(signals: Signals) -> Emg:
    if signals.emg is None:
        raise ValueError("this fault needs EMG")
    return signals.emg


def _on_one_channel(signals: Signals, rng: Rng, change: Callable[[Floats, Floats], Floats]) -> Laid:
    """`change` takes the times and one channel's values about their mean."""
    emg = _emg_of(signals)
    channels, number = emg.channels.copy(), rng.integers(emg.channels.shape[1])
    offset = channels[:, number].mean()
    channels[:, number] = offset + change(emg.t, channels[:, number] - offset)
    return Laid(replace(signals, emg=replace(emg, channels=channels)), (f"emg{number}",))


@_fault("emg-flat", "emg-flat", invertible=False)
def _emg_flat(signals: Signals, rng: Rng) -> Laid:
    """one EMG channel sits at zero or at its rail"""
    return _on_one_channel(signals, rng, lambda t, values: np.full(len(t), rng.choice((0, values.max()))))


@_fault("emg-saturated", "emg-saturated", invertible=False)
def _emg_saturated(signals: Signals, rng: Rng) -> Laid:
    """one EMG channel's gain is so high that a third to a half of its samples are clipped"""

    def clipped(t: Floats, values: Floats) -> Floats:
        gain = np.abs(values).max() / np.quantile(np.abs(values), rng.uniform(0.5, 0.67))
        return np.asarray((gain * values).clip(-np.abs(values).max(), np.abs(values).max()))

    return _on_one_channel(signals, rng, clipped)


@_fault("emg-hum", "emg-hum")
def _emg_hum(signals: Signals, rng: Rng) -> Laid:
    """drifting mains hum and its third harmonic on one EMG channel"""

    def humming(t: Floats, values: Floats) -> Floats:
        drift_hz = rng.uniform(-0.1, 0.1) + 0.1 * np.sin(2 * np.pi * t / rng.uniform(15, 40))
        even_t = np.arange(len(t)) * float(np.ptp(t)) / (len(t) - 1)
        phase = 2 * np.pi * (rng.choice((50, 60)) * even_t + np.cumsum(drift_hz) * even_t[1])
        third = 0.3 * np.sin(3 * phase) * (even_t[1] < 1 / 400)  # a slower sensor filters it out
        return np.asarray(values + rng.uniform(2, 5) * values.std() * (np.sin(phase) + third))

    return _on_one_channel(signals, rng, humming)


@_fault("emg-noise", "emg-noise", invertible=False)
def _emg_noise(signals: Signals, rng: Rng) -> Laid:
    """one electrode has lifted, and gives white noise"""
    return _on_one_channel(
        signals, rng, lambda t, values: rng.normal(0, rng.uniform(1, 3) * values.std(), len(t))
    )


@_fault("emg-artefact", "emg-artefact", invertible=False)
def _emg_artefact(signals: Signals, rng: Rng) -> Laid:
    """one electrode slides on the skin, at 1 to 4 Hz, for a third of the recording"""

    def sliding(t: Floats, values: Floats) -> Floats:
        start_s, sway = t[0] + np.ptp(t) * rng.uniform(0, 2 / 3), np.sin(2 * np.pi * rng.uniform(1, 4) * t)
        during = (t >= start_s) & (t < start_s + np.ptp(t) / 3)
        return np.asarray(values + during * rng.uniform(8, 20) * values.std() * sway)

    return _on_one_channel(signals, rng, sliding)


@_fault("emg-bridged", "copied", invertible=False)
def _emg_bridged(signals: Signals, rng: Rng) -> Laid:
    """sweat or gel joins two neighbouring electrodes"""
    emg = _emg_of(signals)
    channels, first = emg.channels.copy(), rng.integers(emg.channels.shape[1] - 1)
    both = channels[:, first : first + 2].mean(1, keepdims=True)
    channels[:, first : first + 2] = both + rng.normal(0, 0.01 * both.std(), (len(both), 2))
    return Laid(replace(signals, emg=replace(emg, channels=channels)), (f"emg{first}", f"emg{first + 1}"))


@_fault("emg-rotated", "emg-rotated")
def _emg_rotated(signals: Signals, rng: Rng) -> Laid:
    """the armband is put back on turned, which only another session can show"""
    emg = _emg_of(signals)
    channels = np.roll(emg.channels, rng.integers(1, emg.channels.shape[1]), axis=1)
    return Laid(replace(signals, emg=replace(emg, channels=channels)))
