"""What only the comparison of one device's recordings shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from s2s_host._audit.drift import Take, between_takes, take_of
from s2s_host._audit.mounting import Mounting, across
from s2s_host._audit.result import Audit
from s2s_host._core.recording import Finding, State, ranked


@dataclass(frozen=True)
class Kept:
    """All that the comparison needs of an audit. It is small, and pickles."""

    take: Take | None
    mounting: Mounting | None
    findings: list[Finding]


def kept(audit: Audit) -> Kept:
    return Kept(take_of(audit), audit.mounting, audit.findings)


def compare(recordings: Sequence[Kept]) -> list[tuple[State, list[Finding]]]:
    """The state and findings of each, with what the comparison adds."""
    findings = between_takes([one.take for one in recordings])
    for place, finding in across([one.mounting for one in recordings]):
        findings[place].append(finding)
    return [ranked([*one.findings, *more]) for one, more in zip(recordings, findings, strict=True)]
