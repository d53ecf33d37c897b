"""Finds slow changes in a sensor, which no single window shows.

Every test compares two sets of readings: early and late, cold and warm, or two takes of one device.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from s2s_host._audit.readings import (
    SIGMAS,
    Readings,
    gravity_change,
    gyro_bias,
    gyro_change,
    of_one_sensor,
    readings,
    share_a_pose,
)
from s2s_host._audit.result import Audit
from s2s_host._core.recording import Finding, Window
from s2s_host._core.signals import GRAVITY, Signals

# The rate of a board's clock against the host's, from when its windows arrived.

_GROUPS, _LEAST_WINDOWS = 6, 12
_JITTER_S = 0.002  # no arrival is timed better than this
_MOST_RATE_ERROR = 0.05  # beyond any oscillator, so the windows were replayed or simulated at speed
_LEAST_ERROR_PPM = 500  # ten times a crystal's tolerance, and the most that NTP slews a host's clock
_LEAST_CHANGE_PPM = 100


@dataclass(frozen=True)
class ClockRate:
    ppm: float  # positive if the board's clock runs fast
    error_ppm: float

    @property
    def is_off(self) -> bool:
        return abs(self.ppm) > max(_LEAST_ERROR_PPM, SIGMAS * self.error_ppm)

    def differs_from(self, other: "ClockRate") -> bool:
        error_ppm = math.hypot(self.error_ppm, other.error_ppm)
        return abs(self.ppm - other.ppm) > max(_LEAST_CHANGE_PPM, SIGMAS * error_ppm)


def clock_rate_of(windows: list[Window]) -> ClockRate | None:
    """Over the longest boot. None if it is too short, or was not received as it was sampled."""
    timed = [(w.header.stream_id, w.board_s, w.received_s) for w in windows if w.header and w.received_s]
    longest = Counter(boot for boot, _, _ in timed).most_common(1)
    times = np.array([(board, host) for boot, board, host in timed if boot == longest[0][0]])
    if len(times) < _LEAST_WINDOWS:
        return None
    board_s, host_s = (times - times[0]).T
    half = len(times) // 2
    apart_s = board_s[-half:] - board_s[:half]
    if apart_s.min() <= 0:
        return None
    slope = np.median((host_s[-half:] - host_s[:half]) / apart_s)
    # A window can arrive late but never early, so the line is fitted to the least late of each group.
    late_s = host_s - slope * board_s
    earliest = [rows[late_s[rows].argmin()] for rows in np.array_split(np.arange(len(times)), _GROUPS)]
    if not np.ptp(board_s[earliest]):
        return None
    (slope, offset_s), covariance = np.polyfit(board_s[earliest], host_s[earliest], 1, cov="unscaled")
    if abs(slope - 1) > _MOST_RATE_ERROR:
        return None
    residuals_s = host_s[earliest] - (slope * board_s[earliest] + offset_s)
    scatter_s = max(float(residuals_s.std(ddof=2)), _JITTER_S)
    return ClockRate(float(1e6 * (1 / slope - 1)), 1e6 * scatter_s * math.sqrt(covariance[0, 0]))


# Drift within one recording, and the words for any drift.

_LEAST_WARMING_C = 2.0
_ADVICE = "Let the board warm up, then run `s2s-host calibrate`. If it goes on, replace the sensor."
_CLOCK_ADVICE = (
    "Correct the times before you align them with another device's, and check the board's crystal."
)


def drift_findings(signals: Signals, windows: list[Window]) -> list[Finding]:
    windows = of_one_sensor(windows)
    found = readings(signals, windows)
    early, _, late = found.thirds(lambda moment: moment.time_s)
    findings = list(sensor_changes(early, late, "drift", "from the first third of the recording to the last"))
    cold, _, warm = found.thirds(lambda moment: moment.temperature_c)
    if _warming_c(cold, warm):
        findings += sensor_changes(cold, warm, "temperature-drift", "from its coldest to its warmest")
    return findings + _clock_findings(windows)


def _warming_c(before: Readings, after: Readings) -> float | None:
    """The rise in temperature, or None if it is too small to give a slope."""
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


def clock_change(old: ClockRate | None, new: ClockRate | None, code: str, when: str) -> list[Finding]:
    if not (old and new and new.differs_from(old)):
        return []
    message = (
        f"the board's clock rate against the host's went from {old.ppm:+.0f} to {new.ppm:+.0f} ppm {when}"
    )
    return [Finding(code, message, _CLOCK_ADVICE, "review")]


def _clock_findings(windows: list[Window]) -> list[Finding]:
    if (rate := clock_rate_of(windows)) and rate.is_off:
        message = (
            f"the board's clock runs {abs(rate.ppm):.0f} ± {rate.error_ppm:.0f} ppm "
            f"{'faster' if rate.ppm > 0 else 'slower'} than the host's, "
            f"or {abs(rate.ppm) * 0.06:.0f} ms a minute"
        )
        return [Finding("clock-drift", message, _CLOCK_ADVICE, "review")]
    half = len(windows) // 2
    old, new = clock_rate_of(windows[:half]), clock_rate_of(windows[half:])
    return clock_change(old, new, "clock-drift", "between the recording's halves")


# Drift across the recordings of one device.

_SUFFIX = "drift-between-takes"


@dataclass(frozen=True)
class Take:
    """What a device's history keeps of one recording. It is small, and pickles."""

    name: str
    identity: bytes
    calibration: tuple[int, ...] | None
    start_ns: int
    readings: Readings
    clock_rate: ClockRate | None
    quarantined: bool = False
    gyro_fault: str | None = None  # the code of a finding that makes the gyro's bias meaningless


