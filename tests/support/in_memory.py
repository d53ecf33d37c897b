"""Recordings built in memory, from arrays and from the public datasets in `S2S_DATASETS`."""

import os
import re
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from s2s_host._audit.span_features import features_of
from s2s_host._core.recording import Annotation, Reading, Recording
from s2s_host._core.signals import GRAVITY, Emg, Signals


def recording(name, signals, annotations=(), **metadata):
    rate_hz = (len(signals.clock) - 1) / np.ptp(signals.clock)
    reading = Reading({}, {}, rate_hz, None, signals.has_imu)
    return Recording(name, (), signals, 0, reading, annotations=tuple(annotations), metadata=metadata)


def imu(rows, rate_hz):
    return Signals(np.arange(len(rows)) / rate_hz, rows[:, :3], rows[:, 3:] if rows.shape[1] > 3 else None)


def emg(rows, rate_hz):
    return Signals.emg_alone(Emg(np.arange(len(rows)) / rate_hz, rows))


def _files(folder, pattern):
    root = Path(os.environ["S2S_DATASETS"], folder)
    for path in sorted(root.rglob("*.*")):
        if found := re.fullmatch(pattern, path.relative_to(root).as_posix()):
            yield path, found


def _trial(found, signals):
    metadata = found.groupdict()
    span = Annotation(0.0, float(signals.clock[-1]), metadata.pop("label"))
    return recording(found[0], signals, [span], **metadata)


def hapt():
    labels = np.loadtxt(Path(os.environ["S2S_DATASETS"], "hapt", "labels.txt"), int)
    for path, found in _files("hapt", r"acc_exp(\d+)_user(\d+)\.txt"):
        gyro = np.loadtxt(path.with_name(path.name.replace("acc", "gyro")))
        own = labels[labels[:, 0] == int(found[1])].tolist()
        spans = [Annotation((first - 1) / 50, last / 50, str(label)) for _, _, label, first, last in own]
        signals = imu(np.hstack((GRAVITY * np.loadtxt(path), gyro)), 50)
        yield recording(found[0], signals, spans, subject=found[2], session=found[1])


def electrode_shift(sessions=r"\w+"):
    pattern = rf"subject(?P<subject>\d+)/(?P<session>{sessions})/R_\d_C_(?P<label>\d)\.csv"
    for path, found in _files("electrode_shift", pattern):
        yield _trial(found, emg(np.loadtxt(path, delimiter=","), 200))


def emg_3dc():
    for path, found in _files("emg_3dc", r"Participant(?P<subject>\d+)/.*_(?P<label>\d+)\.txt"):
        yield _trial(found, emg(np.loadtxt(path, delimiter=","), 1000))


def emg_hum():
    for path, found in _files("emg_hum", r"S(?P<subject>\d+)/.*_C(?P<label>\d+)_R\d+\.csv"):
        yield _trial(found, emg(np.loadtxt(path, delimiter=","), 1000))


def utd_mhad():
    for path, found in _files("utd_mhad", r"Inertial/a(?P<label>\d+)_s(?P<subject>\d+)_.*\.mat"):
        yield _trial(found, imu(loadmat(path)["d_iner"] * np.repeat((GRAVITY, np.pi / 180), 3), 50))


def span_table(recordings):
    """The features of every span, then the numbers of its label, subject and session."""
    described = [(one.metadata, own) for one in recordings if (own := features_of(one))]
    names = [
        (span.label, metadata["subject"], metadata.get("session", ""))
        for metadata, own in described
        for span in own.spans
    ]
    numbers = [np.unique(column, return_inverse=True)[1] for column in np.transpose(names)]
    return np.concatenate([own.rows for _, own in described], dtype=float), *numbers


def relabelled(labels, seed):
    """With a tenth of them changed to another, drawn evenly."""
    rng, count, labels = np.random.default_rng(seed), labels.max() + 1, labels.copy()
    chosen = rng.choice(len(labels), round(len(labels) / 10), replace=False)
    labels[chosen] = (labels[chosen] + rng.integers(1, count, len(chosen))) % count
    return labels
