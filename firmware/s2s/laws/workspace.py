"""The buffers that the laws share, and the filters and units that several of them use.

A sample is a row of six counts at the IMU's own rate. A point is the mean of a block of samples, in
physical units: a window has 128 of them, near 50 Hz. The laws take turns with twelve rows of scratch.
"""

from array import array

from micropython import const

from s2s.dsp.samples import AXES, gather, gather_plan
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import ROW, centre, differences, lengths, offset, pair_sums
from s2s.window import LAWS_WORDS, Setup, zeros

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable

ACCEL_ONE = const(8192)  # 1 m/s² in Q13. With a range of 32 g, an axis takes 21.3 bits and a sign
GYRO_ONE = const(32768)  # 1 rad/s in Q15. With a range of 2300 °/s, 20.3 bits and a sign
ACTIVITY_ONE = const(4096)  # a muscle's mean activity, in Q12
DETAIL_FLOOR = const(ACCEL_ONE // 256)  # 1/256 m/s², and also 1/1024 rad/s: finer detail is noise

# The first axis of each sensor.
ACCEL = const(0)
GYRO = const(3)

DETAIL_POINTS = const(125)  # that `fine_detail` leaves in a row
SLOPE_POINTS = const(124)  # that `slope` leaves
SLOPE_GAIN = const(8)
SMOOTHINGS = const(4)  # in `rise`. Each takes one point off the row, and doubles it
RISE_GAIN = const(1 << SMOOTHINGS)

_SCRATCH_ROWS = const(12)
_SCRATCH_START = AXES * ROW
_ACTIVITY_START = _SCRATCH_START + _SCRATCH_ROWS * ROW
_ROOT_ROW = const(11_314)  # root_of(128)
_PPM = const(1_000_000)
_NO_CALIBRATION = (_PPM, _PPM, _PPM, 0, 0, 0, 0, 0, 0)


def let_callbacks_run() -> None:
    """Waiting callbacks run only where bytecode branches, which a row of kernel calls does not."""
    if ROW:
        pass


class Workspace:
    def __init__(self, setup: Setup, measurements: array, arena: array) -> None:
        self.setup = setup
        self.values = measurements  # indexed by `limits.Measurement`
        self.rate_mhz = setup.imu_rate_mhz  # of the window in hand
        self.pause: Callable[[], None] = let_callbacks_run
        self.block = setup.imu_samples // ROW  # samples to a point
        self.stride = max(1, self.block // 2)  # samples to one near 100 Hz
        self.means = zeros("i", AXES)  # of the points

        view = memoryview(arena)  # nothing in it outlives a window
        self.points = view[:_SCRATCH_START]  # less their means
        self.scratch = view[_SCRATCH_START:_ACTIVITY_START]
        self.activity = view[_ACTIVITY_START:LAWS_WORDS]  # of the muscles, at each point
        self.samples = view[LAWS_WORDS:]  # of 16 bits, with gaps filled: the IMU's, then each EMG channel's
        # Slicing allocates, so each row gets its view now. A view runs on through the rows that follow.
        self.axes = [self.points[i * ROW :] for i in range(AXES)]
        self.rows = [self.scratch[i * ROW :] for i in range(_SCRATCH_ROWS)]

        # The calibration applies to the points. What looks for a broken sensor sees the samples as they came.
        terms = setup.calibration or _NO_CALIBRATION
        gains_ppm, offsets_mm_s2, biases_mrad_s = terms[:3], terms[3:6], terms[6:]
        self._plans = [
            gather_plan(setup.accel_scale * gain // _PPM, ACCEL_ONE, self.block, self.block, ROW)
            for gain in gains_ppm
        ] + [gather_plan(setup.gyro_scale, GYRO_ONE, self.block, self.block, ROW)] * 3
        self._offsets = [offsets_mm_s2[i] * gains_ppm[i] * ACCEL_ONE // (1000 * _PPM) for i in range(3)]
        self._offsets += [bias * GYRO_ONE // 1000 if setup.gyro_scale else 0 for bias in biases_mrad_s]

    def make_points(self) -> None:
        for axis in range(AXES):
            gather(self.axes[axis], self.samples, axis, self._plans[axis])
            self.means[axis] = centre(self.axes[axis], self.axes[axis], ROW) - self._offsets[axis]

    def restore_means(self, axes: int) -> None:
        """Copy the first few axes of the points to the same rows of the scratch, with their means."""
        for axis in range(axes):
            offset(self.rows[axis], self.axes[axis], ROW, self.means[axis])

    def magnitude(self, vector: array) -> int:
        """The length of a vector's first three items, to 14 bits. Like a law, it overwrites the scratch."""
        for axis in range(3):
            self.rows[axis][0] = vector[axis]
        lengths(self.scratch, self.scratch, 1)
        return self.scratch[0]

    def per_second(self, per_point: int) -> int:
        return muldiv(per_point, self.rate_mhz, 1000 * self.block)


def fine_detail(target: memoryview, source: memoryview, rows: int) -> None:
    """The high-pass filter [1 -1 -1 1], which adds two bits."""
    differences(target, source, rows * ROW - 1, 1)
    differences(target, target, rows * ROW - 3, 2)


def slope(target: memoryview, source: memoryview) -> None:
    """SLOPE_GAIN times the change per point of three rows, by the filter [-1 -2 0 2 1]."""
    differences(target, source, 3 * ROW - 2, 2)
    pair_sums(target, target, 3 * ROW - 3, 1)
    pair_sums(target, target, 3 * ROW - 4, 1)


def rise(row: memoryview, count: int, gap: int) -> None:
    """The change over `gap` points after the filter [1 4 6 4 1], which multiplies by 16.

    It leaves count - gap - SMOOTHINGS items, less their mean.
    """
    for _ in range(SMOOTHINGS):
        count -= 1
        pair_sums(row, row, count, 1)
    differences(row, row, count - gap, gap)
    centre(row, row, count - gap)


def root_of(count: int) -> int:
    """1000 √count, for up to 1000."""
    return root(1_000_000 * count)


def rms_milli(length: int, one: int, root_count: int = _ROOT_ROW) -> int:
    """1000 · length / (one · √count): a row's RMS in thousandths. `root_count` is from `root_of`."""
    # Both sides are divided by 64, to keep the divisor a small integer.
    return muldiv(length, 1_000_000 // 64, one // 64 * root_count)


def row_length(milli: int, one: int, count: int) -> int:
    """The length of `count` items whose RMS is so many thousandths of a unit. For start-up only."""
    return milli * one * root_of(count) // 1_000_000
