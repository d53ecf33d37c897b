"""A board's sensors: turns signals at any rate into the windows of counts that the firmware judges."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from s2s_host._core.signals import LOST, BoardSetup, BoardWindow, Counts, Emg, Floats, Signals
from s2s_host._sim import faults
from s2s_host._sim.body import join, simulate

_IMU_TOP = 32767
_EMG_TOP = 4095
_EMG_CHANNELS = 3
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
    taken = sensors.take(start_s, emg_origin_s)
    return taken.quantised(setup, emg_scale or _scale(window), max(round(start_s * 1e6), 0))


def to_signals(window: BoardWindow, setup: BoardSetup) -> Signals:
    """The inverse of `digitise`, on the board's nominal clock. EMG stays in counts."""
    start_s, seconds = window.start_us / 1e6, setup.window_s
    rows = np.flatnonzero((window.imu != LOST).all(axis=1))
    imu = window.imu[rows] / 1e9
    emg = None
    if setup.emg_channels:
        emg_rows = np.flatnonzero((window.emg != LOST).all(axis=1))
        emg_t = start_s + emg_rows * np.float64(seconds / max(len(window.emg), 1))
        emg = Emg(emg_t, window.emg[emg_rows].astype(np.float64), setup.emg_kind)
    t = start_s + rows * np.float64(seconds / setup.imu_samples)
    gyro = imu[:, 3:] * setup.gyro_scale if setup.gyro_scale else None
    return Signals(t, imu[:, :3] * setup.accel_scale, gyro, emg)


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
class _Taken:
    """A window at the board's rates, still in the recording's units. Lost rows are NaN."""

    start_s: float
    imu: Floats
    emg_start_s: float
    emg: Floats
    clock_steps: int

    def quantised(self, setup: BoardSetup, emg_scale: EmgScale, start_us: int) -> BoardWindow:
        counts_per_unit = [1e9 / scale if scale else 0 for scale in (setup.accel_scale, setup.gyro_scale)]
        imu = _counts(self.imu * np.repeat(counts_per_unit, 3), -_IMU_TOP, _IMU_TOP)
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

    def take(self, start_s: float, emg_origin_s: float) -> _Taken:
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
        return _Taken(start_s, imu, emg_start_s, emg, int(steps))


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
            taken = sensors.take(start_s, emg_origin_s)
            if fault is not None:
                taken = _faulted(taken, fault, setup, scale, rng)
            yield taken.quantised(setup, scale, round(number * seconds * 1e6))
            number += 1
        if following is None:
            return
        held = join([held.between(start_s - _MARGIN_S, math.inf), following])
        sensors = _Sensors(held, setup)


def _faulted(
    taken: _Taken, fault: str, setup: BoardSetup, scale: EmgScale, rng: np.random.Generator
) -> _Taken:
    window = taken.signals(setup)
    on_emg = window.emg is not None and faults.FAULTS[fault].needs == "emg"
    if len(window.emg.t if window.emg and on_emg else window.t) < _FEWEST_TO_FAULT:
        return taken
    broken = faults.inject(fault, window, rng, _donor(setup, scale, rng))
    again = _Sensors(broken, setup).take(taken.start_s, taken.emg_start_s)
    return replace(again, clock_steps=again.clock_steps + taken.clock_steps)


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


_LOBES = 8  # zero crossings on each side of the windowed sinc
_BANDWIDTH = 0.8  # share of the new Nyquist frequency at which downsampling halves the amplitude
_SAME_RATE = 0.02
_SAME_TIME = 0.02  # of a period
_SMOOTHING = 16  # samples on each side


