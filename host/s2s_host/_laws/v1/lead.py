"""Does muscle activity come before the acceleration that it causes?

    activity      the mean over the EMG channels of envelope / (mean(envelope) + range / 256), at each point
    linear        |a - the mean of a while the muscle is quiet|
    angular       |α| + side · α, where α is the angular acceleration and side is its mean direction while
                  the muscle is busy
    onsets        the rise of an envelope over a few points, scaled to length 1 unless it is slight
    correlations  of the activity's onsets with those of linear, and of angular, at each lag
    match         the best of them at any lag, and the lead is that lag
    lag_margin    the best where the EMG is late, less the best where it is not

Papers: Cavanagh and Komi, "Electromechanical delay in human skeletal muscle under concentric and eccentric
contractions" (1979), measure the lead. Vint, McLean and Harron, "Electromechanical delay in isometric actions
initiated from nonresting levels" (2001), estimate it by cross-correlation.

Departures: they measure force, and a wearable has only acceleration, which other muscles and the ground cause
too. So we correlate onsets and not whole envelopes, and we ask only which of the two came first.

On the board: `s2s/laws/lead.py`, with the activity from `s2s/laws/emg.py`.
"""

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import SLOPE_DELAY, Choice, bin_means, centred, length, rise, slope
from s2s_host._laws.v1 import limits
from s2s_host._laws.window import EmgBlock

# Floors, so that sensor noise correlates with nothing. A "share" is a divisor: 128 stands for 1/128.
_LINEAR_FLOOR_M_S2 = 0.02
_ANGULAR_FLOOR_RAD_S = 0.0025  # per point
_FLOOR_SHARE = 128  # those two grow by this fraction of their whole signal
_MUSCLE_FLOOR = 0.02  # of the mean activity
_SIDE_SHARE = 4096  # of Σ |α|
_RANGE_SHARE = 256  # of an EMG channel's range
# Every point has some weight as quiet and as busy, so that steady activity gives plain means.
_WEIGHT_FLOOR = 1 / 256
_WEIGHT_SHARE = 32  # of the mean activity


def correlations(emg: EmgBlock, edges: Floats, points: Floats, reach: int = limits.LEAD_POINTS) -> Floats:
    """Two curves, for linear and for angular. Each runs from EMG `reach` points late to as many early."""
    accel, angular_accel = points[:3], slope(points[3:])
    matching = slice(SLOPE_DELAY, -SLOPE_DELAY)  # the points for which there is an angular acceleration
    activity = _activity(emg, edges)
    usual = float(activity.sum()) / len(activity)
    least_weight = usual / _WEIGHT_SHARE + _WEIGHT_FLOOR
    quiet = np.maximum(usual - activity, 0) + least_weight
    busy = np.maximum(activity - usual, 0) + least_weight

    muscle = _onsets(activity[matching], _MUSCLE_FLOOR)
    linear = _onsets(_linear(accel, quiet)[matching], _LINEAR_FLOOR_M_S2, _norm(centred(accel)))
    angular = _onsets(_angular(angular_accel, busy[matching]), _ANGULAR_FLOOR_RAD_S, _norm(angular_accel))
    # correlation(lag) = Σ motion[i + lag] · muscle[i], with zeros past each end
    padded = np.zeros((2, len(muscle) + 2 * reach))
    padded[:, reach:-reach] = linear, angular
    return np.array([np.correlate(motion, muscle) for motion in padded])


def match_and_margin(curves: Floats) -> tuple[float, float]:
    """Both in thousandths."""
    best, no_lag = curves.max(0), limits.LEAD_POINTS
    late, timely = best[: no_lag + 1 - limits.LAG_FROM_POINTS].max(), best[no_lag:].max()
    return 1000 * float(best.max()), 1000 * float(late - timely)


def lead_ms(curves: Floats, point_hz: float) -> Choice:
    lags = np.arange(-limits.LEAD_POINTS, limits.LEAD_POINTS + 1, dtype=float)
    return Choice(lags * (1000 / point_hz), curves.max(0))


def _activity(emg: EmgBlock, edges: Floats) -> Floats:
    low, high = emg.values.min(1, keepdims=True), emg.values.max(1, keepdims=True)
    rectified = np.abs(centred(emg.values)) if emg.kind == "raw" else emg.values - low
    envelopes = bin_means(rectified, edges)
    scale = envelopes.sum(1, keepdims=True) / envelopes.shape[1] + (high - low) / _RANGE_SHARE
    scale[high == low] = np.inf  # a flat channel shows no activity
    return np.asarray((envelopes / scale).sum(0) / len(envelopes))


def _linear(accel: Floats, quiet: Floats) -> Floats:
    """What the accelerometer reads while the muscle is quiet is not the muscle's doing."""
    # linear = |a - Σ quiet · a / Σ quiet|
    return length(accel - (accel @ quiet / quiet.sum())[:, None])


def _angular(angular_accel: Floats, busy: Floats) -> Floats:
    """A direction for which the muscle stays quiet counts less.

    A flexor alone fires for half of each swing, and then |side| is near 1. A pair of muscles fires for both
    halves, and then it is near 0.
    """
    size, weights = length(angular_accel), busy / busy.sum()
    floor = float(size.sum()) / _SIDE_SHARE + _ANGULAR_FLOOR_RAD_S
    # side = Σ busy · α / (Σ busy · |α| + a floor)
    side = angular_accel @ weights / (float(size @ weights) + floor)
    return np.asarray(size + side @ angular_accel)


def _onsets(envelope: Floats, floor: float, whole: float = 0.0) -> Floats:
    """`floor` is an RMS, and `whole` is the norm of the signal from which the envelope came."""
    rises = rise(envelope, limits.LEAD_RISE_POINTS)
    return np.asarray(rises / (_norm(rises) + floor * len(rises) ** 0.5 + whole / _FLOOR_SHARE))


def _norm(values: Floats) -> float:
    """√(Σ values²)."""
    return float(np.sqrt(np.vdot(values, values)))
