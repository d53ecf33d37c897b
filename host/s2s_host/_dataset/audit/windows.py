"""Cuts a recording into windows and judges them, whatever its clock does."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from s2s_host._dataset.model import Span
from s2s_host._reference.sequence import WINDOW_S, Sequence
from s2s_host._signals import Emg, Floats, Signals

RESTART_S = 0.25  # a smaller step back is samples out of order, and the clock soon catches up
_ROUNDING_S = 1e-6  # keeps a sample on a window's edge in the later window


def period_s(t: Floats) -> float:
    """The usual time from one sample to the next, even if they came in bursts."""
    steps = np.diff(t)
    steps = steps[steps >= 0]
    if not steps.any():
        return 0.0
    return float(steps[steps <= max(0.1, 2 * np.median(steps[steps > 0]))].mean())


def steady_clock(t: Floats) -> Floats:
    """A clock that is finite and never steps back: `t` itself, if it is one. It runs on across a restart."""
    known = np.abs(t) < 1e12
    if known.all() and not (t[1:] < t[:-1]).any():
        return t
    t = np.where(known, t, np.nan)
    before, after = t[1:-1] - t[:-2], t[2:] - t[1:-1]
    # One wild stamp is neither a restart nor a gap.
    known[1:-1] &= ~((np.minimum(before, after) < -RESTART_S) & (np.abs(before + after) < RESTART_S))
    if not known.any():
        return np.zeros(len(t))
    t = np.interp(np.arange(len(t)), np.flatnonzero(known), t[known])
    steps = np.diff(t, prepend=t[0])
    return np.maximum.accumulate(t + np.where(steps < -RESTART_S, period_s(t) - steps, 0).cumsum())


def steadied(signals: Signals) -> Signals:
    """The same samples on steady clocks: `signals` itself, if nothing needs mending."""
    t, emg = steady_clock(signals.t), signals.emg
    if emg is not None and (emg_t := steady_clock(emg.t)) is not emg.t:
        emg = replace(emg, t=emg_t)
    return signals if t is signals.t and emg is signals.emg else replace(signals, t=t, emg=emg)


def cut(t: Floats) -> Iterator[tuple[float, float]]:
    """The start and stop of each window on a steady clock. Every sample is in exactly one.

    Windows start afresh after a gap as long as one. A tail under half a window joins the window before it.
    """
    if not len(t):
        return
    period = period_s(t)
    breaks = np.flatnonzero(np.diff(t) > max(WINDOW_S, 3 * period)) + 1
    for run in np.split(t, breaks):
        first, end = float(run[0]), float(run[-1]) + max(min(period, WINDOW_S), 1e-3)
        last = max(1, round((end - first) / WINDOW_S)) - 1
        places = np.minimum(np.floor((run - first + _ROUNDING_S) / WINDOW_S), last)
        rows = np.flatnonzero(np.diff(places, prepend=-1))
        # An edge never passes the sample that opens its window, so a search by time finds the same rows.
        starts = np.minimum(np.round(first + places[rows] * WINDOW_S, 9), run[rows])
        yield from pairwise([*starts.tolist(), end])


def judge(
    signals: Signals,
    steady: Signals,
    edges: list[tuple[float, float]],
    segment: str,
    domain: str | None,
) -> list[Span]:
    """Rows are found on the steady clocks and judged on their own, so a step back rejects its window."""
    sequence, spans = Sequence(), []
    for start_s, stop_s in edges:
        rows, emg = _rows(steady.t, start_s, stop_s), None
        if signals.emg is not None and steady.emg is not None:
            emg_rows = _rows(steady.emg.t, start_s, stop_s)
            if emg_rows.stop > emg_rows.start:
                emg = Emg(signals.emg.t[emg_rows], signals.emg.channels[emg_rows], signals.emg.kind)
        gyro = None if signals.gyro is None else signals.gyro[rows]
        window = Signals(signals.t[rows], signals.accel[rows], gyro, emg)
        spans.append(Span(start_s, stop_s, sequence.judge(window, segment, domain)))
    return spans


def _rows(t: Floats, start_s: float, stop_s: float) -> slice:
    return slice(*np.searchsorted(t, (start_s, stop_s)))
