"""Moves numbers between little-endian bytes and limbs. Only the sizes steer these loops."""

# Viper refuses `-> None`, so kernels have no return annotation.
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython


@micropython.viper
def unpack(out: ptr32, bits: int, source: ptr8, length: int):
    """Split `length` bytes into limbs of 9 to 16 bits, the last of which must be a partial one."""
    held = 0  # under 2^24
    count = 0
    limb = 0
    for i in range(length):
        held |= source[i] << count
        count += 8
        if count >= bits:
            out[limb] = held & ((1 << bits) - 1)
            limb += 1
            held >>= bits
            count -= bits
    out[limb] = held


@micropython.viper
def pack(out: ptr8, length: int, source: ptr32, bits: int):
    """Write the low `length` bytes of a number whose limbs hold 9 to 16 bits and no sign."""
    held = 0  # under 2^24
    count = 0
    limb = 0
    for i in range(length):
        if count < 8:
            held |= source[limb] << count
            limb += 1
            count += bits
        out[i] = held & 255
        held >>= 8
        count -= 8


@micropython.viper
def copy(out: ptr8, at: int, source: ptr8, start: int, length: int):
    """Copy bytes without the allocation that a slice costs."""
    for i in range(length):
        out[at + i] = source[start + i]
