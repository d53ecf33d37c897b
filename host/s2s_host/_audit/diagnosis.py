"""Finds the cause of a fault, and its correction, from the evidence of a whole recording.

Plain faults are ruled out before anything is fitted, because a fit always finds a best gyro correction, even
when the fault lies elsewhere. So the order is: how the integers were decoded, each channel, the accelerometer
against gravity, and only then the gyro against the accelerometer. Each stage sees the samples as the stages
before it have mended them, and without the spans that they could not mend.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from s2s_host._audit import channels, encoding, gravity, machines, slips, timing, wearing, wiring
from s2s_host._audit.corrections import corrected
from s2s_host._audit.stretches import spread, stretches, thinned_stretches
from s2s_host._audit.windows import judge
from s2s_host._core.recording import Finding, Window, merged, overlap_s
from s2s_host._core.signals import Signals
from s2s_host._laws import v1

# The checks of the wiring, which draw on earlier windows.
MISWIRED = ("miswired_negated", "miswired_swapped")
# The checks of the laws that fail when accelerometer and gyro do not tell of one motion.
MOTION_CHECKS = frozenset(
    {"force", "gravity", "uncoupled", "uncoupled_slow", "negated", "swapped", "near_tone", *MISWIRED}
)
# These spoil the windows in their spans, and account for whatever the IMU's checks find there.
CHANNEL_FAULTS = ("byte-order", "overflow", "stuck", "copied", "invalid-samples", "fifo-slip")
_MOST_REJUDGED = 24  # windows that prove a correction
_MOST_FAILING_SHARE = 0.3
_LENIENT_SEGMENT = "foot"  # so that a proof does not hang on where the sensor was worn


def diagnose(signals: Signals, windows: list[Window], segment: str, domain: str | None) -> list[Finding]:
    """`signals` are on a steady clock. `domain` is the one that the user or the file names, if any."""
    if not signals.has_imu:
        return []

    def after(plain: list[Finding], mended: Signals) -> list[Finding]:
        spoilt = merged(span for one in plain if not one.correction for span in one.spans)
        sound = [window for window in windows if not overlap_s(spoilt, window.start_s, window.stop_s)]
        return _fitted(mended, sound, segment, None if plain else domain)

    with np.errstate(all="ignore"):  # absurd values are the laws' to report
        plain, signals = _plain_faults(signals)
        if not plain and (slip := slips.fifo_slips(signals, windows)):
            # A slip is confirmed by a fit, which proves nothing if the sensors are miswired besides.
            others = after(slip, corrected(signals, slip[0].correction))
            if all(one.state != "quarantined" for one in others):
                return slip + others
        return plain + after(plain, signals)


def _plain_faults(signals: Signals) -> tuple[list[Finding], Signals]:
    """And the signals without those of them that can be mended."""
    findings: list[Finding] = []
    for find in (encoding.byte_order, encoding.overflow):
        for finding in list(find(signals)):
            findings.append(finding)
            signals = corrected(signals, finding.correction)
    return findings + channels.channel_findings(signals), signals


def _fitted(signals: Signals, windows: list[Window], segment: str, domain: str | None) -> list[Finding]:
    if not (sound := stretches(signals, windows)):
        return machines.not_human_findings(thinned_stretches(signals, windows))
    findings = gravity.accel_findings(sound)
    if any(one.state == "quarantined" and not one.correction for one in findings):
        return findings + timing.emg_offset(sound)
    mended = corrected(signals, findings[0].correction) if findings else signals
    if mended.gyro is not None and (guessed := channels.across_rails(mended.gyro)) is not mended.gyro:
        mended = replace(mended, gyro=guessed)
    if mended is not signals:
        sound = stretches(mended, windows)
    if not_human := machines.not_human_findings(sound + thinned_stretches(mended, windows)):
        return findings + timing.emg_offset(sound) + not_human  # the gyro's fits take it to be on a limb
    offset, lag = timing.gyro_offset(sound)
    findings += timing.emg_offset(sound) + offset
    if mended.gyro is not None and not any(one.code == "gyro-unrelated" for one in offset):
        # A wrong axis tilts the frame ever further, so longer stretches show it better.
        longer = [] if lag is None else stretches(mended, windows, doubled=True) or sound
        moving = [timing.in_step(stretch, lag or 0) for stretch in longer if stretch.moving]
        passes = partial(_passes, mended, windows, offset[0].correction if offset else {})
        of_gyro = wiring.gyro_findings(sound, moving, passes)
        scale = findings[0].correction.get("accel_scale", 1) if findings else 1
        if scale != 1 and not gravity.is_usual(scale) and (of_gyro or not passes({})):
            # An odd factor that leaves the motion unexplained is more likely one axis's than the sensor's.
            return [gravity.unexplained(1 / scale)]
        findings += of_gyro
    if not_worn := wearing.not_worn_findings(sound, windows):
        return findings + not_worn
    return findings + (wearing.contradicted_label(sound, segment, domain) if domain and not findings else [])


def _breaks_motion(window: Window) -> bool:
    return not MOTION_CHECKS.isdisjoint(window.verdict.failed_codes())


def _failing(signals: Signals, windows: Sequence[Window]) -> list[Window]:
    """By version 1, which judges each window's motion alone: no window answers for an earlier one's fault."""
    imu = replace(signals, emg=None)
    again = judge(v1.LAWS, imu, imu, ((one.start_s, one.stop_s) for one in windows), _LENIENT_SEGMENT, None)
    return [window for window, new in zip(windows, again, strict=True) if _breaks_motion(new)]


def _passes(
    signals: Signals, windows: list[Window], earlier: Mapping[str, Any], correction: Mapping[str, Any]
) -> bool:
    some = spread(windows, _MOST_REJUDGED)
    return len(_failing(corrected(signals, {**earlier, **correction}), some)) <= _MOST_FAILING_SHARE * len(
        some
    )
