"""Applies a list of steps to a recording. Its labels and known faults stay with the samples that they name.

A step is a correction of the audit's, or one of three that only a copy needs: `mask`, `clock` and `trim_s`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from s2s_host._audit.corrections import STEPS, corrected
from s2s_host._core.clock import steady_clock
from s2s_host._core.recording import Annotation, Recording, Span
from s2s_host._core.signals import IMU_CHANNELS, Floats, Signals
from s2s_host._fix.clocks import retimed

Step = dict[str, Any]  # one key, and its value
ROUNDING_S = 1e-7  # keeps a sample on the edge of two spans in the later one


def applied(recording: Recording, steps: Iterable[Step]) -> Recording:
    """The result's arrays are ordinary ones. Raises ValueError for a step that this version does not know."""
    signals = recording.signals
    emg = signals.emg and replace(signals.emg, t=signals.emg.t[:], channels=signals.emg.channels[:])
    gyro = None if signals.gyro is None else signals.gyro[:]
    recording = replace(recording, signals=Signals(signals.t[:], signals.accel[:], gyro, emg))
    for key, value in (item for step in steps for item in step.items()):
        if key in _OWN_STEPS:
            recording = _OWN_STEPS[key](recording, value)
        elif key in STEPS:
            recording = replace(recording, signals=corrected(recording.signals, {key: value}))
            recording = _with_faults_turned(recording, round(value)) if key == "emg_turn" else recording
        else:
            raise ValueError(f"the step {key!r:.40} needs a newer s2s-host")
    return recording


def _with_faults_turned(recording: Recording, places: int) -> Recording:
    """A masked channel moves round the ring with the others, so its finding must name its new place."""
    width = recording.signals.emg.channels.shape[1] if recording.signals.emg else 0
    moved = {f"emg{number}": f"emg{(number + places) % width}" for number in range(width)}
    faults = []
    for fault in recording.known_faults:
        if (names := tuple(moved.get(name, name) for name in fault.channels)) != fault.channels:
            fault = replace(fault, channels=names, message=f"{fault.message} (now {', '.join(names)})")
        faults.append(fault)
    return replace(recording, known_faults=tuple(faults))


def _masked(recording: Recording, rows_by_channel: Mapping[str, Sequence[Sequence[int]]]) -> Recording:
    """Each pair is the first row that becomes NaN, and the row after the last."""
    signals, emg = recording.signals, recording.signals.emg
    imu, muscles = signals.imu().copy(), emg.channels.astype(float) if emg else np.zeros((0, 0))
    for name, runs in rows_by_channel.items():
        column = imu[:, IMU_CHANNELS.index(name)] if name in IMU_CHANNELS else muscles[:, int(name[3:])]
        for first, stop in runs:
            column[first:stop] = np.nan
    gyro = None if signals.gyro is None else imu[:, 3:]
    return replace(
        recording, signals=Signals(signals.t, imu[:, :3], gyro, emg and replace(emg, channels=muscles))
    )


def _with_clocks(recording: Recording, repairs: Mapping[str, Sequence[str]]) -> Recording:
    signals, emg = recording.signals, recording.signals.emg
    rows, t = retimed(signals.t, signals.imu(), repairs.get("imu", ()))
    lead_rows = rows
    if emg:
        emg_rows, emg_t = retimed(emg.t, emg.channels, repairs.get("emg", ()))
        emg = replace(emg, t=emg_t, channels=emg.channels[emg_rows])
        lead_rows = rows if signals.has_imu else emg_rows
    mended = Signals(t, signals.accel[rows], None if signals.gyro is None else signals.gyro[rows], emg)
    # Labels are timed on the steady clock. Each edge moves as far as the first sample after it has moved.
    was_s = steady_clock(signals.clock)[np.sort(lead_rows)]

    def move(time_s: float) -> float:
        row = min(int(np.searchsorted(was_s, time_s - ROUNDING_S)), len(was_s) - 1)
        return float(mended.clock[row] + max(time_s - was_s[row], -ROUNDING_S))

    return _from_zero(_with_times(replace(recording, signals=mended), move))


def _trimmed(recording: Recording, ends_s: Sequence[float]) -> Recording:
    """Without so many seconds of the IMU's start, and of its end."""
    signals, (head_s, tail_s) = recording.signals, ends_s
    kept = (signals.t - head_s >= signals.t[0]) & (signals.t + tail_s <= signals.t[-1])
    gyro = None if signals.gyro is None else signals.gyro[kept]
    return _from_zero(
        replace(recording, signals=Signals(signals.t[kept], signals.accel[kept], gyro, signals.emg))
    )


def _from_zero(recording: Recording) -> Recording:
    """With its first sample at 0 s, as it will be when it is read again."""
    signals, first_s = recording.signals, float(recording.signals.clock[0])
    emg = signals.emg and replace(signals.emg, t=signals.emg.t - first_s)
    t: Floats = signals.t - first_s
    moved = replace(
        recording,
        signals=replace(signals, t=t, emg=emg),
        origin_ns=recording.origin_ns + round(first_s * 1e9),
    )
    return _with_times(moved, lambda time_s: max(0.0, time_s - first_s))


def _with_times(recording: Recording, move: Callable[[float], float]) -> Recording:
    labels = (
        Annotation(move(start_s), move(stop_s), label) for start_s, stop_s, label in recording.annotations
    )
    faults = (
        replace(one, spans=tuple(Span(move(start_s), move(stop_s)) for start_s, stop_s in one.spans))
        for one in recording.known_faults
    )
    return replace(recording, annotations=tuple(labels), known_faults=tuple(faults))


_OWN_STEPS: dict[str, Callable[[Recording, Any], Recording]] = {
    "mask": _masked,
    "clock": _with_clocks,
    "trim_s": _trimmed,
}
