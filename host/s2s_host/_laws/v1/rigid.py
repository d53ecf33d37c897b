"""Rigid-body kinematics: does turning about a pivot explain the sensor's velocity?

In the world's frame, the integral of R·a is gravity's ramp, the pivot's slow velocity and R (ω x r).
The lever arm r is fitted with the gyro as recorded, and with each way of wiring it wrong.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values
from s2s_host._laws.v1 import limits

_SAME = np.eye(3)
_WIRINGS = np.array([_SAME, -_SAME, _SAME[[1, 0, 2]], _SAME[[2, 1, 0]], _SAME[[0, 2, 1]]])
_CROSS = np.cross(_SAME[:, None], _SAME).transpose(0, 2, 1).reshape(3, 9)  # w @ _CROSS is the matrix of w x


@dataclass(frozen=True)
class Fit:
    """One entry per version of the gyro."""

    gravity: Floats  # length of the mean rotated acceleration, m/s²
    speed: Floats  # RMS of the velocity to be explained, m/s
    residual: Floats  # RMS of what rotation leaves of it, m/s
    lever: Floats  # (versions, 3), m


@lru_cache(maxsize=16)
def detrender(count: int) -> Floats:
    """Removes a line, which is gravity, and part of a parabola, which is gyro bias."""
    basis = np.linalg.qr(np.vander(np.linspace(-1, 1, count), 3, increasing=True))[0]
    return np.asarray(np.eye(count) - basis * (1, 1, 1 - limits.BEND_KEPT_EIGHTHS / 8) @ basis.T)


def cross_matrices(vectors: Floats) -> Floats:
    return (vectors @ _CROSS).reshape(*vectors.shape, 3)


def _matrix_terms() -> Floats:
    """R = (w² - v·v) I + 2 v vᵀ + 2 w [v x], as weights on the 16 products of a quaternion's parts (w, v)."""
    terms = np.zeros((4, 4, 3, 3))
    terms[0, 0] = _SAME
    terms[1:, 1:] = 2 * np.einsum("ik,jl->ijkl", _SAME, _SAME) - np.multiply.outer(_SAME, _SAME)
    terms[0, 1:] = 2 * cross_matrices(_SAME)
    return terms.reshape(16, 9)


_MATRIX_TERMS = _matrix_terms()


def orientations(turns: Floats) -> Floats:
    """Chain (versions, n, 3) rotation vectors into (versions, n + 1, 3, 3) matrices, from the identity."""
    versions, count = len(turns), turns.shape[1] + 1
    vectors = np.zeros((3, count, versions))
    vectors[:, 1:] = turns.T
    angle = np.sqrt((vectors * vectors).sum(0)) + 1e-12
    x, y, z = vectors * (np.sin(angle / 2) / angle)
    # A quaternion is a + b j with complex a and b, which numpy multiplies far faster than small matrices.
    a, b = np.cos(angle / 2) + 1j * x, y + 1j * z
    reach = 1
    while reach < count:
        a0, b0, a1, b1 = a[:-reach], b[:-reach], a[reach:], b[reach:]
        a[reach:], b[reach:] = a0 * a1 - b0 * b1.conj(), a0 * b1 + b0 * a1.conj()
        reach *= 2
    parts = np.array((a.real.T, a.imag.T, b.real.T, b.imag.T)).reshape(4, -1)
    products = (parts[:, None] * parts).reshape(16, -1)
    return np.asarray(products.T @ _MATRIX_TERMS).reshape(versions, count, 3, 3)


def fit(accel: Floats, gyros: Floats, point_hz: float) -> Fit:
    """Fit at half the rate of the points: `accel` is (points, 3) and `gyros` is (versions, points, 3)."""
    versions, count = len(gyros), len(accel) // 2
    rotation = orientations((gyros[:, 1:-1:2] + gyros[:, 2::2]) / point_hz)
    columns = np.empty((versions, count, 3, 4))
    spins = (gyros[:, ::2] + gyros[:, 1::2]) / 2
    columns[..., :3] = cross_matrices(spins)
    columns[..., 3] = (accel[::2] + accel[1::2]) / 2
    columns = rotation @ columns
    force = columns[..., 3].copy()
    total = force.cumsum(1)
    gravity = total[:, -1] / count
    columns[..., 3] = (total - force / 2) * (2 / point_hz)
    system = (detrender(count) @ columns.reshape(versions, count, 12)).reshape(versions, -1, 4)
    gram = system.transpose(0, 2, 1) @ system / count
    ridge = (limits.LEVER_RIDGE_MRAD_S / 1000) ** 2 + (spins * spins).sum((1, 2)) / count / 1024
    lever = np.linalg.solve(gram[:, :3, :3] + ridge[:, None, None] * _SAME, gram[:, :3, 3:])[..., 0]
    left = np.maximum(gram[:, 3, 3] - (lever * gram[:, 3, :3]).sum(1), 0)
    return Fit(np.sqrt((gravity * gravity).sum(1)), np.sqrt(gram[:, 3, 3]), np.sqrt(left), lever)


def measure(points: Floats, point_hz: float, accel_rms_mm_s2: float) -> Values:
    result = fit(points[:3].T, points[3:].T @ _WIRINGS, point_hz)
    own, negated, *swapped = (1000 * result.residual + limits.RESIDUAL_FLOOR_MM_S).tolist()
    error = abs(1000 * float(result.gravity[0]) - limits.GRAVITY_MM_S2)
    return {
        "gravity_error_mm_s2": max(0, error - accel_rms_mm_s2 / limits.GRAVITY_SLACK),
        "residual_mm_s": own - limits.RESIDUAL_FLOOR_MM_S,
        "unexplained_permille": 1000 * own / (1000 * float(result.speed[0]) + limits.SPEED_FLOOR_MM_S),
        "negated_percent": min(1000, 100 * own / negated),
        "swapped_percent": min(1000, 100 * own / min(swapped)),
    }
