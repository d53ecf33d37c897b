"""What only the comparison of a dataset's recordings shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from s2s_host._audit import mounting, trials
from s2s_host._audit.drift import between_takes
from s2s_host._audit.duplicates import duplicates
from s2s_host._audit.emg.channels import masked
from s2s_host._audit.emg.rotation import Profile, profile_of
from s2s_host._audit.emg.sessions import turned_sessions
from s2s_host._audit.fingerprints import Fingerprint, fingerprints_of
from s2s_host._audit.labels import suspects
from s2s_host._audit.result import Audit, AuditSummary
from s2s_host._audit.span_features import SpanFeatures, features_of
from s2s_host._core.signals import Signals


@dataclass(frozen=True)
class Evidence:
    """What the comparison needs of a recording's samples. It is a small share of them."""

    trial: Signals | None = None
    fingerprints: tuple[Fingerprint, ...] = ()
    features: SpanFeatures | None = None
    armband: Profile | None = None


def evidence_of(audit: Audit) -> Evidence:
    recording = audit.recording
    if recording.signals.keypoints:
        return Evidence()
    emg, armband = recording.signals.emg, None
    if emg is not None and "session" in recording.metadata:
        armband = profile_of(masked(emg, audit.windows))
    fingerprints = fingerprints_of(recording.signals)
    return Evidence(trials.trial_of(audit), fingerprints, features_of(recording), armband)


def compare(
    summaries: Sequence[AuditSummary], shelved: Sequence[Callable[[], Evidence]]
) -> list[AuditSummary]:
    """The samples of short trials are loaded only when they are needed, a few at a time."""
    evidence, loaders = [], []
    for load in shelved:
        evidence.append(replace(own := load(), trial=None))
        loaders.append(None if own.trial is None else partial(_trial_in, load))
    findings = between_takes([one.take for one in summaries])
    for place, finding in (
        *mounting.across([one.mounting for one in summaries]),
        *duplicates(summaries, [one.fingerprints for one in evidence]),
        *suspects(summaries, [one.features for one in evidence]),
        *turned_sessions([one.metadata for one in summaries], [one.armband for one in evidence]),
    ):
        findings[place].append(finding)
    joined = dict(trials.together(summaries, loaders))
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


def _trial_in(load: Callable[[], Evidence]) -> Signals:
    trial = load().trial
    assert trial is not None
    return trial
