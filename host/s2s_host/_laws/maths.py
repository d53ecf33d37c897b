"""Small array operations that several laws use. Time runs along the last axis.

Released laws are built on these, so what they compute may not change.
"""

import math
from dataclasses import dataclass

import numpy as np

from s2s_host._core.signals import Floats

Values = dict[str, float]

SLOPE_DELAY = 2  # points that `slope` takes off each end
_SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16
_LEAST_WIDTH = 1e-9  # so that an empty bin's can be divided by


@dataclass(frozen=True)
class Choice:
    """A measurement that picks the best of several candidates, such as a lag or a peak."""

    candidates: Floats
    scores: Floats  # from -1 to 1

    @property
    def best(self) -> float:
        return float(self.candidates[self.scores.argmax()])


def centred(rows: Floats) -> Floats:
    return np.asarray(rows - rows.sum(-1, keepdims=True) / rows.shape[-1])


def rms(rows: Floats) -> float:
    """Of the vector that the rows form."""
    return math.sqrt(np.vdot(rows, rows) / rows.shape[-1])


def length(rows: Floats) -> Floats:
    """Of the vector that the rows form, at each time."""
    return np.asarray(np.sqrt(np.einsum("...ij,...ij->...j", rows, rows)))


def peak_at(curve: Floats, index: int) -> float:
    """Between the points, by a parabola through the three around `index`."""
    if not 0 < index < len(curve) - 1:
        return float(index)
    before, here, after = curve[index - 1 : index + 2]
    bend = before - 2 * here + after
    return float(index + np.clip((before - after) / (2 * bend), -0.5, 0.5)) if bend else float(index)


def slope(rows: Floats) -> Floats:
    """The change per point by the filter [-1 -2 0 2 1] / 8, which falls to half at 10 Hz of 50."""
    return (rows[..., 4:] - rows[..., :-4] + 2 * (rows[..., 3:-1] - rows[..., 1:-3])) / 8


def rise(envelope: Floats, gap: int) -> Floats:
    """The change over `gap` points after smoothing. Onsets time a burst far better than plateaus do."""
    smoothed = np.correlate(envelope, _SMOOTHING)
    return centred(smoothed[gap:] - smoothed[:-gap])


def rise_shortens_by(gap: int) -> int:
    return gap + len(_SMOOTHING) - 1


def fine_detail(rows: Floats) -> Floats:
    """The filter [1 -1 -1 1], which passes about 7 to 22 Hz at 50 Hz and shortens by three points."""
    return rows[..., 3:] - rows[..., 2:-1] - rows[..., 1:-2] + rows[..., :-3]


def bin_means(rows: Floats, edges: Floats) -> Floats:
    """The mean between each pair of edges, which may fall inside samples."""
    whole = np.minimum(edges.astype(int), rows.shape[1] - 1)
    # The integral up to an edge is the sum through its sample, less the part of that sample past the edge.
    totals = rows.cumsum(1).take(whole, 1) + rows.take(whole, 1) * (edges - whole - 1)
    return np.asarray((totals[:, 1:] - totals[:, :-1]) / np.maximum(edges[1:] - edges[:-1], _LEAST_WIDTH))


def resample(rows: Floats, points: int) -> Floats:
    """Average down to `points`, or interpolate up to it."""
    count = rows.shape[1]
    if count % points == 0:
        block = count // points
        if block == 1:
            return rows
        return np.asarray(rows.reshape(len(rows), points, block) @ np.full(block, 1 / block))
    if count > points:
        return bin_means(rows, np.arange(points + 1) * (count / points))
    at = (np.arange(points) + 0.5) * (count / points) - 0.5
    return np.array([np.interp(at, np.arange(count), row) for row in rows])
