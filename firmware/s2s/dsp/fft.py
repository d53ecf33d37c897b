"""A 256-point fixed-point FFT. A signal is 256 real parts followed by 256 imaginary ones."""
# mypy: allow-untyped-defs, allow-incomplete-defs

import math
from array import array

import micropython
from micropython import const

SIZE = const(256)
HANN_GAIN = const(16)  # `hann` multiplies by this, and `transform` divides by it

_ONE_Q14 = const(1 << 14)
_ROUND_11 = const(1 << 10)  # added before a shift by 11 bits, to round to the nearest
_ROUND_14 = const(1 << 13)
_QUARTER_TURN = const(SIZE // 4)
_SIGN = const(0x8000)  # (x ^ _SIGN) - _SIGN gives a 16-bit load its sign

# Q14 over three quarters of a turn: the sine of 2 pi k / 256 is item k, and its cosine is item k + 64.
SINES = array(
    "h", (round(_ONE_Q14 * math.sin(math.pi * k / (SIZE // 2))) for k in range(3 * _QUARTER_TURN + 1))
)
# Where `transform` leaves each frequency: at its index with the bits reversed.
PLACES = bytes(sum((k >> bit & 1) << (7 - bit) for bit in range(8)) for k in range(SIZE))


@micropython.viper
def hann(row: ptr32, count: int, sines: ptr16):
    """row[i] *= HANN_GAIN · (1 - cos(2π i / count)) / 2, for a normalised row of 128 or 256 items.

    The taper is Q15, so each product has 30 bits.
    """
    step = SIZE // count
    row[0] = 0
    for i in range(1, (count >> 1) + 1):
        gain = _ONE_Q14 - ((sines[_QUARTER_TURN + i * step] ^ _SIGN) - _SIGN)
        row[i] = (row[i] * gain + _ROUND_11) >> 11
        if i < count - i:
            row[count - i] = (row[count - i] * gain + _ROUND_11) >> 11


@micropython.viper
def transform(signal: ptr32, sines: ptr16):
    """X[k] = Σ x[n] e^(-2πi k n / 256) / 16, in place, for a normalised signal. X[k] is left at PLACES[k].

    This is the radix-2 FFT by decimation in frequency (Gentleman and Sande, 1966). A stage lengthens the
    signal by √2. The last four also halve it, so it is never longer than 4 UNIT, and a rotation in Q14
    stays under 2^31.
    """
    reach = SIZE >> 1
    step = 1
    while reach:
        shift = 0 if step < HANN_GAIN else 1
        for k in range(reach):
            sine = (sines[k * step] ^ _SIGN) - _SIGN
            cosine = (sines[k * step + _QUARTER_TURN] ^ _SIGN) - _SIGN
            i = k
            while i < SIZE:
                j = i + reach
                real = (signal[i] - signal[j] + shift) >> shift
                imaginary = (signal[i + SIZE] - signal[j + SIZE] + shift) >> shift
                signal[i] = (signal[i] + signal[j]) >> shift
                signal[i + SIZE] = (signal[i + SIZE] + signal[j + SIZE]) >> shift
                signal[j] = (real * cosine + imaginary * sine + _ROUND_14) >> 14
                signal[j + SIZE] = (imaginary * cosine - real * sine + _ROUND_14) >> 14
                i = j + reach
        reach >>= 1
        step <<= 1


@micropython.viper
def add_power(power: ptr32, signal: ptr32, places: ptr8, first: int):
    """power[k] += |X[k]|² + |X[256 - k]|², for k from `first` to 127.

    X is normalised, so all the powers together are at most UNIT².
    """
    for k in range(first, SIZE >> 1):
        i = places[k]
        j = places[SIZE - k]
        power[k] += signal[i] * signal[i] + signal[i + SIZE] * signal[i + SIZE]
        power[k] += signal[j] * signal[j] + signal[j + SIZE] * signal[j + SIZE]


@micropython.viper
def line_power(power: ptr32):
    """power[k] += power[k + 1] + power[k + 2], which is at most UNIT².

    Under a Hann taper, those three bins hold a pure tone at bin k + 1.
    """
    for k in range((SIZE >> 1) - 2):
        power[k] += power[k + 1] + power[k + 2]


@micropython.viper
def high_pass(signals: ptr32, places: ptr8, stop: int):
    """In two transformed signals, zero X[k] and X[256 - k] for each k under `stop`, and X[128]."""
    for first in range(0, 4 * SIZE, SIZE):
        signals[first + places[SIZE >> 1]] = 0
        for k in range(stop):
            signals[first + places[k]] = 0
            signals[first + places[(SIZE - k) & (SIZE - 1)]] = 0
