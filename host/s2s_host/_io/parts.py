"""Sets a file's tables side by side as parts of one, so that its sensors are chosen as any columns are."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise, zip_longest

from s2s_host._io.column_names import parse_column
from s2s_host._io.layouts import MOTION, Column, Layout, find_layout
from s2s_host._io.request import flag
from s2s_host._io.table import Batch, Table

_SENSORS = (*MOTION, "emg")
_NO_SIGNAL = re.compile(r"label|class|marker|trigger|event|subject|gesture|activity|^window$", re.IGNORECASE)


def side_by_side(tables: list[Table]) -> Table:
    if len(tables) == 1:
        (table,) = tables
        return replace(table, header=_header(table, {}, 1, False)) if table.header else table
    repeats = Counter(name for table in tables for name in set(table.header))
    has_rivals = sum(any(parse_column(0, n).role == "accel" for n in table.header) for table in tables) > 1
    header = [name for n, table in enumerate(tables, 1) for name in _header(table, repeats, n, has_rivals)]
    parts = tuple(range(*ends) for ends in pairwise(accumulate((t.width for t in tables), initial=0)))
    below = [[*table.below, [_stated_rate(table)] * table.width] for table in tables]
    return Table(
        tables[0].path,
        header,
        _rows(tables, [table.sample for table in tables]),
        partial(_batches, tables, parts),
        preamble="\n".join(table.preamble for table in tables),
        below=_rows(tables, below),
        decimal=min((table.decimal for table in tables), key=lambda mark: mark == "."),
        parts=parts,
    )


def _header(table: Table, repeats: Mapping[str, int], number: int, has_rivals: bool) -> list[str]:
    """A column takes its table's name if that tells it from another, or says which sensor it belongs to."""
    names = table.header or [f"column {index + 1}" for index in range(table.width)]
    if not table.name:
        return names
    columns = [parse_column(index, name) for index, name in enumerate(names)]
    has_sensor = any(column.role in _SENSORS for column in columns)
    # A name such as "Time series" would change what the columns are taken for.
    is_neutral = all(
        parse_column(0, f"{table.name}: {one.name}").role == one.role
        for one in columns
        if one.role in _SENSORS
    )
    title = table.name if is_neutral else f"table {number}"

    def needs_it(column: Column) -> bool:
        if column.role not in (None, *_SENSORS) or not column.name or _NO_SIGNAL.search(column.name):
            return False
        role = parse_column(0, f"{title}: {column.name}").role
        if role != column.role:
            return not has_sensor and role in _SENSORS
        return repeats.get(column.name, 0) > 1 or (has_rivals and role in MOTION)

    return [f"{title}: {column.name}" if needs_it(column) else column.name for column in columns]


def _stated_rate(table: Table) -> str:
    rate_hz = find_layout(table).rate_hz if table.preamble else None
    return f"{rate_hz:.12f} Hz" if rate_hz else ""


def _rows(tables: list[Table], blocks: list[list[list[str]]]) -> list[list[str]]:
    return [
        [cell for t, row in zip(tables, rows, strict=True) for cell in [*row, *[""] * t.width][: t.width]]
        for rows in zip_longest(*blocks, fillvalue=list[str]())
    ]


def _batches(
    tables: list[Table], parts: tuple[range, ...], whole: Table, indices: list[int], notes: list[str]
) -> Iterator[Batch]:
    table, part = next(pair for pair in zip(tables, parts, strict=True) if indices[0] in pair[1])
    if not all(index in part for index in indices):
        raise ValueError(f"{whole.path}: columns of different tables cannot be read as one")
    table = replace(table, decimal=whole.decimal)
    for lines, columns in table.batches(table, [index - part.start for index in indices], notes):
        yield Batch(lines, {index + part.start: cells for index, cells in columns.items()})


def by_part(
    layout: Layout, chosen: dict[str, tuple[Column, ...]]
) -> Iterator[tuple[range, Layout, dict[str, tuple[Column, ...]]]]:
    """Each part in use, a layout in which only its own clocks count, and the sensors that it holds."""
    for part in layout.table.parts:
        here = {role: columns for role, columns in chosen.items() if columns[0].index in part}
        for role, columns in here.items():
            if stray := next((column for column in columns if column.index not in part), None):
                raise ValueError(
                    f"{layout.table.path}: {columns[0].name!r} and {stray.name!r} lie in different tables, "
                    f"or differ in rate. Choose with {flag(f'{role}_columns')}"
                )
        if here:
            own = [c if c.index in part else Column(c.index, "") for c in layout.columns]
            yield (
                part,
                replace(layout, table=replace(layout.table, parts=()), columns=own, rate_hz=None),
                here,
            )
