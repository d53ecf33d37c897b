"""The heartbeat that shakes a resting body, as a period in the envelope of its fine vibration."""

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Choice, centred, fine_detail, length, rise
from s2s_host._laws.v1 import limits

_LAGS = np.arange(limits.PULSE_POINTS[0], limits.PULSE_POINTS[1] + 1)
_FLOORS = np.array([[1 / 256], [1 / 1024]])  # m/s² and rad/s


def envelope(points: Floats) -> Floats:
    """One window's envelope, at unit power so that a twitch in one window cannot drown the others."""
    shaking = length(fine_detail(points).reshape(2, 3, -1))
    relative = (shaking / (shaking.mean(1, keepdims=True) + _FLOORS)).sum(0)
    beats = rise(np.pad(centred(relative), limits.PULSE_RISE_POINTS // 2 + 2), limits.PULSE_RISE_POINTS)
    padded = np.zeros(points.shape[1])
    padded[: len(beats)] = beats * len(padded) ** 0.5 / (float(beats @ beats) ** 0.5 + 0.25)
    return padded


def rate_bpm(envelopes: Floats, point_hz: float) -> Choice:
    """Each period's autocorrelation. Longer ones are marked down, or two beats could pass for one."""
    padded = np.concatenate((envelopes[_LAGS[0] :], np.zeros(_LAGS[-1])))
    scores = np.correlate(padded, envelopes) / len(envelopes) * (1 - _LAGS / 256)
    return Choice(60 * point_hz / _LAGS, scores)
