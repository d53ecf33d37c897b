"""Signs of a broken sensor or a cut signal, taken from the samples at their own rate."""

from micropython import const

from s2s.dsp.gaps import frozen_rows
from s2s.dsp.jumps import add_jumps, jolt, largest_product, next_spike, weigh_jumps
from s2s.dsp.samples import extremes, gather
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import (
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
from s2s.laws.workspace import ACCEL_ONE, GYRO_ONE, Workspace, root_of
from s2s.limits import (
    CLIP_RANGE_MM_S2,
    CLIP_RANGE_MRAD_S,
    SPIKE_FLOOR_MM_S2,
    SPIKE_GYRO_M_S,
    STEP_FLOOR_MM_S2,
    STEP_FLOOR_MRAD_S,
)
from s2s.window import zeros

# Places in `limits.MEASUREMENTS`.
_FROZEN_PERMILLE = const(5)
_GYRO_FROZEN_PERMILLE = const(6)
_CLIPPED_PERMILLE = const(7)
_SPIKE_MM_S2 = const(8)
_STEP_PERCENT = const(9)
_ROUGHNESS_PERMILLE = const(10)
_IMPURITY_PERMILLE = const(11)


def _counts(milli: int, scale: int) -> int:
    """The fewest counts that reach this many thousandths of a unit."""
    return -(-milli * 1_000_000 // scale) if scale else 1


class Integrity:
    def __init__(self, space: Workspace) -> None:
        setup = space.setup
        self._space = space
        self._clip_ranges = (
            _counts(CLIP_RANGE_MM_S2, setup.accel_scale),
            _counts(CLIP_RANGE_MRAD_S, setup.gyro_scale),
        )
        self._spike_floor = SPIKE_FLOOR_MM_S2 * 1_000_000 // setup.accel_scale
        # The other measurements take every few samples, near 100 Hz: 128 to 384 of them.
        self._count = count = setup.imu_samples // space.stride
        self._plans = space.plans(space.stride, 1, count)
        self._lag = 3 * count // ROW
        self._step_floors = (
            STEP_FLOOR_MM_S2 * ACCEL_ONE // 1000,
            STEP_FLOOR_MRAD_S * GYRO_ONE // 1000,
        )
        self._rough_floors = (ACCEL_ONE * root_of(count) // 10_000, 3 * GYRO_ONE * root_of(count) // 100_000)
        self._tone_floor = ACCEL_ONE * root_of(count - 2 * self._lag) // 20_000
        self._norms = (zeros("i", 3), zeros("i", 3))

    def measure(self) -> None:
        space = self._space
        rows = space.setup.imu_samples
        space.values[_FROZEN_PERMILLE] = muldiv(frozen_rows(space.samples, 0, 6 * rows, 1), 1000, rows)
        if space.setup.gyro_scale:
            space.values[_GYRO_FROZEN_PERMILLE] = muldiv(
                frozen_rows(space.samples, 3, 6 * rows, 0), 1000, rows
            )
        space.values[_CLIPPED_PERMILLE] = muldiv(self._clipped(6 * rows), 1000, rows)
        space.pause()
        space.values[_SPIKE_MM_S2] = self._spike(6 * rows)
        space.values[_IMPURITY_PERMILLE] = self._impurity()
        self._steps()

    def _clipped(self, end: int) -> int:
        found = self._space.small
        found[5] = 6
        most = 0
        for axis in range(6 if self._space.setup.gyro_scale else 3):
            extremes(self._space.samples, axis, end, found)
            if found[0] - found[2] >= self._clip_ranges[axis // 3]:
                most = max(most, found[1], found[3])
        return most

    def _spike(self, end: int) -> int:
        space = self._space
        samples, found, scale = space.samples, space.small, space.setup.accel_scale
        gyro_scale = SPIKE_GYRO_M_S * space.setup.gyro_scale
        most = 0  # in half counts
        found[0] = self._spike_floor
        at = next_spike(samples, 0, end, found)
        while at >= 0:
            row = at - at % 6
            height = 2 * found[1] + jolt(samples, at, end)
            turning = 0
            for axis in range(3):
                height -= jolt(samples, row + axis, end)
                turning += jolt(samples, row + 3 + axis, end)
            most = max(most, height - muldiv(turning, gyro_scale, scale))
            space.pause()
            at = next_spike(samples, at + 1, end, found)
        return max(0, int(muldiv(most, scale, 2_000_000)) - SPIKE_FLOOR_MM_S2)

    def _impurity(self) -> int:
        space, lag = self._space, self._lag
        middle, sides = space.rows[0], space.rows[3]
        count = self._count - 2 * lag
        wholes, rests = self._norms
        for axis in range(3):
            gather(middle, space.samples, axis, self._plans[0])
            centre(middle, middle, self._count)
            pair_sums(sides, middle, count, 2 * lag)
            copy(middle, middle, count, lag)
            centre(sides, sides, count)
            centre(middle, middle, count)
            wholes[axis] = norm(middle, count)
            length = max(wholes[axis], norm(sides, count)) + 1
            normalise(middle, middle, count, length)
            normalise(sides, sides, count, length)
            product = dot(middle, sides, count)
            gain = min(muldiv(abs(product), 16384, dot(middle, middle, count) + 1), 32768)
            subtract(sides, middle, count, gain if product > 0 else -gain)
            rests[axis] = muldiv(norm(sides, count), length, UNIT)
            space.pause()
        return int(muldiv(norm(rests, 3), 1000, norm(wholes, 3) + self._tone_floor))

    def _steps(self) -> None:
        space, count = self._space, self._count - 1
        accel_jumps, gyro_jumps = space.rows[6], space.rows[9]
        roughness = self._weigh_steps(0, accel_jumps)
        if space.setup.gyro_scale:
            roughness = min(roughness, self._weigh_steps(1, gyro_jumps))
            square = largest_product(accel_jumps, gyro_jumps, count)
        else:
            square = accel_jumps[largest(accel_jumps, 0, count)] << 8
        space.values[_ROUGHNESS_PERMILLE] = roughness
        space.values[_STEP_PERCENT] = max(50, muldiv(root(square), 100, 512))

    def _weigh_steps(self, sensor: int, jumps: memoryview) -> int:
        """Fill `jumps` for one sensor, and return its roughness."""
        space, count = self._space, self._count
        row, sizes = space.rows[0], space.rows[3]
        wholes, steps = self._norms
        clear(sizes, 0, count, 1)
        clear(jumps, 0, count, 1)
        for axis in range(3):
            gather(row, space.samples, 3 * sensor + axis, self._plans[sensor])
            centre(row, row, count)
            wholes[axis] = norm(row, count)
            differences(row, row, count - 1, 1)
            steps[axis] = norm(row, count - 1)
            add_jumps(row, count - 1, sizes, jumps)
            space.pause()
        weigh_jumps(jumps, sizes, count - 1, self._step_floors[sensor])
        # There is one step fewer than there are samples.
        return int(
            muldiv(norm(steps, 3), 1000 + 500 // count + 1, norm(wholes, 3) + self._rough_floors[sensor])
        )
