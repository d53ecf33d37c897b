"""Finds the table in a text file: its encoding, delimiter, decimal mark, header and first row."""

import codecs
import csv
import math
import re
import stat
import unicodedata
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._io.names import describe
from s2s_host._io.request import flag

MAX_FILE_BYTES = 8 * 2**30
_HEAD_BYTES = 256 * 1024
_HEAD_LINES = 500
# A decimal comma splits into numbers too, so the comma comes after the marks that it is used with.
_DELIMITERS = ("\t", ";", "|", ",", " ")
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
NUMBER = re.compile(r"[-+\u2212]?([.,]?\d[\d.,]*(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
COMMENT = re.compile(r"//|#(?![\w/]+[!?]$|n/a$)", re.IGNORECASE)  # but not a spreadsheet's #DIV/0!
# Numbers in which this mark could be separating thousands.
GROUPED = {
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


class NoTable(ValueError):
    """The file is text, but holds no rows of numbers."""


@dataclass(frozen=True)
class Table:
    path: Path
    encoding: str
    delimiter: str  # a space stands for any run of white space
    decimal: str | None  # ".", "," or both; None if the numbers leave it open
    above: list[str]  # the lines before the header
    header: list[str]  # empty if there is none
    below: list[list[str]]  # rows between the header and the data, such as units
    first_line: int  # of the data, from 0
    sample: list[list[str]]  # its first rows

    @property
    def width(self) -> int:
        return len(self.header) or max(map(len, self.sample))


def head_of(path: Path) -> bytes:
    """Refuses what is too large, or no file, before reading any of it."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ValueError(f"{path} is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            size = f"{status.st_size / 2**30:.1f} GiB, and the size limit is {MAX_FILE_BYTES >> 30} GiB"
            raise ValueError(f"{path} is too large: it has {size}. Split it")
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def split(line: str, delimiter: str) -> list[str]:
    if '"' in line:
        try:
            return [
                cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
        except csv.Error:
            pass  # the quotes stay, and are reported with the cell if it is needed
    return line.split() if delimiter == " " else [cell.strip() for cell in line.split(delimiter)]


def find_table(path: Path, head: bytes) -> Table:
    encoding = _encoding(head)
    text = head.decode(encoding, "replace")
    if not text.strip():
        raise ValueError(f"{path} is empty")
    if len(re.findall("[\0-\x08]", text.rstrip("\0")[:4000])) > 8 or not re.search("[\r\n]", text):
        raise ValueError(f"{path} is not a CSV or text table, nor an s2s recording. Save it as CSV")
    lines = re.split("\r\n|\r|\n", text)[: -1 if len(head) == _HEAD_BYTES else None][:_HEAD_LINES]
    delimiter, least = _delimiter(path, lines)
    rows = [split(line, delimiter) for line in lines]
    is_data = [_is_data(row, least) for row in rows]
    at, header = _header(lines, is_data, delimiter)
    first = is_data.index(True, at + 1)
    sample = [row for row, data in zip(rows[first:], is_data[first:], strict=True) if data]
    below = [row for row in rows[at + 1 : first] if any(row)] if header else []
    # A first row that lacks most of its numbers is data all the same.
    while header and below and below[-1] == rows[first - 1] and _is_data(below[-1], 1):
        first, below = first - 1, below[:-1]
    above = lines[: at if header else first]
    return Table(path, encoding, delimiter, _decimal(sample), above, header, below, first, sample)


def decimal_mark(table: Table, override: str | None) -> str:
    if override:
        return "," if override == "comma" else "."
    if table.decimal is None:
        example = next(cell for row in table.sample for cell in row if "," in cell and NUMBER.fullmatch(cell))
        raise ValueError(
            f"{table.path}: the comma in {example[:40]!r} could mark decimals or thousands. "
            f"Name the decimal mark with {flag('decimal')}"
        )
    return table.decimal


def _encoding(head: bytes) -> str:
    if marked := next((name for bom, name in _BOMS.items() if head.startswith(bom)), None):
        return marked
    for name, high in (("utf-16-le", head[1:200:2]), ("utf-16-be", head[0:200:2])):
        if len(high) > 8 and high.count(0) > 0.8 * len(high):
            return name
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def _is_data(row: list[str], least: int) -> bool:
    filled = [cell for cell in row if cell]
    needed = max(least, -(-len(filled) // 3))
    numbers = islice(filter(NUMBER.fullmatch, filled), needed)
    return len(list(numbers)) == needed and not COMMENT.match(filled[0])


def _delimiter(path: Path, lines: list[str]) -> tuple[str, int]:
    """The delimiter, and how many numbers make a row of data."""
    last = [line for line in lines if line.strip()][-60:]
    counts = {d: sum(_is_data(split(line, d), 2) for line in last if d in line) for d in _DELIMITERS}
    if most := max(counts.values()):
        return next(d for d, count in counts.items() if count >= 0.8 * most), 2
    for delimiter in _DELIMITERS:  # one number a row, perhaps beside a date
        if 2 * sum(_is_data(split(line, delimiter), 1) for line in last) > len(last):
            return delimiter, 1
    raise NoTable(f"{path} holds no rows of numbers")


def _header(lines: list[str], is_data: list[bool], delimiter: str) -> tuple[int, list[str]]:
    """The line above the data that names most sensors, or else the nearest that is as wide as the data."""
    run = next((n for n in range(len(lines)) if is_data[n : n + 4] == [True] * 4), None)
    if run is None:
        run = len(lines) - 1 - is_data[::-1].index(True)
    width = len(split(lines[run], delimiter))
    best, found = (0, False), (-1, list[str]())
    for number in range(run):
        line = re.sub(r"^\s*(#|//|%)+ *", "", lines[number].lstrip("\ufeff"))
        if is_data[number] or not line.strip(f'{delimiter} "'):
            continue
        cells = split(re.sub(r"\s+(?=[(\[])", "", line) if delimiter == " " else line, delimiter)
        known = sum(bool(column.role or column.axis) for column in map(describe, range(len(cells)), cells))
        score = (known if known > 1 else 0, len(cells) == width)
        if score > best or (score == best == (0, True) and not any(is_data[:number])):
            best, found = score, (number, cells)
    # A header that is repeated, or a remark among headless rows, must not hide the rows before it.
    return found if best[0] or not any(is_data[: max(found[0], 0)]) else (-1, [])


def _decimal(sample: list[list[str]]) -> str | None:
    """A spreadsheet in another language may have converted only some of the columns."""
    if not any("," in cell and NUMBER.fullmatch(cell) for row in sample for cell in row):
        return "."
    numbers = [cell for row in sample for cell in row if NUMBER.fullmatch(cell)]
    marks = [m for m in ".," if any(c.count(m) == 1 and not GROUPED[m].fullmatch(c) for c in numbers)]
    return "".join(marks) or None


# Reads a table's numbers, a block at a time: through numpy where the block is tidy, else cell by cell.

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
