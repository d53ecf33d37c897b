"""Runs on the emulated Pico: times the laws on each window in windows.bin."""

import gc
import json
import struct

from stopwatch import timed

gc.threshold(4096)  # or garbage would scatter the modules over the whole heap

from s2s.laws import Laws  # noqa: E402
from s2s.window import Setup, Window  # noqa: E402

gc.threshold(-1)


def main(before_judging=lambda: None):
    with open("windows.bin", "rb") as file:
        setup = Setup(**json.loads(file.readline()))
        laws, window = Laws(setup), Window(setup)
        before_judging()
        while head := file.read(16):
            number, lock_heap, window.imu_rate_mhz, window.emg_count = struct.unpack("<4i", head)
            file.readinto(window.imu)
            file.readinto(memoryview(window.emg)[: window.emg_count * setup.emg_channels])
            if not number:
                laws.forget()
            gc.collect()
            spent, verdict = timed(lambda: laws.judge(window), lock_heap)
            fields = [verdict.tier, verdict.score, verdict.domain, verdict.memory]
            fields += list(verdict.outcomes), list(verdict.measurements)
            print(json.dumps({"cycles": spent, "verdict": fields}))


if __name__ == "__main__":
    main()
