"""Whether two sensors' bursts of effort come together.

A reach turns a sensor so far that its phases say little, but the whole arm and trunk start and stop at once.
"""

from dataclasses import dataclass

import numpy as np

from s2s_host._dataset.chain.body import HZ, ROUNDING, smoothed
from s2s_host._reference.maths import peak_at
from s2s_host._signals import Floats

_THINNED = 4
_APART = 2 * HZ // _THINNED


@dataclass(frozen=True)
class Match:
    """At the shift in time where the two agree best."""

    shift_s: float  # by how much the second is late
    sigmas: float  # how far that stands above the shifts that are seconds away
    rival: float  # the best of those, as a share of it


def bursts(samples: Floats) -> Floats:
    """(instruments, moments). On a log scale, a trunk's slight answer counts as much as the arm's swing."""
    changes = [np.gradient(smoothed(samples[:, :3], 0.02), axis=0)]
    if samples.shape[1] > 3:
        changes.append(samples[:, 3:] - smoothed(samples[:, 3:], 0.25))
    sizes = np.linalg.norm(changes, axis=-1).T
    levels = np.log(smoothed(sizes * (sizes > ROUNDING), 0.08) + 1e-6)
    levels = (levels - smoothed(levels, 1.0))[::_THINNED]
    return np.asarray((levels - levels.mean(axis=0)) / (levels.std(axis=0) + 1e-6)).T


def compare(first: Floats, second: Floats) -> Match:
    both, count = min(len(first), len(second)), first.shape[1]
    product = np.fft.rfft(first[:both]).conj() * np.fft.rfft(second[:both])
    by_shift = np.fft.fftshift(np.fft.irfft(product.mean(axis=0), count)) / count
    best = int(by_shift.argmax())
    others = np.roll(by_shift, -best)[_APART:-_APART]
    return Match(
        (peak_at(by_shift, best) - count // 2) * _THINNED / HZ,
        float((by_shift[best] - others.mean()) / (others.std() + 1e-3)),
        float(others.max() / (by_shift[best] + 1e-9)),
    )
