"""Signs of a broken sensor or a cut signal, taken from the samples before they are averaged.

    spike      the highest lone excursion of one axis, less the jolt that the other axes felt with it
    impurity   what the law of a sine, x[i - lag] + x[i + lag] = c · x[i] + d, leaves of the acceleration
    roughness  RMS(x[i + 1] - x[i]) / (RMS(x) + a floor), for the smoother of the two sensors
    step       the largest lasting jump of both sensors at once, in units of the six steps around it

The first reads every sample. The others take every few, near 100 Hz: 128 to 384 of them.
`axes` finds what is frozen or clipped, and must run first: the step needs its resolutions.
"""

from micropython import const

from s2s.dsp.jumps import (
    HEIGHT,
    LEAST_HEIGHT,
    SPIKE_FIELDS,
    add_jumps,
    jolt,
    largest_product,
    next_spike,
    weigh_jumps,
)
from s2s.dsp.samples import AXES, gather, gather_plan
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import (
    GAIN_ONE,
    ROW,
    UNIT,
    centre,
    clear,
    copy,
    differences,
    dot,
    largest,
    norm,
    normalise,
    pair_sums,
    subtract,
)
from s2s.laws.workspace import ACCEL, ACCEL_ONE, GYRO, GYRO_ONE, Workspace, row_length
from s2s.limits import (
    SPIKE_FLOOR_MM_S2,
    SPIKE_GYRO_M_S,
    STEP_FLOOR_MM_S2,
    STEP_FLOOR_MRAD_S,
    Measurement,
)
from s2s.window import zeros

_ROUGHNESS_FLOOR_MM_S2 = const(100)
_ROUGHNESS_FLOOR_MRAD_S = const(30)
_IMPURITY_FLOOR_MM_S2 = const(50)
_IMPURITY_LAG_POINTS = const(3)
_LEAST_STEP_PERCENT = const(50)

_NANO_PER_MILLI = const(1_000_000)  # a sensor's scale is in billionths of a unit per count
_Q10_TO_Q18 = const(8)
_ONE_Q9 = const(512)  # the root of a number in Q18

# Rows of the scratch. A signal near 100 Hz takes up to three.
_SIGNAL_ROW = const(0)
_SIDES_ROW = const(3)  # for the impurity
_SIZES_ROW = const(3)  # for the step
_ACCEL_JUMPS_ROW = const(6)
_GYRO_JUMPS_ROW = const(9)


class _Sensor:
    """What differs between the accelerometer and the gyro. The limits come in thousandths of a unit."""

    def __init__(
        self,
        space: Workspace,
        first_axis: int,
        scale: int,
        one: int,
        resolution: int,
        step_floor: int,
        roughness_floor: int,
    ) -> None:
        count = space.setup.imu_samples // space.stride
        self.first_axis = first_axis
        self.plan = gather_plan(scale, one, space.stride, 1, count)
        self.one = one
        self.resolution = resolution  # which measurement holds it
        self.step_floor = step_floor
        self.roughness_floor = row_length(roughness_floor, one, count)


