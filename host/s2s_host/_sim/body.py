"""A simulated right arm, wearing an IMU on one segment and EMG electrodes on the muscles that move it."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from s2s_host._core.signals import GRAVITY, Emg, EmgKind, Floats, Signals
from s2s_host._sim import movement
from s2s_host._sim.muscles import ELECTRODES, Electrodes, activation_mv

CHUNK_S = 10.0
X, Y, Z = np.eye(3)
# With x forward, y to the left and z up, while the arm hangs.
HIP_TO_SHOULDER_M = (0.0, -0.18, 0.45)
SHOULDER_TO_ELBOW_M = (0.0, 0.0, -0.30)
SEGMENTS = ("forearm", "upper_arm", "torso")
# From the joint above to the IMU, and the rotation vector into its axes. The forearm's are fields of `Arm`.
_UPPER_ARM_M, _UPPER_ARM_RAD = (0.0, -0.045, -0.18), (1.3, -0.3, 0.5)
_TORSO_M, _TORSO_RAD = (0.10, 0.0, 0.35), (-0.2, 0.3, 1.5)

# About those of a calibrated consumer MEMS part.
_ACCEL_NOISE = 2e-3  # m/s² per √Hz
_GYRO_NOISE = 1.2e-4  # rad/s per √Hz
_ACCEL_BIAS = 0.03  # m/s²
_GYRO_BIAS = 0.003  # rad/s


@dataclass(frozen=True)
class Arm:
    """The wearer and the sensors."""

    imu_rate_hz: float = 100.0
    emg_rate_hz: float = 1000.0
    emg_lead_s: float = 0.075  # negative makes the EMG lag the motion, as no muscle does
    emg_channels: int = 1  # up to ELECTRODES; 0 for no EMG
    emg_kind: EmgKind = "raw"
    lever_arm_m: tuple[float, float, float] = (0.025, 0.0, -0.22)  # elbow to IMU, in the forearm's axes
    mounting_rad: tuple[float, float, float] = (0.1, 1.4, -0.2)  # turns the forearm's axes into the IMU's
    tremor_rad: float = 7e-5  # RMS at the elbow; about 0.06 m/s² at the wrist
    noise: float = 1.0  # scales the IMU's noise and bias
    fixed_elbow: bool = False  # holds the trunk and shoulder still, so that the elbow is the one pivot
    segment: str = "forearm"  # wears the IMU. One seed gives every segment the same movement

    def __post_init__(self) -> None:
        if self.segment not in SEGMENTS:
            raise ValueError(f"the simulated arm has no {self.segment}; choose from {', '.join(SEGMENTS)}")
        if not 0 <= self.emg_channels <= ELECTRODES:
            raise ValueError(f"the simulated arm has 0 to {ELECTRODES} EMG channels, not {self.emg_channels}")
        if not (self.imu_rate_hz >= 1 and self.emg_rate_hz >= 50):
            raise ValueError("the simulated arm needs an IMU rate of 1 Hz and an EMG rate of 50 Hz, or more")


class ImuNoise:
    """One sensor's fixed bias, with white noise on top."""

    def __init__(self, rng: np.random.Generator, arm: Arm) -> None:
        self._rng, self._scale = rng, arm.noise
        self._bias = rng.normal(0, np.repeat((_ACCEL_BIAS, _GYRO_BIAS), 3))
        self._spread = np.repeat((_ACCEL_NOISE, _GYRO_NOISE), 3) * math.sqrt(arm.imu_rate_hz / 2)

    def draw(self, samples: int, rng: np.random.Generator | None = None) -> Floats:
        return self._scale * (rng or self._rng).normal(self._bias, self._spread, (samples, 6))


def simulate(
    seconds: float,
    seed: int,
    imu_rate_hz: float = 100.0,
    emg_rate_hz: float = 1000.0,
    emg_lead_s: float = 0.075,
    **settings: Any,
) -> Signals:
    """The start of `chunks`, in one piece. `settings` are further fields of `Arm`."""
    if not 0 < seconds < math.inf:
        raise ValueError(f"cannot simulate {seconds} seconds")
    arm = Arm(imu_rate_hz, emg_rate_hz, emg_lead_s, **settings)
    return join(list(itertools.islice(chunks(seed, arm), math.ceil(seconds / CHUNK_S)))).between(0, seconds)


