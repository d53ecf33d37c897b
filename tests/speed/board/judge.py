"""Runs on the emulated Pico: times the laws on each window in windows.bin."""

import gc
import json
import struct
import time

import cycles
import machine
import micropython

gc.threshold(4096)  # or garbage would scatter the modules over the whole heap

from s2s.laws import Laws  # noqa: E402
from s2s.window import Setup, Window  # noqa: E402

gc.threshold(-1)


def timed(laws, window, lock_heap):
    time.sleep_ms(5)  # lets USB send what was printed
    if lock_heap:
        micropython.heap_lock()
    state = machine.disable_irq()
    try:
        start = cycles.busy()
        verdict = laws.judge(window)
        spent = cycles.between(start, cycles.busy())
    finally:
        machine.enable_irq(state)
        if lock_heap:
            micropython.heap_unlock()
    head = [verdict.tier, verdict.score, verdict.domain, verdict.memory]
    return {"cycles": spent, "verdict": head + [list(verdict.outcomes), list(verdict.measurements)]}  # noqa: RUF005


def main():
    with open("windows.bin", "rb") as file:
        fields, lock_heap = json.loads(file.readline())
        setup = Setup(**fields)
        laws, window = Laws(setup), Window(setup)
        while head := file.read(12):
            number, window.imu_rate_mhz, window.emg_count = struct.unpack("<3i", head)
            file.readinto(window.imu)
            file.readinto(memoryview(window.emg)[: window.emg_count * setup.emg_channels])
            if not number:
                laws.forget()
            print(json.dumps(timed(laws, window, lock_heap)))


main()
