"""Turns files, ours or other tools', into recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from s2s_host._core.recording import Recording
from s2s_host._core.signals import Signals
from s2s_host._io.archives import is_folder, seen_through
from s2s_host._io.columns import matching_sensor
from s2s_host._io.contents import Examiner
from s2s_host._io.described import Plan, completed, label_table_of, plan
from s2s_host._io.discovery import KEYPOINTS, discover, emg_beside
from s2s_host._io.foreign import read_foreign
from s2s_host._io.formats import read_table, with_context
from s2s_host._io.keypoint_columns import keypoint_columns
from s2s_host._io.keypoints import read_keypoints
from s2s_host._io.layouts import Layout, find_layout
from s2s_host._io.lookup import Lookup
from s2s_host._io.readers.exports import sidecar
from s2s_host._io.request import Found, Overrides, Source, Unused, flag
from s2s_host._io.signed import is_ours, read_signed
from s2s_host._io.text import head_of

__all__ = [
    "Found",
    "Overrides",
    "Source",
    "Unused",
    "discover",
    "files_behind",
    "read",
    "read_one",
    "read_signals",
]


def read(source: Source, overrides: Overrides, segment: str | None = None) -> Recording:
    """Raises ValueError, naming the cause and any flag that settles it. `segment` picks one of many IMUs."""
    if source.problem:
        raise ValueError(source.problem)
    overrides = Overrides() if source.is_copy else overrides
    heads = {path: head_of(path) for path in source.paths}
    ours = next((path for path, head in heads.items() if is_ours(head)), None)
    if ours and len(heads) > 1:
        raise ValueError(f"{ours} is a signed recording, which cannot be joined with other files")
    flags, planned = overrides, plan(source, overrides, segment)
    try:
        if ours:
            flags = replace(flags, pattern=None, description=None)
            return completed(read_signed(source.name, ours, flags), planned)
        source, overrides = planned.source, planned.overrides
        layouts = [find_layout(read_table(path)) for path in heads]
        if source.is_keypoints:
            return _of_keypoints(layouts[0], planned)
        if not (overrides.accel_columns or overrides.emg_columns or any(map(_has_sensors, layouts))):
            _refuse_keypoints(layouts)
        if source.described and layouts[0].table.context.is_export:
            # An export is already in SI, whatever the dataset that it was written into is in.
            planned = plan(replace(source, described=None, sensor=None, metadata={}), flags)
            source, overrides = planned.source, planned.overrides
        if segment and not (source.sensor or overrides.sensor):
            planned = plan(replace(source, sensor=_worn_on(segment, layouts)), flags)
            source, overrides = planned.source, planned.overrides
        with np.errstate(over="ignore", invalid="ignore"):  # absurd values are the audit's to report
            recording = read_foreign(source, layouts, overrides)
        return completed(with_context(recording, [layout.table for layout in layouts], overrides), planned)
    except MemoryError:
        raise ValueError(f"{source.name} does not fit in this computer's memory: split it") from None


def files_behind(source: Source, overrides: Overrides) -> list[Path]:
    """Every file that `read` opens for it. Its description is part of the source itself."""
    others = [*map(sidecar, source.paths), label_table_of(plan(source, overrides))]
    return [*source.paths, *filter(None, others)]


def read_one(paths: Sequence[Path], overrides: Overrides, segment: str | None = None) -> Recording:
    """The one recording that these files, or this folder, make up."""
    if not paths:
        raise ValueError("name at least one file")
    paths = list(map(seen_through, paths))
    if any(map(is_folder, paths)):
        inside = discover(paths, overrides)
        found = {source.paths: source for source in inside.sources}
        if len(found) != 1:
            where = ", ".join(map(str, paths))
            example = f", such as {next(iter(found))[0]}" if found else ""
            example = example or "".join(f"; {one.name}: {one.reason}" for one in inside.unused[:3])
            raise ValueError(f"{where} holds {len(found)} recordings: name the files of one{example}")
        (source,) = found.values()
        return read(replace(source, name=source.paths[0].name, sensor=None, metadata={}), overrides, segment)
    files = list(dict.fromkeys(paths))
    if len(files) == 1 and overrides.emg_columns != () and (emg := emg_beside(files[0])):
        files.append(emg)
    lookup = Lookup(overrides)
    described = lookup.stated(files[0], None)
    if described is None and lookup.may_recognise(files[0]):
        described = lookup.recognised(files[0], Examiner().contents(files[0], is_named=True).layout)
    return read(Source(files[0].name, tuple(files), described=described), overrides, segment)


def read_signals(path: str | Path) -> Signals:
    return read_one([Path(path)], Overrides()).signals


def _of_keypoints(layout: Layout, planned: Plan) -> Recording:
    if (columns := keypoint_columns(layout)) is None:
        raise ValueError(
            f"{layout.table.path} holds no keypoints: it needs columns such as left_elbow_x, for three "
            "joints or more, with an elbow or a knee among them"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        recording = read_keypoints(planned.source, layout, columns, planned.overrides)
    # A table of labels counts the IMU's rows, or goes by its clock.
    return completed(recording, replace(planned, segment=None, labels=replace(planned.labels, table=None)))


def _has_sensors(layout: Layout) -> bool:
    return bool(layout.imus() or layout.having("emg"))


def _refuse_keypoints(layouts: list[Layout]) -> None:
    for layout in layouts:
        if keypoint_columns(layout):
            raise ValueError(f"{layout.table.path} holds {KEYPOINTS}")


def _worn_on(segment: str, layouts: list[Layout]) -> str | None:
    for layout in layouts:
        imus = layout.imus()
        if len(imus) > 1 and (sensor := matching_sensor(layout, segment)):
            return sensor
        if len(imus) > 1 and all(map(layout.segment, imus)):
            raise ValueError(
                f"{layout.table.path}: no one IMU was worn on the {segment}. "
                f"Choose from {', '.join(imus)} with {flag('sensor')}"
            )
    return None
