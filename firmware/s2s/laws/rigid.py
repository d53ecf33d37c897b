"""Rigid-body kinematics: does turning about a pivot explain the sensor's velocity?

A point at r from a pivot moves at ω × r. With a the acceleration and ω the angular rate, near 25 Hz:

    rotation     R[i + 1] = R[i] · exp([ω[i]×] dt)
    world_accel  f = R a, whose mean should be gravity
    velocity     v = ∫ (f - mean(f)) dt
    detrend      D removes a line, for the pivot's slow travel, and part of a parabola, for gyro bias
    lever_arm    r minimises |D v - D R [ω×] r|² + ridge · |r|²
    residual     the root of that minimum, as an RMS speed

The fit is repeated with each way of wiring the gyro wrong, and none should beat the gyro as recorded.

The first four terms are kernels in `s2s.dsp.rotation`, where `world_accel` works out each rotation as it
goes. The board never needs the lever arm itself. Let G be the Gram matrix of the three columns of D R [ω×]
and of D v, with the ridge on the first three. The last diagonal item of G's Cholesky factor is the residual
(Golub and Van Loan, "Matrix Computations", 5.3).

The rotation is the strapdown update (Savage, 1998). Seel, Raisch and Schauer (2014) also fit a lever arm to
an IMU's readings, but to its acceleration, which needs the gyro's derivative.
"""

from array import array

from micropython import const

from s2s.dsp.matrix import SIDE, cholesky, gram_plan
from s2s.dsp.rotation import (
    RATE,
    STEPS,
    TURN,
    VECTOR,
    WHOLE_BEND,
    WORLD_ACCEL,
    detrend,
    halve_rate,
    velocity,
    world_accel,
)
from s2s.dsp.samples import AXES
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import UNIT, dot, dots, norm, normalise
from s2s.laws.workspace import ACCEL, GYRO, GYRO_ONE, Workspace
from s2s.limits import (
    BEND_KEPT_EIGHTHS,
    GRAVITY_MM_S2,
    GRAVITY_SLACK,
    LEVER_RIDGE_MRAD_S,
    RESIDUAL_FLOOR_MM_S,
    SPEED_FLOOR_MM_S,
    Measurement,
)
from s2s.window import zeros

_LEVER_ARM_COLUMNS = const(3)
_COLUMNS = const(_LEVER_ARM_COLUMNS + 1)  # the velocity is the last
_BODY_ROW = const(6)  # of the scratch. The four columns fill the rows before it

# The arguments of `halve_rate`: which points pair up, a gain in Q8, and a shift.
_WITHIN_A_STEP = const(0)
_BETWEEN_STEPS = const(1)
_GAIN_ONE = const(256)
_SUM_TO_MEAN = const(1)
_Q13_TO_Q7 = const(6)
_TURN_SHIFT = const(12)  # extra bits of the gain that turns a rate into an angle

_WORLD_ACCEL_ONE = const(1024)  # 1 m/s² in Q10
_ROOT_STEPS = const(8)  # the length of a row of ones
_RIDGE_SHARE = const(1024)  # the ridge also takes this fraction of |ω|²
_SPEED_ONE = const(16)  # 1 mm/s in Q4
_MOST_PERCENT = const(1000)
_BEND_GAIN = WHOLE_BEND * (8 - BEND_KEPT_EIGHTHS) // 8


def _wiring(axes: str, sign: int = 1) -> array:
    """For `world_accel`: the gyro's axes read in this order, and with this sign."""
    return array("i", ["xyz".index(axis) * STEPS for axis in axes] + [sign])


