"""Measures of how two sensors' motions relate, over blocks resampled to one clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from s2s_host._audit.stretches import spread
from s2s_host._core.signals import Floats, Signals
from s2s_host._laws.maths import bin_means, centred, length, peak_at

HZ = 100
BLOCK_S, LEAST_BLOCK_S = 30, 10
LEGS = ("thigh", "shank", "foot")
# Joints that act as one point. A sensor on the torso has the spine between it and any limb.
LIMB_JOINTS = {
    frozenset(pair) for limb in (("upper_arm", "forearm", "hand", "finger"), LEGS) for pair in pairwise(limb)
}
_TORSO_JOINTS = {frozenset(("torso", segment)) for segment in ("head", "upper_arm", "thigh")}

_BREAK_S = 3.0  # a longer gap ends a block
_BRIDGED_S = 0.25  # a longer one counts against the block's coverage
_LEAST_COVERED = 0.8
_LEAST_RATE_HZ = 20
_WILD = 1e4
ROUNDING = 1e-6  # far below a sensor's noise, and above what arithmetic leaves of a constant


@dataclass(frozen=True)
class Sensor:
    label: str
    segment: str
    side: str | None  # "left" or "right"
    signals: Signals  # on a clock that never steps back
    start_s: float = 0.0  # that clock's zero, on the body's timeline
    miswired: bool = False  # its gyro is known not to match its accelerometer

    def opposite(self, other: "Sensor") -> bool:
        return {self.side, other.side} == {"left", "right"}

    def may_adjoin(self, other: "Sensor") -> bool:
        pair = frozenset((self.segment, other.segment))
        return pair in _TORSO_JOINTS or (pair in LIMB_JOINTS and not self.opposite(other))

    def on_the_same_limb(self, other: "Sensor") -> bool:
        """Whether the names promise one joint between them. Without sides they may be on opposite limbs."""
        pair = frozenset((self.segment, other.segment))
        return pair in LIMB_JOINTS and self.side is not None and self.side == other.side


def only_neighbours(a: Sensor, b: Sensor, sensors: Sequence[Sensor]) -> bool:
    """Whether they can be taken for one limb: by their sides, or as the only two on these segments."""
    pair = frozenset((a.segment, b.segment))
    alone = sum(sensor.segment in pair for sensor in sensors) == 2
    return a.on_the_same_limb(b) or (pair in LIMB_JOINTS and alone and not a.opposite(b))


@dataclass(frozen=True)
class Block:
    start_s: float
    stop_s: float
    samples: dict[int, Floats]  # by the sensor's place: (n, 6) at HZ, or (n, 3) without a gyro


def blocks(sensors: Sequence[Sensor], most: int) -> Iterator[Block]:
    """Stretches in which the same two or more sensors ran throughout, spread over the recording."""
    tracks = [_track(sensor) for sensor in sensors]
    runs = [_runs(t) for t, _ in tracks]
    spans: list[tuple[float, float]] = []
    for start_s, stop_s in pairwise(sorted({edge for own in runs for run in own for edge in run})):
        running = sum(any(a <= start_s and stop_s <= b for a, b in own) for own in runs)
        if running > 1 and stop_s - start_s >= LEAST_BLOCK_S:
            count = max(1, round((stop_s - start_s) / BLOCK_S))
            spans += pairwise(np.linspace(start_s, stop_s, count + 1).tolist())
    for start_s, stop_s in spread(spans, most):
        found = {place: _sampled(*track, start_s, stop_s) for place, track in enumerate(tracks)}
        yield Block(start_s, stop_s, {place: rows for place, rows in found.items() if rows is not None})


def activity(samples: Floats) -> float:
    """The RMS acceleration about its mean, in m/s², that two seconds in three exceed."""
    seconds = sliding_window_view(samples[:, :3], HZ, axis=0)[:: HZ // 2]
    return float(np.sqrt(np.percentile(seconds.var(axis=-1).sum(axis=1), 100 / 3)))


def smoothed(samples: Floats, sigma_s: float) -> Floats:
    """By a Gaussian along the first axis, which delays nothing."""
    from scipy.ndimage import gaussian_filter1d  # slow to import, and one sensor alone never needs it

    return gaussian_filter1d(samples, sigma_s * HZ, axis=0, mode="nearest", radius=round(3 * sigma_s * HZ))


def _track(sensor: Sensor) -> tuple[Floats, Floats]:
    signals = sensor.signals
    values = signals.imu()
    sound = (np.abs(values) < _WILD).all(axis=1)
    return signals.t[sound] + sensor.start_s, values[sound]


def _runs(t: Floats) -> list[tuple[float, float]]:
    runs = np.split(t, np.flatnonzero(np.diff(t) > _BREAK_S) + 1)
    return [(float(run[0]), float(run[-1])) for run in runs if len(run) and np.ptp(run) >= LEAST_BLOCK_S]


def _sampled(t: Floats, values: Floats, start_s: float, stop_s: float) -> Floats | None:
    first, last = np.searchsorted(t, (start_s, stop_s))
    rows = slice(max(first - 1, 0), last + 1)
    steps = np.diff(t[first:last])
    covered_s = steps[steps <= _BRIDGED_S].sum()
    if covered_s < _LEAST_COVERED * (stop_s - start_s) or len(steps) < _LEAST_RATE_HZ * covered_s:
        return None
    t, values = t[rows], values[rows]
    times = start_s + np.arange(int((stop_s - start_s) * HZ)) / HZ
    if len(steps) < 1.5 * HZ * covered_s:
        return np.column_stack([np.interp(times, t, column) for column in values.T])
    # Picking from a faster sensor would alias its vibration.
    edges = np.interp(np.append(times, times[-1] + 1 / HZ) - 0.5 / HZ, t, np.arange(len(t)) + 0.5)
    return np.where(
        np.diff(edges)[:, None] > 1e-6, bin_means(values.T, edges).T, values[edges[:-1].astype(int)]
    )


_COPY_SMOOTHING_S = 0.02  # added noise, and resampling, must not hide a copy
_CONSTANT = 1e-10


@dataclass(frozen=True)
class Likeness:
    unexplained: float  # the share of the variance that is not the other's, in the less alike instrument
    shift_s: float  # by how much the second is late


def detail(samples: Floats) -> Floats:
    """Without the slow tilt, which is all that two sensors on a swaying body may show."""
    return smoothed(samples, _COPY_SMOOTHING_S) - smoothed(samples, 0.25)


def compare_copies(first: Floats, second: Floats) -> Likeness:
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


# Whether two sensors share the fine detail of their motion, and at what shift in time.
#
# Parts of one body push on each other, so at each frequency their phases change together from one moment to
# the next. Two people at one cadence share the rhythm but not those changes. The measure is a coherence in
# which each sensor is only ever compared with itself, so mounting, units and gyro wiring drop out.

_FRAME, _HOP = 192, 24
_FRAMES_APART = _FRAME // _HOP  # frames this far apart share no sample
_TOP_HZ = 12  # what a 25 Hz sensor still shows
_SPECTRUM_FLOOR = (
    0.01  # of the strongest frequency's amplitude. What is weaker is likely noise, and counts for less
)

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
        vectors *= (size > ROUNDING) / (np.hypot(size, _SPECTRUM_FLOOR * size.max(axis=0)) + 1e-9)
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
        shoulders=float(max(others[:_FRAMES_APART].mean(), others[-_FRAMES_APART:].mean())),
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

_BURST_THINNING = 4
_BURSTS_APART = 2 * HZ // _BURST_THINNING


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
    levels = (levels - smoothed(levels, 1.0))[::_BURST_THINNING]
    return np.asarray((levels - levels.mean(axis=0)) / (levels.std(axis=0) + 1e-6)).T


def compare_bursts(first: Floats, second: Floats) -> Match:
    both, count = min(len(first), len(second)), first.shape[1]
    product = np.fft.rfft(first[:both]).conj() * np.fft.rfft(second[:both])
    by_shift = np.fft.fftshift(np.fft.irfft(product.mean(axis=0), count)) / count
    best = int(by_shift.argmax())
    others = np.roll(by_shift, -best)[_BURSTS_APART:-_BURSTS_APART]
    return Match(
        (peak_at(by_shift, best) - count // 2) * _BURST_THINNING / HZ,
        float((by_shift[best] - others.mean()) / (others.std() + 1e-3)),
        float(others.max() / (by_shift[best] + 1e-9)),
    )


# What stepping adds: one rhythm for the whole body, and a jolt that runs up from the foot.

_SHORTEST_S, _LONGEST_S = 0.45, 2.5
_REGULAR = 0.5  # the autocorrelation after one cycle
_NEARLY = 0.9
_SHARP = 1.0  # the spread of the jerk's power over its mean, which is 0.7 for a sine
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
    if not len(peaks) or curve[peaks].max() < _REGULAR:
        return None
    # Two strides repeat almost as well as one.
    return HZ / peak_at(curve, int(peaks[curve[peaks] >= _NEARLY * curve[peaks].max()][0]))


def same_rhythm(first_hz: float, second_hz: float) -> bool:
    """A trunk may repeat with every step, and so at twice a leg's rate."""
    ratio = max(first_hz, second_hz) / min(first_hz, second_hz)
    return abs(ratio / round(ratio) - 1) < 0.04


