"""Finds the cause of a fault, and its correction, from the evidence of a whole recording."""

from collections import Counter

import numpy as np

from s2s_host._audit import timing, wiring
from s2s_host._audit.stretches import Stretch, stretches
from s2s_host._core.names import DOMAINS
from s2s_host._core.recording import Finding, Window
from s2s_host._core.signals import GRAVITY, Signals
from s2s_host._laws import grading
from s2s_host._laws.maths import centred, length, resample, rms
from s2s_host._laws.versions import CURRENT


def diagnose(signals: Signals, windows: list[Window], segment: str, domain: str | None) -> list[Finding]:
    """`domain` is the one that the user or the file names, if any."""
    sound = stretches(signals, windows)
    if not sound:
        return []
    findings = gravity_findings(sound) + timing.emg_offset(sound)
    if any(finding.code in ("gravity-removed", "accel-units") for finding in findings):
        return findings
    offset, lag = timing.gyro_offset(sound)
    findings += offset
    if lag is not None:
        # A wrong axis tilts the frame ever further, so longer stretches show it better.
        moving = [stretch for stretch in stretches(signals, windows, doubled=True) or sound if stretch.moving]
        findings += wiring.gyro_wiring([timing.in_step(stretch, lag) for stretch in moving])
    if not_worn := not_worn_findings(sound, windows):
        return findings + not_worn
    return findings + (contradicted_label(sound, segment, domain) if domain and not findings else [])


# Is gravity there, is the sensor on a body, and does the body do what the label says?

_LEAST_WINDOWS = 3
# What a recording with each label shows at least a tenth of the time, and what it does not mostly show.
_EXPECTED = {
    "POWER": ("POWER", "SOCIAL", "DAILY_LIVING", "LOCOMOTION", "SPORT"),
    "LOCOMOTION": ("LOCOMOTION", "SPORT", "DAILY_LIVING"),
    "SPORT": ("SPORT", "LOCOMOTION", "POWER"),
}
_UNEXPECTED = {
    "PRECISION": ("POWER", "LOCOMOTION", "SPORT"),
    "DAILY_LIVING": ("SPORT",),
    "SOCIAL": ("SPORT",),
}


def gravity_findings(stretches: list[Stretch]) -> list[Finding]:
    # The calmest windows: in the others, the body's own acceleration counts too.
    calm = sorted(stretches, key=lambda stretch: stretch.values["accel_rms_mm_s2"])[: len(stretches) // 3 + 1]
    force = float(np.median([length(stretch.points[:3]).mean() for stretch in calm]))
    steady = float(np.median([np.linalg.norm(stretch.points[:3].mean(1)) for stretch in calm]))
    for unit, scale in (("g", GRAVITY), ("mg", GRAVITY / 1000)):
        if 0.85 < force * scale / GRAVITY < 2 and steady > force / 2:
            message = f"the acceleration seems to be in {unit}: gravity reads {force:.3g}"
            return [
                Finding("accel-units", message, f"Read it as {unit}.", "quarantined", {"accel_scale": scale})
            ]
    # A tumbling sensor has a small mean too, but the mean length is then still 1 g.
    if steady < (3 if force < 0.85 * GRAVITY else 0.5):
        message = f"gravity has been removed: the mean acceleration is {steady:.2f} m/s²"
        advice = "Export the total or raw acceleration, or add the gravity columns back."
        return [Finding("gravity-removed", message, advice, "quarantined")]
    # Motion can raise the mean length of the acceleration above 1 g, but never lower it.
    still = all(stretch.values["accel_rms_mm_s2"] < 500 for stretch in calm)
    reading = force if still else min(force, GRAVITY)
    if abs(reading / GRAVITY - 1) > 0.12:
        message = f"gravity reads {reading / GRAVITY:.2f} g"
        advice = "Calibrate the accelerometer, and check its unit and range."
        correction = {"accel_scale": round(GRAVITY / reading, 3)} if reading else {}
        return [Finding("accel-scale", message, advice, "review", correction)]
    return []


def _sway(stretch: Stretch) -> float:
    """Slow movement, relative to what the sensor's own noise would give. A living body never holds still."""
    count = stretch.points.shape[1] // 16
    points = centred(stretch.points[:, : 16 * count])
    slow = resample(points, count)
    sensors = (slice(0, 3), slice(3, 6)) if stretch.window.has_gyro else (slice(0, 3),)
    return max(
        4 * rms(slow[rows]) / (rms(points[rows] - slow[rows].repeat(16, axis=1)) + 1e-9) for rows in sensors
    )


def not_worn_findings(stretches: list[Stretch], windows: list[Window]) -> list[Finding]:
    if len(stretches) < _LEAST_WINDOWS:
        return []
    beating = np.mean(["ballistocardiography" in span.verdict.laws_that("passed") for span in windows])
    inert = [s.values["motion_permille"] < 30 and _sway(s) < 1.6 for s in stretches]
    if beating > 0.1 or np.mean(inert) < 0.75:
        return []
    message = (
        f"the sensor seems not to be worn: {np.mean(inert):.0%} of windows show no sway, breath or heartbeat"
    )
    return [Finding("not-worn", message, "Strap the sensor to the body, and record again.", "review")]


def contradicted_label(stretches: list[Stretch], segment: str, named: str) -> list[Finding]:
    """The classifier confuses neighbouring domains, so only a plain contradiction counts."""
    if len(stretches) < _LEAST_WINDOWS:
        return []
    values = ({name: round(value) for name, value in stretch.values.items()} for stretch in stretches)
    seen = Counter(grading.classify(CURRENT, each, segment) for each in values)
    expected = sum(seen[name] for name in _EXPECTED.get(named, DOMAINS)) / len(stretches)
    unexpected = sum(seen[name] for name in _UNEXPECTED.get(named, ())) / len(stretches)
    if expected >= 0.1 and unexpected <= 0.5:
        return []
    usual, count = seen.most_common(1)[0]
    message = f"the label is {named}, and {count / len(stretches):.0%} of the motion looks like {usual}"
    advice = "Check the label and the segment, or that this is the right file."
    return [Finding("label-contradicted", message, advice, "review", {"domain": usual})]
