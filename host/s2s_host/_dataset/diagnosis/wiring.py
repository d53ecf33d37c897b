"""Finds the axes and the scale with which the gyro best explains the accelerometer.

This is the rigid-body law with one bias for the whole recording. A single window must allow any bias,
which hides much of what a wrong axis would show.
"""

from itertools import permutations, product

import numpy as np

from s2s_host._dataset.diagnosis.stretches import Stretch, spread
from s2s_host._dataset.model import Finding
from s2s_host._reference.names import limits
from s2s_host._reference.rigid import cross_matrices, orientations
from s2s_host._signals import Floats

_SAME = np.eye(3)
_AXES = np.array(
    [
        _SAME[list(order)] * np.array(signs)[:, None]
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    ]
)
# How unlikely each is as a mistake: nothing, then one swap or some signs, then both.
_ODDNESS = np.array(
    [
        np.count_nonzero(m.diagonal() == 0) / 2 + (m.min() < 0) + (0 < np.count_nonzero(m < 0) < 3) / 2
        for m in _AXES
    ]
)
_DEGREE = np.pi / 180
_SCALES = np.array([_DEGREE, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 0.7, 1, 1.4, 2, 4, 8, 16, 1 / _DEGREE])
_WINDOWS = 16
_BIAS_RIDGE = 0.25  # prices 1 rad/s of bias as this many m/s of residual
_LEAST_GAIN = 1.3  # how many times a correction must shrink the typical residual
_ODDNESS_COST = 0.04


def _grams(stretch: Stretch, gyros: Floats) -> Floats:
    """For each version of the gyro, the products of three columns for bias and the velocity.

    Gravity and the lever arm have been fitted and taken out.
    """
    step_s, accel = 2 / stretch.window.point_hz, stretch.points[:3].T
    rotation = orientations((gyros[:, 1:-1:2] + gyros[:, 2::2]) * (step_s / 2))
    force = rotation @ ((accel[::2] + accel[1::2]) / 2)[..., None]
    # A bias tilts the frame by its integral, and so leaks gravity into the acceleration.
    tilt = rotation.cumsum(1) * step_s
    leak = -cross_matrices(force.mean(1)[..., 0])[:, None] @ (tilt - tilt.mean(1, keepdims=True))
    rates = np.concatenate((leak, force), axis=3)
    lever = rotation @ cross_matrices((gyros[:, ::2] + gyros[:, 1::2]) / 2)
    columns = np.concatenate((lever, (rates.cumsum(1) - rates / 2) * step_s), axis=3)
    versions, count = columns.shape[:2]
    line = np.linalg.qr(np.vander(np.arange(count), 2))[0]
    flat = columns.reshape(versions, count, -1)
    system = (flat - line @ (line.T @ flat)).reshape(versions, -1, 7)
    gram = system.transpose(0, 2, 1) @ system / count
    own = gram[:, :3, :3] + _SAME * (limits.LEVER_RIDGE_MRAD_S / 1000) ** 2
    return np.asarray(gram[:, 3:, 3:] - gram[:, 3:, :3] @ np.linalg.solve(own, gram[:, :3, 3:]))


def misfit(stretches: list[Stretch], corrections: Floats) -> Floats:
    """The mean logarithm of the windows' residuals, with the gyro multiplied by each matrix."""
    gyros = [stretch.points[3:].T @ corrections.transpose(0, 2, 1) for stretch in stretches]
    grams = np.array([_grams(stretch, gyro) for stretch, gyro in zip(stretches, gyros, strict=True)])
    floor = (limits.RESIDUAL_FLOOR_MM_S / 1000) ** 2
    squares = grams[..., 3, 3]
    for _ in range(3):  # weighted, so that one violent window does not set the bias
        weights = 1 / (np.maximum(squares, 0) + floor)
        pooled = np.einsum("wv,wvij->vij", weights / weights.sum(0), grams)
        bias = np.linalg.solve(pooled[:, :3, :3] + _SAME * _BIAS_RIDGE**2, pooled[:, :3, 3:])[..., 0]
        both = np.column_stack((-bias, np.ones(len(bias))))
        squares = np.einsum("vi,wvij,vj->wv", both, grams, both) + _BIAS_RIDGE**2 * (bias * bias).sum(1)
    return np.asarray(np.log(np.maximum(squares, 0) + floor).mean(0) / 2)


def _best_scale(stretches: list[Stretch], axes: Floats, near: float) -> float:
    scales = near * np.geomspace(0.7, 1 / 0.7, 25)
    return float(scales[misfit(stretches, scales[:, None, None] * axes).argmin()])


def _axes_finding(axes: Floats, gain: float) -> Finding:
    sources = np.abs(axes).argmax(1)
    right = [
        ("-" if row.min() < 0 else "") + "xyz"[source] for row, source in zip(axes, sources, strict=True)
    ]
    moved = [name for name, source in zip("xyz", sources, strict=True) if name != "xyz"[source]]
    negated = sorted(name[1] for name in right if name[0] == "-")
    faults = []
    if moved:
        faults.append(
            f"{' and '.join(moved)} axes are swapped" if len(moved) == 2 else "axes are out of order"
        )
    if negated:
        names = (
            "axes are all"
            if len(negated) == 3
            else f"{' and '.join(negated)} {'axes are' if negated[1:] else 'axis is'}"
        )
        faults.append(f"{names} negated")
    return Finding(
        "gyro-axes-swapped" if moved else "gyro-axes-negated",
        f"the gyro's {', and its '.join(faults)}: corrected, it fits {gain:.1f} times better",
        f"Replace the gyro's (x, y, z) by ({', '.join(right)}).",
        "quarantined",
        {"gyro_axes": right},
    )


def _scale_finding(scale: float) -> Finding:
    for exact, message, advice in (
        (_DEGREE, "the gyro is in °/s, and was read as rad/s", "Read it as °/s."),
        (1 / _DEGREE, "the gyro is in rad/s, and was converted as if it were °/s", "Read it as rad/s."),
    ):
        if 0.7 < scale / exact < 1.4:
            return Finding("gyro-units", message, advice, "quarantined", {"gyro_scale": exact})
    message = f"the gyro's scale is wrong: it reads {1 / scale:.2g} times the true rate"
    advice = (
        f"Multiply it by {scale:.2g}, and check that the driver assumes the range that the sensor is set to."
    )
    return Finding("gyro-scale", message, advice, "quarantined", {"gyro_scale": round(scale, 3)})


def gyro_wiring(moving: list[Stretch]) -> list[Finding]:
    # The liveliest half says the most.
    lively = sorted(moving, key=lambda stretch: -stretch.values["accel_rms_mm_s2"])
    stretches = spread(lively[: max(_WINDOWS, len(lively) // 2)], _WINDOWS)
    if not stretches:
        return []
    scaled = misfit(stretches, _SCALES[:, None, None] * _SAME)
    wired = misfit(stretches, _AXES)
    best = int((wired + _ODDNESS_COST * _ODDNESS).argmin())
    by_axes = wired[best] < scaled.min()
    gain = float(np.exp(wired[0] - min(wired[best], scaled.min())))
    if gain < _LEAST_GAIN:
        return []
    if by_axes:
        return [_axes_finding(_AXES[best], gain)]
    scale = _best_scale(stretches, _SAME, _SCALES[scaled.argmin()])
    return [_scale_finding(scale)] if abs(np.log(scale)) > np.log(1.25) else []
