"""The buffers that the laws share, and the filters and units that several of them use."""

from array import array

from micropython import const

from s2s.dsp.samples import gather
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import ROW, centre, differences, pair_sums
from s2s.window import LAWS_WORDS, Setup, zeros

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable

ACCEL_ONE = const(8192)  # 1 m/s². With a range of 32 g, an axis takes 21.3 bits and a sign
GYRO_ONE = const(32768)  # 1 rad/s. With a range of 2300 °/s, 20.3 bits and a sign
ROOT_ROW = const(11_314)  # 1000 √128
_SCRATCH_ROWS = const(12)


def let_callbacks_run() -> None:
    """Waiting callbacks run only where bytecode branches, which a row of kernel calls does not."""
    if ROW:
        pass


def pairing(a: tuple[int, int, int], b: tuple[int, int, int], out: tuple[int, int, int], count: int) -> array:
    """A plan for `dots`. `a` and `b` are (first, rows, step), and `out` is (first, step by a, step by b).

    With no rows of b, each row of a meets those up to its own. `count` is rounded up to eights.
    """
    return array("i", a + b + out + ((count + 7) // 8,))


def _plan(scale: int, one: int, step_rows: int, block: int, count: int) -> array:
    """How `gather` takes the mean of `block` rows in every `step_rows`, from counts of `scale` nano-units."""
    shift = 0
    while (scale * one << (shift + 8)) // (block * 10**9) < 1 << 16 and shift < 20:
        shift += 1
    return array("i", (6 * step_rows, block, (scale * one << (shift + 8)) // (block * 10**9), shift, count))


def root_of(count: int) -> int:
    """1000 √count, for up to 1000."""
    return int(root(1_000_000 * count))


class Workspace:
    def __init__(self, setup: Setup, measurements: array, arena: array) -> None:
        self.setup = setup
        self.rate_mhz = setup.imu_rate_mhz  # of the window in hand
        self.pause: Callable[[], None] = let_callbacks_run
        self.block = setup.imu_samples // ROW  # samples to a point
        self.stride = max(1, self.block // 2)  # samples to one near 100 Hz
        view = memoryview(arena)  # nothing in it outlives a window
        self.points = view[: 6 * ROW]  # six axes near 50 Hz, less their means
        self.scratch = view[6 * ROW : LAWS_WORDS]
        self.samples = view[LAWS_WORDS:]  # the IMU's, of 16 bits
        # The muscle's laws need neither those nor the later rows, and so have these two at the arena's end.
        self.activity = view[-ROW - (setup.emg_capacity + 1) // 2 :]  # one row
        self.emg = self.activity[ROW:]  # the samples of one channel
        self.axes = [self.points[i * ROW :] for i in range(6)]
        self.means = zeros("i", 6)
        self.small = zeros("i", 6)
        self.rows = [self.scratch[i * ROW :] for i in range(_SCRATCH_ROWS)]  # each runs on to the end
        self.values = measurements  # indexed by constants: as strings, their names would take 4 kB
        # The calibration applies to the points. What looks for a broken sensor sees the samples as they came.
        terms = setup.calibration or (10**6,) * 3 + (0,) * 6
        self._plans = [
            _plan(setup.accel_scale * gain // 10**6, ACCEL_ONE, self.block, self.block, ROW)
            for gain in terms[:3]
        ] + [_plan(setup.gyro_scale, GYRO_ONE, self.block, self.block, ROW)] * 3
        self._offsets = [terms[3 + i] * terms[i] * ACCEL_ONE // 10**9 for i in range(3)]
        self._offsets += [bias * GYRO_ONE // 1000 if setup.gyro_scale else 0 for bias in terms[6:]]

    def plans(self, step_rows: int, block: int, count: int) -> tuple[array, array]:
        """For the accelerometer and the gyro."""
        return (
            _plan(self.setup.accel_scale, ACCEL_ONE, step_rows, block, count),
            _plan(self.setup.gyro_scale, GYRO_ONE, step_rows, block, count),
        )

    def average(self) -> None:
        """Make the points from the samples."""
        for axis in range(6):
            gather(self.axes[axis], self.samples, axis, self._plans[axis])
            self.means[axis] = centre(self.axes[axis], self.axes[axis], ROW) - self._offsets[axis]

    def per_second(self, per_point: int) -> int:
        return muldiv(per_point, self.rate_mhz, 1000 * self.block)


def fine_detail(target: memoryview, source: memoryview, rows: int) -> None:
    """The filter [1 -1 -1 1], which adds two bits and leaves 125 good items in each row."""
    differences(target, source, rows * ROW - 1, 1)
    differences(target, target, rows * ROW - 3, 2)


def slope(target: memoryview, source: memoryview) -> None:
    """8 times the change per point of three rows, by [-1 -2 0 2 1]. Leaves 124 good items in each."""
    differences(target, source, 3 * ROW - 2, 2)
    pair_sums(target, target, 3 * ROW - 3, 1)
    pair_sums(target, target, 3 * ROW - 4, 1)


def rise(row: memoryview, count: int, gap: int) -> None:
    """16 times the change over `gap` points after smoothing. Leaves count - gap - 4 items, centred."""
    for _ in range(4):
        count -= 1
        pair_sums(row, row, count, 1)
    differences(row, row, count - gap, gap)
    centre(row, row, count - gap)


def rms_milli(length: int, one: int, root_count: int = ROOT_ROW) -> int:
    """The RMS in thousandths of a unit, of a row of this length. `root_count` is from `root_of`."""
    return int(muldiv(length, 15_625, (one >> 6) * root_count))
