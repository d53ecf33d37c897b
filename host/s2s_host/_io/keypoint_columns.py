"""Finds a body's joints in a table: in columns of their own, or in a row for each joint of each frame."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from s2s_host._io.column_names import words_of
from s2s_host._io.joint_names import MEDIAPIPE, MEDIAPIPE_COUNT, joint_column, joint_in
from s2s_host._io.layouts import Layout

_FEWEST_JOINTS = 3
_JOINT_HEADINGS = ("landmark", "keypoint", "joint")

Values = dict[str, int]  # the index of the column of "x", "y", and any "z", "visibility" or "confidence"


@dataclass(frozen=True)
class KeypointColumns:
    joints: dict[str, Values]  # with a row for each joint, the one key is ""
    unit: str | None  # if the names state one
    naming: int | None = None  # the column that names each row's joint
    rivals: tuple[str, ...] = ()  # what the sets of joints are called, if there are several and none is best
    is_numbered: bool = False  # as MediaPipe's landmarks are


class _Naming(NamedTuple):
    """The column that names or numbers each row's joint."""

    column: int
    is_numbered: bool


def keypoint_columns(layout: Layout) -> KeypointColumns | None:
    """None if the table holds no body."""
    bodies: dict[str, dict[str, Values]] = defaultdict(lambda: defaultdict(dict))
    units: dict[str, str] = {}
    repeated = set()
    for index, name in enumerate(layout.table.header):
        if not layout.columns[index].role and (column := joint_column(name)):
            if bodies[column.body][column.joint].setdefault(column.value, index) != index:
                repeated.add(column.body)
            if column.unit:
                units[column.body] = column.unit
    naming = _naming_column(layout) if any("" in joints for joints in bodies.values()) else None
    found = {
        body: columns
        for body, joints in bodies.items()
        if (columns := _of_one_body(joints, units.get(body), naming))
    }
    # MediaPipe gives each joint twice: in the picture, and in the world.
    deep = [body for body, one in found.items() if all("z" in values for values in one.joints.values())]
    best = [body for body in deep if "world" in body.split()] or deep or list(found)
    if not best:
        return None
    columns = found[best[0]]
    if best[1:] or best[0] in repeated:
        rivals = tuple(body or "unnamed" for body in (best if best[1:] else best * 2))
        return KeypointColumns(columns.joints, columns.unit, rivals=rivals)
    for joint, values in columns.joints.items():  # the world's joints often share the picture's visibility
        shared = bodies[""].get(joint, {})
        values.update(
            {key: shared[key] for key in ("visibility", "confidence") if key in shared.keys() - values}
        )
    return columns


def _of_one_body(
    joints: dict[str, Values], unit: str | None, naming: _Naming | None
) -> KeypointColumns | None:
    placed = {joint: values for joint, values in joints.items() if {"x", "y"} <= values.keys()}
    named = {joint: values for joint, values in placed.items() if joint in MEDIAPIPE.values()}
    # Sensors are named after wrists, hips and ankles too, but are seldom worn on elbows and knees.
    if len(named) >= _FEWEST_JOINTS and any(joint.endswith(("elbow", "knee")) for joint in named):
        return KeypointColumns(named, unit)
    numbered = {int(joint): values for joint, values in placed.items() if joint.isdecimal()}
    first = min(numbered, default=0)
    if first < 2 and sorted(numbered) == list(range(first, first + MEDIAPIPE_COUNT)):
        named = {joint: numbered[first + number] for number, joint in MEDIAPIPE.items()}
        return KeypointColumns(named, unit, is_numbered=True)
    if naming and "" in placed:
        return KeypointColumns({"": placed[""]}, unit, naming.column, is_numbered=naming.is_numbered)
    return None


def _naming_column(layout: Layout) -> _Naming | None:
    numbers = set(map(str, range(MEDIAPIPE_COUNT)))
    for column in layout.columns:
        cells = set(layout.table.first_cells(column.index))
        if len({joint_in(cell) for cell in cells if cell[:1].isalpha()} - {None}) >= _FEWEST_JOINTS:
            return _Naming(column.index, is_numbered=False)
        if words_of(column.name).startswith(_JOINT_HEADINGS) and cells == numbers:
            return _Naming(column.index, is_numbered=True)
    return None
