"""Kernels over 16-bit samples at the sensor's own rate.

Samples are held as counts plus 32768, so that an unsigned load needs no sign extension.
"""
# mypy: allow-untyped-defs, allow-incomplete-defs

from array import array

import micropython
from micropython import const

AXES = const(6)  # counts in a row of the IMU's samples: ax, ay, az, gx, gy, gz
_ZERO = const(32768)
_LOST = const(32768)  # -32768, as an unsigned load gives it
_POINTS = const(128)  # in a window
_ITEM_BYTES = const(4)
CHANNEL_BITS = const(3)  # of a layout for `fill_emg`

# The fields of a plan for `gather`. The assembly twin reads them in this order.
_STEP = const(0)
_BLOCK = const(1)
_GAIN = const(2)
_SHIFT = const(3)
_COUNT = const(4)

# The fields of `found` in `extremes`, likewise.
HIGH = const(0)
HIGH_PILE_UP = const(1)
LOW = const(2)
LOW_PILE_UP = const(3)
SUM = const(4)
SAMPLE_STEP = const(5)  # given: the items from one sample to the next
AT_HIGH = const(6)
AT_LOW = const(7)
EXTREMES_FIELDS = const(8)


def gather_plan(scale: int, one: int, step_rows: int, block: int, count: int) -> array:
    """Take `count` means, each of `block` rows in every `step_rows`.

    A count is worth `scale` billionths of an SI unit, and that unit is to come out as `one`.
    """
    shift = 0
    while (scale * one << (shift + 8)) // (block * 10**9) < 1 << 16 and shift < 20:
        shift += 1
    gain = (scale * one << (shift + 8)) // (block * 10**9)
    return array("i", (AXES * step_rows, block, gain, shift, count))


@micropython.viper
def fill_emg(target: ptr16, source: ptr16, rows: int, layout: int) -> int:
    """Copy one channel, plus 32768 and constant across lost rows, and return how many were lost.

    `layout` is channels << CHANNEL_BITS | channel, since an assembly twin takes only four arguments.
    """
    channels = layout >> CHANNEL_BITS
    channel = layout & ((1 << CHANNEL_BITS) - 1)
    at = 0
    lost = 0
    value = 0
    while lost < rows and source[at] == _LOST:  # these take the first value that there is
        lost += 1
        at += channels
    if lost < rows:
        value = source[at + channel] ^ _ZERO
    lost = 0
    at = 0
    i = 0
    while i < rows:
        if source[at] ^ _LOST:
            value = source[at + channel] ^ _ZERO
        else:
            lost += 1
        target[i] = value
        i += 1
        at += channels
    return lost


@micropython.viper
def gather(target: ptr32, source: ptr16, first: int, plan: ptr32):
    """Turn the axis at index `first` into physical units: target[i] = Σ(a block of counts) · gain / 2^shift.

    `plan` comes from `gather_plan`. A sum has at most 20 bits and the gain, in Q8, has 18. So the sum's
    low byte and the rest are multiplied apart, and neither product passes 2^30.
    """
    step = plan[_STEP]
    span = AXES * (plan[_BLOCK] - 1)  # from a block's first count to its last
    zero = _ZERO * plan[_BLOCK]
    gain = plan[_GAIN]
    shift = plan[_SHIFT]
    half = (1 << shift) >> 1
    count = plan[_COUNT]
    while count:
        count -= 1
        value = source[first] - zero
        at = span
        while at:
            value += source[first + at]
            at -= AXES
        target[0] = ((value >> 8) * gain + (((value & 255) * gain) >> 8) + half) >> shift
        target = ptr32(uint(target) + _ITEM_BYTES)
        first += step


@micropython.viper
def extremes(source: ptr16, first: int, end: int, found: ptr32):
    """Give `found` the highest and the lowest value, the samples and the pile-up at each, and the sum.

        pile-up = (samples at the extreme value) - 2 · (samples at the next value), or 0 without a next

    Clipping piles samples up at one value, and coarse codes alone do not. The sum of up to 2^14 samples fits.
    """
    step = found[SAMPLE_STEP]
    high = -1
    next_high = -1
    low = 1 << 16
    next_low = 1 << 16
    at_high = 0
    at_next_high = 0
    at_low = 0
    at_next_low = 0
    added = 0
    while first < end:
        value = source[first]
        first += step
        added += value
        if value >= next_high:
            if value > high:
                next_high = high
                at_next_high = at_high
                high = value
                at_high = 1
            elif value == high:
                at_high += 1
            elif value > next_high:
                next_high = value
                at_next_high = 1
            else:
                at_next_high += 1
        if value <= next_low:
            if value < low:
                next_low = low
                at_next_low = at_low
                low = value
                at_low = 1
            elif value == low:
                at_low += 1
            elif value < next_low:
                next_low = value
                at_next_low = 1
            else:
                at_next_low += 1
    found[HIGH] = high
    found[HIGH_PILE_UP] = at_high - 2 * at_next_high if high > low else 0
    found[LOW] = low
    found[LOW_PILE_UP] = at_low - 2 * at_next_low if high > low else 0
    found[SUM] = added
    found[AT_HIGH] = at_high
    found[AT_LOW] = at_low


@micropython.viper
def flat_samples(source: ptr16, count: int, resting: int) -> int:
    """The longest run of samples that repeat the one before, other than at the value `resting`."""
    longest = 0
    run = 0
    while count > 1:
        count -= 1
        if source[count] != source[count - 1] or source[count] == resting:
            run = 0
        else:
            run += 1
            if run > longest:
                longest = run
    return longest


@micropython.viper
def rectify(target: ptr32, source: ptr16, count: int, level: int):
    """target[point] = Σ |source[i] - level| over each 128th of the samples, in Q8 like `level`.

    A point adds fewer than 2^6 distances of 24 bits.
    """
    start = 0
    for point in range(_POINTS):
        stop = ((point + 1) * count) >> 7
        added = 0
        while start < stop:
            value = (source[start] << 8) - level
            added += value if value > 0 else 0 - value
            start += 1
        target[point] = added
