"""The tiers of a stretch of time, over its signals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from s2s_host._dataset.model import Audit, Span, is_forged
from s2s_host._dataset.report import traces
from s2s_host._dataset.report.traces import Axis
from s2s_host._signals import Floats
from s2s_host._tiers import TIERS

UNTRUSTED = "UNTRUSTED"
LANES = (*TIERS, UNTRUSTED)
_ALWAYS_SHOWN = LANES[:4]
_MOST_EMG_CHANNELS = 8

Blocks = list[tuple[float, float]]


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


def lane_of(span: Span) -> str:
    """A window that the audit holds to be forged earns no tier."""
    return UNTRUSTED if is_forged(span) else str(span.result["tier"])


def whole_axis(audit: Audit, columns: int) -> Axis:
    edges = np.array([edge for span in audit.windows for edge in (span.start_s, span.stop_s)], dtype=float)
    start_s, stop_s = traces.bounds(audit.loaded.signals.t, edges)
    return Axis(start_s, stop_s if stop_s > start_s else start_s + 1, columns)


def timeline(audit: Audit, axis: Axis) -> Timeline:
    spans: dict[str, Blocks] = {lane: [] for lane in LANES}
    for span in audit.windows:
        spans[lane_of(span)].append((span.start_s, span.stop_s))
    lanes = {lane: traces.blocks(axis, s) for lane, s in spans.items() if s or lane in _ALWAYS_SHOWN}
    signals = audit.loaded.signals
    panels = [_panel(axis, "accel", "Acceleration", "m/s²", "xyz", signals.t, signals.accel)]
    if signals.gyro is not None:
        panels.append(_panel(axis, "gyro", "Angular rate", "rad/s", "xyz", signals.t, signals.gyro))
    if (emg := signals.emg) is not None and (count := emg.channels.shape[1]):
        names = [str(n + 1) for n in range(min(count, _MOST_EMG_CHANNELS))]
        title = f"EMG, {emg.kind}" + (f", {len(names)} of {count} channels" if count > len(names) else "")
        panels.append(_panel(axis, "emg", title, "", names, emg.t, emg.channels))
    return Timeline(axis, lanes, traces.blocks(axis, audit.redo), panels)


def _panel(
    axis: Axis, kind: str, title: str, unit: str, names: Sequence[str], t: Floats, rows: Floats
) -> Panel:
    inside = (t >= axis.start_s) & (t <= axis.stop_s)  # not a search: a faulty clock is not in order
    t = t[inside]
    channels = [traces.extremes(axis, t, rows[inside, n]) for n in range(len(names))]
    scale = traces.bounds(*(edge for channel in channels for edge in channel))
    bridged = traces.longest_step(axis, t)
    paths = {
        name: traces.band(*channel, scale, bridged) for name, channel in zip(names, channels, strict=True)
    }
    return Panel(kind, title, unit, scale, paths)
