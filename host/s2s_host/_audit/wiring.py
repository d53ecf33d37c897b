"""Finds the axes and the scale with which the gyro best explains the accelerometer.

This is the rigid-body law with one bias for the whole recording. A single window must allow any bias,
which hides much of what a wrong axis would show.
"""

from dataclasses import replace
from itertools import permutations, product

import numpy as np

from s2s_host._audit.stretches import Stretch, grams, spread, without_lever
from s2s_host._core.recording import Finding
from s2s_host._core.signals import GRAVITY, Floats
from s2s_host._laws.v1 import limits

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
_SCALES = 2 ** (np.arange(-8, 9) / 2)
_PLAUSIBLE_RAD_S = (0.2, 12)  # the RMS rate of a limb that moves
_STRETCHES = 10
_SURE_FROM_HZ = 45
_SURE_GAIN = 1.5
_BIAS_RIDGE = 1.0  # prices 1 rad/s of bias as this many m/s of residual
_GRAVITY_SLACK = 0.2  # m/s², for calibration. Each m/s² beyond it counts as 1 m/s of residual
# In the logarithm of the residual: what each unit of oddness costs, and what a correction must gain besides.
_ODDNESS_COST = 0.12
_LEAST_GAIN = 0.06


def _bias_grams(stretch: Stretch, gyros: Floats) -> tuple[Floats, Floats]:
    gram, gravity = grams(stretch.points[:3].T, gyros, stretch.window.point_hz)
    return without_lever(gram), gravity


def misfit(stretches: list[Stretch], corrections: Floats) -> Floats:
    """The mean logarithm of the windows' residuals, with the gyro multiplied by each matrix."""
    gyros = [stretch.points[3:].T @ corrections.transpose(0, 2, 1) for stretch in stretches]
    left, gravity = map(np.array, zip(*map(_bias_grams, stretches, gyros), strict=True))
    error = np.maximum(np.abs(gravity.mean(0) - GRAVITY) - _GRAVITY_SLACK, 0)
    floor = (limits.RESIDUAL_FLOOR_MM_S / 1000) ** 2
    squares = left[..., 3, 3]
    for _ in range(3):  # weighted, so that one violent window does not set the bias
        weights = 1 / (np.maximum(squares, 0) + floor)
        pooled = np.einsum("wv,wvij->vij", weights / weights.sum(0), left)
        bias = np.linalg.solve(pooled[:, :3, :3] + _SAME * _BIAS_RIDGE**2, pooled[:, :3, 3:])[..., 0]
        both = np.column_stack((-bias, np.ones(len(bias))))
        squares = np.einsum("vi,wvij,vj->wv", both, left, both) + _BIAS_RIDGE**2 * (bias * bias).sum(1)
    return np.asarray(np.log(np.maximum(squares, 0) + error**2 + floor).mean(0) / 2)


def _best_scale(stretches: list[Stretch], near: float) -> float:
    scales = near * np.geomspace(0.84, 1 / 0.84, 13)
    return float(scales[misfit(stretches, scales[:, None, None] * _SAME).argmin()])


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
        "quarantined" if gain >= _SURE_GAIN else "review",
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


def _scales_for(stretches: list[Stretch]) -> tuple[Floats, Floats]:
    """The scales to try, and their oddness. A mistake of units is no odder than one of range."""
    rate = np.median([stretch.values["gyro_rms_mrad_s"] for stretch in stretches]) / 1000
    slowest, fastest = _PLAUSIBLE_RAD_S
    scales = [
        scale for scale in _SCALES if scale != 1 and (0.25 <= scale <= 4 or not slowest < rate < fastest)
    ]
    oddness = [0.5 + min(abs(np.log2(scale)), 3) for scale in scales]
    if not slowest < rate < fastest:
        return np.array([*scales, _DEGREE if rate >= fastest else 1 / _DEGREE]), np.array([*oddness, 1])
    return np.array(scales), np.array(oddness)


def gyro_wiring(moving: list[Stretch]) -> list[Finding]:
    findings = _best_correction(moving)
    if findings and moving[0].window.rate_hz < _SURE_FROM_HZ and findings[0].code != "gyro-units":
        return [_suspected(findings[0], "At this sample rate, aliasing of fast motion can look the same.")]
    return [_suspected(one, "The gain is small.") if one.state == "review" else one for one in findings]


def _suspected(finding: Finding, doubt: str) -> Finding:
    advice = f"{doubt} Confirm it by turning the sensor a known way. If it holds: {finding.advice}"
    return replace(finding, state="review", message=f"perhaps {finding.message}", advice=advice)


def _best_correction(moving: list[Stretch]) -> list[Finding]:
    # The liveliest half says the most.
    lively = sorted(moving, key=lambda stretch: -stretch.values["accel_rms_mm_s2"])
    stretches = spread(lively[: max(_STRETCHES, len(lively) // 2)], _STRETCHES)
    if len(stretches) < 2:
        return []
    scales, oddness = _scales_for(stretches)
    misfits = misfit(stretches, np.concatenate((_AXES, scales[:, None, None] * _SAME)))
    costs = misfits + _ODDNESS_COST * np.concatenate((_ODDNESS, oddness))
    best = int(costs.argmin())
    if costs[0] - costs[best] < _LEAST_GAIN:
        return []
    if best < len(_AXES):
        return [_axes_finding(_AXES[best], float(np.exp(misfits[0] - misfits[best])))]
    scale = _best_scale(stretches, float(scales[best - len(_AXES)]))
    return [_scale_finding(scale)] if abs(np.log(scale)) > np.log(1.3) else []
