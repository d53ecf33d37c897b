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
_GAIN = sum(SLOW_TAPS)
_COUNT = (ROW - len(SLOW_TAPS)) // SLOW_STRIDE + 1  # slow points in a row
_SPAN = 2 * ROW + _COUNT  # three such rows, with zeros between them
_ROOT_COUNT = root_of(_COUNT)
_ROOT_STEPS = root_of(ROW - 1)
_TURN_FLOOR = row_length(TURN_FLOOR_MRAD_S, _GAIN * GYRO_ONE, _COUNT)
_CHANGE_FLOOR = row_length(TURN_FLOOR_MRAD_S, _GAIN * GYRO_ONE, _COUNT - 1)
_CROSS_ONE = UNIT * UNIT // GAIN_ONE  # the length of u × v, for normalised u and v at right angles

# Rows of the scratch. The slow points of one sensor fill the first three.
_NORMALISED_ROW = const(3)
_WORK_ROW = const(6)  # and the two after it
_SPEED_ROW = const(9)
_CHANGE_ROW = const(10)
_GRAM_ROW = const(11)


class Limb:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._taps = array("i", SLOW_TAPS)
        self._slow_plan = dots_plan(
            len(SLOW_TAPS), a_rows=_COUNT, a_step=SLOW_STRIDE, b_rows=1, b_step=0, out_a_step=1
        )
        self._gram_plan = gram_plan(3, ROW, _COUNT)
        self._up = zeros("i", 3)

    def measure(self) -> None:
        space, values = self._space, self._space.values
        space.pause()
        normalise(self._up, space.means, 3, max(norm(space.means, 3), LEAST_UP_MM_S2 * ACCEL_ONE // 1000))
        clear(space.scratch, _COUNT, ROW, 3)
        length = self._slow(ACCEL, 1)
        sideways = self._across(length)
        values[Measurement.sideways_mm_s2] = rms_milli(sideways, _GAIN * ACCEL_ONE, _ROOT_COUNT)
        values[Measurement.vibration_percent] = self._vibration(sideways + length // SIDEWAYS_LEAK_SHARE)
        space.pause()
        tilt = self._across(self._slow(GYRO, _TURN_FLOOR))
        values[Measurement.tilt_mrad_s] = rms_milli(tilt, _GAIN * GYRO_ONE, _ROOT_COUNT)
        values[Measurement.off_axis_permille] = self._off_axis()
        space.pause()
        values[Measurement.speed_change_permille] = self._speed_change()

    def _slow(self, sensor: int, floor: int) -> int:
        """Fill the slow rows, and normalise a copy of them by their length plus `floor`. Return that sum."""
        space = self._space
        for axis in range(3):
            dots(space.axes[sensor + axis], self._taps, space.rows[axis], self._slow_plan)
        length = int(norm(space.scratch, _SPAN)) + floor
        normalise(space.rows[_NORMALISED_ROW], space.scratch, 3 * ROW, length)
        return length

    def _across(self, length: int) -> int:
        """The length of u × v, where v is the normalised rows, which stand for `length`."""
        rows, up = self._space.rows, self._up
        clear(rows[_WORK_ROW], 0, ROW, 3)
        for axis in range(3):
            second, third = (axis + 1) % 3, (axis + 2) % 3
            subtract(rows[_WORK_ROW + axis], rows[_NORMALISED_ROW + second], _COUNT, up[third])
            subtract(rows[_WORK_ROW + axis], rows[_NORMALISED_ROW + third], _COUNT, -up[second])
        return int(muldiv(norm(rows[_WORK_ROW], _SPAN), length, _CROSS_ONE))

    def _vibration(self, sideways: int) -> int:
        """In percent. `sideways` is a length of slow rows."""
        steps = self._space.rows[_WORK_ROW]
        differences(steps, self._space.points, 3 * ROW, 1)
        clear(steps, ROW - 1, ROW, 3)  # the last step of each row ran into the next axis
        vibration = rms_milli(norm(steps, 3 * ROW), ACCEL_ONE, _ROOT_STEPS)
        whole = rms_milli(sideways, _GAIN * ACCEL_ONE, _ROOT_COUNT) + SIDEWAYS_FLOOR_MM_S2
        return int(muldiv(vibration, 100, whole))

    def _off_axis(self) -> int:
        rate, gram = self._space.rows[_NORMALISED_ROW], self._space.rows[_GRAM_ROW]
        dots(rate, rate, gram, self._gram_plan)
        minors = 0
        for i in range(1, 3):
            for j in range(i):
                both = abs(gram[i * SIDE + j])
                minors += muldiv(gram[i * SIDE + i], gram[j * SIDE + j], UNIT * UNIT)
                minors -= muldiv(both, both, UNIT * UNIT)
        return int(muldiv(root(max(0, minors)), 1000, UNIT))

    def _speed_change(self) -> int:
        space, rows = self._space, self._space.rows
        for axis in range(3):
            offset(rows[axis], rows[axis], _COUNT, _GAIN * space.means[GYRO + axis])
        speed, change = rows[_SPEED_ROW], rows[_CHANGE_ROW]
        pair_sums(rows[_WORK_ROW], space.scratch, _SPAN - 1, 1)
        self._normalised_lengths(speed)
        differences(rows[_WORK_ROW], space.scratch, _SPAN - 1, 1)
        self._normalised_lengths(change)
        return int(muldiv(dot(speed, change, _COUNT - 1), 1000, UNIT * UNIT))

    def _normalised_lengths(self, target: memoryview) -> None:
        """Of the vectors in the work rows, midway between each two slow points."""
        lengths(target, self._space.rows[_WORK_ROW], _COUNT - 1)
        normalise(target, target, _COUNT - 1, norm(target, _COUNT - 1) + _CHANGE_FLOOR)
