"""How badly a gyro explains an accelerometer: the rigid-body law, with one bias for many windows.

A single window must allow any bias, which hides much of what a wrong axis would show.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from s2s_host._audit.stretches import Stretch
from s2s_host._core.signals import GRAVITY, Floats
from s2s_host._laws.v1 import limits
from s2s_host._laws.v1.rigid import cross_matrices, orientations

_BIAS_RIDGE = 1.0  # prices 1 rad/s of bias as this many m/s of residual
_GRAVITY_SLACK = 0.2  # m/s², for calibration. Each m/s² beyond it counts as 1 m/s of residual
_SWING_RAD_S = 5  # a usual swing's frequency, which gives a position the size of a velocity
_FLOOR = (limits.RESIDUAL_FLOOR_MM_S / 1000) ** 2


@dataclass(frozen=True)
class Misfit:
    """Of some stretches, each with several versions of its gyro. The arrays are (stretches, versions)."""

    squares: Floats  # the mean square of the speed that rotation leaves unexplained, in m²/s²
    gravity: Floats  # the length of the mean acceleration, once it is turned by the gyro
    bias: Floats  # (versions, 3)

    def logs(self, gravity: float = GRAVITY) -> Floats:
        """The logarithm of the residual, which a gravity other than the given one adds to."""
        error = np.maximum(np.abs(np.median(self.gravity, axis=0) - gravity) - _GRAVITY_SLACK, 0)
        return np.asarray(np.log(self.squares + error**2 + _FLOOR) / 2)


def misfit(stretches: list[Stretch], matrices: Floats) -> Misfit:
    """With the gyro multiplied by each of the (versions, 3, 3) matrices.

    The residual is taken of the velocity and of the position, and the two are averaged. The position favours
    slow changes of tilt over the jolts of each step, which the pivot's own travel causes.
    """
    by_velocity, by_position, gravities = [], [], []
    for one in stretches:
        point_hz = one.window.point_hz
        columns, gravity = _columns(
            one.points[:3].T, one.points[3:].T @ matrices.transpose(0, 2, 1), point_hz
        )
        by_velocity.append(without_lever(_products(columns, degree=1)))
        by_position.append(
            without_lever(_products(columns.cumsum(1) * (2 / point_hz * _SWING_RAD_S), degree=3))
        )
        gravities.append(gravity)
    (of_velocity, bias), (of_position, _) = _with_one_bias(by_velocity), _with_one_bias(by_position)
    return Misfit(np.sqrt(of_velocity * of_position), np.array(gravities), bias)


def _with_one_bias(stretches: list[Floats]) -> tuple[Floats, Floats]:
    """Each stretch's mean square residual at the bias that suits them all, and that bias."""
    left = np.array(stretches)
    squares = left[..., 3, 3]
    for _ in range(3):  # weighted, so that one violent window does not set the bias
        weights = 1 / (np.maximum(squares, 0) + _FLOOR)
        pooled = np.einsum("wv,wvij->vij", weights / weights.sum(0), left)
        bias = np.linalg.solve(pooled[:, :3, :3] + np.eye(3) * _BIAS_RIDGE**2, pooled[:, :3, 3:])[..., 0]
        both = np.column_stack((-bias, np.ones(len(bias))))
        squares = np.einsum("vi,wvij,vj->wv", both, left, both) + _BIAS_RIDGE**2 * (bias * bias).sum(1)
    return np.maximum(squares, 0), bias


def grams(accel: Floats, gyro: Floats, point_hz: float | Floats) -> tuple[Floats, Floats]:
    """(n, 7, 7): the products of three columns for the lever arm, three for bias, and the velocity.

    Also returns the size of the gravity that was taken out. `gyro` is (n, points, 3). `accel` and
    `point_hz` are either common to all n, or one for each.
    """
    columns, gravity = _columns(accel, gyro, point_hz)
    return _products(columns, degree=1), gravity  # a line holds gravity's ramp, and the starting velocity


def _columns(accel: Floats, gyro: Floats, point_hz: float | Floats) -> tuple[Floats, Floats]:
    step_s = 2 / np.reshape(point_hz, (-1, 1, 1))
    rotation = orientations((gyro[:, 1:-1:2] + gyro[:, 2::2]) * (step_s / 2))
    force = rotation @ ((accel[..., ::2, :] + accel[..., 1::2, :]) / 2)[..., None]
    gravity = force.mean(1)[..., 0]
    # A bias tilts the frame by its integral, and so leaks gravity into the acceleration.
    tilt = rotation.cumsum(1) * step_s[..., None]
    leak = -cross_matrices(gravity)[:, None] @ (tilt - tilt.mean(1, keepdims=True))
    rates = np.concatenate((leak, force), axis=3)
    lever = rotation @ cross_matrices((gyro[:, ::2] + gyro[:, 1::2]) / 2)
    columns = np.concatenate((lever, (rates.cumsum(1) - rates / 2) * step_s[..., None]), axis=3)
    return columns, np.linalg.norm(gravity, axis=1)


def _products(columns: Floats, degree: int) -> Floats:
    """Of the columns with each other, once a polynomial trend is taken out of each."""
    fits, count = columns.shape[:2]
    trend, flat = _trend(count, degree), columns.reshape(fits, count, -1)
    system = (flat - trend @ (trend.T @ flat)).reshape(fits, -1, 7)
    return np.asarray(system.transpose(0, 2, 1) @ system / count)


@lru_cache(maxsize=64)
def _trend(count: int, degree: int) -> Floats:
    return np.asarray(np.linalg.qr(np.vander(np.linspace(-1, 1, count), degree + 1))[0])


def without_lever(gram: Floats) -> Floats:
    """(n, 4, 4): what is left once each has its own lever arm, so that a slip cannot pass for a bias."""
    own = gram[:, :3, :3] + np.eye(3) * (limits.LEVER_RIDGE_MRAD_S / 1000) ** 2
    return np.asarray(gram[:, 3:, 3:] - gram[:, 3:, :3] @ np.linalg.solve(own, gram[:, :3, 3:]))
