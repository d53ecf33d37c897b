"""Tremor and machine vibration, from the spectrum of acceleration near 100 Hz."""

from functools import lru_cache

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Choice, Values, centred, resample
from s2s_host._laws.v1 import limits
from s2s_host._laws.window import EvenSamples

_SIZE = 256
_NEIGHBOURS = np.ones(3)


@lru_cache(maxsize=16)
def _hann(count: int) -> Floats:
    return np.sin(np.pi * np.arange(count) / count) ** 2


def measure(window: EvenSamples, accel_rms_mm_s2: float) -> tuple[Values, dict[str, Choice]]:
    count = min(_SIZE, window.imu.shape[1] // window.stride)
    accel = centred(resample(window.imu[:3, : count * window.stride], count))
    spectrum = np.fft.rfft(accel * _hann(count), _SIZE)
    # Scaled so that the bins add up to the mean square, in (mm/s²)².
    power = (spectrum.real**2 + spectrum.imag**2).sum(0)[: _SIZE // 2] * (1e6 * 16 / 3 / _SIZE / count)
    bin_hz = window.rate_hz / window.stride / _SIZE
    low, high, machine = (int(hz / bin_hz + 1e-9) for hz in (*limits.TREMOR_HZ, limits.MACHINE_FROM_HZ))
    total = float(power[low:].sum()) ** 0.5 + limits.SPECTRUM_FLOOR_MM_S2 + accel_rms_mm_s2 / 32
    lines = np.sqrt(np.correlate(power, _NEIGHBOURS, "same")) / total
    bins_dhz = np.arange(len(power), dtype=np.float64) * (10 * bin_hz)
    values = {"tremor_permille": 1000 * float(power[low:high].sum()) ** 0.5 / total}
    choices = {"tremor_dhz": Choice(bins_dhz[low + 1 : high], lines[low + 1 : high])}
    if machine < len(power) - 1:
        choices["line_dhz"] = Choice(bins_dhz[machine:-1], lines[machine:-1])
        share = float(lines[machine:-1].max())
        values |= {"line_permille": 1000 * share, "line_mm_s2": share * total}
    return values, choices
