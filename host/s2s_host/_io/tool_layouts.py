"""The habits of particular tools and datasets, where the names of their columns do not say enough."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from s2s_host._io.column_names import Column, segment_in, unit_of, words_of

if TYPE_CHECKING:
    from s2s_host._io.layouts import Layout

_PAMAP2_WIDTH = 54
PLAIN = "plain columns, in SI units unless stated"
_PAMAP2_IMUS = {"hand": 3, "chest": 20, "ankle": 37}  # each starts with its temperature


def recognise_tool(layout: Layout) -> None:
    """Each function amends the layout if the file is its tool's."""
    preamble = layout.table.preamble.lower()
    for amend in (
        _pamap2,
        _opensignals,
        _trigno,
        _emgworks,
        _xsens,
        _sensor_logger,
        _actilife,
        _openbci,
        _physics_toolbox,
        _hugadb,
        _plain,
    ):
        amend(layout, preamble)


def _pamap2(layout: Layout, preamble: str) -> None:
    table = layout.table
    if table.header or table.width != _PAMAP2_WIDTH or not all(row[1].isdigit() for row in table.sample):
        return
    layout.tool, layout.units = "PAMAP2", {"time": "s", "accel": "m/s2", "gyro": "rad/s"}
    layout.columns[0] = replace(layout.columns[0], role="time")
    layout.columns[1], layout.unlabelled = replace(layout.columns[1], role="label"), "0"
    for sensor, start in _PAMAP2_IMUS.items():
        for role, first in (("accel", start + 1), ("gyro", start + 7)):
            for index, axis in enumerate("xyz", first):
                layout.columns[index] = replace(layout.columns[index], role=role, axis=axis, sensor=sensor)
    layout.segments["hand"] = "forearm"  # it was strapped over the wrist
    layout.notes.append(
        "54 columns without a header: read as PAMAP2's published layout, with its 16 g accelerometer. "
        "This reader has not been tried on a real PAMAP2 file"
    )


