"""Plain words for the terms that the report shows."""

from s2s_host._laws.v2.wiring import RIVALS
from s2s_host._laws.wording import FAILURES

STATES = {
    "ready": ("fit to train on", "At least 80 % of it is usable, and no finding speaks against it."),
    "review": (
        "look before you use it",
        "A good part of it is not usable, or a finding needs your judgement.",
    ),
    "quarantined": (
        "do not train on it",
        "Under half of it passes, or a fault spoils it. None of it counts as usable until it is mended.",
    ),
}

SIGNATURES = {
    "Verified": (
        "authentic and complete",
        "A board whose key you trust signed it, and nothing was changed or lost.",
    ),
    "Logged": (
        "authentic, from a card, undated",
        "A board whose key you trust signed it onto its card. Nothing shows when, or that its end is whole.",
    ),
    "Not verified": (
        "see Signature, below",
        "It is signed, but the key is not trusted, or something was changed or lost.",
    ),
    "Unsigned": (
        "no sensor vouches for it",
        "Another tool's file, or a copy. Nothing shows who recorded it.",
    ),
}

# By law: its title, and the question that it asks.
_LAWS = {
    "signal_integrity": ("Signal integrity", "Do the sensors work, and is the signal unbroken?"),
    "imu_internal_consistency": (
        "IMU consistency",
        "Did the accelerometer and the gyro feel the same motion?",
    ),
    "rigid_body_kinematics": (
        "Rigid body kinematics",
        "Does a limb that turns about a joint explain the motion?",
    ),
    "jerk_bounds": ("Jerk bounds", "Is the motion as smooth as a person's?"),
    "resonance_frequency": ("Resonance frequency", "Is any vibration a body's, and not a machine's?"),
    "newton_second_law": ("Newton's second law", "Does the muscle act before the limb moves?"),
    "ballistocardiography": ("Ballistocardiography", "Does a heartbeat show at rest?"),
}

# By the name that `check --json` gives a measurement: a few words for it, and what it is.
READINGS = {
    "bad_values": ("Values that are not numbers", "How many values are NaN or infinite."),
    "clock_steps": ("Steps back in time", "How often the clock ran backwards or stood still."),
    "lost": ("IMU samples lost", "The share of the IMU's samples that never arrived."),
    "frozen": ("Accelerometer frozen for", "The longest run of one reading, as a share of the window."),
    "gyro_frozen": ("Gyro frozen for", "The longest run of one reading, as a share of the window."),
    "stuck": (
        "One axis stuck for",
        "The longest time for which an axis held one value while the others moved.",
    ),
    "copied": ("Two axes identical for", "The longest time for which two axes of a sensor were equal."),
    "wraps": ("Leaps across the range", "How often an axis leapt from one end of its range to the other."),
    "gyro_rms": ("Typical turning speed", "Too little means a dead gyro, and too much the wrong unit."),
    "clipped": ("Samples at the range's end", "The share of an axis's samples that pile up at its extreme."),
    "spike": ("Largest lone spike", "A jump of one sample on one axis, which nothing else felt."),
    "step": (
        "Largest jump",
        "A lasting jump in both sensors, against the steps around it, as where files were joined.",
    ),
    "roughness": (
        "Roughness",
        "The steps from sample to sample, against the signal's size. Pure noise gives 141 %.",
    ),
    "impurity": (
        "Motion that is not a pure sine",
        "What is left of the acceleration once a sine wave is taken out. A person leaves much, and a signal "
        "generator or a shaker almost nothing. So more is better.",
    ),
    "force_error": (
        "Gravity is off by",
        "How far the mean acceleration is from holding 1 g, however the sensor turned.",
    ),
    "gravity_error": (
        "Gravity, tracked by the gyro, is off by",
        "The same, after undoing the turns that the gyro reports.",
    ),
    "synchrony": (
        "Jolts felt by both sensors",
        "How much better the accelerometer's and the gyro's small jolts match in step than out of step. "
        "1× is chance, and more is better.",
    ),
    "negated": (
        "Fit with the gyro negated",
        "How many times better the motion fits with the gyro's signs reversed.",
    ),
    "swapped": (
        "Fit with gyro axes swapped",
        "How many times better the motion fits with two gyro axes exchanged.",
    ),
    "miswiring": (
        "Wrong wiring that fits better",
        "Another order or sign of the gyro's axes that has fitted better over several windows.",
    ),
    "jerk_p95": (
        "Jerkiness",
        "How fast the acceleration changes, leaving out the sharpest twentieth of the window.",
    ),
    "line": (
        "Vibration at one high pitch",
        "The share of the vibration that is one tone above 16 Hz, as a motor's is.",
    ),
    "emg_lost": ("EMG samples lost", "The share of the EMG's samples that never arrived."),
    "emg_flat": ("EMG flat for", "The longest run of one value, as a share of the window."),
    "emg_clipped": (
        "EMG at the range's end",
        "The share of a channel's samples that pile up at its extreme.",
    ),
    "emg_hum": ("Mains hum in the EMG", "The share of a channel's power at 50 or 60 Hz."),
    "emg_copied": ("EMG channels that are copies", "Their share of the channels, once no sound one is left."),
    "emg_noise": ("EMG channels that are noise", "Their share of the channels, once no sound one is left."),
    "emg_lag_margin": (
        "Signs that the EMG is late",
        "How much better the EMG matches earlier motion than later. Muscle acts first, so less is better.",
    ),
    "pooled_lag_margin": ("Signs that the EMG is late, over time", "The same, gathered over about 15 s."),
}


def law(name: str) -> tuple[str, str]:
    return _LAWS.get(name, (name.replace("_", " ").capitalize(), ""))


def reading(measurement: str) -> str:
    return READINGS[measurement][0] if measurement in READINGS else measurement.replace("_", " ").capitalize()


def failure(check: str) -> str:
    return FAILURES[check][0] if check in FAILURES else check.replace("_", " ")


def amount(number: float, measurement: str, unit: str) -> str:
    if measurement == "miswiring":  # it is no amount, but a rival's number
        return list(RIVALS)[int(number) - 1] if 1 <= number <= len(RIVALS) else "none"
    return f"{number:g}×" if unit == "times" else f"{number:g} {unit}".strip()
