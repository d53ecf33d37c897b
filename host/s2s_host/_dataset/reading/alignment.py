"""Brings sensors with clocks of their own onto the accelerometer's."""

import numpy as np

from s2s_host._dataset.reading.request import flag
from s2s_host._dataset.reading.tracks import Track
from s2s_host._signals import Floats

_LONGEST_BRIDGE_S = 0.1


def times_on(accel: Track, other: Track, role: str, notes: list[str]) -> Floats:
    """The other track's times, in seconds from the accelerometer's first sample."""
    ours, theirs = accel.clock, other.clock
    if ours.origin_ns is None or theirs.origin_ns is None:
        if other.layout is not accel.layout:
            notes.append(f"{role} shares no clock with the accelerometer, and is taken to start with it")
        return theirs.t
    offset_s = (theirs.origin_ns - ours.origin_ns) / 1e9
    t = theirs.t + offset_s if offset_s else theirs.t
    if t.min() > ours.t.max() or t.max() < ours.t.min():
        raise ValueError(
            f"{other.layout.table.path}: its {role} starts {offset_s:+.6g} s from the accelerometer in "
            f"{accel.layout.table.path}, so they do not overlap. If they did start together, "
            f"give {flag('emg_rate_hz' if role == 'emg' else 'rate_hz')} to set the clocks aside"
        )
    return t


def resampled(accel: Track, other: Track, role: str, notes: list[str]) -> tuple[Floats, slice]:
    """The other track at each of the accelerometer's samples, and the rows during which both were running."""
    t, wanted = times_on(accel, other, role, notes), accel.clock.t
    period_s = 1 / other.clock.rate_hz
    if t is wanted or (len(t) == len(wanted) and np.abs(t - wanted).max() < period_s / 1000):
        return other.values, slice(0, len(t))
    reached = np.maximum.accumulate(t)
    forward = np.concatenate(([True], t[1:] > reached[:-1]))
    known, values = t[forward], other.values[forward]
    result = np.empty((len(wanted), 3))
    for axis in range(3):
        result[:, axis] = np.interp(wanted, known, values[:, axis])
    notes.append(f"{role} has its own clock, and was interpolated at the accelerometer's times")

    # Interpolation must not paper over a gap, or over a stretch that the clock went through twice.
    gaps = np.flatnonzero(np.diff(known) > max(_LONGEST_BRIDGE_S, 3 * period_s))
    backs = np.flatnonzero(np.diff(t) < 0)
    starts = np.sort(np.concatenate((known[gaps], t[backs + 1] - period_s / 2)))
    stops = np.sort(np.concatenate((known[gaps + 1], reached[backs] + period_s / 2)))
    if len(starts):
        result[np.searchsorted(starts, wanted, "left") > np.searchsorted(stops, wanted, "right")] = np.nan
        notes.append(f"{role} is NaN where its clock has gaps ({len(gaps)}) or steps back ({len(backs)})")

    inside = np.flatnonzero((wanted >= known[0] - period_s) & (wanted <= known[-1] + period_s))
    if len(inside) < 2:
        raise ValueError(
            f"{other.layout.table.path}: its {role} overlaps the accelerometer for under two samples"
        )
    rows = slice(int(inside[0]), int(inside[-1]) + 1)
    if outside := len(wanted) - (rows.stop - rows.start):
        notes.append(f"accelerometer samples from before or after the {role} ran, left out: {outside}")
    return result, rows
