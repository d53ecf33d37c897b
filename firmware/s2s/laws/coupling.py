"""Did the accelerometer and the gyro feel the same fine detail at the same instant?"""

from array import array

from micropython import const

from s2s.dsp.matrix import SIDE, cholesky, solve
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import ROW, UNIT, clear, copy, differences, dots, norm, normalise
from s2s.laws.workspace import Workspace, fine_detail, pairing
from s2s.limits import CHANCE_FLOOR_PERMILLE, COUPLING_LAGS, COUPLING_RIDGE

_COUNT = const(122)  # items in each row; the rest are zero
_FLOOR = const(353)  # the length of a row of 1/256 m/s², and of 1/1024 rad/s

# Places in `limits.MEASUREMENTS`.
_COUPLING_PERMILLE = const(24)
_SYNCHRONY_PERCENT = const(25)


class Coupling:
    """Scratch rows 0 to 2 hold acceleration, 3 to 5 angular rate, and 6 to 8 angular acceleration.

    Row 9 holds their products: for each axis of acceleration, six at each lag.
    """

    def __init__(self, space: Workspace) -> None:
        self._space = space
        lags = [0] + [side * lag for lag in COUPLING_LAGS for side in (1, -1)]
        self._width = width = 6 * len(lags)
        self._lagged = [
            pairing(
                (max(-lag, 0), 3, ROW), (3 * ROW + max(lag, 0), 6, ROW), (6 * i, width, 1), _COUNT - abs(lag)
            )
            for i, lag in enumerate(lags)
        ]
        self._own = [pairing((0, rows, ROW), (0, 0, ROW), (0, SIDE, 1), _COUNT) for rows in (3, 6)]

    def measure(self) -> None:
        space, width = self._space, self._width
        scratch, rows = space.scratch, space.rows
        cross, accel_factor, gyro_factor = rows[9], rows[10], rows[11]
        space.pause()
        fine_detail(scratch, space.points, 6)
        differences(rows[6], rows[3], 3 * ROW - 5, 2)
        copy(scratch, scratch, 6 * ROW - 4, 1)
        clear(scratch, _COUNT, ROW, 9)
        self._factor(accel_factor, scratch, 3, self._own[0])
        self._factor(gyro_factor, rows[3], 6, self._own[1])
        for plan in self._lagged:
            dots(scratch, scratch, cross, plan)
        space.pause()
        solve(cross, gyro_factor, 6, width // 2, 1, 1)
        solve(cross, accel_factor, 3, width, width, UNIT)
        every = _mean_square(cross, 3 * width)
        for axis in range(3):
            clear(cross, axis * width + 6, (axis + 1) * width, 1)
        now = _mean_square(cross, 3 * width)
        chance = max(0, every - now) // (len(self._lagged) - 1) + 1000 * CHANCE_FLOOR_PERMILLE
        space.values[_COUPLING_PERMILLE] = (now + 500) // 1000
        space.values[_SYNCHRONY_PERCENT] = muldiv(now, 100, chance)

    def _factor(self, factor: memoryview, rows: memoryview, size: int, plan: array) -> None:
        """Normalise a set of rows, and factor their products with each other."""
        self._space.pause()
        length = norm(rows, size * ROW)
        length += (length >> 6) + _FLOOR
        normalise(rows, rows, size * ROW, length)
        self._space.pause()
        dots(rows, rows, factor, plan)
        power = 0
        for i in range(size):
            power += factor[i * SIDE + i]
        floor = muldiv(_FLOOR, UNIT, length)
        cholesky(factor, size, size, power // COUPLING_RIDGE + floor * floor)


def _mean_square(correlations: memoryview, count: int) -> int:
    """A third of the sum of their squares, in millionths. UNIT² is 1024 million."""
    length = norm(correlations, count)
    return muldiv(length, length, 3 * 1024)
