"""A recording's signal before and after `fix`, made in memory by the steps of `fix`'s own first round."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from s2s_host._audit.cores import DIED
from s2s_host._audit.sources import recording_of
from s2s_host._core.clock import steadied
from s2s_host._core.recording import Finding, Recording, Span
from s2s_host._core.signals import Signals
from s2s_host._fix.proposal import after, propose
from s2s_host._fix.steps import Step
from s2s_host._io import Overrides, Source
from s2s_host._report.plots import Panel, Sensor, panel, sensors_of
from s2s_host._report.samples import Samples, packed
from s2s_host._report.traces import Axis, bounds

_MOST_VALUES = 1_000_000  # `fix` works on whole arrays, so a longer recording is mended only about its fault
_SHOWN_S = 4.0
_MOST_COLUMNS = 400
_MOST_VIEWS_TRIED = 50
_LEAST_SHARE = 0.2  # of a shared scale. A side that would fill less is drawn on its own
# The sensors that a step changes, by how its key begins. One that is given by channel names them itself.
_CHANGED_BY = {
    "accel_": {"accel"},
    "gyro_": {"gyro"},
    "emg_": {"emg"},
    "realign": {"accel", "gyro"},
    "clock": {"accel", "gyro", "emg"},
}


@dataclass(frozen=True)
class Job:
    source: Source | Recording
    overrides: Overrides
    findings: list[Finding]  # those that may be mended, the gravest first
    pooled: list[Finding]  # those of them that only the comparison of the recordings showed
    axis: Axis  # of the whole recording
    pieces: list[Span]  # of which the report carries the samples


@dataclass(frozen=True)
class Preview:
    mended: list[Finding] = field(default_factory=list)
    masked: list[Finding] = field(default_factory=list)
    axis: Axis | None = None  # None if `fix` would change nothing
    panels: list[tuple[Panel, Panel]] = field(default_factory=list)  # before and after
    excerpt: Span | None = None  # what was mended, if not the whole recording
    samples: Samples | None = None
    failure: str | None = None


def preview_of(job: Job) -> Preview:
    try:
        with np.errstate(all="ignore"):  # absurd values are the audit's to report
            return _preview(job)
    except (ValueError, OSError) as error:
        return Preview(failure=str(error))
    except Exception as error:  # a fault of ours in one picture must not cost the report
        return Preview(failure=f"a bug in s2s-host stopped it: {error!r}")


def died(job: Job) -> Preview:
    return Preview(failure=DIED)


def _preview(job: Job) -> Preview:
    whole = recording_of(job.source, job.overrides)
    fault = (job.findings[0].spans or [Span(job.axis.start_s, job.axis.stop_s)])[0]
    recording, first_row, excerpt = _about(whole, fault.start_s)
    asked = [_from_row(finding, first_row) for finding in job.findings]
    pooled = [own for own, finding in zip(asked, job.findings, strict=True) if finding in job.pooled]
    proposal = propose(recording, asked, pooled)
    if not proposal.steps:
        return Preview()
    mended = after(recording, [proposal])
    # A copy's clock starts again from zero. Put back, the two line up.
    late_s = (mended.origin_ns - recording.origin_ns) / 1e9
    before = _changed(steadied(recording.signals), proposal.steps)
    now = [replace(one, t=one.t + late_s) for one in _changed(steadied(mended.signals), proposal.steps)]
    axis = _view(fault, excerpt or Span(job.axis.start_s, job.axis.stop_s), now[0], job.axis.columns)
    return Preview(
        [finding for own, finding in zip(asked, job.findings, strict=True) if own in proposal.mended],
        proposal.masked,
        axis,
        [_side_by_side(axis, *pair) for pair in zip(before, now, strict=True)],
        excerpt,
        packed(now, job.pieces, len(job.pieces), math.inf),
    )


def _about(recording: Recording, onset_s: float) -> tuple[Recording, int, Span | None]:
    """The recording, or a stretch about `onset_s` if it is long, with its first IMU row and its span."""
    signals = recording.signals
    share = _MOST_VALUES / sum(len(one.t) * (1 + len(one.names)) for one in sensors_of(signals))
    if share >= 1:
        return recording, 0, None
    steady = steadied(signals)
    clock, count = steady.clock, max(round(share * len(steady.clock)), 2)
    first = min(max(int(np.searchsorted(clock, onset_s)) - count // 4, 0), len(clock) - count)
    span = Span(float(clock[first]), float(clock[first + count - 1]))
    rows = range(*np.searchsorted(steady.t, span).tolist())
    emg_rows = range(*np.searchsorted(steady.emg.t, span).tolist()) if steady.emg else range(0)
    part, timed = signals.at(rows, emg_rows), steady.at(rows, emg_rows)
    # The stretch keeps its clock's faults, for `fix` to mend, but starts at the time that the audit gives it.
    emg = part.emg and timed.emg and replace(part.emg, t=part.emg.t + (timed.emg.t[0] - part.emg.t[0]))
    part = replace(part, t=part.t + (timed.t[:1] - part.t[:1]), emg=emg)
    return replace(recording, signals=part), rows.start, span


def _from_row(finding: Finding, first_row: int) -> Finding:
    """For samples that begin at this row of the recording. Only a FIFO's slips name rows."""
    if "realign" not in finding.correction:
        return finding
    slips = [slip | {"row": slip["row"] - first_row} for slip in finding.correction["realign"]]
    return replace(finding, correction=finding.correction | {"realign": slips})


def _changed(signals: Signals, steps: Sequence[Step]) -> list[Sensor]:
    """Only the channels that the steps act on."""
    kinds: set[str] = set()
    names: set[str] = set()
    for key, value in (item for step in steps for item in step.items()):
        if isinstance(value, dict) and key != "clock":
            names |= value.keys()
        else:
            kinds.update(*(own for start, own in _CHANGED_BY.items() if key.startswith(start)))
    found = []
    for sensor in sensors_of(signals):
        if kept := [n for n, name in enumerate(sensor.names) if sensor.kind in kinds or name in names]:
            found.append(replace(sensor, names=[sensor.names[n] for n in kept], rows=sensor.rows[:][:, kept]))
    return found


def _view(fault: Span, within: Span, mended: Sensor, columns: int) -> Axis:
    """A few seconds: where the fault begins, or the liveliest if it is there from the start."""
    length_s = min(_SHOWN_S, within.stop_s - within.start_s)
    last_s = within.stop_s - length_s

    def liveliness(start_s: float) -> float:
        values = mended.rows[slice(*np.searchsorted(mended.t, (start_s, start_s + length_s)))]
        return float(np.nan_to_num(values.std(0)).sum()) if len(values) else -1.0

    if fault.start_s > within.start_s + length_s / 4:
        start_s = min(fault.start_s - length_s / 4, last_s)
    else:
        until_s = max(min(fault.stop_s - length_s, last_s), within.start_s)
        start_s = max(np.linspace(within.start_s, until_s, _MOST_VIEWS_TRIED).tolist(), key=liveliness)
    return Axis(start_s, start_s + length_s, min(columns, _MOST_COLUMNS))


def _side_by_side(axis: Axis, before: Sensor, now: Sensor) -> tuple[Panel, Panel]:
    """On one scale, so that a change of size shows, unless that would flatten one of them."""
    own = panel(axis, before), panel(axis, now)
    low, high = scale = bounds(*(np.array(one.scale) for one in own if any(one.paths.values())), np.zeros(0))
    if any(0 < one.scale[1] - one.scale[0] < _LEAST_SHARE * (high - low) for one in own):
        return own
    return panel(axis, before, scale), panel(axis, now, scale)
