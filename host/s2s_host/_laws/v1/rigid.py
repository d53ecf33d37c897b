"""Rigid-body kinematics: does turning about a pivot explain the sensor's velocity?

A point at r from a pivot has the acceleration α × r + ω × (ω × r), and the velocity ω × r. With a the
accelerometer's reading and ω the gyro's, in steps of dt near 25 Hz:

    rotation     R[i + 1] = R[i] · exp([ω×] dt), from R[0] = I. [ω×] is the matrix for which [ω×] r = ω × r
    world_accel  f = R a, whose mean should be gravity
    velocity     v = ∫ f dt
    detrend      D removes a line, for gravity and the pivot's slow travel, and part of a parabola, for bias
    lever_arm    r minimises mean |D v - D R [ω×] r|² + ridge · |r|²
    residual     the root of that minimum, a speed

The fit is repeated with each way of wiring the gyro wrong, and none should beat the gyro as recorded.

Papers: the rotation is the strapdown update of Savage, "Strapdown inertial navigation integration algorithm
design, part 1" (1998). Seel, Raisch and Schauer, "IMU-based joint angle measurement for gait analysis"
(2014), fit lever arms to IMU readings. The ridge is from Hoerl and Kennard, "Ridge regression" (1970).

Departures: the update has no coning term. Seel et al. compare the accelerations of two sensors across a
joint. We have one sensor, so we take the pivot to move slowly, and we fit velocity, which needs no α.

On the board: `s2s/laws/rigid.py`, with the kernels of `s2s/dsp/rotation.py`.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values
from s2s_host._laws.v1 import limits

_IDENTITY = np.eye(3)
_X, _Y, _Z = _IDENTITY
# The gyro as recorded, negated, and with each pair of its axes swapped.
_WIRINGS = np.array([(_X, _Y, _Z), (-_X, -_Y, -_Z), (_Y, _X, _Z), (_Z, _Y, _X), (_X, _Z, _Y)])
_RIDGE_SHARE = 1024  # the ridge also takes this fraction of mean |ω|²
_MOST_PERCENT = 1000
_LEAST_ANGLE_RAD = 1e-12  # so that no turn at all can be divided by


@dataclass(frozen=True)
class Fit:
    """One entry for each wiring of the gyro."""

    gravity: Floats  # |mean(f)|, in m/s²
    speed: Floats  # RMS of D v, in m/s
    residual: Floats  # in m/s


def measure(points: Floats, point_hz: float, accel_rms_mm_s2: float) -> Values:
    fit = _fit(points[:3].T, points[3:].T @ _WIRINGS, point_hz)
    # The floors keep the ratios of two slight speeds from meaning anything.
    own, negated, *swapped = (1000 * fit.residual + limits.RESIDUAL_FLOOR_MM_S).tolist()
    speed = 1000 * float(fit.speed[0]) + limits.SPEED_FLOOR_MM_S
    gravity_error = abs(1000 * float(fit.gravity[0]) - limits.GRAVITY_MM_S2)
    return {
        "gravity_error_mm_s2": max(0, gravity_error - accel_rms_mm_s2 / limits.GRAVITY_SLACK),
        "residual_mm_s": own - limits.RESIDUAL_FLOOR_MM_S,
        "unexplained_permille": 1000 * own / speed,
        "negated_percent": min(_MOST_PERCENT, 100 * own / negated),
        "swapped_percent": min(_MOST_PERCENT, 100 * own / min(swapped)),
    }


def _fit(accel: Floats, gyros: Floats, point_hz: float) -> Fit:
    """`accel` is (points, 3) and `gyros` is (wirings, points, 3). Two points make one step."""
    wirings, steps, dt = len(gyros), len(accel) // 2, 2 / point_hz
    # a and ω within each step, and the turn ω dt from the middle of one step to that of the next.
    body_accel = (accel[::2] + accel[1::2]) / 2
    rate = (gyros[:, ::2] + gyros[:, 1::2]) / 2
    turn = (gyros[:, 1:-1:2] + gyros[:, 2::2]) * (dt / 2)

    # R[i + 1] = R[i] · exp([ω×] dt)
    rotation = orientations(turn)
    # f = R a
    world_accel = rotation @ body_accel[..., None]
    # v = ∫ f dt, up to the middle of each step
    velocity = (world_accel.cumsum(1) - world_accel / 2) * dt
    # y = D v and X = D R [ω×], with one row for each axis at each step
    detrend = detrender(steps)
    y = (detrend @ velocity.reshape(wirings, steps, -1)).reshape(wirings, -1, 1)
    x = (detrend @ (rotation @ cross_matrices(rate)).reshape(wirings, steps, -1)).reshape(wirings, -1, 3)
    xx, xy, yy = x.swapaxes(1, 2) @ x / steps, x.swapaxes(1, 2) @ y / steps, (y * y).sum((1, 2)) / steps
    # r = (XᵀX + ridge · I)⁻¹ Xᵀy
    ridge = (limits.LEVER_RIDGE_MRAD_S / 1000) ** 2 + (rate * rate).sum((1, 2)) / steps / _RIDGE_SHARE
    lever_arm = np.linalg.solve(xx + ridge[:, None, None] * _IDENTITY, xy)
    # residual² = |y - X r|² + ridge · |r|² = yᵀy - rᵀXᵀy
    residual = np.sqrt(np.maximum(yy - (lever_arm * xy).sum((1, 2)), 0))

    gravity = np.linalg.norm(world_accel.sum(1)[..., 0], axis=1) / steps
    return Fit(gravity, np.sqrt(yy), residual)


def orientations(turns: Floats) -> Floats:
    """The rotation R: (series, n + 1, 3, 3) matrices, from (series, n, 3) turns ω dt."""
    # The axes of a vector or matrix come first here, so that numpy runs along the steps and series.
    turn = np.concatenate((np.zeros((3, 1, len(turns))), turns.T), axis=1)  # R[0] is no turn at all
    rotation = _rodrigues(turn)
    # R[i] is the product of the turns up to i. Each pass doubles how many turns each product spans, which is
    # far faster than a loop over the steps (Hillis and Steele, "Data parallel algorithms", 1986).
    span = 1
    while span < turn.shape[1]:
        earlier, later = rotation[:, :, :-span], rotation[:, :, span:]
        rotation[:, :, span:] = np.einsum("ij...,jk...->ik...", earlier, later)
        span *= 2
    return np.ascontiguousarray(rotation.transpose(3, 2, 0, 1))


def _rodrigues(turn: Floats) -> Floats:
    """exp([turn×]): (3, 3, ...) matrices, from (3, ...) turns by an angle θ about a unit vector u."""
    angle = np.sqrt((turn * turn).sum(0)) + _LEAST_ANGLE_RAD
    axis, cos = turn / angle, np.cos(angle)
    x, y, z = axis * np.sin(angle)
    # cos θ · I + sin θ · [u×] + (1 - cos θ) · u uᵀ
    return np.asarray(
        np.array([[cos, -z, y], [z, cos, -x], [-y, x, cos]]) + axis[:, None] * ((1 - cos) * axis)
    )


def cross_matrices(vectors: Floats) -> Floats:
    """[v×] for each vector v on the last axis."""
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    matrices = np.zeros((*vectors.shape, 3))
    matrices[..., 0, 1], matrices[..., 0, 2] = -z, y
    matrices[..., 1, 0], matrices[..., 1, 2] = z, -x
    matrices[..., 2, 0], matrices[..., 2, 1] = -y, x
    return matrices


@lru_cache(maxsize=16)
def detrender(steps: int) -> Floats:
    """The matrix D, which detrends a signal of this many steps."""
    # A constant, a ramp and a parabola, as orthonormal columns.
    trends = np.linalg.qr(np.vander(np.linspace(-1, 1, steps), 3, increasing=True))[0]
    removed = np.diag((1, 1, 1 - limits.BEND_KEPT_EIGHTHS / 8))
    return np.asarray(np.eye(steps) - trends @ removed @ trends.T)
