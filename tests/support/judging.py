"""Runs the firmware's laws on MicroPython, and sets their verdicts beside the reference's."""

import json
import struct
from dataclasses import asdict
from pathlib import Path

from s2s_host._core.signals import BoardVerdict
from support.micropython import HEAP


def on_micropython(micropython, runs, folder, heap=HEAP):
    """One list of verdicts for each run."""
    path = folder / "windows.bin"
    with path.open("wb") as file:
        for run in runs:
            file.write(json.dumps([asdict(run.setup), len(run.windows)]).encode() + b"\n")
            for window in run.windows:
                file.write(struct.pack("<3i", window.imu_rate_mhz, len(window.emg), window.clock_steps))
                file.write(window.imu.astype("<i2").tobytes() + window.emg.astype("<i2").tobytes())
    lines = iter(micropython.run(Path(__file__).with_name("judge_on_board.py"), path, heap=heap).splitlines())
    return [[_verdict(*json.loads(next(lines))) for _ in run.windows] for run in runs]


def _verdict(head, outcomes, measurements):
    return BoardVerdict(*head, tuple(outcomes), tuple(measurements))
