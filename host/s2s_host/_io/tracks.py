"""Reads each sensor's columns with a clock of their own, and brings the sensors onto the accelerometer's."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._io.clocks import (
    Clock,
    clock_from_column,
    clock_from_rate,
    is_too_coarse,
    runs_backward,
    spaced_out,
)
from s2s_host._io.dates import Dates, holds_dates
from s2s_host._io.layouts import Column, Layout
from s2s_host._io.parts import by_part
from s2s_host._io.request import UNITS, Overrides, flag
from s2s_host._io.table import Batch, Table
from s2s_host._io.time_columns import Timing, choose_timings, rate_keyword

_LONGEST_BRIDGE_S = 0.1  # a longer gap is not interpolated


@dataclass(frozen=True)
class Track:
    layout: Layout
    columns: tuple[Column, ...]
    clock: Clock
    values: Floats
    labels: Floats | None = None  # each sample's, as a number that stands for it


Converter = Callable[[Floats | list[str]], Floats]


def read_tracks(
    layout: Layout,
    chosen: dict[str, tuple[Column, ...]],
    overrides: Overrides,
    notes: list[str],
    converters: Mapping[int, Converter],
    label: Column | None,
) -> dict[str, Track]:
    """A track for each role that `chosen` gives columns for. The file is read once.

    `converters` turns the cells of further columns into numbers, and `label` is one of those.
    """
    layout.table = layout.table.with_decimal(overrides.decimal)
    if layout.table.parts:
        return _read_parts(layout, chosen, overrides, notes, converters, label)
    timings = choose_timings(layout, chosen, overrides, notes)
    clocks = {timing.column for timing in timings.values() if timing.column}
    dates = {column: Dates() for column in clocks if holds_dates(layout.table, column.index)}
    sensors, ticks_of, codes = _read(layout, chosen, clocks, dates, converters, label, notes)

    tracks: dict[str, Track] = {}
    shared: dict[Timing, Clock] = {}  # Sensors that fill every row need only one copy of their times.
    for role, columns in chosen.items():
        timing = column, rate_hz = timings[role]
        values, ticks, labels = sensors[role], ticks_of[column] if column else None, codes
        rows = _sample_rows(values, None if rate_hz else ticks, role, notes)
        if rows is not None:
            values, ticks, labels = values[rows], _at(ticks, rows), _at(labels, rows)
        if len(values) < 2:
            hint = f". Give none for {flag(f'{role}_columns')} to do without" if tracks else ""
            raise ValueError(f"{layout.table.path} holds fewer than two samples of {role}{hint}")
        if column and ticks is not None and runs_backward(ticks):
            notes.append(
                f"the rows are in reverse order of {column.name}, newest first, and were turned round"
            )
            values, ticks, labels = values[::-1].copy(), ticks[::-1], _at(labels, slice(None, None, -1))
        if rows is None and timing in shared:
            clock = shared[timing]
        elif column and ticks is not None and not rate_hz:
            clock = clock_from_column(
                layout, column, ticks, dates.get(column), role, overrides.time_unit, notes
            )
            clock = spaced_out(clock, values, notes)
            if is_too_coarse(clock):
                raise ValueError(
                    f"{layout.table.path}: the time in {clock.label!r} is too coarse to rebuild, with "
                    f"{len(np.unique(clock.t))} values in all. Give {flag(rate_keyword(role))}"
                )
        else:
            clock = clock_from_rate(len(values), rate_hz or 0, column, ticks, notes)
        if rows is None:
            shared[timing] = clock
        tracks[role] = Track(layout, columns, clock, values, labels)
    return tracks


def _at(values: Floats | None, rows: np.ndarray | slice) -> Floats | None:
    return None if values is None else values[rows]


def _read(
    layout: Layout,
    chosen: dict[str, tuple[Column, ...]],
    clocks: set[Column],
    dates: dict[Column, Dates],
    converters: Mapping[int, Converter],
    label: Column | None,
    notes: list[str],
) -> tuple[dict[str, Floats], dict[Column, Floats], Floats | None]:
    """Every row of each sensor, of each clock and of the labels."""
    wanted = [index for column in clocks for index in (column.index, column.partner) if index is not None]
    if label and label.index in wanted:
        raise ValueError(
            f"{layout.table.path}: {label.name} times the samples, so it cannot hold their labels. "
            f"Name another column, or none, with {flag('label_column')}"
        )
    converters = {index: convert for index, convert in converters.items() if index not in wanted}
    for column, reader in dates.items():
        converters[column.index] = reader.encode
        if column.partner is not None:
            converters[column.partner] = reader.encode_days
    indices = sorted({*wanted, *([label.index] if label else [])})
    groups = [[column.index for column in columns] for columns in chosen.values()]
    if both := sorted({index for group in groups for index in group} & set(converters)):
        raise ValueError(f"{layout.table.path}: {layout.columns[both[0]].name} holds dates, and is no sensor")
    arrays = _converting(layout.table, converters).read(groups + [[n] for n in indices], set(wanted), notes)
    singles = {index: array[:, 0] for index, array in zip(indices, arrays[len(groups) :], strict=True)}
    ticks_of = {}
    for column in sorted(clocks, key=lambda column: column.index):
        ticks = singles[column.index]
        if column.partner is not None:
            unit = layout.columns[column.partner].unit
            ticks = ticks + singles[column.partner] * UNITS["time"].get(unit or "", 1.0)
        if column in dates:
            known = np.isfinite(ticks)
            ticks[known] = dates[column].seconds(ticks[known], column.name, notes)
        ticks_of[column] = ticks
    return dict(zip(chosen, arrays, strict=False)), ticks_of, singles[label.index] if label else None


def _read_parts(
    layout: Layout,
    chosen: dict[str, tuple[Column, ...]],
    overrides: Overrides,
    notes: list[str],
    converters: Mapping[int, Converter],
    label: Column | None,
) -> dict[str, Track]:
    """Each sheet or stream of a file has rows and clocks of its own."""
    tracks: dict[str, Track] = {}
    for part, alone, here in by_part(layout, chosen):
        own = {index: convert for index, convert in converters.items() if index in part}
        tracks |= read_tracks(
            alone, here, overrides, notes, own, label if label and label.index in part else None
        )
    if label and all(track.labels is None for track in tracks.values()):
        notes.append(f"the labels in {label.name} were not read: they share no rows with a sensor")
    return {role: replace(track, layout=layout) for role, track in tracks.items()}


def _converting(table: Table, converters: Mapping[int, Converter]) -> Table:
    """The table, with each of these columns passed through its converter whenever any column is read."""

    def batches(_: Table, indices: list[int], notes: list[str]) -> Iterator[Batch]:
        for lines, columns in table.batches(table, sorted({*indices, *converters}), notes):
            converted = {index: convert(columns[index]) for index, convert in converters.items()}
            for index, numbers in converted.items():
                if isinstance(cells := columns[index], list) and np.isinf(numbers).any():
                    row = int(np.isinf(numbers).argmax())
                    name = repr(table.header[index]) if table.header else index + 1
                    raise ValueError(
                        f"{table.path}, line {lines[row]}: {cells[row][:40]!r} in column {name} is not a time"
                    )
            yield Batch(lines, {**columns, **converted})

    return replace(table, batches=batches)


def _sample_rows(values: Floats, ticks: Floats | None, role: str, notes: list[str]) -> np.ndarray | None:
    """Which rows hold a sample of this sensor, or None for all. A sample that is merely NaN counts."""
    keep: np.ndarray = np.ones(len(values), bool)
    if np.isnan(values[:, 0]).any():
        filled = np.asarray(~np.isnan(values).all(axis=1))
        at = np.flatnonzero(filled)
        if len(at) < 2 or np.median(np.diff(at)) > 1:
            keep = filled
            notes.append(f"{role} fills only some of the rows, so the others are not its samples")
        elif ticks is None:
            keep[at[-1] + 1 :] = False  # a slower sensor's column ends sooner
            if not keep[-1]:
                notes.append(f"{role} ends after {at[-1] + 1} of the {len(keep)} rows")
        else:
            keep = filled | np.isfinite(ticks)
    if ticks is not None and (untimed := np.count_nonzero(keep & ~np.isfinite(ticks))):
        notes.append(f"rows without a time, left out: {untimed}")
        keep &= np.isfinite(ticks)
    return None if keep.all() else keep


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
            f"give {flag(rate_keyword(role))} to set the clocks aside"
        )
    return t


def resampled(accel: Track, other: Track, role: str, notes: list[str]) -> tuple[Floats, slice]:
    """The other track at each of the accelerometer's samples, and the rows during which both were running."""
    t, accel_t = times_on(accel, other, role, notes), accel.clock.t
    period_s = 1 / other.clock.rate_hz
    if t is accel_t or (len(t) == len(accel_t) and np.abs(t - accel_t).max() < period_s / 1000):
        return other.values, slice(0, len(t))
    if burst_s := max(accel.clock.burst_s, other.clock.burst_s):
        if len(t) == len(accel_t) and np.percentile(np.abs(t - accel_t), 99) < burst_s:
            notes.append(
                f"{role} has as many samples as the accelerometer, in the same bursts: they are paired"
            )
            return other.values, slice(0, len(t))
        t = t if other.clock.even is None else t + (other.clock.even - other.clock.t)
        accel_t = accel_t if accel.clock.even is None else accel.clock.even
    reached = np.maximum.accumulate(t)
    forward = np.concatenate(([True], t[1:] > reached[:-1]))
    known, values = t[forward], other.values[forward]
    result = np.empty((len(accel_t), 3))
    for axis in range(3):
        result[:, axis] = np.interp(accel_t, known, values[:, axis])
    notes.append(f"{role} has its own clock, and was interpolated at the accelerometer's times")

    # Interpolation must not paper over a gap, or over a stretch that the clock went through twice.
    gaps = np.flatnonzero(np.diff(known) > max(_LONGEST_BRIDGE_S, 3 * period_s))
    backs = np.flatnonzero(np.diff(t) < 0)
    starts = np.sort(np.concatenate((known[gaps], t[backs + 1] - period_s / 2)))
    stops = np.sort(np.concatenate((known[gaps + 1], reached[backs] + period_s / 2)))
    if len(starts):
        result[np.searchsorted(starts, accel_t, "left") > np.searchsorted(stops, accel_t, "right")] = np.nan
        notes.append(f"{role} is NaN where its clock has gaps ({len(gaps)}) or steps back ({len(backs)})")

    inside = np.flatnonzero((accel_t >= known[0] - period_s) & (accel_t <= known[-1] + period_s))
    if len(inside) < 2:
        raise ValueError(
            f"{other.layout.table.path}: its {role} overlaps the accelerometer for under two samples"
        )
    rows = slice(int(inside[0]), int(inside[-1]) + 1)
    if outside := len(accel_t) - (rows.stop - rows.start):
        notes.append(f"accelerometer samples from before or after the {role} ran, left out: {outside}")
    return result, rows
