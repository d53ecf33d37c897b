"""Says whether a recording is fit to train on, which parts are not, and why."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from s2s_host._dataset.audit.clock import clock_findings, gaps
from s2s_host._dataset.audit.marks import marked
from s2s_host._dataset.audit.signed import authenticity
from s2s_host._dataset.audit.windows import cut, judge, steadied
from s2s_host._dataset.diagnosis import diagnose
from s2s_host._dataset.drift.findings import drift_findings
from s2s_host._dataset.model import STATES, Audit, Finding, Loaded, Span, State, is_forged, ranked
from s2s_host._dataset.mounting import take as mounting
from s2s_host._reference.advice import FAILURES
from s2s_host._reference.names import domain_name, segment_name
from s2s_host._reference.sequence import WINDOW_S
from s2s_host._signals import Signals
from s2s_host._tiers import at_least
from s2s_host._words import counted, duration, moments

READY_SHARE, QUARANTINE_SHARE = 0.8, 0.5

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


def audit(loaded: Loaded, segment: str | None = None, domain: str | None = None) -> Audit:
    """Raises ValueError for an unknown segment or domain.

    The result's signals are on a clock that never steps back, so that its spans can be found in them.
    """
    segment = segment_name(segment or loaded.segment or "forearm")
    domain = domain or loaded.domain
    domain = domain_name(domain) if domain else None
    steady = steadied(loaded.signals)
    windows, causes = authenticity(loaded)
    windows, held = marked(windows)
    causes += held
    windows = _judged(loaded, steady, windows, segment, domain)
    causes += diagnose(steady, [one for one in windows if not is_forged(one)] or windows, segment, domain)
    causes += clock_findings(loaded.signals, steady)
    miswired = is_miswired(causes)
    if not miswired:  # or it has no bias to speak of
        causes += drift_findings(steady, windows)
    findings = [*causes, *_repeated_failures(windows, causes)]
    findings += _shortfalls(windows, findings)
    if steady is not loaded.signals:
        notes = (*loaded.reading.notes, "the clock was mended: times run on where it stepped back")
        loaded = replace(loaded, signals=steady, reading=replace(loaded.reading, notes=notes))
    worn = None if miswired else mounting.measure(loaded, windows, segment)
    findings += mounting.within(worn)
    return with_findings(Audit(loaded, segment, "ready", [], windows, 0.0, [], worn), findings)


def is_miswired(findings: Iterable[Finding]) -> bool:
    return any(finding.code in _WIRING_FAULTS for finding in findings)


def is_spoilt(findings: Iterable[Finding]) -> bool:
    """Whether no window can be used. A fault that is only suspected leaves them their own verdicts."""
    return any(one.code in _SPOIL_ALL and one.state == "quarantined" for one in findings)


def is_usable(window: Span, lowest_tier: str = "BRONZE") -> bool:
    return window.result["tier"] in at_least(lowest_tier) and not is_forged(window) and not window.marks


def with_findings(audit: Audit, more: list[Finding], usable: Callable[[Span], bool] = is_usable) -> Audit:
    """Adds them, and works out the state and the usable time afresh."""
    state, findings = ranked([*more, *audit.findings])
    spoilt, windows = is_spoilt(findings), audit.windows
    bad = [(window.start_s, window.stop_s) for window in windows if spoilt or not usable(window)]
    redo = _merged([*bad, *gaps(audit.loaded.signals.t), *_holes(windows)])
    return replace(audit, state=state, findings=findings, usable_s=_usable_s(windows, redo), redo=redo)


def _judged(
    loaded: Loaded, steady: Signals, signed: list[Span], segment: str, domain: str | None
) -> list[Span]:
    if loaded.signed is None:
        return judge(loaded.signals, steady, list(cut(steady.t)), segment, domain)
    if (segment, domain) == (loaded.segment, loaded.domain):
        return signed
    # The board judged them for another segment or domain than the user names.
    edges = [(window.start_s, window.stop_s) for window in signed]
    again = judge(loaded.signals, steady, edges, segment, domain)
    return [replace(window, result=new.result) for window, new in zip(signed, again, strict=True)]


def _failed_checks(window: Span) -> Iterator[str]:
    for law in window.result["laws_failed"]:
        yield from (check["code"] for check in window.result["law_details"][law]["checks"] if check["failed"])


def _repeated_failures(windows: list[Span], causes: list[Finding]) -> Iterator[Finding]:
    explained = {code for cause in causes for code in _EXPLAINS.get(cause.code, ())}
    starts: dict[str, list[float]] = {}
    for window in windows:
        for code in _failed_checks(window):
            starts.setdefault(code, []).append(window.start_s)
    # One failure is a stray, unless it alone keeps a short recording from being ready.
    for code, times_s in sorted(starts.items(), key=lambda item: -len(item[1])):
        if code in explained or (len(times_s) < 2 and _state(1 - 1 / len(windows)) == "ready"):
            continue
        what, advice = FAILURES[code]
        where = "" if len(times_s) == len(windows) else f", at {moments(times_s)}"
        message = f"{what}: {len(times_s)} of {counted(len(windows), 'window')}{where}"
        yield Finding(code.replace("_", "-"), message, advice, _state(1 - len(times_s) / len(windows)))


def _state(usable_share: float) -> State:
    usable_share = round(usable_share, 9)
    if usable_share < QUARANTINE_SHARE:
        return "quarantined"
    return "review" if usable_share < READY_SHARE else "ready"


def _shortfalls(windows: list[Span], findings: list[Finding]) -> Iterator[Finding]:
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
        advice = "Train on the usable windows only." if usable else "Mend the cause, and record it again."
        message = f"{count} can be used; most often, {lost.most_common(1)[0][0]}"
        yield Finding("few-usable-windows", message, advice, state)


def _why_unusable(window: Span) -> str:
    if code := next(_failed_checks(window), None):
        return FAILURES[code][0]
    if is_forged(window):
        return f"the window is {window.status}"
    return str(window.result["law_details"]["signal_integrity"]["reason"])


def _holes(windows: list[Span]) -> Iterator[tuple[float, float]]:
    for before, after in pairwise(windows):
        if after.start_s - before.stop_s > WINDOW_S / 10:
            yield before.stop_s, after.start_s


def _merged(spans: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start_s, stop_s in sorted(spans):
        if merged and start_s <= merged[-1][1] + WINDOW_S / 10:
            merged[-1] = (merged[-1][0], max(stop_s, merged[-1][1]))
        else:
            merged.append((start_s, stop_s))
    return merged


def _usable_s(windows: list[Span], redo: list[tuple[float, float]]) -> float:
    if not windows:
        return 0.0
    whole_s = max(window.stop_s for window in windows) - windows[0].start_s
    return max(0.0, round(whole_s - sum(stop_s - start_s for start_s, stop_s in redo), 6))
