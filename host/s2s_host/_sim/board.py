"""A board's sensors: turns signals at any rate into the windows of counts that the firmware judges."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from s2s_host._core.signals import LOST, BoardSetup, BoardWindow, Counts, Emg, Floats, Signals
from s2s_host._sim import faults
from s2s_host._sim.body import join, simulate
from s2s_host._sim.resampling import Track

_IMU_TOP = 32767
_EMG_TOP = 4095
_EMG_CHANNELS = 8
_MARGIN_S = 1.0  # of samples that resampling may need on each side of a window
_FEWEST_TO_FAULT = 16  # samples; a window with fewer is broken already


@dataclass(frozen=True)
class EmgScale:
    """One gain and offset for all channels, as an amplifier set once before a recording has."""

    gain: float
    offset: float

    @staticmethod
    def fitting(emg: Emg, headroom: float = 1.0) -> "EmgScale":
        """Raw EMG is centred, and an envelope rests just above zero. Both leave room for filter overshoot."""
        values = emg.channels[:, :_EMG_CHANNELS]
        values = values[np.isfinite(values)]
        if not len(values):
            return EmgScale(1.0, 0.0)
        if emg.kind == "raw":
            rest, rest_counts, span_counts = float(np.median(values)), 2048, 1000
        else:
            rest, rest_counts, span_counts = min(float(values.min()), 0.0), 300, 2500
        gain = span_counts / (headroom * float(np.abs(values - rest).max()) or 1.0)
        return EmgScale(gain, rest_counts - gain * rest)

    def counts(self, values: Floats) -> Floats:
        return values * self.gain + self.offset

    def values(self, counts: Floats) -> Floats:
        return (counts - self.offset) / self.gain


def setup_for(signals: Signals, segment: str = "forearm") -> BoardSetup:
    """The default board, with the sensors that this recording can feed. It takes the first EMG channels."""
    setup = BoardSetup(segment=segment)
    if signals.gyro is None:
        setup = replace(setup, gyro_scale=0)
    if signals.emg is None:
        return setup
    period_s = Track(signals.emg.t, signals.emg.channels).period_s
    rate_hz = round(1 / period_s) if period_s else 0
    if rate_hz < 100:
        return setup
    return replace(
        setup,
        emg_channels=min(signals.emg.channels.shape[1], _EMG_CHANNELS),
        # Upsampling would pass slow EMG off as having a band that it never had.
        emg_rate_hz=round(rate_hz, -1) if rate_hz < 500 else setup.emg_rate_hz,
        emg_kind=signals.emg.kind,
    )


def digitise(window: Signals, setup: BoardSetup, emg_scale: EmgScale | None = None) -> BoardWindow:
    """One window, from the first sample on. Without `emg_scale`, the EMG's gain is fitted to this window."""
    sensors = _Sensors(window, setup)
    if not len(sensors.imu.t):
        raise ValueError("the window holds no usable IMU samples")
    start_s = float(sensors.imu.t[0])
    emg_origin_s = float(sensors.emg.t[0]) if len(sensors.emg.t) else start_s
    sampled = sensors.take(start_s, emg_origin_s)
    return sampled.quantised(setup, emg_scale or _scale(window), max(round(start_s * 1e6), 0))


def to_signals(window: BoardWindow, setup: BoardSetup) -> Signals:
    """The inverse of `digitise`, on the board's nominal clock. EMG stays in counts."""
    start_s, seconds = window.start_us / 1e6, setup.window_s
    rows = np.flatnonzero((window.imu != LOST).all(axis=1))
    imu = window.imu[rows] * setup.si_per_count  # uncalibrated, as the sensor gave them
    emg = None
    if setup.emg_channels:
        emg_rows = np.flatnonzero((window.emg != LOST).all(axis=1))
        emg_t = start_s + emg_rows * np.float64(seconds / max(len(window.emg), 1))
        emg = Emg(emg_t, window.emg[emg_rows].astype(np.float64), setup.emg_kind)
    t = start_s + rows * np.float64(seconds / setup.imu_samples)
    return Signals(t, imu[:, :3], imu[:, 3:] if setup.gyro_scale else None, emg)


