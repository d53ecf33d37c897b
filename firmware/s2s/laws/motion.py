"""How much the sensor moves and how smoothly, from the points near 50 Hz."""

from micropython import const

from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import ROW, centre, clear, differences, largest, lengths, norm, offset
from s2s.laws.workspace import ACCEL_ONE, GYRO_ONE, Workspace, rms_milli, slope
from s2s.limits import GRAVITY_MM_S2

_PACE_FLOOR = const(9268)  # the length of a row of 0.1 m/s²
_JERKS = const(124)

# Places in `limits.MEASUREMENTS`.
_ACCEL_RMS_MM_S2 = const(12)
_GYRO_RMS_MRAD_S = const(13)
_MOTION_PERMILLE = const(14)
_BOUNCE_MM_S2 = const(15)
_PACE_PERMILLE = const(16)
_JERK_P95_M_S3 = const(17)
_FORCE_ERROR_MM_S2 = const(18)


def measure(space: Workspace) -> None:
    accel_length = norm(space.axes[0], 3 * ROW)
    accel_rms = rms_milli(accel_length, ACCEL_ONE)
    gyro_rms = rms_milli(norm(space.axes[3], 3 * ROW), GYRO_ONE)
    space.values[_ACCEL_RMS_MM_S2] = accel_rms
    space.values[_GYRO_RMS_MRAD_S] = gyro_rms
    space.values[_MOTION_PERMILLE] = gyro_rms + (accel_rms + 2) // 4

    space.pause()
    differences(space.scratch, space.points, 3 * ROW, 1)
    clear(space.scratch, ROW - 1, ROW, 3)
    space.values[_PACE_PERMILLE] = muldiv(
        norm(space.scratch, 3 * ROW), 1004, accel_length + _PACE_FLOOR
    )  # 127 steps
    space.pause()
    _force(space, accel_rms)
    space.pause()
    space.values[_JERK_P95_M_S3] = _jerk_p95(space)


def _force(space: Workspace, accel_rms: int) -> None:
    """However the sensor turned, the mean force in the world's frame lies between `least` and `most`."""
    force = space.scratch
    for axis in range(3):
        offset(space.rows[axis], space.axes[axis], ROW, space.means[axis])
    lengths(force, force, ROW)
    most = muldiv(centre(force, force, ROW), 1000, ACCEL_ONE)
    space.values[_BOUNCE_MM_S2] = rms_milli(norm(force, ROW), ACCEL_ONE)
    for axis in range(3):
        space.rows[axis][0] = space.means[axis]
    lengths(force, force, 1)
    least = muldiv(force[0], 1000, ACCEL_ONE)
    space.values[_FORCE_ERROR_MM_S2] = max(0, GRAVITY_MM_S2 - most, least - GRAVITY_MM_S2 - accel_rms)


def _jerk_p95(space: Workspace) -> int:
    jerks = space.scratch
    slope(jerks, space.points)
    lengths(jerks, jerks, _JERKS)
    for _ in range(_JERKS // 20):
        jerks[largest(jerks, 0, _JERKS)] = 0
    return int(muldiv(space.per_second(jerks[largest(jerks, 0, _JERKS)] >> 3), 1, ACCEL_ONE))
