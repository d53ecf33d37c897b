"""A sensor that turns under its strap."""

from dataclasses import replace

import numpy as np

from s2s_host._signals import Floats, Signals

_TURN_RAD = np.radians(45)
_TURN_S = 1.0


def mount_slip(piece: Signals, at_s: float = 30.0) -> Signals:
    """the sensor turns by 45° on the limb, midway; check needs 40 s to find it"""
    phase = np.pi * np.clip((piece.t - at_s) / _TURN_S + 0.5, 0, 1)
    angle = _TURN_RAD * (1 - np.cos(phase)) / 2
    cos, sin = np.cos(angle), np.sin(angle)

    def turned(vectors: Floats) -> Floats:
        """About z, which on a flat board points out of the skin."""
        x, y, z = vectors.T
        return np.column_stack((cos * x + sin * y, cos * y - sin * x, z))

    # The gyro feels the slip too, so that no window breaks a law.
    slip = np.outer(_TURN_RAD * np.pi / (2 * _TURN_S) * np.sin(phase), (0, 0, 1))
    gyro = None if piece.gyro is None else turned(piece.gyro) + slip
    return replace(piece, accel=turned(piece.accel), gyro=gyro)
