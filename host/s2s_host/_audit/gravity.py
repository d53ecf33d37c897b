"""Holds the accelerometer against gravity, the one size that is known. The gyro is not trusted yet.

Over a stretch in which the body neither speeds up nor slows down, the mean length of the acceleration is at
least 1 g. The length of its mean exceeds 1 g only by what a swing adds, which is less than half its RMS.
"""

from dataclasses import replace

import numpy as np

from s2s_host._audit.misfit import misfit
from s2s_host._audit.stretches import Stretch, spread
from s2s_host._core.recording import Finding
from s2s_host._core.signals import GRAVITY, IMU_CHANNELS, Floats
from s2s_host._laws.maths import centred, length

_UNITS = {"g": GRAVITY, "mg": GRAVITY / 1000}
_RANGE_MISTAKES = 2.0 ** np.array([-4, -3, -2, -1, 1, 2, 3, 4])  # a driver assumes another range, or shift
_CALIBRATION = 0.12  # sound sensors read up to a tenth off
_ROUNDED_WITHIN = 0.09  # a scale this near a unit or a range is taken to be that
_PLAINLY_WRONG = 1.25
_STILL_SHARE = 0.06  # a stretch whose RMS is under this share of its force reads gravity directly
_MOST_STRAYS = 0.1  # the share of stretches that a correction may leave outside their bounds
_OTHER_POSE_COSINE = 0.7


def accel_findings(stretches: list[Stretch]) -> list[Finding]:
    accels = [stretch.points[:3] for stretch in stretches]
    means = np.array([accel.mean(1) for accel in accels])
    force, steady = np.array([length(accel).mean() for accel in accels]), np.linalg.norm(means, axis=1)
    swing = np.array([np.sqrt((length(centred(accel)) ** 2).mean()) for accel in accels])
    calm = np.argsort(swing)[: len(stretches) // 3 + 1]  # in the others, the body's own acceleration counts
    most, least = float(np.median(force[calm])), float(np.median((steady - swing / 2)[calm]))
    mean = float(np.median(steady[calm]))
    # A tumbling sensor has a small mean too, but the mean length is then still 1 g.
    if not most or (mean < most / 2 and mean < (3 if most < 0.85 * GRAVITY else 0.5)):
        return [_removed(mean)]
    still = swing < _STILL_SHARE * force
    if still.any():
        least = most = float(np.median(force[still]))
    if most > (1 - _CALIBRATION) * GRAVITY and least < (1 + _CALIBRATION) * GRAVITY:
        return []

    scale = _scale(least, most, [stretches[number] for number in calm])
    if most < GRAVITY / 8 and not (scale and is_usual(scale)):
        return [_removed(mean)]  # what is left is the filter's own offset
    if scale is not None:
        low, high = (scale * bound / GRAVITY for bound in (steady - swing / 2, force))
        strays = (high < 1 - _CALIBRATION) | (low > 1 + _CALIBRATION)
        # In a single pose, a small error of scale and an offset on one axis look the same.
        directions = means / steady.clip(1e-12)[:, None]
        one_pose = (directions @ directions[calm[0]]).min() > _OTHER_POSE_COSINE
        if strays.mean() <= _MOST_STRAYS and (is_plainly_wrong(scale) or not one_pose):
            axis = int(np.abs(means).mean(0).argmax())
            if not _one_axis_fits_better(stretches, scale, axis):
                return [scale_finding(scale)]
    return [unexplained((least if least > GRAVITY else most) / GRAVITY)]


def _one_axis_fits_better(stretches: list[Stretch], scale: float, axis: int) -> bool:
    """The rival of a wrong scale: only the axis that carries gravity is off. A sound gyro can tell."""
    moving = spread(
        [one for one in stretches if one.window.has_gyro and one.values["gyro_rms_mrad_s"] > 300], 6
    )
    if not moving or scale in _UNITS.values():
        return False
    logs = []
    for scales in (np.full(3, scale), np.where(np.arange(3) == axis, scale, 1)):
        scaled = [replace(one, points=one.points * np.append(scales, np.ones(3))[:, None]) for one in moving]
        # Against the residual with no gyro, since smaller axes would leave a smaller residual anyway.
        squares = misfit(scaled, np.array([np.eye(3), np.zeros((3, 3))])).squares + 1e-6
        logs.append(np.log(squares[:, 0] / squares[:, 1]).mean() / 2)
    return bool(logs[1] < logs[0] - 0.2)


def is_usual(scale: float) -> bool:
    return scale in (*_UNITS.values(), 1 / GRAVITY, *_RANGE_MISTAKES)


def unexplained(reading: float) -> Finding:
    """`reading` is that of gravity, in g."""
    message = f"gravity reads about {reading:.2g} g, and no one factor is sure to put it right"
    advice = "Calibrate the accelerometer, and check its unit, its range and each axis."
    return Finding("accel-scale", message, advice, "quarantined" if is_plainly_wrong(reading) else "review")


def is_plainly_wrong(scale: float) -> bool:
    return not 1 / _PLAINLY_WRONG < scale < _PLAINLY_WRONG


def rounded_scale(scale: float) -> float:
    usual = (one for one in (*_UNITS.values(), 1 / GRAVITY, *_RANGE_MISTAKES))
    return next(
        (float(one) for one in usual if abs(np.log(scale / one)) < _ROUNDED_WITHIN), float(f"{scale:.4g}")
    )


def _scale(least: float, most: float, calm: list[Stretch]) -> float | None:
    """What brings gravity, which reads from `least` to `most`, to 1 g. None if that leaves it open."""
    if most < 1.15 * least:
        return rounded_scale(2 * GRAVITY / (least + most))
    # Turned by a sound gyro, the mean acceleration is gravity, and the same in every stretch.
    turned: Floats = misfit(spread(calm, 10), np.eye(3)[None]).gravity[:, 0]
    level = float(np.median(turned))
    if calm[0].window.has_gyro and len(turned) > 1 and least < level and np.ptp(turned) < 0.15 * level:
        return rounded_scale(GRAVITY / level)
    for usual in (list(_UNITS.values()), _RANGE_MISTAKES.tolist()):
        if len(fitting := [one for one in usual if max(least, most / 2) < GRAVITY / one < 1.08 * most]) == 1:
            return float(fitting[0])
    return None


def _removed(mean: float) -> Finding:
    message = f"gravity has been removed: the mean acceleration is {mean:.2f} m/s²"
    advice = "Export the total or raw acceleration, or add the gravity columns back."
    return Finding("gravity-removed", message, advice, "quarantined")


def scale_finding(scale: float) -> Finding:
    correction = {"accel_scale": scale}
    if unit := next((unit for unit, size in _UNITS.items() if size == scale), None):
        message = f"the acceleration seems to be in {unit}: gravity reads about {GRAVITY / scale:.4g}"
        return Finding(
            "accel-units", message, f"Read it as {unit}.", "quarantined", correction, IMU_CHANNELS[:3]
        )
    message = f"the accelerometer's scale is wrong: gravity reads {1 / scale:.3g} g"
    if is_plainly_wrong(scale):
        advice = f"Multiply it by {scale:.3g}, and check that the driver assumes the range that is set."
        return Finding("accel-scale", message, advice, "quarantined", correction, IMU_CHANNELS[:3])
    return Finding(
        "accel-scale", message, f"Calibrate it, or multiply it by {scale:.3g}.", "review", correction
    )
