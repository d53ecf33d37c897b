"""Describes each labelled span of a recording in a few dozen numbers."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.recording import Annotation, Recording
from s2s_host._core.signals import Floats, Signals

_SHORTEST_S, _LEAST_SAMPLES = 0.5, 12
_LONGEST_S = 60.0  # of a longer span, the middle is described
_MOST_EMG_CHANNELS = 64
_PARTS = 3


@dataclass(frozen=True)
class SpanFeatures:
    layout: Hashable  # only recordings with equal layouts can be compared
    spans: tuple[Annotation, ...]
    rows: NDArray[np.float32]  # one for each span


def features_of(recording: Recording) -> SpanFeatures | None:
    """None if it names no subject, or has no span with enough samples."""
    if "subject" not in recording.metadata:
        return None
    signals = recording.signals
    described = [(span, _described(signals, span)) for span in recording.annotations]
    kept = [(span, row) for span, row in described if row is not None]
    if not kept:
        return None
    emg = signals.emg and (signals.emg.kind, signals.emg.channels.shape[1])
    spans, rows = zip(*kept, strict=True)
    return SpanFeatures((signals.has_imu, signals.gyro is not None, emg), spans, np.array(rows, np.float32))


def _described(signals: Signals, span: Annotation) -> Floats | None:
    if not span.stop_s - span.start_s >= _SHORTEST_S:
        return None
    spare_s = max(0.0, span.stop_s - span.start_s - _LONGEST_S) / 2
    own = signals.between(span.start_s + spare_s, span.stop_s - spare_s)
    sensors = [(_of_motion, own.imu())] if signals.has_imu else []
    sensors += [(_of_emg, own.emg.channels[:, :_MOST_EMG_CHANNELS])] if own.emg else []
    features = []
    for describe, samples in sensors:
        sound = samples[(np.abs(samples) < 1e15).all(axis=1)]
        if len(sound) < max(_LEAST_SAMPLES, len(samples) / 2):
            return None
        features += describe(sound)
    return np.concatenate(features)


def _of_motion(samples: Floats) -> list[Floats]:
    """Posture and its course, the motion's size, speed and asymmetry, and how the axes vary together."""
    centred = samples - samples.mean(axis=0)
    spread = centred.std(axis=0) + 1e-3  # about a sensor's noise, in SI
    standard = centred / spread
    return [
        *(part.mean(axis=0) for part in np.array_split(samples, _PARTS)),
        np.log(spread),
        np.log(np.abs(np.diff(samples, axis=0)).mean(axis=0) + 1e-3),
        np.arcsinh((standard * standard * standard).mean(axis=0)),
        (standard.T @ standard / len(samples))[np.triu_indices(samples.shape[1], 1)],
    ]


def _of_emg(samples: Floats) -> list[Floats]:
    """The logarithms of mean absolute value and waveform length (Hudgins, Parker and Scott, 1993)."""
    sizes = [np.abs(one).mean(axis=0) for one in (samples - samples.mean(axis=0), np.diff(samples, axis=0))]
    return [np.log(size + 1e-3 * size.mean() + 1e-30) for size in sizes]
