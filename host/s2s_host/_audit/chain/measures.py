"""Measures of how two sensors' motions relate, within one block."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from s2s_host._audit.chain.blocks import HZ
from s2s_host._core.signals import Floats
from s2s_host._laws.maths import centred, length, peak_at

_ROUNDING = 1e-6  # far below a sensor's noise, and above what arithmetic leaves of a constant


def activity(samples: Floats) -> float:
    """The RMS acceleration about its mean, in m/s², that two seconds in three exceed."""
    seconds = sliding_window_view(samples[:, :3], HZ, axis=0)[:: HZ // 2]
    return float(np.sqrt(np.percentile(seconds.var(axis=-1).sum(axis=1), 100 / 3)))


def smoothed(samples: Floats, sigma_s: float) -> Floats:
    """A zero-phase Gaussian filter along the first axis."""
    from scipy.ndimage import gaussian_filter1d  # slow to import, and one sensor alone never needs it

    return gaussian_filter1d(samples, sigma_s * HZ, axis=0, mode="nearest", radius=round(3 * sigma_s * HZ))


# Whether one sensor's signal is a copy of the other's, perhaps shifted, turned or scaled.

_COPY_SMOOTHING_S = 0.02  # added noise, and resampling, must not hide a copy
_LEAST_ENERGY = 1e-10


@dataclass(frozen=True)
class CopyFit:
    unexplained: float  # the share of the variance that is not the other's, in the less alike instrument
    shift_s: float  # by how much the second is late


def band_passed(samples: Floats) -> Floats:
    """Removes noise, and also slow tilt, which two honest sensors on a swaying body may share."""
    return smoothed(samples, _COPY_SMOOTHING_S) - smoothed(samples, 0.25)


def compare_copies(first: Floats, second: Floats) -> CopyFit:
    """Of two sensors' `band_passed`. On one rigid part the gyros do agree, but the accelerometers do not."""
    shift = _best_shift(first[:, :3], second[:, :3])
    count, margin = len(first), HZ // 2  # the filters see different ends
    a = first[max(-shift, 0) + margin : count - max(shift, 0) - margin]
    b = second[max(shift, 0) + margin : count - max(-shift, 0) - margin]
    unexplained = _unexplained(a[:, :3], b[:, :3])
    if all((side[:, 3:] ** 2).sum() > _LEAST_ENERGY for side in (a, b)):  # both have a gyro that works
        unexplained = max(unexplained, _unexplained(a[:, 3:], b[:, 3:]))
    return CopyFit(unexplained, shift / HZ)


