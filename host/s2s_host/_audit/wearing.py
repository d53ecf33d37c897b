"""Is the sensor on a body, and does that body do what the recording's domain says?"""

from collections import Counter

import numpy as np

from s2s_host._audit.stretches import Stretch
from s2s_host._core.names import DOMAINS
from s2s_host._core.recording import Finding, Window
from s2s_host._laws import grading, v1
from s2s_host._laws.maths import centred, resample, rms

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
    seen = Counter(grading.classify(v1.LAWS, each, segment) for each in values)
    expected = sum(seen[name] for name in _EXPECTED.get(named, DOMAINS)) / len(stretches)
    unexpected = sum(seen[name] for name in _UNEXPECTED.get(named, ())) / len(stretches)
    if expected >= 0.1 and unexpected <= 0.5:
        return []
    usual, count = seen.most_common(1)[0]
    message = f"the label is {named}, and {count / len(stretches):.0%} of the motion looks like {usual}"
    advice = "Check the label and the segment, or that this is the right file."
    return [Finding("label-contradicted", message, advice, "review", {"domain": usual})]
