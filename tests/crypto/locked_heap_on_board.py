"""Runs on MicroPython. Signs 128 zero bytes with the heap locked, so that any allocation raises."""

from binascii import hexlify

import micropython

from s2s.crypto import signer

key = signer("ed25519", bytes(range(32)))
message = memoryview(bytearray(200))[8:136]
signature = memoryview(bytearray(65))[1:]


def pause():
    pass


micropython.heap_lock()
key.sign(message, signature, pause)
micropython.heap_unlock()
print(hexlify(signature).decode())
