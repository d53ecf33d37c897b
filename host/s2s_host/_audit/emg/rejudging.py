"""Judges windows again, without the EMG channels that the audit has found bad."""

from collections.abc import Mapping
from dataclasses import replace

from s2s_host._core.recording import Window
from s2s_host._core.signals import Signals
from s2s_host._core.verdict import Verdict
from s2s_host._laws import emg_alone, grading
from s2s_host._laws.lawset import LawSet
from s2s_host._laws.sequence import Sequence


def without_channels(
    laws: LawSet,
    signals: Signals,
    windows: list[Window],
    left_out: Mapping[int, list[int]],
    domain: str | None,
) -> list[Window]:
    """`left_out` gives the channels by the window's place. One that the laws set aside needs no more."""
    due = {
        place: numbers
        for place, numbers in left_out.items()
        if any(f"emg{number}" not in windows[place].verdict.bad_channels() for number in numbers)
    }
    # A state passes through every window. Judging only some would lose the evidence against the IMU.
    has_state = bool(due and laws.carried and signals.has_imu)
    judged, sequence = list(windows), Sequence(laws)
    for place in range(len(windows)) if has_state else due:
        window = windows[place]
        verdict = _judged(laws, sequence, signals, window, due.get(place, []), domain)
        if place in due or window.header is None:  # a signed verdict stands wherever it can
            judged[place] = replace(window, verdict=verdict)
    return judged


def _judged(
    laws: LawSet,
    sequence: Sequence,
    signals: Signals,
    window: Window,
    left_out: list[int],
    domain: str | None,
) -> Verdict:
    part, segment = signals.at(window.rows, window.emg_rows), window.verdict.segment
    kept = [
        number for number in range(part.emg.channels.shape[1] if part.emg else 0) if number not in left_out
    ]
    emg = replace(part.emg, channels=part.emg.channels[:, kept]) if part.emg and kept else None
    if signals.has_imu:
        verdict = sequence.judge(replace(part, emg=emg), segment, domain)
    elif emg:
        verdict = emg_alone.judge(laws, emg, segment)
    else:
        verdict = grading.unverified(laws, "every EMG channel is masked", segment)
    # The channels that were kept get their own names back, and the others keep any bad status that they had.
    names = {f"emg{place}": f"emg{number}" for place, number in enumerate(kept)}
    statuses = {names.get(name, name): status for name, status in verdict.channels.items()}
    earlier = {name: status for name, status in window.verdict.bad_channels().items() if name not in statuses}
    return replace(verdict, channels=statuses | earlier)
