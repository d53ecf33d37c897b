"""Reduces samples to a small trace and its landmarks, which cropping, gain and resampling leave alone.

Each channel is band-passed, put on a fixed grid and divided by its running RMS. Their sum is the trace.
A landmark is a peak of the trace, as in A. Wang, "An industrial-strength audio search algorithm" (2003).
Its signature is the sign of the trace at the 64 steps around it.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from s2s_host._core.signals import Floats, Signals

BAND = (0.09, 0.29)  # in cycles per step: 3 to 9 Hz on the slow grid, and 12 to 37 Hz, below hum, on the fast
SHORTEST = 48  # steps: 1.5 s on the slow grid
COUNTS_PER_RMS = 32  # the scale of a stored trace

_SLOW_HZ, _FAST_HZ = 32, 128
_FAST_FROM_HZ = 90  # raw EMG at a lower rate does not hold the fast band
_MOST_CHANNELS = 8
_GAP_S = 2.0  # a longer pause starts a new trace
_FILTER_STEPS = 32
_GAIN_WINDOW = np.hanning(27)[1:-1] / 13  # a running mean over 25 steps
_PEAK_STEPS = 8  # a landmark is the largest value this far to either side
_LEAST_CHANGES = 0.2  # per step. A stuck channel's rare flickers all look alike
_CHUNK_STEPS, _OVERLAP_STEPS = 8192, 64  # the work is done in chunks, which bounds its memory
_AROUND = np.arange(64) - 31.5


@dataclass(frozen=True)
class Fingerprint:
    """Of one stretch without pauses."""

    sensor: str  # "IMU" or "EMG"
    grid_hz: int
    start_s: float
    stop_s: float
    trace: NDArray[np.int8]
    landmarks: Floats  # in steps from the start
    signatures: NDArray[np.uint64]


def fingerprints_of(signals: Signals) -> tuple[Fingerprint, ...]:
    found = list(_stretches("IMU", signals.t, signals.accel, may_be_fast=False))
    if emg := signals.emg:
        found += _stretches("EMG", emg.t, emg.channels, may_be_fast=emg.kind == "raw")
    return tuple(one for one in found if len(one.landmarks))


def _stretches(sensor: str, t: Floats, channels: Floats, may_be_fast: bool) -> Iterator[Fingerprint]:
    for first, stop in pairwise([0, *_pauses(t), len(t)]):
        seconds = float(t[stop - 1] - t[first]) if stop > first else 0.0
        if not 0 < seconds < np.inf:
            continue
        rate_hz = (stop - first - 1) / seconds
        grid_hz = _FAST_HZ if may_be_fast and rate_hz >= _FAST_FROM_HZ else _SLOW_HZ
        steps = int(seconds * grid_hz) + 1
        if steps < SHORTEST or rate_hz < _LEAST_CHANGES * grid_hz:
            continue
        taps = _band_pass(max(4, int(np.ceil(rate_hz / grid_hz))))
        chunks = [
            _chunk(t, channels, range(first, stop), grid_hz, taps, range(steps)[at : at + _CHUNK_STEPS])
            for at in range(0, steps, _CHUNK_STEPS)
        ]
        start_s = float(t[first])
        trace, landmarks, signatures = map(np.concatenate, zip(*chunks, strict=True))
        yield Fingerprint(
            sensor, grid_hz, start_s, start_s + seconds + 1 / rate_hz, trace, landmarks, signatures
        )


def _pauses(t: Floats, rows: int = 1 << 16) -> Iterator[int]:
    """The first row after each pause or step back."""
    for at in range(0, len(t), rows):
        yield from (at + 1 + np.flatnonzero(~(np.abs(np.diff(t[at : at + rows + 1])) <= _GAP_S))).tolist()


def _band_pass(per_step: int) -> Floats:
    """A windowed-sinc filter that passes no offset, with a row for each step and `per_step` taps in it."""
    steps = (np.arange(_FILTER_STEPS * per_step) + 0.5) / per_step - _FILTER_STEPS / 2
    window = np.cos(np.pi * steps / _FILTER_STEPS) ** 2
    low, high = (window * np.sinc(2 * edge * steps) for edge in BAND)
    return np.reshape(high / high.sum() - low / low.sum(), (_FILTER_STEPS, per_step))


def _chunk(
    t: Floats, channels: Floats, stretch: range, grid_hz: int, taps: Floats, steps: range
) -> tuple[NDArray[np.int8], Floats, NDArray[np.uint64]]:
    """`stretch` is the rows between two pauses. Only those near `steps` are read."""
    first, count = steps.start - _OVERLAP_STEPS, len(steps) + 2 * _OVERLAP_STEPS
    per_step = taps.shape[1]
    fine = (np.arange((count + _FILTER_STEPS - 1) * per_step) + 0.5) / per_step + first - _FILTER_STEPS / 2
    start_s = t[stretch.start]
    begin, end = (
        bisect_left(t, time_s, stretch.start, stretch.stop) for time_s in start_s + fine[[0, -1]] / grid_hz
    )
    rows = slice(max(begin - 1, stretch.start), min(end + 1, stretch.stop))
    at, columns = (t[rows] - start_s) * grid_hz - first, channels[rows, :_MOST_CHANNELS].T
    trace = sum((_levelled(at, values, fine - first, taps) for values in columns), np.zeros(count))
    trace /= np.sqrt(max(len(columns), 1))
    landmarks, signatures = _landmarks(trace)
    stored = np.clip(np.rint(COUNTS_PER_RMS * trace[_OVERLAP_STEPS:-_OVERLAP_STEPS]), -127, 127)
    return stored.astype(np.int8), landmarks + first, signatures


def _levelled(at: Floats, values: Floats, fine: Floats, taps: Floats) -> Floats:
    """One channel's share of the trace. `at` and `fine` are the times of its samples and of the taps."""
    count = len(fine) // taps.shape[1] - _FILTER_STEPS + 1
    sound = np.abs(values) < 1e100
    at, values = at[sound], values[sound]
    if not values.any():
        return np.zeros(count)
    resampled = np.interp(fine, at, values / np.abs(values).max())
    by_row = taps @ resampled.reshape(-1, taps.shape[1]).T
    # Each output is the sum of a diagonal: row k of the taps meets the samples k steps on.
    passed = np.pad(by_row.ravel(), (0, _FILTER_STEPS)).reshape(_FILTER_STEPS, -1)[:, :count].sum(axis=0)
    rms = np.sqrt(np.convolve(passed**2, _GAIN_WINDOW, "same"))
    changed = np.zeros(count + 2)  # with a place at either end for what lies outside
    changed[np.clip(at[1:][values[1:] != values[:-1]] + 1.5, 0, count + 1).astype(np.intp)] = 1
    alive = np.convolve(changed[1:-1], _GAIN_WINDOW, "same") >= _LEAST_CHANGES
    return np.where(alive, passed / (rms + 1e-9), 0.0)  # the small term keeps rounding errors small