class Track:
    """One sensor's samples, on a clock repaired to run forward and evenly between its gaps."""

    def __init__(self, t: Floats, values: Floats) -> None:
        usable = np.isfinite(t) & np.isfinite(values).all(axis=1)
        t, self._values = t[usable], values[usable]
        steps = np.diff(t)
        self.period_s, longest_s = _pace(steps[steps >= 0])
        # After a step back, the next sample is taken to have come on time.
        back = np.flatnonzero(steps < 0) + 1
        repair = np.zeros(len(t))
        repair[back] = self.period_s - steps[back - 1]
        self.t = t + np.cumsum(repair)
        self._edges = np.concatenate(([0], np.flatnonzero(steps > longest_s) + 1, [len(t)]))
        if len(steps) and np.mean((steps >= 0) & (steps < 0.7 * self.period_s)) > 0.01:
            self.t = np.concatenate([_evened(run) for run in np.split(self.t, self._edges[1:-1])])
        self.stepped_back_at = self.t[back]

    def sample(self, start_s: float, count: int, rate_hz: float) -> Floats:
        """(count, columns), with rows of NaN where the recording has a gap or has ended."""
        result = np.full((count, self._values.shape[1]), np.nan)
        if not (len(self.t) and count):
            return result
        times = start_s + np.arange(count) / rate_hz
        position = self._positions(times)
        nearest = np.rint(position).astype(np.intp)
        ratio = self.period_s * rate_hz or 1.0
        # A sample stands for the time around it, and the last one for the whole of its period.
        reach = np.where(times > self.t[-1], 1 - _SAME_TIME, 0.5 + _SAME_TIME) * ratio / rate_hz
        run = np.searchsorted(self._edges, nearest, side="right")
        first, last = self._edges[run - 1], self._edges[run] - 1
        present = (times > self.t[first] - reach) & (times < self.t[last] + reach)
        position, first, last = np.clip(position, first, last)[present], first[present], last[present]
        if abs(ratio - 1) > _SAME_RATE:
            result[present] = self._filtered(position, first, last, ratio * _BANDWIDTH if ratio < 1 else 1)
        elif np.all(np.abs(position - nearest[present]) < _SAME_TIME):
            result[present] = self._values[nearest[present]]
        else:
            result[present] = self._keeping_flats(position, self._filtered(position, first, last, 1))
        return result

    def _positions(self, times: Floats) -> Floats:
        """Fractional row numbers."""
        low, high = np.searchsorted(self.t, (times[0], times[-1]))
        rows = np.arange(max(low - 1, 0), min(high + 1, len(self.t)))
        return np.asarray(np.interp(times, self.t[rows], rows))

    def _filtered(self, position: Floats, first: np.ndarray, last: np.ndarray, cutoff: float) -> Floats:
        """Windowed-sinc interpolation that never draws on samples across a gap."""
        half = round(_LOBES / cutoff)
        rows = position.astype(np.intp)[:, None] + np.arange(1 - half, half + 1)
        distance = rows - position[:, None]
        weights = np.sinc(cutoff * distance) * np.cos(np.pi / 2 * distance / half) ** 2
        values = self._values[np.clip(rows, first[:, None], last[:, None])]
        return np.asarray(np.einsum("nk,nkc->nc", weights / weights.sum(1, keepdims=True), values))

    def _keeping_flats(self, position: Floats, filtered: Floats) -> Floats:
        """The filter's ringing would hide a frozen or clipped stretch: three equal samples or more."""
        rows = np.clip(position.astype(np.intp) + np.arange(-1, 3)[:, None], 0, len(self.t) - 1)
        before, left, right, after = self._values[rows]
        return np.where((left == right) & ((before == left) | (right == after)), left, filtered)


def _pace(steps: Floats) -> tuple[float, float]:
    """The sampling period, and the longest step that is jitter and not a gap."""
    if not steps.any():
        return 0.0, np.inf
    # Radios deliver samples in bunches that share a timestamp, so the beat is that of the bunches.
    beat = float(np.median(steps[steps > np.quantile(steps, 0.9, method="lower") / 8]))
    # Lost samples only lengthen steps, so the short ones measure the jitter alone.
    longest = 1.5 * beat + 2 * max(beat - float(np.quantile(steps, 0.05)), 0)
    return float(steps[steps <= longest].mean()), longest


def _evened(t: Floats) -> Floats:
    """Sensors sample evenly, so timestamps that bunch up tell of delivery and not of sampling."""
    side = min(_SMOOTHING, len(t) - 1)
    padded = np.pad(t - t[0], side, mode="reflect", reflect_type="odd")
    return np.asarray(t[0] + np.convolve(padded, np.full(2 * side + 1, 1 / (2 * side + 1)), "valid"))
