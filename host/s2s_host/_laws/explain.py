"""What each check means when it fails, and what to do about it."""

from collections.abc import Mapping, Sequence
from typing import Any

from s2s_host._core.names import limits
from s2s_host._laws.verdict import FAILED, PASSED, SKIPPED, Reading, Verdict, grade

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
        "over several windows, the motion comes before the EMG",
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
    "newton_second_law": ("EMG comes before the motion", "it needs EMG whose bursts match the motion"),
    "ballistocardiography": ("a heartbeat shows", "it needs 10 s of rest and a clear beat"),
}


# Turns verdicts into the result that users see.

Result = dict[str, Any]
Judged = tuple[Verdict, Mapping[str, int]]

_INTEGRITY, _RESONANCE, _LEAD, _HEARTBEAT = (
    limits.LAWS.index(name)
    for name in ("signal_integrity", "resonance_frequency", "newton_second_law", "ballistocardiography")
)
# By the end of a measurement's name: its divisor and unit for people.
_UNITS = {
    "_permille": (10, "%"),
    "_percent": (100, "times"),
    "_mm_s2": (1000, "m/s²"),
    "_mrad_s": (1000, "rad/s"),
    "_m_s3": (1, "m/s³"),
}


def _for_people(name: str) -> tuple[str, int, str]:
    ending = next((ending for ending in _UNITS if name.endswith(ending)), "")
    return (name.removesuffix(ending), *_UNITS.get(ending, (1, "")))


_SHOWN = {name: _for_people(name) for name in limits.MEASUREMENTS}


def _check(reading: Reading) -> dict[str, Any]:
    code, _, measurement, value, limit, is_ceiling, _, failed = reading
    name, divisor, unit = _SHOWN[measurement]
    return {
        "code": code,
        "measurement": name,
        "value": value / divisor,
        "limit": limit / divisor,
        "unit": unit,
        "bound": "at most" if is_ceiling else "at least",
        "failed": failed,
    }


def _failure(check: Mapping[str, Any]) -> str:
    value, limit = (f"{check[key]:g} {check['unit']}".strip() for key in ("value", "limit"))
    measurement = check["measurement"].replace("_", " ")
    measurement = {"negated": "better by", "swapped": "better by"}.get(measurement, measurement)
    return f"{FAILURES[check['code']][0]} ({measurement} {value}; {check['bound']} {limit})"


def _findings(law: int, passed: bool, values: Mapping[str, int]) -> dict[str, Any]:
    """What a law found out besides its outcome. None where the evidence is too weak to name a figure."""
    if law == _RESONANCE:
        return {"tremor_hz": values["tremor_dhz"] / 10 if passed else None}
    if law == _LEAD:
        clear = values["emg_match_permille"] >= limits.LEAD_MATCH_PERMILLE
        return {"lead_ms": values["emg_lead_ms"] if clear else None}
    if law == _HEARTBEAT:
        return {"heart_rate_bpm": values["heart_rate_bpm"] if passed else None}
    return {}


def _details(
    law: int, outcome: int, readings: Sequence[Reading], values: Mapping[str, int]
) -> dict[str, Any]:
    # Failures come first, in the table's order, which puts a cause before its effects.
    ranked = sorted(readings, key=lambda r: (0, 0) if r.failed else (1, -r.strain))
    checks = [_check(reading) for reading in ranked]
    details = {"outcome": limits.OUTCOMES[outcome], "reason": "", "advice": ""}
    if checks:
        details |= {key: checks[0][key] for key in ("measurement", "value", "limit", "unit")}
    if outcome == FAILED:
        details["reason"], details["advice"] = _failure(checks[0]), FAILURES[checks[0]["code"]][1]
    else:
        details["reason"] = OTHERWISE[limits.LAWS[law]][outcome == SKIPPED]
    return details | _findings(law, outcome == PASSED, values) | {"checks": checks}


def _assemble(tier: int, score: int, domain: str | None, segment: str, details: dict[str, Any]) -> Result:
    laws: dict[str, list[str]] = {"passed": [], "failed": [], "skipped": []}
    for law in limits.LAWS:
        laws[details[law]["outcome"]].append(law)
    return {
        "tier": limits.TIERS[tier],
        "physical_law_score": score,
        "laws_passed": laws["passed"],
        "laws_failed": laws["failed"],
        "laws_skipped": laws["skipped"],
        "law_details": details,
        "domain": domain,
        "segment": segment,
    }


def result(parts: Sequence[Judged], segment: str) -> Result:
    """One result for the parts of a window. A failure in any part counts, and otherwise a pass in any."""
    details, outcomes = {}, []
    for law, name in enumerate(limits.LAWS):
        verdict, values = max(reversed(parts), key=lambda part: part[0].outcomes[law])
        outcomes.append(verdict.outcomes[law])
        details[name] = _details(law, outcomes[-1], [r for r in verdict.readings if r.law == law], values)
    tier, score = grade(tuple(outcomes), max(r.strain for verdict, _ in parts for r in verdict.readings))
    domains = [verdict.domain for verdict, _ in parts]
    domain = max(domains, key=domains.count)
    return _assemble(tier, score, limits.DOMAINS[domain], segment, details)


def _nothing_judged(reason: str) -> dict[str, Any]:
    values = dict.fromkeys(limits.MEASUREMENTS, 0)
    return {
        name: _details(law, SKIPPED, [], values) | {"reason": reason} for law, name in enumerate(limits.LAWS)
    }


def unverified(reason: str, segment: str) -> Result:
    return _assemble(limits.TIERS.index("UNVERIFIED"), 0, None, segment, _nothing_judged(reason))


def unusable(code: str, count: int, segment: str) -> Result:
    """A window that fails the integrity check `code` in `count` places, and cannot be measured further."""
    _, law, name, _, limit, _ = next(check for check in limits.CHECKS if check[0] == code)
    details = _nothing_judged("the samples cannot be measured")
    details[limits.LAWS[_INTEGRITY]] = _details(
        law, FAILED, [Reading(code, law, name, count, limit, True, 0, count > limit)], {}
    )
    return _assemble(limits.TIERS.index("REJECTED"), 0, None, segment, details)
