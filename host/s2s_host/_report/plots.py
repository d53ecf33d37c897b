"""The tiers of a stretch of time, over its signals."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2s_host._audit.result import Audit
from s2s_host._core.blocks import chunks
from s2s_host._core.recording import Span, Window, is_forged
from s2s_host._core.signals import IMU_CHANNELS, Floats, Signals
from s2s_host._core.verdict import TIERS
from s2s_host._report import traces
from s2s_host._report.traces import Axis

UNTRUSTED = "UNTRUSTED"
LANES = (*TIERS, UNTRUSTED)
_ALWAYS_SHOWN = LANES[:4]

Blocks = list[tuple[float, float]]


@dataclass(frozen=True)
class Sensor:
    """Channels that share a clock and a unit. They are named as in a finding and an export."""

    kind: str
    title: str
    unit: str
    names: Sequence[str]
    t: Floats
    rows: Floats


def sensors_of(signals: Signals) -> list[Sensor]:
    found = []
    if len(signals.t):
        found.append(Sensor("accel", "Acceleration", "m/s²", IMU_CHANNELS[:3], signals.t, signals.accel))
    if signals.gyro is not None:
        found.append(Sensor("gyro", "Angular rate", "rad/s", IMU_CHANNELS[3:], signals.t, signals.gyro))
    if (emg := signals.emg) is not None and (count := emg.channels.shape[1]):
        names = [f"emg{number}" for number in range(count)]
        found.append(Sensor("emg", f"EMG, {emg.kind}", "", names, emg.t, emg.channels))
    return found


@dataclass(frozen=True)
class Panel:
    """One sensor. Its channels share a scale, and each has a row, so that none is told by colour."""

    kind: str
    title: str
    unit: str
    scale: tuple[float, float]
    paths: dict[str, str]


@dataclass(frozen=True)
class Timeline:
    axis: Axis
    lanes: dict[str, Blocks]
    redo: Blocks
    panels: list[Panel]


def lane_of(span: Window) -> str:
    """A window that the audit holds to be forged earns no tier."""
    return UNTRUSTED if is_forged(span) else str(span.verdict.tier)


def whole_axis(audit: Audit, columns: int) -> Axis:
    edges = np.array([edge for span in audit.windows for edge in (span.start_s, span.stop_s)], dtype=float)
    t = audit.recording.signals.clock
    ends = [traces.bounds(part) for chunk in chunks(len(t)) if np.isfinite(part := t[chunk]).any()]
    start_s, stop_s = traces.bounds(np.ravel(ends), edges)
    return Axis(start_s, stop_s if stop_s > start_s else start_s + 1, columns)


def timeline(audit: Audit, axis: Axis) -> Timeline:
    spans: dict[str, Blocks] = {lane: [] for lane in LANES}
    for span in audit.windows:
        spans[lane_of(span)].append((span.start_s, span.stop_s))
    lanes = {lane: traces.blocks(axis, s) for lane, s in spans.items() if s or lane in _ALWAYS_SHOWN}
    panels = [panel(axis, sensor) for sensor in sensors_of(audit.recording.signals)]
    return Timeline(axis, lanes, traces.blocks(axis, audit.redo), panels)


def panel(axis: Axis, sensor: Sensor, scale: tuple[float, float] | None = None) -> Panel:
    """By default the scale is that of the samples."""
    names, t, rows = sensor.names, sensor.t, sensor.rows
    low, high = np.full((2, len(names), axis.columns), np.nan)
    first_t = np.zeros(0)
    for chunk in chunks(len(t)):
        times = t[chunk]
        # Not a search: a faulty clock is not in order.
        inside = (times >= axis.start_s) & (times <= axis.stop_s)
        if not inside.any():
            continue
        times, values = times[inside], rows[chunk, : len(names)][inside]
        first_t = np.concatenate((first_t, times[: traces.STEPS_TO_MEASURE - len(first_t)]))
        for n in range(len(names)):
            least, most = traces.extremes(axis, times, values[:, n])
            low[n], high[n] = np.fmin(low[n], least), np.fmax(high[n], most)
    channels = list(zip(low, high, strict=True))
    scale = scale or traces.bounds(*(edge for channel in channels for edge in channel))
    bridged = traces.longest_step(axis, first_t)
    paths = {
        name: traces.band(*channel, scale, bridged) for name, channel in zip(names, channels, strict=True)
    }
    return Panel(sensor.kind, sensor.title, sensor.unit, scale, paths)


# Each law over a whole recording, against its limits.

_Readings = list[tuple[Window, dict[str, Any]]]


@dataclass(frozen=True)
class Check:
    worst: dict[str, Any]  # an item of a law's "checks"
    at_s: float
    applied: int
    failures: list[Span]  # the windows that failed it

    @property
    def code(self) -> str:
        return str(self.worst["code"])

    @property
    def failed(self) -> int:
        return len(self.failures)


@dataclass(frozen=True)
class Plot:
    columns: int
    within: str
    beyond: str
    limit: str


@dataclass(frozen=True)
class Law:
    name: str
    outcome: str  # "failed" if it failed in any window, else "passed" if it passed in any
    counts: Counter[str]
    reason: str
    advice: str
    checks: list[Check]  # the most telling first
    plot: Plot | None  # of the first check


def laws(windows: list[Window], axis: Axis) -> list[Law]:
    return [_law(name, windows, axis) for name in windows[0].verdict.laws] if windows else []


def _law(name: str, windows: list[Window], axis: Axis) -> Law:
    details = [span.verdict.laws[name].to_dict() for span in windows]
    counts = Counter(detail["outcome"] for detail in details)
    outcome = next(outcome for outcome in ("failed", "passed", "skipped") if counts[outcome])
    readings: dict[str, _Readings] = defaultdict(list)
    for span, detail in zip(windows, details, strict=True):
        for check in detail["checks"]:
            readings[check["code"]].append((span, check))
    # A window lists its gravest check first, so the law is shown by the check that led most often.
    telling = [detail for detail in details if detail["outcome"] == outcome]
    led = Counter(detail["checks"][0]["code"] for detail in telling if detail["checks"])
    checks = {code: _check(found) for code, found in readings.items()}
    order = sorted(checks, key=lambda code: (-led[code], -checks[code].failed))
    example = telling[0]
    if outcome == "failed" and order:
        alike = [detail for detail in telling if detail["checks"] and detail["checks"][0]["code"] == order[0]]
        example = max(alike, key=lambda detail: _excess(detail["checks"][0]), default=example)
    plot = _plot(readings[order[0]], axis) if order else None
    return Law(name, outcome, counts, example["reason"], example["advice"], [checks[c] for c in order], plot)


def _excess(check: dict[str, Any]) -> tuple[bool, float]:
    """Orders readings from best to worst, although a limit may change with the domain."""
    over = (check["value"] - check["limit"]) / (abs(check["limit"]) or 1)
    return check["failed"], over if check["bound"] == "at most" else -over


def _check(readings: _Readings) -> Check:
    span, worst = max(readings, key=lambda reading: _excess(reading[1]))
    failures = [Span(window.start_s, window.stop_s) for window, check in readings if check["failed"]]
    return Check(worst, span.start_s, len(readings), failures)


def _plot(readings: _Readings, axis: Axis) -> Plot:
    t = np.array([(span.start_s + span.stop_s) / 2 for span, _ in readings])
    values, limits, failed = (
        np.array([check[key] for _, check in readings]) for key in ("value", "limit", "failed")
    )
    if np.ptp(limits) and limits.min() > 0:  # as shares of a limit that varies, so that one line serves
        values, limits = values / limits, np.ones(len(limits))
    scale = traces.bounds(values, limits)
    within, beyond = (
        traces.marks(*traces.extremes(axis, t[rows], values[rows]), scale) for rows in (~failed, failed)
    )
    return Plot(axis.columns, within, beyond, traces.level(traces.extremes(axis, t, limits)[0], scale))
