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
def bin_means(sums: ptr32, count: int, shift: int):
    """Divide each of `rectify`'s sums, which have 30 bits, by 2^shift and its share of the `count` samples.

    `shift` must bring the means down to 20 bits.
    """
    for point in range(_POINTS):
        size = ((((point + 1) * count) >> 7) - ((point * count) >> 7)) << shift
        sums[point] = (sums[point] + (size >> 1)) // size


@micropython.viper
def fold(target: ptr32, source: ptr16, period: int, blocks: int, step: int) -> int:
    """Add up the four periods of each block into a centred row, in Q4. The rows lie `step` apart.

        folded = a + b + c + d,  spread = (a + b - c - d)² + (a - b + c - d)² + (a - b - c + d)²

    for the four 16-bit samples at one phase. Σ spread is the energy that differs between periods. It is
    summed in two parts, above and below 2^16, and terms that pass 14 bits lose three before they are squared.
    The sum is returned as top << CUT_BITS | cut, where Σ spread = top · 4^cut and top has 24 bits.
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
            folded = (a + b + c + d) << 4
            target[i] = folded
            mean += folded
            u = a + b - c - d
            v = a - b + c - d
            w = a - b - c + d
            if ((u + (1 << 14)) | (v + (1 << 14)) | (w + (1 << 14))) >> 15:
                u = (u + 4) >> 3
                v = (v + 4) >> 3
                w = (w + 4) >> 3
                high += (u * u + v * v + w * w) >> 10
            else:
                spread = u * u + v * v + w * w
                high += spread >> 16
                low += spread & 0xFFFF
        mean //= period
        for i in range(first, first + step):
            target[i] = target[i] - mean if i < first + period else 0
    high += low >> 16
    low &= 0xFFFF
    cut = 0
    while high >= 256:
        low = (low >> 2) + ((high & 3) << 14)
        high >>= 2
        cut += 1
    return (((high << 16) + low) << CUT_BITS) + cut


@micropython.viper
def excess(target: ptr32, activity: ptr32, usual: int, side: int):
    """target[i] = max(0, side · (activity[i] - usual)) + usual / 32 + 1 / 256, in Q12. At most 20 bits.

    The last two terms keep these weights from adding up to zero.
    """
    for i in range(_POINTS):
        distance = side * (activity[i] - usual)
        target[i] = (usual >> 5) + 16 + (distance if distance > 0 else 0)
