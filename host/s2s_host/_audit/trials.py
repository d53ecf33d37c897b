"""Judges short trials together. One gesture of two seconds is no fault, and too little to diagnose."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from s2s_host._audit.diagnosis import diagnose
from s2s_host._audit.result import Audit, AuditSummary
from s2s_host._audit.stretches import spread
from s2s_host._audit.windows import cut, judge
from s2s_host._core.recording import Finding
from s2s_host._core.signals import Signals
from s2s_host._laws.sequence import WINDOW_S
from s2s_host._laws.versions import laws_of

Trial = Callable[[], Signals]  # loads its samples

_LONGEST_S = 3 * WINDOW_S  # with more, a recording has evidence enough of its own
_LEAST_TRIALS = 3
_MOST_JOINED = 60  # trials of one set, which bounds the work
_PAUSE_S = 2 * WINDOW_S  # put between them, so that no window spans two


def trial_of(audit: Audit) -> Signals | None:
    """The IMU's samples of another tool's recording, if it is short. They are kept for `together`."""
    signals = audit.recording.signals
    if audit.recording.provenance or not len(signals.clock) or np.ptp(signals.clock) > _LONGEST_S:
        return None
    return replace(signals, emg=None)


def together(
    summaries: Sequence[AuditSummary], trials: Sequence[Trial | None]
) -> Iterator[tuple[int, list[Finding]]]:
    """The place of each trial that has enough others like it, with what their joint diagnosis adds to it."""
    alike: dict[Hashable, list[tuple[int, Trial]]] = defaultdict(list)
    for place, (summary, trial) in enumerate(zip(summaries, trials, strict=True)):
        if trial is not None:
            alike[_layout(summary)].append((place, trial))
    for members in (members for members in alike.values() if len(members) >= _LEAST_TRIALS):
        # A wiring fault belongs to one wearing, so only the trials of one subject and session are joined.
        wearings: dict[Hashable, list[tuple[int, Trial]]] = defaultdict(list)
        for place, trial in members:
            wearings[_wearing(summaries[place])].append((place, trial))
        for own in wearings.values():
            found = _diagnosed([trial for _, trial in own], summaries[own[0][0]])
            for place, _ in own:
                known = {finding.code for finding in summaries[place].findings}
                yield place, [finding for finding in found if finding.code not in known]


def _layout(summary: AuditSummary) -> Hashable:
    widths = tuple((role, len(columns)) for role, columns in summary.reading.columns.items())
    return widths, round(float(np.log(summary.reading.rate_hz)) / 0.2)


def _wearing(summary: AuditSummary) -> Hashable:
    subject, session, sensor = map(summary.metadata.get, ("subject", "session", "sensor"))
    folder = summary.paths[0].parent if summary.paths and subject is None else None
    return subject, session, sensor, folder, summary.segment


def _diagnosed(every: list[Trial], first: AuditSummary) -> list[Finding]:
    count, trials = len(every), [trial for load in spread(every, _MOST_JOINED) if len((trial := load()).t)]
    if len(trials) < _LEAST_TRIALS:
        return []
    times = [trial.t - trial.t[0] + number * (_LONGEST_S + _PAUSE_S) for number, trial in enumerate(trials)]
    gyros = [trial.gyro for trial in trials if trial.gyro is not None]
    accel = np.concatenate([trial.accel for trial in trials])
    joined = Signals(np.concatenate(times), accel, np.concatenate(gyros) if gyros else None)
    windows = judge(laws_of(first.laws_version), joined, joined, cut(joined.t), first.segment, None)
    found = diagnose(joined, windows, first.segment, None)
    return [replace(one, message=f"{one.message} (over {count} short trials)", spans=()) for one in found]
