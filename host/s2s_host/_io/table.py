"""A table of named columns, whatever the format of its file, and how its cells become numbers."""

from __future__ import annotations

import math
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from s2s_host._core.recording import Annotation, Finding
from s2s_host._core.signals import EmgKind, Floats
from s2s_host._io.request import flag

NUMBER = re.compile(r"[-+\u2212]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
MISSING = {"", "na", "n/a", "null", "none", "-", "--", "?", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"}
# Numbers in which this mark could be separating thousands.
GROUPED = {
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_TIME_OF_DAY = re.compile(r"(?:^|[ T_])(\d{1,2}):(\d\d):(\d\d)(?:[.,:](\d+))?$")


class NoTable(ValueError):
    """The file can be read, but holds no rows of numbers."""


class Batch(NamedTuple):
    """Consecutive rows of some of a table's columns."""

    lines: Sequence[int]  # where each row stands in the file, counted from 1
    columns: Mapping[int, Floats | list[str]]  # by index: numbers, or text that is yet to be converted


@dataclass
class Context:
    """What a file says beside its rows."""

    unused: dict[str, str] = field(default_factory=dict)  # whatever became no column, with the reason
    notes: list[str] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)  # on the table's clock
    origin_ns: int = 0  # when that clock read zero
    is_export: bool = False  # Only an export of ours says the rest.
    metadata: dict[str, str] = field(default_factory=dict)
    segment: str | None = None
    emg_kind: EmgKind | None = None
    has_gravity: bool | None = None
    domain: str | None = None  # Only a mended copy says the rest.
    known_faults: list[Finding] = field(default_factory=list)
    worn_as: tuple[str, str] | None = None  # its body and its sensor, if others were worn with it


@dataclass(frozen=True)
class Table:
    """What a format's reader returns. Only the first rows are held, and `batches` reads them all."""

    path: Path
    header: list[str]  # empty if there is none
    sample: list[list[str]]  # the first rows of data, as text
    # Takes the indices of the columns to read, and a list for notes on what it passes over.
    batches: Callable[[Table, list[int], list[str]], Iterable[Batch]]
    above: list[list[str]] = field(default_factory=list)  # rows before the header
    preamble: str = ""  # the same rows, as the file spells them
    below: list[list[str]] = field(default_factory=list)  # rows between the header and the data
    decimal: str = "."  # ".", "," or both; empty if the sample leaves it open
    name: str = ""  # of the sheet, stream or topic
    # If a file's tables stand side by side here: the columns of each. Rows belong together only within one.
    parts: tuple[range, ...] = ()
    context: Context = field(default_factory=Context)

    @property
    def width(self) -> int:
        return len(self.header) or max(map(len, self.sample))

    def first_cells(self, index: int) -> Iterator[str]:
        return (row[index] for row in self.sample if index < len(row) and row[index])

    def holds_dates(self, index: int) -> bool:
        return any(date_seconds(cell) is not None for cell in islice(self.first_cells(index), 5))

    def with_decimal(self, given: str | None) -> Table:
        """The table with its decimal mark settled, by the user if the sample leaves it open."""
        if given:
            return replace(self, decimal="," if given == "comma" else ".")
        if not self.decimal:
            example = next(c for row in self.sample for c in row if "," in c and NUMBER.fullmatch(c))
            raise ValueError(
                f"{self.path}: the comma in {example[:40]!r} could mark decimals or thousands. "
                f"Name the decimal mark with {flag('decimal')}"
            )
        return self

    def values(self, index: int, cells: list[str], is_clock: bool) -> list[float | None]:
        """Numbers, or a clock's dates in seconds. A missing value is NaN, and any other text gives None."""
        if is_clock and self.holds_dates(index):
            return [
                math.nan if cell.lower() in MISSING else date_seconds(cell) for cell in map(str.strip, cells)
            ]
        return [_number(cell, self.decimal) for cell in cells]

    def read(self, groups: list[list[int]], clocks: set[int], notes: list[str]) -> list[Floats]:
        """An array for each group of columns. The arrays grow in place, so nothing is ever held twice."""
        stores = [array("d") for _ in groups]
        for batch in self.batches(self, sorted({index for group in groups for index in group}), notes):
            columns = self._converted(batch, clocks)
            for store, group in zip(stores, groups, strict=True):
                store.frombytes(np.stack([columns[index] for index in group], axis=1, dtype=float).tobytes())
        return [np.frombuffer(s).reshape(-1, len(group)) for s, group in zip(stores, groups, strict=True)]

    def _converted(self, batch: Batch, clocks: set[int]) -> dict[int, Floats]:
        columns, faults = {}, []
        for index, cells in batch.columns.items():
            if isinstance(cells, list):
                values = self.values(index, cells, index in clocks)
                if None in values:
                    row = values.index(None)
                    faults.append((batch.lines[row], index, cells[row].strip()))
                cells = np.array(values, float)
            columns[index] = cells
        if faults:
            line, index, cell = min(faults)
            name = repr(self.header[index]) if self.header else index + 1
            advice = f". Name the decimal mark with {flag('decimal')}" if NUMBER.fullmatch(cell) else ""
            raise ValueError(
                f"{self.path}, line {line}: {cell[:40]!r} in column {name} is not a number{advice}"
            )
        return columns


def _number(cell: str, decimal: str) -> float | None:
    thousands = {".": ",", ",": "."}.get(decimal)
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    if thousands and thousands in cell:
        if not GROUPED[thousands].fullmatch(cell):
            return None
        cell = cell.replace(thousands, "")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan if cell.lower() in MISSING else None


def date_seconds(cell: str) -> float | None:
    """Since 1970 for an ISO date, taken as UTC if it names no zone. Other dates give only the time of day."""
    if ":" not in cell:
        return None
    try:
        moment = datetime.fromisoformat(cell.upper().replace("/", "-"))
    except ValueError:
        found = _TIME_OF_DAY.search(cell)
        if not found:
            return None
        return int(found[1]) * 3600 + int(found[2]) * 60 + float(f"{found[3]}.{found[4] or 0}")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
