import hashlib
import random
from array import array
from itertools import pairwise

import pytest

from s2s_host._sim.runtime import load

Sha512 = load("s2s.crypto.sha512", checked=True).Sha512


def digest(hasher, data, cuts=()):
    out = bytearray(64)
    hasher.reset()
    for start, stop in pairwise([0, *cuts, len(data)]):
        hasher.update(data, start, stop, lambda: None)
    hasher.finish(out, lambda: None)
    return out


@pytest.mark.parametrize("data", [bytes(400), b"\xff" * 400, random.Random(1).randbytes(400)], ids="0fr")
def test_every_length_across_three_blocks(data):
    hasher = Sha512()
    for length in range(len(data)):
        assert digest(hasher, data[:length]) == hashlib.sha512(data[:length]).digest(), length


def test_data_may_arrive_in_pieces():
    rng, hasher = random.Random(2), Sha512()
    for length in (1, 128, 129, 1000, 9000):
        data = rng.randbytes(length)
        cuts = sorted(rng.choices(range(length + 1), k=6))
        assert digest(hasher, data, cuts) == hashlib.sha512(data).digest()


def test_carries_at_the_edge_of_a_low_half():
    """Random data all but never puts a sum within a few counts of 2^32, where a coarse sum could slip."""

    def halves(word):
        return array("i", array("I", divmod(word, 2**32) * 8).tobytes())

    chain = load("s2s.crypto.sha512", checked=True)._chain
    edges = [0, 1, 255, 256, 2**31, 2**32 - 257, 2**32 - 256, 2**32 - 255, 2**32 - 1, 2**64 - 1]
    for first in edges:
        for second in edges:
            state = halves(first)
            chain(state, halves(second))
            assert state == halves((first + second) % 2**64)
