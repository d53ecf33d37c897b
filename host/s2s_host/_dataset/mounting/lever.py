"""Fits one lever arm to many windows, and says how well the motion determines it."""

from dataclasses import dataclass

import numpy as np

from s2s_host._dataset.mounting.swings import Swings
from s2s_host._signals import Floats

_MOST_BLOCKS = 12
# A direction counts when the limb turns across it this fast, and not merely as the wobble of a hinge.
_LEAST_RATE_RAD_S = 0.2
_LEAST_SHARE = 0.05
_MOST_ERROR_M = 0.05
_LEAST_EXPLAINED = 0.5  # below this there is no pivot to speak of
# An accelerometer's offset and scale are the same in every window, so no resampling shows them.
_FLOOR_M, _FLOOR_SHARE = 0.002, 0.01


@dataclass(frozen=True)
class Lever:
    """From the pivot to the sensor, with the motion that it was seen in. All in the sensor's axes."""

    arm_m: Floats  # has no part along `blind`
    covariance: Floats  # (3, 3) m²
    blind: Floats  # (0 to 2, 3): unit vectors along which the motion says nothing
    explained: float  # the share of the velocity's variance
    windows: int
    spin: Floats  # (3, 3): the mean of ω ωᵀ
    up: Floats  # the mean acceleration, m/s²

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm(self.arm_m))

    def error_m(self, along: Floats) -> float:
        """The standard error in this direction."""
        return float(np.sqrt(along @ self.covariance @ along / (along @ along + 1e-18)))


def fit(swings: Swings) -> Lever | None:
    """None where no pivot explains the motion, or no direction is determined."""
    weighted = swings.gram * (swings.weight / swings.weight.sum())[:, None, None]
    pooled = weighted.sum(0)
    squares, axes = np.linalg.eigh(pooled[:3, :3])
    seen = axes[:, squares >= max(_LEAST_RATE_RAD_S**2, _LEAST_SHARE * squares[-1])]
    if not seen.size:
        return None
    # The jackknife leaves out runs of windows, since neighbours share an activity and so an error.
    blocks = min(len(swings), _MOST_BLOCKS)
    rests = pooled - np.add.reduceat(weighted, np.arange(blocks) * len(swings) // blocks)
    grams = np.concatenate((pooled[None], rests))
    normal = seen.T @ grams[:, :3, :3] @ seen + 1e-9 * np.eye(seen.shape[1])
    solved = np.linalg.solve(normal, seen.T @ grams[:, :3, 3:])[..., 0]
    whole, scatter = solved[0], solved[1:] - solved[1:].mean(0)
    explained = float(seen @ whole @ pooled[:3, 3] / max(pooled[3, 3], 1e-12))
    variances, turn = np.linalg.eigh(scatter.T @ scatter * (blocks - 1) / blocks)
    sure = variances <= _MOST_ERROR_M**2
    if explained < _LEAST_EXPLAINED or not sure.any():
        return None
    known = seen @ turn[:, sure]
    arm_m = known @ known.T @ seen @ whole
    floor = _FLOOR_M**2 + _FLOOR_SHARE**2 * (arm_m @ arm_m)
    covariance = known * (variances[sure] + floor) @ known.T
    blind = np.linalg.svd(known)[0].T[known.shape[1] :]
    return Lever(arm_m, covariance, blind, explained, len(swings), swings.spin.mean(0), swings.force.mean(0))
