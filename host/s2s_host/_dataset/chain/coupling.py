"""Whether two sensors share the fine detail of their motion, and at what shift in time.

Parts of one body push on each other, so at each frequency their phases change together from one moment to
the next. Two people at one cadence share the rhythm but not those changes. The measure is a coherence in
which each sensor is only ever compared with itself, so mounting, units and gyro wiring drop out.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from s2s_host._dataset.chain.body import HZ, ROUNDING
from s2s_host._reference.maths import peak_at
from s2s_host._signals import Floats

_FRAME, _HOP = 192, 24
_APART = _FRAME // _HOP  # frames this far apart share no sample
_TOP_HZ = 12  # what a 25 Hz sensor still shows
_FLOOR = 0.01  # of the strongest frequency's amplitude. What is weaker is likely noise, and counts for less

Signature = NDArray[np.complex128]


@dataclass(frozen=True)
class Coupling:
    coherence: float  # 1 for a copy, and near 0 for strangers
    sigmas: float  # how far that stands above the same two signals, seconds out of step
    shoulders: float  # the coherence two to four seconds out of step
    shift_s: float  # by how much the second is late, where they agree best
    best_coherence: float
    best_sigmas: float


def signature(samples: Floats) -> Signature:
    """How each frame's spectrum relates to each other frame's, transformed along time for `compare`."""
    frames = sliding_window_view(samples, _FRAME, axis=0)[::_HOP]
    frames = (frames - frames.mean(axis=-1, keepdims=True)) * np.hanning(_FRAME)
    spectra = np.fft.rfft(frames)[..., 1 : _FRAME * _TOP_HZ // HZ].transpose(2, 0, 1)
    for first in range(0, samples.shape[1], 3):
        vectors = spectra[..., first : first + 3]
        size = np.linalg.norm(vectors, axis=-1, keepdims=True)
        vectors *= (size > ROUNDING) / (np.hypot(size, _FLOOR * size.max(axis=0)) + 1e-9)
    count = len(frames)
    now = np.arange(count)
    later = (now + np.arange(_APART, count // 2 + 1, 2)[:, None]) % count
    products = (spectra @ spectra.conj().transpose(0, 2, 1))[:, now, later]
    return np.asarray(np.fft.fft(products) / (np.linalg.norm(products) + 1e-9))


def compare(first: Signature, second: Signature) -> Coupling:
    by_shift = np.fft.fftshift(np.fft.ifft(np.einsum("fdn,fdn->n", first.conj(), second)).real)
    zero, best = len(by_shift) // 2, int(by_shift.argmax())
    shift_s = (peak_at(by_shift, best) - zero) * _HOP / HZ
    others = np.roll(by_shift, -zero)[_APART : 1 - _APART]
    return Coupling(
        coherence=float(by_shift[zero]),
        sigmas=_sigmas(by_shift, zero),
        shoulders=float(max(others[:_APART].mean(), others[-_APART:].mean())),
        shift_s=shift_s,
        best_coherence=float(by_shift[best]),
        best_sigmas=_sigmas(by_shift, best),
    )


def _sigmas(by_shift: Floats, index: int) -> float:
    others = np.roll(by_shift, -index)[_APART : 1 - _APART]
    return float((by_shift[index] - others.mean()) / (others.std() + 1e-3))
