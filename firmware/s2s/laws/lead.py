"""Does muscle activity come before the acceleration that it causes?"""

from micropython import const

from s2s.dsp.envelope import best_of, beyond
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import (
    ROW,
    UNIT,
    clear,
    copy,
    dot,
    dots,
    largest,
    lengths,
    norm,
    normalise,
    offset,
    subtract,
    total,
)
from s2s.laws.workspace import Workspace, pairing, rise, slope
from s2s.limits import LAG_FROM_POINTS, LEAD_POINTS, LEAD_RISE_POINTS, MEMORY_WINDOWS
from s2s.window import zeros

_REACH = LEAD_POINTS
_LAGS = 2 * _REACH + 1
_ITEMS = (MEMORY_WINDOWS + 1) * 2 * _LAGS
_COUNT = 120 - LEAD_RISE_POINTS
# Lengths, after `rise`, of rows of 0.02 m/s², of 0.0025 rad/s per point after `slope`, and of 0.02 activity.
# The first two grow by 1/128 of their signal, which `rise` makes an eighth.
_LINEAR_FLOOR = const(27_743)
_ANGULAR_FLOOR = const(110_971)
_MUSCLE_FLOOR = const(13_871)
_TURNING_FLOOR = const(655)  # one point of that 0.0025 rad/s
_WEIGHTS_ROW = const(4)  # of the scratch: when the muscle is busy, scaled to add up to UNIT

# Places in `limits.MEASUREMENTS`.
_EMG_MATCH_PERMILLE = const(35)
_EMG_LAG_MARGIN_PERMILLE = const(36)
_EMG_LEAD_MS = const(37)
_POOLED_WINDOWS = const(38)
_POOLED_MATCH_PERMILLE = const(39)
_POOLED_LAG_MARGIN_PERMILLE = const(40)


class Lead:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._curves = zeros("i", _ITEMS)  # two to a window, oldest first. One without EMG leaves zeros
        self._present = 0  # a bit for each window, newest lowest
        self._pairs = [
            pairing((0, 1, 0), (0, _REACH + 1, 1), (_ITEMS - curve * _LAGS + _REACH, 0, side), _COUNT)
            for curve in (2, 1)
            for side in (1, -1)
        ]

    def measure(self, has_emg: bool, memory: int) -> None:
        space = self._space
        self._present = (self._present << 1 | has_emg) & ((2 << memory) - 1)
        copy(self._curves, self._curves, _ITEMS - 2 * _LAGS, 2 * _LAGS)
        clear(self._curves, _ITEMS - 2 * _LAGS, _ITEMS, 1)
        if has_emg:
            self._correlate()
            peak = self._weigh(1, 1, _EMG_MATCH_PERMILLE, _EMG_LAG_MARGIN_PERMILLE) - _REACH
            lead_ms = muldiv(abs(peak), 1_000_000 * space.block, space.rate_mhz)
            space.values[_EMG_LEAD_MS] = lead_ms if peak > 0 else -lead_ms
        present = 0
        for age in range(memory + 1):
            present += self._present >> age & 1
        if present:
            space.values[_POOLED_WINDOWS] = present
            self._weigh(memory + 1, present, _POOLED_MATCH_PERMILLE, _POOLED_LAG_MARGIN_PERMILLE)

    def _weigh(self, windows: int, present: int, match: int, margin: int) -> int:
        """Record the best correlation and by how much late EMG beats timely EMG. Return the best lag."""
        best = self._space.scratch
        best_of(best, self._curves, _LAGS, _ITEMS - windows * 2 * _LAGS, _ITEMS)
        peak = largest(best, 0, _LAGS)
        late = best[largest(best, 0, _REACH + 1 - LAG_FROM_POINTS)]
        timely = best[largest(best, _REACH, _LAGS)]
        self._space.values[match] = (best[peak] // present + 500) // 1000
        self._space.values[margin] = ((late - timely) // present + 500) // 1000
        return int(peak)

    def _correlate(self) -> None:
        space = self._space
        motion, muscle = space.scratch, space.activity
        space.pause()
        usual, busy = (total(muscle, ROW) + 64) >> 7, space.rows[_WEIGHTS_ROW]
        beyond(space.rows[3], muscle, usual, -1)
        floor = self._linear(motion, space.rows[3])
        copy(muscle, muscle, 124, 2)
        beyond(busy, muscle, usual, 1)
        normalise(busy, busy, 124, total(busy, 124))
        space.pause()
        _onsets(muscle, _MUSCLE_FLOOR)
        _onsets(motion, floor)
        self._curve(0)
        _onsets(motion, self._angular(motion))
        self._curve(2)

    def _linear(self, motion: memoryview, quiet: memoryview) -> int:
        """Fill `motion` with the distance from what was read while the muscle was quiet. Return its floor."""
        space = self._space
        normalise(quiet, quiet, ROW, total(quiet, ROW))
        length = norm(space.points, 3 * ROW) + _LINEAR_FLOOR
        normalise(motion, space.points, 3 * ROW, length)
        for axis in range(3):
            row = space.rows[axis]
            offset(row, row, ROW, -((dot(row, quiet, ROW) + UNIT // 2) // UNIT))
        space.pause()
        lengths(motion, motion, ROW)
        copy(motion, motion, 124, 2)
        return int(muldiv(_LINEAR_FLOOR + ((length - _LINEAR_FLOOR) >> 3), UNIT, length))

    def _angular(self, motion: memoryview) -> int:
        """Likewise with angular acceleration, which counts less on a side where the muscle is quiet."""
        space = self._space
        space.pause()
        slope(motion, space.axes[3])
        clear(motion, 124, ROW, 3)
        length = norm(motion, 3 * ROW) + _ANGULAR_FLOOR
        normalise(motion, motion, 3 * ROW, length)
        size, weights = space.rows[3], space.rows[_WEIGHTS_ROW]
        space.pause()
        lengths(size, motion, 124)
        whole = dot(size, weights, 124) + muldiv(total(size, 124), UNIT, 4096)
        whole += UNIT * muldiv(_TURNING_FLOOR, UNIT, length) + 1
        for axis in range(3):
            side = dot(space.rows[axis], weights, 124)
            gain = muldiv(abs(side), 16384, whole)
            subtract(size, space.rows[axis], 124, -gain if side > 0 else gain)
        copy(motion, size, 124, 0)
        return int(muldiv(_ANGULAR_FLOOR + ((length - _ANGULAR_FLOOR) >> 3), UNIT, length))

    def _curve(self, plan: int) -> None:
        motion, muscle = self._space.scratch, self._space.activity
        self._space.pause()
        dots(muscle, motion, self._curves, self._pairs[plan])
        dots(motion, muscle, self._curves, self._pairs[plan + 1])


def _onsets(row: memoryview, floor: int) -> None:
    rise(row, 124, LEAD_RISE_POINTS)
    normalise(row, row, _COUNT, norm(row, _COUNT) + floor + 1)
    clear(row, _COUNT, ROW, 1)
