"""Kernels over rows of 32-bit integers.

Products are taken only of rows scaled by `normalise` to a length of at most UNIT. By Cauchy and Schwarz
their sums stay under 2^30, which is still a small integer. A target may be its own source.

The busiest kernels take four items a turn, and then the rest. Viper loads at a constant index with one
instruction, but a turn of a `for` loop costs it about twenty, and a turn of a `while` loop ten.
"""
# mypy: allow-untyped-defs, allow-incomplete-defs

from array import array

import micropython
from micropython import const

UNIT = const(32_000)  # short of 2^15, to leave room for rounding
ROW = const(128)  # items from one axis to the next
GAIN_ONE = const(1 << 14)  # a gain of 1 in `subtract`

# The fields of a plan for `dots`. The assembly twin reads them in this order.
_A_FIRST = const(0)
A_ROWS = const(1)
_A_STEP = const(2)
B_FIRST = const(3)
_B_ROWS = const(4)
_B_STEP = const(5)
_OUT_FIRST = const(6)
_OUT_A_STEP = const(7)
_OUT_B_STEP = const(8)
_EIGHTS = const(9)
LOWER_TRIANGLE = const(0)  # as `b_rows`: row i of a meets only rows 0 to i of b

_ITEM_BYTES = const(4)
_FOUR_ITEMS = const(4 * _ITEM_BYTES)
_LARGEST_ROOT = const(30_000)  # beyond that of three squares of 14 bits, and its own square fits


def dots_plan(
    count: int,
    *,
    a_first: int = 0,
    a_rows: int = 1,
    a_step: int = 0,
    b_first: int = 0,
    b_rows: int,
    b_step: int,
    out_first: int = 0,
    out_a_step: int = 0,
    out_b_step: int = 1,
) -> array:
    """Row i of a starts at item a_first + i · a_step, and likewise for b. `count` is rounded up to eights."""
    eights = (count + 7) // 8
    return array(
        "i", (a_first, a_rows, a_step, b_first, b_rows, b_step, out_first, out_a_step, out_b_step, eights)
    )


@micropython.viper
def dot(a: ptr32, b: ptr32, count: int) -> int:
    """Σ a[i] b[i], of two normalised rows."""
    total = 0
    while count:
        count -= 1
        total += a[count] * b[count]
    return total


@micropython.viper
def dots(a: ptr32, b: ptr32, out: ptr32, plan: ptr32):
    """out[out_first + i · out_a_step + j · out_b_step] = dot(row i of a, row j of b).

    The rows are normalised, and `plan` comes from `dots_plan`.
    """
    first_a = uint(a) + _ITEM_BYTES * plan[_A_FIRST]
    first_b = uint(b) + _ITEM_BYTES * plan[B_FIRST]
    for i in range(plan[A_ROWS]):
        for j in range(plan[_B_ROWS] or i + 1):
            a = ptr32(first_a + _ITEM_BYTES * i * plan[_A_STEP])
            b = ptr32(first_b + _ITEM_BYTES * j * plan[_B_STEP])
            total = 0
            eights = plan[_EIGHTS]
            while eights:
                total = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] + total
                total = a[4] * b[4] + a[5] * b[5] + a[6] * b[6] + a[7] * b[7] + total
                a = ptr32(uint(a) + 8 * _ITEM_BYTES)
                b = ptr32(uint(b) + 8 * _ITEM_BYTES)
                eights -= 1
            out[plan[_OUT_FIRST] + i * plan[_OUT_A_STEP] + j * plan[_OUT_B_STEP]] = total


