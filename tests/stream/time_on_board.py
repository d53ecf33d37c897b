"""Runs on MicroPython: answers a request for the time with the heap locked, and prints the reply in hex."""

import time
from binascii import hexlify

import micropython

from s2s import crypto
from s2s.app import App
from s2s.window import Setup


class Board:
    fault, time_s, incoming, at, sent = None, 7, b"", 0, 0
    outgoing = bytearray(1000)

    def poll(self):
        pass

    def take(self):
        return None

    def past_us(self, ticks_us):
        return 250_000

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
app = App(Setup(), b"{}", None, crypto.signer("hmac-sha256", bytes(32)), board, time, board)
while app.step():
    pass
board.incoming, board.at, board.sent = b"#s2s1 tame abcd\n#s2s1 time a-_9\n#s2s1 tame abcd\n", 0, 0
micropython.heap_lock()
while app.step():
    pass
micropython.heap_unlock()
print(hexlify(board.outgoing[: board.sent]).decode())
