"""Multiples of the Ed25519 base point B, with no branch or index that depends on the multiplier.

This is Hamburg's signed comb ("Fast and compact elliptic-curve cryptography", 2012). The scalar is
written in 260 digits of ±1, and two tables each cover five digits 26 places apart. That takes 52
additions and 25 doublings, in the complete formulas of RFC 8032, section 5.1.4. Twice the tables
would save 13 doublings, and cost 3 kB of heap.
"""

# Viper refuses `-> None`, so kernels have no return annotation.
# mypy: allow-untyped-defs, allow-incomplete-defs

import sys

import micropython
from micropython import const

from ..window import zeros
from . import scalar
from .field import LIMBS, add_sub, assign, freeze, mul
from .inverse import Inverter
from .limbs import pack
from .tables import COMB_0, COMB_1, COMB_OFFSET, HALF

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

_TEETH = const(5)
_SPACING = const(26)
_COLUMNS_PER_SLICE = const(3)
_ENTRIES = const(16)  # in a table: the sums whose last digit is +1. The other 16 are their negatives
_ENTRY_WORDS = const(24)  # three numbers of 32 bytes
_DIGIT_BYTES = const(33)


@micropython.viper
def _choose(masks: ptr32, digits: ptr8, position: int):
    """Set to all ones the mask of the entry that the teeth spell, and mask 16 if it must be negated."""
    teeth = 0
    for tooth in range(_TEETH):
        teeth |= ((digits[position >> 3] >> (position & 7)) & 1) << tooth
        position += _SPACING
    negate = (teeth >> (_TEETH - 1)) - 1
    teeth = (teeth ^ negate) & (_ENTRIES - 1)
    for entry in range(_ENTRIES):
        masks[entry] = ((teeth ^ entry) - 1) >> 31
    masks[_ENTRIES] = negate


@micropython.viper
def _select(row: ptr32, masks: ptr32, out: ptr32):
    """Read a whole table, and keep the entry whose mask is set. Mask 16 follows the entry."""
    out[_ENTRY_WORDS] = masks[_ENTRIES]
    for word in range(_ENTRY_WORDS):
        out[word] = (
            (row[0] & masks[0])
            | (row[1] & masks[1])
            | (row[2] & masks[2])
            | (row[3] & masks[3])
            | (row[4] & masks[4])
            | (row[5] & masks[5])
            | (row[6] & masks[6])
            | (row[7] & masks[7])
            | (row[8] & masks[8])
            | (row[9] & masks[9])
            | (row[10] & masks[10])
            | (row[11] & masks[11])
            | (row[12] & masks[12])
            | (row[13] & masks[13])
            | (row[14] & masks[14])
            | (row[15] & masks[15])
        )
        row = ptr32(uint(row) + 4 * _ENTRIES)


@micropython.viper
def _spread(entry: ptr16, plus: ptr32, minus: ptr32, product: ptr32):
    """Split an entry into the limbs of (y + x)/2, (y - x)/2 and d x y, negating x if asked."""
    negate = entry[2 * _ENTRY_WORDS]
    for at in range(16):
        swap = (entry[at] ^ entry[at + 16]) & negate
        entry[at] ^= swap
        entry[at + 16] ^= swap
    out = plus
    sign = 1
    at = 0
    while at < 2 * _ENTRY_WORDS:
        held = count = 0  # under 2^28
        for limb in range(19):
            if count < 13:
                held |= entry[at] << count
                at += 1
                count += 16
            out[limb] = (held & 8191) * sign
            held >>= 13
            count -= 13
        out[19] = held * sign
        out = minus
        if at == 32:
            out = product
            sign = 1 - (negate & 2)


class BaseMultiplier:
    """Holds a point in extended coordinates, each of one term, and the room to work on it."""

    def __init__(self) -> None:
        self._elements = elements = [zeros("i", LIMBS) for _ in range(8)]
        if sys.platform == "rp2":
            # A kernel takes an address as it is, but must look into an array for one, at each of 2,500 uses.
            from uctypes import addressof

            elements = [addressof(one) for one in elements]  # type: ignore[misc]
        x, y, z, t, self._e, self._f, self._g, self._h = elements
        self._point = (x, y, z, t)
        self._entry = zeros("i", scalar.WORK)  # first the recoded scalar, then each entry and its sign
        self._digits = bytearray(_DIGIT_BYTES)
        self._inverter = Inverter(self._e, self._f, self._g, self._h)

    def multiply(self, wide: array, out: bytearray, pause: Callable[[], object]) -> None:
        """Write the encoding of a wide scalar times B to the first 32 bytes of `out`."""
        self._start(wide)
        column = _SPACING
        while column:
            column -= 1
            if column % _COLUMNS_PER_SLICE == 0:
                pause()
            self._add(COMB_0, column)
            self._add(COMB_1, column + _TEETH * _SPACING)
            if column:
                self._double()
        self._encode(out, pause)

    def _start(self, wide: array) -> None:
        # The bits of (s + 2^260 - 1)/2, with each 0 read as -1, add up to s.
        scalar.mul_add(self._entry, wide, HALF, COMB_OFFSET)
        pack(self._digits, _DIGIT_BYTES, self._entry, scalar.BITS)
        point = self._point
        assign(point[0], 0)
        assign(point[1], 1)
        assign(point[2], 1)
        assign(point[3], 0)

    def _add(self, table: bytes, position: int) -> None:
        masks = self._h  # idle between additions
        _choose(masks, self._digits, position)
        _select(table, masks, self._entry)
        _spread(self._entry, self._e, self._f, self._g)
        self._add_entry()

    def _add_entry(self) -> None:
        """Entries are halved, which saves doubling z. No factor exceeds two terms."""
        x, y, z, t = self._point
        add_sub(y, x, y, x)
        mul(y, 1, self._e, y)
        mul(x, 1, self._f, x)
        mul(t, 1, self._g, t)
        add_sub(y, x, self._h, self._e)
        add_sub(z, t, self._g, self._f)
        self._combine()

    def _double(self) -> None:
        """Double the point. f comes to three terms, and meets factors of one and two."""
        x, y, z, t = self._point
        mul(x, 2, y, self._e)
        mul(x, 1, x, x)
        mul(y, 1, y, y)
        mul(z, 2, z, z)
        add_sub(y, x, self._h, self._g)
        add_sub(z, self._g, t, self._f)  # only the difference is wanted
        self._combine()

    def _combine(self) -> None:
        x, y, z, t = self._point
        mul(self._e, 1, self._f, x)
        mul(self._g, 1, self._h, y)
        mul(self._f, 1, self._g, z)
        mul(self._e, 1, self._h, t)

    def _encode(self, out: bytearray, pause: Callable[[], object]) -> None:
        x, y, z = self._point[0], self._point[1], self._point[2]
        self._inverter.invert(z, pause)
        mul(x, 1, z, x)
        mul(y, 1, z, y)
        freeze(x)
        freeze(y)
        pack(out, 32, y, 13)
        out[31] |= (self._elements[0][0] & 1) << 7
