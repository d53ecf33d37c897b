"""Kernels over rows of 32-bit integers.

Products are taken only of rows scaled by `normalise` to a length of at most UNIT. By Cauchy and Schwarz
their sums stay under 2^30, which is still a small integer. A target may be its own source.
"""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

UNIT = const(32_000)  # short of 2^15, to leave room for rounding
ROW = const(128)  # items from one axis to the next


@micropython.viper
def dot(a: ptr32, b: ptr32, count: int) -> int:
    """Of two normalised rows."""
    total = 0
    while count:
        count -= 1
        total += a[count] * b[count]
    return total


@micropython.viper
def dots(a: ptr32, b: ptr32, out: ptr32, plan: ptr32):
    """Each of several normalised rows times each of several others. `plan` is from `pairing`."""
    first_a = uint(a) + 4 * plan[0]
    first_b = uint(b) + 4 * plan[3]
    for i in range(plan[1]):
        for j in range(plan[4] or i + 1):
            a = ptr32(first_a + 4 * i * plan[2])
            b = ptr32(first_b + 4 * j * plan[5])
            total = 0
            eights = plan[9]
            while eights:
                total = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] + total
                total = a[4] * b[4] + a[5] * b[5] + a[6] * b[6] + a[7] * b[7] + total
                a = ptr32(uint(a) + 32)
                b = ptr32(uint(b) + 32)
                eights -= 1
            out[plan[6] + i * plan[7] + j * plan[8]] = total


@micropython.viper
def norm(row: ptr32, count: int) -> int:
    """The row's length, which must be under 2^30, to 0.1 %.

    Items are cut to 10 bits, so that up to 2047 squares fit.
    """
    value = 0
    bits = 0
    for i in range(count):
        value = row[i]
        bits |= value ^ (value >> 31)
    shift = 0
    while bits >> shift >= 1024:
        shift += 1
    half = (1 << shift) >> 1
    square = 0
    for i in range(count):
        value = (row[i] + half) >> shift
        square += value * value
    while shift and square < 1 << 28:
        square <<= 2
        shift -= 1
    result = 0
    bit = 1
    while bit <= square >> 2:
        bit <<= 2
    while bit:
        if square >= result + bit:
            square -= result + bit
            result += bit << 1
        result >>= 1
        bit >>= 2
    return (result + 1 if square > result else result) << shift


@micropython.viper
def normalise(target: ptr32, source: ptr32, count: int, length: int):
    """Scale by UNIT / length. No item may be larger than `length`.

    Items and length are first brought to 15 bits, so each product is about UNIT * 2^15.
    """
    down = 0
    up = 0
    while length >> down >= 32768:
        down += 1
    while length << up < 16384:
        up += 1
    half = (1 << down) >> 1
    length = ((length + half) >> down) << up
    gain = (((UNIT << 15) + (length >> 1)) // length) << up
    for i in range(count):
        target[i] = (((source[i] + half) >> down) * gain + 16384) >> 15


@micropython.viper
def total(row: ptr32, count: int) -> int:
    """The sum, which must be under 2^30."""
    result = 0
    for i in range(count):
        result += row[i]
    return result


@micropython.viper
def centre(target: ptr32, source: ptr32, count: int) -> int:
    """Take away the mean, and return it. The sum must fit: 384 items of 22 bits do."""
    mean = count >> 1
    for i in range(count):
        mean += source[i]
    mean //= count
    for i in range(count):
        target[i] = source[i] - mean
    return mean


@micropython.viper
def offset(target: ptr32, source: ptr32, count: int, amount: int):
    for i in range(count):
        target[i] = source[i] + amount


@micropython.viper
def clear(row: ptr32, start: int, stop: int, rows: int):
    """Clear these items, and the same ones of the rows that follow."""
    for first in range(0, rows * ROW, ROW):
        for i in range(first + start, first + stop):
            row[i] = 0


@micropython.viper
def differences(target: ptr32, source: ptr32, count: int, gap: int):
    """target[i] = source[i + gap] - source[i], which adds one bit."""
    for i in range(count):
        target[i] = source[i + gap] - source[i]


@micropython.viper
def pair_sums(target: ptr32, source: ptr32, count: int, gap: int):
    """target[i] = source[i + gap] + source[i], which adds one bit."""
    for i in range(count):
        target[i] = source[i + gap] + source[i]


@micropython.viper
def copy(target: ptr32, source: ptr32, count: int, first: int):
    for i in range(count):
        target[i] = source[i + first]


@micropython.viper
def subtract(target: ptr32, source: ptr32, count: int, gain: int):
    """Take gain * source from target. `source` has 15 bits, and `gain` is Q14 and at most 2."""
    for i in range(count):
        target[i] -= (source[i] * gain + 8192) >> 14


@micropython.viper
def lengths(target: ptr32, axes: ptr32, count: int):
    """The length of each vector whose three axes lie ROW apart. Cut to 14 bits, three squares fit."""
    square = 0
    bits = 0
    for i in range(count):
        for at in range(i, 3 * ROW, ROW):
            square = axes[at]
            bits |= square ^ (square >> 31)
    shift = 0
    while bits >> shift >= 16384:
        shift += 1
    half = (1 << shift) >> 1
    for i in range(count):
        x = (axes[i] + half) >> shift
        y = (axes[i + ROW] + half) >> shift
        z = (axes[i + 2 * ROW] + half) >> shift
        square = x * x + y * y + z * z
        result = 0
        bit = 1 << 28
        while bit:
            if square >= result + bit:
                square -= result + bit
                result += bit << 1
            result >>= 1
            bit >>= 2
        target[i] = (result + 1 if square > result else result) << shift


@micropython.viper
def largest(row: ptr32, start: int, stop: int) -> int:
    """The index of the first largest item."""
    best = start
    for i in range(start, stop):
        if row[i] > row[best]:
            best = i
    return best
