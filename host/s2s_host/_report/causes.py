"""Tells a recording's causes from their side effects, and finds the channels that are at fault.

The audit gives no finding for a failed check that a known cause accounts for, but the check still shows
under its law. And a finding may turn out to follow from another that the comparison of recordings adds.
"""

from dataclasses import dataclass

from s2s_host._audit.diagnosis import CHANNEL_FAULTS, MISWIRED, MOTION_CHECKS
from s2s_host._audit.failures import EXPLAINS
from s2s_host._core.recording import STATES, Finding, Span, merged, overlap_s
from s2s_host._report.plots import Check
from s2s_host._report.section import Section

_INTEGRITY = "signal_integrity"
# These checks are how a cause shows, under another name than the finding's.
_DIRECT = {
    "wrapped": {"overflow"},
    "clock": {"clock-steps-back"},
    "missing": {"gaps", "dropped-samples"},
    **{code: {"gyro-axes-swapped", "miswired-swapped"} for code in ("swapped", "miswired_swapped")},
    **{code: {"gyro-axes-negated", "miswired-negated"} for code in ("negated", "miswired_negated")},
}
_FROZEN = {"frozen", "gyro-frozen", "gyro-dead"}
# Damage to the IMU's samples, which the laws of motion then fail on in the same windows.
_DAMAGE = {"clipped", "spike", "splice", "noise", "tone", "gyro-range", "missing", "bad-values"}
_LEAST_SHARE = 0.9  # of a check's failures, that must lie where the cause is


@dataclass(frozen=True)
class Cause:
    finding: Finding
    effects: list[Finding]
    checks: list[Check]  # that fail because of it, and have no finding of their own


@dataclass(frozen=True)
class Explanation:
    causes: list[Cause]  # the gravest first
    blamed: dict[str, str]  # by the code of a check that is a side effect, the code of its cause
    bad_channels: dict[str, list[Finding]]  # in the order in which they are drawn


def explain(section: Section) -> Explanation:
    findings = section.findings
    failed = {check.code: (law.name, check) for law in section.laws for check in law.checks if check.failed}
    # Findings are known by their places, since two may be equal.
    of_checks = {
        code: next((n for n, one in enumerate(findings) if _accounts_for(one, law, check)), None)
        for code, (law, check) in failed.items()
    }
    codes = [finding.code for finding in findings]
    parents = [of_checks.get(_as_check(code)) for code in codes]
    if section.gaps_are_lost_windows and {"gaps", "missing-windows"} <= set(codes):
        parents[codes.index("gaps")] = codes.index("missing-windows")

    def root(place: int) -> int:
        parent = parents[place]
        return place if parent is None else root(parent)

    causes = {n: Cause(finding, [], []) for n, finding in enumerate(findings) if parents[n] is None}
    for place, finding in enumerate(findings):
        if place not in causes:
            causes[root(place)].effects.append(finding)
    blamed = {code: causes[root(place)] for code, place in of_checks.items() if place is not None}
    for code, cause in blamed.items():
        if code not in map(_as_check, codes):
            cause.checks.append(failed[code][1])
    ordered = sorted(causes.values(), key=_gravity)
    named = {code: cause.finding.code for code, cause in blamed.items()}
    return Explanation(ordered, named, _bad_channels(section, ordered))


def _as_check(code: str) -> str:
    return code.replace("-", "_")


def _gravity(cause: Cause) -> tuple[bool, int]:
    """A cause is as grave as its worst effect. A bare count of the usable windows names no cause."""
    is_count = cause.finding.code == "few-usable-windows"
    gravest = min(STATES.index(one.state) for one in (cause.finding, *cause.effects))
    return gravest == STATES.index("ready"), gravest + len(STATES) * is_count


def _accounts_for(cause: Finding, law: str, check: Check) -> bool:
    code = check.code
    if code == _as_check(cause.code) or cause.code in _DIRECT.get(code, ()):
        return False
    if code in EXPLAINS.get(cause.code, ()):
        return True
    if code.startswith("emg") or any(name.startswith("emg") for name in cause.channels):
        return False
    if cause.code in CHANNEL_FAULTS:
        follows = code not in ("stuck", "copied", "wrapped", "clock")
    elif cause.code in _FROZEN:
        follows = code in ("splice", "spike") or (law != _INTEGRITY and code not in MISWIRED)
    elif cause.code in _DAMAGE:
        follows = law != _INTEGRITY and code not in MISWIRED
    else:
        follows = _as_check(cause.code) in MISWIRED and code in MOTION_CHECKS - {"force", *MISWIRED}
    return follows and _lie_within(check.failures, cause)


def _lie_within(failures: list[Span], cause: Finding) -> bool:
    spans = merged(cause.spans)
    inside = sum(not spans or overlap_s(spans, *window) > 1e-3 for window in failures)
    return inside >= _LEAST_SHARE * len(failures)


def _bad_channels(section: Section, causes: list[Cause]) -> dict[str, list[Finding]]:
    def named_by(finding: Finding) -> tuple[str, ...]:
        if finding.code == "emg-rotated":  # every channel is sound, though in another's place
            return ()
        return section.clipped_axes if finding.code == "clipped" else finding.channels

    names = (name for panel in section.timeline.panels for name in panel.paths)
    faults = {name: [one.finding for one in causes if name in named_by(one.finding)] for name in names}
    return {name: own for name, own in faults.items() if own}
