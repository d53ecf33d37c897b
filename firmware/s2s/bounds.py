"""The set-ups that the laws' fixed point is made for. For start-up only."""

from s2s import limits
from s2s.window import Setup


def check(setup: Setup) -> None:
    point_mhz = setup.imu_rate_mhz * 128 // max(setup.imu_samples, 1)
    if not (48_000 <= point_mhz <= 62_500 and 0 < setup.imu_samples <= 2560):
        raise ValueError("the IMU rate must be 48 to 1000 Hz, and at or just above a multiple of 50")
    if not 590_000 <= setup.accel_scale <= 9_600_000:
        raise ValueError("the accelerometer's range must be 2 to 32 g")
    if setup.gyro_scale and not 60_000 <= setup.gyro_scale <= 1_230_000:
        raise ValueError("the gyro's range must be 125 to 2300 deg/s")
    if not 0 <= setup.emg_channels <= 3 or setup.emg_kind not in ("raw", "envelope"):
        raise ValueError("EMG must have 0 to 3 channels, raw or envelope")
    if setup.emg_channels and (setup.emg_rate_hz % 10 or not 100 <= setup.emg_rate_hz <= 2000):
        raise ValueError("the EMG rate must be 100 to 2000 Hz, in steps of 10")
    if setup.segment not in limits.SEGMENTS:
        raise ValueError("unknown segment " + repr(setup.segment))
    if setup.domain is not None and setup.domain not in limits.DOMAINS:
        raise ValueError("unknown domain " + repr(setup.domain))
    terms = setup.calibration
    if terms is not None and not (
        len(terms) == 9
        and all(900_000 <= gain <= 1_100_000 for gain in terms[:3])
        and all(abs(offset) <= 2000 for offset in terms[3:6])
        and all(abs(bias) <= 500 for bias in terms[6:])
    ):
        raise ValueError("a calibration may correct up to 10 %, 2 m/s2 and 0.5 rad/s")
