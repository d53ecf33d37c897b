"""Whole recordings, sound and with a faulty gyro, for the audit's figures."""

from dataclasses import replace

import numpy as np

from benchmarks.accuracy import cases
from s2s_host._audit.recording import audit
from s2s_host._core.recording import Reading, Recording

LEAST_S = 20
LEAST_MOVING_WINDOWS = 4
FAULTS = ("swapped", "negated", "doubled", "late")


def eligible(stream):
    """Human, with a gyro, at least 20 s long, and moving for 10 s of them."""
    signals = cases.recording(stream)
    moving = sum(map(cases.is_moving, filter(lambda window: len(window.t) > 1, cases.cut(signals))))
    return stream.kind == "human" and np.ptp(signals.t) >= LEAST_S and moving >= LEAST_MOVING_WINDOWS


def with_fault(signals, fault, rng):
    """The faulty signals, and a test of whether a finding's correction would repair them."""
    gyro = signals.gyro
    if fault == "swapped":
        order = ([1, 0, 2], [2, 1, 0], [0, 2, 1])[rng.integers(3)]
        return replace(
            signals, gyro=gyro[:, order]
        ), lambda c: c.get("gyro_axes") == ["xyz"[i] for i in order]
    if fault == "negated":
        return replace(signals, gyro=-gyro), lambda c: c.get("gyro_axes") == ["-x", "-y", "-z"]
    if fault == "doubled":
        return replace(signals, gyro=2 * gyro), lambda c: 0.4 <= c.get("gyro_scale", 0) <= 0.625
    late_s = rng.uniform(0.1, 0.3)
    late = np.column_stack([np.interp(signals.t - late_s, signals.t, axis) for axis in gyro.T])
    return replace(signals, gyro=late), lambda c: abs(c.get("gyro_shift_ms", 0) + 1000 * late_s) <= 30


def audited(signals, segment, domain=None):
    reading = Reading({}, {}, 1 / np.median(np.diff(signals.t)), None, True)
    return audit(Recording("recording", (), signals, 0, reading), segment, domain)


def outcomes(stream):
    """For the sound recording and each fault: whether it is ready, and whether the cause was right."""
    rng, segment = np.random.default_rng(list(stream.path.name.encode())), cases.segment_of(stream)
    signals = cases.recording(stream)
    found = {"sound": (audited(signals, segment).state == "ready", None)}
    for fault in FAULTS:
        faulty, repairs = with_fault(signals, fault, rng)
        result = audited(faulty, segment)
        found[fault] = (result.state == "ready", any(repairs(f.correction) for f in result.findings))
    return found
