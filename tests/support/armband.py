"""A simulated ring of eight electrodes over twelve muscles, and the files that it would give."""

import numpy as np

from s2s_host._core.recording import Reading, Recording
from s2s_host._core.signals import Emg, Signals
from s2s_host._sim.muscles import Electrodes

CHANNELS, MUSCLES = 8, 12
# How hard each of five gestures works each muscle.
_EFFORTS = 0.03 + np.random.default_rng(4).random((5, MUSCLES)) ** 4 * np.linspace(2, 0.5, MUSCLES)


def band(seed=0, gestures=range(5), turn=0.0, rate_hz=500.0, repeats=2):
    """Each gesture lasts 2 s. With a turn of 1, each electrode lies where the next one lay."""
    rng = np.random.default_rng(seed)
    efforts = np.repeat(_EFFORTS[list(gestures) * repeats], round(2 * rate_hz), axis=0)
    muscles = Electrodes(rng, rate_hz, MUSCLES, "raw").record(efforts)
    apart = np.arange(MUSCLES)[:, None] / MUSCLES - (np.arange(CHANNELS) + turn) / CHANNELS
    channels = muscles @ np.exp(5 * (np.cos(2 * np.pi * apart) - 1))
    return Signals.emg_alone(Emg(np.arange(len(channels)) / rate_hz, channels))


def recording(signals, name="band", **metadata):
    emg_hz = 1 / np.median(np.diff(signals.emg.t))
    reading = Reading({}, {}, 1 / np.median(np.diff(signals.clock)), emg_hz, signals.has_imu)
    return Recording(name, (), signals, 0, reading, metadata=metadata)


def save(signals, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    emg = signals.emg
    header = ",".join(["t", *(f"emg{number}" for number in range(emg.channels.shape[1]))])
    np.savetxt(path, np.column_stack((emg.t, emg.channels)), "%.6f", ",", header=header, comments="")
    return path
