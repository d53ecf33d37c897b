"""Whether two sets of readings differ by more than their scatter, and by enough to matter."""

import numpy as np

from s2s_host._dataset.drift.readings import Fit, Readings, Rest, pooled
from s2s_host._signals import GRAVITY, Floats

SIGMAS = 5.0
_LEAST_READINGS = 3  # on each side
_LEAST_AT_REST_RAD_S = np.radians(0.3)
# In motion, errors of scale and alignment pass for bias, and change with the activity.
_LEAST_IN_MOTION_RAD_S = np.radians(1.5)
_LEAST_GRAVITY_M_S2 = 0.005 * GRAVITY
_SAME_POSE_RAD = np.radians(5)
_POSE_M_S2_PER_RAD = 0.15 * GRAVITY  # how fast an uncalibrated sensor's reading may change with its pose
_MOST_POSES = 24


def _median(values: Floats) -> tuple[Floats, Floats]:
    """With its variance. At most 16 readings count, since the errors of a long rest are not independent."""
    middle = np.median(values, axis=0)
    sigma = 1.4826 * np.median(np.abs(values - middle), axis=0)
    return middle, np.pi / 2 * sigma**2 / min(len(values) - 1, 16)


def _rest_gyros(readings: Readings) -> Floats:
    return np.array([rest.gyro for rest in readings.rests if rest.gyro is not None])


def gyro_bias(readings: Readings) -> Floats | None:
    """In rad/s: at rest where there is rest, or else from the rigid-body fit."""
    if len(gyros := _rest_gyros(readings)) >= _LEAST_READINGS:
        return _median(gyros)[0]
    return pooled(readings.fits)[0] if len(readings.fits) >= _LEAST_READINGS else None


def gyro_change(before: Readings, after: Readings) -> tuple[Floats, str] | None:
    """A significant change of bias in rad/s, and how it was measured."""
    gyros = _rest_gyros(before), _rest_gyros(after)
    if min(map(len, gyros)) >= _LEAST_READINGS:
        (old, old_variance), (new, new_variance) = map(_median, gyros)
        bar = np.maximum(SIGMAS * np.sqrt(old_variance + new_variance), _LEAST_AT_REST_RAD_S)
        return (new - old, "at rest") if np.any(np.abs(new - old) > bar) else None
    if min(len(before.fits), len(after.fits)) < _LEAST_READINGS:
        return None
    change = _fitted_change(before.fits, after.fits)
    return None if change is None else (change, "by the rigid-body fit")


def _fitted_change(before: list[Fit], after: list[Fit]) -> Floats | None:
    (old, old_weight), (new, new_weight) = pooled(before), pooled(after)
    scatter = sum(
        (fit.bias - mean) @ fit.weight @ (fit.bias - mean)
        for fits, mean in ((before, old), (after, new))
        for fit in fits
    ) / (3 * (len(before) + len(after) - 2))
    variances, axes = np.linalg.eigh(scatter * (np.linalg.inv(old_weight) + np.linalg.inv(new_weight)))
    # A bias about the vertical hardly shows, so each principal direction is judged by its own error.
    along, errors = (new - old) @ axes, np.sqrt(np.maximum(variances, 1e-12))
    shown = np.abs(along) > 2 * errors
    change = np.asarray(axes @ (along * shown))
    significant = np.linalg.norm(along / errors) > SIGMAS + 1  # one more, for three directions at once
    return change if significant and np.linalg.norm(change) > _LEAST_IN_MOTION_RAD_S else None


def _directions(accels: Floats) -> Floats:
    return np.asarray(accels / np.linalg.norm(accels, axis=-1, keepdims=True))


def in_pose(rests: list[Rest], pose: Floats) -> Floats:
    """(n, 3): the accelerations of the rests whose gravity points this way."""
    accels = np.array([rest.accel for rest in rests]).reshape(-1, 3)
    return np.asarray(accels[_directions(accels) @ pose > np.cos(_SAME_POSE_RAD)])


def poses(rests: list[Rest]) -> list[Floats]:
    """The distinct directions of gravity, the commonest first."""
    left = _directions(np.array([rest.accel for rest in rests]).reshape(-1, 3))
    found: list[Floats] = []
    while len(left) and len(found) < _MOST_POSES:
        probes = left[:: len(left) // 200 + 1]
        near = probes @ left.T > np.cos(_SAME_POSE_RAD)
        members = near[near.sum(1).argmax()]
        found.append(_directions(left[members].mean(0)))
        left = left[~members]
    return found


def gravity_change(before: Readings, after: Readings) -> float | None:
    """The largest significant change, in m/s², of what gravity reads in a pose that both hold."""
    changes = []
    for pose in poses(before.rests):
        sides = in_pose(before.rests, pose), in_pose(after.rests, pose)
        if min(map(len, sides)) < _LEAST_READINGS:
            continue
        (old, old_variance), (new, new_variance) = (_median(np.linalg.norm(s, axis=1)) for s in sides)
        turn_rad = np.linalg.norm(np.subtract(*(_directions(np.median(side, axis=0)) for side in sides)))
        bar = max(SIGMAS * float(np.sqrt(old_variance + new_variance)), _LEAST_GRAVITY_M_S2)
        if abs(new - old) > bar + _POSE_M_S2_PER_RAD * turn_rad:
            changes.append(float(new - old))
    return max(changes, key=abs, default=None)


def share_a_pose(one: Readings, other: Readings) -> bool:
    return any(
        min(len(in_pose(side.rests, pose)) for side in (one, other)) >= _LEAST_READINGS
        for pose in poses(one.rests)
    )
