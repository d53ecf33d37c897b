"""Whether one sensor's samples are another's, even turned, scaled, delayed or with noise added."""

from dataclasses import dataclass

import numpy as np

from s2s_host._dataset.chain.body import HZ, smoothed
from s2s_host._signals import Floats

_SMOOTHING_S = 0.02  # added noise, and resampling, must not hide a copy
_CONSTANT = 1e-10


@dataclass(frozen=True)
class Likeness:
    unexplained: float  # the share of the variance that is not the other's, in the less alike instrument
    shift_s: float  # by how much the second is late


def detail(samples: Floats) -> Floats:
    """Without the slow tilt, which is all that two sensors on a swaying body may show."""
    return smoothed(samples, _SMOOTHING_S) - smoothed(samples, 0.25)


def compare(first: Floats, second: Floats) -> Likeness:
    """Of two sensors' `detail`. On one rigid part the gyros do agree, but the accelerometers do not."""
    shift = _best_shift(first[:, :3], second[:, :3])
    count, margin = len(first), HZ // 2  # the filters see different ends
    a = first[max(-shift, 0) + margin : count - max(shift, 0) - margin]
    b = second[max(shift, 0) + margin : count - max(-shift, 0) - margin]
    unexplained = _unexplained(a[:, :3], b[:, :3])
    if all((side[:, 3:] ** 2).sum() > _CONSTANT for side in (a, b)):  # both have a gyro that works
        unexplained = max(unexplained, _unexplained(a[:, 3:], b[:, 3:]))
    return Likeness(unexplained, shift / HZ)


def _best_shift(a: Floats, b: Floats) -> int:
    size, reach = 1 << (3 * len(a) // 2).bit_length(), len(a) // 2
    spectra_a, spectra_b = np.fft.rfft(a.T, size), np.fft.rfft(b.T, size)
    strength = (np.fft.irfft(spectra_a.conj()[:, None] * spectra_b) ** 2).sum(axis=(0, 1))
    shifts = np.arange(-reach, reach + 1)
    # By the energy of what overlaps, or an earlier stride would beat the true shift for its longer overlap.
    energy_a, energy_b = (np.append(0, (x * x).sum(axis=1).cumsum()) for x in (a, b))
    late, early = np.maximum(shifts, 0), np.maximum(-shifts, 0)
    overlap = (energy_a[-1 - late] - energy_a[early]) * (energy_b[-1 - early] - energy_b[late])
    return int(shifts[(strength[shifts] / (overlap + _CONSTANT)).argmax()])


def _unexplained(a: Floats, b: Floats) -> float:
    """By a turn or mirroring and one gain. Any other linear map could fit a neighbour's plain swing."""
    energy = float((a * a).sum() * (b * b).sum())
    if energy < _CONSTANT:
        return 1.0
    return max(0.0, 1 - float(np.linalg.svd(a.T @ b, compute_uv=False).sum()) ** 2 / energy)
