"""Kernels over 16-bit samples at the sensor's own rate.

IMU samples are held as counts plus 32768, so that an unsigned load needs no sign extension.
"""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

_ZERO = const(32768)
_LOST = const(32768)  # -32768, as an unsigned load gives it
_EMG_TOP = const(4095)


@micropython.viper
def fill_emg(target: ptr16, source: ptr16, rows: int, layout: int) -> int:
    """Copy one channel, holding its value across lost rows, and return how many were lost.

    `layout` is four times the number of channels, plus the one to copy.
    """
    channels = layout >> 2
    channel = layout & 3
    at = 0
    lost = 0
    value = 0
    for i in range(rows):
        if source[at] == _LOST:
            lost += 1
        else:
            value = source[at + channel]
            if value > _EMG_TOP:
                value = _EMG_TOP if value < _ZERO else 0
            if lost == i:
                for earlier in range(i):
                    target[earlier] = value
        target[i] = value
        at += channels
    return lost


@micropython.viper
def gather(target: ptr32, source: ptr16, first: int, plan: ptr32):
    """Turn one axis into physical units. `plan` is (step, block, gain, shift, count).

    Each item sums `block` rows, at most 20 bits, and is multiplied by an 18-bit gain in two parts.
    """
    step = plan[0]
    span = 6 * plan[1]
    zero = _ZERO * plan[1]
    gain = plan[2]
    shift = plan[3]
    half = (1 << shift) >> 1
    for i in range(plan[4]):
        value = 0 - zero
        for at in range(first, first + span, 6):
            value += source[at]
        target[i] = ((value >> 8) * gain + (((value & 255) * gain) >> 8) + half) >> shift
        first += step


@micropython.viper
def extremes(source: ptr16, first: int, end: int, found: ptr32):
    """Give `found` the highest value, its pile-up, the lowest value, its pile-up, and the sum.

    The pile-up is the count at the extreme value less twice the count at the next, or 0 without a next.
    found[5] is the step between samples.
    """
    step = found[5]
    high = -1
    next_high = -1
    low = 65536
    next_low = 65536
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
    found[0] = high
    found[1] = at_high - 2 * at_next_high if high > low else 0
    found[2] = low
    found[3] = at_low - 2 * at_next_low if high > low else 0
    found[4] = added


@micropython.viper
def flat_samples(source: ptr16, count: int, resting: int) -> int:
    """The longest run of samples that repeat the one before, other than at the value `resting`."""
    longest = 0
    run = 0
    for i in range(1, count):
        if source[i] != source[i - 1] or source[i] == resting:
            run = 0
        else:
            run += 1
            if run > longest:
                longest = run
    return longest


@micropython.viper
def rectify(target: ptr32, source: ptr16, count: int, level: int):
    """128 sums of the distance from `level`, both in Q8. Each adds under 2^6 items of 20 bits."""
    start = 0
    for point in range(128):
        stop = ((point + 1) * count) >> 7
        added = 0
        for i in range(start, stop):
            value = (source[i] << 8) - level
            added += value if value > 0 else 0 - value
        target[point] = added
        start = stop