def chunks(seed: int, arm: Arm | None = None) -> Iterator[Signals]:
    """An endless recording in bounded memory, CHUNK_S at a time."""
    arm = arm or Arm()
    # Separate streams, so that a change to one sensor leaves the movement and the other sensor as they were.
    movement_rng, *sensor_rngs = np.random.default_rng(seed).spawn(1 + 2 * len(SEGMENTS))
    imu_rng, emg_rng = sensor_rngs[2 * SEGMENTS.index(arm.segment) :][:2]
    moving = movement.Movement(movement_rng, arm.tremor_rad, arm.fixed_elbow)
    electrodes = Electrodes(emg_rng, arm.emg_rate_hz, arm.emg_channels, arm.emg_kind)
    noise = ImuNoise(imu_rng, arm)
    for number in itertools.count():
        moving.forget_before(number * CHUNK_S - abs(arm.emg_lead_s))
        t, emg = _times(number, arm.imu_rate_hz), None
        imu = ideal_imu(moving.actual(t), arm) + noise.draw(len(t))
        if arm.emg_channels:
            emg_t = _times(number, arm.emg_rate_hz)
            activation = activation_mv(moving.intended(emg_t + arm.emg_lead_s))
            emg = Emg(emg_t, electrodes.record(activation), arm.emg_kind)
        yield Signals(t, imu[:, :3], imu[:, 3:], emg)


def join(pieces: Sequence[Signals]) -> Signals:
    """Consecutive pieces of one recording, as one."""
    gyros = [piece.gyro for piece in pieces if piece.gyro is not None]
    emgs = [piece.emg for piece in pieces if piece.emg is not None]
    emg = None
    if emgs:
        emg = Emg(
            np.concatenate([e.t for e in emgs]), np.concatenate([e.channels for e in emgs]), emgs[0].kind
        )
    t, accel = np.concatenate([p.t for p in pieces]), np.concatenate([p.accel for p in pieces])
    return Signals(t, accel, np.concatenate(gyros) if gyros else None, emg)


def ideal_imu(joints: Floats, arm: Arm) -> Floats:
    """(n, 6): the specific force and angular velocity that these joint motions give at the sensor."""
    frame = Frame.ground(joints.shape[2])
    frame = frame.hinged(Z, joints[movement.TRUNK_TURN]).hinged(Y, joints[movement.TRUNK_LEAN])
    frame = frame.hinged(X, joints[movement.TRUNK_TILT])
    if arm.segment == "torso":
        return _sensed(frame.moved(_TORSO_M), _TORSO_RAD)
    frame = frame.moved(HIP_TO_SHOULDER_M)
    # Spreading a right arm, lifting it and bending the elbow all turn against their axes.
    frame = frame.hinged(Z, joints[movement.SHOULDER_TURN]).hinged(X, -joints[movement.SHOULDER_SPREAD])
    frame = frame.hinged(Y, -joints[movement.SHOULDER_LIFT])
    if arm.segment == "upper_arm":
        return _sensed(frame.moved(_UPPER_ARM_M), _UPPER_ARM_RAD)
    frame = frame.moved(SHOULDER_TO_ELBOW_M)
    frame = frame.hinged(Y, -joints[movement.ELBOW]).hinged(Z, joints[movement.TWIST]).moved(arm.lever_arm_m)
    return _sensed(frame, arm.mounting_rad)


@dataclass(frozen=True)
class Frame:
    """The motion of a frame over n instants. Each field is (n, 3), in the frame's own axes."""

    force: Floats  # specific force at the origin, m/s²
    spin: Floats  # rad/s
    spin_rate: Floats  # rad/s²

    @staticmethod
    def ground(count: int) -> "Frame":
        """At rest, with z up."""
        still = np.zeros((count, 3))
        return Frame(still + np.array([0, 0, GRAVITY]), still, still)

    def moved(self, offset_m: ArrayLike) -> "Frame":
        """Another point of the same rigid body."""
        lever = np.asarray(offset_m, np.float64)
        swing = np.cross(self.spin_rate, lever) + np.cross(self.spin, np.cross(self.spin, lever))
        return Frame(self.force + swing, self.spin, self.spin_rate)

    def hinged(self, axis: Floats, motion: Floats) -> "Frame":
        """The frame beyond a hinge. `motion` is (3, n): the angle and its first two derivatives.

        This is the outward step of the recursive Newton-Euler algorithm (Luh, Walker and Paul, 1980).
        """
        angle, speed, acceleration = (np.outer(row, axis) for row in motion)
        into_child = Rotation.from_rotvec(-angle).apply
        parent_spin = into_child(self.spin)
        spin_rate = into_child(self.spin_rate) + acceleration + np.cross(parent_spin, speed)
        return Frame(into_child(self.force), parent_spin + speed, spin_rate)


def _sensed(frame: Frame, mounting_rad: tuple[float, float, float]) -> Floats:
    into_sensor = Rotation.from_rotvec(mounting_rad).inv().apply
    return np.hstack((into_sensor(frame.force), into_sensor(frame.spin)))


def _times(chunk: int, rate_hz: float) -> Floats:
    first, last = (math.ceil(edge * CHUNK_S * rate_hz) for edge in (chunk, chunk + 1))
    return np.arange(first, last, dtype=np.float64) / rate_hz
