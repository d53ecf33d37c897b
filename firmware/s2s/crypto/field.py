"""Arithmetic modulo p = 2^255 - 19, with no branch or index that depends on a value.

An element is an array("i") of 20 signed limbs, limb i weighing 2^(13 i). Bounds count in terms: a
limb of n terms is at most n * 4136 in size. `mul` gives one term, and a table entry counts as two.

The kernels are shaped by viper, which keeps only a function's first two locals in registers, and
makes a load through a constant index several times cheaper than any other.
"""

# Viper refuses `-> None`, so kernels have no return annotation.
# mypy: allow-untyped-defs, allow-incomplete-defs

from array import array

import micropython
from micropython import const

LIMBS = const(20)
_BITS = const(13)
_MASK = const(8191)
_HALF = const(4096)
_WRAP = const(608)  # 2^260 mod p


@micropython.viper
def mul(a: ptr32, factor: int, b: ptr32, out: ptr32):
    """out = a * factor * b, for a factor of 1 or 2. `out` may be `a` or `b`.

    The terms of a, times the factor, times the terms of b may be at most 6. A column then sums 20
    products of at most 6 * 4136^2, which is 2.053e9, and what wraps round adds under 0.02e9: a large
    overflow comes only late, and lands in a column that has few products still to take.
    """
    scale = factor  # frees a register, which from here on holds whatever is used most
    c0 = c1 = c2 = c3 = c4 = c5 = c6 = c7 = c8 = c9 = 0
    c10 = c11 = c12 = c13 = c14 = c15 = c16 = c17 = c18 = c19 = 0
    # Horner's rule from the top limb of b. Each row moves the columns up, and wraps the one that leaves.
    row = LIMBS
    while row:
        row -= 1
        factor = b[row] * scale
        top = c19
        c19 = a[19] * factor + c18
        c18 = a[18] * factor + c17
        c17 = a[17] * factor + c16
        c16 = a[16] * factor + c15
        c15 = a[15] * factor + c14
        c14 = a[14] * factor + c13
        c13 = a[13] * factor + c12
        c12 = a[12] * factor + c11
        c11 = a[11] * factor + c10
        c10 = a[10] * factor + c9
        c9 = a[9] * factor + c8
        c8 = a[8] * factor + c7
        c7 = a[7] * factor + c6
        c6 = a[6] * factor + c5
        c5 = a[5] * factor + c4
        c4 = a[4] * factor + c3
        c3 = a[3] * factor + c2
        c2 = a[2] * factor + c1
        c1 = a[1] * factor + c0 + (top >> _BITS) * _WRAP
        c0 = a[0] * factor + (top & _MASK) * _WRAP

    # Shrinking the top two columns first lets a single pass of carries finish the job.
    c19 += (c18 >> _BITS) + _HALF
    c18 &= _MASK
    a = out
    factor = (c19 >> _BITS) * _WRAP + c0 + _HALF
    a[0] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c1 + _HALF
    a[1] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c2 + _HALF
    a[2] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c3 + _HALF
    a[3] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c4 + _HALF
    a[4] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c5 + _HALF
    a[5] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c6 + _HALF
    a[6] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c7 + _HALF
    a[7] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c8 + _HALF
    a[8] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c9 + _HALF
    a[9] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c10 + _HALF
    a[10] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c11 + _HALF
    a[11] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c12 + _HALF
    a[12] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c13 + _HALF
    a[13] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c14 + _HALF
    a[14] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c15 + _HALF
    a[15] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c16 + _HALF
    a[16] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c17 + _HALF
    a[17] = (factor & _MASK) - _HALF
    factor = (factor >> _BITS) + c18 + _HALF
    a[18] = (factor & _MASK) - _HALF
    a[19] = (factor >> _BITS) + (c19 & _MASK) - _HALF


@micropython.viper
def add_sub(a: ptr32, b: ptr32, total: ptr32, difference: ptr32):
    """total = a + b and difference = a - b. Nothing is carried, so terms add. Outputs may be inputs."""
    left = LIMBS
    while left:
        left -= 4
        x = a[0] + b[0]
        difference[0] = a[0] - b[0]
        total[0] = x
        x = a[1] + b[1]
        difference[1] = a[1] - b[1]
        total[1] = x
        x = a[2] + b[2]
        difference[2] = a[2] - b[2]
        total[2] = x
        x = a[3] + b[3]
        difference[3] = a[3] - b[3]
        total[3] = x
        a = ptr32(uint(a) + 16)
        b = ptr32(uint(b) + 16)
        total = ptr32(uint(total) + 16)
        difference = ptr32(uint(difference) + 16)


@micropython.viper
def assign(out: ptr32, value: int):
    """Set an element to a value that fits one limb."""
    out[0] = value
    for i in range(1, LIMBS):
        out[i] = 0


@micropython.viper
def _carry(a: ptr32, carry: int):
    """Add a small number, wrap what lies above bit 255, and leave limbs 0 to 18 in 0..8191."""
    carry += (a[19] >> 8) * 19
    for i in range(LIMBS - 1):
        carry += a[i]
        a[i] = carry & _MASK
        carry >>= _BITS
    a[19] = (a[19] & 255) + carry


def freeze(a: array) -> None:
    """Bring an element of up to 6 terms to its one form in 0..p-1, with limbs in 0..8191."""
    _carry(a, 0)  # now within 2^250 of 0..2^255
    _carry(a, 0)  # now in 0..2^255-1
    _carry(a, 19)  # sets bit 255 just when the value was p or more
    _carry(a, -19)  # where wrapping that bit takes p off
