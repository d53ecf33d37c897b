"""What each column of a table holds: from its header, and from the few tools whose headers do not say."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field, replace

from s2s_host._io.names import MOTION, Column, describe, file_role, segment_in, unit_of, words_of
from s2s_host._io.table import NUMBER, Table

Triple = tuple[Column, ...]

_RATE = re.compile(
    r"(?:(?:update|output|sampl\w+|data)[ _]?(?:rate|freq\w*)|\bfs\b)"
    r"\W{0,9}(?:hz\W{0,9})?(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?) *(k?)"
)
_PAMAP2_WIDTH = 54
PLAIN = "plain columns, in SI units unless stated"
_PAMAP2_IMUS = {"hand": 3, "chest": 20, "ankle": 37}  # each starts with its temperature
_NOT_EMG = re.compile(r"label|class|marker|trigger|event|subject|gesture|\bid\b")


@dataclass
class Layout:
    table: Table
    columns: list[Column]
    tool: str = ""
    units: dict[str, str] = field(default_factory=dict)  # what the tool writes, where columns do not say
    rate_hz: float | None = None  # as stated above the header
    segments: dict[str, str | None] = field(default_factory=dict)  # by sensor, with "" for any
    notes: list[str] = field(default_factory=list)

    def having(self, role: str) -> list[Column]:
        return [column for column in self.columns if column.role == role]

    def triples(self, role: str) -> dict[str, Triple]:
        """Each sensor's x, y and z. Names that repeat belong to further sensors."""
        found: dict[str, dict[str | None, Column]] = {}
        seen = Counter[tuple[str, str | None]]()
        for column in self.having(role):
            seen[column.sensor, column.axis] += 1
            repeat = seen[column.sensor, column.axis]
            found.setdefault(column.sensor if repeat == 1 else f"{column.sensor} {repeat}".strip(), {})[
                column.axis
            ] = column
        return {name or "1": tuple(axes[a] for a in "xyz") for name, axes in found.items() if len(axes) == 3}

    def imus(self) -> list[str]:
        return list(self.triples("accel") or self.triples("linear"))

    def segment(self, sensor: str) -> str | None:
        return self.segments.get(sensor) or self.segments.get("") or segment_in(sensor)


def understand(table: Table) -> Layout:
    names = table.header or [""] * table.width
    layout = Layout(
        table, [describe(n, name) if name else Column(n, f"column {n + 1}") for n, name in enumerate(names)]
    )
    above = table.preamble.lower()
    rates = {float(hz.replace(",", ".")) * (1000 if kilo else 1) for hz, kilo in _RATE.findall(above)}
    layout.rate_hz = rates.pop() if len(rates) == 1 and 0 < min(rates) < 1e9 else None
    _rows_below(layout)
    _by_file_name(layout)
    for special in (_pamap2, _opensignals, _trigno, _emgworks, _xsens, _sensor_logger, _plain):
        special(layout, above)
    return layout


def _rows_below(layout: Layout) -> None:
    """A row of units, or of rates, under the names."""
    for row in layout.table.below:
        for column, cell in zip(layout.columns, row, strict=False):
            if rate := re.fullmatch(r"([1-9]\d{0,7}(?:[.,]\d+)?) *hz", cell.lower()):
                layout.columns[column.index] = replace(column, rate_hz=float(rate[1].replace(",", ".")))
            elif not column.unit and (unit := unit_of(cell)):
                named = describe(column.index, f"{column.name} ({unit})")
                layout.columns[column.index] = replace(named, name=column.name, rate_hz=column.rate_hz)


def _by_file_name(layout: Layout) -> None:
    """Columns called only x, y and z, or only channels, hold what the file is named after."""
    path, first = layout.table.path, layout.table.sample[0]
    role, _ = file_role(path.stem)
    if role in MOTION:
        # The unit m/s2 alone does not tell gravity from acceleration.
        bare = [
            c for c in layout.columns if c.axis and re.fullmatch(r"[xyz]( axis)?( .*)?", words_of(c.name))
        ]
        chosen = [c for c in bare if not c.role or (c.role == "accel" and role in ("gravity", "linear"))]
    elif role == "emg" and layout.table.header and not layout.having("emg") and not layout.imus():
        numeric = [c for c, cell in zip(layout.columns, first, strict=False) if NUMBER.fullmatch(cell)]
        named = [c for c in numeric if layout.table.header[c.index]]
        chosen = [c for c in named if not c.role and not _NOT_EMG.search(c.name.lower())]
    else:
        return
    for column in chosen:
        layout.columns[column.index] = replace(column, role=role)
    if chosen:
        layout.notes.append(f"{path.name} holds {role}, going by its name")


