"""Sensor data in memory: SI signals at any rate, and the integer form that a board signs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Counts = NDArray[np.int16]
EmgKind = Literal["raw", "envelope"]

GRAVITY = 9.80665
IMU_CHANNELS: tuple[str, ...] = ("ax", "ay", "az", "gx", "gy", "gz")
LOST = -32768  # a board's mark for a sample that never arrived


@dataclass(frozen=True)
class Emg:
    t: Floats  # (m,) seconds, on the IMU's clock if there is one
    channels: Floats  # (m, channels), in any unit
    kind: EmgKind = "raw"


@dataclass(frozen=True)
class Keypoints:
    """A body's joints, as a camera tracked them."""

    t: Floats  # (n,) seconds
    places: dict[str, Floats]  # by joint, (n, 3) metres; NaN where it is not tracked
    is_timed: bool = True  # False if only a frame rate is known, so that dropped frames cannot show
    why_flat: str = ""  # if the places are no lengths in space. They are then scaled to a person's size

    def frames(self, rows: slice = slice(None)) -> list[dict[str, list[float]]]:
        """As the keypoint laws take them, to which NaN is an untracked joint."""
        columns = [places[rows].tolist() for places in self.places.values()]
        return [dict(zip(self.places, frame, strict=True)) for frame in zip(*columns, strict=True)]


@dataclass(frozen=True)
class Signals:
    """Data from one IMU, from EMG, from both, or from a camera. With no IMU, `t` and `accel` have no rows.

    A signed take's arrays, other than `t`, are `BlockArray`s. To keep a long take within memory, take a
    slice of rows or one IMU column at a time, and do not compute with a whole array.
    """

    t: Floats  # (n,) seconds
    accel: Floats  # (n, 3) m/s², gravity included
    gyro: Floats | None  # (n, 3) rad/s
    emg: Emg | None = None
    keypoints: Keypoints | None = None  # always alone

    @staticmethod
    def of_keypoints(keypoints: Keypoints) -> "Signals":
        return Signals(np.zeros(0), np.zeros((0, 3)), None, keypoints=keypoints)

    @staticmethod
    def emg_alone(emg: Emg) -> "Signals":
        return Signals(np.zeros(0), np.zeros((0, 3)), None, emg)

    @property
    def has_imu(self) -> bool:
        return len(self.t) > 0 or (self.emg is None and self.keypoints is None)

    @property
    def clock(self) -> Floats:
        """The times that windows are cut by: the IMU's, or else the EMG's or the camera's."""
        if self.keypoints:
            return self.keypoints.t
        return self.t if self.emg is None or self.has_imu else self.emg.t

    def imu(self) -> Floats:
        """(n, 6) of acceleration and angular rate, or (n, 3) without a gyro."""
        return self.accel if self.gyro is None else np.hstack((self.accel, self.gyro))

    def between(self, start: float, stop: float) -> "Signals":
        """The samples from `start` up to but not including `stop`."""
        rows = slice(*np.searchsorted(self.t, (start, stop)))
        emg = self.emg
        if emg is not None:
            emg_rows = slice(*np.searchsorted(emg.t, (start, stop)))
            emg = Emg(emg.t[emg_rows], emg.channels[emg_rows], emg.kind)
        return Signals(self.t[rows], self.accel[rows], None if self.gyro is None else self.gyro[rows], emg)

    def at(self, rows: range, emg_rows: range) -> "Signals":
        """These rows of the IMU and of the EMG. It has no EMG if there are none of those."""
        own, emg = slice(rows.start, rows.stop), None
        if self.emg is not None and emg_rows:
            theirs = slice(emg_rows.start, emg_rows.stop)
            emg = Emg(self.emg.t[theirs], self.emg.channels[theirs], self.emg.kind)
        return Signals(self.t[own], self.accel[own], None if self.gyro is None else self.gyro[own], emg)


@dataclass(frozen=True)
class BoardSetup:
    """The host's copy of the firmware's `Setup`, which explains each field."""

    imu_rate_mhz: int = 100_000
    accel_scale: int = 4_788_403
    gyro_scale: int = 1_064_225
    emg_channels: int = 0
    emg_rate_hz: int = 1000
    emg_kind: EmgKind = "raw"
    segment: str = "forearm"
    domain: str | None = None
    calibration: tuple[int, ...] | None = None
    trailer: tuple[str, ...] = ()
    emg_scale: int = 0

    @property
    def si_per_count(self) -> Floats:
        """For each of the six axes. The gyro's are 0 if there is none."""
        return np.array([self.accel_scale / 1e9] * 3 + [self.gyro_scale / 1e9] * 3)

    @property
    def emg_uv_per_count(self) -> float | None:
        """None for an analogue sensor, whose gain the board cannot know."""
        return self.emg_scale / 1e6 or None

    def to_si(self, counts: Counts | Floats) -> Floats:
        """Rows of six counts as calibrated acceleration in m/s² and angular rate in rad/s."""
        return self.calibrated(counts.astype(float) * self.si_per_count)

    def calibrated(self, imu: Floats) -> Floats:
        """Correct rows of acceleration and angular rate, in SI units."""
        if self.calibration is None:
            return imu
        gains, offsets, biases = np.reshape(self.calibration, (3, 3)) / [[1e6], [1e3], [1e3]]
        return np.hstack(((imu[:, :3] - offsets) * gains, imu[:, 3:] - biases * (self.gyro_scale > 0)))

    @property
    def imu_samples(self) -> int:
        return 128 * ((self.imu_rate_mhz + 24_999) // 50_000)

    @property
    def window_s(self) -> float:
        """At the nominal rate."""
        return self.imu_samples * 1000 / self.imu_rate_mhz


@dataclass(frozen=True)
class BoardWindow:
    """The host's copy of the firmware's `Window`."""

    imu: Counts  # (imu_samples, 6)
    emg: Counts  # (rows, emg_channels)
    imu_rate_mhz: int
    start_us: int = 0  # since boot
    emg_offset_us: int = 0
    temperature_cdeg: int = 0
    imu_lost: int = 0
    emg_lost: int = 0
    emg_late: int = 0
    clock_steps: int = 0
    lead_off: int = 0  # this and `button` are 0 unless the set-up's trailer names them
    button: int = 0

    def channels_off(self) -> tuple[int, ...]:
        """The EMG channels that had either electrode off."""
        return tuple(number for number in range(self.emg.shape[1]) if self.lead_off >> number & 0x101)

    def seconds(self, setup: BoardSetup) -> float:
        """At the measured rate, or at the nominal one if the board measured none."""
        return len(self.imu) * 1000 / (self.imu_rate_mhz or setup.imu_rate_mhz)


@dataclass(frozen=True)
class BoardVerdict:
    """The host's copy of the firmware's `Verdict`."""

    tier: int
    score: int
    domain: int
    memory: int
    outcomes: tuple[int, ...]
    measurements: tuple[int, ...]
