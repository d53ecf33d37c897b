"""How much the sensor moves and how smoothly, from the points near 50 Hz.

With a the acceleration and ω the angular rate, and each RMS taken about the mean:

    motion      = RMS(ω) + RMS(a) / 4
    pace        = RMS(a[i + 1] - a[i]) / (RMS(a) + a floor), the steps alone being taken about zero
    bounce      = RMS(|a|)
    force_error = how far g lies outside the range from |mean(a)| - RMS(a) to mean(|a|)
    jerk_p95    = the 95th percentile of |da/dt|

Paper: Flash and Hogan, "The coordination of arm movements" (1985), found that people move so as to keep jerk
low. The other four measurements are our own.

Departures: they integrate the squared jerk of one reach. We take a percentile, so that the window need not
hold one whole movement and a footfall does not decide it, and we low-pass, so that the rate does not matter.

On the board: `s2s/laws/motion.py`.
"""

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values, centred, length, rms, slope
from s2s_host._laws.v1 import limits

_GRAVITY_M_S2 = limits.GRAVITY_MM_S2 / 1000
_M_S2_PER_RAD_S = 4  # the acceleration that counts as much motion as a turn at 1 rad/s
_PACE_FLOOR_M_S2 = 0.1  # so that a still sensor's noise has no pace
_JERK_DROPPED_PERCENT = 5


def measure(points: Floats, point_hz: float) -> Values:
    accel, varying = points[:3], centred(points)
    accel_rms, gyro_rms = rms(varying[:3]), rms(varying[3:])
    force = length(accel)
    # However the sensor turned, the mean force in the world's frame lies between these two.
    least = rms(accel.sum(1, keepdims=True)) / len(force) - accel_rms
    most = float(force.sum()) / len(force)
    return {
        "accel_rms_mm_s2": 1000 * accel_rms,
        "gyro_rms_mrad_s": 1000 * gyro_rms,
        "motion_permille": 1000 * (gyro_rms + accel_rms / _M_S2_PER_RAD_S),
        "bounce_mm_s2": 1000 * rms(force - most),
        "pace_permille": 1000 * rms(accel[:, 1:] - accel[:, :-1]) / (accel_rms + _PACE_FLOOR_M_S2),
        "jerk_p95_m_s3": _jerk_p95(accel, point_hz),
        "force_error_mm_s2": 1000 * max(0, _GRAVITY_M_S2 - most, least - _GRAVITY_M_S2),
    }


def _jerk_p95(accel: Floats, point_hz: float) -> float:
    # |da/dt|, per point and in rising order
    jerk = np.sort(length(slope(accel)))
    dropped = len(jerk) * _JERK_DROPPED_PERCENT // 100
    return float(jerk[-1 - dropped]) * point_hz
