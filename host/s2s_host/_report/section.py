"""All that the report keeps of one audit. It is made in a worker, so the samples never leave there."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from s2s_host._audit import pipeline
from s2s_host._audit.chain import Chain
from s2s_host._audit.drift import Take
from s2s_host._audit.emg.measures import ChannelQuality
from s2s_host._audit.result import Audit
from s2s_host._core.provenance import Header, Status, Summary
from s2s_host._core.recording import Finding, Provenance, Span, State, Window
from s2s_host._core.words import stated
from s2s_host._report.plots import Law, Timeline, lane_of, laws, timeline, whole_axis
from s2s_host._report.traces import Axis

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
    take: Take | None = None


def section(audit: Audit, among: int = 1) -> Section:
    """`among` is the number of recordings in the report."""
    axis = whole_axis(audit, min(max(_COLUMNS_IN_ALL // among, _LEAST_COLUMNS), _MOST_COLUMNS))
    recording = audit.recording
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
    )


def compared(one: pipeline.Audited[Section]) -> Section:
    """With what only the comparison of the recordings shows."""
    summary = one.summary
    return replace(
        one.kept,
        state=summary.state,
        findings=summary.findings,
        usable_s=summary.usable_s,
        redo=summary.redo,
        take=summary.take,
    )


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
