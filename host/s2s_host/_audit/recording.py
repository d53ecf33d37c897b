"""Says whether a recording is fit to train on, which parts are not, and why."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from s2s_host._audit import mounting
from s2s_host._audit.clock import clock_findings, gaps
from s2s_host._audit.diagnosis import diagnose
from s2s_host._audit.drift import drift_findings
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
    ranked,
)
from s2s_host._core.signals import Signals
from s2s_host._core.verdict import at_least
from s2s_host._core.words import counted, duration, moments
from s2s_host._laws.sequence import WINDOW_S
from s2s_host._laws.wording import FAILURES

READY_SHARE, QUARANTINE_SHARE = 0.8, 0.5
_BRIDGE_S = WINDOW_S / 10  # spans that lie closer count as one

_MOTION = {"gravity", "uncoupled", "uncoupled_slow", "negated", "swapped", "near_tone"}
_GYRO_SIZE = _MOTION | {"force", "gyro_range", "gyro_dead", "splice", "spike", "jerk"}
_ACCEL_SIZE = _MOTION | {"force", "splice", "spike", "jerk"}
# These are wrong in every sample, even where a window is too still to show it. With each, what it explains.
_WIRING_FAULTS = {
    "gyro-axes-swapped": _MOTION,
    "gyro-axes-negated": _MOTION,
    "gyro-time-offset": _MOTION,
    "gyro-scale": _GYRO_SIZE,
    "gyro-units": _GYRO_SIZE,
    "gravity-removed": _MOTION | {"force"},
    "accel-units": _ACCEL_SIZE,
}
_SPOIL_ALL = {*_WIRING_FAULTS, "chain-copy"}
# The checks whose failures each cause accounts for.
_EXPLAINS = _WIRING_FAULTS | {
    "gyro-unrelated": _MOTION,
    "accel-scale": {"force", "gravity"},
    "emg-time-offset": {"emg_late", "emg_late_pooled"},
    "not-worn": {"noise"},
    "label-contradicted": {"jerk"},
    "clock-steps-back": {"clock"},
    "gaps": {"missing", "emg_missing"},
    "dropped-samples": {"missing"},
    "rate-changes": {"missing"},
}


def audit(recording: Recording, segment: str | None = None, domain: str | None = None) -> Audit:
    """Raises ValueError for an unknown segment or domain.

    The result's signals are on a clock that never steps back, so that its spans can be found in them.
    """
    segment = segment_name(segment or recording.segment or "forearm")
    domain = domain or recording.domain
    domain = domain_name(domain) if domain else None
    steady = steadied(recording.signals)
    windows, causes = authenticity(recording)
    windows, held = marked(windows)
    causes += held
    windows = _judged(recording, steady, windows, segment, domain)
    causes += diagnose(steady, [one for one in windows if not is_forged(one)] or windows, segment, domain)
    causes += clock_findings(recording.signals, steady)
    miswired = is_miswired(causes)
    if not miswired:  # a miswired gyro's bias is meaningless
        causes += drift_findings(steady, windows)
    findings = [*causes, *_repeated_failures(windows, causes)]
    findings += _shortfalls(windows, findings)
    if steady is not recording.signals:
        notes = (*recording.reading.notes, "the clock was mended: times run on where it stepped back")
        recording = replace(recording, signals=steady, reading=replace(recording.reading, notes=notes))
    worn = None if miswired else mounting.measure(recording, windows, segment)
    findings += mounting.within(worn)
    return with_findings(Audit(recording, segment, "ready", [], windows, 0.0, [], worn), findings)


def is_miswired(findings: Iterable[Finding]) -> bool:
    return any(finding.code in _WIRING_FAULTS for finding in findings)


def is_usable(window: Window, lowest_tier: str = "BRONZE") -> bool:
    return window.verdict.tier in at_least(lowest_tier) and not is_forged(window) and not window.marks


def with_findings(audit: Audit, more: list[Finding], usable: Callable[[Window], bool] = is_usable) -> Audit:
    """Adds them, and works out the state and the usable time afresh. A quarantined recording has none."""
    state, findings = ranked([*more, *audit.findings])
    spoilt = any(one.code in _SPOIL_ALL and one.state == "quarantined" for one in findings)
    bad = [(window.start_s, window.stop_s) for window in audit.windows if spoilt or not usable(window)]
    redo = merged([*bad, *gaps(audit.recording.signals.clock), *_holes(audit.windows)], _BRIDGE_S)
    usable_s = 0.0 if state == "quarantined" else _usable_s(audit.windows, redo)
    return replace(audit, state=state, findings=findings, usable_s=usable_s, redo=redo)


def _judged(
    recording: Recording, steady: Signals, signed: list[Window], segment: str, domain: str | None
) -> list[Window]:
    if recording.provenance is None:
        return judge(recording.signals, steady, cut(steady.clock), segment, domain)
    if domain == recording.domain and all(window.verdict.segment == segment for window in signed):
        return signed
    # The board judged them for another segment or domain than the user names.
    edges = [(window.start_s, window.stop_s) for window in signed]
    again = judge(recording.signals, steady, edges, segment, domain)
    return [replace(window, verdict=new.verdict) for window, new in zip(signed, again, strict=True)]


def _repeated_failures(windows: list[Window], causes: list[Finding]) -> Iterator[Finding]:
    explained = {code for cause in causes for code in _EXPLAINS.get(cause.code, ())}
    failing: dict[str, list[Span]] = {}
    for window in windows:
        for code in window.verdict.failed_codes():
            failing.setdefault(code, []).append(Span(window.start_s, window.stop_s))
    # One failure is a stray, unless it alone keeps a short recording from being ready.
    for code, spans in sorted(failing.items(), key=lambda item: -len(item[1])):
        times_s = [span.start_s for span in spans]
        if code in explained or (len(times_s) < 2 and _state(1 - 1 / len(windows)) == "ready"):
            continue
        what, advice = FAILURES[code]
        where = "" if len(times_s) == len(windows) else f", at {moments(times_s)}"
        message = f"{what}: {len(times_s)} of {counted(len(windows), 'window')}{where}"
        state = _state(1 - len(times_s) / len(windows))
        yield Finding(code.replace("_", "-"), message, advice, state, spans=tuple(merged(spans, _BRIDGE_S)))


def _state(usable_share: float) -> State:
    usable_share = round(usable_share, 9)
    if usable_share < QUARANTINE_SHARE:
        return "quarantined"
    return "review" if usable_share < READY_SHARE else "ready"


def _shortfalls(windows: list[Window], findings: list[Finding]) -> Iterator[Finding]:
    """What lowers the state and has no finding yet."""
    seconds = sum(window.stop_s - window.start_s for window in windows)
    usable = sum(map(is_usable, windows))
    state = _state(usable / max(len(windows), 1))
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
    if codes := window.verdict.failed_codes():
        return FAILURES[codes[0]][0]
    if is_forged(window):
        return f"the window is {window.status}"
    return window.verdict.laws["signal_integrity"].reason


def _holes(windows: list[Window]) -> Iterator[tuple[float, float]]:
    for before, after in pairwise(windows):
        if after.start_s - before.stop_s > _BRIDGE_S:
            yield before.stop_s, after.start_s


def _usable_s(windows: list[Window], redo: list[Span]) -> float:
    if not windows:
        return 0.0
    whole_s = max(window.stop_s for window in windows) - windows[0].start_s
    return max(0.0, round(whole_s - sum(stop_s - start_s for start_s, stop_s in redo), 6))
