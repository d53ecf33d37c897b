"""How far a board's fixed point may lie from the reference.

Each is a few times the largest difference seen in the differential tests, and small beside the limit
that reads the measurement.
"""

from collections.abc import Mapping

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


def allowance(name: str, values: Mapping[str, float]) -> float:
    """For the measurement `name` among the reference's `values`."""
    absolute, share = MEASUREMENTS.get(name, (1, 0))
    return absolute + share * abs(values[name]) + REMAINDERS.get(name, 0) * values["accel_rms_mm_s2"]
