"""Did the accelerometer and the gyro feel the same fine detail at the same instant?

Let A be three rows of high-passed acceleration, and W six rows of high-passed angular rate and angular
acceleration. Each set is whitened by the Cholesky factor of its Gram matrix, with a ridge:

    correlations(lag) = La⁻¹ · A W(lag)ᵀ · Lw⁻ᵀ,  where La Laᵀ = A Aᵀ + ridge, and likewise Lw
    coupling          = Σ correlations(0)² / 3
    synchrony         = coupling / (its mean at the other lags + a floor)

The coupling is the mean squared canonical correlation (Hotelling, 1936).
"""

from array import array

from micropython import const

from s2s.dsp.matrix import SIDE, cholesky, gram_plan, solve
from s2s.dsp.samples import AXES
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import ROW, UNIT, clear, copy, differences, dots, dots_plan, norm, normalise
from s2s.laws.workspace import DETAIL_FLOOR, Workspace, fine_detail, root_of
from s2s.limits import CHANCE_FLOOR_PERMILLE, COUPLING_LAGS, COUPLING_RIDGE, Measurement

_A_ROWS = const(3)
_W_ROWS = const(6)
_COUNT = const(122)  # items in each of those rows; the rest are zero
_FLOOR = DETAIL_FLOOR * root_of(_COUNT) // 1000  # as the length of a row
_RIDGE_ROOM = const(64)  # rows are normalised short by this fraction, so that the ridge fits too

# Rows of the scratch.
_ACCEL_ROW = const(0)
_RATE_ROW = const(3)
_ANGULAR_ACCEL_ROW = const(6)
_CORRELATIONS_ROW = const(9)  # for each axis of acceleration, six at each lag
_ACCEL_FACTOR_ROW = const(10)
_GYRO_FACTOR_ROW = const(11)


class Coupling:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        lags = [0] + [side * lag for lag in COUPLING_LAGS for side in (1, -1)]
        self._width = _W_ROWS * len(lags)  # correlations for one axis of acceleration
        self._lag_plans = [
            dots_plan(
                _COUNT - abs(lag),
                a_first=_ACCEL_ROW * ROW + max(-lag, 0),
                a_rows=_A_ROWS,
                a_step=ROW,
                b_first=_RATE_ROW * ROW + max(lag, 0),
                b_rows=_W_ROWS,
                b_step=ROW,
                out_first=_W_ROWS * i,
                out_a_step=self._width,
            )
            for i, lag in enumerate(lags)
        ]
        self._accel_plan = gram_plan(_A_ROWS, ROW, _COUNT)
        self._gyro_plan = gram_plan(_W_ROWS, ROW, _COUNT)

    def measure(self) -> None:
        space, width = self._space, self._width
        space.pause()
        self._detail()
        correlations = self._correlations()
        every_lag = _coupling(correlations, _A_ROWS * width)
        for axis in range(_A_ROWS):  # keep lag 0 alone
            clear(correlations, axis * width + _W_ROWS, (axis + 1) * width, 1)
        coupling = _coupling(correlations, _A_ROWS * width)
        chance = max(0, every_lag - coupling) // (len(self._lag_plans) - 1) + 1000 * CHANCE_FLOOR_PERMILLE
        space.values[Measurement.coupling_permille] = (coupling + 500) // 1000
        space.values[Measurement.synchrony_percent] = muldiv(coupling, 100, chance)

    def _detail(self) -> None:
        """Fill the rows of A and W."""
        scratch, rows = self._space.scratch, self._space.rows
        fine_detail(scratch, self._space.points, AXES)
        differences(rows[_ANGULAR_ACCEL_ROW], rows[_RATE_ROW], 3 * ROW - 5, 2)
        copy(scratch, scratch, AXES * ROW - 4, 1)  # that central difference belongs one point later
        clear(scratch, _COUNT, ROW, _A_ROWS + _W_ROWS)

    def _correlations(self) -> memoryview:
        """At every lag, in units of UNIT."""
        space, rows, width = self._space, self._space.rows, self._width
        correlations = rows[_CORRELATIONS_ROW]
        accel_factor, gyro_factor = rows[_ACCEL_FACTOR_ROW], rows[_GYRO_FACTOR_ROW]
        self._factor(accel_factor, rows[_ACCEL_ROW], _A_ROWS, self._accel_plan)
        self._factor(gyro_factor, rows[_RATE_ROW], _W_ROWS, self._gyro_plan)
        for plan in self._lag_plans:
            dots(space.scratch, space.scratch, correlations, plan)
        space.pause()
        solve(correlations, gyro_factor, _W_ROWS, _A_ROWS * len(self._lag_plans), 1, 1)  # along each six
        solve(correlations, accel_factor, _A_ROWS, width, width, UNIT)  # down each column
        return correlations

    def _factor(self, factor: memoryview, rows: memoryview, size: int, plan: array) -> None:
        """Normalise a set of rows, and put the Cholesky factor of their Gram matrix in `factor`."""
        self._space.pause()
        length = norm(rows, size * ROW)
        length += length // _RIDGE_ROOM + _FLOOR
        normalise(rows, rows, size * ROW, length)
        self._space.pause()
        dots(rows, rows, factor, plan)
        power = 0
        for i in range(size):
            power += factor[i * SIDE + i]
        floor = muldiv(_FLOOR, UNIT, length)
        cholesky(factor, size, size, power // COUPLING_RIDGE + floor * floor)


def _coupling(correlations: memoryview, count: int) -> int:
    """Σ correlations² / 3, in millionths."""
    length = norm(correlations, count)
    return muldiv(length, length, _A_ROWS * (UNIT * UNIT // 1_000_000))
