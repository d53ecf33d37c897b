"""Reads labels from a table with a row for each span, such as HAPT's labels.txt."""

import math
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from s2s_host._core.recording import Annotation, Recording
from s2s_host._io.columns import column_named, listing
from s2s_host._io.description import SpanTable
from s2s_host._io.formats import read_table
from s2s_host._io.layouts import find_layout
from s2s_host._io.pattern import canonical


class _Row(NamedTuple):
    line: int
    start: float
    stop: float
    label: str


def annotations_from(
    path: Path, table: SpanTable, fields: Mapping[str, str], recording: Recording, notes: list[str]
) -> list[Annotation]:
    """The spans of the rows whose joined columns equal the recording's pattern fields."""
    columns = (table.start_column, table.stop_column, table.label_column, *table.join.values())
    status = path.stat()
    by_key, remarks = _rows(path, columns, (status.st_mtime_ns, status.st_size))
    notes += [f"{path.name}: {remark}" for remark in remarks]
    rows = by_key.get(tuple(canonical(fields.get(name, "")) for name in table.join), [])
    if not rows:
        key = " and ".join(f"{name} {fields.get(name)}" for name in table.join)
        notes.append(f"it has no labels: {path.name} has no row for {key}")
        return []
    clock, end_s = recording.signals.clock, duration_s(recording)
    if table.unit == "rows":
        spans = _of_rows(rows, table, recording)
    else:
        scale = 1e-3 if table.unit == "ms" else 1.0
        origin_s = recording.origin_ns / 1e9 if table.times_from == "clock" else -float(clock[0])
        spans = [(row.start * scale - origin_s, row.stop * scale - origin_s) for row in rows]
    found, cut = [], 0
    for row, (start_s, stop_s) in zip(rows, spans, strict=True):
        if start_s >= end_s or stop_s < 0:
            raise ValueError(
                f"{path}, line {row.line}: the span from {row.start:.12g} to {row.stop:.12g} {table.unit} "
                f"lies outside {recording.name}, which has {len(clock)} rows in {end_s:.6g} s. "
                "Check unit and times_from under [labels.table]"
            )
        cut += stop_s > end_s + 1e-6 or start_s < -1e-6
        found.append(Annotation(max(start_s, 0.0), min(stop_s, end_s), row.label))
    notes.append(f"labels from {path.name}" + (f"; spans cut at the recording's ends: {cut}" if cut else ""))
    return sorted(found)


def duration_s(recording: Recording) -> float:
    """Up to the end of the last sample's period."""
    return float(recording.signals.clock.max()) + 1 / recording.rate_hz


def _of_rows(rows: list[_Row], table: SpanTable, recording: Recording) -> list[tuple[float, float]]:
    clock, period_s = recording.signals.clock, 1 / recording.rate_hz
    skipped = 0
    if moved := [
        note for note in recording.notes if "reverse order" in note or "only some of the rows" in note
    ]:
        raise ValueError(f"{recording.name}: labels by row cannot be placed, since {moved[0]}")
    if recording.columns["time"][0].startswith("rows at"):  # the origin is then the first row that was kept
        skipped = round(recording.origin_ns / 1e9 / period_s)
    elif (count := _count_rows(recording.paths[0])) != len(clock):
        raise ValueError(
            f"{recording.name} has {count} rows and {len(clock)} samples, so labels by row cannot be placed. "
            "Give the spans in seconds, or give rate_hz"
        )

    def time_of(row: float) -> float:
        place = round(row) - table.first_row - skipped
        nearest = min(max(place, 0), len(clock) - 1)
        return float(clock[nearest]) + (place - nearest) * period_s

    if broken := [row for row in rows if row.start % 1 or row.stop % 1]:
        raise ValueError(f"line {broken[0].line} of {table.file} does not count whole rows: check its unit")
    return [(time_of(row.start), time_of(row.stop + table.stop_row_included)) for row in rows]


def _count_rows(path: Path) -> int:
    table = read_table(path)
    return sum(len(batch.lines) for batch in table.batches(table, [0], []))


@lru_cache(maxsize=4)
def _rows(
    path: Path, names: tuple[str, ...], version: object
) -> tuple[dict[tuple[str, ...], list[_Row]], list[str]]:
    """By the values of the joined columns. One table serves many files, so it is kept until it changes."""
    layout = find_layout(read_table(path))
    table, indices, remarks = layout.table.with_decimal(None), [], list[str]()
    for name in names:
        if (column := column_named(layout, name)) is None:
            raise ValueError(f"the label table {path} has no column {name}: {listing(layout)}")
        indices.append(column.index)
    by_key: dict[tuple[str, ...], list[_Row]] = {}
    for batch in table.batches(table, sorted(set(indices)), remarks):
        starts, stops, *texts = (batch.columns[index] for index in indices)
        starts_and_stops = (
            table.values(index, cells, True) if isinstance(cells, list) else cells.tolist()
            for index, cells in zip(indices, (starts, stops), strict=False)
        )
        for line, start, stop, label, *key in zip(batch.lines, *starts_and_stops, *texts, strict=True):
            if start is None or stop is None or not -math.inf < start <= stop < math.inf:
                raise ValueError(
                    f"{path}, line {line}: a span needs a start, and a stop that is not before it"
                )
            if canonical(label) in ("", "nan"):
                raise ValueError(f"{path}, line {line}: the span has no label")
            by_key.setdefault(tuple(map(canonical, key)), []).append(
                _Row(line, start, stop, canonical(label))
            )
    return by_key, remarks
