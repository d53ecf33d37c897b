"""How far an IMU's motion is from a camera's view of a forearm, over a few seconds.

An IMU on the forearm has the attitude R(t) and the velocity V(t). The camera should then see

    the forearm's direction   u(t) = Q R(t) b
    the wrist's velocity      v(t) = Q V(t) + a parabola in t

Here b is the forearm's direction in the IMU's axes, and Q turns the IMU's first axes into the camera's. The
parabola takes up the first velocity, gravity and the gyro's drift. None of these is known. Given Q, the best
b is a mean. Given b, the best Q solves the orthogonal Procrustes problem (Schönemann, 1966). So the two are
found in turn. Q may be a reflection, since many cameras mirror their picture.

Each equation's error is Σ|seen - felt|² / (Σ|seen|² + Σ|felt|²), about the means. It is 0 for equal motions
and about 1 for unrelated ones. The misfit is the geometric mean of the two errors.
"""

from typing import NamedTuple

import numpy as np

from s2s_host._audit.witness.tracks import STEP_S, Felt, Seen
from s2s_host._core.signals import Floats

_LEAST_S = 1.2  # in less, the unknowns can fit any motion
_ROUNDS = 3
_VELOCITY_WEIGHT = 0.5  # (s/m)², against the direction, in finding Q
_EVERY = 2  # 25 points a second are plenty for what the smoothing leaves
_TINY = 1e-12


class Fits(NamedTuple):
    """One value for each way of lining the clocks up."""

    misfit: Floats
    seconds: Floats  # that were compared. If they are 0, the rest means nothing
    seen_m_s: Floats  # the wrist's RMS speed, by the camera
    felt_m_s: Floats  # and by the IMU


def fit(seen: Seen, felt: Felt, imu_times_s: Floats) -> Fits:
    """`imu_times_s` has a row for each way of lining the clocks up, with the IMU's time at each `seen.t`."""
    seen, times_s = seen[::_EVERY], imu_times_s[:, ::_EVERY]
    is_shared = seen.is_known & (felt.t[0] <= times_s) & (times_s <= felt.t[-1])
    count = np.maximum(is_shared.sum(axis=1), 1)
    weight = is_shared[..., None].astype(float)  # (ways, points, 1)
    attitude = _at(times_s, felt.t, felt.attitude) * weight[..., None]
    direction = seen.direction * weight
    parabolas = np.vander(seen.t - seen.t.mean(), 3) * weight
    coefficients = np.linalg.solve(
        _transposed(parabolas) @ parabolas + 1e-9 * np.eye(3), _transposed(parabolas)
    )
    seen_velocity, felt_velocity = (
        rows * weight - parabolas @ (coefficients @ rows)
        for rows in (seen.velocity, _at(times_s, felt.t, felt.velocity))
    )
    into_camera, forearm = _mounting(direction, attitude, _transposed(seen_velocity) @ felt_velocity)
    felt_direction = np.einsum("wnij,wj->wni", attitude, forearm) @ _transposed(into_camera)
    spreads = [
        _energy(rows - weight * rows.sum(axis=1, keepdims=True) / count[:, None, None])
        for rows in (direction, felt_direction)
    ]
    speeds = [_energy(rows) for rows in (seen_velocity, felt_velocity)]
    direction_error = _energy(direction - felt_direction) / (sum(spreads) + _TINY)
    velocity_error = _energy(seen_velocity - felt_velocity @ _transposed(into_camera)) / (sum(speeds) + _TINY)
    misfit = np.clip(np.sqrt(direction_error * velocity_error), _TINY, 1)
    seconds = count * _EVERY * STEP_S
    return Fits(misfit, np.where(seconds >= _LEAST_S, seconds, 0), *np.sqrt(speeds / count))


def _mounting(direction: Floats, attitude: Floats, velocity_products: Floats) -> tuple[Floats, Floats]:
    """The Q and the b that make Σ u·(Q R b) + weight × Σ v·(Q V) the largest."""
    ways, points = direction.shape[:2]
    products = (_transposed(direction) @ attitude.reshape(ways, points, 9)).reshape(ways, 3, 3, 3)  # Σ uᵢ Rⱼₖ
    into_camera = _nearest_orthogonal(velocity_products)  # a start that needs no b
    for _ in range(_ROUNDS):
        forearm = np.einsum("wijk,wij->wk", products, into_camera)
        forearm /= np.linalg.norm(forearm, axis=1, keepdims=True) + _TINY
        pull = np.einsum("wijk,wk->wij", products, forearm) + _VELOCITY_WEIGHT * velocity_products
        into_camera = _nearest_orthogonal(pull)
    return into_camera, forearm


def _transposed(matrices: Floats) -> Floats:
    return matrices.swapaxes(1, 2)


def _nearest_orthogonal(matrices: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrices)
    nearest: Floats = left @ right
    return nearest


def _at(times_s: Floats, grid: Floats, values: Floats) -> Floats:
    """Linear interpolation of values on an even grid."""
    place = np.clip((times_s - grid[0]) / STEP_S, 0, len(grid) - 1.001)
    before = place.astype(int)
    share = (place - before).reshape(*place.shape, *[1] * (values.ndim - 1))
    between: Floats = values[before] + share * np.diff(values, axis=0)[before]
    return between


def _energy(rows: Floats) -> Floats:
    energy: Floats = np.einsum("wni,wni->w", rows, rows)
    return energy
