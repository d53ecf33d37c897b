"""Runs on the emulated Pico: times a signature of each message in signing.json under each key."""

import gc
import json
import time
from binascii import hexlify, unhexlify

import cycles
import machine

from s2s.crypto import signer


def timed(key, message):
    signature = bytearray(64)
    time.sleep_ms(5)  # lets USB send what was printed
    gc.collect()
    before = gc.mem_alloc()
    state = machine.disable_irq()  # or interrupts would blur the counts
    try:
        start = cycles.busy()
        key.sign(message, signature)
        spent = cycles.between(start, cycles.busy())
    finally:
        machine.enable_irq(state)
    allocated = gc.mem_alloc() - before
    return {"cycles": spent, "allocated": allocated, "signature": hexlify(signature).decode()}


def main():
    with open("signing.json") as file:
        seeds, messages = json.load(file)
    for seed in seeds:
        key = signer("ed25519", unhexlify(seed))
        for message in messages:
            print(json.dumps(timed(key, bytearray(unhexlify(message)))))


main()
