"""Takes every measurement of a window, and remembers what later windows will need. Start reading here.

The samples are averaged down to points near 50 Hz. Each module opens with the equations of its part:

    integrity, spectrum  always, from the samples
    motion               always, from the points
    rigid, coupling      if the window is moving
    emg, lead            if it has EMG. The lead is taken again from the mean curves of the last four windows
    heartbeat            if the last four windows were resting

On the board: `s2s/laws/__init__.py`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.lawset import Measured, holds
from s2s_host._laws.maths import resample
from s2s_host._laws.v1 import coupling, heartbeat, integrity, lead, limits, motion, rigid, spectrum
from s2s_host._laws.v2 import emg
from s2s_host._laws.window import POINTS, EvenSamples

MEMORY_POINTS = limits.MEMORY_WINDOWS * POINTS
_LEAST_POINTS_FOR_LEAD = 75  # 1.5 s, so that most of the window overlaps at every lag


@dataclass(frozen=True)
class Trace:
    """What one window leaves for the laws with memory."""

    points: int
    values: Mapping[str, int]  # as a board signed them, or would have. The carried ones are its state
    correlations: Floats | None  # of EMG with motion
    envelope: Floats | None  # of fine vibration, if the body was at rest


def measure(
    window: EvenSamples, earlier: Sequence[Trace] = (), signed: Mapping[str, int] | None = None
) -> tuple[Measured, Trace]:
    """Measure a window that directly follows the `earlier` ones.

    Some measurements are taken only in motion, or only at rest. Given a board's `signed` measurements,
    those decide, so that a window on the boundary is measured as the board measured it.
    """
    before = earlier[-1].values if earlier else {}  # the state: a name that is absent stands for 0
    points = resample(window.imu, window.points)
    if window.board and window.board.calibration:
        points = window.board.calibrated(points.T).T
    values = integrity.measure(window) | motion.measure(points, window.point_hz)
    gates = signed or {name: round(values[name]) for name in ("gyro_ms", "motion_permille")}
    spectral, choices = spectrum.measure(window, values["accel_rms_mm_s2"])
    values |= spectral
    if holds(limits.MOVING, gates):
        values |= rigid.measure(points, window.point_hz, values["accel_rms_mm_s2"]) | coupling.measure(points)
    curves = None
    if window.emg is not None:
        channels, block = emg.measure(window.emg, signed)  # the block holds only the sound channels
        values |= channels.values
        choices |= channels.choices
        if block.values.size and block.edges is not None and window.points >= _LEAST_POINTS_FOR_LEAD:
            curves = lead.correlations(block, block.edges, points)
            values["emg_match_permille"], values["emg_lag_margin_permille"] = lead.match_and_margin(curves)
            choices["emg_lead_ms"] = lead.lead_ms(curves, window.point_hz)
    trace = Trace(
        window.points, before, curves, heartbeat.envelope(points) if holds(limits.RESTING, gates) else None
    )
    measured = Measured(values, choices)
    _recall(measured, [*earlier, trace], window.point_hz)
    return measured, replace(trace, values=signed or measured.rounded())


def _recall(measured: Measured, traces: Sequence[Trace], point_hz: float) -> None:
    """Add the measurements that draw on all of these windows, of which the present one is the last."""
    values = measured.values
    curves = [trace.correlations for trace in traces if trace.correlations is not None]
    if curves:
        pooled = lead.match_and_margin(np.asarray(sum(curves)) / len(curves))
        values["pooled_windows"] = len(curves)
        values["pooled_match_permille"], values["pooled_lag_margin_permille"] = pooled
    rest: list[Floats] = []  # the envelopes since the body last moved
    for trace in reversed(traces):
        if trace.envelope is None:
            break
        rest.insert(0, trace.envelope)
    values["rest_permille"] = 1000 * sum(map(len, rest)) // (MEMORY_POINTS + POINTS)
    if holds(limits.RESTED, values):
        choice = measured.choices["heart_rate_bpm"] = heartbeat.rate_bpm(np.concatenate(rest), point_hz)
        values["pulse_permille"] = 1000 * float(choice.scores.max())


def estimates(law: str, passed: bool, values: Mapping[str, int]) -> dict[str, float | None]:
    """What a law found out besides its outcome. None where the evidence is too weak to name a figure."""
    if law == limits.RESONANCE:
        return {"tremor_hz": values["tremor_dhz"] / 10 if passed else None}
    if law == limits.LEAD:
        clear = values["emg_match_permille"] >= limits.LEAD_MATCH_PERMILLE
        return {"lead_ms": values["emg_lead_ms"] if clear else None}
    if law == limits.HEARTBEAT:
        return {"heart_rate_bpm": values["heart_rate_bpm"] if passed else None}
    return {}
