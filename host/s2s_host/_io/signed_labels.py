"""The annotations and metadata of our own recordings: the host's sealed records, and the board's button."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from s2s_host._core.provenance import Code, Summary
from s2s_host._core.recording import Annotation, Recording, Window, is_forged
from s2s_host._core.words import counted, listed
from s2s_host._stream.labels import Label, TakeLabels, presses

BUTTON = "button"


def with_labels(recording: Recording, records: TakeLabels, buttons: Sequence[int]) -> Recording:
    """`buttons` holds the field of each of the recording's windows."""
    assert recording.provenance
    windows, summary = recording.provenance.windows, recording.provenance.summary
    notes: list[str] = []
    if (records.labels or records.metadata) and _seal_is_broken(summary):
        notes.append("its subject, session and labels are left out, since the take was changed after closing")
        records = TakeLabels()
    elif (records.labels or records.metadata) and not summary.closed:
        notes.append("its subject, session and labels are not sealed, since the take was never closed")
    annotations = _placed(records.labels, windows, notes) + _pressed(buttons, windows, notes)
    return replace(
        recording,
        annotations=tuple(sorted(annotations)),
        metadata=records.metadata,
        reading=replace(recording.reading, notes=(*recording.notes, *notes)),
    )


def _seal_is_broken(summary: Summary) -> bool:
    return any(problem.code == Code.EDITED for problem in summary.problems)


def _placed(labels: list[Label], windows: list[Window], notes: list[str]) -> list[Annotation]:
    """An attempt that was not kept becomes an event, such as "rejected: fist", which labels no sample."""
    if not labels:
        return []
    boots: dict[str, list[Window]] = {}
    for window in windows:
        if window.header:
            boots.setdefault(window.header.stream_id.hex(), []).append(window)
    annotations = []
    for one in labels:
        if boot := boots.get(one.stream):
            start_s = _recording_s(one.start_us / 1e6, boot)
            stop_s = _recording_s(one.stop_us / 1e6, boot) if one.outcome == "kept" else start_s
            label = one.label if one.outcome in ("kept", "mark") else f"{one.outcome}: {one.label}"
            annotations.append(Annotation(start_s, stop_s, label))
    errors_us = [math.inf if one.error_us is None else one.error_us for one in labels]
    timing = "by the arrival of windows alone, and so early by an unknown time"
    if max(errors_us) < math.inf:
        timing = f"within {math.ceil(max(errors_us) / 100) / 10:.1f} ms"
    notes.append(f"labels from the host: {listed(Counter(one.outcome for one in labels))}; timed {timing}")
    if lacking := len(labels) - len(annotations):
        notes.append(f"labels left out, since the file has no window of their boot: {lacking}")
    return annotations


def _recording_s(board_s: float, boot: list[Window]) -> float:
    """By the window that it falls in, since a shared timeline does not run at the board's rate."""
    window = boot[max(bisect(boot, board_s, key=lambda one: one.board_s or 0.0) - 1, 0)]
    return window.start_s + board_s - (window.board_s or 0.0)


def _pressed(buttons: Sequence[int], windows: list[Window], notes: list[str]) -> list[Annotation]:
    annotations, untimed = [], 0
    for field, window in zip(buttons, windows, strict=True):
        if field and not is_forged(window):
            count, offsets_s = presses(field)
            annotations += [Annotation(window.start_s + s, window.start_s + s, BUTTON) for s in offsets_s]
            untimed += count - len(offsets_s)
    if untimed:
        notes.append(f"a window times only its first and last press, which leaves out {untimed} between them")
    return annotations


def labelled_by_path(recording: Recording, label: str, seconds: float, notes: list[str]) -> list[Annotation]:
    """The label runs from the button's first press to its last, or with under two over the whole take."""
    events = [one for one in recording.annotations if one.stop_s == one.start_s]
    if len(events) < len(recording.annotations):
        notes.append("the label in its path is not used, since the take has labels of its own")
        return list(recording.annotations)
    pressed_s = [one.start_s for one in events if one.label == BUTTON]
    if len(pressed_s) < 2:
        return sorted([Annotation(0.0, seconds, label), *events])
    notes.append(
        f"the label in its path runs from the first to the last of {counted(len(pressed_s), 'mark')}"
    )
    return sorted([Annotation(pressed_s[0], pressed_s[-1], label), *events])
