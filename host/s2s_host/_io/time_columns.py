"""Chooses what times each sensor: a time column, or a rate and any counter."""

from typing import NamedTuple

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._io.columns import column_named, listing
from s2s_host._io.dates import Dates, holds_dates
from s2s_host._io.layouts import MOTION, Column, Layout
from s2s_host._io.request import Overrides, flag


class Timing(NamedTuple):
    column: Column | None  # a time, or with a rate a counter
    rate_hz: float | None


def rate_keyword(role: str) -> str:
    return {"emg": "emg_rate_hz", "keypoints": "frame_rate_hz"}.get(role, "rate_hz")


def choose_timings(
    layout: Layout, chosen: dict[str, tuple[Column, ...]], overrides: Overrides, notes: list[str]
) -> dict[str, Timing]:
    is_main = "accel" in chosen or overrides.accel_columns == ()
    path, times = layout.table.path, _clock_columns(layout, "time")
    named = column_named(layout, overrides.time_column) if overrides.time_column else None
    if overrides.time_column and not named and is_main:
        raise ValueError(f"{path} lacks the column that {flag('time_column')} names: {listing(layout)}")
    counter = next(iter(_clock_columns(layout, "counter")), None)
    timings: dict[str, Timing] = {}
    stated: dict[str, Timing] = {}
    for role, columns in chosen.items():
        keyword = rate_keyword(role)
        time = named or _time_column_for(columns[0], layout, times)
        given_hz = getattr(overrides, keyword)
        if len({column.rate_hz for column in columns}) > 1:
            raise ValueError(
                f"{path}: its {role} columns differ in rate. Choose with {flag(f'{role}_columns')}"
            )
        stated[role] = Timing(time, None if time else columns[0].rate_hz or layout.rate_hz)
        if role == "emg" and stated[role] == stated.get("accel"):
            given_hz = given_hz or overrides.rate_hz  # they share their rows
        if time and not given_hz:
            timings[role] = stated[role]
        elif rate_hz := given_hz or stated[role].rate_hz:
            timings[role] = Timing(counter, rate_hz)
            if time and _starts_backward(layout, time):
                notes.append(f"{time.name} runs backward, but with a rate the rows keep their order")
            if not counter:
                notes.append("timed by the rate alone, so lost samples and pauses between bursts cannot show")
        else:
            raise ValueError(
                f"{path} has no time column that holds numbers or dates, and states no sampling rate. "
                f"Give {flag(keyword)}, or name a column with {flag('time_column')}"
            )
    return timings


def _first_ticks(layout: Layout, index: int) -> Floats:
    cells = list(layout.table.first_cells(index))
    if holds_dates(layout.table, index):
        ticks = Dates().encode(cells)
    else:
        ticks = np.array(layout.table.values(index, cells, is_clock=False), float)
    return ticks[np.isfinite(ticks)]


def _starts_backward(layout: Layout, time: Column) -> bool:
    steps = np.diff(_first_ticks(layout, time.index))
    return bool((steps < 0).sum() > max(1, (steps > 0).sum()))


def _clock_columns(layout: Layout, role: str) -> list[Column]:
    """The time or counter columns that hold values, without any that is coarser than another."""
    distinct = {}
    for column in layout.having(role):
        # Whole seconds are as fine as their fraction.
        index = column.index if column.partner is None or column.unit != "s" else column.partner
        if len(values := _first_ticks(layout, index)):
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
