"""What each column of a table holds: from its name, its file's name, or the habits of the tool that wrote it.

Letter case never matters.
"""

import json
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise

from s2s_host._core.names import segment_name
from s2s_host._io.request import UNITS
from s2s_host._io.table import NUMBER, Table

# "linear" is acceleration that may lack gravity, and is used only when there is no other.
MOTION = ("accel", "linear", "gravity", "gyro")

_ACCEL = (
    r"(?:acc(?:elerometer|eleration|el|l)?|acc?[eé]l[eé]r(?:[oóô]m[eè]tr[eo]|a(?:tion|ci[oó]n|[cç][aã]o|zione))|"
    r"\bacel|beschleunigung|versnelling|ускорение|акселерометр|加速度[计計]?|가속도)"
)
_ROLE_WORDS = {
    "linear": rf"(?:user|linear|lin|free) ?{_ACCEL}",
    "accel": rf"(?:total ?|accelerometer)?{_ACCEL}|g ?force|\bgf",
    "gyro": r"gyr(?:oscope|o)?(?: ?rotation| ?rate)?|rotation ?rate|"
    r"ang(?:ular)? ?(?:velocity|vel|rate|speed)|omega|\bgiro(?:sc[oó]pio)?|gyros(?:kop|coop)|drehrate|"
    r"winkelgeschwindigkeit|vitesse angulaire|"
    r"velocidade? angular|гироскоп|陀螺[仪儀]?|角速度|ジャイロ|자이로",
    "gravity": r"grav(?:ity)?",
}
_LETTERS = {"a": "accel", "g": "gyro", "w": "gyro"}
_DERIVED = re.compile(
    r"\b(bias|cov\w*|std|var|variance|offset|error|angle|drift)\b|angular ?acc|角加速度|\bmag(net\w*)?\b"
)
_TIME = re.compile(
    r"time|时间|時間|время|\b(tijd|zeitstempel|uhrzeit|t|ts|stamp|epoch?|elapsed|clock|zeit|temps|tiempo|tempo|(milli|micro|nano)s)\b"
)
_COUNTER = re.compile(
    r"(packet|sample|frame)? ?(counter|count|index|idx|number|num|no)|n?seq|sample|frame|packet"
)
_SPELLINGS = {
    "m/s2": r"m/s(ec)?2|m/s/s|ms-?2|mps2|m/ss|mss",
    "g": r"g|gs|g's",
    "mg": r"mg|millig",
    "rad/s": r"rad(ian)?s?(/s(ec(ond)?)?|s-1|ps|pers)|rads",
    "deg/s": r"(deg(ree)?s?|°|o|\ufffd+)(/s(ec(ond)?)?|s-1|ps|pers)|dps|degs",
    "mdeg/s": r"mdps|mdeg/s",
    "s": r"s|secs?|seconds?(elapsed)?",
    "ms": r"ms|msecs?|millis(econds?)?",
    "us": r"[uμ]s|usecs?|micros(econds?)?",
    "ns": r"ns|nsecs?|nanos(econds?)?",
    "V": r"v|volts?",
    "mV": r"mv",
    "uV": r"[uμ]v",
    "counts": r"counts?|lsb|adc",
}
_RATE = re.compile(
    r"(?:(?:update|output|sampl\w+|data)[ _]?(?:rate|freq\w*)|\bfs\b)"
    r"\W{0,9}(?:hz\W{0,9})?(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?) *(k?)"
)
_PAMAP2_WIDTH = 54
PLAIN = "plain columns, in SI units unless stated"
_PAMAP2_IMUS = {"hand": 3, "chest": 20, "ankle": 37}  # each starts with its temperature
_NOT_EMG = re.compile(r"label|class|marker|trigger|event|subject|gesture|\bid\b")
_LABEL = re.compile(
    r"((true|gt|emg) )?(labels?|activity|act|gesture|class|movement|exercise|posture|annotation|target|"
    r"(re)?stimulus|ground ?truth)( ?(id|name|label|code|type|class))?"
)
_METADATA = {
    "subject": "subject|subj|participant|user|person|volunteer|patient",
    "session": "session",
    "trial": "trial",
    "repetition": "repetition|rep",
}
_RANGES = re.compile(r"\b(ln|wr|low noise|wide range|(high|low) ?g|\d+ ?g)\b")


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    role: str | None = None  # one of MOTION, "emg", "time", "counter", "label" or "metadata"
    axis: str | None = None  # with no role, a bare x, y or z
    unit: str | None = None
    sensor: str = ""  # what else the name says, which tells one IMU from another
    rate_hz: float | None = None


