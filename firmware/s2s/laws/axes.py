"""The status of each of the IMU's axes, judged with regard to how coarse the sensor is.

    resolution  the smallest step that a sensor takes in the window, or 0 if it is too fine to matter
    coarseness  the resolution as a share of the RMS of the motion, for the coarser sensor
    stuck       an axis's longest run of one value, if its neighbours show that it should have changed
    copied      the longest run in which two axes of a sensor are equal, and change together
    wraps       steps over 3/4 of an axis's span, less twice the others over 1/4, if it spans a whole range
    clipped     the pile-up at an axis's highest or lowest value. Where rest could explain it, only in motion
    frozen      the longest run in which a whole sensor repeats. On a coarse one, only with motion or a jump

Everything here is in counts. A place among the samples is an index, and its remainder by AXES is its axis.
"""

from micropython import const

from s2s.dsp import runs
from s2s.dsp.gaps import frozen_rows
from s2s.dsp.samples import AXES, EXTREMES_FIELDS, HIGH, HIGH_PILE_UP, LOW, LOW_PILE_UP, SAMPLE_STEP, extremes
from s2s.dsp.scalar import muldiv
from s2s.laws.workspace import ACCEL, GYRO, Workspace
from s2s.limits import (
    ACCEL_FROZEN,
    CLIP_RANGE_MM_S2,
    CLIP_RANGE_MRAD_S,
    CLIPPED_PERMILLE,
    COARSEST_STEP,
    COPIED_CHANGES,
    DEAD_BAND_MRAD_S,
    FINEST_STEP,
    GYRO_FLAT,
    GYRO_FROZEN,
    IMU_NOISE,
    LEAST_STEP,
    LEAST_WRAPPED_SPAN,
    MOVING_HALF_STEPS,
    MOVING_LAG_PARTS,
    RUN_PERMILLE,
    STUCK_STEPS,
    TILT_M_S,
    Measurement,
    Status,
)
from s2s.verdict import Conditions
from s2s.window import zeros

_ZERO = const(32768)  # a count of 0, among the samples
_NANO_PER_MILLI = const(1_000_000)  # a sensor's scale is in billionths of a unit per count