def _best_shift(a: Floats, b: Floats) -> int:
    size, reach = 1 << (3 * len(a) // 2).bit_length(), len(a) // 2
    spectra_a, spectra_b = np.fft.rfft(a.T, size), np.fft.rfft(b.T, size)
    strength = (np.fft.irfft(spectra_a.conj()[:, None] * spectra_b) ** 2).sum(axis=(0, 1))
    shifts = np.arange(-reach, reach + 1)
    # Normalise by the overlap's energy, or a nearer stride would beat the true shift by overlapping more.
    energy_a, energy_b = (np.append(0, (x * x).sum(axis=1).cumsum()) for x in (a, b))
    late, early = np.maximum(shifts, 0), np.maximum(-shifts, 0)
    overlap = (energy_a[-1 - late] - energy_a[early]) * (energy_b[-1 - early] - energy_b[late])
    return int(shifts[(strength[shifts] / (overlap + _LEAST_ENERGY)).argmax()])


def _unexplained(a: Floats, b: Floats) -> float:
    """The share of variance left by the best rotation or mirroring and one gain (orthogonal Procrustes).

    A general linear map is not allowed, since it could fit the plain swing of a neighbouring segment.
    """
    energy = float((a * a).sum() * (b * b).sum())
    if energy < _LEAST_ENERGY:
        return 1.0
    return max(0.0, 1 - float(np.linalg.svd(a.T @ b, compute_uv=False).sum()) ** 2 / energy)


# Whether two sensors share the fine detail of their motion, and at what shift in time.
#
# Parts of one body push on each other, so at each frequency their phases change together from one moment to
# the next. Two people at one cadence share the rhythm but not those changes. The measure is a coherence in
# which each sensor is only ever compared with itself, so mounting, units and gyro wiring drop out.

_FRAME, _HOP = 192, 24
_FRAMES_APART = _FRAME // _HOP  # frames this far apart share no sample
_TOP_HZ = 12  # what a 25 Hz sensor still shows
_SPECTRUM_FLOOR = 0.01  # of the peak amplitude; weaker frequencies are likely noise, and weigh less

Signature = NDArray[np.complex128]


@dataclass(frozen=True)
class Coupling:
    coherence: float  # 1 for a copy, and near 0 for strangers
    sigmas: float  # how far that stands above the same two signals, seconds out of step
    sidelobe: float  # the coherence two to four seconds out of step
    shift_s: float  # by how much the second is late, where they agree best
    best_coherence: float
    best_sigmas: float


def signature(samples: Floats) -> Signature:
    """How each frame's spectrum relates to each other frame's, transformed along time for comparing."""
    frames = sliding_window_view(samples, _FRAME, axis=0)[::_HOP]
    frames = (frames - frames.mean(axis=-1, keepdims=True)) * np.hanning(_FRAME)
    spectra = np.fft.rfft(frames)[..., 1 : _FRAME * _TOP_HZ // HZ].transpose(2, 0, 1)
    for first in range(0, samples.shape[1], 3):
        vectors = spectra[..., first : first + 3]
        size = np.linalg.norm(vectors, axis=-1, keepdims=True)
        vectors *= (size > _ROUNDING) / (np.hypot(size, _SPECTRUM_FLOOR * size.max(axis=0)) + 1e-9)
    count = len(frames)
    now = np.arange(count)
    later = (now + np.arange(_FRAMES_APART, count // 2 + 1, 2)[:, None]) % count
    products = (spectra @ spectra.conj().transpose(0, 2, 1))[:, now, later]
    return np.asarray(np.fft.fft(products) / (np.linalg.norm(products) + 1e-9))


def compare_signatures(first: Signature, second: Signature) -> Coupling:
    by_shift = np.fft.fftshift(np.fft.ifft(np.einsum("fdn,fdn->n", first.conj(), second)).real)
    zero, best = len(by_shift) // 2, int(by_shift.argmax())
    shift_s = (peak_at(by_shift, best) - zero) * _HOP / HZ
    others = np.roll(by_shift, -zero)[_FRAMES_APART : 1 - _FRAMES_APART]
    return Coupling(
        coherence=float(by_shift[zero]),
        sigmas=_sigmas(by_shift, zero),
        sidelobe=float(max(others[:_FRAMES_APART].mean(), others[-_FRAMES_APART:].mean())),
        shift_s=shift_s,
        best_coherence=float(by_shift[best]),
        best_sigmas=_sigmas(by_shift, best),
    )


def _sigmas(by_shift: Floats, index: int) -> float:
    others = np.roll(by_shift, -index)[_FRAMES_APART : 1 - _FRAMES_APART]
    return float((by_shift[index] - others.mean()) / (others.std() + 1e-3))


# Whether two sensors' bursts of effort come together.
#
# A reach turns a sensor so far that its phases say little, but the arm and trunk start and stop at once.

_BURST_DECIMATION = 4
_BURSTS_APART = 2 * HZ // _BURST_DECIMATION


@dataclass(frozen=True)
class BurstMatch:
    """At the shift in time where the two agree best."""

    shift_s: float  # by how much the second is late
    sigmas: float  # how far that stands above the shifts that are seconds away
    runner_up: float  # the best of those, as a share of it


def bursts(samples: Floats) -> Floats:
    """(instruments, moments). On a log scale, a trunk's slight answer counts as much as the arm's swing."""
    changes = [np.gradient(smoothed(samples[:, :3], 0.02), axis=0)]
    if samples.shape[1] > 3:
        changes.append(samples[:, 3:] - smoothed(samples[:, 3:], 0.25))
    sizes = np.linalg.norm(changes, axis=-1).T
    levels = np.log(smoothed(sizes * (sizes > _ROUNDING), 0.08) + 1e-6)
    levels = (levels - smoothed(levels, 1.0))[::_BURST_DECIMATION]
    return np.asarray((levels - levels.mean(axis=0)) / (levels.std(axis=0) + 1e-6)).T


def compare_bursts(first: Floats, second: Floats) -> BurstMatch:
    both, count = min(len(first), len(second)), first.shape[1]
    product = np.fft.rfft(first[:both]).conj() * np.fft.rfft(second[:both])
    by_shift = np.fft.fftshift(np.fft.irfft(product.mean(axis=0), count)) / count
    best = int(by_shift.argmax())
    others = np.roll(by_shift, -best)[_BURSTS_APART:-_BURSTS_APART]
    return BurstMatch(
        (peak_at(by_shift, best) - count // 2) * _BURST_DECIMATION / HZ,
        float((by_shift[best] - others.mean()) / (others.std() + 1e-3)),
        float(others.max() / (by_shift[best] + 1e-9)),
    )


# What stepping adds: one rhythm for the whole body, and a jolt that runs up from the foot.

_SHORTEST_S, _LONGEST_S = 0.45, 2.5
_LEAST_AUTOCORRELATION = 0.5  # the autocorrelation after one cycle
_PEAK_SHARE = 0.9
_LEAST_IMPULSIVENESS = 1.0  # the spread of the jerk's power over its mean, which is 0.7 for a sine
_LEADS = np.arange(-25, 26)  # within half a step either way
EARLIEST_LEAD_S, LATEST_LEAD_S = -0.03, 0.16


@dataclass(frozen=True)
class Lead:
    seconds: float  # from the leg's jolt to the trunk's
    correlation: float
    plausible_correlation: float  # the best at any lead that a body could have


def stride_hz(samples: Floats) -> float | None:
    """The rate at which the motion repeats, if it does."""
    smooth = smoothed(samples, 0.04)
    smooth -= smooth.mean(axis=0)
    power = np.abs(np.fft.rfft(smooth.T, 2 * len(smooth))) ** 2
    by_instrument = np.fft.irfft(power.reshape(-1, 3, power.shape[1]).sum(axis=1))[
        :, : round(_LONGEST_S * HZ)
    ]
    curve = (by_instrument / (by_instrument[:, :1] + 1e-9)).mean(axis=0)
    curve /= 1 - np.arange(len(curve)) / len(smooth)
    peaks = np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:])) + 1
    peaks = peaks[peaks >= _SHORTEST_S * HZ]
    if not len(peaks) or curve[peaks].max() < _LEAST_AUTOCORRELATION:
        return None
    # Two strides repeat almost as well as one.
    return HZ / peak_at(curve, int(peaks[curve[peaks] >= _PEAK_SHARE * curve[peaks].max()][0]))


def same_rhythm(first_hz: float, second_hz: float) -> bool:
    """A trunk may repeat with every step, and so at twice a leg's rate."""
    ratio = max(first_hz, second_hz) / min(first_hz, second_hz)
    return abs(ratio / round(ratio) - 1) < 0.04


def lead(leg: Floats, trunk: Floats) -> Lead | None:
    """None unless both feel jolts, since a smooth motion such as pedalling has no moment to time."""
    rows = np.arange(_LEADS[-1], len(leg) - _LEADS[-1])
    below, above = _jolts(leg)[rows], _jolts(trunk)[rows + _LEADS[:, None]]
    if any(jolts.std() <= _LEAST_IMPULSIVENESS * jolts.mean() for jolts in (below, above)):
        return None
    below, above = below - below.mean(), above - above.mean(axis=1, keepdims=True)
    curve = above @ below / (np.linalg.norm(above, axis=1) * np.linalg.norm(below) + 1e-9)
    best = int(curve.argmax())
    plausible = (_LEADS >= EARLIEST_LEAD_S * HZ) & (_LEADS <= LATEST_LEAD_S * HZ)
    return Lead(
        float(peak_at(curve, best) + _LEADS[0]) / HZ, float(curve[best]), float(curve[plausible].max())
    )


def _jolts(samples: Floats) -> Floats:
    """The jerk's power, without the slow swing, which would pull a heel strike's peak aside."""
    jerk = np.gradient(smoothed(samples[:, :3], 0.01) - smoothed(samples[:, :3], 0.05), axis=0)
    return smoothed((jerk * jerk).sum(axis=1), 0.015)


# Two neighbouring segments share a point, the joint, so both must find it accelerating equally hard.
#
# From each side that acceleration is a + dω/dt x r + ω x (ω x r). Only its length is compared, which needs no
# orientation (Seel, Schauer and Raisch, 2012). The two lever arms r are fitted afresh for each shift in time,
# by Gauss-Newton steps that solve all the shifts as one batch.

_JOINT_SMOOTHING_S = 0.04  # above about 4 Hz, skin and straps move on their own
_JOINT_DECIMATION = 4
_SHIFTS = np.arange(-30, 31, 2)  # under half a stride, or the opposite leg would fit
_RIDGE = 0.3  # (m/s²)² of misfit for each m² of lever arm
_JOINT_FLOOR = 0.5**2  # (m/s²)²: an uncalibrated sensor's 1 g varies this much as it turns
_GAUSS_NEWTON_STEPS = 6


@dataclass(frozen=True)
class JointFit:
    misfit: float  # the variance of the difference over that of both lengths: about 1 for strangers
    best_misfit: float
    shift_s: float  # by how much the second is late, where they fit best


def fit_joint(first: Floats, second: Floats, around_s: float = 0.0) -> JointFit:
    """Tries a shift of zero, and the shifts near `around_s`."""
    tried = _SHIFTS + round(around_s * HZ)
    shifts, reach = np.append(tried, 0), np.abs(tried).max()
    rows = np.arange(reach, len(first) - reach, _JOINT_DECIMATION)
    one, other = _terms(first, rows[None]), _terms(second, rows + shifts[:, None])
    levers = np.zeros((len(shifts), 6))
    for _ in range(_GAUSS_NEWTON_STEPS):
        (a, slope_a), (b, slope_b) = (
            _joint_acceleration(one, levers[:, :3]),
            _joint_acceleration(other, levers[:, 3:]),
        )
        slopes = centred(np.concatenate((slope_a, -slope_b), axis=1))
        gradient = slopes @ (a - b)[..., None] / len(rows) + _RIDGE * levers[..., None]
        curvature = slopes @ slopes.transpose(0, 2, 1) / len(rows) + _RIDGE * np.eye(6)
        levers -= np.linalg.solve(curvature, gradient)[..., 0]
    a, b = _joint_acceleration(one, levers[:, :3])[0], _joint_acceleration(other, levers[:, 3:])[0]
    misfit = (a - b).var(axis=1) / (a.var(axis=1) + b.var(axis=1) + _JOINT_FLOOR)
    best = int(misfit[:-1].argmin())
    shift = np.interp(peak_at(misfit[:-1], best), np.arange(len(tried)), tried)
    return JointFit(float(misfit[-1]), float(misfit[best]), float(shift / HZ))


def _terms(samples: Floats, rows: NDArray[np.int64]) -> Floats:
    """(shifts, 3, 4, moments): times (r, 1), the acceleration at r."""
    spin = np.cross(np.eye(3), samples[:, None, 3:])  # the matrices of ω x
    turning = np.gradient(spin, 1 / HZ, axis=0) + spin @ spin
    terms = smoothed(np.concatenate((turning, samples[:, :3, None]), axis=-1), _JOINT_SMOOTHING_S)
    return np.ascontiguousarray(terms[rows].transpose(0, 2, 3, 1))


def _joint_acceleration(terms: Floats, levers: Floats) -> tuple[Floats, Floats]:
    """For each shift and moment: the length, and its slope along the lever arm."""
    at_joint = np.einsum("sijn,sj->sin", terms[:, :, :3], levers) + terms[:, :, 3]
    size = length(at_joint) + 1e-9
    return size, np.einsum("sin,sijn->sjn", at_joint / size[:, None], terms[:, :, :3])
