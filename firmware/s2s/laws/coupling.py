"""Did the accelerometer and the gyro feel the same fine detail at the same instant?"""

from array import array

from micropython import const

from s2s import limits
from s2s.dsp.matrix import SIDE, cholesky, solve
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import ROW, UNIT, comb, dot, norm, normalise
from s2s.laws.workspace import Workspace, fine_detail
from s2s.window import zeros

_COUNT = const(123)  # good items in each row
_FLOOR = const(355)  # the length of a row of 1/256 m/s², and of 1/1024 rad/s


class Coupling:
    """Scratch rows 0 to 2 hold acceleration, 3 to 5 angular rate, and 6 to 8 angular acceleration."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._accel_factor = zeros("i", 3 * SIDE)
        self._gyro_factor = zeros("i", 6 * SIDE)
        self._cross = zeros("i", 3 * SIDE)

    def measure(self) -> None:
        space = self._space
        fine_detail(space.scratch, space.points, 6)
        comb(space.rows[6], space.rows[3], 3 * ROW - 5, 2, -1)
        comb(space.scratch, space.scratch, 6 * ROW - 4, 1, 0)
        space.keep(0, 9, _COUNT)
        self._factor(self._accel_factor, 0, 3)
        self._factor(self._gyro_factor, 3, 6)
        now = self._at(0)
        others = 0
        for lag in limits.COUPLING_LAGS:
            others += self._at(lag) + self._at(-lag)
        chance = others // (2 * len(limits.COUPLING_LAGS)) + 1000 * limits.CHANCE_FLOOR_PERMILLE
        space["coupling_permille"] = (now + 500) // 1000
        space["synchrony_percent"] = muldiv(now, 100, chance)

    def _factor(self, factor: array, first: int, size: int) -> None:
        """Normalise a set of rows, and factor their products with each other."""
        rows = self._space.rows
        self._space.pause()
        length = norm(rows[first], size * ROW)
        length += (length >> 6) + _FLOOR
        normalise(rows[first], rows[first], size * ROW, length)
        power = 0
        for i in range(size):
            for j in range(i + 1):
                factor[i * SIDE + j] = dot(rows[first + i], rows[first + j], _COUNT, 0)
            power += factor[i * SIDE + i]
        floor = muldiv(_FLOOR, UNIT, length)
        for i in range(size):
            factor[i * SIDE + i] += power // limits.COUPLING_RIDGE + floor * floor
        cholesky(factor, size)

    def _at(self, lag: int) -> int:
        """The mean squared canonical correlation in millionths, with the gyro read `lag` points later."""
        rows, cross = self._space.rows, self._cross
        self._space.pause()
        for i in range(3):
            for j in range(6):
                if lag >= 0:
                    cross[i * SIDE + j] = dot(rows[i], rows[3 + j], _COUNT - lag, lag)
                else:
                    cross[i * SIDE + j] = dot(rows[3 + j], rows[i], _COUNT + lag, -lag)
            solve(cross, self._gyro_factor, 6, i * SIDE, 1, 1)
        for j in range(6):
            solve(cross, self._accel_factor, 3, j, SIDE, UNIT)
        length = norm(cross, 3 * SIDE)
        return int(muldiv(length, length, 3 * 1024))  # UNIT² is 1024 million
