"""Reduces each window in which the limb turns to the few sums that a fit of the lever arm needs.

This is the rigid-body law with one gyro bias for the whole recording, as in the diagnosis of wiring.
"""

from dataclasses import dataclass, fields

import numpy as np

from s2s_host._dataset.diagnosis.bias import grams, without_lever
from s2s_host._dataset.diagnosis.stretches import spread, stretches
from s2s_host._dataset.model import Span
from s2s_host._signals import Floats, Signals

LEAST_SWINGS = 4
_MOST_WINDOWS = 96  # spread over the recording, which bounds the work
_LEAST_RATE_RAD_S = 0.4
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


def swings(signals: Signals, windows: list[Span]) -> Swings | None:
    """None where too few windows turn."""
    if signals.gyro is None:
        return None
    imu = Signals(signals.t, signals.accel, signals.gyro)
    found = [
        (window.start_s, stretch)
        for window in spread(windows, _MOST_WINDOWS)
        for stretch in stretches(imu, [window])
        # The spread, and not the size: a bias is no turn.
        if stretch.moving and np.sqrt(stretch.points[3:].var(1).sum()) >= _LEAST_RATE_RAD_S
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
