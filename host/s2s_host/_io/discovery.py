"""Sorts files and folders into recordings, and recordings into bodies. Every file is accounted for."""

import os
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from s2s_host._io.archives import existing
from s2s_host._io.columns import column_named, matching_sensor
from s2s_host._io.contents import Contents, Examiner, family
from s2s_host._io.described import chosen_sensor
from s2s_host._io.description import FILE_NAME, Description, Settings
from s2s_host._io.layouts import segment_in, words_of
from s2s_host._io.lookup import Described, Lookup, mismatch, path_fields
from s2s_host._io.readers import exports
from s2s_host._io.request import Found, Overrides, Source, Unused
from s2s_host._io.signed import shared_take
from s2s_host._io.walk import Entry, list_files

_NAMED = re.compile(r"(.+)\.([^.]+)\.imu\.csv", re.IGNORECASE)
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
KEYPOINTS = "a body's keypoints, which only `check` and `witness` read"
_SPARE_TABLE = "a label table that belongs to no recording here"
_TRIAL = re.compile(
    r"\b(?:trial|rep|repetition|run|take|session|set|day|test|subject|participant|person) ?\d+"
)
_SENSOR = re.compile(r"\b(?:imu|sensor|device|node|board|unit|dot)")
_WORKBOOKS = {".xlsx", ".xlsm"}


@dataclass
class _File:
    path: Path
    name: str
    is_named: bool  # by the user, and not found in a folder
    described: Described | None
    contents: Contents
    settings: Settings  # the dataset's, under the flags
    holds: set[str]  # with its partners
    partners: list[Path] = field(default_factory=list)


def emg_beside(path: Path) -> Path | None:
    """With several IMUs the files are NAME.SEGMENT.imu.csv, and they share NAME.emg.csv."""
    if not path.name.lower().endswith(".imu.csv"):
        return exports.emg_of(path)
    stem = path.name[: -len(".imu.csv")]
    names = (stem, stem.rsplit(".", 1)[0])
    candidates = (
        path.with_name(name + end) for name in names for end in (".emg.csv", ".emg.CSV", ".EMG.CSV")
    )
    return next(filter(None, map(existing, candidates)), None)


def discover(paths: Sequence[Path], overrides: Overrides, keypoints: bool = False) -> Found:
    """One source for each IMU, or for each that `overrides` names, and for EMG that has no IMU.

    A file of keypoints is a source only for a caller that asks for `keypoints`, and is otherwise unused.
    A bad file fails only when it is read. A description that cannot be used raises ValueError.
    """
    listing = list_files(list(paths))
    files, aside = _examined(listing.files, {os.path.abspath(path) for path in paths}, overrides)
    used = _pair(files)
    mains = {family(file.path): file.name for file in files if "accel" in file.contents.holds}
    sources: list[Source] = []
    unused: list[Unused] = []
    consulted: set[Path | None] = set()  # files that are read for a recording, though they hold no samples
    for file in files:
        if os.path.realpath(file.path) in used:
            continue
        is_keypoints = file.contents.is_keypoints and not _has_given_columns(file)
        if is_keypoints and not keypoints:
            unused.append(Unused(file.name, KEYPOINTS))
            continue
        if reason := None if file.is_named or is_keypoints else _why_no_recording(file, mains):
            aside[Path(os.path.abspath(file.path))] = Unused(file.name, reason)
            continue
        source = Source(
            file.name, (file.path, *file.partners), described=file.described, is_keypoints=is_keypoints
        )
        if layout := file.contents.layout:
            source = replace(source, worn_as=layout.table.context.worn_as)
        try:
            fields = path_fields(source.paths, file.described, overrides)
            if fields is None and not file.is_named:
                reason, names = mismatch(file.described, overrides), Path(file.name).with_name
                unused += [Unused(names(path.name).as_posix(), reason) for path in source.paths]
                continue
            sensors = [] if is_keypoints or "sensor" in (fields or {}) else _sensors(file, overrides)
            source = replace(source, metadata=fields or {})
        except ValueError as error:
            source, sensors = replace(source, problem=str(error)), []
        sources += [
            replace(source, name=f"{file.name}:{one}", sensor=one, has_own_sheet=_has_own_sheet(file, one))
            for one in sensors
        ] or [source]
        if layout and layout.table.context.is_export and (sidecar := exports.sidecar(file.path)):
            consulted.add(Path(os.path.abspath(sidecar)))
        consulted.update(_consulted(source))
    unused = [one for path, one in aside.items() if path not in consulted] + unused
    return Found(_with_bodies(sources) + listing.failed, unused + listing.unused)


