"""Arithmetic modulo L = 2^252 + δ, the order of the base point, with no branch or index on a value.

Limbs hold 12 bits, so that bit 252 starts limb 21. δ has 125 bits.
"""

# Viper refuses `-> None`, so kernels have no return annotation.
# mypy: allow-untyped-defs, allow-incomplete-defs

from array import array

import micropython
from micropython import const

from .limbs import copy
from .tables import ORDER

BITS = const(12)
NARROW = const(22)  # limbs in a 32-byte number
WIDE = const(43)  # limbs in a 64-byte number
WORK = const(44)  # limbs that `mul_add` writes: its result, then L
_MASK = const(4095)
_TOP = const(21)


@micropython.viper
def _accumulate(out: ptr32, b: ptr32, a: ptr32, c: ptr32):
    """out = a * b + c modulo L, by Horner's rule, to within -2^154..2^270.

    Each row swaps the top limb for -δ times as much. With b under 2^256 that limb stays under 2^17,
    so a sum stays under 2^29 + 2^25. L must follow the result in `out`.
    """
    order = ptr32(uint(out) + 4 * NARROW)
    for j in range(NARROW):
        out[j] = 0
    row = WIDE
    while row:
        row -= 1
        factor = a[row]
        top = out[_TOP]
        below = c[row]
        carry = 0
        for j in range(_TOP):
            carry += b[j] * factor + below
            below = out[j] - order[j] * top
            out[j] = carry & _MASK
            carry >>= BITS
        out[_TOP] = b[_TOP] * factor + below + carry


@micropython.viper
def _subtract(out: ptr32, order: ptr32, shift: int):
    """Subtract L times the top limb shifted right. Sums stay under 2^30."""
    times = out[_TOP] >> shift
    carry = 0
    for j in range(_TOP):
        carry += out[j] - order[j] * times
        out[j] = carry & _MASK
        carry >>= BITS
    out[_TOP] += carry - times


def mul_add(out: array, a: array, b: array | bytes, c: array | bytes) -> None:
    """out = a * b + c, in 0..L-1. `a` and `c` are wide; `b` and the result are narrow.

    `out` needs room for WORK limbs, and may be no other argument.
    """
    copy(out, 4 * NARROW, ORDER, 0, 4 * NARROW)  # assembly takes four arguments, so L rides along
    _accumulate(out, b, a, c)
    _subtract(out, ORDER, 0)  # now in -2^142..L-1
    _subtract(out, ORDER, 31)  # adds L just when the top limb is negative
