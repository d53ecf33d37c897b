"""Reads each sensor's columns with a clock of their own, and brings the sensors onto the accelerometer's.

A clock comes from a time column, or from a rate and any counter. Its faults stay as they are.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._io.columns import column_named, listing
from s2s_host._io.layouts import MOTION, Column, Layout
from s2s_host._io.request import UNITS, Overrides, flag
from s2s_host._io.table import Batch, Table

_SECONDS = UNITS["time"] | {"0.1 ms": 1e-4}
_LIKELY_HZ = {"accel": (2, 8000), "gyro": (2, 8000), "gravity": (2, 8000), "emg": (20, 19_000)}
_EPOCH_S = (9e8, 4.2e9)  # the years 1998 to 2103
_LONGEST_S = 4.5e9  # a span of twice this still fits 64 bits of nanoseconds
_DAY_S = 86400
_LONGEST_BRIDGE_S = 0.1  # a longer gap is not interpolated


@dataclass(frozen=True)
class Clock:
    t: Floats  # seconds from the first sample
    origin_ns: int | None  # that sample's time; None if only a rate is known
    label: str
    unit: str
    rate_hz: float
    indices: tuple[int, ...] = ()  # of the columns that it was read from


@dataclass(frozen=True)
class Track:
    layout: Layout
    columns: tuple[Column, ...]
    clock: Clock
    values: Floats
    labels: Floats | None = None  # each sample's, as a number that stands for it


Converter = Callable[[Floats | list[str]], Floats]


class _Timing(NamedTuple):
    column: Column | None  # a time, or with a rate a counter
    rate_hz: float | None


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
    timings = _timings(layout, chosen, overrides, notes)
    clock_indices = sorted({timing.column.index for timing in timings.values() if timing.column})
    groups = [[column.index for column in columns] for columns in chosen.values()]
    singles = clock_indices + ([label.index] if label else [])
    arrays = _converting(layout.table, converters).read(
        groups + [[index] for index in singles], set(clock_indices), notes
    )

    tracks: dict[str, Track] = {}
    shared: dict[_Timing, Clock] = {}  # Sensors that fill every row need only one copy of their times.
    for (role, columns), values in zip(chosen.items(), arrays, strict=False):
        timing = column, rate_hz = timings[role]
        ticks = arrays[len(groups) + clock_indices.index(column.index)][:, 0] if column else None
        rows = _sample_rows(values, None if rate_hz else ticks, role, notes)
        if rows is not None:
            values, ticks = values[rows], None if ticks is None else ticks[rows]
        if len(values) < 2:
            hint = "" if role == "accel" else f". Give none for {flag(f'{role}_columns')} to do without"
            raise ValueError(f"{layout.table.path} holds fewer than two samples of {role}{hint}")
        if rows is None and timing in shared:
            clock = shared[timing]
        elif column and ticks is not None and not rate_hz:
            clock = _clock_from_column(layout, column, ticks, role, overrides.time_unit, notes)
        else:
            clock = _clock_from_rate(len(values), rate_hz or 0, column, ticks, notes)
        if rows is None:
            shared[timing] = clock
        labels = arrays[-1][slice(None) if rows is None else rows, 0] if label else None
        tracks[role] = Track(layout, columns, clock, values, labels)
    return tracks


def _converting(table: Table, converters: Mapping[int, Converter]) -> Table:
    """The table, with each of these columns passed through its converter whenever any column is read."""

    def batches(_: Table, indices: list[int], notes: list[str]) -> Iterator[Batch]:
        for lines, columns in table.batches(table, sorted({*indices, *converters}), notes):
            converted = {index: convert(columns[index]) for index, convert in converters.items()}
            yield Batch(lines, {**columns, **converted})

    return replace(table, batches=batches)


def _rate_keyword(role: str) -> str:
    return "emg_rate_hz" if role == "emg" else "rate_hz"


def _typical_step(t: Floats) -> float:
    """Measured over many samples at a time, since they often arrive in bursts."""
    for lag in (max(1, min(32, len(t) // 4)), max(1, len(t) // 4)):
        every = max(1, len(t) // 100_000)
        spans = t[lag::every] - t[:-lag:every]
        if (step := float(np.median(spans)) / lag) > 0:
            return step
    forward = spans[spans > 0]
    return float(np.median(forward)) / lag if len(forward) else 0.0


def _clock_columns(layout: Layout, role: str) -> list[Column]:
    """The time or counter columns that hold values, without any that is coarser than another."""
    distinct = {}
    for column in layout.having(role):
        cells = list(layout.table.first_cells(column.index))
        values = np.array(layout.table.values(column.index, cells, is_clock=True), float)
        if len(values := values[np.isfinite(values)]):
            distinct[column] = len(np.unique(values)) / len(values)
    return [column for column, share in distinct.items() if share >= 0.5 * max(distinct.values())]


def _time_column_for(data: Column, layout: Layout, usable_times: list[Column]) -> Column | None:
    """Where time columns stand among the data, each serves its neighbours. Else the first serves all."""
    times = layout.having("time")
    places = {column.index for column in times}
    starts = [column for column in times if column.index - 1 not in places]
    sensors = [column.index for column in layout.columns if column.role in (*MOTION, "emg")] or [data.index]
    if not any(min(sensors) < column.index < max(sensors) for column in starts) or len(starts) < 2:
        return usable_times[0] if usable_times else None
    if starts[0].index > min(sensors):  # each follows its data
        return next((column for column in starts if column.index > data.index), starts[-1])
    return next((column for column in reversed(starts) if column.index < data.index), starts[0])


def _clock_from_rate(
    count: int, rate_hz: float, counter: Column | None, ticks: Floats | None, notes: list[str]
) -> Clock:
    if (
        counter
        and ticks is not None
        and np.abs(ticks).max() < _LONGEST_S * rate_hz
        and np.median(np.diff(ticks)) == 1
    ):
        ticks = _unwrapped(ticks, 2.0 ** np.ceil(np.log2(max(ticks.max(), 1) + 1)), 1, counter, notes)
        return Clock(
            (ticks - ticks[0]) / rate_hz,
            None,
            f"{counter.name} at {rate_hz:g} Hz",
            "",
            rate_hz,
            (counter.index,),
        )
    return Clock(np.arange(count) / rate_hz, None, f"rows at {rate_hz:g} Hz", "", rate_hz)


def _clock_from_column(
    layout: Layout, column: Column, ticks: Floats, role: str, unit: str | None, notes: list[str]
) -> Clock:
    path, step = layout.table.path, _typical_step(ticks)
    rate_flag = flag(_rate_keyword(role))
    if not step:
        raise ValueError(
            f"{path}: the time in {column.name!r} never advances. "
            f"Name another column with {flag('time_column')}, or give {rate_flag}"
        )
    if layout.table.holds_dates(column.index):
        unit, ticks = "s", _unwrapped(ticks, _DAY_S, step, column, notes)
    elif 2**31 < ticks.max() < 2**32:
        ticks = _unwrapped(ticks, 2**32, step, column, notes)
    usual, (low, high) = layout.units.get("time"), _LIKELY_HZ[role]
    if usual and layout.tool == "Movella DOT" and not low <= 1 / (step * _SECONDS[usual]) <= high:
        usual = None  # the file was edited after the tool wrote it
    unit = unit or column.unit or usual
    if unit is None:
        unit = _infer_unit(float(ticks[0]), step, role, column, layout.rate_hz, notes)
    if unit not in _SECONDS:
        raise ValueError(
            f"{path}: the unit of the time in {column.name!r}, which steps by {step:.4g}, is not clear. "
            f"Give {flag('time_unit')} or {rate_flag}"
        )
    scale = _SECONDS[unit]
    if max(abs(ticks.max()), abs(ticks.min())) * scale > _LONGEST_S:
        raise ValueError(f"{path}: {column.name!r} is too large to be in {unit}. Give {flag('time_unit')}")
    whole, part = divmod(float(ticks[0]), 1)
    origin_ns = int(whole) * round(scale * 1e9) + round(part * scale * 1e9)
    t = ticks - ticks[0]
    t *= scale
    return Clock(t, origin_ns, column.name, unit, 1 / (step * scale), (column.index,))


def _infer_unit(
    first: float, step: float, role: str, column: Column, stated_hz: float | None, notes: list[str]
) -> str | None:
    rates = {unit: 1 / (step * scale) for unit, scale in UNITS["time"].items()}
    low, high = _LIKELY_HZ[role]
    dated = [
        u for u, s in UNITS["time"].items() if _EPOCH_S[0] < first * s < _EPOCH_S[1] and 0.9 < rates[u] < 2e4
    ]
    tests = {
        "the stated rate agrees": [u for u in rates if stated_hz and 0.8 < rates[u] / stated_hz < 1.25],
        "it then counts from 1970": dated,
        # A step of one may be a counter's, and Xsens's ticks are none of these units.
        "no other unit gives a likely rate": [
            unit
            for unit, rate_hz in rates.items()
            if low <= rate_hz <= high and step != 1 and column.name.lower() != "sampletimefine"
        ],
    }
    for reason, units in tests.items():
        if len(units) == 1:
            notes.append(f"{column.name} is taken to be in {units[0]}: {reason}")
            return units[0]
    return None


def _unwrapped(ticks: Floats, period: float, step: float, column: Column, notes: list[str]) -> Floats:
    """Only a fall of one whole period is an overflow. Any other step back is a fault, and stays."""
    steps = np.diff(ticks)
    wraps = (steps < -period / 2) & (steps + period > 0) & (steps + period < 16 * step)
    if not wraps.any():
        return ticks
    notes.append(f"{column.name} starts again at {period:.0f}, and was counted on from there")
    return ticks + period * np.concatenate(([0], wraps.cumsum()))


def _timings(
    layout: Layout, chosen: dict[str, tuple[Column, ...]], overrides: Overrides, notes: list[str]
) -> dict[str, _Timing]:
    is_main = "accel" in chosen or overrides.accel_columns == ()
    path, times = layout.table.path, _clock_columns(layout, "time")
    named = column_named(layout, overrides.time_column) if overrides.time_column else None
    if overrides.time_column and not named and is_main:
        raise ValueError(f"{path} lacks the column that {flag('time_column')} names: {listing(layout)}")
    counter = next(iter(_clock_columns(layout, "counter")), None)
    timings: dict[str, _Timing] = {}
    stated: dict[str, _Timing] = {}
    for role, columns in chosen.items():
        keyword = _rate_keyword(role)
        time = named or _time_column_for(columns[0], layout, times)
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
            f"give {flag(_rate_keyword(role))} to set the clocks aside"
        )
    return t


def resampled(accel: Track, other: Track, role: str, notes: list[str]) -> tuple[Floats, slice]:
    """The other track at each of the accelerometer's samples, and the rows during which both were running."""
    t, accel_t = times_on(accel, other, role, notes), accel.clock.t
    period_s = 1 / other.clock.rate_hz
    if t is accel_t or (len(t) == len(accel_t) and np.abs(t - accel_t).max() < period_s / 1000):
        return other.values, slice(0, len(t))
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
