"""Finds a gyro's bias where it is too large for the fit to take up, which is linear in it."""

from dataclasses import replace

import numpy as np

from s2s_host._audit.misfit import misfit
from s2s_host._audit.stretches import Stretch
from s2s_host._core.signals import Floats

LARGE_RAD_S = 0.35  # 20 °/s: data sheets allow an uncalibrated gyro this much
SURE_GAIN = 0.4  # in the logarithm of the residual
_SAME = np.eye(3)


def without(stretches: list[Stretch], bias: Floats | None) -> list[Stretch]:
    if bias is None:
        return stretches
    return [
        replace(one, points=one.points - np.concatenate((np.zeros(3), bias))[:, None]) for one in stretches
    ]


def at_rest(stretches: list[Stretch]) -> Floats | None:
    resting = [
        one.points[3:].mean(1)
        for one in stretches
        if one.values["accel_rms_mm_s2"] < 250 and one.points[3:].std(1).max() < 0.05
    ]
    return np.asarray(np.median(resting, axis=0)) if len(resting) > 1 else None


def in_motion(stretches: list[Stretch], lively: list[Stretch]) -> Floats | None:
    """The mean rate, if the motion fits far better without it. It does not if the wearer walks in circles."""
    bias: Floats = np.mean([one.points[3:].mean(1) for one in stretches], axis=0)
    if len(lively) < 2 or np.linalg.norm(bias) < LARGE_RAD_S:
        return None
    for _ in range(2):  # the fit is linear in the bias, and so holds only near the truth
        bias = bias + misfit(without(lively, bias), _SAME[None]).bias[0]
    return bias if gain_without(bias, lively, _SAME) > SURE_GAIN else None


def gain_without(bias: Floats, lively: list[Stretch], matrix: Floats) -> float:
    before, after = (misfit(some, matrix[None]).logs().mean() for some in (lively, without(lively, bias)))
    return float(before - after)
