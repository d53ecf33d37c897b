"""The movements that the firmware is timed on."""

import os
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.accuracy.cases import WINDOW_S, cut, has_sound_timestamps, is_moving
from s2s_host._core.signals import BoardSetup
from s2s_host._io import read_signals
from s2s_host._laws.v1 import limits
from s2s_host._sim.board import board_windows
from s2s_host._sim.body import simulate

SETUP = BoardSetup(emg_channels=1)
WINDOWS_EACH = limits.MEMORY_WINDOWS + 1  # so that the last draws on all that the laws remember
_SPAN_S = WINDOWS_EACH * WINDOW_S + 0.2
_WITH_EMG = ("trigno_curls/A321_5_2", "trigno_curls/G998_10_2", "trigno_curls/P714_10_4")
_VIGOROUS = ("qmt_fullbody/fullbody.hand_right", "broad/fast_combined", "gaitmap_foot/walking.foot_l")


def _liveliest(name, signals):
    """The stretch whose calmest window turns the most."""
    windows = cut(signals)
    vigour = [w.gyro.std(0).max() if has_sound_timestamps(w) and is_moving(w) else 0 for w in windows]
    calmest = [min(vigour[at : at + WINDOWS_EACH]) for at in range(len(windows) - WINDOWS_EACH)]
    if not any(calmest):
        raise ValueError(f"{name} has no {WINDOWS_EACH} moving windows in a row")
    start_s = windows[np.argmax(calmest)].t[0]
    return signals.between(start_s, start_s + _SPAN_S)


def _with_emg_of(donor, signals):
    return replace(signals, emg=replace(donor.emg, t=donor.emg.t - donor.emg.t[0] + signals.t[0]))


def movements():
    """Words for where they come from, and the signals of each by its name."""
    if not (folder := os.environ.get("S2S_CORPUS")):
        arms = {f"arm {seed}": _liveliest("the simulated arm", simulate(90, seed)) for seed in range(6)}
        return "the simulated arm, since S2S_CORPUS is not set", arms
    found = {
        name: _liveliest(name, read_signals(Path(folder, f"{name}.imu.csv")))
        for name in _WITH_EMG + _VIGOROUS
    }
    for name, donor in zip(_VIGOROUS, cycle(_WITH_EMG)):
        found[name] = _with_emg_of(found[donor], found[name])
    return "real recordings", found


def windows_of(signals):
    return list(islice(board_windows(signals, SETUP), WINDOWS_EACH))


def on_three_channels(signals):
    """The first EMG channel, and two copies out of step with it, so that no pin of a board lies idle."""
    first = signals.emg.channels[:, 0]
    channels = np.transpose([np.roll(first, shift * len(first) // 3) for shift in range(3)])
    return replace(signals, emg=replace(signals.emg, channels=channels))
