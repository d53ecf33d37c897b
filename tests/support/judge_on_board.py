"""Runs on MicroPython: judges the windows in a file with the heap locked, and prints each verdict."""

import gc
import json
import struct
import sys

import micropython

gc.threshold(4096)  # or the compiler's garbage would scatter the modules over the whole heap

from s2s.laws import Laws  # noqa: E402
from s2s.window import Setup, Window  # noqa: E402

gc.threshold(-1)


def run(file, fields, count):
    setup = Setup(**fields)
    laws = Laws(setup)
    window = Window(setup)
    for _ in range(count):
        window.imu_rate_mhz, window.emg_count, window.clock_steps = struct.unpack("<3i", file.read(12))
        file.readinto(window.imu)
        file.readinto(memoryview(window.emg)[: window.emg_count * setup.emg_channels])
        micropython.heap_lock()
        verdict = laws.judge(window)
        micropython.heap_unlock()
        head = [verdict.tier, verdict.score, verdict.domain, verdict.memory]
        print(json.dumps([head, list(verdict.outcomes), list(verdict.measurements)]))


with open(sys.argv[1], "rb") as file:
    while line := file.readline():
        run(file, *json.loads(line))
        gc.collect()
