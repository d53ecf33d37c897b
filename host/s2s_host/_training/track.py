"""A sensor's samples on its own even clock, and windows cut from them at any rate."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from s2s_host._audit.clock import gaps
from s2s_host._core.clock import period_s
from s2s_host._core.signals import Floats
from s2s_host._core.windows import Windows
from s2s_host._laws.window import even_slots
from s2s_host._training.grid import LARGEST

Whole = NDArray[np.int64]

GAP, NOT_JUDGED = -1, -2  # in place of a judged window's number
_SMOOTHING_S = 5.0  # times of arrival are trusted this far apart, and samples spread evenly between them
_FILTER_REACH = 24  # output samples to each side
_SPLINE_REACH = 32  # input samples, beyond which the ends no longer sway the spline


@dataclass(frozen=True)
class Track:
    """One row, or slot, for each tick of the sensor. A slot on each side of a gap stands for the gap."""

    stamps: Floats  # as recorded, in seconds
    t: Floats  # the same, but rising strictly even if the samples came in bursts
    values: NDArray[np.float32]  # (slots, channels), always finite
    measured: NDArray[np.bool_]  # the same shape; False where a line bridges a lost or bad value
    judged_in: NDArray[np.int32]  # the number of the audit's window, GAP or NOT_JUDGED
    rate_hz: float

    def place(self, times_s: Floats) -> Floats:
        """In slots, with a fraction. A time outside the recording falls in a gap."""
        return np.interp(times_s, self.t, np.arange(len(self.t)))

    def time_s(self, places: Floats) -> Floats:
        return np.interp(places, np.arange(len(self.t)), self.t)

    def slots_within(self, start_s: float, stop_s: float) -> tuple[int, int]:
        """The first slot stamped from `start_s`, and the one past the last before `stop_s`."""
        rounding_s = 0.01 / self.rate_hz
        edges = np.searchsorted(self.stamps, (start_s - rounding_s, stop_s - rounding_s))
        first, end = edges.clip(1, len(self.t) - 1).tolist()
        return first, end

    def cut(self, places: Floats, samples: int, step: float | None, usable: NDArray[np.bool_]) -> Windows:
        """A window from each of the rising `places`, of `samples` that lie `step` slots apart.

        Without a step, the samples are the recorded ones. With one, only `usable` slots enter the filter.
        """
        firsts = np.rint(places).astype(np.int64)
        if step is None:
            rows = firsts[:, None] + np.arange(samples)
            return Windows(self.values[rows], self.measured[rows])
        unusable = np.flatnonzero(~usable)
        stretches = np.searchsorted(unusable, firsts)
        margin = math.ceil(_FILTER_REACH * step) + _SPLINE_REACH
        parts = []
        for stretch in np.unique(stretches):
            wanted = places[stretches == stretch, None] + step * np.arange(samples)
            low = max(unusable[stretch - 1] + 1, math.floor(wanted[0, 0]) - margin)
            high = min(unusable[stretch], math.ceil(wanted[-1, -1]) + margin)
            before, after = (side(wanted).astype(int).clip(low, high - 1) for side in (np.floor, np.ceil))
            values = _resampled(self.values[low:high], wanted - low, step, margin)
            parts.append(Windows(values, self.measured[before] & self.measured[after]))
        return Windows.joined(parts)


def _resampled(values: NDArray[np.float32], places: Floats, step: float, margin: int) -> NDArray[np.float32]:
    """Low-pass filter, then interpolate with a quintic spline. Neither delays the signal.

    The filter is a Kaiser-windowed sinc (Kaiser 1974; β = 8 stops 80 dB). It is flat to 0.8 of the new
    Nyquist frequency, and stops all above that frequency. The ends are mirrored through their last value.
    """
    from scipy.ndimage import map_coordinates
    from scipy.signal import firwin, oaconvolve

    taps = None
    if step > 1.01:
        taps = firwin(2 * math.ceil(_FILTER_REACH * step) + 1, 0.9 / step, window=("kaiser", 8.0))
    result = np.empty((*places.shape, values.shape[1]), np.float32)
    for channel, column in enumerate(values.T):
        padded = np.pad(column.astype(float), margin, "reflect", reflect_type="odd")
        smooth = padded if taps is None else oaconvolve(padded, taps, "same")
        result[..., channel] = map_coordinates(smooth, [places + margin], order=5, mode="nearest")
    return result


def track_of(t: Floats, values: Floats, judged: Iterable[range]) -> Track:
    """`t` never steps back. `judged` holds the rows of each of the audit's windows."""
    period = period_s(t)
    if not period:
        raise ValueError("its clock stands still, so it has no rate")
    owners = np.full(len(t), NOT_JUDGED, np.int32)
    for number, rows in enumerate(judged):
        owners[rows.start : rows.stop] = number
    edges = [0, *np.searchsorted(t, [stop_s for _, stop_s in gaps(t)]).tolist(), len(t)]
    runs = [(slice(first, end), _slots(t[first:end])) for first, end in pairwise(edges)]
    count = sum(int(slots[-1]) + 3 for _, slots in runs)
    stamps, even, judged_in = np.empty(count), np.empty(count), np.full(count, GAP, np.int32)
    shape = (count, values.shape[1])
    filled, measured = np.zeros(shape, np.float32), np.zeros(shape, bool)
    first, ticks, seconds = 1, 0, 0.0
    for run, slots in runs:
        every = np.arange(slots[-1] + 1)
        own = slice(first, first + len(every))
        stamps[own] = even[own] = np.interp(every, slots, t[run])
        if (np.diff(stamps[own]) < period / 2).any():
            knots = np.linspace(0, slots[-1], 2 + int(len(every) * period / _SMOOTHING_S)).astype(int)
            even[own] = np.interp(every, knots, stamps[own][knots])
        for clock in (stamps, even):
            clock[first - 1], clock[own.stop] = t[run][0] - period, t[run][-1] + period
        judged_in[own] = owners[run][np.searchsorted(slots, every, "right") - 1]
        for channel, column in enumerate(values[run].T):
            if (sound := np.abs(column) < LARGEST).any():
                filled[own, channel] = np.interp(every, slots[sound], column[sound])
                measured[first + slots[sound], channel] = True
        first, ticks, seconds = own.stop + 2, ticks + int(slots[-1]), seconds + float(np.ptp(t[run]))
    return Track(stamps, even, filled, measured, judged_in, ticks / seconds if seconds else 1 / period)


def _slots(t: Floats) -> Whole:
    """As the laws place the samples, so that a lost one leaves its slot empty."""
    return (even_slots(t)[0] if t[-1] > t[0] else np.arange(len(t))).astype(np.int64)
