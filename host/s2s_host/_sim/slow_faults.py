"""Faults that develop over a whole take, so that each window passes and only the recording shows them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from s2s_host._core.signals import Signals

_TURN_RAD = np.radians(45)
_TURN_S = 1.0
_FINAL_BIAS_RAD_S = np.array((0.12, -0.16, 0.10))
_WARM_UP_S = 90.0


def mount_slip(piece: Signals, at_s: float = 30.0) -> Signals:
    """the sensor turns by 45° on the limb, midway; check needs 40 s to find it"""
    phase = np.pi * np.clip((piece.t - at_s) / _TURN_S + 0.5, 0, 1)
    angle = _TURN_RAD * (1 - np.cos(phase)) / 2
    axis = (0, 0, 1)  # on a flat board, z points out of the skin
    turn = Rotation.from_rotvec(-np.outer(angle, axis))
    # The gyro feels the slip too, so that no window breaks a law.
    slip = np.outer(_TURN_RAD * np.pi / (2 * _TURN_S) * np.sin(phase), axis)
    gyro = None if piece.gyro is None else turn.apply(np.array(piece.gyro)) + slip
    return replace(piece, accel=turn.apply(np.array(piece.accel)), gyro=gyro)


def gyro_drift(piece: Signals) -> Signals:
    """gyro bias grows over the take, by 6 °/s in the first minute"""
    if piece.gyro is None:
        raise ValueError("the fault gyro-drift needs gyro data, and this recording has none")
    grown = 1 - np.exp(-np.maximum(piece.t, 0) / _WARM_UP_S)
    return replace(piece, gyro=piece.gyro + grown[:, None] * _FINAL_BIAS_RAD_S)


# Each takes any piece of a take whose clock starts at zero. Its docstring is its line in the demo's help.
SLOW_FAULTS: dict[str, Callable[[Signals], Signals]] = {
    "gyro-drift": gyro_drift,
    "mount-slip": mount_slip,
}


def slow_fault(name: str, seconds: float) -> Callable[[Signals], Signals]:
    """The fault, for a take of this length."""
    return partial(mount_slip, at_s=seconds / 2) if name == "mount-slip" else SLOW_FAULTS[name]
