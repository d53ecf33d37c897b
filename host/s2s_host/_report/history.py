"""Each device's readings across its recordings, as small plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from s2s_host._audit.drift import Take, by_device
from s2s_host._audit.readings import Readings, gyro_bias, in_pose, poses
from s2s_host._core.signals import GRAVITY, Floats
from s2s_host._report.section import Section

_EPOCH = datetime.fromtimestamp(0, UTC)
_YEAR_2000_NS = 946_684_800 * 10**9  # an earlier time is the board's own, and no date
_WINDOWS_FOR_A_BIAS = 6  # in motion: three fits, of two windows each


@dataclass(frozen=True)
class Plot:
    title: str
    unit: str
    kind: str
    low: float
    high: float
    dots: str  # SVG paths in a box of 100 by 100
    line: str


@dataclass(frozen=True)
class Row:
    name: str
    place: int  # among the sections
    date: str
    recalibrated: bool
    no_bias: str | None  # why no gyro bias is plotted for it


@dataclass(frozen=True)
class History:
    identity: str
    takes: list[Row]
    plots: list[Plot]


def histories(sections: Sequence[Section]) -> list[History]:
    devices = by_device([section.take for section in sections])
    return [_history(device, sections) for device in devices]


def _history(device: list[tuple[int, Take]], sections: Sequence[Section]) -> History:
    takes = [take for _, take in device]
    parts = [part for take in takes for part in _parts(take.readings)]
    biases = [None if takes[n // 3].gyro_fault else gyro_bias(part) for n, part in enumerate(parts)]
    commonest = poses([rest for take in takes for rest in take.readings.rests])[:1]
    plots = [
        _plot(f"Gyro bias, {name}", "°/s", "gyro", 1, [b if b is None else np.degrees(b[n]) for b in biases])
        for n, name in enumerate("xyz")
    ]
    plots += [
        _plot("Gravity in its commonest pose", "mg", "accel", 10, [_gravity_mg(p, pose) for p in parts])
        for pose in commonest
    ]
    rates = [take.clock_rate.ppm if take.clock_rate else None for take in takes]
    plots.append(_plot("Clock against the host's", "ppm", "emg", 200, rates))
    plots.append(_plot("Temperature", "°C", "emg", 2, [part.temperature_c for part in parts]))
    rows = [
        Row(
            take.name,
            place,
            _date(take.start_ns),
            take.calibration != before.calibration,
            _why_no_bias(take, sections[place]),
        )
        for before, (place, take) in zip([takes[0], *takes], device, strict=False)
    ]
    return History(takes[0].identity.hex(), rows, [plot for plot in plots if plot])


def _why_no_bias(take: Take, section: Section) -> str | None:
    if take.gyro_fault:
        return f"it would mean nothing, because of the fault {take.gyro_fault}"
    if gyro_bias(take.readings) is not None:
        return None
    if all(panel.kind != "gyro" for panel in section.timeline.panels):
        return "it has no gyro"
    if section.tiers.total() < _WINDOWS_FOR_A_BIAS:
        return "it is too short, since that takes about 8 s of rest or 16 s of motion"
    return "too few of its windows have sound IMU samples"


def _parts(readings: Readings) -> list[Readings]:
    """Three points for each take. One too short for that gets the middle one."""
    thirds = readings.thirds(lambda moment: moment.time_s)
    if any(gyro_bias(third) is not None for third in thirds):
        return thirds
    return [Readings([], []), readings, Readings([], [])]


def _date(time_ns: int) -> str:
    if not _YEAR_2000_NS < time_ns < 2**63:
        return "undated"
    return (_EPOCH + timedelta(microseconds=time_ns // 1000)).strftime("%Y-%m-%d %H:%M UTC")


def _gravity_mg(readings: Readings, pose: Floats) -> float | None:
    accels = in_pose(readings.rests, pose)
    return float(1000 * np.median(np.linalg.norm(accels, axis=1)) / GRAVITY) if len(accels) else None


def _plot(title: str, unit: str, kind: str, least_span: float, values: list[float | None]) -> Plot | None:
    """The scale spans at least `least_span`, so that noise does not look like drift."""
    known = [(100 * (n + 0.5) / len(values), value) for n, value in enumerate(values) if value is not None]
    if not known:
        return None
    low, high = min(value for _, value in known), max(value for _, value in known)
    margin = max(least_span - (high - low), 0) / 2
    low, high = low - margin, high + margin
    points = [f"{x:.2f} {100 * (high - value) / (high - low):.0f}" for x, value in known]
    return Plot(title, unit, kind, low, high, "".join(f"M{p}h0" for p in points), "M" + "L".join(points))