def take_of(audit: Audit, gyro_fault: str | None = None) -> Take | None:
    """None for another tool's file, which does not say what device made it."""
    recording, windows = audit.recording, of_one_sensor(audit.windows)
    if not windows or not (header := windows[0].header):
        return None
    found, rate = readings(recording.signals, windows), clock_rate_of(windows)
    calibration, quarantined = header.setup.calibration, audit.state == "quarantined"
    name, start_ns = recording.name, recording.origin_ns
    return Take(name, header.identity, calibration, start_ns, found, rate, quarantined, gyro_fault)


def by_device(takes: Sequence[Take | None]) -> list[list[tuple[int, Take]]]:
    """Each device's takes in time order, with their places in `takes`."""
    devices: dict[bytes, list[tuple[int, Take]]] = {}
    for place, take in enumerate(takes):
        if take:
            devices.setdefault(take.identity, []).append((place, take))
    return [sorted(own, key=lambda item: item[1].start_ns) for own in devices.values()]


def between_takes(takes: Sequence[Take | None]) -> list[list[Finding]]:
    """The findings of each take. A new calibration starts afresh, since it is meant to move the readings."""
    findings: list[list[Finding]] = [[] for _ in takes]
    for device in by_device(takes):
        for number, (place, take) in enumerate(device):
            earlier = [other for _, other in device[:number] if other.calibration == take.calibration]
            findings[place] = _changes_since([one for one in earlier if not one.quarantined], take)
    return findings


def _changes_since(earlier: list[Take], take: Take) -> list[Finding]:
    """Compares with the first take that shows each quantity, so that many small steps add up."""
    found: list[Finding] = []
    wired = [one for one in earlier if not (one.gyro_fault or take.gyro_fault)]
    for quantity, first in (
        ("gyro", next((one for one in wired if gyro_bias(one.readings) is not None), None)),
        ("gravity", next((one for one in earlier if share_a_pose(one.readings, take.readings)), None)),
    ):
        if first:
            changes = sensor_changes(first.readings, take.readings, _SUFFIX, f"since {first.name}")
            found += [finding for finding in changes if finding.code.startswith(quantity)]
    if timed := next((one for one in earlier if one.clock_rate), None):
        found += clock_change(timed.clock_rate, take.clock_rate, f"clock-{_SUFFIX}", f"since {timed.name}")
    return found
