"""Kernels for the envelopes of EMG and of vibration, and for mains hum."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

_POINTS = const(128)  # in a window
SHARE_ONE = const(1 << 19)  # the whole, in `add_share`
PERIODS = const(4)  # that `fold` adds up in each block
CUT_BITS = const(5)  # the low bits of its result, which say how far the rest was shifted down

# The sides of the usual activity, for `excess`.
ABOVE = const(1)
BELOW = const(-1)


@micropython.viper
def add_share(target: ptr32, source: ptr32, count: int, whole: int):
    """target[i] += source[i] / whole, in Q19. No item may be negative or larger than `whole`.

    Both are first brought to 18 bits. The item then gains 12 and `whole` loses 7, so a dividend has 30.
    """
    down = 0
    up = 0
    while whole >> down >= 1 << 18:
        down += 1
    while whole << up < 1 << 17:
        up += 1
    whole = (((whole >> down) << up) + 64) >> 7
    for i in range(count):
        target[i] += ((((source[i] >> down) << up) << 12) + (whole >> 1)) // whole


@micropython.viper
def bin_means(sums: ptr32, count: int):
    """Divide each of `rectify`'s sums, which have 26 bits, by its share of the `count` samples."""
    for point in range(_POINTS):
        size = (((point + 1) * count) >> 7) - ((point * count) >> 7)
        sums[point] = (sums[point] + (size >> 1)) // size


@micropython.viper
def fold(target: ptr32, source: ptr16, period: int, blocks: int, step: int) -> int:
    """Add up the four periods of each block into a centred row, in Q4. The rows lie `step` apart.

        folded = a + b + c + d,  spread = 4 (a² + b² + c² + d²) - folded²

    for the four 12-bit samples at one phase. Σ spread is the energy that differs between periods. Each
    term is at most 2^26, and is summed in two 16-bit halves. The sum is returned in floating form, as
    top << CUT_BITS | cut, where Σ spread = top · 4^cut and top has 24 bits.
    """
    high = 0
    low = 0
    for block in range(blocks):
        first = block * step
        mean = period >> 1
        at = PERIODS * period * block
        for i in range(first, first + period):
            a = source[at]
            b = source[at + period]
            c = source[at + 2 * period]
            d = source[at + 3 * period]
            at += 1
            folded = a + b + c + d
            spread = PERIODS * (a * a + b * b + c * c + d * d) - folded * folded
            high += spread >> 16
            low += spread & 0xFFFF
            target[i] = folded << 4
            mean += folded << 4
        mean //= period
        for i in range(first, first + step):
            target[i] = target[i] - mean if i < first + period else 0
    high += low >> 16
    cut = 0
    while high >> (2 * cut) >= 256:
        cut += 1
    return (((high << (16 - 2 * cut)) + ((low & 0xFFFF) >> (2 * cut))) << CUT_BITS) + cut


@micropython.viper
def excess(target: ptr32, activity: ptr32, usual: int, side: int):
    """target[i] = max(0, side · (activity[i] - usual)) + usual / 32 + 1 / 256, in Q12. At most 20 bits.

    The last two terms keep these weights from adding up to zero.
    """
    for i in range(_POINTS):
        distance = side * (activity[i] - usual)
        target[i] = (usual >> 5) + 16 + (distance if distance > 0 else 0)
