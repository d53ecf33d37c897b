"""What only the comparison of a dataset's recordings shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from s2s_host._audit import mounting, trials
from s2s_host._audit.drift import between_takes
from s2s_host._audit.result import Audit, AuditSummary
from s2s_host._core.signals import Signals


@dataclass(frozen=True)
class Evidence:
    """What the comparison needs of a recording's samples. It is a small share of them."""

    trial: Signals | None = None


def evidence_of(audit: Audit) -> Evidence:
    return Evidence(trials.trial_of(audit))


def compare(summaries: Sequence[AuditSummary], evidence: Sequence[Evidence]) -> list[AuditSummary]:
    findings = between_takes([one.take for one in summaries])
    for place, finding in mounting.across([one.mounting for one in summaries]):
        findings[place].append(finding)
    joined = dict(trials.together(summaries, [one.trial for one in evidence]))
    compared = []
    for place, (summary, more) in enumerate(zip(summaries, findings, strict=True)):
        if place in joined:
            summary = summary.with_findings(
                more + joined[place], without=["too-short"] if summary.usable_s else []
            )
        elif more:
            summary = summary.with_findings(more)
        compared.append(summary)
    return compared
