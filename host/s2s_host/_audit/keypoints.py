"""Audits a body's tracked joints: the laws of `_laws.keypoints` on each window, and what fails repeatedly."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from s2s_host._audit.clock import gaps
from s2s_host._audit.failures import BRIDGE_S, state_for
from s2s_host._audit.recording import is_usable, with_findings
from s2s_host._audit.result import Audit
from s2s_host._audit.windows import cut
from s2s_host._core.clock import steady_clock
from s2s_host._core.recording import STATES, Finding, Recording, Window, merged
from s2s_host._core.signals import Floats, Keypoints, Signals
from s2s_host._core.verdict import LawResult, Verdict
from s2s_host._core.words import counted, duration, moments
from s2s_host._laws import keypoints as laws

SEGMENT = "body"
_LEAD_IN = 3  # frames from the window before, so that a jump at the edge between two is seen
_SWAPPED = "Face the camera. Trackers mistake left for right from the side and from behind."
_ADVICE = {
    "clock": "Stamp each frame once, from one monotonic clock, or give --frame-rate.",
    "lost": "Keep the body in the picture and well lit, with nothing in front of it.",
    "frozen": "Save a lost joint as empty cells, and a frame only when the camera gives a new one.",
    "stretch": "Keep one person in the picture, with the limbs clear of the trunk and of each other.",
    "size": "Check the unit (--length-unit), and that each column is named after the right joint.",
    "asymmetry": "Face the camera, and check that each column is named after the right joint.",
    "bend": "Check that each column is named after the right joint, and keep the limbs in view.",
    "twist": _SWAPPED,
    "swap": _SWAPPED,
    "jump": "Keep one person in the picture and the camera still, and split the file at any cut.",
    "shake": "Add light, move closer to the camera, or turn on the tracker's smoothing.",
}
_FLAT_ADVICE = (
    "A limb that points at the camera looks short and bent, so those laws need x, y and z in metres. "
    "Save MediaPipe's world landmarks, or a depth camera's joints."
)


def audit_keypoints(recording: Recording, keypoints: Keypoints) -> Audit:
    steady = steady_clock(keypoints.t)
    judged = [_judged(keypoints, steady, *edges) for edges in cut(steady)]
    windows = [window for window, _ in judged]
    findings = list(_repeated_failures(judged))
    findings += _shortfalls(keypoints, windows, steady, findings)
    recording = replace(recording, signals=Signals.of_keypoints(replace(keypoints, t=steady)))
    return with_findings(
        Audit(recording, SEGMENT, "ready", [], windows, 0.0, [], laws_version=laws.VERSION), findings
    )


def _judged(
    keypoints: Keypoints, steady: Floats, start_s: float, stop_s: float
) -> tuple[Window, dict[str, str]]:
    """The window, and the reason for each code that it fails."""
    first, stop = np.searchsorted(steady, (start_s, stop_s)).tolist()
    lead_in = min(first, _LEAD_IN) if steady[first] - steady[first - 1] <= laws.MAX_JERK_STEP_S else 0
    rows = slice(first - lead_in, stop)
    result = laws.judge(keypoints.t[rows].tolist(), keypoints.frames(rows), in_metres=not keypoints.why_flat)
    results = {name: _law_result(law) for name, law in result["laws"].items()}
    verdict = Verdict(result["tier"], result["score"], None, SEGMENT, results, laws_version=laws.VERSION)
    failures = {law["code"]: law["reason"] for law in result["laws"].values() if "code" in law}
    return Window(start_s, stop_s, verdict, range(first, stop)), failures


def _law_result(law: dict[str, Any]) -> LawResult:
    if law["outcome"] == "not judged":
        return LawResult("skipped", law["reason"])
    advice = _ADVICE[law["code"]] if "code" in law else ""
    return LawResult(law["outcome"], law["reason"], advice, estimates={"strain": law["strain"]})


def _repeated_failures(judged: list[tuple[Window, dict[str, str]]]) -> Iterator[Finding]:
    """Each gives the reason of its worst window. A swap is a jump and a stretch too, which go unsaid."""
    failing: dict[str, list[tuple[Window, str]]] = {}
    for window, failures in judged:
        for code in ["swap"] if "swap" in failures else failures:
            failing.setdefault(code, []).append((window, failures[code]))
    for code, own in sorted(failing.items(), key=lambda item: -len(item[1])):
        _, reason = min(own, key=lambda pair: pair[0].verdict.score)
        where = "" if len(own) == len(judged) else f", at {moments([one.start_s for one, _ in own])}"
        yield Finding(
            f"keypoints-{code}",
            f"{reason}: {len(own)} of {counted(len(judged), 'window')}{where}",
            _ADVICE[code],
            state_for(1 - len(own) / len(judged)),
            spans=tuple(merged(((one.start_s, one.stop_s) for one, _ in own), BRIDGE_S)),
        )


def _shortfalls(
    keypoints: Keypoints, windows: list[Window], steady: Floats, findings: list[Finding]
) -> Iterator[Finding]:
    """What lowers the state, and is no failure of a law."""
    if lost := [
        (start_s, stop_s) for start_s, stop_s in gaps(steady) if stop_s - start_s > laws.MAX_BODY_LOST_S
    ]:
        lost_s = sum(stop_s - start_s for start_s, stop_s in lost)
        message = f"{duration(lost_s)} have no frames, from {moments([start_s for start_s, _ in lost])}"
        state = state_for(1 - lost_s / (steady[-1] - steady[0]))
        yield Finding("gaps", message, _ADVICE["lost"], state, spans=tuple(merged(lost)))
    if keypoints.why_flat:
        message = f"{keypoints.why_flat}, so bone length, joint range and jerk are not judged"
        yield Finding("keypoints-flat", message, _FLAT_ADVICE, "review")
        return
    usable = sum(map(is_usable, windows))
    state = state_for(usable / len(windows))
    if state != "ready" and all(STATES.index(one.state) > STATES.index(state) for one in findings):
        unjudged = [one.verdict for one in windows if one.verdict.tier == "UNVERIFIED"]
        why = (
            f"{len(unjudged)} cannot be judged, as {unjudged[0].laws['bone_length'].reason}"
            if unjudged
            else ""
        )
        message = f"{usable} of {counted(len(windows), 'window')} can be used; {why or 'the rest fail a law'}"
        yield Finding("few-usable-windows", message, "Record again, with a whole arm or leg in view.", state)
