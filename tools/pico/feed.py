"""Turns recordings into the counts that the emulated sensors replay."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from s2s_host._core.signals import GRAVITY, Counts, Signals
from s2s_host._io import read_signals
from s2s_host._sim.board import EmgScale
from s2s_host._sim.body import simulate
from s2s_host._sim.resampling import Track

PIECE_S = 30
PIECES = 4
ACCEL_G, COUNTS_PER_G = 16, 2048
GYRO_DPS, COUNTS_PER_DPS = 2000, 16.4
IMU_CLOCK = 1.013  # the chip runs fast, so firmware that trusts the nominal rate drifts off the EMG


@dataclass(frozen=True)
class Feed:
    """Row k of either sensor is the signal at k / rate seconds. Both end together, then start again."""

    imu: Counts
    true_imu_rate_hz: float
    emg: Counts
    emg_rate_hz: int


def recordings() -> tuple[str, list[Signals]]:
    """A name and the signals: biceps curls from $S2S_CORPUS, or else the simulated arm."""
    if not (folder := os.environ.get("S2S_CORPUS")):
        return "the simulated arm", [simulate(PIECE_S + 1, seed) for seed in range(PIECES)]
    paths = sorted(Path(folder, "trigno_curls").glob("*.imu.csv"))[:PIECES]
    if not paths:
        raise FileNotFoundError(f"S2S_CORPUS is {folder}, which holds no trigno_curls recordings")
    return "trigno_curls", [read_signals(path) for path in paths]


def _digitise(signals: Signals, seconds: float, imu_rows: int, emg_rate_hz: int) -> tuple[Counts, Counts]:
    if signals.gyro is None or signals.emg is None:
        raise ValueError("a feed needs a gyro and EMG")
    start_s = float(max(signals.t[0], signals.emg.t[0]))
    motion = np.hstack((signals.accel / GRAVITY * COUNTS_PER_G, np.degrees(signals.gyro) * COUNTS_PER_DPS))
    muscle = EmgScale.fitting(signals.emg).counts(signals.emg.channels[:, :3])
    imu = Track(signals.t, motion).sample(start_s, imu_rows, imu_rows / seconds)
    emg = Track(signals.emg.t, muscle).sample(start_s, round(seconds * emg_rate_hz), emg_rate_hz)
    if np.isnan(imu).any() or np.isnan(emg).any():
        raise ValueError(f"a feed needs {seconds} s without a gap from each recording")
    return np.rint(imu).clip(-32767, 32767).astype(np.int16), np.rint(emg).clip(0, 4095).astype(np.int16)


def write_feed(
    folder: Path,
    pieces: list[Signals],
    imu_rate_hz: int = 100,
    emg_rate_hz: int = 1000,
    seconds: float = PIECE_S,
) -> Feed:
    """Joins the first `seconds` of each recording, for a board set to these rates and the widest ranges."""
    imu_rows = math.floor(seconds * imu_rate_hz * IMU_CLOCK + 0.5)
    imu, emg = zip(*(_digitise(piece, seconds, imu_rows, emg_rate_hz) for piece in pieces), strict=True)
    feed = Feed(np.vstack(imu), imu_rows / seconds, np.vstack(emg), emg_rate_hz)
    feed.imu.tofile(folder / "imu.bin")
    feed.emg.tofile(folder / "emg.bin")
    settings = {
        "imu_rate_hz": imu_rate_hz,
        "true_imu_rate_hz": feed.true_imu_rate_hz,
        "accel_g": ACCEL_G,
        "gyro_dps": GYRO_DPS,
        "emg_rate_hz": emg_rate_hz,
        "emg_channels": feed.emg.shape[1],
    }
    (folder / "feed.json").write_text(json.dumps(settings))
    return feed
