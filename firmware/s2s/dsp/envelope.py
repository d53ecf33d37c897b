"""Kernels for the envelopes of EMG and of vibration, and for mains hum."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

_POINTS = const(128)  # in a window
SHARE_ONE = const(1 << 19)  # the whole, in `add_share`
COMPRESSED_ONE = const(1 << 14)  # the bound on what `compress` gives
PERIODS = const(4)  # that `fold` adds up

# The fields of `sums` in `fold`.
PERIOD = const(0)  # given: its length in samples
SPREAD_HIGH = const(1)  # in units of 2^16
SPREAD_LOW = const(2)  # the rest
FOLD_FIELDS = const(3)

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
def fold(target: ptr32, source: ptr16, first: int, sums: ptr32):
    """Add up the four periods from sample `first`, in Q4, and add the energy between them to `sums`.

        target[i] = a + b + c + d,  spread = (a + b - c - d)² + 2 (a - b)² + 2 (c - d)²

    for the four 16-bit samples at one phase. If a term passes 14 bits, all lose three before they are
    squared. A spread is under 2^34, so SPREAD_HIGH has room for 4096 of them.
    """
    period = sums[PERIOD]
    for i in range(period):
        a = source[first]
        b = source[first + period]
        c = source[first + 2 * period]
        d = source[first + 3 * period]
        first += 1
        target[i] = (a + b + c + d) << 4
        halves = a + b - c - d
        if halves < 0:
            halves = 0 - halves
        a = a - b if a > b else b - a
        c = c - d if c > d else d - c
        if (halves | a | c) >> 14:
            halves >>= 3
            a >>= 3
            c >>= 3
            sums[SPREAD_HIGH] += (halves * halves + 2 * (a * a + c * c)) >> 10
        else:
            spread = halves * halves + 2 * (a * a + c * c) + sums[SPREAD_LOW]
            sums[SPREAD_LOW] = spread & 0xFFFF
            sums[SPREAD_HIGH] += spread >> 16


@micropython.viper
def excess(target: ptr32, activity: ptr32, usual: int, side: int):
    """target[i] = max(0, side · (activity[i] - usual)) + usual / 32 + 1 / 256, in Q12. At most 20 bits.

    The last two terms keep these weights from adding up to zero.
    """
    for i in range(_POINTS):
        distance = side * (activity[i] - usual)
        target[i] = (usual >> 5) + 16 + (distance if distance > 0 else 0)


@micropython.viper
def compress(target: ptr32, activity: ptr32):
    """target[i] = activity[i] / (activity[i] + 1) = 1 - 1 / (activity[i] + 1), from Q12 to Q14."""
    for i in range(_POINTS):
        target[i] = COMPRESSED_ONE - (COMPRESSED_ONE << 12) // (activity[i] + (1 << 12))
