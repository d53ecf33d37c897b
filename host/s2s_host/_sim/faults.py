"""The fault catalogue: ways in which a window of real data gets broken or faked.

Each fault draws its size, axis and position at random, so that a law cannot pass by learning one recipe.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from s2s_host._core.signals import GRAVITY, Emg, Floats, Signals

Group = Literal["gross", "faked", "kinematic", "emg", "emg-timing"]
Sensor = Literal["accel", "gyro", "emg"]


@dataclass(frozen=True)
class _Injection:
    """The random inputs of one injection. `size` is 1 as catalogued, and 0 would be no fault."""

    rng: np.random.Generator
    donor: Signals
    size: float

    def span(self, count: int, share: float) -> slice:
        length = min(max(round(count * share), 1), count - 2)
        start = int(self.rng.integers(1, count - length))
        return slice(start, start + length)

    def blend(self, real: Floats, false: Floats) -> Floats:
        return false if self.size >= 1 else real + self.size * (false - real)


_Apply = Callable[[Signals, _Injection], Signals]


@dataclass(frozen=True)
class Fault:
    group: Group
    needs: Sensor
    summary: str
    varies: bool  # whether its size is drawn, from 0.8 to 1.25, or is fixed by its nature
    apply: _Apply


FAULTS: dict[str, Fault] = {}


def inject(
    name: str, window: Signals, rng: np.random.Generator, donor: Signals, size: float | None = None
) -> Signals:
    """Lay a fault over one window. `donor` is an equally long window of another recording."""
    fault = FAULTS[name]
    if getattr(window, fault.needs) is None:
        raise ValueError(f"the fault {name} needs {fault.needs} data, and this recording has none")
    if size is None:
        size = float(rng.uniform(0.8, 1.25)) if fault.varies else 1.0
    return fault.apply(window, _Injection(rng, donor, size))


def _fault(name: str, group: Group, needs: Sensor, varies: bool = False) -> Callable[[_Apply], _Apply]:
    def register(apply: _Apply) -> _Apply:
        FAULTS[name] = Fault(group, needs, apply.__doc__ or name, varies, apply)
        return apply

    return register


def _gyro(window: Signals) -> Floats:
    if window.gyro is None:
        raise ValueError("this fault needs a second recording with gyro data")
    return window.gyro


def _emg(window: Signals) -> Emg:
    if window.emg is None:
        raise ValueError("this fault needs a second recording with EMG data")
    return window.emg


def _tiled_like(values: Floats, like: Floats) -> Floats:
    """Repeat or cut another recording's rows and columns to the shape of ours."""
    return values[np.arange(len(like)) % len(values)][:, np.arange(like.shape[1]) % values.shape[1]]


def _each_sensor(window: Signals, change: Callable[[Floats], Floats]) -> Signals:
    accel = change(window.accel)
    return replace(window, accel=accel, gyro=None if window.gyro is None else change(window.gyro))


def _with_moments_of(real: Floats, shape: Floats) -> Floats:
    return np.asarray(real.mean(0) + real.std(0) * (shape - shape.mean(0)) / shape.std(0))


def _delayed(t: Floats, values: Floats, seconds: float) -> Floats:
    """Shift later in time. The start is mirrored, so that no seam or flat run gives the fault away."""
    rows = round(seconds * (len(t) - 1) / (t[-1] - t[0]))
    return np.asarray(values[np.abs(np.arange(len(t)) - rows) % len(t)])


def _clip(values: Floats, share: float, high: bool) -> Floats:
    level = np.quantile(values, 1 - share if high else share, axis=0)
    return np.asarray(np.minimum(values, level) if high else np.maximum(values, level))


def _with_emg(window: Signals, channels: Floats) -> Signals:
    return replace(window, emg=replace(_emg(window), channels=channels))


@_fault("frozen-accel", "gross", "accel", varies=True)
def _frozen_accel(window: Signals, draw: _Injection) -> Signals:
    """accelerometer frozen for half the window"""
    accel, rows = window.accel.copy(), draw.span(len(window.t), draw.size / 2)
    accel[rows] = accel[rows.start]
    return replace(window, accel=accel)


