"""Run on MicroPython: one chip's driver, with the heap locked while it reads. Prints what it saw as JSON."""

import json
import sys

import micropython

sys.path.append(sys.argv[1])

from imu_bench import Bench, counting, unbroken

from s2s.sensors import find


class Unlocking:
    """The models allocate, as hardware would not."""

    def __init__(self, bus):
        self.bus = bus

    def readfrom_mem_into(self, address, register, buffer):
        micropython.heap_unlock()
        self.bus.readfrom_mem_into(address, register, buffer)
        micropython.heap_lock()

    def writeto_mem(self, address, register, data):
        micropython.heap_unlock()
        self.bus.writeto_mem(address, register, data)
        micropython.heap_lock()


def locked_poll(imu, buffer):
    micropython.heap_lock()
    count = imu.waiting()
    if count < 0:
        imu.start()
    else:
        count = imu.read(buffer, 0, count)
    cdeg = imu.temperature_cdeg()
    micropython.heap_unlock()
    return count, cdeg


def main():
    bench = Bench(sys.argv[2])
    bench.chip.temperature_c = -12.5
    imu = bench.start(find)
    imu._i2c = Unlocking(bench.bus)
    seen = {"samples": 0, "wrong": 0, "restarts": 0}
    last = None
    for poll in range(800):
        bench.sleep_ms(3000 if poll == 400 else 1 + poll * 37 % 140)
        count, seen["cdeg"] = locked_poll(imu, bench.buffer)
        if count < 0:
            seen["restarts"] += 1
            last = None
        elif count:
            rows = [tuple(bench.buffer[6 * row : 6 * row + 6]) for row in range(count)]
            seen["wrong"] += not unbroken(rows if last is None else [counting(last)] + rows)  # noqa: RUF005
            seen["samples"] += count
            last = rows[-1][0]
    for key, counts in (
        ("railed", (-32768, 32767, -1, 1, -32768, 256)),
        ("no_gyro", (1, 2, 3) + (-32768,) * 3),
    ):
        bench = Bench(sys.argv[2], lambda index, t_us, counts=counts: counts)
        bench.start(find)
        seen[key] = bench.after(30)[0]
    seen["drivers"] = [
        name for name in sys.modules if name.startswith("s2s.sensors.") and name != find.__name__
    ]
    print(json.dumps(seen))


main()
