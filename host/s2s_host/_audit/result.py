"""What an audit gives: all of it, beside the samples, and the summary that is kept once they are let go."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from s2s_host._core.recording import (
    Annotation,
    Finding,
    Reading,
    Recording,
    Span,
    State,
    Window,
    merged,
    overlap_s,
    ranked,
)
from s2s_host._core.verdict import TIERS
from s2s_host._laws.versions import CURRENT

if TYPE_CHECKING:
    from s2s_host._audit.chain import Chain
    from s2s_host._audit.drift import Take
    from s2s_host._audit.emg.measures import ChannelQuality
    from s2s_host._audit.mounting import Mounting


@dataclass(frozen=True)
class Audit:
    recording: Recording
    segment: str
    state: State
    findings: list[Finding]  # the gravest first
    windows: list[Window]
    usable_s: float
    redo: list[Span]  # to record again
    mounting: "Mounting | None" = None
    chain: "Chain | None" = None  # if other sensors were on the same body
    emg_channels: "tuple[ChannelQuality, ...]" = ()
    laws_version: int = CURRENT.version  # that judged the windows


@dataclass(frozen=True)
class AuditSummary:
    """An audit without samples or windows. It is small, and pickles."""

    name: str
    paths: tuple[Path, ...]
    segment: str
    state: State
    findings: list[Finding]
    whole: Span  # from the start of the first window to the end of the last
    usable_s: float
    redo: list[Span]
    tiers: Counter[str]
    reading: Reading
    verified: bool | None
    mounting: "Mounting | None"
    chain: "Chain | None"
    metadata: Mapping[str, str]
    annotations: tuple[Annotation, ...]
    take: "Take | None"  # what shows a gyro's drift from one take to the next
    emg_channels: "tuple[ChannelQuality, ...]" = ()
    laws_version: int = CURRENT.version  # that judged the windows

    @property
    def seconds(self) -> float:
        return self.whole.stop_s - self.whole.start_s

    def usable_between(self, start_s: float, stop_s: float) -> float:
        start_s, stop_s = max(start_s, self.whole.start_s), min(stop_s, self.whole.stop_s)
        if self.state == "quarantined" or stop_s <= start_s:
            return 0.0
        return max(0.0, stop_s - start_s - overlap_s(self.redo, start_s, stop_s))

    def with_findings(self, more: list[Finding], without: Collection[str] = ()) -> "AuditSummary":
        """With these findings, and without those of some codes. Repeated samples count only once."""
        state, findings = ranked([*(one for one in self.findings if one.code not in without), *more])
        repeated = [span for finding in more if finding.code == "duplicate" for span in finding.spans]
        changed = replace(self, state=state, findings=findings, redo=merged([*self.redo, *repeated]))
        return replace(changed, usable_s=round(changed.usable_between(*self.whole), 6))

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "state": self.state,
            "verified": self.verified,
            "segment": self.segment,
            "laws_version": self.laws_version,
            "metadata": dict(self.metadata),
            "minutes": round(self.seconds / 60, 4),
            "usable_minutes": round(self.usable_s / 60, 4),
            "record_again": [{"start_s": round(a, 3), "stop_s": round(b, 3)} for a, b in self.redo],
            "tiers": {tier: self.tiers[tier] for tier in TIERS},
            "findings": [finding.to_dict() for finding in self.findings],
            "emg_channels": [channel.to_dict() for channel in self.emg_channels],
            "reading": asdict(self.reading) | {"notes": list(self.reading.notes)},
        }


def window_json(window: Window) -> dict[str, Any]:
    status = None if window.status is None else window.status.value
    times = {"start_s": round(window.start_s, 6), "stop_s": round(window.stop_s, 6)}
    marks = [mark.number for mark in window.marks]
    return (
        times
        | {"authenticity": status, "marks": marks, "faults": list(window.faults)}
        | window.verdict.to_dict()
    )
