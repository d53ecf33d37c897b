"""How far a board's fixed point may lie from the reference.

Each is a few times the largest difference seen in the differential tests, and small beside the limit
that reads the measurement.
"""

# name: (absolute, share of the reference's value). A measurement not listed must be within 1.
MEASUREMENTS: dict[str, tuple[float, float]] = {
    "bad_values": (0, 0),
    "clock_steps": (0, 0),
    "pooled_windows": (0, 0),
    "rest_permille": (0, 0),
}

# How far below the reference's best candidate a board's choice may score.
CHOICES = {"line_dhz": 0.02, "tremor_dhz": 0.02, "emg_lead_ms": 0.02, "heart_rate_bpm": 0.02}


def allowance(name: str, value: float) -> float:
    absolute, share = MEASUREMENTS.get(name, (1, 0))
    return absolute + share * abs(value)
