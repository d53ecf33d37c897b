"""Finds the table in a text file: its encoding, delimiter, decimal mark, header and first row."""

import codecs
import csv
import re
import stat
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from s2s_host._dataset.reading.names import describe
from s2s_host._dataset.reading.request import flag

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
