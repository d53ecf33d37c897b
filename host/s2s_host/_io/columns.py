"""Chooses the columns of one IMU and its EMG, among those of all the files."""

import re
from dataclasses import dataclass, replace

from s2s_host._io.column_names import without_range
from s2s_host._io.layouts import MOTION, Column, Layout, file_role, segment_in, words_of
from s2s_host._io.request import UNITS, Overrides, flag
from s2s_host._io.table import NUMBER


@dataclass(frozen=True)
class Choice:
    layout: Layout
    columns: tuple[Column, ...]


def column_named(layout: Layout, name: str) -> Column | None:
    """By its name, with or without the unit, or else by its number from 1."""
    if not layout.table.header and name.isdecimal():
        return layout.columns[int(name) - 1] if 0 < int(name) <= len(layout.columns) else None
    wanted = words_of(name)
    for column in sorted(layout.columns, key=lambda column: words_of(column.name) != wanted):
        if wanted in (words_of(column.name), words_of(re.split(r"[(\[]", column.name)[0])):
            return column
    return (
        layout.columns[int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(layout.columns) else None
    )


def listing(layout: Layout) -> str:
    if not layout.table.header:
        return f"it has {len(layout.columns)} columns and no header"
    names = [repr(column.name[:40]) for column in layout.columns]
    return f"its columns are {', '.join(names[:12])}{' and more' if names[12:] else ''}"


def matching_sensor(layout: Layout, wanted: str) -> str | None:
    """By name, by the body segment that it was worn on, or by its number from 1."""
    imus, segment = layout.imus(), segment_in(wanted)
    for matches in (
        [name for name in imus if name == words_of(wanted)],
        [name for name in imus if segment and layout.segment(name) == segment],
        [name for name in imus if words_of(wanted) in name.split()],
        [name for number, name in enumerate(imus, 1) if wanted == str(number)],
    ):
        if len(matches) == 1:
            return matches[0]
    return None


def choose(
    layouts: list[Layout], sensor: str | None, overrides: Overrides, notes: list[str]
) -> tuple[dict[str, Choice], str]:
    """The columns for each of "accel", "gravity", "gyro" and "emg" that there is, and the IMU's name."""
    given = {"accel": overrides.accel_columns, "gyro": overrides.gyro_columns, "emg": overrides.emg_columns}
    chosen: dict[str, Choice] = {}
    for role, names in given.items():
        if role == "emg" and names and [name.lower() for name in names] == ["all"]:
            chosen[role] = _all_the_rest(layouts, chosen, overrides)
        elif names:
            chosen[role] = _named(layouts, role, names, chosen)
    if "accel" in chosen:
        accel = chosen["accel"]
        sensor = next((n for n, c in accel.layout.triples("accel").items() if c[0] in accel.columns), "")
    elif _is_emg_alone(layouts, overrides):
        sensor = ""
    else:
        chosen["accel"], sensor = _accelerometer(layouts, sensor, notes)
    for role in ("gravity", "gyro", "emg") if "accel" in chosen else ("emg",):
        if given.get(role) is None and (found := _partner(layouts, role, sensor, chosen)):
            chosen[role] = found
    for layout in layouts:
        if all(choice.layout is not layout for choice in chosen.values()):
            if not any(layout.having(role) for role in (*MOTION, "emg")):
                raise ValueError(
                    f"{layout.table.path}: nothing says which sensor it holds ({listing(layout)}). "
                    f"Name its columns with {flag('gyro_columns')} or {flag('emg_columns')}"
                )
            notes.append(f"{layout.table.path.name} was not used")
    return chosen, sensor


def _is_emg_alone(layouts: list[Layout], overrides: Overrides) -> bool:
    """A gyro without an accelerometer means that a file or a flag is missing."""
    has_emg = any(layout.having("emg") for layout in layouts)
    if overrides.gyro_columns or not (has_emg if overrides.emg_columns is None else overrides.emg_columns):
        return False
    return overrides.accel_columns == () or not any(
        layout.imus() or (layout.triples("gyro") and overrides.gyro_columns is None) for layout in layouts
    )


def _all_the_rest(layouts: list[Layout], chosen: dict[str, Choice], overrides: Overrides) -> Choice:
    """Every column of numbers that has no other use, from the file most likely to hold the EMG."""

    def is_imu(layout: Layout) -> bool:
        return any(map(layout.having, MOTION)) or any(choice.layout is layout for choice in chosen.values())

    for layout in sorted(layouts, key=lambda layout: (not layout.having("emg"), is_imu(layout))):
        taken = {c for choice in chosen.values() if choice.layout is layout for c in choice.columns}
        named = {
            column_named(layout, name) for name in (overrides.time_column, overrides.label_column) if name
        }
        columns = tuple(
            column
            for column in layout.columns
            if column.role in (None, "emg")
            and column not in taken | named
            and any(map(NUMBER.fullmatch, layout.table.first_cells(column.index)))
        )
        if columns:
            return Choice(layout, columns)
    raise ValueError(f"{layouts[0].table.path} has no column of numbers left for {flag('emg_columns')}")


def _named(layouts: list[Layout], role: str, names: tuple[str, ...], chosen: dict[str, Choice]) -> Choice:
    """From the file that is named after the role, or else the first that has such columns to spare."""
    for layout in sorted(layouts, key=lambda layout: file_role(layout.table.path.stem)[0] != role):
        columns = [column_named(layout, name) for name in names]
        taken = [column for choice in chosen.values() if choice.layout is layout for column in choice.columns]
        if all(column and column not in taken for column in columns):
            return Choice(layout, tuple(filter(None, columns)))
    where = "; ".join(f"{layout.table.path}: {listing(layout)}" for layout in layouts)
    raise ValueError(
        f"{flag(f'{role}_columns')} names {', '.join(names)}, which no file has to spare. {where}"
    )


def _accelerometer(layouts: list[Layout], wanted: str | None, notes: list[str]) -> tuple[Choice, str]:
    holders = [layout for layout in layouts if layout.triples("accel")] or [
        layout for layout in layouts if layout.imus()
    ]
    # Sensor Logger on Android writes both, and only the total includes gravity.
    holders = [layout for layout in holders if "totalacc" in layout.table.path.name.lower()] or holders
    if not holders:
        raise ValueError(
            "; ".join(f"{layout.table.path}: {_why_no_accelerometer(layout)}" for layout in layouts)
        )
    if len(holders) > 1:
        files = " and ".join(str(layout.table.path) for layout in holders)
        raise ValueError(f"{files} each hold an accelerometer, so they are separate recordings: give one")
    layout = holders[0]
    imus = layout.imus()
    sensor = matching_sensor(layout, wanted) if wanted else imus[0]
    if sensor is None:
        raise ValueError(
            f"{layout.table.path} has no IMU {wanted!r}. Choose from {', '.join(imus)} with {flag('sensor')}"
        )
    if len(imus) > 1 and not wanted:
        notes.append(
            f"the file holds the IMUs {', '.join(imus)}. This is {sensor}; {flag('sensor')} picks another"
        )
    return Choice(layout, (layout.triples("accel") or layout.triples("linear"))[sensor]), sensor


def _why_no_accelerometer(layout: Layout) -> str:
    """Why this file is no recording by itself."""
    name_them = f"name x, y and z with {flag('accel_columns')}"
    if layout.tool == "OpenSignals":
        return f"it holds raw ADC counts without a calibration: {name_them}, and give {flag('accel_scale')}"
    if axes := len(layout.having("accel")):
        return (
            f"its {axes} acceleration columns are not one x, y and z ({listing(layout)}). "
            f"If it has all three, {name_them}"
        )
    if held := [role for role in ("gyro", "gravity", "emg") if layout.having(role)]:
        return (
            f"it holds {' and '.join(held)} but no accelerometer. "
            f"Give it together with the accelerometer's file, or {name_them}"
        )
    return (
        f"nothing says which columns are an accelerometer's ({listing(layout)}): {name_them}. "
        f"If it holds EMG alone, give all for {flag('emg_columns')}"
    )


def _mentions_gyro(layout: Layout) -> bool:
    """A gyro whose names we do not understand must not go missing without a word."""
    unknown = [
        c for c in layout.columns if not c.role and ("gyr" in c.name.lower() or c.unit in UNITS["gyro"])
    ]
    return bool(layout.having("gyro")) or len(unknown) >= 3


def _emg_for(layout: Layout, accel: Choice | None) -> tuple[Column, ...]:
    """A sheet or a stream that has an IMU keeps its EMG to itself."""
    return tuple(without_other_imus(layout, accel).having("emg"))


def without_other_imus(layout: Layout, accel: Choice | None) -> Layout:
    """With the columns blanked that lie in the sheets or streams of other IMUs."""
    if not accel or accel.layout is not layout or len(layout.imus()) < 2:
        return layout
    others = {
        index
        for part in layout.table.parts
        if accel.columns[0].index not in part and any(one.index in part for one in layout.having("accel"))
        for index in part
    }
    return replace(layout, columns=[Column(c.index, "") if c.index in others else c for c in layout.columns])


def _partner(layouts: list[Layout], role: str, sensor: str, chosen: dict[str, Choice]) -> Choice | None:
    found = []
    for layout in layouts:
        triples = {} if role == "emg" else layout.triples(role)
        if role == "emg":
            columns = _emg_for(layout, chosen.get("accel"))
        elif len(triples) == 1 and len(layout.imus()) < 2:
            (columns,) = triples.values()
        else:
            columns = triples.get(sensor) or triples.get(without_range(sensor), ())
        taken = [column for choice in chosen.values() if choice.layout is layout for column in choice.columns]
        if role == "emg":
            columns = tuple(column for column in columns if column not in taken)
        if columns and not set(columns) & set(taken):
            found.append(Choice(layout, columns))
        elif role == "gyro" and not columns and _mentions_gyro(layout) and len(layout.imus()) < 2:
            raise ValueError(
                f"{layout.table.path}: its gyro columns are not one x, y and z ({listing(layout)}). "
                f"Name them, or none, with {flag('gyro_columns')}"
            )
    if len(found) > 1:
        files = " and ".join(str(choice.layout.table.path) for choice in found)
        raise ValueError(f"{files} each hold {role}: give only one, or choose with {flag(f'{role}_columns')}")
    return found[0] if found else None
