"""Does muscle activity come before the acceleration that it causes?"""
# mypy: allow-untyped-defs, allow-incomplete-defs

from array import array

import micropython
from micropython import const

from s2s import limits
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import ROW, UNIT, clear, comb, dot, largest, lengths, norm, normalise, offset, total
from s2s.laws.emg import ACTIVITY_ROW
from s2s.laws.workspace import Workspace, rise, slope
from s2s.window import zeros

_REACH = limits.LEAD_POINTS
_LAGS = 2 * _REACH + 1
_COUNT = 120 - limits.LEAD_RISE_POINTS
# Lengths, after `rise`, of rows of 0.02 m/s², of 0.0025 rad/s per point after `slope`, and of 0.02 activity.
_LINEAR_FLOOR = const(27_743)
_ANGULAR_FLOOR = const(110_971)
_MUSCLE_FLOOR = const(13_871)


@micropython.viper
def _quietness(target: ptr32, activity: ptr32, usual: int):
    """How far each point's activity lies under the usual, plus a little for all. Activity has 19 bits."""
    for i in range(128):
        target[i] = (usual >> 5) + 16 + (usual - activity[i] if activity[i] < usual else 0)


@micropython.viper
def _best_of(best: ptr32, curves: ptr32, lags: int, windows: int, newest: int, slots: int):
    """Sum the newest windows' two curves, of 20 bits each, and keep the higher at each lag."""
    for lag in range(lags):
        linear = 0
        angular = 0
        for age in range(windows):
            at = (newest + slots - age) % slots * 2 * lags + lag
            linear += curves[at]
            angular += curves[at + lags]
        best[lag] = linear if linear > angular else angular


class Lead:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._slots = limits.MEMORY_WINDOWS + 1
        self._curves = zeros("i", self._slots * 2 * _LAGS)  # in millionths; a window without EMG leaves zeros
        self._present = bytearray(self._slots)
        self._newest = 0

    def measure(self, has_emg: bool, memory: int) -> None:
        space = self._space
        self._newest = (self._newest + 1) % self._slots
        self._present[self._newest] = has_emg
        first = self._newest * 2 * _LAGS
        clear(self._curves, first, first + 2 * _LAGS)
        if has_emg:
            self._correlate(first)
            peak = self._weigh(1, 1, "emg_match_permille", "emg_lag_margin_permille") - _REACH
            lead_ms = muldiv(abs(peak), 1_000_000 * space.block, space.rate_mhz)
            space["emg_lead_ms"] = lead_ms if peak > 0 else -lead_ms
        present = 0
        for age in range(memory + 1):
            present += self._present[(self._newest - age) % self._slots]
        if present:
            space["pooled_windows"] = present
            self._weigh(memory + 1, present, "pooled_match_permille", "pooled_lag_margin_permille")

    def _weigh(self, windows: int, present: int, match: str, margin: str) -> int:
        """Record the best correlation and by how much late EMG beats timely EMG. Return the best lag."""
        best = self._space.scratch
        _best_of(best, self._curves, _LAGS, windows, self._newest, self._slots)
        peak = largest(best, 0, _LAGS)
        late = best[largest(best, 0, _REACH + 1 - limits.LAG_FROM_POINTS)]
        timely = best[largest(best, _REACH, _LAGS)]
        self._space[match] = (best[peak] // present + 500) // 1000
        self._space[margin] = ((late - timely) // present + 500) // 1000
        return int(peak)

    def _correlate(self, first: int) -> None:
        space = self._space
        motion, muscle = space.scratch, space.rows[ACTIVITY_ROW]
        space.pause()
        floor = self._linear(motion, muscle)
        comb(muscle, muscle, 124, 2, 0)
        _onsets(muscle, _MUSCLE_FLOOR)
        _onsets(motion, floor)
        self._curve(self._curves, first)
        _onsets(motion, self._angular(motion))
        self._curve(self._curves, first + _LAGS)

    def _linear(self, motion: memoryview, activity: memoryview) -> int:
        """Fill `motion` with the distance from what was read while the muscle was quiet. Return its floor."""
        space = self._space
        quiet = space.rows[3]
        _quietness(quiet, activity, (total(activity, ROW) + 64) >> 7)
        normalise(quiet, quiet, ROW, total(quiet, ROW))
        length = norm(space.points, 3 * ROW) + _LINEAR_FLOOR
        normalise(motion, space.points, 3 * ROW, length)
        for axis in range(3):
            row = space.rows[axis]
            offset(row, row, ROW, -((dot(row, quiet, ROW, 0) + UNIT // 2) // UNIT))
        lengths(motion, motion, ROW)
        comb(motion, motion, 124, 2, 0)
        return int(muldiv(_LINEAR_FLOOR, UNIT, length))

    def _angular(self, motion: memoryview) -> int:
        space = self._space
        space.pause()
        slope(motion, space.axes[3])
        space.keep(0, 3, 124)
        length = norm(motion, 3 * ROW) + _ANGULAR_FLOOR
        normalise(motion, motion, 3 * ROW, length)
        lengths(motion, motion, 124)
        return int(muldiv(_ANGULAR_FLOOR, UNIT, length))

    def _curve(self, curves: array, first: int) -> None:
        motion, muscle = self._space.scratch, self._space.rows[ACTIVITY_ROW]
        self._space.pause()
        for lag in range(_REACH + 1):
            curves[first + _REACH + lag] = dot(muscle, motion, _COUNT - lag, lag) >> 10
            curves[first + _REACH - lag] = dot(motion, muscle, _COUNT - lag, lag) >> 10


def _onsets(row: memoryview, floor: int) -> None:
    rise(row, 124, limits.LEAD_RISE_POINTS)
    normalise(row, row, _COUNT, norm(row, _COUNT) + floor + 1)
