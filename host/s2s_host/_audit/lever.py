"""Reduces each window in which the limb turns to the few sums that a fit of the lever arm needs.

This is the rigid-body law with one gyro bias for the whole recording, as in the diagnosis of wiring.
"""

from dataclasses import dataclass, fields

import numpy as np

from s2s_host._audit.stretches import grams, spread, stretches, without_lever
from s2s_host._core.recording import Window
from s2s_host._core.signals import Floats, Signals

LEAST_SWINGS = 4
_MOST_WINDOWS = 96  # spread over the recording, which bounds the work
_LEAST_SWING_RAD_S = 0.4
_FLOOR_M_S = 0.02  # no window counts as if it fitted better than this
_BIAS_RIDGE = 0.3  # prices 1 rad/s of bias as this many m/s of residual
_SAME = np.eye(3)


@dataclass(frozen=True)
class Swings:
    """One row for each window. Vectors are in the sensor's axes."""

    start_s: Floats
    gram: Floats  # (n, 4, 4): mean products of the lever arm's three columns and the velocity
    weight: Floats  # high where one pivot explains the window
    spin: Floats  # (n, 3, 3): the mean of ω ωᵀ
    force: Floats  # (n, 3): the mean acceleration, which points up

    def __len__(self) -> int:
        return len(self.start_s)

    def __getitem__(self, rows: slice) -> "Swings":
        return Swings(*(getattr(self, field.name)[rows] for field in fields(self)))


def swings(signals: Signals, windows: list[Window]) -> Swings | None:
    """None where too few windows turn."""
    if signals.gyro is None:
        return None
    imu = Signals(signals.t, signals.accel, signals.gyro)
    found = [
        (window.start_s, stretch)
        for window in spread(windows, _MOST_WINDOWS)
        for stretch in stretches(imu, [window])
        # The spread, and not the size: a bias is no turn.
        if stretch.moving and np.sqrt(stretch.points[3:].var(1).sum()) >= _LEAST_SWING_RAD_S
    ]
    if len(found) < LEAST_SWINGS:
        return None
    count = min(stretch.points.shape[1] for _, stretch in found) // 2 * 2
    points = np.array([stretch.points[:, :count].T for _, stretch in found])
    point_hz = np.array([stretch.window.point_hz for _, stretch in found])
    accel, gyro = points[..., :3], points[..., 3:]
    for _ in range(2):  # the fit is linear only near the true bias
        gyro = gyro - _bias(grams(accel, gyro, point_hz)[0])
    gram, _ = grams(accel, gyro, point_hz)
    weight = _weights(without_lever(gram)[:, 3, 3])
    kept = [0, 1, 2, 6]
    spin = gyro.transpose(0, 2, 1) @ gyro / count
    return Swings(
        np.array([start for start, _ in found]), gram[:, kept][..., kept], weight, spin, accel.mean(1)
    )


def _weights(squares: Floats) -> Floats:
    return 1 / (np.maximum(squares, 0) + _FLOOR_M_S**2)


def _bias(gram: Floats) -> Floats:
    left = without_lever(gram)
    both = np.array([0.0, 0, 0, 1])
    for _ in range(3):
        pooled = np.average(left, 0, _weights(left @ both @ both))
        both[:3] = -np.linalg.solve(pooled[:3, :3] + _SAME * _BIAS_RIDGE**2, pooled[:3, 3])
    return -both[:3]


# Fits one lever arm to many windows, and says how well the motion determines it.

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


def fit_lever(swings: Swings) -> Lever | None:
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