@_fault("dead-gyro", "gross", "gyro")
def _dead_gyro(window: Signals, draw: _Injection) -> Signals:
    """gyro reads zero, a constant, or only its own noise"""
    gyro, kind = _gyro(window), draw.rng.integers(3)
    bias = draw.rng.normal(0, 0.02, 3) * (kind > 0)
    return replace(window, gyro=draw.blend(gyro, bias + draw.rng.normal(0, 0.002, gyro.shape) * (kind > 1)))


@_fault("clipped-axis", "gross", "accel", varies=True)
def _clipped_axis(window: Signals, draw: _Injection) -> Signals:
    """a fifth of one axis clipped, at any level"""
    sensor = "accel" if window.gyro is None or draw.rng.integers(2) else "gyro"
    values, axis = getattr(window, sensor).copy(), draw.rng.integers(3)
    values[:, axis] = _clip(values[:, axis], draw.size / 5, high=bool(draw.rng.integers(2)))
    return replace(window, **{sensor: values})


@_fault("spike", "gross", "accel")
def _spike(window: Signals, draw: _Injection) -> Signals:
    """one 16 g spike"""
    accel, at = window.accel.copy(), (draw.rng.integers(len(window.t)), draw.rng.integers(3))
    accel[at] += draw.size * (draw.rng.choice((-16, 16)) * GRAVITY - accel[at])
    return replace(window, accel=accel)


@_fault("accel-in-g", "gross", "accel")
def _accel_in_g(window: Signals, draw: _Injection) -> Signals:
    """acceleration in g, not m/s²"""
    return replace(window, accel=window.accel / GRAVITY**draw.size)


@_fault("gyro-in-degrees", "gross", "gyro")
def _gyro_in_degrees(window: Signals, draw: _Injection) -> Signals:
    """gyro in °/s, not rad/s"""
    return replace(window, gyro=_gyro(window) * (180 / np.pi) ** draw.size)


@_fault("missing-samples", "gross", "accel", varies=True)
def _missing_samples(window: Signals, draw: _Injection) -> Signals:
    """a quarter of the samples missing, in one gap or scattered"""
    count = len(window.t)
    keep = np.ones(count, bool)
    keep[draw.span(count, draw.size / 4)] = False
    if draw.rng.integers(2):
        draw.rng.shuffle(keep[1:-1])
    return _each_sensor(replace(window, t=window.t[keep]), lambda values: values[keep])


@_fault("clock-back", "gross", "accel", varies=True)
def _clock_back(window: Signals, draw: _Injection) -> Signals:
    """clock stepping back"""
    t, row = window.t.copy(), draw.rng.integers(1, len(window.t))
    t[row:] -= t[row] - t[row - 1] + draw.size * 10 ** draw.rng.uniform(-2, 0)
    return replace(window, t=t)


@_fault("white-noise", "gross", "accel")
def _white_noise(window: Signals, draw: _Injection) -> Signals:
    """white noise with the real mean and variance"""
    return _each_sensor(window, lambda x: draw.blend(x, _with_moments_of(x, draw.rng.normal(size=x.shape))))


@_fault("pure-sines", "gross", "accel")
def _pure_sines(window: Signals, draw: _Injection) -> Signals:
    """a pure sine on each axis"""
    shared_hz = draw.rng.uniform(0.5, 10) if draw.rng.integers(2) else None

    def sines(real: Floats) -> Floats:
        hertz = shared_hz or draw.rng.uniform(0.5, 10, 3)
        turns = hertz * (window.t[:, None] - window.t[0]) + draw.rng.uniform(0, 1, 3)
        return draw.blend(real, _with_moments_of(real, np.sin(2 * np.pi * turns)))

    return _each_sensor(window, sines)


@_fault("spliced", "faked", "accel")
def _spliced(window: Signals, draw: _Injection) -> Signals:
    """two recordings spliced"""
    row = round(len(window.t) * draw.rng.uniform(0.2, 0.8))

    def join(ours: Floats, theirs: Floats) -> Floats:
        return np.concatenate((ours[:row], draw.blend(ours, _tiled_like(theirs, ours))[row:]))

    gyro = None if window.gyro is None else join(window.gyro, _gyro(draw.donor))
    return replace(window, accel=join(window.accel, draw.donor.accel), gyro=gyro)


