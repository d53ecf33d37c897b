"""The share of an EMG channel's power that lies at 50 Hz, or at 60 Hz, within blocks of 400 ms."""

import math
from array import array

from micropython import const

from s2s.dsp.envelope import FOLD_FIELDS, PERIOD, PERIODS, SPREAD_HIGH, SPREAD_LOW, fold
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import A_ROWS, B_FIRST, UNIT, centre, clear, dots, dots_plan, norm, normalise
from s2s.laws.workspace import Workspace
from s2s.window import zeros

_MAINS_HZ = (50, 60)
_FOLD_HZ = const(10)  # both repeat every 100 ms, so each block of 400 ms is folded to that period
_PHASES = const(2)  # a cosine and a sine
_LEAST_RATE_HZ = const(130)
_MOST_BLOCKS = const(7)  # in the longest window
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


class Hum:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._period = space.setup.emg_rate_hz // _FOLD_HZ
        self._step = step = (self._period + 7) // 8 * 8  # `dots` takes items in eights
        self._tones = _tones(self._period, step)
        self._plan = dots_plan(step, a_step=step, b_rows=_PHASES, b_step=step, out_a_step=_PHASES)
        self._lines = zeros("i", _PHASES * _MOST_BLOCKS)
        self._folds = [space.scratch[block * step :] for block in range(_MOST_BLOCKS)]
        self._sums = zeros("i", FOLD_FIELDS)
        self._sums[PERIOD] = self._period
        self._energy_roots = zeros("i", 2)  # of the spread between periods, and of the folds

    def permille(self, samples: int) -> int:
        """Of the channel that is in the workspace."""
        space, plan, roots = self._space, self._plan, self._energy_roots
        blocks = min(samples // (PERIODS * self._period), _MOST_BLOCKS)
        if not blocks or space.setup.emg_rate_hz < _LEAST_RATE_HZ:
            return 0
        folds, count = space.scratch, blocks * self._step
        roots[0] = self._fold(blocks)
        space.pause()
        # The signal's energy is that of the folds plus the spread between periods.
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

    def _fold(self, blocks: int) -> int:
        """Leave a centred row in the scratch for each block. Return the root of the spread, also in Q4."""
        sums, period = self._sums, self._period
        sums[SPREAD_HIGH] = sums[SPREAD_LOW] = 0
        for block in range(blocks):
            row = self._folds[block]
            fold(row, self._space.samples, PERIODS * period * block, sums)
            centre(row, row, period)
            clear(row, period, self._step, 1)
        # The spread is cut to 24 bits. Three bits of Q4 are gained under the root, and one after it.
        high, cut = sums[SPREAD_HIGH], 0
        while high >> 2 * cut >= 256:
            cut += 1
        top = (high << 16 - 2 * cut) + (sums[SPREAD_LOW] >> 2 * cut) if cut < 8 else high >> 2 * cut - 16
        return int(root(top << 6)) << cut + 1