@micropython.viper
def norm(row: ptr32, count: int) -> int:
    """√(Σ row[i]²), to 0.1 %. It must be under 2^30.

    Items are first shifted down to 10 bits, so that up to 2047 squares fit.
    """
    bits = 0
    first = row
    whole = count
    # x ^ 2x has its highest bit just above the highest that differs from the sign.
    while count >= 4:
        bits = (
            (row[0] << 1 ^ row[0])
            | (row[1] << 1 ^ row[1])
            | (row[2] << 1 ^ row[2])
            | (row[3] << 1 ^ row[3])
            | bits
        )
        row = ptr32(uint(row) + _FOUR_ITEMS)
        count -= 4
    for i in range(count):
        bits |= row[i] << 1 ^ row[i]
    row = first
    count = whole
    shift = 0
    bits = (bits >> 11) & 0x1FFFFF
    while bits:
        bits >>= 1
        shift += 1
    half = (1 << shift) >> 1
    square = 0
    while count >= 4:
        a = (row[0] + half) >> shift
        b = (row[1] + half) >> shift
        c = (row[2] + half) >> shift
        d = (row[3] + half) >> shift
        square = a * a + b * b + c * c + d * d + square
        row = ptr32(uint(row) + _FOUR_ITEMS)
        count -= 4
    for i in range(count):
        a = (row[i] + half) >> shift
        square += a * a
    # Take back what shift there is room for, then find the root as `scalar.root` does.
    while shift and square < 1 << 28:
        square <<= 2
        shift -= 1
    result = 0
    bit = 1 << 28
    if square >> 30:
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
    """target[i] = source[i] · UNIT / length. No item may be larger than `length`.

    Items and length are first brought to 15 bits and the gain is Q15, so a product is at most UNIT · 2^15.
    """
    down = 0
    up = 0
    while length >> down >= 1 << 15:
        down += 1
    while length << up < 1 << 14:
        up += 1
    half = (1 << down) >> 1
    length = ((length + half) >> down) << up
    gain = (((UNIT << 15) + (length >> 1)) // length) << up
    to_nearest = 1 << 14
    while count >= 4:
        target[0] = (((source[0] + half) >> down) * gain + to_nearest) >> 15
        target[1] = (((source[1] + half) >> down) * gain + to_nearest) >> 15
        target[2] = (((source[2] + half) >> down) * gain + to_nearest) >> 15
        target[3] = (((source[3] + half) >> down) * gain + to_nearest) >> 15
        target = ptr32(uint(target) + _FOUR_ITEMS)
        source = ptr32(uint(source) + _FOUR_ITEMS)
        count -= 4
    for i in range(count):
        target[i] = (((source[i] + half) >> down) * gain + to_nearest) >> 15


@micropython.viper
def total(row: ptr32, count: int) -> int:
    """Σ row[i], which must be under 2^30."""
    result = 0
    for i in range(count):
        result += row[i]
    return result


@micropython.viper
def centre(target: ptr32, source: ptr32, count: int) -> int:
    """target[i] = source[i] - mean, and return the mean. The sum must fit: 384 items of 22 bits do."""
    mean = count >> 1
    first = source
    for i in range(count & -4, count):
        mean += source[i]
    fours = count >> 2
    while fours:
        fours -= 1
        mean = source[0] + source[1] + source[2] + source[3] + mean
        source = ptr32(uint(source) + _FOUR_ITEMS)
    mean //= count
    source = first
    while count >= 4:
        target[0] = source[0] - mean
        target[1] = source[1] - mean
        target[2] = source[2] - mean
        target[3] = source[3] - mean
        target = ptr32(uint(target) + _FOUR_ITEMS)
        source = ptr32(uint(source) + _FOUR_ITEMS)
        count -= 4
    for i in range(count):
        target[i] = source[i] - mean
    return mean


@micropython.viper
def offset(target: ptr32, source: ptr32, count: int, amount: int):
    """target[i] = source[i] + amount, where each has at most 30 bits."""
    for i in range(count):
        target[i] = source[i] + amount


@micropython.viper
def clear(row: ptr32, start: int, stop: int, rows: int):
    """Zero the items from `start` to before `stop`, in each of `rows` rows that lie ROW apart."""
    while rows:
        rows -= 1
        i = rows * ROW + start
        end = rows * ROW + stop
        while i < end:
            row[i] = 0
            i += 1


@micropython.viper
def differences(target: ptr32, source: ptr32, count: int, gap: int):
    """target[i] = source[i + gap] - source[i], which adds one bit."""
    later = ptr32(uint(source) + _ITEM_BYTES * gap)
    while count >= 4:
        target[0] = later[0] - source[0]
        target[1] = later[1] - source[1]
        target[2] = later[2] - source[2]
        target[3] = later[3] - source[3]
        target = ptr32(uint(target) + _FOUR_ITEMS)
        source = ptr32(uint(source) + _FOUR_ITEMS)
        later = ptr32(uint(later) + _FOUR_ITEMS)
        count -= 4
    for i in range(count):
        target[i] = later[i] - source[i]


@micropython.viper
def pair_sums(target: ptr32, source: ptr32, count: int, gap: int):
    """target[i] = source[i + gap] + source[i], which adds one bit."""
    later = ptr32(uint(source) + _ITEM_BYTES * gap)
    while count >= 4:
        target[0] = later[0] + source[0]
        target[1] = later[1] + source[1]
        target[2] = later[2] + source[2]
        target[3] = later[3] + source[3]
        target = ptr32(uint(target) + _FOUR_ITEMS)
        source = ptr32(uint(source) + _FOUR_ITEMS)
        later = ptr32(uint(later) + _FOUR_ITEMS)
        count -= 4
    for i in range(count):
        target[i] = later[i] + source[i]


@micropython.viper
def copy(target: ptr32, source: ptr32, count: int, first: int):
    """target[i] = source[i + first]."""
    for i in range(count):
        target[i] = source[i + first]


@micropython.viper
def subtract(target: ptr32, source: ptr32, count: int, gain: int):
    """target[i] -= gain · source[i]. `source` has 15 bits and `gain` is Q14 within ±2, so 30 bits hold it."""
    for i in range(count):
        target[i] -= (source[i] * gain + GAIN_ONE // 2) >> 14


@micropython.viper
def lengths(target: ptr32, axes: ptr32, count: int):
    """target[i] = √(x[i]² + y[i]² + z[i]²), where the three rows lie ROW apart in `axes`.

    Items have up to 29 bits. They are first shifted down to 14, so that three squares fit.
    """
    bits = 0
    for i in range(count):
        x = axes[i]
        y = axes[i + ROW]
        z = axes[i + 2 * ROW]
        bits = (x ^ (x >> 31)) | (y ^ (y >> 31)) | (z ^ (z >> 31)) | bits
    shift = 0
    while bits >> shift >= 1 << 14:
        shift += 1
    half = (1 << shift) >> 1
    root = 0
    for i in range(count):
        x = (axes[i] + half) >> shift
        y = (axes[i + ROW] + half) >> shift
        z = (axes[i + 2 * ROW] + half) >> shift
        square = x * x + y * y + z * z
        # Heron's method, from the last item's root. After one step it is never below the whole root.
        root += 1
        root = (root + square // root) >> 1
        if root > _LARGEST_ROOT:
            root = _LARGEST_ROOT
        while root * root > square:
            root = (root + square // root) >> 1
        target[i] = (root + 1 if square - root * root > root else root) << shift


@micropython.viper
def largest(row: ptr32, start: int, stop: int) -> int:
    """The index of the first largest item, from `start` to before `stop`."""
    best = start
    for i in range(start, stop):
        if row[i] > row[best]:
            best = i
    return best
