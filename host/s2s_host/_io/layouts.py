"""What each column of a table holds: from its name, its cells, its file's name, or the tool that wrote it."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise

from s2s_host._io.column_names import MOTION, Column, file_role, parse_column, segment_in, unit_of, words_of
from s2s_host._io.dates import holds_dates, holds_times_of_day, is_date
from s2s_host._io.request import UNITS
from s2s_host._io.table import NUMBER, Table
from s2s_host._io.tool_layouts import recognise_tool

__all__ = ["MOTION", "Column", "Layout", "file_role", "find_layout", "segment_in", "words_of"]

MAX_COLUMNS = 4096
_RATE = re.compile(
    r"(?:(?:update|output|sampl\w+|data)[ _]?(?:rate|freq\w*)|\bfs\b)"
    r"\W{0,9}(?:hz\W{0,9})?(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?) *(k?)"
)
_AT_RATE = re.compile(
    r"(?<!pass )(?<!notch )(?<!filter )(?<!filtered )(?<!off )\bat (\d+(?:[.,]\d+)?) *(k?)hz"
)
_FRACTION = re.compile(r"(?:.* )?(n|nano|u|micro|m|milli)s(?:ec(?:ond)?s?)?")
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
    if table.width > MAX_COLUMNS:
        raise ValueError(
            f"{table.path} has {table.width} columns, and the limit is {MAX_COLUMNS}. "
            "Each row must be one moment, and each column one channel"
        )
    names = table.header or [""] * table.width
    layout = Layout(
        table,
        [parse_column(n, name) if name else Column(n, f"column {n + 1}") for n, name in enumerate(names)],
    )
    preamble = table.preamble.lower()
    rates = {
        float(hz.replace(",", ".")) * (1000 if kilo else 1)
        for hz, kilo in _RATE.findall(preamble) or _AT_RATE.findall(preamble)
    }
    layout.rate_hz = rates.pop() if len(rates) == 1 and 0 < min(rates) < 1e9 else None
    _rows_below(layout)
    _by_content(layout)
    _by_file_name(layout)
    _join_time_columns(layout)
    recognise_tool(layout)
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
        dated = next((c for c in layout.columns if not c.role and holds_dates(table, c.index)), None)
        if dated:
            layout.columns[dated.index] = replace(dated, role="time")


def _join_time_columns(layout: Layout) -> None:
    """Whole seconds with their fraction in the next column, or times of day with their date in another."""
    table = layout.table
    for whole, part in pairwise(layout.columns):
        fraction = _FRACTION.fullmatch(words_of(part.name))
        if not (fraction and re.search(r"\bsec(ond)?s?$", words_of(whole.name))):
            continue
        unit = {"n": "ns", "u": "us", "m": "ms"}["u" if fraction[1] == "micro" else fraction[1][0]]
        cells = [[row[whole.index], row[part.index]] for row in table.sample if part.index < len(row)]
        if not all(re.fullmatch(r"\d{1,12}(\.0)?", cell) for pair in cells for cell in pair):
            continue
        # A second clock that counts on past one second is no fraction.
        if all(float(cell) * UNITS["time"][unit] < 1 for _, cell in cells):
            layout.columns[whole.index] = replace(whole, role="time", unit="s", partner=part.index)
            layout.columns[part.index] = replace(part, role="time", unit=unit)
    days = [
        column
        for column in layout.columns
        if re.fullmatch(r"date|datum|fecha|data|day|column \d+", words_of(column.name))
        and is_date(next(table.first_cells(column.index), ""))
    ]
    for column in layout.having("time") if days else []:
        if holds_times_of_day(table, column.index):
            layout.columns[column.index] = replace(column, partner=days[0].index)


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
