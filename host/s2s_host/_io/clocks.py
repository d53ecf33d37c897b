"""Gives each sample its time: from a time column, or from a rate and any counter. Faults stay as they are."""

from dataclasses import dataclass

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._io.layouts import Layout
from s2s_host._io.names import MOTION, Column
from s2s_host._io.request import UNITS, flag

_SECONDS = UNITS["time"] | {"0.1 ms": 1e-4}
_LIKELY_HZ = {"imu": (2, 8000), "emg": (20, 19_000)}
_EPOCH_S = (9e8, 4.2e9)  # the years 1998 to 2103
_LONGEST_S = 4.5e9  # a span of twice this still fits 64 bits of nanoseconds
_DAY_S = 86400


@dataclass(frozen=True)
class Clock:
    t: Floats  # seconds from the first sample
    origin_ns: int | None  # that sample's time; None if only a rate is known
    label: str
    unit: str
    rate_hz: float


def typical_step(t: Floats) -> float:
    """Measured over many samples at a time, since they often arrive in bursts."""
    for lag in (max(1, min(32, len(t) // 4)), max(1, len(t) // 4)):
        every = max(1, len(t) // 100_000)
        spans = t[lag::every] - t[:-lag:every]
        if (step := float(np.median(spans)) / lag) > 0:
            return step
    forward = spans[spans > 0]
    return float(np.median(forward)) / lag if len(forward) else 0.0


def usable(layout: Layout, role: str) -> list[Column]:
    """The time or counter columns that hold values, without any that is coarser than another."""
    distinct = {}
    for column in layout.having(role):
        cells = layout.table.first_cells(column.index)
        values = np.array(layout.table.values(column.index, cells, is_clock=True), float)
        if len(values := values[np.isfinite(values)]):
            distinct[column] = len(np.unique(values)) / len(values)
    return [column for column, share in distinct.items() if share >= 0.5 * max(distinct.values())]


def time_column_for(data: Column, layout: Layout, usable_times: list[Column]) -> Column | None:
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


def from_rate(count: int, rate_hz: float, counter: tuple[Column, Floats] | None, notes: list[str]) -> Clock:
    if counter is not None and (np.abs(counter[1]) < _LONGEST_S * rate_hz).all():
        column, ticks = counter
        if np.median(np.diff(ticks)) == 1:
            ticks = _unwrapped(ticks, 2.0 ** np.ceil(np.log2(max(ticks.max(), 1) + 1)), 1, column, notes)
            return Clock((ticks - ticks[0]) / rate_hz, None, f"{column.name} at {rate_hz:g} Hz", "", rate_hz)
    return Clock(np.arange(count) / rate_hz, None, f"rows at {rate_hz:g} Hz", "", rate_hz)


def from_column(
    layout: Layout, column: Column, values: Floats, kind: str, unit: str | None, notes: list[str]
) -> Clock:
    path, step = layout.table.path, typical_step(values)
    rate_flag = flag("emg_rate_hz" if kind == "emg" else "rate_hz")
    if not step:
        raise ValueError(
            f"{path}: the time in {column.name!r} never advances. "
            f"Name another column with {flag('time_column')}, or give {rate_flag}"
        )
    if layout.table.holds_dates(column.index):
        unit, values = "s", _unwrapped(values, _DAY_S, step, column, notes)
    elif 2**31 < values.max() < 2**32:
        values = _unwrapped(values, 2**32, step, column, notes)
    usual, (low, high) = layout.units.get("time"), _LIKELY_HZ[kind]
    if usual and layout.tool == "Movella DOT" and not low <= 1 / (step * _SECONDS[usual]) <= high:
        usual = None  # the file was edited after the tool wrote it
    unit = unit or column.unit or usual
    if unit is None:
        unit = _infer_unit(float(values[0]), step, kind, column, layout.rate_hz, notes)
    if unit not in _SECONDS:
        raise ValueError(
            f"{path}: the unit of the time in {column.name!r}, which steps by {step:.4g}, is not clear. "
            f"Give {flag('time_unit')} or {rate_flag}"
        )
    scale = _SECONDS[unit]
    if max(abs(values.max()), abs(values.min())) * scale > _LONGEST_S:
        raise ValueError(f"{path}: {column.name!r} is too large to be in {unit}. Give {flag('time_unit')}")
    whole, part = divmod(float(values[0]), 1)
    origin_ns = int(whole) * round(scale * 1e9) + round(part * scale * 1e9)
    t = values - values[0]
    t *= scale
    return Clock(t, origin_ns, column.name, unit, 1 / (step * scale))


def _infer_unit(
    first: float, step: float, kind: str, column: Column, stated_hz: float | None, notes: list[str]
) -> str | None:
    rates = {unit: 1 / (step * scale) for unit, scale in UNITS["time"].items()}
    low, high = _LIKELY_HZ[kind]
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


def _unwrapped(values: Floats, period: float, step: float, column: Column, notes: list[str]) -> Floats:
    """Only a fall of one whole period is an overflow. Any other step back is a fault, and stays."""
    steps = np.diff(values)
    wraps = (steps < -period / 2) & (steps + period > 0) & (steps + period < 16 * step)
    if not wraps.any():
        return values
    notes.append(f"{column.name} starts again at {period:.0f}, and was counted on from there")
    return values + period * np.concatenate(([0], wraps.cumsum()))