def board_windows(
    signals: Signals | Iterable[Signals], setup: BoardSetup, fault: str | None = None, seed: int = 0
) -> Iterator[BoardWindow]:
    """Every whole window of a recording, with `fault` laid over each. Device time starts at zero.

    A recording too long for memory may come as consecutive pieces on one clock, as from `body.chunks`.
    Its EMG gain is then set from the first piece, with room for bursts three times as large.
    """
    if fault is not None:
        _check_fault(fault, setup)
    if isinstance(signals, Signals):
        return _windows([signals], 1.0, setup, fault, seed)
    return _windows(signals, 3.0, setup, fault, seed)


def _check_fault(name: str, setup: BoardSetup) -> None:
    if name not in faults.FAULTS:
        raise ValueError(f"there is no fault named {name!r}; choose from {', '.join(faults.FAULTS)}")
    needs = faults.FAULTS[name].needs
    if not {"accel": True, "gyro": setup.gyro_scale, "emg": setup.emg_channels}[needs]:
        raise ValueError(
            f"the fault {name} needs {needs} data, and this recording has none that a board can use"
        )


def _scale(signals: Signals, headroom: float = 1.0) -> EmgScale:
    return EmgScale(1.0, 0.0) if signals.emg is None else EmgScale.fitting(signals.emg, headroom)


@dataclass(frozen=True)
class _Sampled:
    """A window at the board's rates, still in the recording's units. Lost rows are NaN."""

    start_s: float
    imu: Floats
    emg_start_s: float
    emg: Floats
    clock_steps: int

    def quantised(self, setup: BoardSetup, emg_scale: EmgScale, start_us: int) -> BoardWindow:
        counts_per_unit = np.divide(1, setup.si_per_count, out=np.zeros(6), where=setup.si_per_count > 0)
        imu = _counts(self.imu * counts_per_unit, -_IMU_TOP, _IMU_TOP)
        if setup.emg_scale:  # a chip's gain is known, and the signals are then in millivolts
            emg = _counts(self.emg * 1e9 / setup.emg_scale, -_IMU_TOP, _IMU_TOP)
        else:
            emg = _counts(emg_scale.counts(self.emg), 0, _EMG_TOP)
        return BoardWindow(
            imu,
            emg,
            setup.imu_rate_mhz,
            start_us=start_us,
            emg_offset_us=max(round((self.emg_start_s - self.start_s) * 1e6), 0),
            imu_lost=int((imu == LOST).any(axis=1).sum()),
            emg_lost=int((emg == LOST).any(axis=1).sum()),
            clock_steps=self.clock_steps,
        )

    def signals(self, setup: BoardSetup) -> Signals:
        t, imu = _present(self.start_s, setup.imu_rate_mhz / 1000, self.imu)
        emg = Emg(*_present(self.emg_start_s, setup.emg_rate_hz, self.emg), setup.emg_kind)
        gyro = imu[:, 3:] if setup.gyro_scale else None
        return Signals(t, imu[:, :3], gyro, emg if setup.emg_channels else None)


def _counts(values: Floats, low: int, high: int) -> Counts:
    return np.where(np.isnan(values), LOST, np.clip(np.rint(values), low, high)).astype(np.int16)


def _present(start_s: float, rate_hz: float, values: Floats) -> tuple[Floats, Floats]:
    rows = np.flatnonzero(~np.isnan(values).any(axis=1))
    return start_s + rows / np.float64(rate_hz), values[rows]


