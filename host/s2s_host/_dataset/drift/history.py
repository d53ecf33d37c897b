"""Drift across the recordings of one device."""

from collections.abc import Sequence
from dataclasses import dataclass

from s2s_host._dataset.drift import clock
from s2s_host._dataset.drift.changes import gyro_bias, share_a_pose
from s2s_host._dataset.drift.findings import clock_change, sensor_changes
from s2s_host._dataset.drift.readings import Readings, of_one_sensor, readings
from s2s_host._dataset.model import Audit, Finding

_SUFFIX = "drift-between-takes"


@dataclass(frozen=True)
class Take:
    """What a device's history keeps of one recording. It is small, and pickles."""

    name: str
    identity: bytes
    calibration: tuple[int, ...] | None
    start_ns: int
    readings: Readings
    clock_rate: clock.Rate | None
    quarantined: bool = False


def take_of(audit: Audit) -> Take | None:
    """None for another tool's file, which does not say what device made it."""
    loaded, windows = audit.loaded, of_one_sensor(audit.windows)
    if not windows or not (header := windows[0].header):
        return None
    found, rate = readings(loaded.signals, windows), clock.rate(windows)
    calibration, quarantined = header.setup.calibration, audit.state == "quarantined"
    return Take(loaded.name, header.identity, calibration, loaded.origin_ns, found, rate, quarantined)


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
            findings[place] = _against([one for one in earlier if not one.quarantined], take)
    return findings


def _against(earlier: list[Take], take: Take) -> list[Finding]:
    """Against the first take that shows each quantity, so that many small steps add up."""
    found: list[Finding] = []
    for quantity, first in (
        ("gyro", next((one for one in earlier if gyro_bias(one.readings) is not None), None)),
        ("gravity", next((one for one in earlier if share_a_pose(one.readings, take.readings)), None)),
    ):
        if first:
            changes = sensor_changes(first.readings, take.readings, _SUFFIX, f"since {first.name}")
            found += [finding for finding in changes if finding.code.startswith(quantity)]
    if timed := next((one for one in earlier if one.clock_rate), None):
        found += clock_change(timed.clock_rate, take.clock_rate, f"clock-{_SUFFIX}", f"since {timed.name}")
    return found
