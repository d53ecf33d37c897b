"""Board windows for the differential tests: real, simulated, faulted and extreme."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from s2s_host._core.names import DOMAINS, SEGMENTS, segment_name
from s2s_host._core.signals import LOST, BoardSetup, BoardWindow
from s2s_host._io import read_signals
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.body import simulate
from s2s_host._sim.faults import FAULTS


@dataclass
class Run:
    """Consecutive windows of one board."""

    name: str
    setup: BoardSetup
    windows: list[BoardWindow]


def _run(name, signals, setup, count, fault=None, seed=0):
    return Run(
        f"{name} {fault or ''}", setup, list(islice(board_windows(signals, setup, fault, seed), count))
    )


def _faults_for(setup):
    present = {"accel": True, "gyro": setup.gyro_scale, "emg": setup.emg_channels}
    return [name for name, fault in FAULTS.items() if present[fault.needs]]


def corpus_runs(streams, per_stream, faulted_per_stream):
    rng = np.random.default_rng(1)
    for stream in streams:
        signals = read_signals(stream.path)
        try:
            setup = setup_for(signals, segment_name(stream.placement))
        except ValueError:
            setup = setup_for(signals)
        yield _run(stream.path.name, signals, setup, per_stream)
        for fault in rng.choice(_faults_for(setup), faulted_per_stream):
            yield _run(stream.path.name, signals, setup, 2, str(fault), int(rng.integers(1000)))


def _random_calibration(rng):
    shares = rng.choice([-1, 1], 9) if rng.uniform() < 0.5 else rng.uniform(-1, 1, 9)
    return tuple(map(int, np.repeat([1e6, 0, 0], 3) + shares * np.repeat([1e5, 2000, 500], 3)))


def random_setup(rng):
    emg_rate_hz = int(rng.choice([100, 200, 500, 1000, 2000]))
    return BoardSetup(
        imu_rate_mhz=int(rng.choice([48_000, 52_083, 100_000, 104_167, 125_000, 150_000, 200_000, 416_667])),
        accel_scale=int(rng.choice([598_550, 2_394_202, 4_788_403, 9_600_000])),
        gyro_scale=int(rng.choice([0, 76_358, 532_113, 1_064_225, 1_221_730, 1_230_000])),
        emg_channels=int(rng.integers(4 if emg_rate_hz < 2000 else 2)),
        emg_rate_hz=emg_rate_hz,
        emg_kind=str(rng.choice(["raw", "envelope"])),
        segment=str(rng.choice(SEGMENTS)),
        domain=rng.choice([None, None, None, *DOMAINS]),
        calibration=_random_calibration(rng) if rng.uniform() < 0.4 else None,
    )


def simulated_runs(seed, count):
    """The default board with every fault, then other boards."""
    rng = np.random.default_rng(seed)
    setup = BoardSetup(emg_channels=1)
    for number, fault in enumerate([None, *FAULTS]):
        yield _run("arm", simulate(16, seed + number), setup, 6, fault, seed)
    for number in range(count):
        setup = random_setup(rng)
        emg = {"emg_channels": setup.emg_channels, "emg_kind": setup.emg_kind}
        signals = simulate(14, seed + number, setup.imu_rate_mhz / 1000, setup.emg_rate_hz, **emg)
        yield _run("arm", signals, setup, 5, rng.choice([None] * 20 + _faults_for(setup)), number)


def _shape(rng, count):
    """One channel between -1 and 1, of a kind that strains fixed point."""
    at = np.arange(count)
    turns = at * 10 ** rng.uniform(-3, np.log10(0.5)) + rng.uniform()
    walk = rng.normal(size=count).cumsum()
    return [
        np.full(count, rng.choice([-1.0, 0.0, 1.0])),
        rng.uniform(-1, 1, count),
        rng.choice([-1.0, 1.0], count),
        np.sin(2 * np.pi * turns),
        np.sign(np.sin(2 * np.pi * turns)),
        (-1.0) ** at,
        np.where(at < rng.integers(count), -1.0, 1.0),
        np.where(at == rng.choice([0, count - 1, rng.integers(count)]), 1.0, rng.choice([-1.0, 0.0])),
        np.linspace(-1, 1, count),
        walk / np.abs(walk).max(),
    ][rng.integers(10)]


def _channels(rng, count, width, top):
    """Columns within ±top: at full scale, within a few counts of a level, or anywhere between."""
    size = rng.choice([top, top ** rng.uniform(), 2])
    shared = _shape(rng, count) if rng.uniform() < 0.3 else None
    columns = [
        (_shape(rng, count) if shared is None else shared * rng.choice([-1, 1])) * size
        + rng.choice([0, 0, rng.uniform(-top, top)])
        for _ in range(width)
    ]
    return np.clip(np.rint(np.reshape(columns, (width, count)).T), -top, top).astype(np.int16)


def _lose(rng, rows):
    kind, count = rng.integers(12), len(rows)
    if kind == 0:
        rows[rng.uniform(size=count) < rng.uniform()] = LOST
    elif kind == 1:
        rows[slice(*sorted(rng.choice([0, count, *rng.integers(count, size=2)], 2)))] = LOST
    return int((rows == LOST).any(axis=1).sum())


def extreme_run(seed, fastest=False):
    """Windows that no body gives, on any board, with any measured rate and any losses."""
    rng = np.random.default_rng(seed)
    setup = random_setup(rng)
    if fastest:
        setup = replace(setup, imu_rate_mhz=1_000_000, emg_channels=min(setup.emg_channels, 1))
    elif seed % 2 and setup.emg_rate_hz <= 200:
        setup = replace(setup, emg_channels=4 + seed % 5)
    quiet, windows = rng.uniform() < 0.25, []
    for _ in range(5):
        rate_mhz = round(setup.imu_rate_mhz * rng.choice([0.9, 1.1, rng.uniform(0.9, 1.1)]))
        imu = np.hstack([_channels(rng, setup.imu_samples, 3, 12 if quiet else 32767) for _ in range(2)])
        rows = setup.imu_samples * 1000 * setup.emg_rate_hz // rate_mhz if rng.uniform() < 0.97 else 5
        top, middle = [(2047, 2047), (2047, 2048), (32767, 0), (32767, 0)][rng.integers(4)]
        emg = _channels(rng, rows, setup.emg_channels, top) + np.int16(middle)
        emg = np.ascontiguousarray(emg if setup.emg_channels else emg[:0])
        lost = {"imu_lost": _lose(rng, imu), "emg_lost": _lose(rng, emg) if len(emg) else 0}
        windows.append(BoardWindow(imu, emg, rate_mhz, clock_steps=int(rng.uniform() < 0.03), **lost))
    return Run(f"extreme {seed}", setup, windows)
