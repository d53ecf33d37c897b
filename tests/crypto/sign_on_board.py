"""Runs on MicroPython. Each line in is `algorithm,secret,message`, and each line out `identity,signature`."""

import sys
from binascii import hexlify, unhexlify

from s2s.crypto import signer

for line in sys.stdin:
    algorithm, secret, message = line.strip().split(",")
    key = signer(algorithm, unhexlify(secret))
    signature = bytearray(key.size)
    key.sign(unhexlify(message), signature)
    print(hexlify(key.identity).decode() + "," + hexlify(signature).decode())
