"""Takes every measurement of a window, and remembers what later windows will need. Start reading here.

The samples are averaged down to points near 50 Hz. Each module opens with the equations of its part:

    axes, spectrum       always, from the samples
    motion               always, from the points
    rigid, coupling      if the window is moving
    limb                 likewise
    emg, lead            if it has EMG. The lead's curves join their leaky sums
    wiring               always: its evidence grows if the window is moving, and fades if not
    heartbeat            if the body is resting

On the board: `s2s/laws/__init__.py`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from s2s_host._core.signals import Floats
from s2s_host._laws.lawset import Measured, holds
from s2s_host._laws.maths import Values, resample
from s2s_host._laws.v1 import coupling, limits, motion, rigid, spectrum
from s2s_host._laws.v1.heartbeat import envelope as vibration_envelope
from s2s_host._laws.v2 import axes, emg, heartbeat, lead, limb, twin, wiring
from s2s_host._laws.window import EvenSamples


@dataclass(frozen=True)
class Trace:
    """What one window leaves for the laws with memory."""

    points: int
    values: Mapping[str, int]  # as a board signed them, or would have. The carried ones are its state
    envelope: Floats | None  # of fine vibration, if the body was at rest


class Reference:
    """The costly parts of `measure`. The compiled `TWIN` takes their place where it can."""

    @staticmethod
    def always(window: EvenSamples, points: Floats) -> Measured:
        values = axes.measure(window) | motion.measure(points, window.point_hz)
        spectral, choices = spectrum.measure(window, values["accel_rms_mm_s2"])
        return Measured(values | spectral, choices)

    @staticmethod
    def in_motion(window: EvenSamples, points: Floats, accel_rms_mm_s2: float) -> tuple[Values, Floats]:
        """The measurements, and the gain of each rival wiring."""
        values = rigid.measure(points, window.point_hz, accel_rms_mm_s2) | coupling.measure(points)
        return values | limb.measure(points), wiring.gains(points, window.point_hz, window.rate_hz)

    envelope = staticmethod(vibration_envelope)
    soundness = staticmethod(emg.soundness)
    curves = staticmethod(lead.curves)


TWIN = twin.installed()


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
    parts = TWIN if TWIN and TWIN.takes(window) else Reference
    always = parts.always(window, points)
    values, choices = always.values, always.choices
    gates = signed or {name: round(values[name]) for name in ("gyro_ms", "motion_permille", "bounce_mm_s2")}
    gains = None
    if holds(limits.MOVING, gates):
        in_motion, found_gains = parts.in_motion(window, points, values["accel_rms_mm_s2"])
        values |= in_motion
        if round((signed or values)["force_error_mm_s2"]) <= wiring.WIRING_FORCE_MOST_MM_S2:
            gains = found_gains
    axes.conclude(values, signed)
    values |= wiring.measure(gains, window.points, before, signed)
    if window.emg is not None:
        channels, block = emg.measure(window.emg, signed, parts.soundness)  # the block is the sound channels
        values |= channels.values
        choices |= channels.choices
        timing = lead.measure(window, block, points, gates, before, signed, parts.curves)
        values |= timing.values
        choices |= timing.choices
    envelope = None
    if holds(limits.RESTING, gates):
        envelope = parts.envelope(points)
        values |= heartbeat.measure([*_rest(earlier), envelope], window.point_hz, before, signed)
    measured = Measured(values, choices)
    return measured, Trace(window.points, signed or measured.rounded, envelope)


def _rest(traces: Sequence[Trace]) -> list[Floats]:
    """The envelopes of those among these windows that follow the last in which the body moved."""
    envelopes: list[Floats] = []
    for trace in traces:
        envelopes = [] if trace.envelope is None else [*envelopes, trace.envelope]
    return envelopes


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
