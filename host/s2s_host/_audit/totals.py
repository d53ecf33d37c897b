"""A dataset's minutes by subject and by label, and what to record again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from s2s_host._audit.failures import READY_SHARE
from s2s_host._audit.result import AuditSummary
from s2s_host._core.recording import STATES
from s2s_host._core.words import natural_order

_USUAL_SHARE = 0.75  # a label that this share of the subjects have is expected of the others too


@dataclass
class Total:
    """Each sensor's time counts by itself."""

    recordings: int = 0
    seconds: float = 0.0
    usable_s: float = 0.0
    # For a subject, the labels that it lacks or has too little usable of, and its recordings likewise if it
    # has no labels. For a label, the subjects.
    record_again: list[str] = field(default_factory=list)

    def add(self, seconds: float, usable_s: float) -> None:
        self.recordings += 1
        self.seconds += seconds
        self.usable_s += usable_s

    @property
    def falls_short(self) -> bool:
        return self.usable_s < READY_SHARE * self.seconds

    def to_dict(self) -> dict[str, Any]:
        minutes = {"minutes": round(self.seconds / 60, 4), "usable_minutes": round(self.usable_s / 60, 4)}
        return {"recordings": self.recordings, **minutes, "record_again": self.record_again}


@dataclass(frozen=True)
class Totals:
    whole: Total
    states: Counter[str]
    by_subject: dict[str, Total]
    by_label: dict[str, Total]

    def to_dict(self) -> dict[str, Any]:
        return self.whole.to_dict() | {
            "states": {state: self.states[state] for state in reversed(STATES)},
            "by_subject": {subject: total.to_dict() for subject, total in self.by_subject.items()},
            "by_label": {label: total.to_dict() for label, total in self.by_label.items()},
        }


def totals(summaries: Sequence[AuditSummary]) -> Totals:
    whole = Total()
    subjects: dict[str, Total] = defaultdict(Total)
    labels: dict[str, Total] = defaultdict(Total)
    pairs: dict[tuple[str, str], Total] = defaultdict(Total)  # by subject and label
    for summary in summaries:
        subject = summary.metadata.get("subject")
        whole.add(summary.seconds, summary.usable_s)
        if lacking := summary.usable_s < READY_SHARE * summary.seconds:
            whole.record_again.append(summary.name)
        if subject is not None:
            subjects[subject].add(summary.seconds, summary.usable_s)
            if lacking and not summary.annotations:
                subjects[subject].record_again.append(summary.name)
        for label, (seconds, usable_s) in _labelled(summary).items():
            labels[label].add(seconds, usable_s)
            if subject is not None:
                pairs[subject, label].add(seconds, usable_s)
    by_subject = {name: subjects[name] for name in sorted(subjects, key=natural_order)}
    by_label = {name: labels[name] for name in sorted(labels, key=natural_order)}
    usual = {
        label
        for label, count in Counter(label for _, label in pairs).items()
        if count >= _USUAL_SHARE * len(subjects)
    }
    again = [pair for pair, total in pairs.items() if total.falls_short]
    again += [(subject, label) for subject in subjects for label in usual if (subject, label) not in pairs]
    for subject, label in sorted(again, key=lambda pair: tuple(map(natural_order, pair))):
        by_subject[subject].record_again.append(label)
        by_label[label].record_again.append(subject)
    return Totals(whole, Counter(summary.state for summary in summaries), by_subject, by_label)


def _labelled(summary: AuditSummary) -> dict[str, tuple[float, float]]:
    """The time under each label, and the usable part of it."""
    found: dict[str, tuple[float, float]] = {}
    for start_s, stop_s, label in summary.annotations:
        seconds, usable_s = found.get(label, (0.0, 0.0))
        found[label] = seconds + stop_s - start_s, usable_s + summary.usable_between(start_s, stop_s)
    return {label: times for label, times in found.items() if times[0] > 0}  # an event has no length
