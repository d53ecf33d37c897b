"""Does muscle activity come before the acceleration that it causes?"""

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Choice, bin_means, centred, length, rise, slope
from s2s_host._laws.v1 import limits
from s2s_host._laws.window import EmgBlock

_REACH = limits.LEAD_POINTS
_GAP = limits.LEAD_RISE_POINTS
# m/s², rad/s per point, and a share of the EMG's mean: so that sensor noise correlates with nothing.
_FLOORS = (0.02, 0.0025, 0.02)


def _activity(emg: EmgBlock, edges: Floats) -> Floats:
    """The envelopes of all channels, each relative to its own mean, averaged."""
    low, high = emg.values.min(1, keepdims=True), emg.values.max(1, keepdims=True)
    envelopes = bin_means(np.abs(centred(emg.values)) if emg.kind == "raw" else emg.values - low, edges)
    scale = envelopes.sum(1, keepdims=True) / envelopes.shape[1] + (high - low) / 256
    return np.asarray((envelopes / np.where(high > low, scale, np.inf)).sum(0) / len(envelopes))


def _driven(turning: Floats, busy: Floats) -> Floats:
    """The size of the angular acceleration, counting less in a direction for which the muscle stays quiet.

    A flexor alone fires for half of each swing, and a pair of muscles for both halves.
    """
    size = length(turning)
    weights = busy / busy.sum()
    side = turning @ weights / (float(size @ weights) + float(size.sum()) / 4096 + _FLOORS[1])
    return np.asarray(size + side @ turning)


def _onsets(envelope: Floats, floor: float, whole: float) -> Floats:
    """Of length 1, unless they are slight beside the floor or beside the `whole` signal's length."""
    row = rise(envelope, _GAP)
    return np.asarray(row / (float(row @ row) ** 0.5 + floor * len(row) ** 0.5 + whole / 128))


def correlations(emg: EmgBlock, edges: Floats, points: Floats, reach: int = _REACH) -> Floats:
    """EMG against linear, then angular, acceleration: (2, lags), from EMG latest to EMG earliest."""
    activity = _activity(emg, edges)
    # What the accelerometer reads while the muscle is quiet is not the muscle's doing.
    usual = float(activity.sum()) / len(activity)
    quiet, busy = np.maximum((usual - activity, activity - usual), 0) + (usual / 32 + 1 / 256)
    linear = length(points[:3] - (points[:3] @ quiet / quiet.sum())[:, None])
    turning = slope(points[3:])
    muscle = _onsets(activity[2:-2], _FLOORS[2], 0)
    motions = (
        _onsets(linear[2:-2], _FLOORS[0], float(np.linalg.norm(centred(points[:3])))),
        _onsets(_driven(turning, busy[2:-2]), _FLOORS[1], float(np.linalg.norm(turning))),
    )
    padded = np.zeros((2, len(muscle) + 2 * reach))
    padded[:, reach:-reach] = motions
    return np.array([np.correlate(row, muscle) for row in padded])


def match_and_margin(curves: Floats) -> tuple[float, float]:
    """The best correlation at any lag, and by how much late EMG beats EMG that is not late."""
    best = curves.max(0)
    late, timely = best[: _REACH + 1 - limits.LAG_FROM_POINTS].max(), best[_REACH:].max()
    return 1000 * float(best.max()), 1000 * float(late - timely)


def lead_ms(curves: Floats, point_hz: float) -> Choice:
    return Choice(np.arange(-_REACH, _REACH + 1, dtype=float) * (1000 / point_hz), curves.max(0))
