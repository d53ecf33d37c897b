"""Holds back the windows that a device recorded while it is marked as out of spec."""

from dataclasses import replace

from s2s_host._dataset.model import Finding, Span
from s2s_host._device.quarantine import Mark, QuarantineStore
from s2s_host._words import counted

CODE = "out-of-spec"


def marked(windows: list[Span]) -> tuple[list[Span], list[Finding]]:
    """The windows with the marks that cover them, and a finding for each such mark."""
    if not any(window.header for window in windows):
        return windows, []
    marks = [mark for mark in QuarantineStore().marks() if mark.lifted_at is None]
    windows = [replace(w, marks=tuple(mark for mark in marks if _covers(mark, w))) for w in windows]
    covering = dict.fromkeys(mark for window in windows for mark in window.marks)
    return windows, [_finding(mark, windows) for mark in covering]


def _covers(mark: Mark, window: Span) -> bool:
    if window.header is None or window.header.identity.hex() != mark.key_id:
        return False
    if window.utc_s is None:
        return True
    since_s, until_s = mark.bounds_s()
    return window.utc_s[0] < until_s and window.utc_s[1] > since_s


def _finding(mark: Mark, windows: list[Span]) -> Finding:
    held = [window for window in windows if mark in window.marks]
    which = f"{len(held)} of {counted(len(windows), 'window')}"
    if held[0].utc_s is None and (mark.since or mark.until):
        which += ", because nothing reliable dates this recording"
    message = f"its device is marked as out of spec {mark.period()} ({mark.reason}): {which}"
    advice = f"Leave those windows out. If the mark is wrong, run `s2s-host quarantine lift {mark.number}`."
    return Finding(CODE, message, advice, "quarantined")
