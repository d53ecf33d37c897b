"""Makes a recording of a body's tracked joints, in metres."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from s2s_host._core.recording import Reading, Recording
from s2s_host._core.signals import Floats, Keypoints, Signals
from s2s_host._io.clocks import Clock, clock_from_column, clock_from_rate
from s2s_host._io.joint_names import MEDIAPIPE, MEDIAPIPE_COUNT, joint_in
from s2s_host._io.keypoint_columns import KeypointColumns, Values
from s2s_host._io.layouts import Column, Layout
from s2s_host._io.request import UNITS, Overrides, Source, flag
from s2s_host._io.table import Table
from s2s_host._io.time_columns import Timing, choose_timings
from s2s_host._laws.keypoints import JOINTS, MAX_COORDINATE_M, SIDES

MAX_FRAMES = 1_000_000  # nine hours at 30 frames a second
_LEAST = {"visibility": 0.5, "confidence": 0.3}  # for a joint to count as tracked
# An adult's bones in metres, from which the file's unit is told.
_USUAL_M = {
    ("shoulder", "elbow"): 0.28,
    ("elbow", "wrist"): 0.24,
    ("hip", "knee"): 0.42,
    ("knee", "ankle"): 0.39,
}
_SIZE_SLACK = 2.5


def read_keypoints(
    source: Source, layout: Layout, columns: KeypointColumns, overrides: Overrides
) -> Recording:
    """Raises ValueError, naming the cause and any flag that settles it."""
    path, notes = layout.table.path, list[str]()
    if columns.rivals:
        raise ValueError(
            f"{path} holds several bodies ({', '.join(columns.rivals)}). Save each in its own file"
        )
    layout = replace(layout, table=layout.table.with_decimal(overrides.decimal))
    used = sorted(index for values in columns.joints.values() for index in values.values())
    timing = choose_timings(layout, {"keypoints": (layout.columns[used[0]],)}, overrides, notes)["keypoints"]
    ticks, values = _frames(layout.table, columns, timing.column, notes)
    if len(ticks) < 2:
        raise ValueError(f"{path} holds fewer than two frames")
    clock = _clock(layout, timing, ticks, overrides, notes)
    if columns.is_numbered:
        notes.append(f"the {MEDIAPIPE_COUNT} numbered points are taken to be MediaPipe Pose's landmarks")
    places = {joint: _places(values[joint]) for joint in JOINTS if joint in values}
    unit, scale, why_flat = _scale(
        places, all("z" in one for one in values.values()), columns, overrides, notes
    )
    places = {joint: scale * _tracked(one, values[joint]) for joint, one in places.items()}
    if absent := [joint for joint, one in places.items() if np.isnan(one).all()]:
        notes.append(f"never tracked: {', '.join(absent)}")
    taken = {*used, *clock.indices, columns.naming}
    others = [column.name for column in layout.columns if column.index not in taken]
    others = [*others[:3], f"and {len(others) - 3} more"] if others[6:] else others
    reading = Reading(
        {"time": [clock.label], "keypoints": list(places)},
        {"time": clock.unit, "keypoints": unit},
        clock.rate_hz,
        None,
        False,
        (*notes, *layout.table.context.notes),
        dict.fromkeys(others, "the keypoint laws have no use for it") | layout.table.context.unused,
    )
    keypoints = Keypoints(clock.t, places, is_timed=timing.rate_hz is None, why_flat=why_flat)
    return Recording(
        source.name, source.paths, Signals.of_keypoints(keypoints), clock.origin_ns or 0, reading
    )


def _frames(
    table: Table, columns: KeypointColumns, clock: Column | None, notes: list[str]
) -> tuple[Floats, dict[str, dict[str, Floats]]]:
    """Each frame's time or count, and each joint's values by name."""
    indices = sorted({index for values in columns.joints.values() for index in values.values()})
    clocks = [clock.index] if clock else []
    (rows,) = table.read([indices + clocks], set(clocks), notes)
    ticks = rows[:, -1] if clock else np.arange(len(rows), dtype=float)
    is_timed = np.isfinite(ticks)
    if not is_timed.all():
        notes.append(f"rows without a time, passed over: {np.count_nonzero(~is_timed)}")
    rows, ticks = rows[is_timed], ticks[is_timed]

    def named(rows: Floats, values: Values) -> dict[str, Floats]:
        return {name: rows[:, indices.index(index)] for name, index in values.items()}

    if columns.naming is None:
        _check_count(table, len(rows))
        return ticks, {joint: named(rows, values) for joint, values in columns.joints.items()}
    if clock is None:
        raise ValueError(f"{table.path} has a row for each joint, and no column of times or frame numbers")
    joints = np.array(list(_joints_of_rows(table, columns.naming, columns.is_numbered)), object)[is_timed]
    starts = np.diff(ticks, prepend=np.nan) != 0
    frames, found = starts.cumsum() - 1, {}
    _check_count(table, np.count_nonzero(starts))
    for joint in set(joints) - {None}:
        own = joints == joint
        if (np.diff(frames[own]) == 0).any():
            raise ValueError(f"{table.path} has {joint} twice in one frame. Save each body in its own file")
        spread = np.full((np.count_nonzero(starts), rows.shape[1]), np.nan)
        spread[frames[own]] = rows[own]
        found[joint] = named(spread, columns.joints[""])
    if len(joints) and np.count_nonzero(starts) > len(joints) / 2:
        raise ValueError(
            f"{table.path}: the joints of one frame must be in neighbouring rows. Sort it by time"
        )
    return ticks[starts], found


def _check_count(table: Table, frames: int | np.intp) -> None:
    if frames > MAX_FRAMES:
        raise ValueError(f"{table.path} has {frames} frames, and the limit is {MAX_FRAMES}. Split it")


def _joints_of_rows(table: Table, index: int, is_numbered: bool) -> Iterator[str | None]:
    if is_numbered:
        yield from map(MEDIAPIPE.get, table.read([[index]], set(), [])[0][:, 0].tolist())
        return
    for batch in table.batches(table, [index], []):
        joints = {cell: joint_in(str(cell)) for cell in set(batch.columns[index])}
        yield from (joints[cell] for cell in batch.columns[index])


def _clock(layout: Layout, timing: Timing, ticks: Floats, overrides: Overrides, notes: list[str]) -> Clock:
    column, rate_hz = timing
    if rate_hz:
        return clock_from_rate(len(ticks), rate_hz, column, ticks, notes)
    assert column
    # A unit that the column states comes first, since the flag may be meant for an IMU's file beside it.
    unit = "s" if layout.table.holds_dates(column.index) else column.unit or overrides.time_unit
    return clock_from_column(layout, replace(column, partner=None), ticks, None, "keypoints", unit, notes)


def _places(values: dict[str, Floats]) -> Floats:
    """Many trackers write a lost joint as zeros."""
    places = np.stack([values.get(axis, np.zeros_like(values["x"])) for axis in "xyz"], axis=1)
    places[~(np.abs(places) < MAX_COORDINATE_M).all(axis=1) | ~places.any(axis=1)] = np.nan
    return places


def _tracked(places: Floats, values: dict[str, Floats]) -> Floats:
    doubted = [values[name] < least for name, least in _LEAST.items() if name in values]
    return np.where(np.any(doubted, axis=0)[..., None], np.nan, places)


def _scale(
    places: dict[str, Floats],
    has_depth: bool,
    columns: KeypointColumns,
    overrides: Overrides,
    notes: list[str],
) -> tuple[str, float, str]:
    """The file's unit, its size in metres, and why it is no length in space, if it is none."""
    size = _body_size(places)
    given = overrides.length_unit or columns.unit
    if not has_depth:
        why_flat = "the joints have no depth"
    elif given == "px":
        why_flat = "the joints are in pixels"
    elif given:
        return given, UNITS["length"][given], ""
    elif _are_in_a_picture(places, size):
        why_flat = "the joints are places in the picture, as MediaPipe's `pose_landmarks` are"
    elif not size:
        return "", 1.0, ""  # no bone is in view, so nothing will be measured
    else:
        for unit, metres in UNITS["length"].items():
            if 1 / _SIZE_SLACK < size * metres < _SIZE_SLACK:
                notes.append(f"the joints are taken to be in {unit}: that gives the bones a person's length")
                return unit, metres, ""
        why_flat = (
            f"the bones have a person's length in none of m, cm and mm, and {flag('length_unit')} names none"
        )
    return "", 1 / (size or 1), why_flat


