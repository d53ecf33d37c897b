"""Resamples a recording at a board's rate, keeping its gaps, frozen stretches and clock steps visible.

This is band-limited interpolation by a Hann-windowed sinc (Smith and Gossett, 1984). SciPy's resamplers
need an even clock without gaps, and a rational ratio of rates, which recordings seldom have.
"""

import numpy as np

from s2s_host._core.signals import Floats

_LOBES = 8  # zero crossings on each side of the windowed sinc
_BANDWIDTH = 0.8  # share of the new Nyquist frequency at which downsampling halves the amplitude
_SAME_RATE = 0.02
_SAME_TIME = 0.02  # of a period
_SMOOTHING = 16  # samples on each side


class Track:
    """One sensor's samples, on a clock repaired to run forward and evenly between its gaps."""

    def __init__(self, t: Floats, values: Floats) -> None:
        usable = np.isfinite(t) & np.isfinite(values).all(axis=1)
        t, self._values = t[usable], values[usable]
        steps = np.diff(t)
        self.period_s, longest_s = _period_and_gap_s(steps[steps >= 0])
        # After a step back, the next sample is taken to have come on time.
        back = np.flatnonzero(steps < 0) + 1
        repair = np.zeros(len(t))
        repair[back] = self.period_s - steps[back - 1]
        self.t = t + np.cumsum(repair)
        self._edges = np.concatenate(([0], np.flatnonzero(steps > longest_s) + 1, [len(t)]))
        if len(steps) and np.mean((steps >= 0) & (steps < 0.7 * self.period_s)) > 0.01:
            self.t = np.concatenate([_smoothed_clock(run) for run in np.split(self.t, self._edges[1:-1])])
        self.stepped_back_at = self.t[back]

    def sample(self, start_s: float, count: int, rate_hz: float) -> Floats:
        """(count, columns), with rows of NaN where the recording has a gap or has ended."""
        result = np.full((count, self._values.shape[1]), np.nan)
        if not (len(self.t) and count):
            return result
        times = start_s + np.arange(count) / rate_hz
        position = self._positions(times)
        nearest = np.rint(position).astype(np.intp)
        ratio = self.period_s * rate_hz or 1.0
        # A sample stands for the time around it, and the last one for the whole of its period.
        reach = np.where(times > self.t[-1], 1 - _SAME_TIME, 0.5 + _SAME_TIME) * ratio / rate_hz
        run = np.searchsorted(self._edges, nearest, side="right")
        first, last = self._edges[run - 1], self._edges[run] - 1
        present = (times > self.t[first] - reach) & (times < self.t[last] + reach)
        position, first, last = np.clip(position, first, last)[present], first[present], last[present]
        if abs(ratio - 1) > _SAME_RATE:
            result[present] = self._filtered(position, first, last, ratio * _BANDWIDTH if ratio < 1 else 1)
        elif np.all(np.abs(position - nearest[present]) < _SAME_TIME):
            result[present] = self._values[nearest[present]]
        else:
            result[present] = self._keeping_flats(position, self._filtered(position, first, last, 1))
        return result

    def _positions(self, times: Floats) -> Floats:
        """Fractional row numbers."""
        low, high = np.searchsorted(self.t, (times[0], times[-1]))
        rows = np.arange(max(low - 1, 0), min(high + 1, len(self.t)))
        return np.asarray(np.interp(times, self.t[rows], rows))

    def _filtered(self, position: Floats, first: np.ndarray, last: np.ndarray, cutoff: float) -> Floats:
        """Windowed-sinc interpolation that never draws on samples across a gap."""
        half = round(_LOBES / cutoff)
        rows = position.astype(np.intp)[:, None] + np.arange(1 - half, half + 1)
        distance = rows - position[:, None]
        weights = np.sinc(cutoff * distance) * np.cos(np.pi / 2 * distance / half) ** 2
        values = self._values[np.clip(rows, first[:, None], last[:, None])]
        return np.asarray(np.einsum("nk,nkc->nc", weights / weights.sum(1, keepdims=True), values))

    def _keeping_flats(self, position: Floats, filtered: Floats) -> Floats:
        """The filter's ringing would hide a frozen or clipped stretch: three equal samples or more."""
        rows = np.clip(position.astype(np.intp) + np.arange(-1, 3)[:, None], 0, len(self.t) - 1)
        before, left, right, after = self._values[rows]
        return np.where((left == right) & ((before == left) | (right == after)), left, filtered)


def _period_and_gap_s(steps: Floats) -> tuple[float, float]:
    """The sampling period, and the longest step that is jitter and not a gap."""
    if not steps.any():
        return 0.0, np.inf
    # Radios deliver samples in bunches that share a timestamp, so take the interval between bunches.
    interval = float(np.median(steps[steps > np.quantile(steps, 0.9, method="lower") / 8]))
    # Lost samples only lengthen steps, so the short ones measure the jitter alone.
    longest = 1.5 * interval + 2 * max(interval - float(np.quantile(steps, 0.05)), 0)
    return float(steps[steps <= longest].mean()), longest


def _smoothed_clock(t: Floats) -> Floats:
    """Sensors sample evenly, so timestamps that bunch up tell of delivery and not of sampling."""
    side = min(_SMOOTHING, len(t) - 1)
    padded = np.pad(t - t[0], side, mode="reflect", reflect_type="odd")
    return np.asarray(t[0] + np.convolve(padded, np.full(2 * side + 1, 1 / (2 * side + 1)), "valid"))