class RigidBody:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._columns = space.scratch
        self._velocity = space.scratch[WORLD_ACCEL:]  # which takes the acceleration's place
        self._body = body = space.rows[_BODY_ROW]
        self._rate, self._turn = body[RATE:], body[TURN:]
        self._as_recorded = _wiring("xyz")
        self._negated = _wiring("xyz", -1)
        self._swapped = (_wiring("yxz"), _wiring("zyx"), _wiring("xzy"))
        self._gram = zeros("i", _COLUMNS * SIDE)
        self._gram_plan = gram_plan(_COLUMNS, VECTOR, VECTOR)
        self._gravity = zeros("i", 3)  # mean(f) of the latest fit, in Q10 m/s²
        self._speed = 0  # RMS(D v) of the latest fit, in Q4 mm/s
        self._ridge = 0

    def measure(self) -> None:
        space, values = self._space, self._space.values
        space.pause()
        self._halve_rate()
        space.pause()
        self._normalise_rate()
        floor = RESIDUAL_FLOOR_MM_S * _SPEED_ONE
        residual = self._fit(self._as_recorded)
        own = residual + floor
        values[Measurement.gravity_error_mm_s2] = self._gravity_error()
        values[Measurement.residual_mm_s] = (residual + _SPEED_ONE // 2) // _SPEED_ONE
        speed = self._speed + SPEED_FLOOR_MM_S * _SPEED_ONE
        values[Measurement.unexplained_permille] = muldiv(own, 1000, speed)
        negated = muldiv(own, 100, self._fit(self._negated) + floor)
        swapped = 0
        for wiring in self._swapped:
            swapped = max(swapped, muldiv(own, 100, self._fit(wiring) + floor))
        values[Measurement.negated_percent] = min(_MOST_PERCENT, negated)
        values[Measurement.swapped_percent] = min(_MOST_PERCENT, swapped)

    def _halve_rate(self) -> None:
        """Fill the body with a, ω, and half of the turn from each step to the next."""
        space = self._space
        space.restore_means(AXES)
        accel, gyro = space.rows[ACCEL], space.rows[GYRO]
        halve_rate(self._body, accel, _WITHIN_A_STEP, _GAIN_ONE, _SUM_TO_MEAN + _Q13_TO_Q7)
        halve_rate(self._rate, gyro, _WITHIN_A_STEP, _GAIN_ONE, _SUM_TO_MEAN)
        half_point_s = muldiv((_GAIN_ONE << _TURN_SHIFT) // 2, 1000 * space.block, space.rate_mhz)
        halve_rate(self._turn, gyro, _BETWEEN_STEPS, half_point_s, _TURN_SHIFT)

    def _normalise_rate(self) -> None:
        """Scale ω so that the lever arm's columns and the ridge together are no longer than UNIT."""
        rate = self._rate
        length = norm(rate, VECTOR)
        floor = LEVER_RIDGE_MRAD_S * GYRO_ONE * _ROOT_STEPS // 1000
        whole = 3 * length // 2 + floor  # the three columns together are √2 times as long as ω
        normalise(rate, rate, VECTOR, whole)
        floor = muldiv(floor, UNIT, whole)
        self._ridge = floor * floor + dot(rate, rate, VECTOR) // _RIDGE_SHARE

    def _fit(self, wiring: array) -> int:
        """Fit the lever arm with the gyro wired so. Return the residual in Q4 mm/s."""
        space, columns = self._space, self._columns
        space.pause()
        world_accel(columns, self._body, wiring)
        velocity(self._velocity, self._gravity)
        length = norm(self._velocity, VECTOR) + 1
        normalise(self._velocity, self._velocity, VECTOR, length)
        space.pause()
        detrend(columns, 3 * _COLUMNS, _BEND_GAIN)
        space.pause()
        # The speed that a length of UNIT stands for. A point lasts 1000 · block / rate_mhz seconds.
        per_point = 1_000_000 * _SPEED_ONE // _WORLD_ACCEL_ONE
        scale = muldiv(length, per_point * space.block, _ROOT_STEPS * space.rate_mhz)
        return self._residual(scale)

    def _residual(self, scale: int) -> int:
        """What the best lever arm leaves of the velocity, of which a length of UNIT is a speed of `scale`."""
        gram = self._gram
        last = _LEVER_ARM_COLUMNS * SIDE + _LEVER_ARM_COLUMNS
        dots(self._columns, self._columns, gram, self._gram_plan)
        self._speed = muldiv(scale, root(gram[last]), UNIT)
        cholesky(gram, _COLUMNS, _LEVER_ARM_COLUMNS, self._ridge)
        return int(muldiv(scale, gram[last], UNIT))

    def _gravity_error(self) -> int:
        """How far |mean(f)| lies from g, less the slack that a body gets for changing its speed."""
        space = self._space
        gravity = muldiv(space.magnitude(self._gravity), 1000, _WORLD_ACCEL_ONE)
        slack = space.values[Measurement.accel_rms_mm_s2] // GRAVITY_SLACK
        return int(max(0, abs(gravity - GRAVITY_MM_S2) - slack))