@_fault("smooth-noise", "faked", "accel")
def _smooth_noise(window: Signals, draw: _Injection) -> Signals:
    """smooth noise with the real mean and variance"""
    count = len(window.t)
    hertz = np.fft.rfftfreq(2 * count, (window.t[-1] - window.t[0]) / (count - 1))[:, None]
    gain = 1 / (1 + (hertz / draw.rng.uniform(1.5, 8)) ** draw.rng.choice((2, 4, 8)))

    def noise(real: Floats) -> Floats:
        shape = np.fft.irfft(gain * np.fft.rfft(draw.rng.normal(size=(2 * count, 3)), axis=0), axis=0)
        return draw.blend(real, _with_moments_of(real, shape[:count]))

    return _each_sensor(window, noise)


@_fault("foreign-gyro", "kinematic", "gyro")
def _foreign_gyro(window: Signals, draw: _Injection) -> Signals:
    """gyro from another recording"""
    return replace(window, gyro=draw.blend(_gyro(window), _tiled_like(_gyro(draw.donor), window.accel)))


@_fault("negated-gyro", "kinematic", "gyro")
def _negated_gyro(window: Signals, draw: _Injection) -> Signals:
    """gyro negated"""
    return replace(window, gyro=draw.blend(_gyro(window), -_gyro(window)))


@_fault("swapped-axes", "kinematic", "gyro")
def _swapped_axes(window: Signals, draw: _Injection) -> Signals:
    """two gyro axes swapped"""
    order = ([1, 0, 2], [2, 1, 0], [0, 2, 1])[draw.rng.integers(3)]
    return replace(window, gyro=draw.blend(_gyro(window), _gyro(window)[:, order]))


@_fault("late-gyro", "kinematic", "gyro", varies=True)
def _late_gyro(window: Signals, draw: _Injection) -> Signals:
    """gyro 200 ms late"""
    return replace(window, gyro=_delayed(window.t, _gyro(window), 0.2 * draw.size))


@_fault("surrogate", "kinematic", "accel")
def _surrogate(window: Signals, draw: _Injection) -> Signals:
    """each axis keeps its spectrum, with random phases"""

    def shuffle(real: Floats) -> Floats:
        spectrum = np.fft.rfft(real, axis=0)
        turns = draw.rng.uniform(-0.5, 0.5, spectrum[1:].shape) * min(draw.size, 1)
        spectrum[1:] *= np.exp(2j * np.pi * turns)
        return np.fft.irfft(spectrum, len(real), axis=0)

    return _each_sensor(window, shuffle)


@_fault("emg-flat", "emg", "emg")
def _emg_flat(window: Signals, draw: _Injection) -> Signals:
    """EMG flat"""
    channels = _emg(window).channels.copy()
    rows = slice(round(len(channels) * min(draw.size, 1)))
    channels[rows] = channels.mean(0) + channels.std(0) * draw.rng.uniform(0, 1)
    return _with_emg(window, channels)


@_fault("emg-saturated", "emg", "emg", varies=True)
def _emg_saturated(window: Signals, draw: _Injection) -> Signals:
    """a fifth of the EMG saturated, at any level, on either side"""
    high = _emg(window).kind == "envelope" or bool(draw.rng.integers(2))
    return _with_emg(window, _clip(_emg(window).channels, draw.size / 5, high))


@_fault("emg-hum", "emg", "emg", varies=True)
def _emg_hum(window: Signals, draw: _Injection) -> Signals:
    """50 or 60 Hz hum, with 1 to 5 times the muscle's amplitude"""
    emg, hertz = _emg(window), draw.rng.choice((50, 60)) + draw.rng.uniform(-0.2, 0.2)
    t = np.linspace(0, emg.t[-1] - emg.t[0], len(emg.t))[:, None]  # when sampled, not when received
    hum = np.sqrt(2) * np.sin(2 * np.pi * (hertz * t + draw.rng.uniform()))
    return _with_emg(window, emg.channels + hum * emg.channels.std(0) * draw.size * draw.rng.uniform(1.25, 4))


@_fault("emg-late", "emg-timing", "emg", varies=True)
def _emg_late(window: Signals, draw: _Injection) -> Signals:
    """EMG 200 ms late, so that it lags the motion"""
    emg = _emg(window)
    return _with_emg(window, _delayed(emg.t, emg.channels, 0.2 * draw.size))


@_fault("emg-foreign", "emg-timing", "emg")
def _emg_foreign(window: Signals, draw: _Injection) -> Signals:
    """EMG from another recording"""
    ours = _emg(window).channels
    return _with_emg(window, draw.blend(ours, _tiled_like(_emg(draw.donor).channels, ours)))
