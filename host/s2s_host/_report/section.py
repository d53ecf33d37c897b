"""All that the report keeps of one audit. It is made in a worker, and few of the samples leave there."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from s2s_host._audit import pipeline
from s2s_host._audit.chain import Chain
from s2s_host._audit.clock import gaps
from s2s_host._audit.cores import in_parallel
from s2s_host._audit.drift import Take
from s2s_host._audit.emg.measures import ChannelQuality
from s2s_host._audit.result import Audit
from s2s_host._core.provenance import Header, Status, Summary
from s2s_host._core.recording import STATES, Finding, Provenance, Span, State, Window
from s2s_host._core.signals import IMU_CHANNELS
from s2s_host._core.words import natural_order, stated
from s2s_host._fix.mending import refusal_of
from s2s_host._fix.proposal import may_be_mended
from s2s_host._io import Overrides
from s2s_host._report.plots import Law, Timeline, lane_of, laws, timeline, whole_axis
from s2s_host._report.preview import Job, Preview, died, preview_of
from s2s_host._report.samples import Samples, samples_of, shared_out
from s2s_host._report.traces import Axis, blocks

# What the recordings of one report share, so that a folder's report stays small.
_COLUMNS_IN_ALL = 24_000
_CLOSE_UPS_IN_ALL = 12
_LEAST_COLUMNS, _MOST_COLUMNS = 120, 900
_SHORTEST_CLOSE_UP_MIN = 2
_COLUMNS_PER_LAW_COLUMN = 6


@dataclass(frozen=True)
class Signer:
    name: str | None
    vouched: bool  # a trusted key signed this header; otherwise every fact is only a claim
    windows: int
    facts: dict[str, str]


@dataclass(frozen=True)
class Section:
    name: str
    files: list[str]
    segment: str
    state: State
    length_s: float
    usable_s: float
    tiers: Counter[str]
    findings: list[Finding]
    redo: list[Span]
    timeline: Timeline
    close_ups: list[Timeline]
    laws: list[Law]
    reading: list[str]
    verification: Summary | None  # None if nobody signed it
    signers: list[Signer]
    chain: Chain | None
    emg_channels: tuple[ChannelQuality, ...]
    laws_version: int
    subject: str | None
    labels: list[str]
    emg_columns: list[str]  # what the file calls each EMG channel, if it has other names
    clipped_axes: tuple[str, ...]  # the finding does not name them
    gaps_are_lost_windows: bool
    samples: Samples
    no_copy: str | None  # why `fix` would refuse it
    take: Take | None = None
    preview: Preview | None = None

    @property
    def signature(self) -> str:
        if (summary := self.verification) is None:
            return "Unsigned"
        return "Not verified" if not summary.ok else "Logged" if summary.logged else "Verified"


def section(audit: Audit, among: int = 1, sample_bytes: int = 0) -> Section:
    """`among` is the number of recordings in the report, which share `sample_bytes` to zoom into."""
    axis = whole_axis(audit, min(max(_COLUMNS_IN_ALL // among, _LEAST_COLUMNS), _MOST_COLUMNS))
    recording = audit.recording
    emg_columns, emg_names = recording.columns.get("emg", []), [one.channel for one in audit.emg_channels]
    statuses = {pair for window in audit.windows for pair in window.verdict.channels.items()}
    return Section(
        name=recording.name,
        files=[path.name for path in recording.paths],
        segment=audit.segment,
        state=audit.state,
        length_s=axis.stop_s - axis.start_s,
        usable_s=audit.usable_s,
        tiers=Counter(map(lane_of, audit.windows)),
        findings=audit.findings,
        redo=audit.redo,
        timeline=timeline(audit, axis),
        close_ups=[timeline(audit, part) for part in _parts(axis, _CLOSE_UPS_IN_ALL // among)],
        laws=laws(audit.windows, replace(axis, columns=axis.columns // _COLUMNS_PER_LAW_COLUMN)),
        reading=recording.reading.lines(),
        verification=recording.provenance.summary if recording.provenance else None,
        signers=signers(recording.provenance) if recording.provenance else [],
        chain=audit.chain,
        emg_channels=audit.emg_channels,
        laws_version=audit.laws_version,
        subject=recording.metadata.get("subject"),
        labels=sorted({one.label for one in recording.annotations}, key=natural_order),
        emg_columns=emg_columns if len(emg_columns) == len(emg_names) and emg_columns != emg_names else [],
        clipped_axes=tuple(name for name in IMU_CHANNELS if (name, "saturated") in statuses),
        gaps_are_lost_windows=_gaps_are_lost_windows(audit),
        samples=samples_of(audit, sample_bytes, among),
        no_copy=refusal_of(audit),
    )


def _gaps_are_lost_windows(audit: Audit) -> bool:
    """Whether the missing windows would fill the gaps, which a restart or a splice adds to."""
    if not (signed := audit.recording.provenance) or not audit.windows:
        return False
    window_s = max(window.stop_s - window.start_s for window in audit.windows)
    lost_s = sum(stop_s - start_s for start_s, stop_s in gaps(audit.recording.signals.clock))
    return lost_s <= (signed.summary.windows["missing"] + 0.5) * window_s


def compared(one: pipeline.Audited[Section]) -> Section:
    """With what only the comparison of the recordings shows."""
    summary = one.summary

    def with_redo(chart: Timeline) -> Timeline:
        return replace(chart, redo=blocks(chart.axis, summary.redo))

    return replace(
        one.kept,
        timeline=with_redo(one.kept.timeline),
        close_ups=list(map(with_redo, one.kept.close_ups)),
        state=summary.state,
        findings=summary.findings,
        usable_s=summary.usable_s,
        redo=summary.redo,
        take=summary.take,
    )


def with_previews(
    results: pipeline.Results[Section],
    overrides: Overrides,
    progress: pipeline.Progress = pipeline.no_progress,
) -> list[Section]:
    """The compared sections, with the signal after `fix` in those that it would change.

    Their files are read again, because some cures are known only from the comparison.
    """
    sections, jobs = list(map(compared, results.recordings)), {}
    for place, (one, own) in enumerate(zip(results.recordings, sections, strict=True)):
        if not own.no_copy and (findings := list(filter(may_be_mended, own.findings))):
            pooled = [finding for finding in findings if finding not in one.alone.findings]
            spans = [piece.span for piece in own.samples.pieces]
            jobs[place] = Job(one.source, overrides, findings, pooled, own.timeline.axis, spans)
    done = progress(in_parallel(preview_of, list(jobs.values()), died), len(jobs))
    for place, preview in zip(jobs, done, strict=True):
        sections[place] = with_preview(sections[place], preview)
    return sections


def with_preview(one: Section, preview: Preview) -> Section:
    return replace(one, preview=replace(preview, samples=None), samples=one.samples.beside(preview.samples))


def fitted(sections: Sequence[Section], room: int) -> list[Section]:
    """With no more samples than fit in `room` bytes. The gravest recordings are served first."""
    order = sorted(range(len(sections)), key=lambda place: STATES.index(sections[place].state))
    shares = dict(zip(order, shared_out([sections[place].samples for place in order], room), strict=True))
    return [replace(one, samples=shares[place]) for place, one in enumerate(sections)]


def _parts(axis: Axis, most: int) -> list[Axis]:
    """Stretches of whole minutes. The last takes in a short remainder."""
    minutes = round((axis.stop_s - axis.start_s) / 60)
    each = max(math.ceil(minutes / max(most, 1)), _SHORTEST_CLOSE_UP_MIN)
    starts = [axis.start_s + 60 * minute for minute in range(0, minutes, each)]
    if len(starts) < 2:
        return []
    return [Axis(a, b, axis.columns) for a, b in zip(starts, [*starts[1:], axis.stop_s], strict=True)]


# Who signed a recording, and with which calibration.

# The signature of a window that disagrees with the reference is still good.
_VOUCHED = (Status.VERIFIED, Status.UNCHECKED, Status.LOGGED, Status.DISAGREEING)


def signers(signed: Provenance) -> list[Signer]:
    """One for each key, board and calibration, however often the board restarted."""
    boots: dict[bytes, tuple[Header, list[Window]]] = {}
    for span in signed.windows:
        if span.header:
            boots.setdefault(span.header.stream_id, (span.header, []))[1].append(span)
    # The recording knows one name, which must not be lent to a second key.
    name = signed.key_name if len({header.identity for header, _ in boots.values()}) == 1 else None
    alike: dict[tuple[bool, tuple[tuple[str, str], ...]], int] = defaultdict(int)
    for header, spans in boots.values():
        alike[any(span.status in _VOUCHED for span in spans), tuple(_facts(header).items())] += len(spans)
    return [Signer(name, vouched, count, dict(facts)) for (vouched, facts), count in alike.items()]


def _facts(header: Header) -> dict[str, str]:
    key = "Ed25519 key" if header.algorithm == "ed25519" else "HMAC key id"
    return {
        key: header.identity.hex(),
        "Calibration": stated(header.fields.get("calibration"), "none: the sensor's nominal scales"),
        "Board": stated(header.fields.get("board")),
        "Sensors": stated(header.fields.get("sensors")),
        "Laws": f"version {header.laws_version}",
        "Firmware": stated(header.fields.get("firmware_sha256")),
    }
