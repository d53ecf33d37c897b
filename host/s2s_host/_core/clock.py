"""Time bases: the period of a clock, and a steady clock in place of a faulty one."""

from dataclasses import replace

import numpy as np

from s2s_host._core.signals import Floats, Signals

RESTART_S = 0.25  # a smaller step back is samples out of order, and the clock soon catches up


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
