"""A simulated user who follows the prompts of `calibrate`, resting an imperfect sensor on its six sides."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from s2s_host._core.signals import GRAVITY, BoardSetup, BoardWindow, Floats, Signals
from s2s_host._sim.board import board_windows

POSING_FAULTS = {
    "missing-pose": "The sensor is never turned upside down.",
    "shaky": "It is held in a trembling hand.",
    "wrong-range": "The accelerometer reads a fifth too much.",
}
SETUP = BoardSetup()

_UP = np.array([(0, 0, 1), (0, 0, -1), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)], np.float64)
_RATE_HZ = 100
_HOLD_S, _TURN_S = 5.5, 1.5
_TILT_RAD = 0.1  # deviation about each axis: nobody's poses are exact
_SCALE_ERROR, _OFFSET = 0.03, 0.08 * GRAVITY
_ACCEL_NOISE, _GYRO_NOISE = 0.03, 0.001  # a sample's, as from an MPU-6050
_GYRO_BIAS = 0.03
_TEMPERATURE_CDEG = 2650


@dataclass(frozen=True)
class Sensor:
    scale: Floats
    offset: Floats  # m/s²
    gyro_bias: Floats  # rad/s

    @staticmethod
    def drawn(seed: int) -> "Sensor":
        """Every axis is off by the whole 3 % and 80 mg, one way or the other."""
        rng = np.random.default_rng(seed)
        signs = rng.choice((-1.0, 1.0), (2, 3))
        return Sensor(1 + _SCALE_ERROR * signs[0], _OFFSET * signs[1], rng.normal(0, _GYRO_BIAS, 3))

    def worst_error_mg(self, terms: tuple[int, ...] | None) -> float:
        """The longest error vector at rest, over 5000 orientations, without the noise."""
        up = np.random.default_rng(0).normal(size=(5000, 3))
        true = GRAVITY * up / np.linalg.norm(up, axis=1, keepdims=True)
        read = np.hstack((true * self.scale + self.offset, np.zeros_like(true)))
        corrected = replace(SETUP, calibration=terms).calibrated(read)[:, :3]
        return float(np.linalg.norm(corrected - true, axis=1).max() / GRAVITY * 1000)


def posed(sensor: Sensor, seed: int, fault: str | None = None) -> Signals:
    """What the sensor reads meanwhile. `fault` is one of POSING_FAULTS."""
    rng = np.random.default_rng([seed, 1])
    sides = np.delete(_UP, 1, axis=0) if fault == "missing-pose" else _UP
    ups = [Rotation.from_rotvec(rng.normal(0, _TILT_RAD, 3)).apply(side) for side in sides]
    hold, pieces = round(_HOLD_S * _RATE_HZ), []
    for up, following in zip(ups, [*ups[1:], None], strict=True):
        pieces.append(np.tile([*up * GRAVITY, 0, 0, 0], (hold, 1)))
        if following is not None:
            pieces.append(_turn(up, following))
    imu = np.vstack(pieces)
    t = np.arange(len(imu)) / np.float64(_RATE_HZ)
    if fault == "shaky":
        imu += np.sin(2 * np.pi * 9 * t[:, None] + rng.uniform(0, 6, 6)) * np.repeat((0.4, 0.08), 3)
    imu += rng.normal(0, np.repeat((_ACCEL_NOISE, _GYRO_NOISE), 3), imu.shape)
    scale = sensor.scale * (1.2 if fault == "wrong-range" else 1)
    return Signals(t, imu[:, :3] * scale + sensor.offset, imu[:, 3:] + sensor.gyro_bias)


def posed_windows(sensor: Sensor, seed: int, fault: str | None = None) -> Iterator[BoardWindow]:
    windows = board_windows(posed(sensor, seed, fault), SETUP)
    return (replace(window, temperature_cdeg=_TEMPERATURE_CDEG) for window in windows)


def _turn(start: Floats, end: Floats) -> Floats:
    """Gravity swings one way in the sensor's axes as the sensor turns the other."""
    normal = np.cross(start, end)
    axis, angle = normal / np.linalg.norm(normal), np.arctan2(np.linalg.norm(normal), start @ end)
    phase = np.linspace(0, np.pi, round(_TURN_S * _RATE_HZ))[:, None]
    turned, rate = angle * (1 - np.cos(phase)) / 2, angle * np.sin(phase) * np.pi / (2 * _TURN_S)
    up = Rotation.from_rotvec(axis * turned).apply(start)
    return np.hstack((up * GRAVITY, -axis * rate))
