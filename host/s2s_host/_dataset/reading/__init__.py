"""Turns files, ours or other tools', into recordings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from s2s_host._dataset import corpus
from s2s_host._dataset.model import Loaded, Reading
from s2s_host._dataset.reading.request import Overrides, Source
from s2s_host._dataset.reading.signed import read_signed

__all__ = ["Overrides", "Source", "discover", "read", "read_one"]


def discover(paths: Sequence[Path], mention: Callable[[str], None] = lambda line: None) -> list[Source]:
    """`mention` is told of the files in a folder that are passed over: commands give it `output.note`."""
    sources = []
    for path in paths:
        files = sorted([*path.rglob("*.imu.csv"), *path.rglob("*.s2s")]) if path.is_dir() else [path]
        sources += [Source(file.name, (file,)) for file in files]
    return sources


def read(source: Source, overrides: Overrides) -> Loaded:
    if source.paths[0].suffix == ".s2s":
        return read_signed(source.name, source.paths[0], overrides)
    signals = corpus.read(source.paths[0])
    first = signals.t[0]
    emg = signals.emg and replace(signals.emg, t=signals.emg.t - first)
    rate_hz = float(1 / np.median(np.diff(signals.t)))
    reading = Reading({"time": ["t"], "accel": ["ax", "ay", "az"]}, {"accel": "m/s2"}, rate_hz, None, True)
    signals = replace(signals, t=signals.t - first, emg=emg)
    return Loaded(source.name, source.paths, signals, round(first * 1e9), reading)


def read_one(paths: Sequence[Path], overrides: Overrides) -> Loaded:
    return read(discover(paths)[0], overrides)