def words_of(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


def unit_of(text: str) -> str | None:
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2212", "-")
    text = re.sub(r"[\s^*·._()\[\]]", "", text)
    return next((unit for unit, spelling in _SPELLINGS.items() if re.fullmatch(spelling, text)), None)


def _split_unit(name: str) -> tuple[str, str | None]:
    for bracket in re.finditer(r"[(\[]([^()\[\]]*)[)\]]", name):
        # A quotient that we do not know is still a unit, and must not be taken for none.
        if unit := unit_of(bracket[1]) or (bracket[1] if "/" in bracket[1] else None):
            return f"{name[: bracket.start()]} {name[bracket.end() :]}", unit
    for gap in re.finditer(r"[\s_/,]+", name):
        if gap.start() and (unit := unit_of(name[gap.end() :])):
            return name[: gap.start()], unit
    return name, None


def metadata_key(name: str) -> str | None:
    """Such as "subject" for a column named "Participant ID"."""
    words = words_of(name)
    return next(
        (
            key
            for key, names in _METADATA.items()
            if re.fullmatch(f"({names})( ?(id|no|number|name))?", words)
        ),
        None,
    )


def without_range(sensor: str) -> str:
    """An IMU with two accelerometers, as Shimmer's LN and WR, names its one gyro without their ranges."""
    return " ".join(_RANGES.sub(" ", sensor).split()) or "1"


def parse_column(index: int, name: str) -> Column:
    label, unit = _split_unit(name[:200])
    words = words_of(label)
    alone = unit_of(words)
    if _TIME.search(words) or (words == "x" and unit == "s") or alone in UNITS["time"]:
        suffix = unit_of(re.sub(r"^time(stamp)?", "", words))
        return Column(index, name, "time", unit=unit or (suffix if suffix in UNITS["time"] else None))
    if _COUNTER.fullmatch(words):
        return Column(index, name, "counter")
    if _LABEL.fullmatch(words) and not unit:
        return Column(index, name, "label")
    if metadata_key(name):
        return Column(index, name, "metadata")
    if unit in UNITS["gyro"] and not _motion(words)[1]:
        words = re.sub(r"(?<=[a-z])([xyz])$", r" \1", words)  # as in WitMotion's "AsX(°/s)"
    role, axis, rest = (None, None, "") if _DERIVED.search(words) else _motion(words)
    if axis and not role:
        role = next((role for role in ("accel", "gyro") if unit in UNITS[role]), None)
    if role == "gyro" and unit in UNITS["accel"]:
        role = "gravity"  # as in "gx (m/s2)"
    if axis and (role or not rest):
        return Column(index, name, role, axis, unit, words_of(label.split(":")[0]) if ":" in label else rest)
    return Column(index, name, "emg" if "emg" in words else None, unit=unit)


def _motion(words: str) -> tuple[str | None, str | None, str]:
    """The role, the axis and the words that remain."""
    role = None
    for candidate, pattern in _ROLE_WORDS.items():
        if found := re.search(rf"(?:{pattern})(?=[xyz]?(?![a-z]))", words):
            role, words = candidate, f"{words[: found.start()]} {words[found.end() :]}"
            break
    else:
        if found := re.search(r"(?<![a-z])([agw]) ?(?=[xyz](?![a-z]))", words):
            role, words = _LETTERS[found[1]], f"{words[: found.start()]} {words[found.end() :]}"
    axis = re.search(r"(?<![a-z])([xyz])( ?axis)?(?![a-z])", words)
    if not axis:
        return None, None, words
    return role, axis[1], " ".join(f"{words[: axis.start()]} {words[axis.end() :]}".split())


def file_role(stem: str) -> tuple[str | None, str]:
    """The sensor that a file's name speaks of, if just one, and the rest, which its partners share."""
    words, roles = words_of(stem), []
    for role, pattern in {**_ROLE_WORDS, "emg": r"s?emg", "imu": r"\bimu"}.items():
        words, found = re.subn(rf"(?:{pattern})(?=(data|uncalibrated)?(?![a-z]))", " ", words)
        roles += [role] if found and role != "imu" else []
    return roles[0] if len(roles) == 1 else None, " ".join(words.split())


def segment_in(text: str) -> str | None:
    try:
        return segment_name(text)
    except ValueError:
        return None


@dataclass
class Layout:
    table: Table
    columns: list[Column]
    tool: str = ""
    units: dict[str, str] = field(default_factory=dict)  # what the tool writes, where columns do not say
    rate_hz: float | None = None  # as stated above the header
    segments: dict[str, str | None] = field(default_factory=dict)  # by sensor, with "" for any
    notes: list[str] = field(default_factory=list)
    unlabelled: str = ""  # the label that the tool writes for none

    def having(self, role: str) -> list[Column]:
        return [column for column in self.columns if column.role == role]

    def triples(self, role: str) -> dict[str, tuple[Column, ...]]:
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


def find_layout(table: Table) -> Layout:
    names = table.header or [""] * table.width
    layout = Layout(
        table,
        [parse_column(n, name) if name else Column(n, f"column {n + 1}") for n, name in enumerate(names)],
    )
    preamble = table.preamble.lower()
    rates = {float(hz.replace(",", ".")) * (1000 if kilo else 1) for hz, kilo in _RATE.findall(preamble)}
    layout.rate_hz = rates.pop() if len(rates) == 1 and 0 < min(rates) < 1e9 else None
    _rows_below(layout)
    _by_content(layout)
    _by_file_name(layout)
    for recognise_tool in (
        _pamap2,
        _opensignals,
        _trigno,
        _emgworks,
        _xsens,
        _sensor_logger,
        _hugadb,
        _plain,
    ):
        recognise_tool(layout, preamble)
    return layout


def _rows_below(layout: Layout) -> None:
    """A row of units, or of rates, under the names."""
    for row in layout.table.below:
        for column, cell in zip(layout.columns, row, strict=False):
            if rate := re.fullmatch(r"([1-9]\d{0,7}(?:[.,]\d+)?) *hz", cell.lower()):
                layout.columns[column.index] = replace(column, rate_hz=float(rate[1].replace(",", ".")))
            elif not column.unit and (unit := unit_of(cell)):
                named = parse_column(column.index, f"{column.name} ({unit})")
                layout.columns[column.index] = replace(named, name=column.name, rate_hz=column.rate_hz)


def _by_content(layout: Layout) -> None:
    """Dates are a clock whatever their column is called, and fractions are no labels."""
    table = layout.table
    for column in layout.having("label"):
        if any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", cell) for cell in table.first_cells(column.index)):
            layout.columns[column.index] = replace(column, role=None)
    if not layout.having("time"):
        dated = next((c for c in layout.columns if not c.role and table.holds_dates(c.index)), None)
        if dated and len(set(table.first_cells(dated.index))) > 1:
            layout.columns[dated.index] = replace(dated, role="time")


def _headerless_axes(layout: Layout) -> list[Column]:
    """Three columns as x, y and z, if the file has no others but a clock."""
    table = layout.table
    free = [column for column in layout.columns if not column.role and any(table.first_cells(column.index))]
    if len(free) == 4 and not layout.having("time"):
        ticks = table.values(free[0].index, list(table.first_cells(free[0].index)), is_clock=True)
        if len(ticks) > 10 and all(a is not None and b is not None and a < b for a, b in pairwise(ticks)):
            clock, *free = free
            layout.columns[clock.index] = replace(clock, role="time")
    return (
        [replace(column, axis=axis) for column, axis in zip(free, "xyz", strict=True)]
        if len(free) == 3
        else []
    )


def _by_file_name(layout: Layout) -> None:
    """Columns called only x, y and z, or only channels, hold what the file is named after."""
    path, first = layout.table.path, layout.table.sample[0]
    role, _ = file_role(path.stem)
    if role in MOTION and not layout.table.header:
        chosen = _headerless_axes(layout)
    elif role in MOTION:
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