class Integrity:
    def __init__(self, space: Workspace) -> None:
        accel_scale, gyro_scale = space.setup.accel_scale, space.setup.gyro_scale
        self._space = space
        self._accel = _Sensor(
            space,
            ACCEL,
            accel_scale,
            ACCEL_ONE,
            Measurement.accel_step_mm_s2,
            STEP_FLOOR_MM_S2,
            _ROUGHNESS_FLOOR_MM_S2,
        )
        self._gyro = _Sensor(
            space,
            GYRO,
            gyro_scale,
            GYRO_ONE,
            Measurement.gyro_step_mrad_s,
            STEP_FLOOR_MRAD_S,
            _ROUGHNESS_FLOOR_MRAD_S,
        )
        self._end = AXES * space.setup.imu_samples  # of the samples
        self._count = count = space.setup.imu_samples // space.stride  # of those near 100 Hz
        self._lag = _IMPURITY_LAG_POINTS * count // ROW
        self._spike_floor = SPIKE_FLOOR_MM_S2 * _NANO_PER_MILLI // accel_scale
        self._impurity_floor = row_length(_IMPURITY_FLOOR_MM_S2, ACCEL_ONE, count - 2 * self._lag)
        self._spike_found = zeros("i", SPIKE_FIELDS)
        # A length for each axis: of its signal, and of the part that is being measured.
        self._wholes = zeros("i", 3)
        self._parts = zeros("i", 3)

    def measure(self) -> None:
        values = self._space.values
        values[Measurement.spike_mm_s2] = self._spike()
        values[Measurement.impurity_permille] = self._impurity()
        self._roughness_and_step()

    def _spike(self) -> int:
        space, end = self._space, self._end
        samples, found, scale = space.samples, self._spike_found, space.setup.accel_scale
        gyro_scale = SPIKE_GYRO_M_S * space.setup.gyro_scale
        most = 0  # in half counts, since a spike's jolt is twice its height
        found[LEAST_HEIGHT] = self._spike_floor
        at = next_spike(samples, 0, end, found)
        while at >= 0:
            row = at - at % AXES
            height = 2 * found[HEIGHT] + jolt(samples, at, end)  # the loop takes its own jolt off again
            turning = 0
            for axis in range(3):
                height -= jolt(samples, row + ACCEL + axis, end)
                turning += jolt(samples, row + GYRO + axis, end)
            most = max(most, height - muldiv(turning, gyro_scale, scale))
            space.pause()
            at = next_spike(samples, at + 1, end, found)
        return max(0, int(muldiv(most, scale, 2 * _NANO_PER_MILLI)) - SPIKE_FLOOR_MM_S2)

    def _impurity(self) -> int:
        space, lag = self._space, self._lag
        wholes, parts = self._wholes, self._parts
        middle, sides = space.rows[_SIGNAL_ROW], space.rows[_SIDES_ROW]
        count = self._count - 2 * lag
        for axis in range(3):
            gather(middle, space.samples, ACCEL + axis, self._accel.plan)
            centre(middle, middle, self._count)
            pair_sums(sides, middle, count, 2 * lag)
            copy(middle, middle, count, lag)
            centre(sides, sides, count)
            centre(middle, middle, count)
            wholes[axis] = norm(middle, count)
            length = max(wholes[axis], norm(sides, count)) + 1
            normalise(middle, middle, count, length)
            normalise(sides, sides, count, length)
            # The least-squares c. For a sine it is twice a cosine, so it is held within ±2.
            product = dot(middle, sides, count)
            gain = min(muldiv(abs(product), GAIN_ONE, dot(middle, middle, count) + 1), 2 * GAIN_ONE)
            subtract(sides, middle, count, gain if product > 0 else -gain)
            parts[axis] = muldiv(norm(sides, count), length, UNIT)
            space.pause()
        return int(muldiv(norm(parts, 3), 1000, norm(wholes, 3) + self._impurity_floor))

    def _roughness_and_step(self) -> None:
        space, count = self._space, self._count - 1
        accel_jumps, gyro_jumps = space.rows[_ACCEL_JUMPS_ROW], space.rows[_GYRO_JUMPS_ROW]
        roughness = self._roughness(self._accel, accel_jumps)
        if space.setup.gyro_scale:
            roughness = min(roughness, self._roughness(self._gyro, gyro_jumps))
            square = largest_product(accel_jumps, gyro_jumps, count)
        else:
            square = accel_jumps[largest(accel_jumps, 0, count)] << _Q10_TO_Q18
        space.values[Measurement.roughness_permille] = roughness
        space.values[Measurement.step_percent] = max(_LEAST_STEP_PERCENT, muldiv(root(square), 100, _ONE_Q9))

    def _roughness(self, sensor: _Sensor, jumps: memoryview) -> int:
        """Of one sensor. The same pass fills its `jumps`, for the step."""
        space, count = self._space, self._count
        wholes, parts = self._wholes, self._parts
        row, sizes = space.rows[_SIGNAL_ROW], space.rows[_SIZES_ROW]
        clear(sizes, 0, count, 1)
        clear(jumps, 0, count, 1)
        for axis in range(3):
            gather(row, space.samples, sensor.first_axis + axis, sensor.plan)
            centre(row, row, count)
            wholes[axis] = norm(row, count)
            differences(row, row, count - 1, 1)
            parts[axis] = norm(row, count - 1)
            add_jumps(row, count - 1, sizes, jumps)
            space.pause()
        floor = max(sensor.step_floor, space.values[sensor.resolution])
        weigh_jumps(jumps, sizes, count - 1, floor * sensor.one // 1000)
        # 1000 √(count / (count - 1)), rounded up, since there is one step fewer than there are samples.
        permille = 1000 + 500 // count + 1
        return int(muldiv(norm(parts, 3), permille, norm(wholes, 3) + sensor.roughness_floor))
