"""Kernels for the envelopes of EMG and of vibration, and for mains hum."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython


@micropython.viper
def add_share(target: ptr32, source: ptr32, count: int, whole: int):
    """Add source / whole, in Q19. No item may be negative or larger than `whole`.

    Both are first brought to 18 bits, so each dividend is under 2^30.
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
    """Divide each of `rectify`'s sums by its number of samples."""
    for point in range(128):
        size = (((point + 1) * count) >> 7) - ((point * count) >> 7)
        sums[point] = (sums[point] + (size >> 1)) // size


@micropython.viper
def fold(target: ptr32, source: ptr16, period: int, blocks: int, step: int) -> int:
    """Add up the four periods of each block into a centred row, in Q4. The rows lie `step` apart.

    Returns the energy that differs between periods, on the same scale: its top bits, times 32, plus
    half the number of bits cut. Four samples give at most 2^26, which is summed in two halves.
    """
    high = 0
    low = 0
    for block in range(blocks):
        first = block * step
        mean = period >> 1
        at = 4 * period * block
        for i in range(first, first + period):
            a = source[at]
            b = source[at + period]
            c = source[at + 2 * period]
            d = source[at + 3 * period]
            at += 1
            both = a + b + c + d
            a = 4 * (a * a + b * b + c * c + d * d) - both * both
            high += a >> 16
            low += a & 0xFFFF
            target[i] = both << 4
            mean += both << 4
        mean //= period
        for i in range(first, first + step):
            target[i] = target[i] - mean if i < first + period else 0
    high += low >> 16
    cut = 0
    while high >> (2 * cut) >= 256:
        cut += 1
    return ((high << (16 - 2 * cut)) + ((low & 0xFFFF) >> (2 * cut))) * 32 + cut


@micropython.viper
def beyond(target: ptr32, activity: ptr32, usual: int, sign: int):
    """How far each point lies above the usual, or below if `sign` is -1, plus a little. At most 20 bits."""
    for i in range(128):
        distance = sign * (activity[i] - usual)
        target[i] = (usual >> 5) + 16 + (distance if distance > 0 else 0)


@micropython.viper
def best_of(best: ptr32, curves: ptr32, lags: int, first: int, end: int):
    """Sum several pairs of curves, cut to 20 bits each, and keep the higher of the two at each lag."""
    for lag in range(lags):
        linear = 0
        angular = 0
        at = first + lag
        while at < end:
            linear += curves[at] >> 10
            angular += curves[at + lags] >> 10
            at += 2 * lags
        best[lag] = linear if linear > angular else angular