class _Sensor:
    """What differs between the accelerometer and the gyro, with the limits in counts."""

    def __init__(self, first_axis: int, scale: int) -> None:
        is_gyro = first_axis == GYRO
        self.first_axis = first_axis
        self.scale = scale
        self.finest, self.coarsest, self.least_step, self.wrapped_span = [
            pair[is_gyro] * _NANO_PER_MILLI // scale
            for pair in (FINEST_STEP, COARSEST_STEP, LEAST_STEP, LEAST_WRAPPED_SPAN)
        ]
        self.dead_band = DEAD_BAND_MRAD_S * _NANO_PER_MILLI // scale if is_gyro else 0
        clip_range = CLIP_RANGE_MRAD_S if is_gyro else CLIP_RANGE_MM_S2
        self.clip_range = -(-clip_range * _NANO_PER_MILLI // scale)  # rounded up
        self.signs_step = Measurement.gyro_step_mrad_s if is_gyro else Measurement.accel_step_mm_s2
        self.signs_frozen = Measurement.gyro_frozen_permille if is_gyro else Measurement.frozen_permille
        # Of the window in hand:
        self.resolution = 0
        self.is_constant = False

    def step(self, value: int = -1) -> int:
        """What motion is counted in, beside an axis that holds this value."""
        return max(self.resolution, self.least_step, self.dead_band if value == _ZERO else 0)

    def may_rest_at(self, value: int) -> bool:
        return self.resolution > 0 or (value == _ZERO and self.dead_band > 0)


class Axes:
    def __init__(self, space: Workspace) -> None:
        setup = space.setup
        self._space = space
        self._sensors = [_Sensor(ACCEL, setup.accel_scale)]
        if setup.gyro_scale:
            self._sensors.append(_Sensor(GYRO, setup.gyro_scale))
        self._count = count = setup.imu_samples
        self._end = AXES * count
        self._extremes = zeros("i", EXTREMES_FIELDS)
        self._extremes[SAMPLE_STEP] = AXES
        self._run = zeros("i", runs.RUN_FIELDS)
        self._run[runs.PROBE] = AXES * (count * RUN_PERMILLE // 1000)
        self._moving = zeros("i", runs.MOVING_FIELDS)
        self._moving[runs.LAG] = AXES * (count // MOVING_LAG_PARTS)
        self._whole_sensor_faults = [
            (Conditions(when), first, stop, status)
            for when, first, stop, status in (
                (ACCEL_FROZEN, ACCEL, GYRO, Status.stuck),
                (GYRO_FROZEN, GYRO, AXES, Status.stuck),
                (GYRO_FLAT, GYRO, AXES, Status.flat),
                (IMU_NOISE, ACCEL, AXES, Status.noise),
            )
        ]

    def measure(self) -> None:
        space, values = self._space, self._space.values
        for sensor in self._sensors:
            least = runs.least_step(space.samples, sensor.first_axis, self._end, sensor.finest)
            sensor.is_constant = least == runs.NO_STEP
            sensor.resolution = least if sensor.finest < least <= sensor.coarsest else 0
            values[sensor.signs_step] = muldiv(sensor.resolution, sensor.scale, _NANO_PER_MILLI)
        for sensor in self._sensors:
            first = sensor.first_axis
            values[sensor.signs_frozen] = self._frozen(sensor)
            self._mark_copies(first, 1)
            self._mark_copies(first, 2)
            self._mark_copies(first + 1, 1)
            for axis in range(first, first + 3):
                if not values[Measurement.imu_status_0 + axis]:
                    values[Measurement.imu_status_0 + axis] = self._status(sensor, axis)
                space.pause()
            if values[Measurement.wraps]:
                self._mark_other_wraps(sensor)

    def conclude(self) -> None:
        """Add what needs the measurements of motion. A fault of a whole sensor marks its sound axes."""
        values = self._space.values
        accel_step, gyro_step = values[Measurement.accel_step_mm_s2], values[Measurement.gyro_step_mrad_s]
        accel_rms, gyro_rms = values[Measurement.accel_rms_mm_s2], values[Measurement.gyro_rms_mrad_s]
        values[Measurement.resolved_accel_mm_s2] = max(0, accel_rms - accel_step - TILT_M_S * gyro_step)
        values[Measurement.coarseness_permille] = max(
            1000 * accel_step // max(1, accel_rms), 1000 * gyro_step // max(1, gyro_rms)
        )
        for conditions, first, stop, status in self._whole_sensor_faults:
            if conditions.hold(values):
                for axis in range(first, stop):
                    if values[Measurement.imu_status_0 + axis] == Status.sound:
                        values[Measurement.imu_status_0 + axis] = status

    def _status(self, sensor: _Sensor, axis: int) -> int:
        """One cause for an axis. It also signs the measurement that shows it."""
        samples, found = self._space.samples, self._extremes
        extremes(samples, axis, self._end, found)
        high, low = found[HIGH], found[LOW]
        wraps = self._wraps(sensor, axis, low - _ZERO, high - _ZERO)
        if wraps:
            self._keep_worst(Measurement.wraps, wraps)
            return Status.wrapped
        clipped = 0
        if high - low >= sensor.clip_range:
            clipped = max(
                self._clipped(sensor, axis, high, found[HIGH_PILE_UP]),
                self._clipped(sensor, axis, low, found[LOW_PILE_UP]),
            )
        repeats = self._longest(axis, AXES)
        first = self._run[runs.FIRST]
        if repeats and self._is_stuck(sensor, first, repeats):
            # A signal runs into a rail and out of it, where an axis that sticks at one jumps there.
            stop = min(first + AXES * (repeats + 2), self._end)
            jumps = runs.steps_over(samples, max(axis, first - AXES), stop, (high - low) // 4)
            if jumps or low < self._value(first) < high or clipped <= CLIPPED_PERMILLE:
                self._keep_worst(Measurement.stuck_permille, self._permille(repeats))
                return Status.stuck
        if clipped:
            self._keep_worst(Measurement.clipped_permille, clipped)
        return Status.saturated if clipped > CLIPPED_PERMILLE else Status.sound

    def _is_stuck(self, sensor: _Sensor, first: int, repeats: int) -> bool:
        """Its neighbours move far, or their noise changes three samples in four."""
        value = self._value(first)
        stop = first - first % AXES + AXES * (repeats + 1)
        if self._span(sensor, first, stop) * repeats >= STUCK_STEPS * sensor.step(value) * self._count:
            return True
        return not sensor.may_rest_at(value) and 4 * self._changes_beside(first, stop) >= 3 * repeats

    def _mark_copies(self, axis: int, gap: int) -> None:
        """Nothing tells a copy from its original, so both are marked."""
        equal = self._longest(axis, gap)
        if not equal:
            return
        first, values = self._run[runs.FIRST], self._space.values
        changes = runs.steps_over(self._space.samples, first, first + AXES * equal, 0)
        if changes >= max(COPIED_CHANGES, equal // 8):
            self._keep_worst(Measurement.copied_permille, self._permille(equal))
            values[Measurement.imu_status_0 + axis] = Status.copied
            values[Measurement.imu_status_0 + axis + gap] = Status.copied

    def _wraps(self, sensor: _Sensor, axis: int, low: int, high: int) -> int:
        """A range lies evenly about zero, or starts at zero if its values were read as unsigned."""
        span = high - low
        unsigned = 0 <= 32 * low <= span
        if span <= sensor.wrapped_span or not (unsigned or 16 * abs(high + low) <= span):
            return 0
        leaps = runs.steps_over(self._space.samples, axis, self._end, 3 * span // 4)
        if not leaps:
            return 0
        wraps = 3 * leaps - 2 * runs.steps_over(self._space.samples, axis, self._end, span // 4)
        # A splice leaps once, and a spike from near zero twice.
        return int(wraps) if wraps >= 2 + unsigned else 0

    def _mark_other_wraps(self, sensor: _Sensor) -> None:
        """The axes share one range, so once one of them has shown it, a single leap across it suffices."""
        values, x = self._space.values, Measurement.imu_status_0 + sensor.first_axis
        for axis in range(3):
            if values[x + axis] == Status.wrapped:
                break
        else:
            return
        leap = 3 * self._span(sensor, 0, self._end) // 4
        for axis in range(3):
            leaps = runs.steps_over(self._space.samples, sensor.first_axis + axis, self._end, leap)
            if leaps and values[x + axis] == Status.sound:
                values[x + axis] = Status.wrapped

    def _clipped(self, sensor: _Sensor, axis: int, rail: int, pile_up: int) -> int:
        """At one end of the axis whose extremes were last found."""
        if pile_up <= 0:
            return 0
        clipped = self._permille(pile_up)
        if 2 * clipped <= CLIPPED_PERMILLE:
            return clipped
        # A neighbour that mostly repeats itself shows a coarse sensor even after resampling.
        if not sensor.may_rest_at(rail) and 2 * self._changes_beside(axis, self._end) >= self._count:
            return clipped
        plan = self._moving
        plan[runs.RAIL] = rail
        plan[runs.LEAST] = MOVING_HALF_STEPS * sensor.step(rail) // 2
        plan[runs.SENSOR] = sensor.first_axis - axis
        if self._extremes[HIGH] - self._extremes[LOW] <= plan[runs.LEAST]:
            return 0
        return min(clipped, self._permille(runs.moving_rows(self._space.samples, axis, self._end, plan)))

    def _frozen(self, sensor: _Sensor) -> int:
        # Some gyros report rest as exactly zero.
        run = frozen_rows(self._space.samples, sensor.first_axis, self._end, int(sensor.first_axis == ACCEL))
        # A sensor that never changes shows no resolution, and is taken to be as coarse as the other.
        either = self._sensors[0].resolution or self._sensors[-1].resolution
        if run and (either if sensor.is_constant else sensor.resolution) and not self._moved_during(sensor):
            return 0
        return self._permille(run)

    def _moved_during(self, sensor: _Sensor) -> bool:
        """Whether any axis moved far while all three runs lasted, or at the sample to either side."""
        first, last = 0, self._count
        for axis in range(3):
            repeats = self._longest(sensor.first_axis + axis, AXES)
            if not repeats:
                return False
            row = self._run[runs.FIRST] // AXES
            first, last = max(first, row), min(last, row + repeats)
        start, stop = AXES * max(0, first - 1), min(AXES * (last + 2), self._end)
        for one in self._sensors:
            if first < last and self._span(one, start, stop) >= STUCK_STEPS * one.step():
                return True
        return False

    def _longest(self, axis: int, gap: int) -> int:
        """The rows in the longest run of matches, if it is long enough to count."""
        self._run[runs.GAP] = gap
        rows = runs.longest_match(self._space.samples, axis, self._end, self._run)
        return int(rows) if rows and self._permille(rows) > RUN_PERMILLE else 0

    def _span(self, sensor: _Sensor, first: int, stop: int) -> int:
        """The widest of a sensor's axes, from the row of index `first` to before index `stop`."""
        found, widest = self._extremes, 0
        for axis in range(3):
            extremes(self._space.samples, first - first % AXES + sensor.first_axis + axis, stop, found)
            widest = max(widest, found[HIGH] - found[LOW])
        self._space.pause()
        return widest

    def _changes_beside(self, first: int, stop: int) -> int:
        """How often the calmer of the two axes beside that of index `first` changes."""
        samples, x = self._space.samples, first - first % 3
        one, other = x + (first + 1) % 3, x + (first + 2) % 3
        return int(min(runs.steps_over(samples, one, stop, 0), runs.steps_over(samples, other, stop, 0)))

    def _value(self, at: int) -> int:
        """Only a kernel can read a 16-bit sample."""
        extremes(self._space.samples, at, at + 1, self._extremes)
        return self._extremes[HIGH]

    def _permille(self, rows: int) -> int:
        return (2000 * rows + self._count) // (2 * self._count)

    def _keep_worst(self, measurement: int, value: int) -> None:
        values = self._space.values
        values[measurement] = max(values[measurement], value)
