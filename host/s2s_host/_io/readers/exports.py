"""Reads back what `export` and `fix` wrote: its metadata gives the units, the origin and the annotations."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from s2s_host._core.names import domain_name
from s2s_host._core.recording import STATES, Annotation, Finding, Span
from s2s_host._io.archives import existing
from s2s_host._io.layouts import segment_in
from s2s_host._io.readers import Contents, Refused, reporting
from s2s_host._io.readers.arrays import Named, table_of
from s2s_host._io.table import Table

FORMAT, _VERSION = "s2s-export", 1
MENDED_FORMAT = "s2s-mended"
FORMATS = (FORMAT, MENDED_FORMAT)
_VERDICT_COLUMNS = {"window", "score", "tier", "authenticity"}
_UNITS = {"t": "s"} | dict.fromkeys(("ax", "ay", "az"), "m/s2") | dict.fromkeys(("gx", "gy", "gz"), "rad/s")


def sidecar(path: Path) -> Path | None:
    stems = (path.stem, path.stem.removesuffix(".imu"), path.stem.removesuffix(".emg"))
    return next(filter(None, (existing(path.with_name(f"{stem}.meta.json")) for stem in stems)), None)


def beside(table: Table) -> dict[str, Any] | None:
    """The metadata of an exported CSV file."""
    if not set(table.header) >= _VERDICT_COLUMNS or not (path := sidecar(table.path)):
        return None
    with reporting(path, "an export's metadata"):
        metadata: dict[str, Any] = json.loads(path.read_bytes())
        return metadata if metadata.get("format") == FORMAT else None


def emg_of(path: Path) -> Path | None:
    """An export as CSV or Parquet keeps its EMG in a second file."""
    suffix = path.suffix.lower()
    if not (suffix == ".parquet" or (suffix == ".csv" and sidecar(path))):
        return None
    return existing(path.with_name(f"{path.stem.removesuffix('.imu')}.emg{path.suffix}"))


def of_arrays(path: Path, arrays: dict[str, NDArray[Any]], contents: Contents) -> Contents:
    """An NPZ file's arrays, with the columns' names of the other formats."""
    imu: Named = []
    emg: Named = []
    for name, values in arrays.items():
        if name in ("accel", "gyro"):
            imu += [(name[0] + axis, column) for axis, column in zip("xyz", values.T, strict=True)]
        elif name == "emg":
            emg += [(f"emg{number}", column) for number, column in enumerate(values.T)]
        elif name.startswith("emg_"):
            emg.append((name.removeprefix("emg_"), values))
        else:
            imu.append((name, values))
    contents.tables = [table_of(path, name, one) for name, one in (("IMU", imu), ("EMG", emg)) if one]
    return contents


def apply(export: dict[str, Any], contents: Contents) -> None:
    if export["version"] != _VERSION:
        raise Refused(f"it is an export of version {export['version']!r:.20}, which needs a newer s2s-host")
    emg_unit = str(export["units"].get("emg", ""))
    for place, table in enumerate(contents.tables):
        units = [emg_unit if name.startswith("emg") else _UNITS.get(name, "") for name in table.header]
        contents.tables[place] = replace(table, below=[*table.below, units])
    contents.is_export = True
    if export.get("format") == MENDED_FORMAT:
        _apply_mended(export, contents)
    else:
        contents.notes.append("read as an export of s2s-host, which carries no signatures")
    contents.origin_ns += int(export["origin_ns"])
    contents.annotations += [
        Annotation(float(one["start_s"]), float(one["stop_s"]), str(one["label"]))
        for one in export.get("annotations", ())
    ]
    contents.metadata = {str(key): str(value) for key, value in export.get("metadata", {}).items()}
    contents.segment = segment_in(str(export["segment"]))
    contents.emg_kind = "envelope" if export["emg_kind"] == "envelope" else None
    contents.has_gravity = bool(export["reading"]["has_gravity"])


def _apply_mended(record: dict[str, Any], contents: Contents) -> None:
    codes = ", ".join(dict.fromkeys(str(one["code"]) for one in record["mended"])) or "nothing"
    contents.notes.append(
        f"read as a copy that s2s-host made of {record['source']['name']}, with {codes} mended. "
        "It carries no signatures"
    )
    contents.domain = domain_name(record["domain"]) if record["domain"] else None
    if body := record["body"]:
        contents.worn_as = str(body["name"]), str(body["sensor"])
    for one in record["known_faults"]:
        code, message, advice = (str(one[key]) for key in ("code", "message", "advice"))
        spans = tuple(Span(float(start_s), float(stop_s)) for start_s, stop_s in one["spans"])
        state, channels = STATES[STATES.index(one["state"])], tuple(map(str, one["channels"]))
        contents.known_faults.append(Finding(code, message, advice, state, {}, channels, spans))
