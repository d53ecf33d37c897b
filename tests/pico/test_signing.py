"""Ed25519 on the emulated Pico, with the Thumb kernels and without."""

import json
import random

import pytest
from nacl.signing import SigningKey

SIGNING = """
import cycles, gc, json, machine
from binascii import hexlify, unhexlify
from s2s.crypto import signer

def pause():
    pass

def timed(key, message, signature):
    state = machine.disable_irq()
    key.sign(message, signature, pause)  # fills MicroPython's look-up cache
    start = cycles.busy()
    key.sign(message, signature, pause)
    end = cycles.busy()
    machine.enable_irq(state)
    return cycles.between(start, end)

signature = bytearray(64)
for seed, message in json.load(open("cases.json")):
    key, message = signer("ed25519", unhexlify(seed)), unhexlify(message)
    gc.collect()
    count = timed(key, message, signature)
    print(hexlify(key.identity).decode(), hexlify(signature).decode(), count)
"""


@pytest.mark.parametrize("thumb", [True, False], ids=["thumb", "portable"])
def test_signatures_equal_libsodiums_and_take_the_same_cycles(uf2, tmp_path, thumb):
    from pico.script import library, run_script

    rng = random.Random(5)
    cases = [(bytes(32), bytes(45)), (bytes(32), b"\xff" * 45), (b"\xff" * 32, bytes(45))]
    cases += [(rng.randbytes(32), rng.randbytes(45)) for _ in range(13)]
    script = tmp_path / "signing.py"
    script.write_text(SIGNING)
    listed = json.dumps([[part.hex() for part in case] for case in cases]).encode()
    done = run_script(uf2, script, library(thumb=thumb) | {"cases.json": listed})
    assert done.returncode == 0, done.stdout
    rows = [line.split() for line in done.stdout.splitlines()]
    assert [row[:2] for row in rows] == [
        [bytes(SigningKey(seed).verify_key).hex(), SigningKey(seed).sign(message).signature.hex()]
        for seed, message in cases
    ]
    # Each key's buffers lie elsewhere in a changing heap, so a frame taken from it would show here too.
    assert len({row[2] for row in rows}) == 1, [row[2] for row in rows]
