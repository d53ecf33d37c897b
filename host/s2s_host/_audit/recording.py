"""Says whether a recording is fit to train on, which parts are not, and why."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from s2s_host._audit import mounting
from s2s_host._audit.clock import clock_findings, gaps
from s2s_host._audit.diagnosis import CHANNEL_FAULTS, MISWIRED, diagnose
from s2s_host._audit.drift import drift_findings
from s2s_host._audit.emg.channels import examine
from s2s_host._audit.failures import BRIDGE_S, WIRING_FAULTS, repeated_failures, state_for
from s2s_host._audit.machines import NOT_HUMAN
from s2s_host._audit.result import Audit
from s2s_host._audit.trust import authenticity, marked
from s2s_host._audit.windows import cut, judge
from s2s_host._core.clock import steadied
from s2s_host._core.names import domain_name, segment_name
from s2s_host._core.recording import (
    STATES,
    Finding,
    Recording,
    Span,
    State,
    Window,
    is_forged,
    merged,
    overlap_s,
    ranked,
)
from s2s_host._core.signals import Signals
from s2s_host._core.verdict import at_least
from s2s_host._core.words import counted, duration
from s2s_host._laws.lawset import LawSet
from s2s_host._laws.sequence import WINDOW_S
from s2s_host._laws.versions import laws_of
from s2s_host._laws.wording import FAILURES

_MOST_SPOILT_SHARE = 2 / 3  # the rest is known to be sound, since the fault's span is known
_LEG = "shank"
_OF_A_LEG = {"negated", "miswired_negated", "jerk"}  # the checks that a leg may fail as a forearm

_SPOIL_ALL = {*WIRING_FAULTS, "chain-copy"}


def audit(
    recording: Recording,
    segment: str | None = None,
    domain: str | None = None,
    laws_version: int | None = None,
) -> Audit:
    """Raises ValueError for an unknown segment, domain or version of the laws.

    Unless a version is named, a signed take is judged by its board's, and all else by the newest.
    The result's signals are on a clock that never steps back, so that its spans can be found in them.
    """
    named = segment or recording.segment
    segment = segment_name(named or "forearm")
    domain = domain or recording.domain
    domain = domain_name(domain) if domain else None
    steady = steadied(recording.signals)
    windows, causes = authenticity(recording)
    if laws_version is None:
        genuine = [one for one in windows if not is_forged(one)] or windows
        laws_version = max((one.verdict.laws_version for one in genuine), default=None)
    laws = laws_of(laws_version)
    windows, held = marked(windows)
    causes += held
    windows = _judged(laws, recording, steady, windows, segment, domain)
    emg = examine(laws, recording.signals, steady, windows, domain)
    windows = emg.windows
    causes += diagnose(emg.sound, [one for one in windows if not is_forged(one)] or windows, segment, domain)
    causes += [one for one in recording.known_faults if one not in causes]
    windows, causes = _spoilt(windows, causes)
    causes += clock_findings(recording.signals, steady)
    miswired = is_miswired(causes)
    on_a_machine = any(one.code == NOT_HUMAN for one in causes)
    may_be_a_leg = not (named or miswired or on_a_machine)
    if may_be_a_leg and (legs := _judged_as_a_leg(laws, recording, steady, windows, domain)):
        segment, (windows, doubt) = _LEG, legs
        causes.append(doubt)
    if not miswired:  # a miswired gyro's bias is meaningless
        drifts = drift_findings(steady, windows)
        causes += [one for one in drifts if not (on_a_machine and one.code.startswith("gyro-"))]
    findings = [*causes, *emg.beyond(recording.known_faults), *repeated_failures(windows, causes)]
    findings += _shortfalls(windows, findings)
    if steady is not recording.signals:
        notes = (*recording.reading.notes, "the clock was mended: times run on where it stepped back")
        recording = replace(recording, signals=steady, reading=replace(recording.reading, notes=notes))
    worn = None if miswired else mounting.measure(recording, windows, segment)
    findings += mounting.within(worn)
    whole = Audit(recording, segment, "ready", [], windows, 0.0, [], worn, None, emg.channels, laws.version)
    return with_findings(whole, findings)


def is_miswired(findings: Iterable[Finding]) -> bool:
    return any(finding.code in WIRING_FAULTS or _is_imu_channel_fault(finding) for finding in findings)


def gyro_fault(findings: Iterable[Finding]) -> str | None:
    """The code of the first finding that leaves no meaning in a bias measured on this gyro."""
    for one in findings:
        is_misread = one.code.replace("-", "_") in (*MISWIRED, "negated", "swapped", "gyro_unrelated")
        is_wrong = is_miswired([one]) and one.code != "gyro-bias"  # a large bias is still a bias
        if is_wrong or (is_misread and one.state != "ready"):
            return one.code
    return None


def _is_imu_channel_fault(finding: Finding) -> bool:
    """EMG channels may be "copied" too, which costs only them."""
    return finding.code in CHANNEL_FAULTS and not any(name.startswith("emg") for name in finding.channels)


def is_usable(window: Window, lowest_tier: str = "BRONZE") -> bool:
    is_held = is_forged(window) or window.marks or window.faults
    return window.verdict.tier in at_least(lowest_tier) and not is_held


def with_findings(audit: Audit, more: list[Finding], usable: Callable[[Window], bool] = is_usable) -> Audit:
    """Adds them, and works out the state and the usable time afresh. A quarantined recording has none."""
    state, findings = ranked([*more, *audit.findings])
    spoilt = any(one.code in _SPOIL_ALL and one.state == "quarantined" for one in findings)
    bad = [(window.start_s, window.stop_s) for window in audit.windows if spoilt or not usable(window)]
    redo = merged([*bad, *gaps(audit.recording.signals.clock), *_holes(audit.windows)], BRIDGE_S)
    usable_s = 0.0 if state == "quarantined" else _usable_s(audit.windows, redo)
    return replace(audit, state=state, findings=findings, usable_s=usable_s, redo=redo)


def _judged(
    laws: LawSet,
    recording: Recording,
    steady: Signals,
    windows: list[Window],
    segment: str,
    domain: str | None,
) -> list[Window]:
    """`windows` are those that were signed, or judged before. If there are none, they are cut here."""
    if not windows:
        return judge(laws, recording.signals, steady, cut(steady.clock), segment, domain)
    judged_as = {(window.verdict.segment, window.verdict.laws_version) for window in windows}
    if domain == recording.domain and judged_as == {(segment, laws.version)}:
        return windows
    again = judge(
        laws, recording.signals, steady, [(one.start_s, one.stop_s) for one in windows], segment, domain
    )
    return [replace(window, verdict=new.verdict) for window, new in zip(windows, again, strict=True)]


def _spoilt(windows: list[Window], causes: list[Finding]) -> tuple[list[Window], list[Finding]]:
    """The windows with the channel faults that touch them, and each fault as grave as its share of them."""
    graded = []
    for cause in causes:
        if _is_imu_channel_fault(cause):
            # A span that only grazes a window, as by rounding, holds none of its samples.
            touched = [overlap_s(cause.spans, one.start_s, one.stop_s) > 1e-5 for one in windows]
            windows = [
                replace(one, faults=(*one.faults, cause.code)) if hit else one
                for one, hit in zip(windows, touched, strict=True)
            ]
            share = sum(touched) / max(len(windows), 1)
            # Unlike a stray rejected window, such a fault points to a broken driver or sensor.
            state: State = (
                "quarantined" if share > _MOST_SPOILT_SHARE else "review" if share > 0.02 else "ready"
            )
            cause = replace(cause, state=state)
        graded.append(cause)
    return windows, graded


def _judged_as_a_leg(
    laws: LawSet, recording: Recording, steady: Signals, windows: list[Window], domain: str | None
) -> tuple[list[Window], Finding] | None:
    """For a recording that was only assumed to be a forearm's, if it fails as that and passes as a leg's.

    A planted leg is an upside-down pendulum, which is how a hanging arm looks with its gyro negated. The fit
    over the whole recording tells the two apart, and has found the wiring sound.
    """
    failing = sum(not _OF_A_LEG.isdisjoint(window.verdict.failed_codes()) for window in windows)
    if failing < 2 or state_for(1 - failing / len(windows)) == "ready":
        return None
    again = _judged(laws, recording, steady, windows, _LEG, domain)
    again = examine(laws, recording.signals, steady, again, domain).windows
    if state_for(sum(map(is_usable, again)) / len(again)) != "ready":
        return None
    message = (
        f"no segment was named, and the motion is not a forearm's: it was judged as a {_LEG}'s, and passes"
    )
    advice = "Say where the sensor was worn, with --segment."
    return again, Finding("segment-doubtful", message, advice, "review", {"segment": _LEG})


def _shortfalls(windows: list[Window], findings: list[Finding]) -> Iterator[Finding]:
    """What lowers the state and has no finding yet."""
    seconds = sum(window.stop_s - window.start_s for window in windows)
    usable = sum(map(is_usable, windows))
    state = state_for((usable + sum(bool(window.faults) for window in windows)) / max(len(windows), 1))
    if seconds < 0.9 * WINDOW_S:  # a board's window is shorter at some rates
        message = f"it holds {duration(seconds)}, and a window is {WINDOW_S} s"
        yield Finding(
            "too-short", message, "Record for 20 s or more.", min(state, "review", key=STATES.index)
        )
    elif state != "ready" and all(STATES.index(finding.state) > STATES.index(state) for finding in findings):
        lost = Counter(_why_unusable(window) for window in windows if not is_usable(window))
        count = f"only {usable} of {counted(len(windows), 'window')}" if usable else "no window"
        advice = (
            "Train on the usable windows only."
            if state == "review"
            else "Mend the cause, and record it again."
        )
        message = f"{count} can be used; most often, {lost.most_common(1)[0][0]}"
        yield Finding("few-usable-windows", message, advice, state)


def _why_unusable(window: Window) -> str:
    if window.faults:
        return f"it has the fault {window.faults[0]}"
    if cause := window.verdict.cause:
        return FAILURES[cause.code][0]
    if is_forged(window):
        return f"the window is {window.status}"
    return window.verdict.laws["signal_integrity"].reason


def _holes(windows: list[Window]) -> Iterator[tuple[float, float]]:
    for before, after in pairwise(windows):
        if after.start_s - before.stop_s > BRIDGE_S:
            yield before.stop_s, after.start_s


def _usable_s(windows: list[Window], redo: list[Span]) -> float:
    if not windows:
        return 0.0
    whole_s = max(window.stop_s for window in windows) - windows[0].start_s
    return max(0.0, round(whole_s - sum(stop_s - start_s for start_s, stop_s in redo), 6))