def _landmarks(trace: Floats) -> tuple[Floats, NDArray[np.uint64]]:
    """Those outside the overlaps. A parabola places each peak between the steps."""
    size = np.abs(trace)
    # A peak's height is read off its parabola too, or it would depend on where the grid falls.
    before, here, after = trace[:-2], trace[1:-1], trace[2:]
    is_peak = ((here - before) * (here - after) > 0) & (size[1:-1] > 0.5)
    shift = np.divide(before - after, 2 * (before - 2 * here + after), np.zeros(len(here)), where=is_peak)
    height = np.pad(is_peak * np.abs(here - (before - after) * shift / 4), _PEAK_STEPS)
    highest = sliding_window_view(height, 2 * _PEAK_STEPS + 1).max(axis=1)
    peaks = np.flatnonzero(is_peak & (height[_PEAK_STEPS:-_PEAK_STEPS] == highest))
    peaks = peaks[(peaks + 1 >= _OVERLAP_STEPS) & (peaks + 1 < len(trace) - _OVERLAP_STEPS)]
    landmarks = (peaks + 1 + shift[peaks]).astype(float)
    around = np.interp(landmarks[:, None] + _AROUND, np.arange(len(trace)), trace)
    signs = around * here[peaks, None] > 0  # relative to the peak, so that a negative gain changes nothing
    return landmarks, np.packbits(signs, axis=1).view(np.uint64).ravel()
