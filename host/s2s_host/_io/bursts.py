"""Rebuilds the time of each sample from stamps that many samples share, exactly or nearly.

A sensor samples evenly, so time is a straight line in the row number. The stamps are points near that line:
a packet's is the arrival of its last sample, and a coarse clock's is the time of its first. The line is drawn
through their means over a few seconds each, so it follows drift, and it is broken where samples were lost.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from s2s_host._core.signals import Floats

Rows = NDArray[np.intp]

_LEAST_SHARED = 0.45  # of the steps; pairs of samples make it a half
_COARSE_TICKS_S = (0.1, 1.0, 10.0, 60.0)
_LONGEST_TICK_S = 61.0
# Stamps that differ within a burst could be true times, from a logger that pauses between captures.
# So the bursts must be (at most this many seconds apart, and this many times denser than the mean).
_ARRIVALS = ((0.3, 3.0), (2.0, 20.0))
_LOSS = 0.6  # of a burst's length; a smaller delay is taken for jitter
_CATCH_UP_S, _CATCH_UP_BURSTS = 1.0, (5, 64)  # within this, late bursts catch up; lost ones never do
_KNOT_S = 3.0
_FIRST_ROWS = 200_000  # that are looked at before the work is spent on a long recording


class Respaced(NamedTuple):
    t: Floats
    period_s: float
    burst_s: float  # the usual time from one burst to the next


def respaced(t: Floats, values: Floats) -> Respaced | None:
    """None unless the stamps come in bursts. Rows whose `values` are copies are no burst."""
    if len(t) > _FIRST_ROWS and _burst_starts(np.diff(t[:_FIRST_ROWS])) is None:
        return None
    steps = np.diff(t)
    if (firsts := _burst_starts(steps)) is None or _are_copies(steps == 0, values):
        return None
    ends = np.append(firsts[1:], len(t))
    intervals = np.diff(t[firsts])
    burst_s = float(np.median(intervals))
    is_coarse = any(abs(burst_s - tick) < 1e-4 for tick in _COARSE_TICKS_S) and bool(
        (t[firsts] == t[ends - 1]).all()
    )
    rows = firsts if is_coarse else ends - 1
    counts, intervals = np.diff(rows), np.diff(t[rows])
    rough_s = float(np.median(intervals / counts))
    if rough_s <= 0:
        return None
    # A coarse clock's first tick began before the recording did, so it says nothing of the rate.
    usual = (intervals > 0) & (intervals < counts * rough_s + 2 * burst_s)
    usual[0] &= not is_coarse
    period_s = float(intervals[usual].sum() / counts[usual].sum()) if usual.any() else rough_s
    breaks = _breaks(t[rows] - rows * period_s, intervals, burst_s, is_coarse)
    usual = ~breaks
    if is_coarse:
        usual &= np.append(False, ~breaks[:-1])
    period_s = float(intervals[usual].sum() / counts[usual].sum()) if intervals[usual].any() else period_s

    even = np.empty(len(t))
    for start, stop in pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(rows)]):
        anchors = rows[start + (is_coarse and stop - start > 1) : stop]
        first, end = firsts[start], ends[stop - 1]
        even[first:end] = _line(np.arange(first, end), anchors, t[anchors], period_s, burst_s)
        if first and steps[first - 1] > 0:  # a clock that ran forward must not be made to step back
            even[first:end] += max(0.0, even[first - 1] + period_s - even[first])
    return Respaced(even, period_s, burst_s)


def _burst_starts(steps: Floats) -> Rows | None:
    if len(steps) < 16:
        return None
    if np.mean(steps == 0) >= _LEAST_SHARED:
        parting, longest_s = steps != 0, _LONGEST_TICK_S
    else:
        parting, longest_s = np.ones(len(steps), bool), 0.0
    within = steps[(steps >= 0) & (steps <= _ARRIVALS[-1][0])]
    if len(within) and (mean_s := float(within.mean())) > 0:
        density = mean_s / max(float(np.median(within)), 1e-12)
        if allowed := [apart_s for apart_s, least in _ARRIVALS if density >= least]:
            parting, longest_s = (steps > mean_s) | (steps < 0), max(longest_s, *allowed)
    firsts = np.append(0, np.flatnonzero(parting) + 1)
    if not longest_s or len(firsts) < 3:
        return None
    intervals = np.diff(np.append(0, steps.cumsum())[firsts])
    return firsts if 0 < np.median(intervals) <= longest_s else None


def _are_copies(is_repeat: NDArray[np.bool_], values: Floats) -> bool:
    """Whether values repeat along with the stamp. A slow sensor's held value repeats without it too."""
    if not is_repeat.any():
        return False
    same = np.asarray((values[1:] == values[:-1]).all(axis=1))
    return bool(same[is_repeat].mean() > max(0.5, 2 * same[~is_repeat].mean()))


def _breaks(delays: Floats, intervals: Floats, burst_s: float, is_coarse: bool) -> NDArray[np.bool_]:
    """For each pair of bursts in a row, whether samples were lost between them or the clock stepped back."""
    reach = int(np.clip(_CATCH_UP_S / burst_s, *_CATCH_UP_BURSTS))
    least = sliding_window_view(np.pad(delays, reach - 1, "edge"), reach).min(axis=1)
    lasting = least[reach:] - least[: len(intervals)]
    breaks = (np.minimum(lasting, np.diff(delays)) > _LOSS * burst_s) | (intervals < 0)
    if is_coarse:  # a tick that recording began or resumed in holds only some of its samples
        skips = np.abs(intervals - burst_s) > burst_s / 2
        beside = np.append(True, skips[:-1])
        breaks = skips | (breaks & ~beside)
    return np.asarray(breaks)


def _line(rows: Rows, anchors: Rows, stamps: Floats, period_s: float, burst_s: float) -> Floats:
    size = max(1, round(_KNOT_S / burst_s))
    starts = np.arange(max(1, len(anchors) // size)) * size
    sizes = np.diff(starts, append=len(anchors))
    knots = np.add.reduceat(anchors, starts) / sizes
    delays = np.add.reduceat(stamps, starts) / sizes - knots * period_s
    return np.asarray(rows * period_s + np.interp(rows, knots, delays))