def _pamap2(layout: Layout, above: str) -> None:
    table = layout.table
    if table.header or table.width != _PAMAP2_WIDTH or not all(row[1].isdigit() for row in table.sample):
        return
    layout.tool, layout.units = "PAMAP2", {"time": "s", "accel": "m/s2", "gyro": "rad/s"}
    layout.columns[0] = replace(layout.columns[0], role="time")
    for sensor, start in _PAMAP2_IMUS.items():
        for role, first in (("accel", start + 1), ("gyro", start + 7)):
            for index, axis in enumerate("xyz", first):
                layout.columns[index] = replace(layout.columns[index], role=role, axis=axis, sensor=sensor)
    layout.segments["hand"] = "forearm"  # it was strapped over the wrist
    layout.notes.append(
        "54 columns without a header: read as PAMAP2's published layout, with its 16 g accelerometer. "
        "This reader has not been tried on a real PAMAP2 file"
    )


def _opensignals(layout: Layout, above: str) -> None:
    """The header is a line of JSON, with an entry for each device, whose last columns are its sensors."""
    if "opensignals" not in above:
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


def _trigno(layout: Layout, above: str) -> None:
    """A row above the header names each sensor, over its first column."""
    if "trigno discover" not in above:
        return
    layout.tool = "Delsys Trigno Discover"
    for row in filter(None, layout.table.above):
        cells = [re.fullmatch(r"(.+) \(\d+\)", cell) for cell in row]
        sensor = ""
        for column in layout.columns if cells[0] else []:
            named = cells[column.index] if column.index < len(cells) else None
            sensor = words_of(named[1]) if named else sensor
            layout.columns[column.index] = replace(column, sensor=sensor)


def _emgworks(layout: Layout, above: str) -> None:
    """A line above the header gives each channel's unit."""
    units = dict(
        re.findall(r"label: (.{1,200}?) sampling frequency:.{1,200}? unit: (\S+) domain unit", above)
    )
    for column in layout.columns:
        if unit := units.get(column.name.lower()):
            layout.tool = "Delsys EMGworks"
            layout.columns[column.index] = replace(column, unit=unit_of(unit) or unit)


def _xsens(layout: Layout, above: str) -> None:
    """Two tools with the same column names, and different units."""
    if not {"packetcounter", "sampletimefine"} & {words_of(c.name).replace(" ", "") for c in layout.columns}:
        return
    if re.search("movella|xsens dot|devicetag", above) and "//" not in above:
        layout.tool, layout.units = "Movella DOT", {"time": "us", "accel": "m/s2", "gyro": "deg/s"}
        if tag := re.search(r"devicetag\W+([\w -]+)", above):
            layout.segments[""] = segment_in(tag[1])
    elif "//" in above:
        layout.tool, layout.units = "Xsens MT Manager", {"time": "0.1 ms", "accel": "m/s2", "gyro": "rad/s"}


def _sensor_logger(layout: Layout, above: str) -> None:
    """Its watch and headphone files are in g, which their gravity columns show."""
    if {"time", "seconds elapsed"} <= {words_of(column.name) for column in layout.columns}:
        layout.tool, layout.units = "Sensor Logger", {"gyro": "rad/s"}
        if not layout.having("gravity") and "uncalibrated" not in layout.table.path.name.lower():
            layout.units["accel"] = "m/s2"


def _plain(layout: Layout, above: str) -> None:
    names = {column.name.lower() for column in layout.columns if column.role}
    axes = {"ax", "ay", "az", "gx", "gy", "gz"}
    path = layout.table.path
    if path.name.lower().endswith(".imu.csv"):
        layout.segments.setdefault("", segment_in(path.name[: -len(".imu.csv")].rpartition(".")[2]))
    if {"t", "ax"} <= names and all(n == "t" or n in axes or n.startswith("emg") for n in names):
        layout.tool, layout.units = PLAIN, {"accel": "m/s2", "gyro": "rad/s"}
    if "t" in names and path.name.lower().endswith((".imu.csv", ".emg.csv")):
        layout.tool, layout.units = PLAIN, {"time": "s", **layout.units}