class _Sensors:
    """The parts of a recording that a board so set up would sample."""

    def __init__(self, signals: Signals, setup: BoardSetup) -> None:
        if setup.gyro_scale and signals.gyro is None:
            raise ValueError("the board is set up with a gyro, and the recording has none")
        emg = signals.emg if setup.emg_channels and signals.emg else Emg(np.empty(0), np.empty((0, 0)))
        if emg.channels.shape[1] < setup.emg_channels:
            raise ValueError(
                f"the board is set up with {setup.emg_channels} EMG channels; the recording has fewer"
            )
        gyro = signals.gyro if setup.gyro_scale and signals.gyro is not None else np.zeros_like(signals.accel)
        self.imu = Track(signals.t, np.hstack((signals.accel, gyro)))
        self.emg = Track(emg.t, emg.channels[:, : setup.emg_channels])
        self._setup = setup

    def take(self, start_s: float, emg_origin_s: float) -> _Sampled:
        """The EMG is sampled in step with `emg_origin_s`, which need not lie in the window."""
        setup, stop_s = self._setup, start_s + self._setup.window_s
        imu = self.imu.sample(start_s, setup.imu_samples, setup.imu_rate_mhz / 1000)
        emg_start_s, rows = start_s, 0
        if setup.emg_channels:
            first, last = (
                math.ceil((t - emg_origin_s) * setup.emg_rate_hz - 1e-3) for t in (start_s, stop_s)
            )
            emg_start_s, rows = emg_origin_s + first / setup.emg_rate_hz, last - first
        emg = self.emg.sample(emg_start_s, rows, setup.emg_rate_hz)
        stepped_s = np.array((start_s, stop_s)) - self.imu.period_s / 2
        steps = max(
            np.ptp(np.searchsorted(track.stepped_back_at, stepped_s)) for track in (self.imu, self.emg)
        )
        return _Sampled(start_s, imu, emg_start_s, emg, int(steps))


def _windows(
    pieces: Iterable[Signals], headroom: float, setup: BoardSetup, fault: str | None, seed: int
) -> Iterator[BoardWindow]:
    rng, seconds = np.random.default_rng(seed), setup.window_s
    upcoming = iter(pieces)
    held = next(upcoming, None)
    if held is None or not len((sensors := _Sensors(held, setup)).imu.t):
        return
    origin_s, scale, number = float(sensors.imu.t[0]), _scale(held, headroom), 0
    emg_origin_s = float(sensors.emg.t[0]) if len(sensors.emg.t) else origin_s
    while True:
        following = next(upcoming, None)
        end_s = sensors.imu.t[-1] + (1.5 * sensors.imu.period_s if following is None else -_MARGIN_S)
        while (start_s := origin_s + number * seconds) + seconds <= end_s:
            sampled = sensors.take(start_s, emg_origin_s)
            if fault is not None:
                sampled = _faulted(sampled, fault, setup, scale, rng)
            yield sampled.quantised(setup, scale, round(number * seconds * 1e6))
            number += 1
        if following is None:
            return
        held = join([held.between(start_s - _MARGIN_S, math.inf), following])
        sensors = _Sensors(held, setup)


def _faulted(
    sampled: _Sampled, fault: str, setup: BoardSetup, scale: EmgScale, rng: np.random.Generator
) -> _Sampled:
    window = sampled.signals(setup)
    on_emg = window.emg is not None and faults.FAULTS[fault].needs == "emg"
    if len(window.emg.t if window.emg and on_emg else window.t) < _FEWEST_TO_FAULT:
        return sampled
    broken = faults.inject(fault, window, rng, _donor(setup, scale, rng))
    again = _Sensors(broken, setup).take(sampled.start_s, sampled.emg_start_s)
    return replace(again, clock_steps=again.clock_steps + sampled.clock_steps)


def _donor(setup: BoardSetup, scale: EmgScale, rng: np.random.Generator) -> Signals:
    """A window of another, simulated, wearer, with its EMG in our recording's unit."""
    start_s = rng.uniform(1, 6)
    donor = simulate(
        start_s + setup.window_s,
        seed=int(rng.integers(1 << 32)),
        imu_rate_hz=setup.imu_rate_mhz / 1000,
        emg_rate_hz=setup.emg_rate_hz,
        emg_channels=setup.emg_channels,
        emg_kind=setup.emg_kind,
    ).between(start_s, math.inf)
    if donor.emg is None:
        return donor
    channels = scale.values(_scale(donor, headroom=2.0).counts(donor.emg.channels))
    return replace(donor, emg=replace(donor.emg, channels=channels))
