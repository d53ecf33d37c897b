"""Two neighbouring segments share a point, the joint, so both must find it accelerating equally hard.

From each side that acceleration is a + dω/dt x r + ω x (ω x r). Only its length is compared, which needs no
orientation. The two lever arms r are fitted afresh for each shift in time.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from s2s_host._dataset.chain.body import HZ, smoothed
from s2s_host._reference.maths import centred, length, peak_at
from s2s_host._reference.rigid import cross_matrices
from s2s_host._signals import Floats

_SMOOTHING_S = 0.04  # above about 4 Hz, skin and straps move on their own
_THINNED = 4
_SHIFTS = np.arange(-30, 31, 2)  # under half a stride, or the opposite leg would fit
_RIDGE = 0.3  # (m/s²)² of misfit for each m² of lever arm
_FLOOR = 0.5**2  # (m/s²)²: an uncalibrated sensor's 1 g varies this much as it turns
_STEPS = 6


@dataclass(frozen=True)
class Joint:
    misfit: float  # the variance of the difference over that of both lengths: about 1 for strangers
    best_misfit: float
    shift_s: float  # by how much the second is late, where they fit best


def fit(first: Floats, second: Floats, around_s: float = 0.0) -> Joint:
    """Tries no shift, and those near `around_s`."""
    tried = _SHIFTS + round(around_s * HZ)
    shifts, reach = np.append(tried, 0), np.abs(tried).max()
    rows = np.arange(reach, len(first) - reach, _THINNED)
    one, other = _terms(first, rows[None]), _terms(second, rows + shifts[:, None])
    levers = np.zeros((len(shifts), 6))
    for _ in range(_STEPS):
        (a, slope_a), (b, slope_b) = _length(one, levers[:, :3]), _length(other, levers[:, 3:])
        slopes = centred(np.concatenate((slope_a, -slope_b), axis=1))
        gradient = slopes @ (a - b)[..., None] / len(rows) + _RIDGE * levers[..., None]
        curvature = slopes @ slopes.transpose(0, 2, 1) / len(rows) + _RIDGE * np.eye(6)
        levers -= np.linalg.solve(curvature, gradient)[..., 0]
    a, b = _length(one, levers[:, :3])[0], _length(other, levers[:, 3:])[0]
    misfit = (a - b).var(axis=1) / (a.var(axis=1) + b.var(axis=1) + _FLOOR)
    best = int(misfit[:-1].argmin())
    shift = np.interp(peak_at(misfit[:-1], best), np.arange(len(tried)), tried)
    return Joint(float(misfit[-1]), float(misfit[best]), float(shift / HZ))


def _terms(samples: Floats, rows: NDArray[np.int64]) -> Floats:
    """(shifts, 3, 4, moments): times (r, 1), the acceleration at r."""
    spin = cross_matrices(samples[:, 3:])
    turning = np.gradient(spin, 1 / HZ, axis=0) + spin @ spin
    terms = smoothed(np.concatenate((turning, samples[:, :3, None]), axis=-1), _SMOOTHING_S)
    return np.ascontiguousarray(terms[rows].transpose(0, 2, 3, 1))


def _length(terms: Floats, levers: Floats) -> tuple[Floats, Floats]:
    """For each shift and moment: the length, and its slope along the lever arm."""
    at_joint = np.einsum("sijn,sj->sin", terms[:, :, :3], levers) + terms[:, :, 3]
    size = length(at_joint) + 1e-9
    return size, np.einsum("sin,sijn->sjn", at_joint / size[:, None], terms[:, :, :3])
