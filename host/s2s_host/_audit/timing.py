"""Offsets in time between the sensors."""

from dataclasses import replace

import numpy as np

from s2s_host._audit.stretches import Stretch, spread
from s2s_host._core.recording import Finding
from s2s_host._core.signals import IMU_CHANNELS, Floats
from s2s_host._laws.maths import peak_at
from s2s_host._laws.v1 import coupling, lead

_GYRO_REACH = 50  # points: a second to each side
_LEAST_GYRO_LAG = 2  # 40 ms, which filters and separate time stamps can explain
_PRECISION_MS = 8  # of an offset's estimate
_EMG_REACH = 35
_USUAL_LEAD_MS = 75
_PLAUSIBLE_LEAD_MS = (0, 320)  # slow lifts show up to 300
_LEAST_WINDOWS = 3


def _coupling_curve(stretch: Stretch) -> Floats:
    accel, gyro = coupling.whitened_detail(stretch.points)
    padded = np.pad(gyro, ((0, 0), (_GYRO_REACH, _GYRO_REACH)))
    cross = np.lib.stride_tricks.sliding_window_view(padded, accel.shape[1], axis=1) @ accel.T
    return np.asarray((cross * cross).sum((0, 2)) / 3)


def in_step(stretch: Stretch, lag: int) -> Stretch:
    """With the gyro moved `lag` points earlier, and without the end that this leaves empty."""
    count = (stretch.points.shape[1] - abs(lag)) // 2 * 2
    accel, gyro = stretch.points[:3, max(-lag, 0) :], stretch.points[3:, max(lag, 0) :]
    return replace(stretch, points=np.concatenate((accel[:, :count], gyro[:, :count])))


def gyro_offset(stretches: list[Stretch]) -> tuple[list[Finding], int | None]:
    """Also returns how many points the gyro is late, or None if that cannot be told.

    Coupling does not depend on the gyro's axes or scale, so this holds whatever else is wrong with it.
    """
    moving = spread([stretch for stretch in stretches if stretch.moving], 60)
    if len(moving) < _LEAST_WINDOWS:
        return [], None
    curve = np.mean([_coupling_curve(stretch) for stretch in moving], axis=0)
    lag, point_hz = int(curve.argmax()) - _GYRO_REACH, moving[0].window.point_hz
    chance = float(np.median(curve[_GYRO_REACH - 25 : _GYRO_REACH + 25]))
    if curve.max() < 1.3 * chance + 0.02 and curve.max() < 0.25:
        message = "the gyro does not follow the accelerometer's motion at any offset up to a second"
        advice = "Check that the gyro works, and that its data is from the same sensor and the same take."
        return [Finding("gyro-unrelated", message, advice, "review")], None
    if abs(lag) < _LEAST_GYRO_LAG or curve.max() < 1.3 * curve[_GYRO_REACH]:
        return [], 0
    late_ms = round((peak_at(curve, int(curve.argmax())) - _GYRO_REACH) * 1000 / point_hz)
    # A buffer delays by whole rows, and moving those back needs no interpolation.
    period_ms = 1000 / moving[0].window.rate_hz
    if abs((whole_ms := round(late_ms / period_ms) * period_ms) - late_ms) <= _PRECISION_MS:
        late_ms = round(whole_ms)
    finding = Finding(
        "gyro-time-offset",
        f"the gyro is {abs(late_ms)} ms {'late' if lag > 0 else 'early'} against the accelerometer",
        f"Move the gyro's timestamps {abs(late_ms)} ms {'earlier' if lag > 0 else 'later'}.",
        "quarantined",
        {"gyro_shift_ms": -late_ms},
        IMU_CHANNELS[3:],
    )
    return [finding], lag


def emg_offset(stretches: list[Stretch]) -> list[Finding]:
    curves = [
        lead.correlations(emg, emg.edges, stretch.points, _EMG_REACH)
        for stretch in spread([s for s in stretches if s.values["motion_permille"] > 120], 120)
        if (emg := stretch.window.emg) is not None
        and emg.edges is not None
        and emg.values.size
        and emg.rate_hz >= 95
    ]
    if len(curves) < _LEAST_WINDOWS:
        return []
    curve = np.mean(curves, axis=0).max(0)
    step_ms = 1000 / stretches[0].window.point_hz
    leads_ms = np.arange(-_EMG_REACH, _EMG_REACH + 1) * step_ms
    plausible = curve[(leads_ms >= _PLAUSIBLE_LEAD_MS[0]) & (leads_ms <= _PLAUSIBLE_LEAD_MS[1])].max()
    # One window's correlations scatter by about 0.25.
    scatter = 0.25 / len(curves) ** 0.5
    if curve.max() < max(0.2, 4 * scatter) or curve.max() - plausible < max(0.05, 1.5 * scatter):
        return []
    lead_ms = round((peak_at(curve, int(curve.argmax())) - _EMG_REACH) * step_ms)
    shift_ms = lead_ms - _USUAL_LEAD_MS
    return [
        Finding(
            "emg-time-offset",
            f"the EMG comes {abs(lead_ms)} ms {'before' if lead_ms > 0 else 'after'} the motion; "
            f"a muscle leads by about {_USUAL_LEAD_MS} ms",
            f"Move the EMG's timestamps about {abs(shift_ms)} ms {'later' if shift_ms > 0 else 'earlier'}.",
            "review",
            {"emg_shift_ms": shift_ms},
        )
    ]
