"""The samples of one recording that may be exported, and an account of the rest."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from s2s_host._audit import trust
from s2s_host._audit.emg.channels import masked
from s2s_host._audit.policy import Policy, Reason, spoiling
from s2s_host._audit.result import Audit
from s2s_host._core.provenance import Code, Status
from s2s_host._core.recording import Annotation
from s2s_host._core.signals import IMU_CHANNELS, Floats
from s2s_host._io.writers import Content, Samples

UNSIGNED = "unsigned"
_NO_WINDOW = -1
_ROUNDING_S = 1e-7  # keeps a sample on the edge of two spans in the later one


@dataclass(frozen=True)
class Omission:
    code: str
    count: int
    unit: str  # "window" or "sample"
    reason: str


@dataclass(frozen=True)
class Selection:
    audit: Audit
    policy: Policy
    content: Content
    reasons: list[Reason | None]  # why each of the audit's windows was left out
    left_out: list[Omission]

    @property
    def kept(self) -> list[int]:
        return [number for number, reason in enumerate(self.reasons) if reason is None]


def select(audit: Audit, policy: Policy) -> Selection:
    windows, signals = audit.windows, audit.recording.signals
    reasons = policy.reasons(windows, audit.findings)
    left_out = _omissions(audit, policy, reasons)
    annotations = audit.recording.annotations
    labels = {label: code for code, label in enumerate(dict.fromkeys(one.label for one in annotations))}
    strays_kept = not policy.min_tier and "quarantined" not in reasons
    keep = np.array([*(reason is None for reason in reasons), strays_kept])

    def kept(names: tuple[str, ...], t: Floats, values: Floats, rows: Iterable[range], what: str) -> Samples:
        owners = _owners(len(t), rows)
        chosen = keep[owners]
        if strays := int((~chosen & (owners == _NO_WINDOW)).sum()):
            left_out.append(
                Omission("not-judged", strays, "sample", f"{what} outside every window has no tier")
            )
        if not chosen.all():
            t, values, owners = t[chosen], values[chosen], owners[chosen]
        return Samples(
            names, t, values, owners, _label_codes(t, annotations, labels) if annotations else None
        )

    values = signals.imu()
    imu = kept(IMU_CHANNELS[: values.shape[1]], signals.t, values, (one.rows for one in windows), "IMU")
    emg = None
    if signals.emg:
        kind = "_envelope" if signals.emg.kind == "envelope" else ""  # so that it loads again as one
        names = tuple(f"emg{n}{kind}" for n in range(signals.emg.channels.shape[1]))
        channels = signals.emg.channels
        if policy.min_tier and (
            count := sum(bool(one.bad_emg) for one, own in zip(windows, keep, strict=False) if own)
        ):
            channels = masked(signals.emg, windows).channels  # their windows earned the tier without them
            left_out.append(Omission("bad-emg", count, "window", "only its faulty EMG channels, now empty"))
        emg = kept(names, signals.emg.t, channels, (one.emg_rows for one in windows), "EMG")
    content = Content(
        imu,
        emg if emg and len(emg.t) else None,
        np.array([*(window.verdict.score for window in windows), 0], np.int16),
        np.array([*(window.verdict.tier for window in windows), "UNVERIFIED"]),
        np.array([*(str(window.status or UNSIGNED) for window in windows), UNSIGNED]),
        (*labels, ""),
    )
    return Selection(audit, policy, content, reasons, left_out)


def _label_codes(t: Floats, annotations: Iterable[Annotation], codes: dict[str, int]) -> NDArray[np.int32]:
    """Each sample's label, or -1. Where spans overlap, the one that starts later wins."""
    order = np.argsort(t, kind="stable")  # a forged window may claim an earlier time
    found, ordered = np.full(len(t), -1, np.int32), t[order] + _ROUNDING_S
    for start_s, stop_s, label in annotations:
        found[order[slice(*np.searchsorted(ordered, (start_s, stop_s)))]] = codes[label]
    return found


def _owners(count: int, rows: Iterable[range]) -> NDArray[np.int32]:
    """The number of the window that each sample is in."""
    owners = np.full(count, _NO_WINDOW, np.int32)
    for number, own in enumerate(rows):
        owners[own.start : own.stop] = number
    return owners


def _omissions(audit: Audit, policy: Policy, reasons: list[Reason | None]) -> list[Omission]:
    pairs = list(zip(audit.windows, reasons, strict=True))
    omissions = []
    if provenance := audit.recording.provenance:
        # From the summary, which also counts windows that were too damaged to load.
        allowed = Counter(str(window.status) for window, reason in pairs if reason != "unverified")
        omissions += [
            Omission(problem.code, problem.count - allowed[problem.code], "window", problem.message)
            for problem in provenance.summary.problems
            if problem.code in (Code.MISSING, *Status) and problem.count > allowed[problem.code]
        ]
    elif count := reasons.count("unverified"):
        omissions.append(Omission(Status.UNTRUSTED, count, "window", "its original's key was not enrolled"))
    if count := reasons.count("quarantined"):
        if cause := spoiling(audit.findings):
            omissions.append(Omission("quarantined", count, "window", f"it is quarantined ({cause.code})"))
        else:
            omissions.append(
                Omission(trust.OUT_OF_SPEC, count, "window", "the device is marked as out of spec")
            )
    faults = Counter(window.faults[0] for window, reason in pairs if reason == "faulty")
    omissions += [
        Omission(code, count, "window", f"it has the fault {code}") for code, count in faults.items()
    ]
    low = Counter(window.verdict.tier for window, reason in pairs if reason == "below-min-tier")
    return omissions + [
        Omission("below-min-tier", count, "window", f"{tier} is below {policy.min_tier}")
        for tier, count in low.items()
    ]
