"""Mends one sensor's clock. No sample's value changes: rows are dropped, reordered or stamped anew."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.clock import RESTART_S, period_s, steady_clock
from s2s_host._core.signals import Floats
from s2s_host._io.bursts import respaced

Rows = NDArray[np.intp]
Retimed = tuple[Rows, Floats]  # the rows that are kept, in their new order, and their new times

_NEIGHBOURS = 10  # rows to each side of a step back, which show whether it lasts


def retimed(t: Floats, values: Floats, repairs: Sequence[str]) -> Retimed:
    rows = np.arange(len(t))
    for name in repairs:
        kept, t = REPAIRS[name](t, values[rows])
        rows = rows[kept]
    return rows, t


def repairs_for(t: Floats, values: Floats) -> list[str]:
    """The names of the repairs that this clock needs, in the order in which to make them."""
    needed = []
    for name, is_needed in (
        ("drop-repeated-rows", _has_repeated_rows),
        ("sort-rows", _is_smoother_sorted),
        ("run-on", lambda t, _: not (np.diff(t) >= 0).all()),
        ("space-packets", lambda t, values: (np.diff(t) == 0).any() or respaced(t, values) is not None),
    ):
        if is_needed(t, values):
            needed.append(name)
            rows, t = REPAIRS[name](t, values)
            values = values[rows]
    return needed


def _first_copies(t: Floats, values: Floats) -> Retimed:
    rows = np.sort(np.unique(np.column_stack((t, values)), axis=0, return_index=True)[1])
    return rows, t[rows]


def _has_repeated_rows(t: Floats, values: Floats) -> bool:
    """A slow or still sensor repeats its values within a packet too, but then as often between packets."""
    repeated_stamps, moves_on = len(t) - len(np.unique(t)), np.diff(t) != 0
    if not repeated_stamps or not moves_on.any():
        return False
    held_share = (values[1:] == values[:-1]).all(axis=1)[moves_on].mean()
    return bool((len(t) - len(_first_copies(t, values)[0])) / repeated_stamps > 2 * held_share)


def _sorted_rows(t: Floats, values: Floats) -> Retimed:
    rows = np.argsort(t, kind="stable")
    return rows, t[rows]


def _is_smoother_sorted(t: Floats, values: Floats) -> bool:
    """Late rows have true stamps. If it is the stamps that are wrong, sorting jumbles the motion."""
    if not -RESTART_S <= np.diff(t).min(initial=0) < 0 or _lasting_steps_back(t).any():
        return False
    before, after = (
        np.nansum(np.diff(one, axis=0) ** 2) for one in (values, values[_sorted_rows(t, values)[0]])
    )
    return bool(after < before)


def _run_on(t: Floats, values: Floats) -> Retimed:
    """Counts on from each restart or lasting step back. Stamps that are merely out of order are sorted."""
    if not np.diff(t).min(initial=0) >= -RESTART_S:
        t = steady_clock(t)
    return np.arange(len(t)), np.sort(t + _lasting_steps_back(t).cumsum())


def _lasting_steps_back(t: Floats) -> Floats:
    """By how much the clock was put back at each row."""
    delays, moved = t - period_s(t) * np.arange(len(t)), np.zeros(len(t))
    for row in np.flatnonzero(np.diff(t) < 0) + 1:
        before, after = delays[max(0, row - _NEIGHBOURS) : row], delays[row : row + _NEIGHBOURS]
        step_s = delays[row - 1] - delays[row]
        moved[row] = step_s if np.median(before) - np.median(after) > step_s / 2 else 0.0
    return moved


def _spaced(t: Floats, values: Floats) -> Retimed:
    """Samples that share a packet's stamp are spread evenly up to it, and never across a gap before it."""
    rows = np.arange(len(t))
    if packets := respaced(t, values):
        return rows, packets.t
    lasts = np.flatnonzero(np.diff(t, append=np.inf) > 0)
    period, counts = period_s(t), np.diff(lasts, prepend=-1)
    steps = np.minimum(np.diff(t[lasts], prepend=-np.inf) / counts, period)
    return rows, t - (np.repeat(lasts, counts) - rows) * np.repeat(steps, counts)


# Stored records name these, so the meaning of one never changes.
REPAIRS: dict[str, Callable[[Floats, Floats], Retimed]] = {
    "drop-repeated-rows": _first_copies,
    "sort-rows": _sorted_rows,
    "run-on": _run_on,
    "space-packets": _spaced,
}
