"""Reads a table's numbers, a block at a time: through numpy where the block is tidy, else cell by cell."""

import math
import re
import unicodedata
from array import array
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from s2s_host._dataset.reading.request import flag
from s2s_host._dataset.reading.text import COMMENT, GROUPED, NUMBER, Table, split
from s2s_host._signals import Floats

_BLOCK_CHARS = 2**20
_MISSING = {"", "na", "n/a", "null", "none", "-", "--", "?", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"}
_SUMMARIES = {"total", "sum", "mean", "average"}
_TIME_OF_DAY = re.compile(r"(?:^|[ T_])(\d{1,2}):(\d\d):(\d\d)(?:[.,:](\d+))?$")


def clock_seconds(cell: str) -> float | None:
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


def number(cell: str, decimal: str) -> float | None:
    """NaN for an empty cell, and None for one that is no number."""
    thousands = {".": ",", ",": "."}.get(decimal)
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell)
    if thousands and thousands in cell:
        if not GROUPED[thousands].fullmatch(cell):
            return None
        cell = cell.replace(thousands, "")
    try:
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return math.nan if cell.lower() in _MISSING else None


class Cells:
    """Reads the chosen columns once. `notes` then says which lines were passed over."""

    def __init__(self, table: Table, decimal: str, clocks: set[int]) -> None:
        self.notes: list[str] = []
        self._table = table
        self._decimal = decimal
        self._clocks = clocks  # columns that hold dates or times of day
        self._width = table.width
        self._remarks: list[int] = []  # the first line of text among the data, and how many there are

    def read(self, groups: list[tuple[int, ...]]) -> list[Floats]:
        """An array for each group of columns. They grow in place, so nothing is ever held twice."""
        wanted = sorted({index for group in groups for index in group})
        stores = [array("d") for _ in groups]
        line = self._table.first_line + 1
        for text in self._blocks():
            block = self._tidy(text, wanted)
            if block is None:
                block = self._untidy(text, wanted, line)
            for store, group in zip(stores, groups, strict=True):
                store.frombytes(block[:, [wanted.index(index) for index in group]].tobytes())
            line += text.count("\n")
        if self._remarks:
            first, count = self._remarks
            self.notes.append(f"lines of text among the data, passed over: {count}, from line {first}")
        return [np.frombuffer(s).reshape(-1, len(g)) for s, g in zip(stores, groups, strict=True)]

    def _blocks(self) -> Iterator[str]:
        path = self._table.path
        try:
            with path.open(encoding=self._table.encoding, errors="replace") as file:
                for _ in range(self._table.first_line):
                    file.readline()
                while text := file.read(_BLOCK_CHARS):
                    rest = file.readline(_BLOCK_CHARS)
                    if len(rest) == _BLOCK_CHARS:
                        raise ValueError(
                            f"{path} has a line of over {_BLOCK_CHARS} characters: it is damaged"
                        )
                    yield text + rest
        except OSError as error:
            raise ValueError(f"cannot read {path}: {error.strerror}") from None

    def _tidy(self, text: str, wanted: list[int]) -> Floats | None:
        mark = self._table.delimiter
        if self._clocks or "#" in text:
            return None
        if '"' in text:
            text = re.sub(rf'"([^"\n{re.escape(mark)}]*)"', r"\1", text)
            if '"' in text:
                return None
        if "," in self._decimal and mark != ",":
            if self._decimal == "," and "." in text:
                return None
            text = text.replace(",", ".")
        elif self._decimal == ",":
            return None
        lines = [line for line in text.split("\n") if line.strip(f"{mark} ")]
        if not lines:
            return None
        try:
            if mark == " ":
                block = np.loadtxt(lines, comments=None, ndmin=2)
                return block[:, wanted] if block.shape[1] == self._width else None
            # numpy would not notice a row with too many cells, whose values are in the wrong columns.
            widths = {line.count(mark) + 1 for line in lines}
            if len(widths) > 1 or any(split(lines[0], mark)[self._width :]):
                return None
            try:
                return np.loadtxt(lines, delimiter=mark, usecols=wanted, comments=None, ndmin=2)
            except ValueError:
                edge = f"{re.escape(mark)}\n"
                lines = re.sub(rf"(?<![^{edge}]) *(?![^{edge}])", "nan", "\n".join(lines)).split("\n")
                return np.loadtxt(lines, delimiter=mark, usecols=wanted, comments=None, ndmin=2)
        except ValueError:
            return None

    def _untidy(self, text: str, wanted: list[int], first_line: int) -> Floats:
        values = array("d")
        lines = text.split("\n")
        for at, line in enumerate(lines, first_line):
            cells = split(line.strip("\0\x1a\ufeff"), self._table.delimiter)
            if not any(cells):
                continue
            if at == first_line + len(lines) - 1 and len(cells) <= wanted[-1]:
                self.notes.append(f"the last line, {at}, is cut short, and was left out")
            elif self._is_remark(cells):
                first, count = self._remarks or (at, 0)
                self._remarks = [first, count + 1]
            else:
                values.extend(self._row(cells, wanted, at))
        return np.frombuffer(values).reshape(-1, len(wanted))

    def _is_remark(self, cells: list[str]) -> bool:
        if COMMENT.match(cells[0]) or cells[0].lower() in _SUMMARIES:
            return True
        return not any(NUMBER.fullmatch(cell) for cell in cells) and not (
            all(cell.lower() in _MISSING for cell in cells)
            or any(clock_seconds(cells[index]) for index in self._clocks if index < len(cells))
        )

    def _row(self, cells: list[str], wanted: list[int], line: int) -> Iterator[float]:
        table, count = self._table, len(cells)
        # Where white space parts the cells, nothing shows which of them is missing.
        if any(cells[self._width :]) or (table.delimiter == " " and count < self._width):
            raise ValueError(f"{table.path}, line {line}: there are {count} cells for {self._width} columns")
        for index in wanted:
            cell = cells[index] if index < count else ""
            value = clock_seconds(cell) if cell and index in self._clocks else number(cell, self._decimal)
            if value is None:
                column = repr(table.header[index]) if table.header else index + 1
                advice = f". Name the decimal mark with {flag('decimal')}" if NUMBER.fullmatch(cell) else ""
                raise ValueError(
                    f"{table.path}, line {line}: {cell[:40]!r} in column {column} is not a number{advice}"
                )
            yield value
