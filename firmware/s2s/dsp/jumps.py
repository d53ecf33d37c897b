"""Kernels that look for a lone spike, or for the lasting jump at a splice."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

_AXES = const(6)  # counts in a row of samples
_GYRO_X = const(3)  # the first that is not an acceleration

# The fields of `found` in `next_spike`.
LEAST_HEIGHT = const(0)  # given
HEIGHT = const(1)  # returned
SPIKE_FIELDS = const(2)

_REACH = const(3)  # a jump is compared with this many steps on each side
_NEIGHBOURS = const(2 * _REACH)
_MOST_JUMP = const(40 << 10)  # Q10


@micropython.viper
def next_spike(source: ptr16, at: int, end: int, found: ptr32) -> int:
    """The index of the next acceleration, from `at`, that stands out from both of its neighbours, or -1.

        height = min(|x[i] - x[i - 1]|, |x[i] - x[i + 1]|),  where the two differences have one sign

    It must exceed found[LEAST_HEIGHT], and is left in found[HEIGHT]. Both are 16-bit counts.
    The window's ends are mirrored.
    """
    least = found[LEAST_HEIGHT]
    axis = at % _AXES
    while at < end:
        if axis == _GYRO_X:
            at += _AXES - _GYRO_X
            axis = 0
            continue
        before = source[at] - source[at - _AXES if at >= _AXES else at + _AXES]
        if before > least or before < 0 - least:
            after = source[at] - source[at + _AXES if at + _AXES < end else at - _AXES]
            if before < 0:
                before = 0 - before
                after = 0 - after
            if after > least:
                found[HEIGHT] = after if after < before else before
                return at
        at += 1
        axis += 1
    return -1


@micropython.viper
def jolt(source: ptr16, at: int, end: int) -> int:
    """The largest |2 x[i] - x[i - 1] - x[i + 1]| of one axis, within a row of index `at`. It has 18 bits."""
    most = 0
    for i in range(at - _AXES, at + 2 * _AXES, _AXES):
        if i >= 0 and i < end:
            before = source[i - _AXES if i >= _AXES else i + _AXES]
            after = source[i + _AXES if i + _AXES < end else i - _AXES]
            bend = 2 * source[i] - before - after
            if bend < 0:
                bend = 0 - bend
            if bend > most:
                most = bend
    return most


@micropython.viper
def add_jumps(steps: ptr32, count: int, sizes: ptr32, jumps: ptr32):
    """For one axis's steps d: sizes[i] += |d[i]|, and jumps[i] += the part of d[i] that is abrupt and lasts.

        jump = min(|d[i]|, |d[i] - around / 2|, |d[i] + around|),  where around = d[i - 1] + d[i + 1]

    The second term is small on a ramp, and the third on a spike. Steps have 23 bits, so nothing passes 25.
    """
    end = count - _REACH
    while count:  # backwards, since viper keeps its first two arguments in registers
        count -= 1
        own = steps[count]
        size = 0 - own if own >> 31 else own
        sizes[count] += size
        if count >= _REACH and count < end:
            around = steps[count - 1] + steps[count + 1]
            other = own - (around >> 1)
            if other >> 31:
                other = 0 - other
            if other < size:
                size = other
            other = own + around
            if other >> 31:
                other = 0 - other
            jumps[count] += other if other < size else size


@micropython.viper
def weigh_jumps(jumps: ptr32, sizes: ptr32, count: int, floor: int):
    """jumps[i] = min(40, jumps[i] / (the mean of the six sizes around i + floor)), in Q10.

    Jumps and sizes have 24 bits, so six times either fits. The dividend is cut to 20 bits first.
    """
    for i in range(_REACH, count - _REACH):
        usual = (
            sizes[i - 3]
            + sizes[i - 2]
            + sizes[i - 1]
            + sizes[i + 1]
            + sizes[i + 2]
            + sizes[i + 3]
            + _NEIGHBOURS * floor
        )
        jump = _NEIGHBOURS * jumps[i]
        while jump >= 1 << 20:
            jump >>= 1
            usual >>= 1
        jumps[i] = ((jump << 10) + (usual >> 1)) // usual if jump >> 6 < usual else _MOST_JUMP
        if jumps[i] > _MOST_JUMP:
            jumps[i] = _MOST_JUMP


@micropython.viper
def largest_product(a: ptr32, b: ptr32, count: int) -> int:
    """The largest a[i] b[i] of two rows from `weigh_jumps`, in Q18. A product is at most 1600 · 2^20."""
    most = 0
    for i in range(count):
        if a[i] * b[i] > most:
            most = a[i] * b[i]
    return most >> 2
