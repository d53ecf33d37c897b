"""The heartbeat that shakes a resting body, as a period in the envelope of its fine vibration.

    shaking     Σ over both sensors of |detail| / (mean |detail| + a floor)
    envelope    the rise of the shaking, at the same power in each window, so that a twitch drowns no other
    score(lag)  the autocorrelation of the last four envelopes, times 1 - lag / 256
    pulse       the best score, and the heart rate is 60 / that lag in seconds

Papers: Inan et al., "Ballistocardiography and seismocardiography: a review of recent advances" (2015),
describe the signal. Hernandez, McDuff and Picard, "BioWatch" (2015), find it with a wrist's accelerometer and
gyro, in the length of the band-passed axes.

Departures: BioWatch takes the highest peak of a spectrum. We autocorrelate, since a train of short beats
spreads its power over many harmonics. Longer periods are marked down, or two beats could pass for one.

On the board: `s2s/laws/heartbeat.py`.
"""

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Choice, centred, fine_detail, length, rise, rise_shortens_by
from s2s_host._laws.v1 import limits

_SHORTEST, _LONGEST = limits.PULSE_POINTS
_LAGS = np.arange(_SHORTEST, _LONGEST + 1)
_ACCEL_FLOOR_M_S2 = 1 / 256
_GYRO_FLOOR_RAD_S = 1 / 1024
_ENVELOPE_FLOOR = 0.25  # an envelope no longer than this is not scaled up to full power
_MARK_DOWN_POINTS = 256


def envelope(points: Floats) -> Floats:
    """One window's, with as many points as the window, so that those of several can be joined."""
    detail = fine_detail(points)
    accel, gyro = length(detail[:3]), length(detail[3:])
    shaking = accel / (accel.mean() + _ACCEL_FLOOR_M_S2) + gyro / (gyro.mean() + _GYRO_FLOOR_RAD_S)
    margin = rise_shortens_by(limits.PULSE_RISE_POINTS) // 2
    beats = rise(np.pad(centred(shaking), margin), limits.PULSE_RISE_POINTS)
    # envelope = beats · √points / (|beats| + a floor), whose mean square is nearly 1
    scaled = np.zeros(points.shape[1])
    scaled[: len(beats)] = beats * len(scaled) ** 0.5 / (np.linalg.norm(beats) + _ENVELOPE_FLOOR)
    return scaled


def rate_bpm(envelopes: Floats, point_hz: float) -> Choice:
    """Each heart rate with its score."""
    # autocorrelation(lag) = mean of envelopes[i + lag] · envelopes[i], with zeros past the end
    later = np.concatenate((envelopes[_SHORTEST:], np.zeros(_LONGEST)))
    autocorrelation = np.correlate(later, envelopes) / len(envelopes)
    return Choice(60 * point_hz / _LAGS, autocorrelation * (1 - _LAGS / _MARK_DOWN_POINTS))
