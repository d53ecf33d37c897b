"""Each law over a whole recording, against its limits."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from s2s_host._dataset.model import Span
from s2s_host._dataset.report import traces
from s2s_host._dataset.report.traces import Axis

_Readings = list[tuple[Span, dict[str, Any]]]


@dataclass(frozen=True)
class Check:
    worst: dict[str, Any]  # an item of a law's "checks"
    at_s: float
    applied: int
    failed: int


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


def laws(windows: list[Span], axis: Axis) -> list[Law]:
    return [_law(name, windows, axis) for name in windows[0].result["law_details"]] if windows else []


def _law(name: str, windows: list[Span], axis: Axis) -> Law:
    details = [span.result["law_details"][name] for span in windows]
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
    return Check(worst, span.start_s, len(readings), sum(check["failed"] for _, check in readings))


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
