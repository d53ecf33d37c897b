"""How far a board's fixed point may lie from the reference, and the set-ups for which that holds.

Each allowance is a few times the largest difference seen in the differential tests, and small beside the
limit that reads the measurement.
"""

from collections.abc import Mapping

from s2s_host._core.names import DOMAINS, SEGMENTS
from s2s_host._core.signals import BoardSetup
from s2s_host._laws.window import POINTS

# name: (absolute, share of the reference's value). A measurement not listed must be within 1.
MEASUREMENTS: dict[str, tuple[float, float]] = {
    "bad_values": (0, 0),
    "clock_steps": (0, 0),
    "spike_mm_s2": (10, 0),
    "step_percent": (12, 0.03),
    "roughness_permille": (5, 0.005),
    "impurity_permille": (7, 0.005),
    "accel_rms_mm_s2": (2, 0.003),
    "gyro_rms_mrad_s": (2, 0.003),
    "motion_permille": (3, 0.003),
    "bounce_mm_s2": (60, 0.005),
    "pace_permille": (3, 0.005),
    "jerk_p95_m_s3": (2, 0.002),
    "force_error_mm_s2": (10, 0.005),
    "gravity_error_mm_s2": (35, 0.02),
    "residual_mm_s": (20, 0.04),
    "unexplained_permille": (20, 0.04),
    "negated_percent": (4, 0.05),
    "swapped_percent": (4, 0.05),
    "coupling_permille": (4, 0.01),
    "synchrony_percent": (6, 0.02),
    "line_mm_s2": (10, 0.005),
    "line_permille": (25, 0),
    "tremor_permille": (25, 0),
    "emg_hum_permille": (5, 0.005),
    "emg_match_permille": (30, 0),
    "emg_lag_margin_permille": (25, 0),
    "pooled_match_permille": (30, 0),
    "pooled_lag_margin_permille": (25, 0),
    "pulse_permille": (45, 0),
    "pooled_windows": (0, 0),
    "rest_permille": (0, 0),
}

# How far below the reference's best candidate a board's choice may score.
CHOICES = {"line_dhz": 0.02, "tremor_dhz": 0.02, "emg_lead_ms": 0.02, "heart_rate_bpm": 0.04}


# These are small remainders of the acceleration, so their error grows with it: by this share of its RMS.
REMAINDERS = {"force_error_mm_s2": 0.003, "gravity_error_mm_s2": 0.003, "line_mm_s2": 0.002}

# The set-ups that the fixed point is made for, as (least, most). A scale is in 10⁻⁹ of a unit per count.
_POINT_MHZ = (48_000, 62_500)
_IMU_SAMPLES = (1, 2560)
_ACCEL_SCALE = (590_000, 9_600_000)
_GYRO_SCALE = (60_000, 1_230_000)
_EMG_CHANNELS = (0, 3)
_EMG_HZ = (100, 2000)
_EMG_STEP_HZ = 10
_GAIN_PPM = (900_000, 1_100_000)
_MOST_OFFSET_MM_S2 = 2000
_MOST_BIAS_MRAD_S = 500


def allowance(name: str, values: Mapping[str, float]) -> float:
    """For the measurement `name` among the reference's `values`."""
    absolute, share = MEASUREMENTS.get(name, (1, 0))
    return absolute + share * abs(values[name]) + REMAINDERS.get(name, 0) * values["accel_rms_mm_s2"]


def _within(value: int, bounds: tuple[int, int]) -> bool:
    return bounds[0] <= value <= bounds[1]


def check_setup(setup: BoardSetup) -> None:
    """Refuses a set-up that this version's fixed point is not made for."""
    point_mhz = setup.imu_rate_mhz * POINTS // max(setup.imu_samples, 1)
    if not (_within(point_mhz, _POINT_MHZ) and _within(setup.imu_samples, _IMU_SAMPLES)):
        raise ValueError("the IMU rate must be 48 to 1000 Hz, and at or just above a multiple of 50")
    if not _within(setup.accel_scale, _ACCEL_SCALE):
        raise ValueError("the accelerometer's range must be 2 to 32 g")
    if setup.gyro_scale and not _within(setup.gyro_scale, _GYRO_SCALE):
        raise ValueError("the gyro's range must be 125 to 2300 deg/s")
    if not _within(setup.emg_channels, _EMG_CHANNELS) or setup.emg_kind not in ("raw", "envelope"):
        raise ValueError("EMG must have 0 to 3 channels, raw or envelope")
    if setup.emg_channels and (setup.emg_rate_hz % _EMG_STEP_HZ or not _within(setup.emg_rate_hz, _EMG_HZ)):
        raise ValueError("the EMG rate must be 100 to 2000 Hz, in steps of 10")
    if setup.segment not in SEGMENTS:
        raise ValueError("unknown segment " + repr(setup.segment))
    if setup.domain is not None and setup.domain not in DOMAINS:
        raise ValueError("unknown domain " + repr(setup.domain))
    terms = setup.calibration
    if terms is not None and not (
        len(terms) == 9
        and all(_within(gain, _GAIN_PPM) for gain in terms[:3])
        and all(abs(offset) <= _MOST_OFFSET_MM_S2 for offset in terms[3:6])
        and all(abs(bias) <= _MOST_BIAS_MRAD_S for bias in terms[6:])
    ):
        raise ValueError("a calibration may correct up to 10 %, 2 m/s2 and 0.5 rad/s")