def _consulted(source: Source) -> tuple[Path | None, ...]:
    """Its description and its label table."""
    if (described := source.described) is None:
        return ()
    fields = dict(source.metadata)
    with suppress(ValueError):  # reading it will report an ambiguous path
        fields |= path_fields(source.paths, described, Overrides()) or {}
    return described.path, described.label_table(source.paths[0], fields)


def _examined(
    entries: list[Entry], named: set[str], flags: Overrides
) -> tuple[list[_File], dict[Path, Unused]]:
    """The files that may hold samples, and those that a description accounts for."""
    lookup, examiner = Lookup(flags), Examiner()
    names = Counter(entry.name for entry in entries)
    files, aside = [], {}
    for path, name, root in entries:
        name, is_named = name if names[name] == 1 else str(path), os.path.abspath(path) in named
        described = lookup.stated(path, root)
        if reason := _role_in_description(path, described, is_named):
            aside[Path(os.path.abspath(path))] = Unused(name, reason)
            continue
        contents = examiner.contents(path, is_named)
        described = described or lookup.recognised(path, contents.layout)
        settings = (described.description if described else Description()).settings_for(None, {}, flags)
        files.append(_File(path, name, is_named, described, contents, settings, set(contents.holds)))
    # A shipped description is known from the recordings, and its label table only then.
    tables = {
        file.described.label_table(file.path, {})
        for file in files
        if file.described and file.described.is_recognised
    }
    by_path = {Path(os.path.abspath(one.path)): one for one in files}
    aside |= {path: Unused(one.name, _SPARE_TABLE) for path, one in by_path.items() if path in tables}
    return [one for path, one in by_path.items() if path not in tables], aside


def _role_in_description(path: Path, described: Described | None, is_named: bool) -> str | None:
    if described and Path(os.path.abspath(path)) == described.path:
        return "a description that no recording here is read by"
    if path.name == FILE_NAME:
        return "a description, set aside by --description"
    if described and described.is_label_table(path):
        return _SPARE_TABLE
    if described and not is_named and (entry := described.exclusion(path)):
        return f"the description excludes {entry}"
    return None


def _has_given_columns(file: _File) -> bool:
    """Whether the user has said that columns which are named after joints hold a sensor's samples."""
    layout, sensors = (
        file.contents.layout,
        file.described.description.sensors.values() if file.described else (),
    )
    given = [
        columns for one in (file.settings, *sensors) if (columns := one.accel_columns or one.emg_columns)
    ]
    # A column's number says nothing of which file is meant.
    return any(
        layout and all(not name.isdecimal() and column_named(layout, name) for name in columns)
        for columns in given
    )


def _why_no_recording(file: _File, mains: dict[tuple[Path, str], str]) -> str | None:
    """For a file that is no other's partner. `mains` names the accelerometer's file of each family."""
    contents, settings, layout = file.contents, file.settings, file.contents.layout
    folder, rest = family(file.path)
    if layout and layout.tool == "Sensor Logger" and rest == "uncalibrated" and (folder, "") in mains:
        return f"the uncalibrated form of what is read with {mains[folder, '']}"
    sensors = file.described.description.sensors.values() if file.described else ()
    given = [columns for one in (settings, *sensors) if (columns := one.accel_columns or one.emg_columns)]
    if contents.other_sensor and layout and ((folder, rest) in mains or (layout.table.header and not given)):
        return f"its columns do not say what they hold, and its name says {contents.other_sensor}"
    if "accel" not in contents.holds and contents.holds - {"emg"} and (folder, rest) in mains:
        return f"{mains[folder, rest]} already has what this file holds"
    if contents.holds == {"emg"} and settings.emg_columns == () and not given:
        return "holds only EMG, and no EMG columns were asked for"
    has_given = layout and any(
        columns == ("all",) or all(column_named(layout, name) for name in columns) for columns in given
    )
    is_described = has_given and not contents.holds & {"gyro", "gravity"}
    is_damaged_emg = layout is None and contents.holds == {"emg"}
    return None if contents.is_candidate or is_described or is_damaged_emg else contents.reason


def _sensors(file: _File, flags: Overrides) -> list[str]:
    """The file's IMUs, or the one that was asked for. Empty if it has only one."""
    layout = file.contents.layout
    if file.settings.accel_columns or layout is None or layout.table.context.is_export:
        return []
    if file.described and (described := file.described.description).names_sensor_columns:
        return [chosen_sensor(described, flags.sensor)] if flags.sensor else list(described.sensors)
    if len(layout.imus()) < 2:
        return []
    return [matching_sensor(layout, flags.sensor) or flags.sensor] if flags.sensor else layout.imus()


