"""Runs on MicroPython: the real App, with windows from a file and stdin and stdout as its link.

Start it through `support.board.board_command`. It ends when its input does.
"""

import gc
import json
import os
import select
import struct
import sys
import time

import uctypes

gc.threshold(4096)  # or the compiler's garbage would scatter the modules over the whole heap

from s2s import crypto, lineage  # noqa: E402
from s2s.app import App  # noqa: E402
from s2s.window import Setup, Window  # noqa: E402


class FileSensors:
    """Hands over a window every `period_ms`, but the later ones only once a host has spoken."""

    fault = None

    def __init__(self, file, setup, link, period_ms, unprompted):
        self.sequence = -1
        self._file = file
        self._channels = setup.emg_channels
        self._link = link
        self._period_ms = period_ms
        self._unprompted = unprompted
        self._window = Window(setup)
        self._taken_ms = time.ticks_ms()

    def poll(self):
        pass

    def take(self):
        if self.sequence + 1 >= self._unprompted and not self._link.heard:
            return None
        if time.ticks_diff(time.ticks_ms(), self._taken_ms) < self._period_ms:
            return None
        fields = self._file.read(40)
        if not fields:
            return None
        w = self._window
        (
            w.start_s, w.start_us, w.imu_rate_mhz, w.temperature_cdeg, w.imu_lost,
            w.emg_count, w.emg_offset_us, w.emg_lost, w.emg_late, w.clock_steps,
        ) = struct.unpack("<10i", fields)  # fmt: skip
        self._file.readinto(w.imu)
        self._file.readinto(memoryview(w.emg)[: w.emg_count * self._channels])
        self._taken_ms = time.ticks_ms()
        self.sequence += 1
        return w

    def release(self):
        pass


class StdioLink:
    def __init__(self):
        self.heard = False
        self._byte = bytearray(1)
        self._input = select.poll()
        self._input.register(sys.stdin, select.POLLIN)

    def read(self):
        if not self._input.poll(0):
            return -1
        try:
            count = sys.stdin.buffer.readinto(self._byte)
        except OSError:  # a pty whose other end has closed
            count = 0
        if not count:
            sys.exit()
        self.heard = self.heard or self._byte[0] == 0x0A
        return self._byte[0]

    def write(self, buffer, start, stop):
        # Short pieces, as a board's USB buffer takes them.
        return sys.stdout.buffer.write(memoryview(buffer)[start : min(stop, start + 256)]) or 0


def make_laws(setup, arena, fake):
    if fake:
        from fake_laws import VERSION, FakeLaws

        return FakeLaws(), VERSION
    from s2s.laws import Laws
    from s2s.limits import LAWS_VERSION

    return Laws(setup, arena), LAWS_VERSION


def main(path):
    with open(path, "rb") as file:
        options = json.loads(file.readline())
        setup = Setup(**options["setup"])
        arena = setup.arena()
        signer = crypto.signer(options["algorithm"], bytes.fromhex(options["secret"]))
        gc.collect()
        laws, version = make_laws(setup, arena, options["fake_laws"])
        gc.collect()
        sensors = {"imu": {"chip": "file"}}
        description = lineage.describe(
            setup, version, sys.platform, sensors, "test", options["boot_count"], os.urandom(16)
        )
        link = StdioLink()
        source = FileSensors(file, setup, link, options["period_ms"], options["unprompted"])
        frames = uctypes.bytearray_at(uctypes.addressof(arena), 4 * len(arena))
        app = App(setup, description, laws, signer, source, time, link, frames)
        gc.threshold(-1)
        app.run()


main(sys.argv[1])
