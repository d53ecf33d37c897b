"""The public way to judge a window."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from s2s_host._core import raw
from s2s_host._core.names import domain_name, segment_name
from s2s_host._core.raw import write
from s2s_host._io import Overrides, read_one
from s2s_host._laws.sequence import Sequence
from s2s_host._laws.versions import CURRENT
from s2s_host._trust.keys import parse_public_key


class PhysicsEngine:
    """Judges one sensor's windows in order. The EMG lead and the heartbeat draw on the last 10 s.

    It forgets when a window does not start where the one before it ended.
    """

    def __init__(self) -> None:
        self._sequence = Sequence(CURRENT)

    def certify(
        self,
        imu_raw: Mapping[str, Any],
        emg_raw: Mapping[str, Any] | None = None,
        segment: str = "forearm",
        *,
        domain: str | None = None,
    ) -> dict[str, Any]:
        """Like `s2s_host.certify`, with memory of earlier windows."""
        segment = segment_name(segment)
        domain = None if domain is None else domain_name(domain)
        signals, origin_ns = raw.read(imu_raw, emg_raw)
        return self._sequence.judge(signals, segment, domain, origin_ns / 1e9).to_dict()


def certify(
    imu_raw: Mapping[str, Any],
    emg_raw: Mapping[str, Any] | None = None,
    segment: str = "forearm",
    *,
    domain: str | None = None,
) -> dict[str, Any]:
    """Judge one window, best about 2.56 s long, at any rate from 25 Hz.

    `imu_raw` holds "timestamps_ns", "accel" in m/s² with gravity, and optionally "gyro" in rad/s, as rows
    of x, y and z. `emg_raw` holds "timestamps_ns", "channels" as one list per channel in any unit, and
    optionally "kind", "raw" or "envelope". `domain` names the motion's domain in the classifier's place.

    Bad values give the tier REJECTED and the reason. A call of the wrong shape raises ValueError.
    """
    return PhysicsEngine().certify(imu_raw, emg_raw, segment, domain=domain)


# `load`, and the recording that it returns.


@dataclass(frozen=True, eq=False)
class Recording:
    """One IMU's samples in SI units, with its EMG, and how the files were read. Print it to see how."""

    name: str
    imu_raw: dict[str, Any] = field(repr=False)
    emg_raw: dict[str, Any] | None = field(repr=False)
    segment: str | None
    verified: bool | None  # None for another tool's file, which nobody signed
    columns: dict[str, list[str]]
    units: dict[str, str]  # those of the files
    rate_hz: float
    emg_rate_hz: float | None
    has_gravity: bool
    notes: tuple[str, ...]
    _lines: list[str] = field(repr=False)
    _paths: tuple[Path, ...] = field(repr=False)
    _keys: tuple[bytes, ...] = field(repr=False)  # that it was verified with, if the call named any

    def __str__(self) -> str:
        lines = [self.name, *(f"  {line}" for line in self._lines)]
        return "\n".join(line if line.isprintable() else ascii(line) for line in lines)


def load(*paths: str | os.PathLike[str], segment: str | None = None, **overrides: Any) -> Recording:
    """Read one recording, from one or more files. docs/reading.md lists the formats and the overrides.

    Raises ValueError, naming the cause and the keyword that settles it, for an ambiguous or unusable file.
    Warns if one of our own recordings does not verify.
    """
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise ValueError("load takes the paths of files, each as an argument of its own")
    named = None if segment is None else segment_name(segment)
    settled = overrides_from(overrides, "load")
    loaded = read_one([Path(path) for path in paths], settled, segment)
    reading, verified = loaded.reading, None if loaded.signed is None else loaded.signed.summary.ok
    if verified is False:
        warnings.warn(f"{loaded.name}: {'; '.join(reading.notes)}", stacklevel=2)
    return Recording(
        loaded.name,
        *write(loaded.signals, loaded.origin_ns),
        segment=named or loaded.segment,
        verified=verified,
        columns=reading.columns,
        units=reading.units,
        rate_hz=reading.rate_hz,
        emg_rate_hz=reading.emg_rate_hz,
        has_gravity=reading.has_gravity,
        notes=reading.notes,
        _lines=reading.lines(),
        _paths=tuple(path.absolute() for path in loaded.paths),
        _keys=settled.keys,
    )


def overrides_from(given: dict[str, Any], caller: str) -> Overrides:
    known = [one.name for one in fields(Overrides)]
    settled: dict[str, Any] = {}
    for name, value in given.items():
        if name not in known:
            raise ValueError(f"{caller} has no keyword {name!r}: use segment, {', '.join(known)}")
        if value is None:
            continue
        if name.endswith("_columns") or name == "keys":
            items = value if isinstance(value, list | tuple | range) else [value]
            if isinstance(value, str):
                items = [] if value.lower() == "none" and name != "keys" else value.split(",")
            texts = [item.hex() if isinstance(item, bytes) else str(item).strip() for item in items]
            value = tuple(map(parse_public_key, texts)) if name == "keys" else tuple(texts)
        elif name in ("time_column", "sensor"):
            value = str(value)
        settled[name] = value
    return Overrides(**settled)