def _has_own_sheet(file: _File, sensor: str) -> bool:
    layout = file.contents.layout
    if layout is None or _WORKBOOKS.isdisjoint(map(str.lower, file.path.suffixes)):
        return False
    first = {name: x.index for name, (x, *_) in (layout.triples("accel") or layout.triples("linear")).items()}
    return any([name for name in first if first[name] in part] == [sensor] for part in layout.table.parts)


def _pair(files: list[_File]) -> set[str]:
    """Gives each accelerometer the files whose names differ only in the sensor. Returns the paths so used."""
    mains = [file for file in files if "accel" in file.holds]
    parts = [file for file in files if file.holds and "accel" not in file.holds]
    families: dict[tuple[Path, str], list[_File]] = {}
    for part in parts:
        families.setdefault(family(part.path), []).append(part)
    used: set[str] = set()

    def join(main: _File, path: Path, holds: set[str]) -> None:
        if not main.holds & holds:
            main.partners.append(path)
            main.holds |= holds
            used.add(os.path.realpath(path))

    for main in mains:
        if (emg := emg_beside(main.path)) and not (main.described and main.described.exclusion(emg)):
            join(main, emg, {"emg"})
        for part in families.get(family(main.path), []):
            join(main, part.path, part.holds)
    if len(mains) == 1 and mains[0].is_named:  # files given with just one accelerometer belong to it
        for part in parts:
            if part.is_named:
                join(mains[0], part.path, part.holds)
    return used


def bodies(sources: Sequence[Source]) -> list[list[int]]:
    """The places in `sources` of each body's sensors. A sensor on no known segment is a body of one."""
    found: dict[Hashable, list[int]] = {}
    for place, source in enumerate(sources):
        take = _take(source)
        is_placed = isinstance(take, bytes) or source.worn_as or segment_in(_segment_text(source))
        found.setdefault(take if take and is_placed else place, []).append(place)
    return list(found.values())


def sensor_label(source: Source) -> str:
    """What tells it from the body's other sensors, with its side if only the description says that."""
    if source.worn_as:
        return source.worn_as[1]
    name, segment = _sensor_name(source), _segment_text(source)
    return f"{name} ({segment})" if side(segment) and not side(name) else name


def side(label: str) -> str | None:
    return next((_SIDES[word] for word in words_of(label).split() if word in _SIDES), None)


def _sensor_name(source: Source) -> str:
    named, fields = _NAMED.fullmatch(source.paths[0].name), source.metadata
    by_file = named[2] if named else source.paths[0].stem
    return source.sensor or fields.get("sensor") or fields.get("segment") or by_file


def _segment_text(source: Source) -> str:
    name = _sensor_name(source)
    own = source.described.description.sensor_named(name) if source.described else None
    return (own.segment if own else None) or source.metadata.get("segment") or name


def _take(source: Source) -> Hashable | None:
    """The same for sensors that were worn together."""
    path = source.paths[0]
    if source.problem or source.is_keypoints:
        return None
    if source.worn_as:
        return path.parent.resolve(), source.worn_as[0]
    if source.sensor:
        return None if _is_sheet_apart(source) else (path, _trial(source))
    if (named := _NAMED.fullmatch(path.name)) and segment_in(named[2]):
        return path.parent.resolve(), named[1].lower()
    if shared := shared_take(path):
        return shared
    if own := [source.metadata[name] for name in ("segment", "sensor") if name in source.metadata]:
        others = [pair for pair in source.metadata.items() if pair[0] not in ("segment", "sensor")]
        return re.sub("|".join(map(re.escape, own)), "", str(path)), *others
    return None


def _trial(source: Source) -> str:
    """The part of an IMU's name that numbers a trial or a person, as in "wrist trial 2"."""
    return " ".join(_TRIAL.findall(words_of(source.sensor or "")))


def _is_sheet_apart(source: Source) -> bool:
    """Sheets share no clock, so they were worn together only if they are named after sensors or places."""
    name = _segment_text(source)
    is_placed = segment_in(name) or any(map(segment_in, words_of(name).split())) or side(name)
    return source.has_own_sheet and not (is_placed or _SENSOR.search(words_of(name)))


def _with_bodies(sources: list[Source]) -> list[Source]:
    """Names each take of several sensors after its first file."""
    takes: dict[Hashable, list[int]] = {}
    for place, source in enumerate(sources):
        if not source.worn_as and (take := _take(source)):
            takes.setdefault(take, []).append(place)
    for places in takes.values():
        first = sources[places[0]]
        body = f"{first.name.removesuffix(f':{first.sensor}')} {_trial(first)}".rstrip()
        for place in places if len(places) > 1 or first.sensor else []:
            one = sources[place]
            sensor = _sensor_name(one).replace(_trial(one), "").strip() or "imu"
            sources[place] = replace(one, metadata={**one.metadata, "body": body, "sensor": sensor})
    return sources
