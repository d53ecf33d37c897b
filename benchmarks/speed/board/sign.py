"""Runs on the emulated Pico: times a signature of each message in signing.json under each key."""

import gc
import json
from binascii import hexlify, unhexlify

from stopwatch import timed

from s2s.crypto import signer


def sign(key, message, lock_heap):
    signature = bytearray(64)
    gc.collect()
    spent, _ = timed(lambda: key.sign(message, signature), lock_heap)
    print(json.dumps({"cycles": spent, "signature": hexlify(signature).decode()}))


def main():
    with open("signing.json") as file:
        seeds, messages = json.load(file)
    for seed in seeds:
        key = signer("ed25519", unhexlify(seed))
        for message, lock_heap in messages:
            sign(key, bytearray(unhexlify(message)), lock_heap)


main()
