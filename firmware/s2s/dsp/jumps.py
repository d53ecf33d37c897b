"""Kernels that look for a lone spike, or for the lasting jump at a splice."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython


@micropython.viper
def next_spike(source: ptr16, at: int, end: int, found: ptr32) -> int:
    """From index `at`, the next acceleration more than found[0] counts beyond both of its neighbours.

    Leaves its height in found[1], or returns -1. The window's ends are mirrored.
    """
    least = found[0]
    axis = at % 6
    while at < end:
        if axis == 3:
            at += 3
            axis = 0
            continue
        before = source[at] - source[at - 6 if at >= 6 else at + 6]
        if before > least or before < 0 - least:
            after = source[at] - source[at + 6 if at + 6 < end else at - 6]
            if before < 0:
                before = 0 - before
                after = 0 - after
            if after > least:
                found[1] = after if after < before else before
                return at
        at += 1
        axis += 1
    return -1


@micropython.viper
def jolt(source: ptr16, at: int, end: int) -> int:
    """The largest second difference of one axis within a row of index `at`: 18 bits."""
    most = 0
    for i in range(at - 6, at + 12, 6):
        if i >= 0 and i < end:
            bend = (
                2 * source[i] - source[i - 6 if i >= 6 else i + 6] - source[i + 6 if i + 6 < end else i - 6]
            )
            if bend < 0:
                bend = 0 - bend
            if bend > most:
                most = bend
    return most


@micropython.viper
def add_jumps(steps: ptr32, count: int, sizes: ptr32, jumps: ptr32):
    """Add one axis's step sizes, and the part of each step that is abrupt and lasts. Steps have 23 bits."""
    for i in range(count):
        own = steps[i]
        size = own if own > 0 else 0 - own
        sizes[i] += size
        if i >= 3 and i < count - 3:
            around = steps[i - 1] + steps[i + 1]
            other = own - (around >> 1)
            if other < 0:
                other = 0 - other
            if other < size:
                size = other
            other = own + around
            if other < 0:
                other = 0 - other
            jumps[i] += other if other < size else size


@micropython.viper
def weigh_jumps(jumps: ptr32, sizes: ptr32, count: int, floor: int):
    """Divide each jump by the mean of the six steps around it plus `floor`: Q10, and at most 40.

    Jumps and sizes have 24 bits, so six times either fits. The dividend is cut to 20 bits first.
    """
    for i in range(3, count - 3):
        usual = (
            sizes[i - 3]
            + sizes[i - 2]
            + sizes[i - 1]
            + sizes[i + 1]
            + sizes[i + 2]
            + sizes[i + 3]
            + 6 * floor
        )
        jump = 6 * jumps[i]
        while jump >= 1 << 20:
            jump >>= 1
            usual >>= 1
        jumps[i] = ((jump << 10) + (usual >> 1)) // usual if jump >> 6 < usual else 40 << 10
        if jumps[i] > 40 << 10:
            jumps[i] = 40 << 10


@micropython.viper
def largest_product(a: ptr32, b: ptr32, count: int) -> int:
    """The largest a[i] * b[i] of two rows from `weigh_jumps`, under 2^31, cut to Q18."""
    most = 0
    for i in range(count):
        if a[i] * b[i] > most:
            most = a[i] * b[i]
    return most >> 2
