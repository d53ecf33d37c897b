"""Reads the chosen columns of one file, each sensor with its own clock, in the file's units."""

from dataclasses import dataclass

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._io import clocks
from s2s_host._io.clocks import Clock
from s2s_host._io.columns import column_named, listing
from s2s_host._io.layouts import Layout
from s2s_host._io.names import Column
from s2s_host._io.request import Overrides, flag


@dataclass(frozen=True)
class Track:
    layout: Layout
    columns: tuple[Column, ...]
    clock: Clock
    values: Floats


@dataclass(frozen=True)
class _Timing:
    column: Column | None  # a time, or with a rate a counter
    rate_hz: float | None


def read_tracks(
    layout: Layout, chosen: dict[str, tuple[Column, ...]], overrides: Overrides, notes: list[str]
) -> dict[str, Track]:
    layout.table = layout.table.with_decimal(overrides.decimal)
    timings = _timings(layout, chosen, overrides, notes)
    stamps = list({timing.column: None for timing in timings.values() if timing.column})
    groups = [*chosen.values(), *((column,) for column in stamps)]
    arrays = layout.table.read(
        [[column.index for column in group] for group in groups], {column.index for column in stamps}, notes
    )
    ticks = {column: array[:, 0] for column, array in zip(stamps, arrays[len(chosen) :], strict=True)}

    tracks: dict[str, Track] = {}
    shared: dict[_Timing, Clock] = {}
    for (role, columns), values in zip(chosen.items(), arrays, strict=False):
        timing = timings[role]
        raw = ticks[timing.column] if timing.column else None
        rows = _rows(values, None if timing.rate_hz else raw, role, notes)
        if rows is not None:
            values, raw = values[rows], None if raw is None else raw[rows]
        if len(values) < 2:
            hint = "" if role == "accel" else f". Give none for {flag(f'{role}_columns')} to do without"
            raise ValueError(f"{layout.table.path} holds fewer than two samples of {role}{hint}")
        if rows is None and timing in shared:
            clock = shared[timing]
        elif timing.column and raw is not None and not timing.rate_hz:
            kind = "emg" if role == "emg" else "imu"
            clock = clocks.from_column(layout, timing.column, raw, kind, overrides.time_unit, notes)
        else:
            counter = (timing.column, raw) if timing.column and raw is not None else None
            clock = clocks.from_rate(len(values), timing.rate_hz or 0, counter, notes)
        if rows is None:
            shared[timing] = clock
        tracks[role] = Track(layout, columns, clock, values)
    return tracks


def _timings(
    layout: Layout, chosen: dict[str, tuple[Column, ...]], overrides: Overrides, notes: list[str]
) -> dict[str, _Timing]:
    path, times = layout.table.path, clocks.usable(layout, "time")
    named = column_named(layout, overrides.time_column) if overrides.time_column else None
    if overrides.time_column and not named and "accel" in chosen:
        raise ValueError(f"{path} lacks the column that {flag('time_column')} names: {listing(layout)}")
    counter = next(iter(clocks.usable(layout, "counter")), None)
    timings: dict[str, _Timing] = {}
    stated: dict[str, _Timing] = {}
    for role, columns in chosen.items():
        keyword = "emg_rate_hz" if role == "emg" else "rate_hz"
        time = named or clocks.time_column_for(columns[0], layout, times)
        given_hz = getattr(overrides, keyword)
        if len({column.rate_hz for column in columns}) > 1:
            raise ValueError(
                f"{path}: its {role} columns differ in rate. Choose with {flag(f'{role}_columns')}"
            )
        stated[role] = _Timing(time, None if time else columns[0].rate_hz or layout.rate_hz)
        if role == "emg" and stated[role] == stated.get("accel"):
            given_hz = given_hz or overrides.rate_hz  # they share their rows
        if time and not given_hz:
            timings[role] = stated[role]
        elif rate_hz := given_hz or stated[role].rate_hz:
            timings[role] = _Timing(counter, rate_hz)
            if not counter:
                notes.append("timed by the rate alone, so lost samples and pauses between bursts cannot show")
        else:
            raise ValueError(
                f"{path} has no time column that holds numbers or ISO dates, and states no sampling rate. "
                f"Give {flag(keyword)}, or name a column with {flag('time_column')}"
            )
    return timings


def _rows(values: Floats, times: Floats | None, role: str, notes: list[str]) -> np.ndarray | None:
    """Which rows hold a sample of this sensor, or None for all. A sample that is merely NaN counts."""
    keep: np.ndarray = np.ones(len(values), bool)
    if np.isnan(values[:, 0]).any():
        filled = np.asarray(~np.isnan(values).all(axis=1))
        at = np.flatnonzero(filled)
        if len(at) < 2 or np.median(np.diff(at)) > 1:
            keep = filled
            notes.append(f"{role} fills only some of the rows, so the others are not its samples")
        elif times is None:
            keep[at[-1] + 1 :] = False  # a slower sensor's column ends sooner
            if not keep[-1]:
                notes.append(f"{role} ends after {at[-1] + 1} of the {len(keep)} rows")
        else:
            keep = filled | np.isfinite(times)
    if times is not None and (untimed := np.count_nonzero(keep & ~np.isfinite(times))):
        notes.append(f"rows without a time, left out: {untimed}")
        keep &= np.isfinite(times)
    return None if keep.all() else keep


# Brings sensors with clocks of their own onto the accelerometer's.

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
