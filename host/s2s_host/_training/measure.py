"""The reference's motion and rigid-body measurements, batched and differentiable, under the same names.

Tensors are (windows, time, axes). `_reference/motion.py` and `_reference/rigid.py` explain the formulas.
"""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from s2s_host._reference.names import limits
from s2s_host._reference.rigid import detrender
from s2s_host._reference.window import from_signals
from s2s_host._signals import Floats, Signals

Values = dict[str, Tensor]

_TINY = 1e-12  # under a square root, whose slope at zero is infinite
_SWAPS = ([1, 0, 2], [2, 1, 0], [0, 2, 1])


def to_points(imu: Tensor, rate_hz: float) -> tuple[Tensor, float]:
    """The samples as points near 50 Hz, and the points' rate."""
    weights = _point_weights(imu.shape[1], rate_hz)
    return imu.new_tensor(weights) @ imu, rate_hz * len(weights) / imu.shape[1]


@lru_cache(maxsize=16)
def _point_weights(count: int, rate_hz: float) -> Floats:
    """Each point is the mean over a box. One sample wide, that is linear interpolation."""
    points = from_signals(Signals(np.arange(count) / rate_hz, np.zeros((count, 3)), None)).points
    centres, reach = (np.arange(points)[:, None] + 0.5) * count / points, max(1, count / points) / 2
    starts = np.arange(count)
    overlaps = (np.minimum(centres + reach, starts + 1) - np.maximum(centres - reach, starts)).clip(0)
    return np.asarray(overlaps / overlaps.sum(1, keepdims=True))


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + _TINY).sqrt()


def _rms(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1).mean(-1) + _TINY).sqrt()


def jerks(points: Tensor, point_hz: float) -> Tensor:
    """In m/s³ and rising order, up to the 95th percentile, which is the last."""
    accel = points[..., :3]
    slope = (accel[:, 4:] - accel[:, :-4] + 2 * (accel[:, 3:-1] - accel[:, 1:-3])) / 8
    count = slope.shape[1]
    return _length(slope).sort().values[:, : count - count // 20] * point_hz


def motion(points: Tensor) -> Values:
    accel, varying = points[..., :3], points - points.mean(1, keepdim=True)
    accel_rms, gyro_rms = _rms(varying[..., :3]), _rms(varying[..., 3:])
    force = _length(accel)[..., None]
    return {
        "accel_rms_mm_s2": 1000 * accel_rms,
        "gyro_rms_mrad_s": 1000 * gyro_rms,
        "motion_permille": 1000 * (gyro_rms + accel_rms / 4),
        "bounce_mm_s2": 1000 * _rms(force - force.mean(1, keepdim=True)),
        "pace_permille": 1000 * _rms(accel.diff(dim=1)) / (accel_rms + 0.1),
    }


def rigid(points: Tensor, point_hz: float, accel_rms_mm_s2: Tensor) -> Values:
    gyro = points[..., 3:]
    wirings = torch.stack([gyro, -gyro, *(gyro[..., order] for order in _SWAPS)])
    gravity, speed, residual = _fit(points[..., :3], wirings, point_hz)
    floored = 1000 * residual + limits.RESIDUAL_FLOOR_MM_S
    error = (1000 * gravity[0] - limits.GRAVITY_MM_S2).abs()
    return {
        "gravity_error_mm_s2": (error - accel_rms_mm_s2 / limits.GRAVITY_SLACK).clamp(min=0),
        "residual_mm_s": 1000 * residual[0],
        "unexplained_permille": 1000 * floored[0] / (1000 * speed[0] + limits.SPEED_FLOOR_MM_S),
        # The reference caps these two at 1000, which would leave the worst windows no gradient.
        "negated_percent": 100 * floored[0] / floored[1],
        "swapped_percent": 100 * floored[0] / floored[2:].amin(0),
    }


def _cross_matrices(vectors: Tensor) -> Tensor:
    x, y, z = vectors.unbind(-1)
    zero = torch.zeros_like(x)
    return torch.stack((zero, -z, y, z, zero, -x, -y, x, zero), -1).reshape(*vectors.shape, 3)


def _orientations(turns: Tensor) -> Tensor:
    """Chain (..., n, 3) rotation vectors into (..., n + 1, 3, 3) matrices, from the identity."""
    turns = torch.nn.functional.pad(turns, (0, 0, 1, 0))
    half = _length(turns)[..., None, None] / 2
    cross = _cross_matrices(turns) * (half.sin() / half)
    rotations = turns.new_ones(3).diag() + half.cos() * cross + cross @ cross / 2  # Rodrigues's formula
    reach = 1
    while reach < turns.shape[-2]:
        joined = rotations[..., :-reach, :, :] @ rotations[..., reach:, :, :]
        rotations = torch.cat((rotations[..., :reach, :, :], joined), -3)
        reach *= 2
    return rotations


def _fit(accel: Tensor, gyros: Tensor, point_hz: float) -> tuple[Tensor, Tensor, Tensor]:
    """Gravity, speed and residual, each (wirings, windows), from gyros of (wirings, windows, time, 3)."""
    count = accel.shape[1] // 2
    rotation = _orientations((gyros[:, :, 1:-1:2] + gyros[:, :, 2::2]) / point_hz)
    spins = (gyros[:, :, ::2] + gyros[:, :, 1::2]) / 2
    force = (rotation @ ((accel[:, ::2] + accel[:, 1::2]) / 2)[..., None])[..., 0]
    detrend = accel.new_tensor(detrender(count))
    velocity = (detrend @ ((force.cumsum(2) - force / 2) * (2 / point_hz))).flatten(2)[..., None]
    system = (detrend @ (rotation @ _cross_matrices(spins)).flatten(3)).reshape(*velocity.shape[:3], 3)
    ridge = (limits.LEVER_RIDGE_MRAD_S / 1000) ** 2 + spins.square().sum(3).mean(2) / 1024
    gram = system.mT @ system / count + ridge[..., None, None] * accel.new_ones(3).diag()
    lever = torch.linalg.solve_ex(gram, system.mT @ velocity / count).result
    # As a sum of squares. The reference's difference of two large terms would cancel in float32.
    left = (velocity - system @ lever).square().sum((2, 3)) / count + ridge * lever.square().sum((2, 3))
    speed = velocity.square().sum((2, 3)) / count
    return _length(force.mean(2)), (speed + _TINY).sqrt(), (left + _TINY).sqrt()
