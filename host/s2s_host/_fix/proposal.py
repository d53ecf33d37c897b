"""Turns a recording's findings into the steps of one round of mending."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from s2s_host._audit.channels import rails, runs, sensors
from s2s_host._audit.corrections import STEPS, combined
from s2s_host._audit.diagnosis import CHANNEL_FAULTS
from s2s_host._core.clock import period_s, steadied
from s2s_host._core.recording import Finding, Recording, Span, merged
from s2s_host._core.signals import IMU_CHANNELS, Signals
from s2s_host._core.words import percent
from s2s_host._fix.clocks import repairs_for
from s2s_host._fix.steps import ROUNDING_S, Step, applied

_MASKED_FAULTS = {
    *CHANNEL_FAULTS,
    "emg-flat",
    "emg-saturated",
    "emg-hum",
    "emg-noise",
    "emg-artefact",
    "emg-lead-off",
}
_CLOCK_FAULTS = ("clock-steps-back", "duplicate-timestamps")
_DECODING = ("swap_bytes", "read_as_signed", "unwrap", "realign")  # these need every value, in its own row
_RESCALED = {"accel_scale": "accelerometer", "gyro_scale": "gyro"}
_LEAST_CLIPPED = 0.001  # of a sensor's rows; fewer may be a coarse sensor's peaks


@dataclass(frozen=True)
class Round:
    steps: list[Step] = field(default_factory=list)
    mended: list[Finding] = field(default_factory=list)
    masked: list[Finding] = field(default_factory=list)
    known_faults: list[Finding] = field(default_factory=list)  # that the copy's samples no longer show


def after(recording: Recording, rounds: Sequence[Round]) -> Recording:
    for one in rounds:
        faults = (*recording.known_faults, *one.known_faults)
        recording = applied(replace(recording, known_faults=faults), one.steps)
    return recording


def is_proven(finding: Finding) -> bool:
    is_doubted = finding.state == "review" and finding.message.startswith("perhaps")
    return not is_doubted and any(key in STEPS for key in finding.correction)


def may_be_mended(finding: Finding) -> bool:
    is_jittery = finding.code == "jitter" and finding.state != "ready"
    return is_proven(finding) or is_jittery or finding.code in (*_MASKED_FAULTS, *_CLOCK_FAULTS)


def propose(recording: Recording, findings: Sequence[Finding], pooled: Collection[Finding]) -> Round:
    """`findings` are those that may be mended. The `pooled` ones, of several recordings, name no rows."""
    findings = [
        one for one in findings if one not in pooled or (is_proven(one) and "realign" not in one.correction)
    ]
    mended = [one for one in findings if is_proven(one)]
    correction = combined(mended)
    decoding = [{key: correction[key]} for key in _DECODING if key in correction]
    signals = applied(recording, decoding).signals

    mask, masked = _mask(
        signals, [one for one in findings if one.code in _MASKED_FAULTS and one not in mended]
    )
    of_clock = [one for one in findings if one.code in (*_CLOCK_FAULTS, "jitter")]
    clock = _clock(signals) if of_clock else {}
    steps = [*decoding, *([{"mask": mask}] if mask else []), *([{"clock": clock}] if clock else [])]
    steps += [{key: correction[key]} for key in STEPS if key in correction and key not in _DECODING]
    if shift_s := correction.get("gyro_shift_ms", 0) / 1000:
        steps.append({"trim_s": [max(0.0, shift_s), max(0.0, -shift_s)]})
    faults = [replace(one, message=f"masked: {one.message}", correction={}) for one in masked]
    faults += _clipped(signals, [sensor for key, sensor in _RESCALED.items() if key in correction])
    return Round(steps, mended + (of_clock if clock else []), masked, faults)


def _clock(signals: Signals) -> dict[str, list[str]]:
    repairs = {"imu": repairs_for(signals.t, signals.imu())} if signals.has_imu else {}
    if signals.emg:
        repairs["emg"] = repairs_for(signals.emg.t, signals.emg.channels)
    return {sensor: names for sensor, names in repairs.items() if names}


def _mask(signals: Signals, findings: Sequence[Finding]) -> tuple[dict[str, list[list[int]]], list[Finding]]:
    """The rows to mask in each channel, and the findings that this deals with.

    A sensor keeps its samples if none would be left. Its fault then stays in plain view.
    """
    steady = steadied(signals)
    groups = [(names, steady.t, np.isfinite(values)) for _, names, values in sensors(signals)]
    if steady.emg:
        names = tuple(f"emg{number}" for number in range(steady.emg.channels.shape[1]))
        groups.append((names, steady.emg.t, np.isfinite(steady.emg.channels)))
    mask: dict[str, list[list[int]]] = {}
    for names, t, measured in groups:
        bad = np.zeros(measured.shape, bool)
        for finding in findings:
            columns = [
                place for place, name in enumerate(names) if name in (finding.channels or IMU_CHANNELS)
            ]
            for span in finding.spans or [Span(-np.inf, np.inf)]:
                bad[slice(*np.searchsorted(t, np.subtract(span, ROUNDING_S))), columns] = True
        if np.count_nonzero((measured & ~bad).any(axis=1)) >= 2:
            mask |= {name: runs(bad[:, n]) for n, name in enumerate(names) if (bad & measured)[:, n].any()}
    return mask, [one for one in findings if not mask.keys().isdisjoint(one.channels or IMU_CHANNELS)]


def _clipped(signals: Signals, rescaled: Collection[str]) -> Iterator[Finding]:
    """Once rescaled, a clipped peak no longer lies at a sensor's range, so the copy must say where it is."""
    for sensor, names, values in sensors(signals):
        clipped = np.column_stack([rails(channel) for channel in values.T])
        if sensor in rescaled and (rows := np.asarray(clipped.any(axis=1))).mean() > _LEAST_CLIPPED:
            t = steadied(signals).t
            period = period_s(t)
            yield Finding(
                "clipped-peaks",
                f"{percent(rows.mean())} of the {sensor}'s samples were clipped before its scale was mended: "
                "their true values are larger",
                "Leave those spans out where the size of a peak matters, or record again with a wider range.",
                "review",
                channels=tuple(name for name, own in zip(names, clipped.T, strict=True) if own.any()),
                spans=tuple(merged((float(t[a]), float(t[b - 1] + period)) for a, b in runs(rows))),
            )
