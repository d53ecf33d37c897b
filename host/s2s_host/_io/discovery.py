"""Sorts files and folders into recordings, and recordings into bodies, from names and first lines."""

import os
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from s2s_host._io.columns import matching_sensor
from s2s_host._io.formats import READERS, read_table
from s2s_host._io.layouts import Layout, file_role, find_layout, segment_in, words_of
from s2s_host._io.request import Found, Overrides, Source, Unused
from s2s_host._io.signed import is_ours, shared_take
from s2s_host._io.table import NoTable
from s2s_host._io.text import head_of

_OUR_RESULTS = (".cert", ".html")
_OTHER_SENSORS = ("magnet", "orientation", "location", "compass", "barometer", "uncalibrated")
_PARTS = ("gyro", "gravity", "emg")
_NAMED = re.compile(r"(.+)\.([^.]+)\.imu\.csv", re.IGNORECASE)
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}


@dataclass
class _File:
    path: Path
    name: str
    named: bool  # by the user, and not found in a folder
    is_recording: bool = True
    holds: set[str] = field(default_factory=set)
    sensors: list[str] = field(default_factory=list)  # if it has several
    partners: list[Path] = field(default_factory=list)

    @property
    def family(self) -> tuple[Path, str]:
        return self.path.parent.absolute(), file_role(self.path.stem)[1]


def emg_beside(path: Path) -> Path | None:
    """With several IMUs the files are NAME.SEGMENT.imu.csv, and they share NAME.emg.csv."""
    if not path.name.lower().endswith(".imu.csv"):
        return None
    stem = path.name[: -len(".imu.csv")]
    names = (stem, stem.rsplit(".", 1)[0])
    candidates = (
        path.with_name(name + end) for name in names for end in (".emg.csv", ".emg.CSV", ".EMG.CSV")
    )
    return next((candidate for candidate in candidates if os.path.exists(candidate)), None)


def discover(paths: Sequence[Path], overrides: Overrides) -> Found:
    """One source for each IMU, or for each that `overrides` names. A bad file fails only when it is read."""
    files: dict[str, _File] = {}
    unlisted: list[Source] = []
    for path in paths:
        for file in _walk(path, unlisted) if os.path.isdir(path) else [_File(path, path.name, True)]:
            files.setdefault(os.path.realpath(file.path), file)
    for file in files.values():
        _examine(file, overrides.sensor)
    used = _pair(list(files.values()))

    sources, passed_over = [], []
    names = Counter(file.name for file in files.values())
    for file in files.values():
        name = file.name if names[file.name] == 1 else str(file.path)
        if os.path.realpath(file.path) in used:
            continue
        if not (file.is_recording or file.named):
            passed_over += [] if file.path.suffix.lower() in _OUR_RESULTS else [name]
            continue
        source = Source(name, (file.path, *file.partners))
        sources += [replace(source, name=f"{name}:{one}", sensor=one) for one in file.sensors] or [source]
    reason = "no three-axis accelerometer goes with it"
    return Found(sources + unlisted, [Unused(name, reason) for name in passed_over])


def _walk(folder: Path, unlisted: list[Source]) -> Iterator[_File]:
    def refused(error: OSError) -> None:
        problem = f"cannot list {error.filename}: {error.strerror}"
        unlisted.append(Source(str(error.filename), (Path(error.filename),), problem=problem))

    for parent, folders, names in os.walk(folder, onerror=refused):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            yield _File(path, path.relative_to(folder).as_posix(), False)


def _examine(file: _File, sensor: str | None) -> None:
    name, role = file.path.name.lower(), file_role(file.path.stem)[0]
    if not file.named and (
        file.path.suffix.lower() not in (*READERS, ".s2s") or any(w in name for w in _OTHER_SENSORS)
    ):
        file.is_recording = False
        return
    promised = name.endswith((".imu.csv", ".s2s")) or role in ("accel", "linear")
    try:
        if is_ours(head_of(file.path)):
            return
        layout = find_layout(read_table(file.path))
    except ValueError as error:
        # A partner that cannot be read must fail its recording, and not go missing from it.
        file.holds = {role or ""} & {"accel", *_PARTS}
        is_table = file.path.suffix.lower() in (".csv", ".tsv", ".dat") and not isinstance(error, NoTable)
        file.is_recording = promised or (is_table and not file.holds)
        return
    file.holds = {part for part in _PARTS if layout.having(part)} | ({"accel"} if layout.imus() else set())
    file.is_recording = promised or "accel" in file.holds or (not file.holds and _could_be_motion(layout))
    if len(layout.imus()) > 1:
        file.sensors = [matching_sensor(layout, sensor) or sensor] if sensor else layout.imus()


def _could_be_motion(layout: Layout) -> bool:
    """Flags may yet make a recording of it, so it is worth an error that names them."""
    if any(column.axis for column in layout.columns):
        return True
    is_timed = bool(layout.having("time") or not layout.table.header)
    return (
        is_timed and len(layout.columns) > 3 and not layout.table.path.stem.lower().endswith((".ecg", ".ppg"))
    )


def _pair(files: list[_File]) -> set[str]:
    """Gives each accelerometer the files whose names differ only in the sensor. Returns the paths so used."""
    mains = [file for file in files if "accel" in file.holds]
    families: dict[tuple[Path, str], list[_File]] = {}
    for file in files:
        families.setdefault(file.family, []).append(file)
    used: set[str] = set()

    def join(main: _File, path: Path, holds: set[str]) -> None:
        if not main.holds & holds:
            main.partners.append(path)
            main.holds |= holds
            used.add(os.path.realpath(path))

    for main in mains:
        if emg := emg_beside(main.path):
            join(main, emg, {"emg"})
        for part in families[main.family]:
            if part.holds and "accel" not in part.holds:
                join(main, part.path, part.holds)
    if len(mains) == 1 and mains[0].named:  # files given with just one accelerometer belong to it
        for part in files:
            if part.named and part.holds and "accel" not in part.holds:
                join(mains[0], part.path, part.holds)
    return used


def bodies(sources: Sequence[Source]) -> list[list[int]]:
    """The places in `sources` of each body's sensors. A lone sensor is a body of one."""
    found: dict[Hashable, list[int]] = {}
    for place, source in enumerate(sources):
        found.setdefault(_body(source) or place, []).append(place)
    return list(found.values())


def sensor_label(source: Source) -> str:
    """What tells it from the body's other sensors."""
    named = _NAMED.fullmatch(source.paths[0].name)
    return source.sensor or (named[2] if named else source.paths[0].stem)


def side(label: str) -> str | None:
    return next((_SIDES[word] for word in words_of(label).split() if word in _SIDES), None)


def _body(source: Source) -> Hashable | None:
    path = source.paths[0]
    if source.problem:
        return None
    if source.sensor:
        return path if segment_in(str(source.sensor)) else None
    if (named := _NAMED.fullmatch(path.name)) and segment_in(named[2]):
        return path.parent.resolve(), named[1].lower()
    return shared_take(path)
