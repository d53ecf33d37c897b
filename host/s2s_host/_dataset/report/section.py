"""All that the report keeps of one audit. It is made in a worker, so the samples never leave there."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from s2s_host._dataset import between
from s2s_host._dataset.chain.summary import Chain
from s2s_host._dataset.model import Audit, Finding, State
from s2s_host._dataset.report.laws import Law, laws
from s2s_host._dataset.report.signers import Signer, signers
from s2s_host._dataset.report.timeline import Timeline, lane_of, timeline, whole_axis
from s2s_host._dataset.report.traces import Axis
from s2s_host._stream.summary import Summary

# What the recordings of one report share, so that a folder's report stays small.
_COLUMNS_IN_ALL = 24_000
_CLOSE_UPS_IN_ALL = 12
_LEAST_COLUMNS, _MOST_COLUMNS = 120, 900
_SHORTEST_CLOSE_UP_MIN = 2
_COLUMNS_PER_LAW_COLUMN = 6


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
    redo: list[tuple[float, float]]
    timeline: Timeline
    close_ups: list[Timeline]
    laws: list[Law]
    reading: list[str]
    verification: Summary | None  # None if nobody signed it
    signers: list[Signer]
    kept: between.Kept
    chain: Chain | None


def section(audit: Audit, among: int = 1) -> Section:
    """`among` is the number of recordings in the report."""
    axis = whole_axis(audit, min(max(_COLUMNS_IN_ALL // among, _LEAST_COLUMNS), _MOST_COLUMNS))
    loaded = audit.loaded
    return Section(
        name=loaded.name,
        files=[path.name for path in loaded.paths],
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
        reading=loaded.reading.lines(),
        verification=loaded.signed.summary if loaded.signed else None,
        signers=signers(loaded.signed) if loaded.signed else [],
        kept=between.kept(audit),
        chain=audit.chain,
    )


def compared(sections: Sequence[Section]) -> list[Section]:
    """Adds what only the comparison of a device's recordings shows."""
    verdicts = between.compare([one.kept for one in sections])
    return [
        replace(one, state=state, findings=findings)
        for one, (state, findings) in zip(sections, verdicts, strict=True)
    ]


def _parts(axis: Axis, most: int) -> list[Axis]:
    """Stretches of whole minutes. The last takes in a short remainder."""
    minutes = round((axis.stop_s - axis.start_s) / 60)
    each = max(math.ceil(minutes / max(most, 1)), _SHORTEST_CLOSE_UP_MIN)
    starts = [axis.start_s + 60 * minute for minute in range(0, minutes, each)]
    if len(starts) < 2:
        return []
    return [Axis(a, b, axis.columns) for a, b in zip(starts, [*starts[1:], axis.stop_s], strict=True)]
