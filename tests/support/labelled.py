"""Simulated recordings with labels and subjects, for building datasets."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from s2s_host._audit.pipeline import Options
from s2s_host._audit.sources import Inputs
from s2s_host._core.recording import Annotation, Reading, Recording
from s2s_host._core.signals import Emg, Signals
from s2s_host._sim.body import simulate
from s2s_host._training import output
from s2s_host._training.card import card_of
from s2s_host._training.plan import Settings, plan

SPANS = ((1.0, 7.0, "reach"), (7.0, 12.0, "wave"))


@cache
def motion(seed, rate_hz=50.0, emg_channels=0, seconds=12.8):
    return simulate(seconds, seed, rate_hz, emg_channels=emg_channels)


def muscle(seed, seconds=2.0, rate_hz=1000.0, channels=4):
    t = np.arange(round(seconds * rate_hz)) / rate_hz
    effort = 50 * np.exp(np.sin(2 * np.pi * t))[:, None]
    return Signals.emg_alone(Emg(t, effort * np.random.default_rng(seed).normal(size=(len(t), channels))))


def recording(signals, spans=SPANS, name=None, origin_ns=0, **metadata):
    rate_hz = float((len(signals.clock) - 1) / np.ptp(signals.clock))
    reading = Reading({}, {}, rate_hz, signals.emg and 1000.0, True)
    name = name or "-".join(metadata.values()) or "take"
    annotations = tuple(Annotation(*span) for span in spans)
    return Recording(
        name, (Path(name),), signals, origin_ns, reading, annotations=annotations, metadata=metadata
    )


def people(count=3, **options):
    return [recording(motion(seed, **options), subject=f"S{seed}") for seed in range(1, count + 1)]


def without_gyro(signals):
    return replace(signals, gyro=None)


def left_out(card, reason, key="windows"):
    return sum(row[key] for row in card["left_out"] if row["reason"] == reason)


def written(recordings, out, form, force=False, **asked):
    """What the command does, for recordings in memory."""
    settings = Settings(continuous=form in output.FOLDERS, whole_frames=form == "lerobot", **asked)
    output.check_output(out, form, [], force)
    with output.scratch_beside(out) as scratch:
        planned = plan(Inputs(recordings), Options(), settings, scratch)
        output.write(planned, card_of(planned), out, form, scratch, force)
