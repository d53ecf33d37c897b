"""Rigid-body kinematics: does turning about a pivot explain the sensor's velocity?

A point at r from a pivot moves at ω × r. With a the acceleration and ω the angular rate, near 25 Hz:

    rotation     R[i + 1] = R[i] · exp([ω[i]×] dt)
    world_accel  f = R a, whose mean should be gravity
    velocity     v = ∫ (f - mean(f)) dt
    detrend      D removes a line, for the pivot's slow travel, and part of a parabola, for gyro bias
    lever_arm    r minimises |D v - D R [ω×] r|² + ridge · |r|²
    residual     the root of that minimum, as an RMS speed

The fit is repeated with each way of wiring the gyro wrong, and none should beat the gyro as recorded. Each
such wiring M is a reflection, so the fit of (a, M ω) is that of (M a, -ω): they all share one R and its
columns. For `wiring`, each is also fitted strictly, with the signals' parabola and cubic weighted up.

The first four terms are kernels in `s2s.dsp.rotation`, where `world_accel` works out each rotation as it
goes. The board never needs the lever arm itself. Let G be the Gram matrix of the three columns of D R [ω×]
and of D v, with the ridge on the first three. The last diagonal item of G's Cholesky factor is the residual
(Golub and Van Loan, "Matrix Computations", 5.3).

The rotation is the strapdown update (Savage, 1998). Seel, Raisch and Schauer (2014) also fit a lever arm to
an IMU's readings, but to its acceleration, which needs the gyro's derivative.
"""

from array import array

from micropython import const

from s2s.dsp.matrix import SIDE, add_products, cholesky, gram_plan
from s2s.dsp.rotation import (
    RATE,
    STEPS,
    TURN,
    VECTOR,
    WHOLE_BEND,
    WORLD_ACCEL,
    detrend,
    halve_rate,
    rewired_accel,
    velocity,
    world_accel,
)
from s2s.dsp.samples import AXES
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import UNIT, copy, dot, dots, dots_plan, norm, normalise
from s2s.laws.workspace import ACCEL, GYRO, GYRO_ONE, Workspace
from s2s.limits import (
    BEND_KEPT_EIGHTHS,
    GRAVITY_MM_S2,
    GRAVITY_SLACK,
    LEVER_RIDGE_MRAD_S,
    RESIDUAL_FLOOR_MM_S,
    SPEED_FLOOR_MM_S,
    STRICT_CUBIC_WEIGHT,
    STRICT_PARABOLA_WEIGHT,
    Measurement,
)
from s2s.window import zeros

RIVALS = const(7)  # all axes negated, then each alone, then each pair swapped

