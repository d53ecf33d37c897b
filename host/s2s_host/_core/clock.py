"""Time bases: the period of a clock, and a steady clock in place of a faulty one."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.blocks import chunks, from_blocks
from s2s_host._core.signals import Floats, Signals

RESTART_S = 0.25  # a smaller step back is samples out of order, and the clock soon catches up
_LATEST_S = 1e12
_HELD_ROWS = 4096  # few, since a search of the clock makes a whole block


def _steps(t: Floats) -> Iterator[Floats]:
    """`np.diff(t)`, a chunk at a time."""
    return (np.diff(t[chunk]) for chunk in chunks(len(t), overlap=1))


def rows_before(t: Floats, is_wanted: Callable[[Floats], NDArray[np.bool_]]) -> NDArray[np.intp]:
    """The rows from which the clock takes a step of some kind: `np.flatnonzero(is_wanted(np.diff(t)))`."""
    with np.errstate(invalid="ignore", over="ignore"):  # a faulty clock need not be finite
        found = [chunk.start + np.flatnonzero(is_wanted(np.diff(t[chunk]))) for chunk in chunks(len(t), 1)]
    return np.concatenate([np.zeros(0, np.intp), *found])


def tick_s(t: Floats, at_least_s: float) -> float:
    """The median of the clock's steps forward, or `at_least_s` if that is more.

    A count shows that most steps are shorter, so only a slow clock has all of its steps sorted.
    """
    forward = longer = 0
    for steps in _steps(t):
        forward += int(np.count_nonzero(steps > 0))
        longer += int(np.count_nonzero(steps > at_least_s))
    if not longer or 2 * longer < forward:
        return at_least_s
    return max(at_least_s, float(np.median(np.concatenate([steps[steps > 0] for steps in _steps(t)]))))


def period_s(t: Floats) -> float:
    """The usual time from one sample to the next, even if they came in bursts."""
    longest_s, total_s, count = 2 * tick_s(t, at_least_s=0.05), 0.0, 0
    for steps in _steps(t):
        usual = steps[(steps >= 0) & (steps <= longest_s)]
        total_s, count = total_s + float(usual.sum()), count + len(usual)
    return total_s / count if count else 0.0


def steady_clock(t: Floats) -> Floats:
    """A clock that is finite and never steps back: `t` itself, if it is one. It runs on across a restart."""
    least_step_s = 0.0
    for chunk in chunks(len(t)):
        part = t[max(chunk.start - 1, 0) : chunk.stop]
        if not (np.abs(part) < _LATEST_S).all():
            return _restarted(t[:])
        least_step_s = np.diff(part).min(initial=least_step_s)
    if least_step_s < -RESTART_S:
        return _restarted(t[:])
    return _held(t) if least_step_s < 0 else t


def _held(t: Floats) -> Floats:
    """The clock, standing still wherever it is behind its latest reading."""
    if isinstance(t, np.ndarray):
        return np.maximum.accumulate(t)
    parts = list(chunks(len(t), rows_each=_HELD_ROWS))
    before = np.maximum.accumulate([-np.inf, *(t[part].max() for part in parts)])
    lengths = (part.stop - part.start for part in parts)
    return from_blocks(lengths, (), lambda n: np.maximum(np.maximum.accumulate(t[parts[n]]), before[n]))


def _restarted(t: Floats) -> Floats:
    """Mends a clock that has wild stamps or restarts."""
    known = np.abs(t) < _LATEST_S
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
