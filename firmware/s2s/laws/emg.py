"""The soundness of each EMG channel, and the muscle activity that they show together.

    clipped   the pile-up of samples at the highest or lowest value, as a share of the window
    flat      the longest run of samples that repeat the one before, likewise
    hum       the share of the power that lies at 50 Hz, or at 60 Hz, within blocks of 400 ms
    activity  the mean over the channels of envelope / (mean(envelope) + range / 256), at each point

The first three report the worst channel. The activity is kept for `lead`.
"""

import math
from array import array

from micropython import const

from s2s.dsp.envelope import CUT_BITS, PERIODS, add_share, bin_means, fold
from s2s.dsp.samples import (
    CHANNEL_BITS,
    EXTREMES_FIELDS,
    HIGH,
    HIGH_PILE_UP,
    LOW,
    LOW_PILE_UP,
    SAMPLE_STEP,
    SUM,
    extremes,
    fill_emg,
    flat_samples,
    rectify,
)
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import A_ROWS, B_FIRST, ROW, UNIT, clear, dots, dots_plan, norm, normalise, total
from s2s.laws.workspace import Workspace
from s2s.limits import Measurement
from s2s.window import Window, zeros

_MAINS_HZ = (50, 60)
_FOLD_HZ = const(10)  # both repeat every 100 ms, so each block of 400 ms is folded to that period
_PHASES = const(2)  # a cosine and a sine
_LEAST_HUM_RATE_HZ = const(130)
_MOST_BLOCKS = const(7)  # in the longest window
_ONE_Q8 = const(256)
_NO_VALUE = const(-1)  # that a sample could have
_AMPLITUDE_ONE = const(10_000)


def _tones(period: int, step: int) -> array:
    """A cosine and a sine at each mains frequency, as rows of length UNIT that lie `step` apart."""
    rows = len(_MAINS_HZ) * _PHASES
    tones, peak = zeros("i", rows * step), UNIT * math.sqrt(2 / period)
    for row in range(rows):
        cycles, delay = _MAINS_HZ[row // _PHASES] // _FOLD_HZ, row % _PHASES / 4
        for i in range(period):
            tones[row * step + i] = round(peak * math.cos(2 * math.pi * (cycles * i / period - delay)))
    return tones


class Emg:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._raw = space.setup.emg_kind == "raw"
        self._period = space.setup.emg_rate_hz // _FOLD_HZ
        self._step = step = (self._period + 7) // 8 * 8  # `dots` takes items in eights
        self._tones = _tones(self._period, step)
        self._plan = dots_plan(step, a_step=step, b_rows=_PHASES, b_step=step, out_a_step=_PHASES)
        self._lines = zeros("i", _PHASES * _MOST_BLOCKS)
        self._extremes = zeros("i", EXTREMES_FIELDS)
        self._energy_roots = zeros("i", 2)  # of the spread between periods, and of the folds

    def measure(self, window: Window) -> bool:
        """Return whether there was any EMG. The activity is left in the workspace, in Q12."""
        space, count, channels = self._space, window.emg_count, self._space.setup.emg_channels
        clear(space.activity, 0, ROW, 1)
        for channel in range(channels):
            space.pause()
            lost = fill_emg(space.samples, window.emg, count, channels << CHANNEL_BITS | channel)
            if count < ROW or lost == count:
                space.values[Measurement.emg_lost_permille] = 1000
                return False
            space.values[Measurement.emg_lost_permille] = muldiv(lost, 1000, count)
            self._measure_channel(count)
        return True

    def _measure_channel(self, count: int) -> None:
        space, found = self._space, self._extremes
        space.pause()
        found[SAMPLE_STEP] = 1
        extremes(space.samples, 0, count, found)
        high, low = found[HIGH], found[LOW]
        # An envelope may rest at its lowest value, but is stuck if it never leaves one above zero.
        clipped = max(0, found[HIGH_PILE_UP], found[LOW_PILE_UP] if self._raw else 0)
        resting = _NO_VALUE if self._raw or high == low > 0 else low
        self._keep_worst(Measurement.emg_clipped_permille, muldiv(clipped, 1000, count))
        space.pause()
        flat = flat_samples(space.samples, count, resting)
        self._keep_worst(Measurement.emg_flat_permille, muldiv(flat, 1000, count))
        if high == low:
            return
        level = muldiv(found[SUM], _ONE_Q8, count) if self._raw else low * _ONE_Q8
        self._activity(count, level, high - low)
        blocks = min(count // (PERIODS * self._period), _MOST_BLOCKS)
        if blocks and space.setup.emg_rate_hz >= _LEAST_HUM_RATE_HZ:
            self._keep_worst(Measurement.emg_hum_permille, self._hum(blocks))

    def _keep_worst(self, measurement: int, value: int) -> None:
        self._space.values[measurement] = max(self._space.values[measurement], value)

    def _activity(self, count: int, level: int, span: int) -> None:
        """Add one channel. Its envelope is the mean distance from `level`, in Q8. `span` is range / 256."""
        space, envelope = self._space, self._space.scratch
        space.pause()
        rectify(envelope, space.samples, count, level)
        space.pause()
        bin_means(envelope, count)
        # A share in Q19 of the sum of 128 points is a multiple in Q12 of their mean.
        whole = (total(envelope, ROW) + span * ROW) * space.setup.emg_channels
        add_share(space.activity, envelope, ROW, whole)

    def _hum(self, blocks: int) -> int:
        space, plan, roots = self._space, self._plan, self._energy_roots
        folds, count = space.scratch, blocks * self._step
        spread = fold(folds, space.samples, self._period, blocks, self._step)
        space.pause()
        # The signal's energy is that of the folds plus the spread between periods. Like the folds, the
        # spread's root is wanted in Q4: three of those bits are gained under the root, and one after it.
        top, cut = spread >> CUT_BITS, spread & ((1 << CUT_BITS) - 1)
        roots[0] = root(top << 6) << (cut + 1)
        roots[1] = norm(folds, count)
        normalise(folds, folds, count, norm(roots, 2) + 1)
        plan[A_ROWS] = blocks
        amplitude = 0
        for mains in range(len(_MAINS_HZ)):
            plan[B_FIRST] = mains * _PHASES * self._step
            dots(folds, self._tones, self._lines, plan)
            line = norm(self._lines, _PHASES * blocks)
            amplitude = max(amplitude, muldiv(line, _AMPLITUDE_ONE, UNIT * UNIT))
        return int(muldiv(amplitude, amplitude, _AMPLITUDE_ONE * _AMPLITUDE_ONE // 1000))
