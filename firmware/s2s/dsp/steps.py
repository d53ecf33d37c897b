"""Kernels for the steps from one EMG sample to the next."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

_POINTS = const(128)  # in a window
_ZERO = const(32768)  # is added to each count, so that an unsigned load needs no sign extension
_LOST = const(32768)  # -32768, as an unsigned load gives it
_NO_STEP = const(1 << 16)  # is as large as this


@micropython.viper
def spaced_steps(target: ptr32, source: ptr16, rows: int, channels: int, channel: int) -> int:
    """target[point] = x[i + 1] - x[i], at i = point · (rows - 1) / 128. Return how many are not zero.

    x is one channel of a window's rows, held across those that are lost. A step, in Q8, has 24 bits.
    """
    moves = 0
    for point in range(_POINTS):
        before = ((point * (rows - 1)) >> 7) * channels
        after = before + channels
        step = 0
        if source[after] != _LOST:
            while before >= 0 and source[before] == _LOST:
                before -= channels
            if before >= 0:
                step = (source[after + channel] ^ _ZERO) - (source[before + channel] ^ _ZERO)
        target[point] = step << 8
        if step:
            moves += 1
    return moves


@micropython.viper
def excerpt(target: ptr32, source: ptr16, count: int) -> int:
    """target[i] = source[i] in Q4, which has 20 bits. Return the smallest step that is not zero."""
    least = _NO_STEP
    last = source[0]
    for i in range(count):
        value = source[i]
        target[i] = value << 4
        step = value - last if value > last else last - value
        if step and step < least:
            least = step
        last = value
    return least