def lead(leg: Floats, trunk: Floats) -> Lead | None:
    """None unless both feel jolts, since a smooth motion such as pedalling has no moment to time."""
    rows = np.arange(_LEADS[-1], len(leg) - _LEADS[-1])
    below, above = _jolts(leg)[rows], _jolts(trunk)[rows + _LEADS[:, None]]
    if any(jolts.std() <= _SHARP * jolts.mean() for jolts in (below, above)):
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
# orientation. The two lever arms r are fitted afresh for each shift in time.

_JOINT_SMOOTHING_S = 0.04  # above about 4 Hz, skin and straps move on their own
_JOINT_THINNING = 4
_SHIFTS = np.arange(-30, 31, 2)  # under half a stride, or the opposite leg would fit
_RIDGE = 0.3  # (m/s²)² of misfit for each m² of lever arm
_JOINT_FLOOR = 0.5**2  # (m/s²)²: an uncalibrated sensor's 1 g varies this much as it turns
_STEPS = 6


@dataclass(frozen=True)
class Joint:
    misfit: float  # the variance of the difference over that of both lengths: about 1 for strangers
    best_misfit: float
    shift_s: float  # by how much the second is late, where they fit best


def fit_joint(first: Floats, second: Floats, around_s: float = 0.0) -> Joint:
    """Tries no shift, and those near `around_s`."""
    tried = _SHIFTS + round(around_s * HZ)
    shifts, reach = np.append(tried, 0), np.abs(tried).max()
    rows = np.arange(reach, len(first) - reach, _JOINT_THINNING)
    one, other = _terms(first, rows[None]), _terms(second, rows + shifts[:, None])
    levers = np.zeros((len(shifts), 6))
    for _ in range(_STEPS):
        (a, slope_a), (b, slope_b) = _length(one, levers[:, :3]), _length(other, levers[:, 3:])
        slopes = centred(np.concatenate((slope_a, -slope_b), axis=1))
        gradient = slopes @ (a - b)[..., None] / len(rows) + _RIDGE * levers[..., None]
        curvature = slopes @ slopes.transpose(0, 2, 1) / len(rows) + _RIDGE * np.eye(6)
        levers -= np.linalg.solve(curvature, gradient)[..., 0]
    a, b = _length(one, levers[:, :3])[0], _length(other, levers[:, 3:])[0]
    misfit = (a - b).var(axis=1) / (a.var(axis=1) + b.var(axis=1) + _JOINT_FLOOR)
    best = int(misfit[:-1].argmin())
    shift = np.interp(peak_at(misfit[:-1], best), np.arange(len(tried)), tried)
    return Joint(float(misfit[-1]), float(misfit[best]), float(shift / HZ))


def _terms(samples: Floats, rows: NDArray[np.int64]) -> Floats:
    """(shifts, 3, 4, moments): times (r, 1), the acceleration at r."""
    spin = np.cross(np.eye(3), samples[:, None, 3:])  # the matrices of ω x
    turning = np.gradient(spin, 1 / HZ, axis=0) + spin @ spin
    terms = smoothed(np.concatenate((turning, samples[:, :3, None]), axis=-1), _JOINT_SMOOTHING_S)
    return np.ascontiguousarray(terms[rows].transpose(0, 2, 3, 1))


def _length(terms: Floats, levers: Floats) -> tuple[Floats, Floats]:
    """For each shift and moment: the length, and its slope along the lever arm."""
    at_joint = np.einsum("sijn,sj->sin", terms[:, :, :3], levers) + terms[:, :, 3]
    size = length(at_joint) + 1e-9
    return size, np.einsum("sin,sijn->sjn", at_joint / size[:, None], terms[:, :, :3])
