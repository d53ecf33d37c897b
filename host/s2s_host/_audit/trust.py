"""What the verification of one of our own recordings means for its audit."""

from dataclasses import replace

from s2s_host._core.marks import Mark
from s2s_host._core.provenance import Code, Problem, Status, Summary
from s2s_host._core.recording import NOT_FORGED, Finding, Provenance, Recording, Window
from s2s_host._core.words import counted
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.recording import read_events
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import ED25519, TrustedKey
from s2s_host._trust.quarantine import QuarantineStore

# A pulled cable or a crash leaves these, and what did arrive is sound. Any other problem quarantines.
_INCOMPLETE = (Code.MISSING, Code.NOT_CLOSED, Status.NO_HEADER)


def authenticity(recording: Recording) -> tuple[list[Window], list[Finding]]:
    """The signed windows and what is wrong with the take. Another tool's file has neither."""
    if (provenance := recording.provenance) is None:
        return [], []
    windows, problems = provenance.windows, provenance.summary.problems
    if any(window.status is Status.UNTRUSTED for window in windows):
        windows, hidden = _under_its_own_keys(recording, provenance)
        problems = [*hidden, *problems]
    by_code = {problem.code: problem for problem in problems if problem.code != Code.UNTRUSTED_STREAM}
    if Code.FILE_DAMAGE in by_code and by_code.keys() <= {Code.FILE_DAMAGE, Code.EDITED, Status.UNTRUSTED}:
        # A damaged record breaks the seal as an edit does. But every window is there, as it was signed.
        by_code.pop(Code.EDITED, None)
    findings = [_finding(problem, provenance) for problem in by_code.values()]
    return windows, findings + _logged(provenance.summary)


def _logged(summary: Summary) -> list[Finding]:
    if not (count := summary.windows["logged"]):
        return []
    unknown = "when, or that its end is whole" if summary.logged else "when"
    message = f"{counted(count, 'window')} from the board's card: signed, but no challenge shows {unknown}"
    return [Finding(Status.LOGGED.value, message, "Keep your own note of who wore it, and when.", "ready")]


def _under_its_own_keys(recording: Recording, provenance: Provenance) -> tuple[list[Window], list[Problem]]:
    """The verifier calls all of a stranger's windows untrusted, which hides replays and disagreement."""
    headers = [window.header for window in provenance.windows if window.header]
    keys = {h.identity: TrustedKey("", ED25519, h.identity) for h in headers if h.algorithm == ED25519}
    if not keys:
        return provenance.windows, []
    verifier = Verifier(keys.get)
    statuses: dict[tuple[bytes, int | None], Status] = {}
    for event in read_events(recording.paths[0], verifier):
        if isinstance(event, WindowChecked) and event.header and event.window:
            statuses.setdefault((event.header.stream_id, event.sequence), event.status)
    windows = []
    for window in provenance.windows:
        status = statuses.get((window.header.stream_id, window.sequence)) if window.header else None
        windows.append(window if status in NOT_FORGED else replace(window, status=status))
    return windows, verifier.summary().problems


def _finding(problem: Problem, provenance: Provenance) -> Finding:
    if problem.code == Status.UNTRUSTED and provenance.named_keys:
        claimed = problem.message.removesuffix(" is not enrolled")
        message = f"it claims {claimed}, which is not a key that you named"
        return Finding(
            "other-key",
            message,
            "Do not train on it. Get the original, or name the right key.",
            "quarantined",
        )
    if problem.code == Status.UNTRUSTED:
        advice = "If you know it to be the board's, use `--key` or `s2s-host keys import`."
        return Finding(UNKNOWN_KEY, f"{problem.message}, so nothing shows who signed it", advice, "ready")
    message = problem.message + (f" ({problem.count} in all)" if problem.count > 1 else "")
    if problem.code == Code.FILE_DAMAGE:
        return Finding(
            problem.code, message, "Copy the file again from its source, and check the disk.", "review"
        )
    if problem.code in _INCOMPLETE:
        code = "missing-windows" if problem.code == Code.MISSING else problem.code
        if provenance.summary.logged:
            return Finding(code, message, "Seat the card before power-on, and leave it in.", "review")
        return Finding(code, message, "Check the cable, and end a take with Ctrl-C or `--seconds`.", "review")
    advice = "Do not train on it. `s2s-host verify` has the details; get the original, or record it again."
    return Finding(problem.code, message, advice, "quarantined")


# Holds back the windows that a device recorded while it is marked as out of spec.

OUT_OF_SPEC, UNKNOWN_KEY = "out-of-spec", "unknown-key"
# The findings that say who signed which windows, and nothing about the samples in the others.
CODES = frozenset({OUT_OF_SPEC, "other-key", *Status, *Code})


def marked(windows: list[Window]) -> tuple[list[Window], list[Finding]]:
    """The windows with the marks that cover them, and a finding for each such mark."""
    if not any(window.header for window in windows):
        return windows, []
    marks = [mark for mark in QuarantineStore().marks() if mark.lifted_at is None]
    windows = [replace(w, marks=tuple(mark for mark in marks if _covers(mark, w))) for w in windows]
    covering = dict.fromkeys(mark for window in windows for mark in window.marks)
    return windows, [_mark_finding(mark, windows) for mark in covering]


def _covers(mark: Mark, window: Window) -> bool:
    if window.header is None or window.header.identity.hex() != mark.key_id:
        return False
    if window.utc_s is None:
        return True
    since_s, until_s = mark.bounds_s()
    return window.utc_s[0] < until_s and window.utc_s[1] > since_s


def _mark_finding(mark: Mark, windows: list[Window]) -> Finding:
    held = [window for window in windows if mark in window.marks]
    which = f"{len(held)} of {counted(len(windows), 'window')}"
    if held[0].utc_s is None and (mark.since or mark.until):
        which += ", because nothing reliable dates this recording"
    message = f"its device is marked as out of spec {mark.period()} ({mark.reason}): {which}"
    advice = f"Leave those windows out. If the mark is wrong, run `s2s-host quarantine lift {mark.number}`."
    return Finding(OUT_OF_SPEC, message, advice, "quarantined")
