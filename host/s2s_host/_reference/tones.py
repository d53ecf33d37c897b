"""Finds sines that were computed at uneven timestamps, and so look impure sample by sample.

A board samples evenly, so the firmware has no such step.
"""

import math

import numpy as np

from s2s_host._reference.maths import centred, rms
from s2s_host._signals import Floats

_PADDING = 4
_LEAST_PEAK_SHARE = 0.7
_STEPS = 4
_AS_IMPURITY = 2  # the law of a sine, on even samples, leaves about twice any noise on it


def impurity(t: Floats, accel: Floats) -> float:
    """What one sine on each axis leaves of `accel`, (3, samples), relative to it."""
    t, accel = t - t.mean(), centred(accel)
    even = np.linspace(t[0], t[-1], len(t))
    peaks = []
    for row in accel:  # real motion seldom gets past the first axis
        filled = centred(np.interp(even, t, row))
        power = np.abs(np.fft.rfft(filled, _PADDING * len(t))) ** 2
        if 2 * power.max() < _LEAST_PEAK_SHARE * len(t) * (filled @ filled):
            return math.inf
        peaks.append(2 * np.pi * power.argmax() / (_PADDING * len(t) * (even[1] - even[0])))
    left = np.array([_left(t, row, rad_s) for row, rad_s in zip(accel, peaks, strict=True)])
    return _AS_IMPURITY * rms(left) / (rms(accel) + 0.05)


def _left(t: Floats, row: Floats, rad_s: float) -> Floats:
    for _ in range(_STEPS):
        cos, sin = np.cos(rad_s * t), np.sin(rad_s * t)
        basis = np.column_stack((cos, sin, np.ones(len(t))))
        weights = np.linalg.lstsq(basis, row, rcond=None)[0]
        left = row - basis @ weights
        slope = t * (weights[1] * cos - weights[0] * sin)
        rad_s += np.linalg.lstsq(np.column_stack((basis, slope)), left, rcond=None)[0][-1]
    return np.asarray(left)
