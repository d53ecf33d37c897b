"""Runs on the Pico: prints a digest of what each capture and framing kernel makes of fixed random input."""

import random
from array import array
from binascii import crc32

from s2s.cobs import Stuffer
from s2s.sensors import mpu
from s2s.sensors.emg_ring import EmgRing
from s2s.window import Setup, Window

LATE, MISSING = 0x4000, 0x8000  # compiling leaves no name for these

random.seed(1)

for size in (0, 1, 249, 250, 253, 254, 255, 508, 700):
    for least in (0, 1):
        payload = bytes(random.randint(least, 255 if least else 9) for _ in range(size))
        stuffer = Stuffer(size)
        stuffer.begin()
        stuffer.add(payload, 0, size // 3)
        stuffer.add(payload, size // 3, size)
        print("cobs", stuffer.end(), crc32(stuffer.buffer))

for count in (0, 1, 16):
    rows = array("h", range(120))
    source = bytes(random.choice((0, 1, 0x7F, 0x80, 0xFF)) for _ in range(192))
    print("mpu", mpu._unpack(rows, 3, source, count), crc32(rows))

for columns in ([0], [1, 0], [2, 0, 1]):
    window = Window(Setup(emg_channels=len(columns), emg_rate_hz=100))
    for repeats in range(1, 9):
        flags = [0] * 30 + [LATE, MISSING]
        readings = [random.choice((4095, random.getrandbits(12))) | random.choice(flags) for _ in range(261)]
        ring = EmgRing(array("H", readings), 256, 5, columns, repeats)
        window.emg_count = 0
        for unread in (30, 200, 300):  # the last laps the ring
            ring._unread = unread
            ring.append_to(window, 100)
        print("emg", window.emg_count, window.emg_lost, window.emg_late, crc32(window.emg), list(ring._state))
