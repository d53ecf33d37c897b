"""What stepping adds: one rhythm for the whole body, and a jolt that runs up from the foot."""

from dataclasses import dataclass

import numpy as np

from s2s_host._dataset.chain.body import HZ, smoothed
from s2s_host._reference.maths import peak_at
from s2s_host._signals import Floats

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
