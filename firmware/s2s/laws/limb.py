"""Evidence that what moves is a limb, and not a machine.

With a and ω the acceleration and angular rate below about 3.5 Hz, and u the direction of the mean force:

    tilt          = RMS(u × ω), about the mean
    sideways      = RMS(u × a), about the mean
    vibration     = RMS(steps of the points' acceleration) / (sideways + a floor)
    off_axis      = √(Σ of the three 2 × 2 principal minors of G) / trace(G), for the Gram matrix G of ω
    speed_change  = Σ |ω| |α| / √(Σ |ω|² · Σ |α|²), with α the change of ω
"""

from array import array

from micropython import const

from s2s.dsp.matrix import SIDE, gram_plan
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import (
    GAIN_ONE,
    ROW,
    UNIT,
    clear,
    differences,
    dot,
    dots,
    dots_plan,
    lengths,
    norm,
    normalise,
    offset,
    pair_sums,
    subtract,
)
from s2s.laws.motion import PACE_FLOOR_MM_S2
from s2s.laws.workspace import ACCEL, ACCEL_ONE, GYRO, GYRO_ONE, Workspace, rms_milli, root_of, row_length
from s2s.limits import (
    LEAST_UP_MM_S2,
    SIDEWAYS_FLOOR_MM_S2,
    SIDEWAYS_LEAK_SHARE,
    SLOW_STRIDE,
    SLOW_TAPS,
    TURN_FLOOR_MRAD_S,
    Measurement,
)
from s2s.window import zeros

# The filter's gain of 20 takes 4.4 bits. Three slow rows of 21.4-bit points are then under 2^30 long.
_GAIN = const(20)
_COUNT = const(31)  # slow points in a row
assert sum(SLOW_TAPS) == _GAIN and (ROW - len(SLOW_TAPS)) // SLOW_STRIDE + 1 == _COUNT
_STEP = const(_COUNT + 1)  # from one slow row to the next. A zero ends each
_SPAN = const(3 * _STEP)
_ROOT_COUNT = root_of(_COUNT)
_TURN_FLOOR = row_length(TURN_FLOOR_MRAD_S, _GAIN * GYRO_ONE, _COUNT)
_CHANGE_FLOOR = row_length(TURN_FLOOR_MRAD_S, _GAIN * GYRO_ONE, _COUNT - 1)
_LEAST_UP = LEAST_UP_MM_S2 * ACCEL_ONE // 1000
_UNIT_SQUARED = UNIT * UNIT
_CROSS_ONE = _UNIT_SQUARED // GAIN_ONE  # the length of u × v, for normalised u and v at right angles
_YY, _ZZ = SIDE + 1, 2 * SIDE + 2  # places in the Gram matrix
_OFF_DIAGONAL = (SIDE, 2 * SIDE, 2 * SIDE + 1)

# Rows of the scratch. Each of the first three holds three slow rows.
_SLOW_ROW = const(0)
_NORMALISED_ROW = const(1)
_CROSS_ROW = const(2)
_MIDWAY_ROW = const(3)  # and the two after it
_SPEED_ROW = const(6)
_CHANGE_ROW = const(7)
_GRAM_ROW = const(8)