def _opensignals(layout: Layout, preamble: str) -> None:
    """The header is a line of JSON, with an entry for each device, whose last columns are its sensors."""
    if "opensignals" not in preamble:
        return
    columns: list[Column] = []
    try:
        line = next(line for line in layout.table.preamble.split("\n") if "{" in line)
        for device in json.loads(line[line.index("{") : line.rindex("}") + 1]).values():
            kinds = [""] * (len(device["column"]) - len(device["sensor"])) + device["sensor"]
            for name, kind in zip(device["column"], kinds, strict=True):
                role = "emg" if "emg" in kind.lower() else "counter" if not columns else None
                label = f"{name} {kind}".strip()
                columns.append(Column(len(columns), label, role, unit="counts"))
    except (StopIteration, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError(f"{layout.table.path}: its OpenSignals header cannot be read") from None
    layout.tool, layout.columns = "OpenSignals", columns
    layout.table = replace(layout.table, header=[column.name for column in columns])


def _trigno(layout: Layout, preamble: str) -> None:
    """A row above the header names each sensor, over its first column."""
    if "trigno discover" not in preamble:
        return
    layout.tool = "Delsys Trigno Discover"
    for row in filter(None, layout.table.above):
        cells = [re.fullmatch(r"(.+) \(\d+\)", cell) for cell in row]
        sensor = ""
        for column in layout.columns if cells[0] else []:
            named = cells[column.index] if column.index < len(cells) else None
            sensor = words_of(named[1]) if named else sensor
            layout.columns[column.index] = replace(column, sensor=sensor)


def _emgworks(layout: Layout, preamble: str) -> None:
    """A line above the header gives each channel's unit."""
    units = dict(
        re.findall(r"label: (.{1,200}?) sampling frequency:.{1,200}? unit: (\S+) domain unit", preamble)
    )
    for column in layout.columns:
        if unit := units.get(column.name.lower()):
            layout.tool = "Delsys EMGworks"
            layout.columns[column.index] = replace(column, unit=unit_of(unit) or unit)


def _xsens(layout: Layout, preamble: str) -> None:
    """Two tools with the same column names, and different units."""
    if not {"packetcounter", "sampletimefine"} & {words_of(c.name).replace(" ", "") for c in layout.columns}:
        return
    if re.search("movella|xsens dot|devicetag", preamble) and "//" not in preamble:
        layout.tool, layout.units = "Movella DOT", {"time": "us", "accel": "m/s2", "gyro": "deg/s"}
        if tag := re.search(r"devicetag\W+([\w -]+)", preamble):
            layout.segments[""] = segment_in(tag[1])
    elif "//" in preamble:
        layout.tool, layout.units = "Xsens MT Manager", {"time": "0.1 ms", "accel": "m/s2", "gyro": "rad/s"}


def _sensor_logger(layout: Layout, preamble: str) -> None:
    """Its watch and headphone files are in g, which their gravity columns show."""
    if {"time", "seconds elapsed"} <= {words_of(column.name) for column in layout.columns}:
        layout.tool, layout.units = "Sensor Logger", {"gyro": "rad/s"}
        if not layout.having("gravity") and "uncalibrated" not in layout.table.path.name.lower():
            layout.units["accel"] = "m/s2"


def _actilife(layout: Layout, preamble: str) -> None:
    """An epoch of zero length marks a raw export."""
    if "actilife" not in preamble:
        return
    if (epoch := re.search(r"epoch period\D{0,20}(\d\d:\d\d:\d\d)", preamble)) and epoch[1] != "00:00:00":
        raise ValueError(
            f"{layout.table.path} holds ActiLife's epoch counts (one row for each {epoch[1]}), and no raw "
            "acceleration. Export the raw data from the .gt3x file as CSV"
        )
    layout.tool, layout.units = "ActiLife", {"accel": "g"}


def _openbci(layout: Layout, preamble: str) -> None:
    """Its accelerometer's axes are numbered from 0."""
    if "openbci" not in preamble:
        return
    layout.tool, layout.units = "OpenBCI", {"accel": "g"}
    for column in layout.columns:
        if axis := re.fullmatch("accel channel ([012])", words_of(column.name)):
            layout.columns[column.index] = replace(column, role="accel", axis="xyz"[int(axis[1])])


def _physics_toolbox(layout: Layout, preamble: str) -> None:
    """Beside the g-force, its ax, ay and az are the same sensor's acceleration without gravity."""
    names = [re.split(r"[ (]", column.name.lower())[0] for column in layout.columns]
    if {"gfx", "ax"} <= set(names):
        layout.tool, layout.units = "Physics Toolbox", {"accel": "g", "gyro": "rad/s"}
        for column, name in zip(layout.columns, names, strict=True):
            if name in ("ax", "ay", "az"):
                layout.columns[column.index] = replace(column, role="linear")


def _hugadb(layout: Layout, preamble: str) -> None:
    """Its IMUs are named by two letters: right or left, then foot, shin or thigh."""
    places = {"f": "foot", "s": "shank", "t": "thigh"}
    segments = {side + letter: segment for side in "rl" for letter, segment in places.items()}
    if set(layout.imus()) == set(segments):
        layout.segments.update(segments)


def _plain(layout: Layout, preamble: str) -> None:
    names = {
        column.name.lower() for column in layout.columns if column.role not in (None, "label", "metadata")
    }
    axes = {"ax", "ay", "az", "gx", "gy", "gz"}
    path = layout.table.path
    if path.name.lower().endswith(".imu.csv"):
        layout.segments.setdefault("", segment_in(path.name[: -len(".imu.csv")].rpartition(".")[2]))
    if {"t", "ax"} <= names and all(n == "t" or n in axes or n.startswith("emg") for n in names):
        layout.tool, layout.units = PLAIN, {"accel": "m/s2", "gyro": "rad/s"}
    if "t" in names and path.name.lower().endswith((".imu.csv", ".emg.csv")):
        layout.tool, layout.units = PLAIN, {"time": "s", **layout.units}
