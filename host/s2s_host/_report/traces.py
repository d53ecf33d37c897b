"""Samples to SVG paths whose size does not grow with the recording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from s2s_host._core.signals import Floats

HEIGHT = 100  # of every trace's view box; its width is the number of columns
STEPS_TO_MEASURE = 10_000  # of a clock, to know its usual step
_LARGEST = 1e30  # keeps differences of absurd values finite
_GAP_STEPS = 4  # a longer silence breaks the line
_MOST_TICKS = 7
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 21_600, 43_200)


@dataclass(frozen=True)
class Axis:
    """A stretch of time, cut into columns."""

    start_s: float
    stop_s: float
    columns: int

    def share(self, time_s: float) -> float:
        return min(max((time_s - self.start_s) / (self.stop_s - self.start_s), 0.0), 1.0)

    def place(self, t: Floats) -> Floats:
        return np.floor((t - self.start_s) * (self.columns / (self.stop_s - self.start_s)))

    def ticks(self) -> list[tuple[float, float]]:
        """Round times, each with its place in per cent."""
        least_s = (self.stop_s - self.start_s) / _MOST_TICKS
        step_s = next(
            (step for step in _TICK_STEPS_S if step >= least_s), 86_400 * math.ceil(least_s / 86_400)
        )
        steps = range(math.ceil(self.start_s / step_s), math.floor(self.stop_s / step_s) + 1)
        return [(n * step_s, round(100 * self.share(n * step_s), 2)) for n in steps]


def extremes(axis: Axis, t: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Each column's least and greatest value, so that one spike still shows. NaN where it has none."""
    places = axis.place(t)
    keep = (t >= axis.start_s) & (t <= axis.stop_s) & np.isfinite(values)
    columns = np.minimum(places[keep], axis.columns - 1).astype(np.intp)
    kept = np.clip(values[keep], -_LARGEST, _LARGEST)
    low, high = np.full(axis.columns, np.inf), np.full(axis.columns, -np.inf)
    np.minimum.at(low, columns, kept)
    np.maximum.at(high, columns, kept)
    empty = low > high
    low[empty] = high[empty] = np.nan
    return low, high


def bounds(*series: Floats) -> tuple[float, float]:
    values = np.concatenate(series)
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)


def longest_step(axis: Axis, t: Floats) -> float:
    """In columns: the widest distance between samples that is not yet a gap."""
    steps = np.diff(t[:STEPS_TO_MEASURE])
    steps = steps[steps > 0]
    step_s = float(np.median(steps)) if len(steps) else 0.0
    return 1 + _GAP_STEPS * step_s * axis.columns / (axis.stop_s - axis.start_s)


def band(low: Floats, high: Floats, scale: tuple[float, float], bridged: float) -> str:
    """An outline along the greatest values and back along the least, broken at gaps."""
    filled = np.flatnonzero(np.isfinite(low))
    outlines = []
    for run in np.split(filled, np.flatnonzero(np.diff(filled) > bridged) + 1):
        if len(run):
            x, y = np.r_[run, run[::-1]], _heights(np.r_[high[run], low[run[::-1]]], scale)
            steps = " ".join(f"{dx} {dy}" for dx, dy in zip(np.diff(x), np.diff(y), strict=True))
            outlines.append(f"M{x[0]}.5 {y[0]}l{steps.replace(' -', '-')}z")
    return "".join(outlines)


def marks(low: Floats, high: Floats, scale: tuple[float, float]) -> str:
    """An upright stroke for each column, which round caps make a dot where it has one value."""
    filled = np.flatnonzero(np.isfinite(low))
    tops, feet = _heights(high[filled], scale), _heights(low[filled], scale)
    return "".join(f"M{x}.5 {top}v{foot - top}" for x, top, foot in zip(filled, tops, feet, strict=True))


def level(values: Floats, scale: tuple[float, float]) -> str:
    """A line across the whole width, which steps where the value changes."""
    filled = np.flatnonzero(np.isfinite(values))
    if not len(filled):
        return ""
    y = _heights(values[filled], scale)
    steps = "".join(f"H{filled[n]}V{y[n]}" for n in range(1, len(y)) if y[n] != y[n - 1])
    return f"M0 {y[0]}{steps}H{len(values)}"


def blocks(axis: Axis, spans: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """The left edge and width of spans, in per cent. Those under a column apart merge, and none vanishes."""
    column = 1 / axis.columns
    merged: list[list[float]] = []
    for start_s, stop_s in sorted(spans):
        if stop_s < axis.start_s or start_s >= axis.stop_s or start_s < stop_s == axis.start_s:
            continue
        left = min(axis.share(start_s), 1 - column)
        right = max(axis.share(stop_s), left + column)
        if merged and left - merged[-1][1] < column / 2:
            merged[-1][1] = max(merged[-1][1], right)
        else:
            merged.append([left, right])
    return [(round(100 * left, 2), round(100 * (right - left), 2)) for left, right in merged]


def _heights(values: Floats, scale: tuple[float, float]) -> list[int]:
    least, most = scale
    if most <= least:
        return [HEIGHT // 2] * len(values)
    return [round(height) for height in (HEIGHT * (most - values) / (most - least)).tolist()]
