"""`load`, and the recording that it returns."""

import os
import warnings
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from s2s_host._dataset.reading import Overrides, read_one
from s2s_host._device.keys import parse_public_key
from s2s_host._reference.arguments import write
from s2s_host._reference.names import segment_name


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
    """Read one recording, from one or more files. docs/importing.md lists the formats and the overrides.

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
