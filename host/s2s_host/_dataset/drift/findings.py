"""Drift within one recording, and the words for any drift."""

from collections.abc import Iterator

import numpy as np

from s2s_host._dataset.drift import clock
from s2s_host._dataset.drift.changes import gravity_change, gyro_change
from s2s_host._dataset.drift.readings import Readings, of_one_sensor, readings
from s2s_host._dataset.model import Finding, Span
from s2s_host._signals import GRAVITY, Signals

_LEAST_WARMING_C = 2.0
_ADVICE = "Let the board warm up, then run `s2s-host calibrate`. If it goes on, replace the sensor."
_CLOCK_ADVICE = (
    "Correct the times before you align them with another device's, and check the board's crystal."
)


def drift_findings(signals: Signals, windows: list[Span]) -> list[Finding]:
    windows = of_one_sensor(windows)
    found = readings(signals, windows)
    early, _, late = found.thirds(lambda moment: moment.time_s)
    findings = list(sensor_changes(early, late, "drift", "from the first third of the recording to the last"))
    cold, _, warm = found.thirds(lambda moment: moment.temperature_c)
    if _warming_c(cold, warm):
        findings += sensor_changes(cold, warm, "temperature-drift", "from its coldest to its warmest")
    return findings + _clock_findings(windows)


def _warming_c(before: Readings, after: Readings) -> float | None:
    """None unless it is enough to give a slope."""
    old, new = before.temperature_c, after.temperature_c
    return None if old is None or new is None or abs(new - old) < _LEAST_WARMING_C else new - old


def sensor_changes(before: Readings, after: Readings, suffix: str, when: str) -> Iterator[Finding]:
    warming_c = _warming_c(before, after)

    def slope(change: float, unit: str) -> str:
        return f": {change / warming_c:+.2g} {unit} per °C, over {warming_c:+.1f} °C" if warming_c else ""

    if gyro := gyro_change(before, after):
        change, method = np.degrees(gyro[0]), gyro[1]
        axis = int(np.abs(change).argmax())
        message = (
            f"the gyro's bias, measured {method}, moved by {np.linalg.norm(change):.2g} °/s {when}; "
            f"most on {'xyz'[axis]}, by {change[axis]:+.2g} °/s{slope(change[axis], '°/s')}"
        )
        yield Finding(f"gyro-{suffix}", message, _ADVICE, "review")
    if gravity := gravity_change(before, after):
        mg = 1000 * gravity / GRAVITY
        message = f"gravity, read at rest in one pose, moved by {mg:+.0f} mg {when}{slope(mg, 'mg')}"
        yield Finding(f"gravity-{suffix}", message, _ADVICE, "review")


def clock_change(old: clock.Rate | None, new: clock.Rate | None, code: str, when: str) -> list[Finding]:
    if not (old and new and new.differs_from(old)):
        return []
    message = (
        f"the board's clock rate against the host's went from {old.ppm:+.0f} to {new.ppm:+.0f} ppm {when}"
    )
    return [Finding(code, message, _CLOCK_ADVICE, "review")]


def _clock_findings(windows: list[Span]) -> list[Finding]:
    if (rate := clock.rate(windows)) and rate.is_off:
        message = (
            f"the board's clock runs {abs(rate.ppm):.0f} ± {rate.error_ppm:.0f} ppm "
            f"{'faster' if rate.ppm > 0 else 'slower'} than the host's, "
            f"or {abs(rate.ppm) * 0.06:.0f} ms a minute"
        )
        return [Finding("clock-drift", message, _CLOCK_ADVICE, "review")]
    half = len(windows) // 2
    old, new = clock.rate(windows[:half]), clock.rate(windows[half:])
    return clock_change(old, new, "clock-drift", "between the recording's halves")
