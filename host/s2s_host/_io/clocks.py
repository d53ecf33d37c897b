"""Makes a clock in seconds of a time column, or of a rate and any counter.

What is only a way of writing time is undone, with a note: an overflow, daylight saving, a stamp that a whole
packet shares. Faults stay as they are, for the audit to find.
"""

from dataclasses import dataclass, replace

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._io.bursts import respaced
from s2s_host._io.dates import DAY_S, Dates
from s2s_host._io.layouts import Column, Layout
from s2s_host._io.request import UNITS, flag
from s2s_host._io.time_columns import rate_keyword

_SECONDS = UNITS["time"] | {"0.1 ms": 1e-4, "days": DAY_S}
_LIKELY_HZ = {"accel": (2, 8000), "gyro": (2, 8000), "gravity": (2, 8000), "emg": (20, 19_000)}
_LIKELY_HZ["keypoints"] = (2, 1000)
_EPOCH_S = (9e8, 4.2e9)  # the years 1998 to 2103
_LONGEST_S = 4.5e9  # a span of twice this still fits 64 bits of nanoseconds
_DAYS_TO_1970 = (25_569, 719_529)  # as spreadsheets count days, and as MATLAB does
_HOUR_S = 3600
_LEAST_REBUILT_S = (
    0.06  # shorter bursts keep their stamps: the laws space those out, and the audit names them
)


@dataclass(frozen=True)
class Clock:
    t: Floats  # seconds from the first sample
    origin_ns: int | None  # that sample's time; None if only a rate is known
    label: str
    unit: str
    rate_hz: float
    indices: tuple[int, ...] = ()  # of the columns that it was read from
    burst_s: float = 0.0  # if the stamps come in bursts, the time from one to the next
    even: Floats | None = None  # evenly spaced times, if `t` still holds such stamps


def _typical_step(t: Floats) -> float:
    """Measured over many samples at a time, since they often arrive in bursts."""
    for lag in (max(1, min(32, len(t) // 4)), max(1, len(t) // 4)):
        every = max(1, len(t) // 100_000)
        spans = t[lag::every] - t[:-lag:every]
        if (step := float(np.median(spans)) / lag) > 0:
            return step
    forward = spans[spans > 0]
    return float(np.median(forward)) / lag if len(forward) else 0.0


def clock_from_rate(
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


def clock_from_column(
    layout: Layout,
    column: Column,
    ticks: Floats,
    dates: Dates | None,
    role: str,
    unit: str | None,
    notes: list[str],
) -> Clock:
    """`dates` is what read the column, if it holds dates or times of day."""
    path, step = layout.table.path, _typical_step(ticks)
    rate_flag = flag(rate_keyword(role))
    if not step:
        raise ValueError(
            f"{path}: the time in {column.name!r} never advances. "
            f"Name another column with {flag('time_column')}, or give {rate_flag}"
        )
    if dates:
        unit, ticks = "s", _unwrapped(ticks, dates.period_s, _tick(ticks), column, notes)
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
    if unit == "days":
        ticks = ticks - max((days for days in _DAYS_TO_1970 if days <= ticks[0]), default=0)
    if max(abs(ticks.max()), abs(ticks.min())) * scale > _LONGEST_S:
        raise ValueError(f"{path}: {column.name!r} is too large to be in {unit}. Give {flag('time_unit')}")
    whole, part = divmod(float(ticks[0]), 1)
    origin_ns = int(whole) * round(scale * 1e9) + round(part * scale * 1e9)
    t = ticks - ticks[0]
    t *= scale
    if unit == "days" or (dates and not dates.has_zone):
        t = _without_daylight_saving(t, origin_ns / 1e9, column, notes)
    indices = (column.index,) if column.partner is None else (column.index, column.partner)
    label = " and ".join(layout.columns[index].name for index in indices)
    return Clock(t, origin_ns, label, unit, 1 / (step * scale), indices)


def spaced_out(clock: Clock, values: Floats, notes: list[str]) -> Clock:
    """The clock with a time for each sample, if its stamps come in bursts. `values` are the samples."""
    if not (found := respaced(clock.t, values)):
        return clock
    if found.burst_s < _LEAST_REBUILT_S:
        # Where short bursts are often late, delay cannot be told from loss, so the line gives no rate.
        is_regular = np.abs(found.t - clock.t).max() <= found.burst_s
        rate_hz = 1 / found.period_s if is_regular else clock.rate_hz
        return replace(clock, rate_hz=rate_hz, burst_s=found.burst_s, even=found.t)
    clock = replace(clock, rate_hz=1 / found.period_s, burst_s=found.burst_s)
    notes.append(
        f"the clock is coarse: {clock.label} gives about {found.burst_s / found.period_s:.0f} samples "
        f"one time, every {found.burst_s:.2g} s. They were spaced evenly, so a shorter loss cannot show"
    )
    first_s = float(found.t[0])
    # A clock that counts from the start of the recording still starts at 0.
    origin_ns = clock.origin_ns and max(clock.origin_ns + round(first_s * 1e9), min(clock.origin_ns, 0))
    return replace(clock, t=found.t - first_s, origin_ns=origin_ns)


def runs_backward(ticks: Floats) -> bool:
    return bool(np.count_nonzero(ticks[1:] < ticks[:-1]) > 9 * np.count_nonzero(ticks[1:] > ticks[:-1]))


def is_too_coarse(clock: Clock) -> bool:
    """Whether a clock that could not be rebuilt ticks too seldom to give a rate."""
    tick_count = np.count_nonzero(clock.t[1:] != clock.t[:-1])
    return bool(not clock.burst_s and 20 * tick_count < len(clock.t) and _tick(clock.t) > 0.5)


def _tick(ticks: Floats) -> float:
    """The usual step of a clock when it does step."""
    steps = np.diff(ticks[:1_000_000])
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def _without_daylight_saving(t: Floats, origin_s: float, column: Column, notes: list[str]) -> Floats:
    """Local time that jumps by just an hour, on the hour, was changed. No samples were lost."""
    steps, slack_s = np.diff(t), 3 * _tick(t)
    for row in np.flatnonzero(np.abs(steps) > _HOUR_S / 2).tolist():
        jump_s = _HOUR_S if steps[row] > 0 else -_HOUR_S
        past_hour_s = (origin_s + t[row + 1] + 1e-3) % _HOUR_S
        if 0 <= steps[row] - jump_s <= slack_s < _HOUR_S / 2 and past_hour_s <= slack_s:
            t[row + 1 :] -= jump_s
            notes.append(
                f"a clock change: {column.name} is put {'forward' if jump_s > 0 else 'back'} by 1 h at "
                f"{t[row + 1]:.1f} s, as for daylight saving, and was counted on without the jump"
            )
    return t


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
    if not any(tests.values()) and low <= 1 / (step * DAY_S) <= high:
        tests["that is how spreadsheets count, and no other unit gives a likely rate"] = ["days"]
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
