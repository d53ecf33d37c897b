"""Cuts a recording into windows and judges them, whatever its clock does."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from s2s_host._core.blocks import chunks
from s2s_host._core.clock import period_s, rows_before
from s2s_host._core.recording import Window
from s2s_host._core.signals import Floats, Signals
from s2s_host._laws import emg_alone
from s2s_host._laws.lawset import LawSet
from s2s_host._laws.sequence import WINDOW_S, Sequence

_ROUNDING_S = 1e-6  # keeps a sample on a window's edge in the later window


def cut(t: Floats) -> Iterator[tuple[float, float]]:
    """The start and stop of each window on a steady clock. Every sample is in exactly one.

    Windows start afresh after a gap as long as one. A tail under half a window joins the window before it.
    """
    if not len(t):
        return
    period = period_s(t)
    breaks = rows_before(t, lambda steps: steps > max(WINDOW_S, 3 * period)) + 1
    for run in np.split(t, breaks):
        first, end = float(run[0]), float(run[-1]) + max(min(period, WINDOW_S), 1e-3)
        last = max(1, round((end - first) / WINDOW_S)) - 1
        yield from pairwise([*_starts(run, last), end])


def _starts(run: Floats, last: int) -> Iterator[float]:
    """Of those windows, numbered from 0 to `last`, that hold a sample."""
    first, before = float(run[0]), -1.0
    for chunk in chunks(len(run)):
        t = run[chunk]
        places = np.minimum(np.floor((t - first + _ROUNDING_S) / WINDOW_S), last)
        rows, before = np.flatnonzero(np.diff(places, prepend=before)), places[-1]
        # An edge never passes the sample that opens its window, so a search by time finds the same rows.
        yield from np.minimum(np.round(first + places[rows] * WINDOW_S, 9), t[rows]).tolist()


def judge(
    laws: LawSet,
    signals: Signals,
    steady: Signals,
    edges: Iterable[tuple[float, float]],
    segment: str,
    domain: str | None,
) -> list[Window]:
    """Rows are found on the steady clocks and judged on their own, so a step back rejects its window."""
    sequence, windows = Sequence(laws), []
    for start_s, stop_s in edges:
        rows = _rows(steady.t, start_s, stop_s)
        emg_rows = range(0) if steady.emg is None else _rows(steady.emg.t, start_s, stop_s)
        part = signals.at(rows, emg_rows)
        if part.emg is not None and not signals.has_imu:
            verdict = emg_alone.judge(laws, part.emg, segment)
        else:
            verdict = sequence.judge(part, segment, domain)
        windows.append(Window(start_s, stop_s, verdict, rows, emg_rows))
    return windows


def _rows(t: Floats, start_s: float, stop_s: float) -> range:
    return range(*np.searchsorted(t, (start_s, stop_s)).tolist())
