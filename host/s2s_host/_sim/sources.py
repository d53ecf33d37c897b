"""What the simulated wearable can be fed: the simulated arm, a corpus file, or a recording of our own."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, takewhile
from pathlib import Path

import numpy as np

from s2s_host._dataset import corpus
from s2s_host._signals import LOST, BoardSetup, BoardWindow, Emg, Signals
from s2s_host._sim import body
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.pieces import join
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.recording import MAGIC, read_events
from s2s_host._stream.verifier import Verifier

Source = tuple[BoardSetup, Iterator[BoardWindow]]
_SEED = 0  # one movement every time, so that runs with and without a fault compare


def window_seconds(setup: BoardSetup) -> float:
    return setup.imu_samples * 1000 / setup.imu_rate_mhz


def simulated_arm(fault: str | None) -> Source:
    """Never ends."""
    setup = BoardSetup(emg_channels=1)
    return setup, board_windows(body.chunks(_SEED), setup, fault, _SEED)


def replayed(path: Path, fault: str | None) -> Source:
    """Raises ValueError or OSError if the file cannot give even one window."""
    with open(path, "rb") as file:
        ours = file.read(len(MAGIC)).startswith(MAGIC.rstrip(b"0123456789\n"))
    if ours:
        setup, windows = _recorded(path)
        if fault:
            signals = join([_in_si_units(window, setup) for window in windows])
            windows = board_windows(signals, setup, fault, _SEED)
    else:
        signals = corpus.read(path)
        setup = setup_for(signals)
        windows = board_windows(signals, setup, fault, _SEED)
    first = next(windows, None)
    if first is None:
        raise ValueError(f"{path} is shorter than one window, which is {window_seconds(setup):.2f} s")
    return setup, chain([first], windows)


def _recorded(path: Path) -> Source:
    """The samples, whoever signed them, back to back until the board's set-up changes."""
    found = (
        (event.header.setup, event.window)
        for event in read_events(path, Verifier(lambda identity: None))
        if isinstance(event, WindowChecked) and event.header and event.window
    )
    first = next(found, None)
    if first is None:
        raise ValueError(f"{path} holds no readable window")
    setup = first[0]
    alike = takewhile(lambda item: item[0] == setup, chain([first], found))
    step_us = round(window_seconds(setup) * 1e6)
    return setup, (replace(window, start_us=n * step_us) for n, (_, window) in enumerate(alike))


def _in_si_units(window: BoardWindow, setup: BoardSetup) -> Signals:
    """On the nominal clock, which is the one that `_recorded` lays the windows on. EMG stays in counts."""
    start_s, seconds = window.start_us / 1e6, window_seconds(setup)
    rows = np.flatnonzero((window.imu != LOST).all(axis=1))
    imu = window.imu[rows] / 1e9
    emg = None
    if setup.emg_channels:
        emg_rows = np.flatnonzero((window.emg != LOST).all(axis=1))
        emg_t = start_s + emg_rows * np.float64(seconds / max(len(window.emg), 1))
        emg = Emg(emg_t, window.emg[emg_rows].astype(np.float64), setup.emg_kind)
    t = start_s + rows * np.float64(seconds / setup.imu_samples)
    gyro = imu[:, 3:] * setup.gyro_scale if setup.gyro_scale else None
    return Signals(t, imu[:, :3] * setup.accel_scale, gyro, emg)
