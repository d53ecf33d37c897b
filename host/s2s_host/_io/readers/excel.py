"""Excel's .xlsx, by openpyxl. Each sheet is read as the text that it would be saved as."""

import io
import os
import re
import stat
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import openpyxl

from s2s_host._io.archives import SystemPath
from s2s_host._io.readers import Contents, Refused, check_items, check_size
from s2s_host._io.table import Batch, Table
from s2s_host._io.text import read_text_table

_MAX_ROWS = 2**20  # Excel's own limit
_BREAKS = re.compile(r"[\t\r\n]")


class _SheetText(SystemPath):
    """Stands in for a text file, so that headers, units and remarks are found as they are in a CSV file."""

    content: bytes

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat_result((stat.S_IFREG, 0, 0, 1, 0, 0, len(self.content), 0, 0, 0))

    def open(self, mode: str = "r", **options: Any) -> IO[Any]:  # type: ignore[override]
        return (
            io.BytesIO(self.content) if "b" in mode else io.TextIOWrapper(io.BytesIO(self.content), **options)
        )


def read(path: Path, file: IO[bytes]) -> Contents:
    with zipfile.ZipFile(file) as archive:
        check_items(len(archive.infolist()))
        check_size(sum(member.file_size for member in archive.infolist()))
    contents = Contents()
    book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    for sheet in book.worksheets:
        text = _SheetText(f"{path}, sheet {sheet.title}")
        text.content = _text(sheet)
        try:
            table = read_text_table(text)
        except ValueError as error:
            contents.unused[f"sheet {sheet.title}"] = str(error).replace(str(text), "it")
        else:
            contents.tables.append(
                replace(table, path=path, name=sheet.title, batches=partial(_batches, table))
            )
    return contents


def _text(sheet: Any) -> bytes:
    sheet.reset_dimensions()  # Some writers state a wrong size, and rows beyond it would be lost.
    text, width = io.BytesIO(), 0
    text.write("\ufeff".encode())  # leaves no doubt of the encoding
    for number, row in enumerate(sheet.values, 1):
        if number > _MAX_ROWS:
            raise Refused(f"sheet {sheet.title} has more than the limit of {_MAX_ROWS} rows")
        line = "\t".join(map(_cell, row)).rstrip("\t")
        width = max(width, line.count("\t"))
        text.write((line + "\t" * (width - line.count("\t")) if line else "").encode() + b"\n")
        check_size(text.tell())
    return text.getvalue()


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return _BREAKS.sub(" ", value)
    return "" if value is None else str(value)


def _batches(text: Table, table: Table, indices: list[int], notes: list[str]) -> Iterator[Batch]:
    yield from text.batches(replace(table, path=text.path), indices, notes)
