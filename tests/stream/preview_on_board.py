"""Runs on MicroPython: answers a request for previews with the heap locked, and prints the frame in hex."""

from binascii import hexlify

import micropython

from s2s import crypto
from s2s.app import App
from s2s.preview import Previews
from s2s.window import Setup, Window

setup = Setup(emg_channels=8)


def ramps(emg_count):
    window = Window(setup)
    for samples, first in ((window.imu, -700), (window.emg, -10_000)):
        for at in range(len(samples)):
            samples[at] = first + at
    window.emg_count, window.lead_off_lately = emg_count, 0x8001
    return window


class Board:
    fault, now_ms, incoming, at, sent = None, 0, b"#s2s1 preview\n", 0, 0
    outgoing = bytearray(1000)
    previous, window = ramps(2560), ramps(100)

    def poll(self):
        pass

    take = behind = poll

    def filling(self):
        return self.window

    def filled(self):
        return 10

    def ticks_ms(self):
        return self.now_ms

    ticks_us = ticks_ms

    def ticks_diff(self, later, earlier):
        return later - earlier

    def read(self):
        if self.at == len(self.incoming):
            return -1
        self.at += 1
        return self.incoming[self.at - 1]

    def write(self, buffer, start, stop):
        self.outgoing[self.sent] = buffer[start]
        self.sent += 1
        return 1


board = Board()
app = App(Setup(), b"{}", None, crypto.signer("hmac-sha256", bytes(32)), board, board, board)
app.load_previews = lambda sender: Previews(setup, board, board, sender)
while app.step():
    pass
board.at = board.sent = 0
board.now_ms = 300
micropython.heap_lock()
for _ in range(1000):
    app.step()
micropython.heap_unlock()
print(hexlify(board.outgoing[: board.sent]).decode())
