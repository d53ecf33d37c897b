"""How much the sensor moves and how smoothly, from the points near 50 Hz."""

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values, centred, length, rms, slope
from s2s_host._laws.v1 import limits

_GRAVITY = limits.GRAVITY_MM_S2 / 1000


def _jerk_p95(accel: Floats, point_hz: float) -> float:
    jerk = length(slope(accel))
    rank = len(jerk) - 1 - len(jerk) // 20
    return float(np.partition(jerk, rank)[rank]) * point_hz


def measure(points: Floats, point_hz: float) -> Values:
    accel, varying = points[:3], centred(points)
    accel_rms, gyro_rms = rms(varying[:3]), rms(varying[3:])
    # However the sensor turned, the mean force in the world's frame lies between these two.
    force = length(accel)
    least, most = rms((accel - varying[:3])[:, :1]), float(force.sum()) / len(force)
    return {
        "accel_rms_mm_s2": 1000 * accel_rms,
        "gyro_rms_mrad_s": 1000 * gyro_rms,
        "motion_permille": 1000 * (gyro_rms + accel_rms / 4),
        "bounce_mm_s2": 1000 * rms(force - most),
        "pace_permille": 1000 * rms(accel[:, 1:] - accel[:, :-1]) / (accel_rms + 0.1),
        "jerk_p95_m_s3": _jerk_p95(accel, point_hz),
        "force_error_mm_s2": 1000 * max(0, _GRAVITY - most, least - _GRAVITY - accel_rms),
    }
