"""Finds the cause of a fault, and its correction, from the evidence of a whole recording."""

from s2s_host._dataset.diagnosis import body, timing, wiring
from s2s_host._dataset.diagnosis.stretches import stretches
from s2s_host._dataset.model import Finding, Span
from s2s_host._signals import Signals


def diagnose(signals: Signals, windows: list[Span], segment: str, domain: str | None) -> list[Finding]:
    """`domain` is the one that the user or the file names, if any."""
    sound = stretches(signals, windows)
    if not sound:
        return []
    findings = body.gravity(sound) + timing.emg_offset(sound)
    if any(finding.code in ("gravity-removed", "accel-units") for finding in findings):
        return findings
    offset, lag = timing.gyro_offset(sound)
    findings += offset
    if lag is not None:
        # A wrong axis tilts the frame ever further, so longer stretches show it better.
        moving = [stretch for stretch in stretches(signals, windows, doubled=True) or sound if stretch.moving]
        findings += wiring.gyro_wiring([timing.in_step(stretch, lag) for stretch in moving])
    if not_worn := body.not_worn(sound, windows):
        return findings + not_worn
    return findings + (body.contradicted_label(sound, segment, domain) if domain and not findings else [])
