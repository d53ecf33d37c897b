"""A 256-point fixed-point FFT. A signal is 256 real parts followed by 256 imaginary ones."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import math
from array import array

import micropython
from micropython import const

SIZE = const(256)

# Q14 over three quarters of a turn: the sine of 2 pi k / 256 is item k, and its cosine is item k + 64.
SINES = array("h", (round(16384 * math.sin(math.pi * k / 128)) for k in range(193)))
# Where `transform` leaves each frequency.
PLACES = bytes(sum((k >> bit & 1) << (7 - bit) for bit in range(8)) for k in range(SIZE))


@micropython.viper
def hann(row: ptr32, count: int, sines: ptr16):
    """Taper a normalised row of 128 or 256 items, and multiply it by 16. Each product has 30 bits."""
    step = SIZE // count
    row[0] = 0
    for i in range(1, (count >> 1) + 1):
        gain = 16384 - ((sines[64 + i * step] ^ 0x8000) - 0x8000)
        row[i] = (row[i] * gain + 1024) >> 11
        if i < count - i:
            row[count - i] = (row[count - i] * gain + 1024) >> 11


@micropython.viper
def transform(signal: ptr32, sines: ptr16):
    """Transform a normalised signal in place, divided by 16.

    A stage lengthens the signal by √2. The last four also halve it, so it is never longer than 4 UNIT,
    and a rotation in Q14 stays under 2^31.
    """
    reach = SIZE >> 1
    step = 1
    while reach:
        shift = 0 if step < 16 else 1
        for k in range(reach):
            sine = (sines[k * step] ^ 0x8000) - 0x8000
            cosine = (sines[k * step + 64] ^ 0x8000) - 0x8000
            i = k
            while i < SIZE:
                j = i + reach
                real = (signal[i] - signal[j] + shift) >> shift
                imaginary = (signal[i + SIZE] - signal[j + SIZE] + shift) >> shift
                signal[i] = (signal[i] + signal[j]) >> shift
                signal[i + SIZE] = (signal[i + SIZE] + signal[j + SIZE]) >> shift
                signal[j] = (real * cosine + imaginary * sine + 8192) >> 14
                signal[j + SIZE] = (imaginary * cosine - real * sine + 8192) >> 14
                i = j + reach
        reach >>= 1
        step <<= 1


@micropython.viper
def add_power(power: ptr32, signal: ptr32, places: ptr8, first: int):
    """Add the power of each frequency from `first` to 127, with its mirror image. Needs it normalised."""
    for k in range(first, SIZE >> 1):
        i = places[k]
        j = places[SIZE - k]
        power[k] += signal[i] * signal[i] + signal[i + SIZE] * signal[i + SIZE]
        power[k] += signal[j] * signal[j] + signal[j + SIZE] * signal[j + SIZE]


@micropython.viper
def add_neighbours(power: ptr32):
    """Make item k the power of the three frequencies around k + 1, which hold a pure tone under Hann."""
    for k in range((SIZE >> 1) - 2):
        power[k] += power[k + 1] + power[k + 2]


@micropython.viper
def silence(signals: ptr32, places: ptr8, stop: int):
    """In two transformed signals, clear the frequencies under `stop` and the one at half the rate."""
    for first in range(0, 4 * SIZE, SIZE):
        signals[first + places[SIZE >> 1]] = 0
        for k in range(stop):
            signals[first + places[k]] = 0
            signals[first + places[(SIZE - k) & 255]] = 0
