"""SHA-512 (FIPS 180-4), which MicroPython lacks. Only the length of the data steers it.

A 64-bit word is two `uint` halves, the high one first, and they wrap on purpose. Comparing to find a
carry would branch, so carries come from a second, coarse sum: add the low halves each shifted right
by 8, and take off the wrapped sum shifted likewise. That leaves the carry times 2^24, short by less
than the number of terms, so adding 255 and shifting right by 24 gives it exactly.
"""

# Viper refuses `-> None`, so kernels have no return annotation.
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

from ..window import zeros
from .limbs import copy
from .tables import SHA512_ROUNDS, SHA512_START

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable

_BLOCK_BYTES = const(128)
_LENGTH_AT = const(112)
_ROUNDS = const(80)


@micropython.viper
def _expand(w: ptr32, block: ptr8):
    """Fill the 80 words of the message schedule, last first."""
    for i in range(32):
        at = i * 4
        word = (uint(block[at]) << 24) | (block[at + 1] << 16) | (block[at + 2] << 8) | block[at + 3]
        w[(2 * _ROUNDS - 1 - i) ^ 1] = word
    start = w
    for step in range(16, _ROUNDS):
        w = ptr32(uint(start) + 8 * (_ROUNDS - step))  # the word before the one being made
        hi = uint(w[28])
        lo = uint(w[29])
        s0_hi = (hi >> 1) ^ (lo << 31) ^ (hi >> 8) ^ (lo << 24) ^ (hi >> 7)
        s0_lo = (lo >> 1) ^ (hi << 31) ^ (lo >> 8) ^ (hi << 24) ^ (lo >> 7) ^ (hi << 25)
        hi = uint(w[2])
        lo = uint(w[3])
        s1_hi = (hi >> 19) ^ (lo << 13) ^ (lo >> 29) ^ (hi << 3) ^ (hi >> 6)
        s1_lo = (lo >> 19) ^ (hi << 13) ^ (hi >> 29) ^ (lo << 3) ^ (lo >> 6) ^ (hi << 26)
        lo = s0_lo + s1_lo + w[31] + w[13]
        coarse = (s0_lo >> 8) + (s1_lo >> 8) + (uint(w[31]) >> 8) + (uint(w[13]) >> 8)
        hi = ((coarse - (lo >> 8) + 255) >> 24) + s0_hi + s1_hi + w[30] + w[12]
        w = ptr32(uint(start) + 8 * (_ROUNDS - 1 - step))
        w[0] = hi
        w[1] = lo


@micropython.viper
def _compress(v: ptr32, k: ptr32):
    """Run the rounds on the words a to h, which start in the last 8 of the 88 words of `v`.

    Stepping back a word each round renames them without moving any. They end in the first 8.
    The first 80 start as the schedule: each round uses up the word that its new `a` replaces.
    """
    start = v
    for step in range(_ROUNDS):
        v = ptr32(uint(start) + 8 * (_ROUNDS - 1 - step))  # a is at 2 and 3, and h at 16 and 17
        hi = uint(v[10])
        lo = uint(v[11])
        s_hi = (hi >> 14) ^ (lo << 18) ^ (hi >> 18) ^ (lo << 14) ^ (lo >> 9) ^ (hi << 23)
        s_lo = (lo >> 14) ^ (hi << 18) ^ (lo >> 18) ^ (hi << 14) ^ (hi >> 9) ^ (lo << 23)
        mix_hi = (hi & (v[12] ^ v[14])) ^ v[14]
        mix_lo = (lo & (v[13] ^ v[15])) ^ v[15]
        t_hi = s_hi + mix_hi + v[16] + v[0] + k[0]
        t_lo = s_lo + mix_lo + v[17] + v[1] + k[1]
        t_coarse = (s_lo >> 8) + (mix_lo >> 8) + (uint(v[17]) >> 8) + (uint(v[1]) >> 8) + (uint(k[1]) >> 8)

        lo = t_lo + v[9]
        v[8] = ((t_coarse + (uint(v[9]) >> 8) - (lo >> 8) + 255) >> 24) + t_hi + v[8]
        v[9] = lo

        hi = uint(v[2])
        lo = uint(v[3])
        s_hi = (hi >> 28) ^ (lo << 4) ^ (lo >> 2) ^ (hi << 30) ^ (lo >> 7) ^ (hi << 25)
        s_lo = (lo >> 28) ^ (hi << 4) ^ (hi >> 2) ^ (lo << 30) ^ (hi >> 7) ^ (lo << 25)
        mix_hi = (hi & (v[4] ^ v[6])) ^ (v[4] & v[6])
        mix_lo = (lo & (v[5] ^ v[7])) ^ (v[5] & v[7])
        lo = t_lo + s_lo + mix_lo
        v[0] = ((t_coarse + (s_lo >> 8) + (mix_lo >> 8) - (lo >> 8) + 255) >> 24) + t_hi + s_hi + mix_hi
        v[1] = lo
        k = ptr32(uint(k) + 8)


@micropython.viper
def _chain(state: ptr32, v: ptr32):
    """Add the outcome of the rounds to the state."""
    for i in range(0, 16, 2):
        old = uint(state[i + 1])
        lo = old + v[i + 1]
        state[i] = (((old >> 8) + (uint(v[i + 1]) >> 8) - (lo >> 8) + 255) >> 24) + state[i] + v[i]
        state[i + 1] = lo


@micropython.viper
def _pad(block: ptr8, start: int):
    for i in range(start, _BLOCK_BYTES):
        block[i] = 0


@micropython.viper
def _store(out: ptr8, state: ptr32):
    for i in range(64):
        out[i] = (state[i >> 2] >> (24 - (i & 3) * 8)) & 255


class Sha512:
    """One hash after another, with no allocation. Calls `pause` before each block."""

    def __init__(self) -> None:
        self._state = zeros("i", 16)
        self._working = zeros("i", 2 * _ROUNDS + 16)
        self._block = bytearray(_BLOCK_BYTES)
        self.reset()

    def reset(self) -> None:
        copy(self._state, 0, SHA512_START, 0, 64)
        self._length = 0

    def update(
        self, data: bytes | bytearray | memoryview, start: int, stop: int, pause: Callable[[], object]
    ) -> None:
        """Take in data[start:stop]."""
        while start < stop:
            start = self._fill(data, start, stop)
            if self._length % _BLOCK_BYTES == 0:
                self._absorb(pause)

    def _fill(self, data: bytes | bytearray | memoryview, start: int, stop: int) -> int:
        """Copy as much as the block has room for, and return where the rest starts."""
        count = min(stop - start, _BLOCK_BYTES - self._length % _BLOCK_BYTES)
        copy(self._block, self._length % _BLOCK_BYTES, data, start, count)
        self._length += count
        return start + count

    def finish(self, out: bytearray, pause: Callable[[], object]) -> None:
        """Write the 64 bytes of the digest. The next hash must start with `reset`."""
        block = self._block
        used = self._length % _BLOCK_BYTES
        block[used] = 0x80
        _pad(block, used + 1)
        if used >= _LENGTH_AT:
            self._absorb(pause)
            _pad(block, 0)
        bits = self._length * 8
        for at in range(_BLOCK_BYTES - 1, _BLOCK_BYTES - 9, -1):
            block[at] = bits & 255
            bits >>= 8
        self._absorb(pause)
        _store(out, self._state)

    def _absorb(self, pause: Callable[[], object]) -> None:
        pause()
        _expand(self._working, self._block)
        copy(self._working, 8 * _ROUNDS, self._state, 0, 64)
        _compress(self._working, SHA512_ROUNDS)
        _chain(self._state, self._working)