class Limb:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._slow, self._normalised, self._cross = (
            [space.rows[row][axis * _STEP :] for axis in range(3)]
            for row in (_SLOW_ROW, _NORMALISED_ROW, _CROSS_ROW)
        )
        self._taps = array("i", SLOW_TAPS)
        self._slow_plan = dots_plan(
            len(SLOW_TAPS), a_rows=_COUNT, a_step=SLOW_STRIDE, b_rows=1, b_step=0, out_a_step=1
        )
        self._gram_plan = gram_plan(3, _STEP, _COUNT)
        self._up = zeros("i", 3)

    def measure(self) -> None:
        space, values = self._space, self._space.values
        space.pause()
        normalise(self._up, space.means, 3, max(norm(space.means, 3), _LEAST_UP))
        clear(self._slow[0], 0, _SPAN, 1)
        length = self._filter(ACCEL, 1)
        sideways = rms_milli(self._across(length), _GAIN * ACCEL_ONE, _ROOT_COUNT)
        values[Measurement.sideways_mm_s2] = sideways
        leak = rms_milli(length // SIDEWAYS_LEAK_SHARE, _GAIN * ACCEL_ONE, _ROOT_COUNT)
        # The pace is the RMS of the steps, as a share of this.
        whole = values[Measurement.accel_rms_mm_s2] + PACE_FLOOR_MM_S2
        values[Measurement.vibration_percent] = muldiv(
            values[Measurement.pace_permille], whole, 10 * (sideways + SIDEWAYS_FLOOR_MM_S2 + leak)
        )
        tilt = self._across(self._filter(GYRO, _TURN_FLOOR))
        values[Measurement.tilt_mrad_s] = rms_milli(tilt, _GAIN * GYRO_ONE, _ROOT_COUNT)
        space.pause()
        values[Measurement.off_axis_permille] = self._off_axis()
        values[Measurement.speed_change_permille] = self._speed_change()

    def _filter(self, sensor: int, floor: int) -> int:
        """Fill the slow rows, and normalise a copy of them by their length plus `floor`. Return that sum."""
        axes, slow = self._space.axes, self._slow
        for axis in range(3):
            dots(axes[sensor + axis], self._taps, slow[axis], self._slow_plan)
        length: int = norm(slow[0], _SPAN) + floor
        normalise(self._normalised[0], slow[0], _SPAN, length)
        return length

    def _across(self, length: int) -> int:
        """The length of u × v, where v is the normalised rows, which stand for `length`."""
        cross, rows, up = self._cross, self._normalised, self._up
        clear(cross[0], 0, _SPAN, 1)
        for axis in range(3):  # an index below 0 counts from the end
            subtract(cross[axis], rows[axis - 2], _COUNT, up[axis - 1])
            subtract(cross[axis], rows[axis - 1], _COUNT, -up[axis - 2])
        return int(muldiv(length, norm(cross[0], _SPAN), _CROSS_ONE))

    def _off_axis(self) -> int:
        rate, gram = self._normalised[0], self._space.rows[_GRAM_ROW]
        dots(rate, rate, gram, self._gram_plan)
        minors = muldiv(gram[0], gram[_YY] + gram[_ZZ], _UNIT_SQUARED)
        minors += muldiv(gram[_YY], gram[_ZZ], _UNIT_SQUARED)
        for at in _OFF_DIAGONAL:
            both = abs(gram[at])
            minors -= muldiv(both, both, _UNIT_SQUARED)
        return (1000 * int(root(max(0, minors))) + UNIT // 2) // UNIT

    def _speed_change(self) -> int:
        rows, slow, means = self._space.rows, self._slow, self._space.means
        speed, change = rows[_SPEED_ROW], rows[_CHANGE_ROW]
        for axis in range(3):
            differences(rows[_MIDWAY_ROW + axis], slow[axis], _COUNT - 1, 1)
        self._normalised_lengths(change)
        for axis in range(3):
            midway = rows[_MIDWAY_ROW + axis]
            pair_sums(midway, slow[axis], _COUNT - 1, 1)
            offset(midway, midway, _COUNT - 1, 2 * _GAIN * means[GYRO + axis])
        self._normalised_lengths(speed)
        return int(muldiv(dot(speed, change, _COUNT - 1), 1, _UNIT_SQUARED // 1000))

    def _normalised_lengths(self, target: memoryview) -> None:
        """Of the vectors midway between each two slow points."""
        lengths(target, self._space.rows[_MIDWAY_ROW], _COUNT - 1)
        normalise(target, target, _COUNT - 1, norm(target, _COUNT - 1) + _CHANGE_FLOOR)
