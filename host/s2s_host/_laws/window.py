"""The evenly sampled window that the laws measure, made from timestamped signals or a board's counts."""

from dataclasses import dataclass

import numpy as np

from s2s_host._core.signals import LOST, BoardSetup, BoardWindow, Counts, Emg, EmgKind, Floats, Signals

POINTS = 128  # in a board's window, after averaging down
POINT_HZ = 50
_EDGE_SHARES = np.arange(POINTS + 1) / POINTS
_LONG_GAP_S = 0.1  # longer than a radio link holds a sample back


@dataclass(frozen=True)
class EmgBlock:
    values: Floats  # (channels, samples)
    rate_hz: float
    kind: EmgKind
    lost: float  # share of the samples
    edges: Floats | None  # where each point starts and the last ends, in samples; None if they do not overlap
    signed_counts: Floats | None = None  # a board's, in all 16 bits. Its `values` are held to 0..4095


@dataclass(frozen=True)
class EvenSamples:
    imu: Floats  # (6, samples): acceleration, then angular rate, with gaps filled
    has_gyro: bool
    rate_hz: float
    points: int  # how many points near 50 Hz the samples average down to
    lost: float = 0.0
    clock_steps: int = 0
    emg: EmgBlock | None = None
    board: BoardSetup | None = None  # whose calibration applies to the points
    uneven: Signals | None = None  # the samples as they came, if their timestamps were not evenly spaced

    @property
    def seconds(self) -> float:
        return float(self.imu.shape[1] / self.rate_hz)

    @property
    def point_hz(self) -> float:
        return self.points / self.seconds

    @property
    def stride(self) -> int:
        """Every this many samples come near 100 Hz."""
        return max(1, int(self.imu.shape[1] / self.points / 2 + 0.1))


def even_slots(t: Floats) -> tuple[Floats, float]:
    """Each sample's place on the sensor's own even clock, and the share of samples that is missing."""
    steps, span = t[1:] - t[:-1], t[-1] - t[0]
    if steps.max() < 1.5 * steps.min():
        return np.arange(len(t), dtype=float), 0.0
    typical = float(np.median(steps))
    short = steps[steps <= max(_LONG_GAP_S, 2 * typical)]
    in_bursts = np.count_nonzero(short < short.mean() / 4) > len(short) / 5
    period = float((short if in_bursts else steps[steps <= 1.75 * typical]).mean()) or span / len(steps)
    counts = np.maximum(1, np.rint(steps / period))
    if abs(counts.sum() * period - span) > 0.02 * span:
        # These are times of arrival: only a long gap says anything about the sensor.
        counts[steps <= _LONG_GAP_S] = 1
    lost = max(0.0, 1 - len(t) / (span / period + 1))
    # A window that is mostly gap is rejected anyway, and must not be filled without bound.
    return np.concatenate(([0.0], np.minimum(counts, len(t)).cumsum())), lost


def missing_share(t: Floats) -> float:
    return even_slots(t)[1]


def _fill(slots: Floats, rows: Floats, count: int) -> Floats:
    if count == len(slots):
        return rows
    return np.array([np.interp(np.arange(count), slots, row) for row in rows])


def _emg_block(emg: Emg, edge_times: Floats) -> EmgBlock | None:
    if len(emg.t) < 16 or emg.t[-1] == emg.t[0]:
        return None
    slots, lost = even_slots(emg.t)
    overlaps = emg.t[0] <= edge_times[0] + _LONG_GAP_S and emg.t[-1] >= edge_times[-1] - _LONG_GAP_S
    edges = np.interp(edge_times, emg.t, np.arange(len(emg.t), dtype=float)) if overlaps else None
    rate_hz = float(slots[-1] / (emg.t[-1] - emg.t[0]))
    return EmgBlock(np.ascontiguousarray(emg.channels.T), rate_hz, emg.kind, lost, edges)


def from_signals(signals: Signals) -> EvenSamples:
    """`signals` must be finite, with at least two samples and a clock that advances."""
    t = signals.t
    rows = np.zeros((6, len(t)))
    rows[:3] = signals.accel.T
    if signals.gyro is not None:
        rows[3:] = signals.gyro.T
    steps = t[1:] - t[:-1]
    is_even = steps.max() <= 1.01 * steps.min()
    slots, lost = (np.arange(len(t), dtype=float), 0.0) if is_even else even_slots(t)
    count = int(slots[-1]) + 1
    rate_hz = max(float(slots[-1] / (t[-1] - t[0])), 20.0)  # lower only if a vast gap was left unfilled
    block = max(1, round(rate_hz / POINT_HZ))
    whole = count % (2 * block) == 0 and abs(rate_hz / block / POINT_HZ - 1) < 0.12
    points = count // block if whole else 2 * round(min(count / rate_hz * POINT_HZ, 4 * count) / 2)
    emg = None
    if signals.emg is not None:
        emg = _emg_block(signals.emg, t[0] + np.arange(points + 1) * (count / rate_hz / points))
    uneven = None if is_even else signals
    imu = _fill(slots, rows, count)
    return EvenSamples(imu, signals.gyro is not None, rate_hz, points, lost, emg=emg, uneven=uneven)


def _hold(counts: Counts) -> tuple[Floats, float]:
    """Give each lost EMG row the value before it, or the first there is."""
    kept = counts[:, 0] != LOST
    if (count := np.count_nonzero(kept)) in (0, len(kept)):
        return np.array(counts.T, float, order="C"), float(not count)
    source = np.maximum.accumulate(np.where(kept, np.arange(len(kept)), kept.argmax()))
    return np.array(counts[source].T, float, order="C"), float(1 - kept.mean())


def from_board(setup: BoardSetup, window: BoardWindow) -> EvenSamples:
    count = len(window.imu)
    kept = np.flatnonzero(window.imu[:, 0] != LOST)
    rows = window.imu.T if len(kept) else np.zeros((6, count))
    if 0 < len(kept) < count:
        # Gaps are filled with whole counts, as they are on the board, because some laws compare samples.
        rows = np.floor(_fill(kept.astype(float), window.imu[kept].T.astype(float), count) + 1e-6)
    emg = None
    if setup.emg_channels:
        values, lost = _hold(window.emg) if len(window.emg) >= POINTS else (np.zeros((0, 0)), 1.0)
        edges = np.floor(_EDGE_SHARES * len(window.emg))
        values = values[: 0 if lost == 1 else None]
        emg = EmgBlock(values.clip(0, 4095), setup.emg_rate_hz, setup.emg_kind, lost, edges, values)
    imu = np.multiply(rows, setup.si_per_count[:, None], order="C")
    lost = 1 - len(kept) / count
    slack = setup.imu_rate_mhz // 10
    rate_mhz = min(max(window.imu_rate_mhz, setup.imu_rate_mhz - slack), setup.imu_rate_mhz + slack)
    return EvenSamples(
        imu, setup.gyro_scale > 0, rate_mhz / 1000, POINTS, lost, window.clock_steps, emg, setup
    )