def _median(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan


def _body_size(places: dict[str, Floats]) -> float:
    """How many of the file's units make a metre, if the body is an adult's. 0 if no bone is in view."""
    sizes = [
        _median(np.linalg.norm(places[f"{side}_{upper}"] - places[f"{side}_{lower}"], axis=1)) / usual_m
        for (upper, lower), usual_m in _USUAL_M.items()
        for side in SIDES
        if {f"{side}_{upper}", f"{side}_{lower}"} <= places.keys()
    ]
    return float(np.nan_to_num(_median(np.array(sizes))))


def _are_in_a_picture(places: dict[str, Floats], size: float) -> bool:
    """There, x and y count from the top left corner, and z from the middle of the hips.

    In MediaPipe's world all three count from the hips, and a depth camera's z counts from the camera.
    """
    x, y, z = (_median(np.concatenate([one[:, axis] for one in places.values()])) for axis in range(3))
    if not {"left_hip", "right_hip"} <= places.keys():
        return 0 < x < 1 and 0 < y < 1 and z < 0
    hips = (places["left_hip"] + places["right_hip"]) / 2
    is_upright = "left_shoulder" in places and _median(hips[:, 1] - places["left_shoulder"][:, 1]) > 0
    return (
        is_upright
        and min(map(_median, hips.T[:2])) > 0.1 * size
        and _median(np.abs(hips[:, 2])) < 0.01 * size
    )
