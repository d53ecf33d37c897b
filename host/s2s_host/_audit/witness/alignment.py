"""Lines a camera's clock up with an IMU's, and measures the misfit of each few seconds there.

The speed at which the forearm turns needs no knowledge of either's axes, so its correlation suggests a few
offsets. The full fit then chooses among them, and refines the offset and the ratio of the two clocks' rates.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.signal import correlate, correlation_lags, find_peaks

from s2s_host._audit.witness.fit import Fits, fit
from s2s_host._audit.witness.tracks import STEP_S, Seen, felt_by
from s2s_host._core.recording import Span
from s2s_host._core.signals import Floats, Signals

_PIECE_S = 3.5  # a gyro's drift stays small for this long
_MOST_GUESSES = 4
_MOST_SEARCHED = 8  # pieces, so that the search costs the same for a recording of any length
_GUESS_ERROR_S = 0.2
_SEARCH_STEP_S = 0.04
_QUARTZ_ERROR = 2e-4  # of one clock's rate against another's
# With only a frame rate, dropped frames do not show. Either end may then be off by the smaller of these.
_UNTIMED_ERROR, _UNTIMED_ERROR_S = 0.12, 0.5
# The overlap must be half of the shorter recording, and most of a short one, which could fit anything.
_LEAST_OVERLAP, _LEAST_SHORT_OVERLAP, _SHORT_S = 0.5, 0.8, 8.0
# A piece is evidence if the wrist moves. The IMU's bar is higher, as some trackers leave out walking.
_MOVING_SEEN_M_S, _MOVING_FELT_M_S = 0.15, 0.5
_RIVAL_RATIO = 1.3  # another offset whose misfit is within this of the best is as likely


class Piece(NamedTuple):
    span: Span  # by the camera's clock
    seconds: float  # that both have
    misfit: float


@dataclass(frozen=True)
class Alignment:
    offset_s: float  # from the IMU's first sample to the camera's first frame
    is_unique: bool  # False if the motion repeats, so that another offset fits about as well
    pieces: list[Piece]  # those in which the wrist moves


class _Guess(NamedTuple):
    misfit: float
    offset_s: float
    tempo: float  # the IMU's seconds in one of the camera's


def align(seen: Seen, imu: Signals, imu_turning: Floats, is_timed: bool) -> Alignment | None:
    """None if the two share no motion to go by."""
    offsets_s = _likely_offsets_s(seen.turning_rad_s(), imu_turning)
    edges = np.linspace(0, len(seen.t), max(round(seen.t[-1] / _PIECE_S), 1) + 1).astype(int)
    pieces = [seen[start:stop] for start, stop in pairwise(edges)]
    imu_s = len(imu_turning) * STEP_S
    shared = {
        offset_s: [one for one in pieces if -one.t[-1] < offset_s < imu_s - one.t[0]]
        for offset_s in offsets_s
    }
    guesses = sorted(
        filter(None, (_refined(own, imu, offset_s, is_timed) for offset_s, own in shared.items()))
    )
    if not guesses:
        return None
    best, found = guesses[0], []
    for piece in pieces:
        fits = _fit(piece, imu, np.array([best.offset_s]), np.array([best.tempo]))
        if fits and (seconds := float(_moving_s(fits)[0])):
            found.append(Piece(Span(float(piece.t[0]), float(piece.t[-1])), seconds, float(fits.misfit[0])))
    rivals = (one for one in guesses if abs(one.offset_s - best.offset_s) > 2 * _GUESS_ERROR_S)
    return Alignment(best.offset_s, all(one.misfit > _RIVAL_RATIO * best.misfit for one in rivals), found)


def _likely_offsets_s(seen: Floats, felt: Floats) -> list[float]:
    """The peaks of Pearson's r over what both have at each lag, by FFT (Padfield, 2012), times √overlap."""
    has_seen, has_felt = (np.isfinite(one).astype(float) for one in (seen, felt))
    shorter = min(has_seen.sum(), has_felt.sum())
    if shorter < 2:
        return []
    seen, felt = np.nan_to_num(seen), np.nan_to_num(felt)
    overlap = np.maximum(correlate(has_felt, has_seen), 1)
    seen_sum, felt_sum = correlate(has_felt, seen), correlate(felt, has_seen)
    covariance = correlate(felt, seen) - seen_sum * felt_sum / overlap
    seen_spread = correlate(has_felt, seen**2) - seen_sum**2 / overlap
    felt_spread = correlate(felt**2, has_seen) - felt_sum**2 / overlap
    merit = covariance * np.sqrt(overlap / np.maximum(seen_spread * felt_spread, 1e-6))
    least = max(_LEAST_OVERLAP * shorter, min(_LEAST_SHORT_OVERLAP * shorter, _SHORT_S / STEP_S))
    merit[overlap < least] = -np.inf
    peaks = find_peaks(merit, distance=1.5 * _GUESS_ERROR_S / STEP_S)[0]
    best = peaks[np.argsort(-merit[peaks])[:_MOST_GUESSES]]
    return [float(lag * STEP_S) for lag in correlation_lags(len(felt), len(seen))[best]]


def _refined(pieces: list[Seen], imu: Signals, guess_s: float, is_timed: bool) -> _Guess | None:
    """The best offset and tempo near a guess, by the liveliest piece of each part of the overlap."""
    if not pieces:
        return None
    first_s, last_s = pieces[0].t[0], pieces[-1].t[-1]
    middle_s, half_s = (first_s + last_s) / 2, (last_s - first_s) / 2
    end_error_s = _QUARTZ_ERROR * half_s if is_timed else min(_UNTIMED_ERROR * half_s, _UNTIMED_ERROR_S)
    shifts_s, stretches_s = np.meshgrid(_around(_GUESS_ERROR_S, STEP_S), _around(end_error_s, _SEARCH_STEP_S))
    tempos = 1 + stretches_s.ravel() / half_s
    offsets_s = guess_s + shifts_s.ravel() + middle_s * (1 - tempos)
    parts = np.array_split(np.arange(len(pieces)), min(len(pieces), _MOST_SEARCHED))
    liveliest = [max((pieces[place] for place in part), key=_liveliness) for part in parts]
    every = [fits for piece in liveliest if (fits := _fit(piece, imu, offsets_s, tempos))]
    seconds = np.array([_moving_s(fits) for fits in every])
    if not seconds.any():
        return None
    total_s = seconds.sum(axis=0)
    logs = (seconds * np.log([fits.misfit for fits in every])).sum(axis=0) / np.maximum(total_s, STEP_S)
    best = np.argmin(np.where(total_s > 0, logs, np.inf))
    return _Guess(float(np.exp(logs[best])), float(offsets_s[best]), float(tempos[best]))


def _fit(piece: Seen, imu: Signals, offsets_s: Floats, tempos: Floats) -> Fits | None:
    times_s = offsets_s[:, None] + tempos[:, None] * piece.t
    felt = felt_by(imu, times_s.min() - _GUESS_ERROR_S, times_s.max() + _GUESS_ERROR_S)
    return fit(piece, felt, times_s) if felt else None


def _moving_s(fits: Fits) -> Floats:
    return np.where(
        (fits.seen_m_s >= _MOVING_SEEN_M_S) | (fits.felt_m_s >= _MOVING_FELT_M_S), fits.seconds, 0
    )


def _liveliness(piece: Seen) -> float:
    return float(np.square(piece.velocity[piece.is_known]).sum())


def _around(reach_s: float, step_s: float) -> Floats:
    steps = round(reach_s / step_s)
    return np.linspace(-steps * step_s, steps * step_s, 2 * steps + 1)
