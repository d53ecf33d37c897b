"""The sensors on one body, and the blocks of time in which they ran together, resampled to one clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from s2s_host._audit.stretches import spread
from s2s_host._core.signals import Floats, Signals
from s2s_host._laws.maths import bin_means

HZ = 100
BLOCK_S, LEAST_BLOCK_S = 30, 10
LEGS = ("thigh", "shank", "foot")
# Joints that act as one point. A sensor on the torso has the spine between it and any limb.
LIMB_JOINTS = {
    frozenset(pair) for limb in (("upper_arm", "forearm", "hand", "finger"), LEGS) for pair in pairwise(limb)
}
_TORSO_JOINTS = {frozenset(("torso", segment)) for segment in ("head", "upper_arm", "thigh")}

_BREAK_S = 3.0  # a longer gap ends a block
_BRIDGED_S = 0.25  # a longer one counts against the block's coverage
_LEAST_COVERED = 0.8
_LEAST_RATE_HZ = 20
_LARGEST_READING = 1e4


@dataclass(frozen=True)
class Sensor:
    label: str
    segment: str
    side: str | None  # "left" or "right"
    signals: Signals  # on a clock that never steps back
    start_s: float = 0.0  # that clock's zero, on the body's timeline
    miswired: bool = False  # its gyro is known not to match its accelerometer

    def opposite(self, other: "Sensor") -> bool:
        return {self.side, other.side} == {"left", "right"}

    def may_adjoin(self, other: "Sensor") -> bool:
        pair = frozenset((self.segment, other.segment))
        return pair in _TORSO_JOINTS or (pair in LIMB_JOINTS and not self.opposite(other))

    def on_the_same_limb(self, other: "Sensor") -> bool:
        """Whether the names promise one joint between them. Without sides they may be on opposite limbs."""
        pair = frozenset((self.segment, other.segment))
        return pair in LIMB_JOINTS and self.side is not None and self.side == other.side


def only_neighbours(a: Sensor, b: Sensor, sensors: Sequence[Sensor]) -> bool:
    """Whether they can be taken for one limb: by their sides, or as the only two on these segments."""
    pair = frozenset((a.segment, b.segment))
    alone = sum(sensor.segment in pair for sensor in sensors) == 2
    return a.on_the_same_limb(b) or (pair in LIMB_JOINTS and alone and not a.opposite(b))


@dataclass(frozen=True)
class Block:
    start_s: float
    stop_s: float
    samples: dict[int, Floats]  # by the sensor's place: (n, 6) at HZ, or (n, 3) without a gyro


def blocks(sensors: Sequence[Sensor], most: int) -> Iterator[Block]:
    """Stretches in which the same two or more sensors ran throughout, spread over the recording."""
    tracks = [_track(sensor) for sensor in sensors]
    runs = [_runs(t) for t, _ in tracks]
    spans: list[tuple[float, float]] = []
    for start_s, stop_s in pairwise(sorted({edge for own in runs for run in own for edge in run})):
        running = sum(any(a <= start_s and stop_s <= b for a, b in own) for own in runs)
        if running > 1 and stop_s - start_s >= LEAST_BLOCK_S:
            count = max(1, round((stop_s - start_s) / BLOCK_S))
            spans += pairwise(np.linspace(start_s, stop_s, count + 1).tolist())
    for start_s, stop_s in spread(spans, most):
        found = {place: _resampled(*track, start_s, stop_s) for place, track in enumerate(tracks)}
        yield Block(start_s, stop_s, {place: rows for place, rows in found.items() if rows is not None})


def _track(sensor: Sensor) -> tuple[Floats, Floats]:
    signals = sensor.signals
    values = signals.imu()
    sound = (np.abs(values) < _LARGEST_READING).all(axis=1)
    return signals.t[sound] + sensor.start_s, values[sound]


def _runs(t: Floats) -> list[tuple[float, float]]:
    runs = np.split(t, np.flatnonzero(np.diff(t) > _BREAK_S) + 1)
    return [(float(run[0]), float(run[-1])) for run in runs if len(run) and np.ptp(run) >= LEAST_BLOCK_S]


def _resampled(t: Floats, values: Floats, start_s: float, stop_s: float) -> Floats | None:
    first, last = np.searchsorted(t, (start_s, stop_s))
    rows = slice(max(first - 1, 0), last + 1)
    steps = np.diff(t[first:last])
    covered_s = steps[steps <= _BRIDGED_S].sum()
    if covered_s < _LEAST_COVERED * (stop_s - start_s) or len(steps) < _LEAST_RATE_HZ * covered_s:
        return None
    t, values = t[rows], values[rows]
    times = start_s + np.arange(int((stop_s - start_s) * HZ)) / HZ
    if len(steps) < 1.5 * HZ * covered_s:
        return np.column_stack([np.interp(times, t, column) for column in values.T])
    # Picking from a faster sensor would alias its vibration.
    edges = np.interp(np.append(times, times[-1] + 1 / HZ) - 0.5 / HZ, t, np.arange(len(t)) + 0.5)
    return np.where(
        np.diff(edges)[:, None] > 1e-6, bin_means(values.T, edges).T, values[edges[:-1].astype(int)]
    )
