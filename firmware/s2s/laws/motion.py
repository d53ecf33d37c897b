"""How much the sensor moves and how smoothly, from the points near 50 Hz.

With a the acceleration and ω the angular rate, and each RMS taken about the mean:

    motion      = RMS(ω) + RMS(a) / 4
    pace        = RMS(a[i + 1] - a[i]) / (RMS(a) + 0.1 m/s²)
    bounce      = RMS(|a|)
    force_error = how far g lies outside the range from |mean(a)| - RMS(a) to mean(|a|)
    jerk_p95    = the 95th percentile of |da/dt|
"""

from micropython import const

from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import ROW, centre, clear, differences, largest, lengths, norm
from s2s.laws.workspace import (
    ACCEL,
    ACCEL_ONE,
    GYRO,
    GYRO_ONE,
    SLOPE_GAIN,
    SLOPE_POINTS,
    Workspace,
    rms_milli,
    row_length,
    slope,
)
from s2s.limits import GRAVITY_MM_S2, Measurement

_M_S2_PER_RAD_S = const(4)  # the acceleration that counts as much motion as a turn at 1 rad/s
_JERK_DROPPED_PERCENT = const(5)
PACE_FLOOR_MM_S2 = const(100)
_PACE_FLOOR = row_length(PACE_FLOOR_MM_S2, ACCEL_ONE, ROW)
_PERMILLE_OF_STEPS = const(1004)  # 1000 √(128 / 127), since there is one step fewer than there are points


def measure(space: Workspace) -> None:
    values = space.values
    accel_length = norm(space.axes[ACCEL], 3 * ROW)
    accel_rms = rms_milli(accel_length, ACCEL_ONE)
    gyro_rms = rms_milli(norm(space.axes[GYRO], 3 * ROW), GYRO_ONE)
    values[Measurement.accel_rms_mm_s2] = accel_rms
    values[Measurement.gyro_rms_mrad_s] = gyro_rms
    values[Measurement.motion_permille] = gyro_rms + (accel_rms + _M_S2_PER_RAD_S // 2) // _M_S2_PER_RAD_S
    space.pause()
    values[Measurement.pace_permille] = _pace(space, accel_length)
    space.pause()
    _bounce_and_force_error(space, accel_rms)
    space.pause()
    values[Measurement.jerk_p95_m_s3] = _jerk_p95(space)


def _pace(space: Workspace, accel_length: int) -> int:
    steps = space.scratch
    differences(steps, space.points, 3 * ROW, 1)
    clear(steps, ROW - 1, ROW, 3)  # the last step of each row ran into the next axis
    return muldiv(norm(steps, 3 * ROW), _PERMILLE_OF_STEPS, accel_length + _PACE_FLOOR)


def _bounce_and_force_error(space: Workspace, accel_rms: int) -> None:
    force = space.scratch
    space.restore_means(3)
    lengths(force, force, ROW)
    # However the sensor turned, the mean force in the world's frame lies between `least` and `most`.
    most = muldiv(centre(force, force, ROW), 1000, ACCEL_ONE)
    space.values[Measurement.bounce_mm_s2] = rms_milli(norm(force, ROW), ACCEL_ONE)
    least = muldiv(space.magnitude(space.means), 1000, ACCEL_ONE) - accel_rms
    space.values[Measurement.force_error_mm_s2] = max(0, GRAVITY_MM_S2 - most, least - GRAVITY_MM_S2)


def _jerk_p95(space: Workspace) -> int:
    jerk = space.scratch
    slope(jerk, space.points)
    lengths(jerk, jerk, SLOPE_POINTS)
    for _ in range(SLOPE_POINTS * _JERK_DROPPED_PERCENT // 100):
        jerk[largest(jerk, 0, SLOPE_POINTS)] = 0
    per_point = jerk[largest(jerk, 0, SLOPE_POINTS)] // SLOPE_GAIN
    return muldiv(space.per_second(per_point), 1, ACCEL_ONE)
