"""The rigid-body law with the gyro's bias as an unknown, so that many windows can share one."""

import numpy as np

from s2s_host._reference.names import limits
from s2s_host._reference.rigid import cross_matrices, orientations
from s2s_host._signals import Floats


def grams(accel: Floats, gyro: Floats, point_hz: float | Floats) -> tuple[Floats, Floats]:
    """(n, 7, 7): the products of three columns for the lever arm, three for bias, and the velocity.

    Also returns the size of the gravity that was taken out. `gyro` is (n, points, 3). `accel` and
    `point_hz` are either common to all n, or one for each.
    """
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
    fits, count = columns.shape[:2]
    line = np.linalg.qr(np.vander(np.arange(count), 2))[0]  # gravity's ramp, and the starting velocity
    flat = columns.reshape(fits, count, -1)
    system = (flat - line @ (line.T @ flat)).reshape(fits, -1, 7)
    return system.transpose(0, 2, 1) @ system / count, np.linalg.norm(gravity, axis=1)


def without_lever(gram: Floats) -> Floats:
    """(n, 4, 4): what is left once each has its own lever arm, so that a slip cannot pass for a bias."""
    own = gram[:, :3, :3] + np.eye(3) * (limits.LEVER_RIDGE_MRAD_S / 1000) ** 2
    return np.asarray(gram[:, 3:, 3:] - gram[:, 3:, :3] @ np.linalg.solve(own, gram[:, :3, 3:]))
