"""Tremor and machine vibration, from the spectrum of acceleration near 100 Hz.

    power[k] = Σ over the axes of |FFT(Hann · a)[k]|², scaled so that the bins add up to the mean square
    whole    = √(Σ power from the foot of the tremor band up) + a floor + RMS(a) / 32
    tremor   = √(Σ power in the tremor band) / whole
    line     = √(the most power in three adjacent bins, at a machine's frequencies) / whole

Papers: the window and its gain are in Harris, "On the use of windows for harmonic analysis with the discrete
Fourier transform" (1978). The frequencies of tremor are in Deuschl, Bain and Brin, "Consensus statement of
the Movement Disorder Society on tremor" (1998).

Departures: one band holds every kind of tremor on every segment, since any of them shows a body. Voluntary
motion, below that band, is left out of the whole but for what leaks from it.

On the board: `s2s/laws/spectrum.py`, with the kernels of `s2s/dsp/fft.py`.
"""

from functools import lru_cache

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Choice, Values, centred, resample
from s2s_host._laws.v1 import limits
from s2s_host._laws.window import EvenSamples

_SIZE = 256  # of the transform
_HANN_MEAN_SQUARE = 3 / 8
_LINE_BINS = np.ones(3)  # the Hann window spreads a line over three
_LEAK_SHARE = 32  # this fraction of the whole motion is allowed for, as leaking into the band
_ROUNDING = 1e-9  # so that a frequency on a bin's edge belongs to that bin


def measure(window: EvenSamples, accel_rms_mm_s2: float) -> tuple[Values, dict[str, Choice]]:
    return of_power(_power(window), window, accel_rms_mm_s2)


def of_power(power: Floats, window: EvenSamples, accel_rms_mm_s2: float) -> tuple[Values, dict[str, Choice]]:
    bin_hz = window.rate_hz / window.stride / _SIZE
    low, high, machine = (int(hz / bin_hz + _ROUNDING) for hz in (*limits.TREMOR_HZ, limits.MACHINE_FROM_HZ))
    bins_dhz = np.arange(len(power), dtype=np.float64) * (10 * bin_hz)

    whole = float(power[low:].sum()) ** 0.5 + limits.SPECTRUM_FLOOR_MM_S2 + accel_rms_mm_s2 / _LEAK_SHARE
    # lines[k] = √(power[k - 1] + power[k] + power[k + 1]) / whole
    lines = np.sqrt(np.correlate(power, _LINE_BINS, "same")) / whole
    values = {"tremor_permille": 1000 * float(power[low:high].sum()) ** 0.5 / whole}
    choices = {"tremor_dhz": Choice(bins_dhz[low + 1 : high], lines[low + 1 : high])}
    if machine < len(power) - 1:  # a slow sensor cannot see a machine's frequencies
        choices["line_dhz"] = Choice(bins_dhz[machine:-1], lines[machine:-1])
        line = float(lines[machine:-1].max())
        values |= {"line_permille": 1000 * line, "line_mm_s2": line * whole}
    return values, choices


def _power(window: EvenSamples) -> Floats:
    """In (mm/s²)², for the bins below half the rate."""
    count = min(_SIZE, window.imu.shape[1] // window.stride)
    accel = centred(resample(window.imu[:3, : count * window.stride], count))
    spectrum = np.fft.rfft(accel * _hann(count), _SIZE)[:, : _SIZE // 2]
    # By Parseval's theorem. Each bin stands for its negative frequency too.
    scale = 2 * 1000**2 / _HANN_MEAN_SQUARE / _SIZE / count
    return np.asarray((spectrum.real**2 + spectrum.imag**2).sum(0) * scale)


@lru_cache(maxsize=16)
def _hann(count: int) -> Floats:
    return np.sin(np.pi * np.arange(count) / count) ** 2
