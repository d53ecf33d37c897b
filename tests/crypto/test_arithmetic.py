"""Field, scalar and point arithmetic at the edges of their stated ranges, with overflow checks on."""

import itertools
import random
import runpy
from array import array
from pathlib import Path

import pytest
from nacl.bindings import crypto_scalarmult_ed25519_base_noclamp

from s2s_host._sim.runtime import load

field, inverse, scalar, curve = (
    load(f"s2s.crypto.{name}", checked=True) for name in ("field", "inverse", "scalar", "curve")
)
P = 2**255 - 19
L = 2**252 + 27742317777372353535851937790883648493
TERM = 4136


def split(number, count, bits):
    """The last limb takes the sign, and whatever is left."""
    low = [number >> bits * i & (1 << bits) - 1 for i in range(count - 1)]
    return array("i", [*low, number >> bits * (count - 1)])


def value(limbs, bits=13):
    return sum(limb << bits * i for i, limb in enumerate(limbs))


def extremes(terms):
    size, rng = terms * TERM, random.Random(terms)
    patterns = [[size] * 20, [-size] * 20, [size, -size] * 10, [0] * 20]
    patterns += [[size] * cut + [-size] * (20 - cut) for cut in (1, 2, 10, 18, 19)]
    patterns += [rng.choices([size, -size], k=20) for _ in range(8)]
    patterns += [[rng.randint(-size, size) for _ in range(20)] for _ in range(8)]
    return [array("i", pattern) for pattern in patterns]


@pytest.mark.parametrize(("a_terms", "factor", "b_terms"), [(2, 1, 3), (3, 1, 2), (6, 1, 1), (1, 2, 3)])
def test_mul_at_its_bound_is_exact_and_gives_one_term(a_terms, factor, b_terms):
    out = split(0, 20, 13)
    for a, b in itertools.product(extremes(a_terms), extremes(b_terms)):
        field.mul(a, factor, b, out)
        assert value(out) % P == value(a) * factor * value(b) % P
        assert max(map(abs, out)) <= TERM


def test_mul_past_its_bound_is_caught():
    with pytest.raises(OverflowError):
        field.mul(extremes(7)[0], 1, extremes(1)[0], split(0, 20, 13))


def test_signing_keeps_mul_within_its_bound(monkeypatch):
    """Follows the worst case through the formulas, which no actual value comes near."""
    terms, products = {}, []

    def mul(a, factor, b, out):
        products.append(terms[id(a)] * factor * terms[id(b)])
        terms[id(out)] = 1

    def add_sub(a, b, total, difference):
        terms[id(total)] = terms[id(difference)] = terms[id(a)] + terms[id(b)]

    monkeypatch.setattr(curve, "mul", mul)
    monkeypatch.setattr(curve, "add_sub", add_sub)
    monkeypatch.setattr(curve, "assign", lambda out, _: terms.update({id(out): 1}))
    monkeypatch.setattr(curve, "_spread", lambda _, *entry: terms.update({id(part): 2 for part in entry}))
    curve.BaseMultiplier().multiply(split(1, 43, 12), bytearray(32), lambda: None)
    assert max(products) == 6


def test_freeze_gives_the_one_reduced_form():
    near = [
        k * base + step for base in (P, 2**255) for k in (-32, -2, -1, 0, 1, 2, 31) for step in range(-40, 41)
    ]
    for a in extremes(6) + [split(number, 20, 13) for number in near]:
        expected = split(value(a) % P, 20, 13)
        field.freeze(a)
        assert a == expected


def test_inverse():
    rng, inverter = random.Random(3), inverse.Inverter(*(split(-1, 20, 13) for _ in range(4)))
    numbers = [0, P, P + 1, P // 2, *range(1, 20), *range(P - 20, P), *(rng.randrange(P) for _ in range(100))]
    numbers += [2**bit + step for bit in range(1, 255, 6) for step in (-1, 0)]
    for a in extremes(1) + [split(number, 20, 13) for number in numbers]:
        expected = pow(value(a), P - 2, P)
        inverter.invert(a, lambda: None)
        assert value(a) % P == expected


def test_inversion_takes_the_proven_number_of_steps():
    """Random inputs finish some 60 steps early, so no other test would notice a batch going missing."""
    assert inverse._BATCHES * inverse._BITS >= 590


def test_scalar_mul_add_is_fully_reduced():
    rng, out = random.Random(4), split(0, scalar.WORK, 12)
    wide = [0, 1, L - 1, L, L + 1, 2**252 - 1, 2**252, 2**253, 2**512 - 1, 2**512 // L * L, 2**511]
    narrow = [0, 1, L - 1, L, 2**252, 2**255 - 8, 2**256 - 1]
    cases = list(itertools.product(wide, narrow, wide))
    for target in (0, 1, L - 2**252, 2**252 - 1, 2**252, L - 1):  # results that need the last correction
        for _ in range(20):
            a, b = rng.getrandbits(512), rng.getrandbits(256)
            cases.append((a, b, (target - a * b) % L))
    for a, b, c in cases:
        scalar.mul_add(out, split(a, 43, 12), split(b, 22, 12), split(c, 43, 12))
        assert out[:22] == split((a * b + c) % L, 22, 12)


def test_multiples_of_the_base_point_at_edge_scalars():
    multiplier, out = curve.BaseMultiplier(), bytearray(32)
    # The last two recode to the least and the greatest string of digits.
    for number in (0, L, 1, 2, L - 1, L + 1, 2**252, 2**512 - 1, (1 - 2**260) % L, (-1 - 2**260) % L):
        multiplier.multiply(split(number, 43, 12), out, lambda: None)
        reduced = (number % L).to_bytes(32, "little")
        neutral = (1).to_bytes(32, "little")  # which libsodium refuses to return
        assert out == (crypto_scalarmult_ed25519_base_noclamp(reduced) if number % L else neutral)


def test_the_tables_are_current():
    tool = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "make_crypto_tables.py"))
    assert tool["TARGET"].read_text(encoding="utf-8") == tool["source"]()
