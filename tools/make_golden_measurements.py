"""Writes what each version of the laws measures in the golden windows, and those windows, from simulation.

Run it when a version is added. It leaves the files that exist alone: a released version must go on giving
what its file holds.
"""

import json
import sys
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from s2s_host._core.signals import LOST, BoardSetup, BoardWindow
from s2s_host._laws.versions import RELEASED
from s2s_host._sim.board import board_windows
from s2s_host._sim.body import simulate
from s2s_host._sim.faults import FAULTS
from support import golden_windows
from support.windows import Run

_SLOW = BoardSetup(imu_rate_mhz=50_000)


def _arm(name: str, setup: BoardSetup, count: int, seed: int, fault: str | None = None) -> Run:
    emg: dict[str, Any] = {"emg_channels": setup.emg_channels, "emg_kind": setup.emg_kind}
    signals = simulate(3 * count + 6, seed, setup.imu_rate_mhz / 1000, setup.emg_rate_hz, **emg)
    return Run(name, setup, list(islice(board_windows(signals, setup, fault, seed), count)))


def _made(name: str, setup: BoardSetup, imu_si: np.ndarray) -> Run:
    counts = np.rint(imu_si / setup.si_per_count).astype(np.int16).reshape(-1, setup.imu_samples, 6)
    return Run(
        name, setup, [BoardWindow(imu, np.zeros((0, 0), np.int16), setup.imu_rate_mhz) for imu in counts]
    )


def _runs() -> list[Run]:
    rng, still = np.random.default_rng(0), np.array([0, 0, 9.81, 0, 0, 0])
    noise = np.repeat([0.01, 0.002], 3)
    with_emg = replace(_SLOW, emg_channels=1, emg_rate_hz=200)
    calibration = (1_020_000, 980_000, 1_010_000, 100, -200, 50, 10, -20, 5)
    runs = [
        _arm("arm", BoardSetup(emg_channels=1), 5, 1),
        _arm("fast", BoardSetup(imu_rate_mhz=208_333, segment="shank", calibration=calibration), 1, 2),
        _arm("no gyro", replace(_SLOW, gyro_scale=0, domain="PRECISION"), 1, 3),
        _arm("envelopes", replace(with_emg, emg_channels=2, emg_rate_hz=100, emg_kind="envelope"), 2, 4),
    ]
    runs += [
        _arm(name, with_emg if fault.needs == "emg" else _SLOW, 1, seed, name)
        for seed, (name, fault) in enumerate(FAULTS.items())
    ]

    lossy = _arm("lossy", with_emg, 1, 5)
    window = lossy.windows[0]
    window.imu[40:52] = window.imu[90] = window.emg[:3] = window.emg[200:260] = LOST
    window.imu[60:80, 3:], window.imu[95:, 3:] = window.imu[60, 3:], 0
    lossy.windows[0] = replace(window, imu_lost=13, emg_lost=63, imu_rate_mhz=57_000)
    rested = _arm("resting envelope", replace(with_emg, emg_rate_hz=100, emg_kind="envelope"), 1, 6)
    rested.windows[0].emg[:100] = rested.windows[0].emg.min()

    stuck = _arm("stuck envelope", rested.setup, 2, 7)
    stuck.windows[0].emg[:], stuck.windows[1].emg[:] = 900, 0

    t = np.arange(128)[:, None] / 50
    growth = np.exp(3 * (t - t.max())) * np.repeat([20.0, 2.0], 3)  # the law of a sine, with c beyond 2
    growing = _made("growing", _SLOW, still + growth + rng.normal(size=growth.shape) * noise)
    t = np.arange(5 * 128)[:, None] / 50
    beats = np.exp(-(t % 0.8) / 0.08) * np.sin(2 * np.pi * 14 * t) * np.repeat([0.06, 0.01], 3)
    heart = _made("heartbeat", _SLOW, still + beats + rng.normal(size=beats.shape) * noise)
    t = np.arange(256)[:, None] / 100
    shaking = np.sin(2 * np.pi * 31 * t + np.arange(6)) * np.repeat([1.0, 0.05], 3)
    machine = _made("machine", BoardSetup(), still + shaking + rng.normal(size=shaking.shape) * noise * 10)
    t = golden_windows.jittered(np.arange(128))[:, None] / 50
    tones = np.sin(2 * np.pi * t * np.linspace(2, 5, 6)) * np.repeat([3.0, 1.0], 3)
    sines = _made("sines at uneven times", _SLOW, still + tones)
    return [*runs, lossy, rested, stuck, growing, heart, machine, sines]


def _write_windows() -> None:
    index: dict[str, Any] = {}
    arrays: dict[str, Any] = {}
    for run in _runs():
        windows = [asdict(window) for window in run.windows]
        for n, fields in enumerate(windows):
            arrays |= {f"{run.name}.{n}.{name}": fields.pop(name) for name in ("imu", "emg")}
        index[run.name] = asdict(run.setup), windows
    np.savez_compressed(golden_windows.WINDOWS, index=json.dumps(index), **arrays)


def main() -> None:
    if not golden_windows.WINDOWS.exists():
        _write_windows()
    for laws in RELEASED.values():
        path = golden_windows.measurements_file(laws)
        if path.exists():
            print(f"{path.name} already exists")
            continue
        rows = [row for run in golden_windows.load_runs() for row in golden_windows.results(laws, run)]
        path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows), "utf-8")
        print(path.name)


if __name__ == "__main__":
    main()
