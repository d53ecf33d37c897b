"""What each check means when it fails, and what to do about it."""

from collections.abc import Mapping

from s2s_host._core.signals import IMU_CHANNELS
from s2s_host._core.verdict import CheckResult
from s2s_host._laws.v2.wiring import RIVALS

# code: (what is wrong, advice)
FAILURES = {
    "bad_values": (
        "the window holds values that are not finite numbers",
        "Find where the logger writes NaN, or drop those rows.",
    ),
    "clock": (
        "the clock steps back or stands still",
        "Stamp samples from one monotonic clock, and split files at a restart.",
    ),
    "missing": (
        "IMU samples are missing",
        "Shorten the link, lower the rate, or read the sensor's FIFO sooner.",
    ),
    "frozen": (
        "the accelerometer repeats one reading",
        "Check the sensor's wiring and power, and that the logger reads new data.",
    ),
    "gyro_frozen": (
        "the gyro repeats one reading",
        "Check that the gyro is awake, and that the logger reads new data.",
    ),
    "stuck": (
        "an axis is stuck at one value",
        "Check that the driver reads this axis and that it is switched on, or replace the sensor.",
    ),
    "copied": (
        "one axis is a copy of another",
        "Check which register the driver reads, and which column the logger writes, for each axis.",
    ),
    "wrapped": (
        "an axis overflows and wraps round",
        "Choose a wider range or a wider integer, and decode the values as signed.",
    ),
    "gyro_dead": (
        "the sensor moves and the gyro does not",
        "Check that the gyro is switched on and in rad/s.",
    ),
    "gyro_range": (
        "the gyro turns faster than any limb",
        "Convert the gyro from °/s or raw counts to rad/s.",
    ),
    "clipped": ("an axis is clipped", "Choose a wider sensor range."),
    "spike": (
        "one axis has a lone spike that nothing else felt",
        "Check the bus for noise: shorten the wires and secure the connectors.",
    ),
    "splice": (
        "the signal jumps, as at a splice",
        "Split the file where recordings were joined or samples were dropped.",
    ),
    "noise": (
        "the signal is white noise",
        "Check the byte order and the columns, and keep the sensor off vibrating surfaces.",
    ),
    "tone": (
        "the acceleration is a pure sine",
        "Record from a person: this is a signal generator or a shaker.",
    ),
    "near_tone": (
        "the acceleration is nearly a pure sine, and rotation does not explain it",
        "Record from a person: this is a signal generator or a shaker.",
    ),
    "emg_missing": ("EMG samples are missing", "Lower the EMG rate or the number of channels."),
    "emg_flat": ("an EMG channel is flat", "Check the EMG sensor's power, its electrodes and the ADC pin."),
    "emg_saturated": (
        "an EMG channel is saturated",
        "Lower the gain, and renew the electrodes if it stays at a rail.",
    ),
    "emg_hum": (
        "mains hum swamps an EMG channel",
        "Run the host on its battery, and renew the reference electrode.",
    ),
    "emg_copied": (
        "EMG channels are identical, and no sound one is left",
        "Dry the skin between the electrodes, and check that each channel is read from its own pin.",
    ),
    "emg_noise": (
        "the EMG is noise in place of muscle",
        "Check that the electrodes touch the skin, and their leads.",
    ),
    "force": (
        "the acceleration does not hold 1 g of gravity",
        "Give acceleration in m/s² with gravity included, and calibrate the sensor.",
    ),
    "gravity": (
        "turned by the gyro, the mean acceleration is not 1 g",
        "Check the gyro's scale, and that its axes are the accelerometer's.",
    ),
    "uncoupled": (
        "accelerometer and gyro did not feel the same motion",
        "Check that both come from one sensor and share a clock.",
    ),
    "uncoupled_slow": (
        "accelerometer and gyro did not feel the same motion",
        "Check that both come from one sensor and share a clock, and sample at 50 Hz or more.",
    ),
    "miswired_negated": (
        "over several windows, the motion fits better with gyro axes negated",
        "Check the gyro's signs: it must be right-handed, on the accelerometer's axes.",
    ),
    "miswired_swapped": (
        "over several windows, the motion fits better with two gyro axes swapped",
        "Check that gyro and accelerometer list their axes in the same order.",
    ),
    "negated": (
        "the motion fits better with the gyro negated",
        "Check the gyro's signs: it must be right-handed, on the accelerometer's axes.",
    ),
    "swapped": (
        "the motion fits better with two gyro axes swapped",
        "Check that gyro and accelerometer list their axes in the same order.",
    ),
    "jerk": (
        "the motion is too jerky for its domain",
        "Tighten the strap, and check the segment and the domain that were named.",
    ),
    "machine": ("a machine's vibration dominates", "Keep the sensor away from motors and fans."),
    "emg_late": (
        "the motion comes before the EMG",
        "Put the EMG on the IMU's clock, and allow for the delay of its filters.",
    ),
    "emg_late_pooled": (
        "over several windows, the EMG matches motion that came about 200 ms before it",
        "Put the EMG on the IMU's clock, and allow for the delay of its filters.",
    ),
}

# law: (why it passed, why it was not judged)
OTHERWISE = {
    "signal_integrity": ("no sign of a broken sensor or a cut signal", ""),
    "imu_internal_consistency": (
        "accelerometer and gyro felt the same motion",
        "it needs a gyro and clear motion",
    ),
    "rigid_body_kinematics": (
        "turning about a pivot explains the motion",
        "it needs a gyro, and a limb that turns more than it travels",
    ),
    "jerk_bounds": ("jerk is within the domain's budget", ""),
    "resonance_frequency": ("vibration lies in the body's own band", "no vibration stands out"),
    "newton_second_law": (
        "the EMG matches this motion, and better than it would if it were late",
        "it needs sharp bursts of EMG, or 20 s of a working muscle that shakes the sensor",
    ),
    "ballistocardiography": ("a heartbeat shows", "it needs 10 s of rest and a clear beat"),
}


# sign: what a window that lacks it does
LACKING = {
    "tilt": "it hardly tilts",
    "sideways": "it feels little force from the side",
    "off_axis": "it turns about one fixed axis",
    "speed_change": "it turns at steady speeds",
    "quiet": "it vibrates more than it moves",
}
LACKING_ADVICE = "A machine moves so, and at times a person who moves gently. The window can still be used."


def lacking(signs: tuple[str, ...]) -> str:
    return "GOLD needs signs of a limb: " + ", and ".join(LACKING[sign] for sign in signs)


# The checks that single out IMU axes, and the status that those axes have.
_AXIS_STATUSES = {"stuck": "stuck", "copied": "copied", "wrapped": "wrapped", "clipped": "saturated"}


def failure(check: CheckResult, channels: Mapping[str, str]) -> str:
    """What is wrong, and on which axes, with the measurement that shows it."""
    if check.measurement == "miswiring":
        return f"over several windows, the motion fits better with the gyro's {list(RIVALS)[check.value - 1]}"
    shown = check.to_dict()
    value, limit = (f"{shown[key]:g} {shown['unit']}".strip() for key in ("value", "limit"))
    measurement = (
        "better by" if check.code in ("negated", "swapped") else shown["measurement"].replace("_", " ")
    )
    status = _AXIS_STATUSES.get(check.code)
    axes = ", ".join(name for name in IMU_CHANNELS if status and channels.get(name) == status)
    return f"{FAILURES[check.code][0]}{axes and ': '}{axes} ({measurement} {value}; {shown['bound']} {limit})"
