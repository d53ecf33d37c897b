"""Rigid-body kinematics: does turning about a pivot explain the sensor's velocity?

The lever arm is fitted with the gyro as recorded, and with each way of wiring it wrong.
"""

from array import array

from micropython import const

from s2s.dsp.matrix import SIDE, cholesky
from s2s.dsp.rotation import STEPS, detrend, integrate, pair_up, to_world
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import ROW, UNIT, dot, dots, lengths, norm, normalise, offset
from s2s.laws.workspace import GYRO_ONE, Workspace, pairing
from s2s.limits import (
    BEND_KEPT_EIGHTHS,
    GRAVITY_MM_S2,
    GRAVITY_SLACK,
    LEVER_RIDGE_MRAD_S,
    RESIDUAL_FLOOR_MM_S,
    SPEED_FLOOR_MM_S,
)
from s2s.window import zeros

_COLUMN = const(192)  # three axes of 64 steps
_MOST_PERCENT = const(1000)
_BEND_GAIN = 1442 * (8 - BEND_KEPT_EIGHTHS) // 8

# Places in `limits.MEASUREMENTS`.
_ACCEL_RMS_MM_S2 = const(12)
_GRAVITY_ERROR_MM_S2 = const(19)
_RESIDUAL_MM_S = const(20)
_UNEXPLAINED_PERMILLE = const(21)
_NEGATED_PERCENT = const(22)
_SWAPPED_PERCENT = const(23)


class RigidBody:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        # The scratch holds three columns for the lever arm, then the velocity, then the inputs.
        self._velocity = space.scratch[3 * _COLUMN :]
        self._pairs = pairing((0, 4, _COLUMN), (0, 0, _COLUMN), (0, SIDE, 1), _COLUMN)
        self._body = [space.rows[6][i * _COLUMN :] for i in range(3)]  # acceleration, rate and turn
        self._wirings = [
            array("i", (x * STEPS, y * STEPS, z * STEPS, sign))
            for x, y, z, sign in ((0, 1, 2, 1), (0, 1, 2, -1), (1, 0, 2, 1), (2, 1, 0, 1), (0, 2, 1, 1))
        ]
        self._gram = zeros("i", 4 * SIDE)
        self._ridge = 0
        self._speed_mm_s = 0

    def measure(self) -> None:
        space = self._space
        space.pause()
        self._halve_rate()
        own = self._fit(0)
        error = abs(self._gravity_mm_s2() - GRAVITY_MM_S2)
        space.values[_GRAVITY_ERROR_MM_S2] = max(0, error - space.values[_ACCEL_RMS_MM_S2] // GRAVITY_SLACK)
        space.values[_RESIDUAL_MM_S] = (own + 8 >> 4) - RESIDUAL_FLOOR_MM_S
        space.values[_UNEXPLAINED_PERMILLE] = muldiv(own, 1000, self._speed_mm_s + (SPEED_FLOOR_MM_S << 4))
        space.values[_NEGATED_PERCENT] = min(_MOST_PERCENT, muldiv(own, 100, self._fit(1)))
        swapped = min(self._fit(2), self._fit(3), self._fit(4))
        space.values[_SWAPPED_PERCENT] = min(_MOST_PERCENT, muldiv(own, 100, swapped))

    def _halve_rate(self) -> None:
        space = self._space
        accel, rate, turn = self._body
        for axis in range(6):
            offset(space.rows[axis], space.axes[axis], ROW, space.means[axis])
        pair_up(accel, space.rows[0], 0, 256, 7)  # a sum in Q13 to a mean in Q7
        pair_up(rate, space.rows[3], 0, 256, 1)
        pair_up(turn, space.rows[3], 1, muldiv(1 << 19, 1000 * space.block, space.rate_mhz), 12)
        # The three columns together are √2 times as long as the rates. With the ridge they must fit UNIT.
        space.pause()
        length = norm(rate, _COLUMN)
        floor = LEVER_RIDGE_MRAD_S * GYRO_ONE * 8 // 1000
        whole = length + (length >> 1) + floor
        normalise(rate, rate, _COLUMN, whole)
        floor = muldiv(floor, UNIT, whole)
        self._ridge = floor * floor + (dot(rate, rate, _COLUMN) >> 10)

    def _fit(self, wiring: int) -> int:
        """The residual plus its floor, in Q4 mm/s. Leaves the speed likewise, and gravity in `small`."""
        space, velocity, gram = self._space, self._velocity, self._gram
        space.pause()
        to_world(space.scratch, self._body[0], self._wirings[wiring])
        integrate(velocity, space.small)
        length = norm(velocity, _COLUMN) + 1
        normalise(velocity, velocity, _COLUMN, length)
        space.pause()
        detrend(space.scratch, 12, _BEND_GAIN)
        space.pause()
        dots(space.scratch, space.scratch, gram, self._pairs)
        # A velocity of 1 is a Q10 acceleration over one point, and a length is 8 times the RMS.
        scale = muldiv(length, 15_625 * space.block, 8 * space.rate_mhz)
        self._speed_mm_s = muldiv(scale, root(gram[3 * SIDE + 3]), UNIT)
        cholesky(gram, 4, 3, self._ridge)
        return int(muldiv(scale, gram[3 * SIDE + 3], UNIT)) + (RESIDUAL_FLOOR_MM_S << 4)

    def _gravity_mm_s2(self) -> int:
        space = self._space
        for axis in range(3):
            space.rows[axis][0] = space.small[axis]
        lengths(space.scratch, space.scratch, 1)
        return int(muldiv(space.scratch[0], 1000, 1024))