_LEVER_ARM_COLUMNS = const(3)
_COLUMNS = const(_LEVER_ARM_COLUMNS + 1)  # the velocity is the last
_LAST_ROW = _LEVER_ARM_COLUMNS * SIDE  # of G
_LAST = _LAST_ROW + _LEVER_ARM_COLUMNS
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
_SPEED_PER_POINT = const(1_000_000 * _SPEED_ONE // _WORLD_ACCEL_ONE)
_FLOOR = RESIDUAL_FLOOR_MM_S * _SPEED_ONE
_UNIT_BY_ROOT_8 = const(11_314)
_MOST_PERCENT = const(1000)
_BEND_GAIN = WHOLE_BEND * (8 - BEND_KEPT_EIGHTHS) // 8


def _wiring(axes: str) -> array:
    """For `rewired_accel`: the axes read in this order, a capital being negated."""
    rows = ["xyz".index(axis) * STEPS for axis in axes.lower()]
    return array("i", rows + [-1 if axis in "XYZ" else 1 for axis in axes])


def _trend(row: array, weight_64ths: int) -> array:
    """Scale a row so that its squared length is an eighth of this weight, in Q30."""
    length = root(weight_64ths << 21)
    normalise(row, row, STEPS, muldiv(norm(row, STEPS), UNIT, length))
    return row


def _slow_trends() -> array:
    """A parabola and a cubic, orthogonal to each other and to a line, scaled to add the strict weights."""
    line = range(1 - STEPS, STEPS, 2)
    parabola = array("i", [3 * x * x - (STEPS * STEPS - 1) for x in line])
    cubic = array("i", [5 * x * x * x - (3 * STEPS * STEPS - 7) * x for x in line])
    return _trend(parabola, 64 * STRICT_PARABOLA_WEIGHT - BEND_KEPT_EIGHTHS**2) + _trend(
        cubic, 64 * (STRICT_CUBIC_WEIGHT - 1)
    )


def _parts_plan(rows: int, first: int) -> array:
    return dots_plan(STEPS, a_rows=rows, a_step=STEPS, b_rows=2, b_step=STEPS, out_first=first, out_a_step=2)


class Fit:
    """Of one wiring. The residuals are in Q4 mm/s, with their floor added."""

    def __init__(self) -> None:
        self.residual = 0
        self.strict = 0
        self.gravity_error = 0  # how far |mean(f)| lies from g, in mm/s²


class RigidBody:
    def __init__(self, space: Workspace) -> None:
        self.own = Fit()
        self.rivals = [Fit() for _ in range(RIVALS)]
        self._space = space
        self._columns = space.scratch
        self._velocity = space.scratch[WORLD_ACCEL:]  # which takes the acceleration's place
        self._body = body = space.rows[_BODY_ROW]
        self._rate, self._turn = body[RATE:], body[TURN:]
        self._wirings = [_wiring(axes) for axes in ("XYZ", "Xyz", "xYz", "xyZ", "yxz", "zyx", "xzy")]
        self._trends = _slow_trends()
        self._gram = zeros("i", _COLUMNS * SIDE)
        self._factor = zeros("i", _COLUMNS * SIDE)
        self._parts = zeros("i", _COLUMNS * SIDE)  # each column's product with the two trends, axis by axis
        self._lever_gram_plan = gram_plan(_LEVER_ARM_COLUMNS, VECTOR, VECTOR)
        self._velocity_gram_plan = dots_plan(VECTOR, b_rows=_COLUMNS, b_step=VECTOR, out_first=_LAST_ROW)
        self._lever_parts_plan = _parts_plan(3 * _LEVER_ARM_COLUMNS, 0)
        self._velocity_parts_plan = _parts_plan(3, _LAST_ROW)
        self._gravity = zeros("i", 3)  # mean(f) of the latest fit, in Q10 m/s²
        self._ridge = 0

    def measure(self) -> None:
        space, values = self._space, self._space.values
        own, rivals = self.own, self.rivals
        space.pause()
        self._halve_rate()
        space.pause()
        self._normalise_rate()
        self._integrate(1)
        scale = self._fit(own)
        slack = values[Measurement.accel_rms_mm_s2] // GRAVITY_SLACK  # for a body that changes its speed
        values[Measurement.gravity_error_mm_s2] = max(0, own.gravity_error - slack)
        values[Measurement.residual_mm_s] = (own.residual - _FLOOR + _SPEED_ONE // 2) // _SPEED_ONE
        speed = muldiv(scale, root(self._gram[_LAST]), UNIT) + SPEED_FLOOR_MM_S * _SPEED_ONE
        values[Measurement.unexplained_permille] = muldiv(own.residual, 1000, speed)

        self._integrate(-1)
        for i in range(RIVALS):
            if i:  # the first, -a, fits as a does
                rewired_accel(self._velocity, self._body, self._wirings[i])
            self._fit(rivals[i])
        swapped = min(rivals[-3].residual, rivals[-2].residual, rivals[-1].residual)
        values[Measurement.negated_percent] = min(
            _MOST_PERCENT, muldiv(own.residual, 100, rivals[0].residual)
        )
        values[Measurement.swapped_percent] = min(_MOST_PERCENT, muldiv(own.residual, 100, swapped))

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

    def _integrate(self, sign: int) -> None:
        """Find R a and the lever arm's part of G, with the gyro as recorded or negated."""
        space, columns = self._space, self._columns
        space.pause()
        world_accel(columns, self._body, sign, sign < 0)
        space.pause()
        dots(columns, self._trends, self._parts, self._lever_parts_plan)
        detrend(columns, 3 * _LEVER_ARM_COLUMNS, _BEND_GAIN)
        dots(columns, columns, self._gram, self._lever_gram_plan)

    def _fit(self, fit: Fit) -> int:
        """Fit the lever arm to the velocity of f. Return the speed that a length of UNIT stands for."""
        space, rows = self._space, self._velocity
        gram, factor = self._gram, self._factor
        space.pause()
        velocity(rows, self._gravity)
        length = norm(rows, VECTOR) + 1
        normalise(rows, rows, VECTOR, length)
        dots(rows, self._trends, self._parts, self._velocity_parts_plan)
        detrend(rows, 3, _BEND_GAIN)
        dots(rows, self._columns, gram, self._velocity_gram_plan)
        # A point lasts 1000 · block / rate_mhz seconds.
        scale: int = muldiv(length, _SPEED_PER_POINT * space.block, _ROOT_STEPS * space.rate_mhz)

        copy(factor, gram, _COLUMNS * SIDE, 0)
        cholesky(factor, _COLUMNS, _LEVER_ARM_COLUMNS, self._ridge)
        fit.residual = muldiv(scale, factor[_LAST], UNIT) + _FLOOR
        # The strict G is found at an eighth of its size, so that it fits.
        add_products(factor, gram, self._parts, _COLUMNS)
        cholesky(factor, _COLUMNS, _LEVER_ARM_COLUMNS, self._ridge >> 3)
        fit.strict = muldiv(scale, factor[_LAST], _UNIT_BY_ROOT_8) + _FLOOR
        fit.gravity_error = abs(muldiv(norm(self._gravity, 3), 1000, _WORLD_ACCEL_ONE) - GRAVITY_MM_S2)
        return scale
