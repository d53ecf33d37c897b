"""Reads a text file as a table: its form is found from the first lines, and pyarrow parses the rows."""

import codecs
import csv
import re
import stat
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress, count, islice, repeat
from pathlib import Path

import numpy as np

from s2s_host._core.text import encoding_of
from s2s_host._io.column_names import parse_column
from s2s_host._io.serial_logs import line_tidier
from s2s_host._io.table import GROUPED, MISSING, NUMBER, Batch, NoTable, Table, date_seconds
from s2s_host._stream.card import LOG_MAGIC, PULL_IT_FIRST

MAX_FILE_BYTES = 8 * 2**30
MAX_LINE_CHARS = 100_000  # so that the head holds a header and a row
_HEAD_BYTES = 256 * 1024
_HEAD_LINES = 500
_BLOCK_CHARS = 2**18
_STRAY = "\0\x1a\ufeff"  # left by a power cut, by DOS, and by joining files
# A decimal comma splits into numbers too, so the comma comes after the marks that it is used with.
_DELIMITERS = ("\t", ";", "|", ",", " ")
_COMMENT = re.compile(r"//|#(?![\w/]+[!?]$|n/a$)", re.IGNORECASE)  # but not a spreadsheet's #DIV/0!
_SUMMARIES = ("total", "sum", "mean", "average")
_MAYBE_REMARK = re.compile(rf'\n(?![-0-9])[ "]*(#|//|({"|".join(_SUMMARIES)})\b)', re.IGNORECASE)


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


def read_text_table(path: Path) -> Table:
    head = head_of(path)
    if head.startswith(LOG_MAGIC):
        raise ValueError(f"{path} {PULL_IT_FIRST}")
    # The head may end inside a character, which would rule out the true encoding.
    whole = next((end for end in range(len(head) // 4 * 4, 0, -4) if head[end - 4 : end].isascii()), None)
    encoding = "utf_8" if head.startswith(codecs.BOM_UTF8) else encoding_of(head[:whole])
    text = head.decode(encoding, "replace").removeprefix("\ufeff")
    if not text.strip():
        raise ValueError(f"{path} is empty")
    if len(re.findall("[\0-\x08]", text.rstrip("\0")[:4000])) > 8 or not re.search("[\r\n]", text):
        raise ValueError(f"{path} is not a CSV or text table, nor an s2s recording. Save it as CSV")
    lines = re.split("\r\n|\r|\n", text.rstrip("\0"))
    if max(map(len, lines)) > MAX_LINE_CHARS:
        raise _too_long(path)
    lines = lines[: -1 if len(head) == _HEAD_BYTES else None][:_HEAD_LINES]
    tidy, names = line_tidier(lines)
    lines = list(map(tidy, lines))
    delimiter, least = _delimiter(path, lines)
    rows = [_split(line, delimiter) for line in lines]
    is_data = [_is_data(row, least) for row in rows]
    at, header = (-1, names) if names else _header(lines, is_data, delimiter)
    first = is_data.index(True, at + 1)
    sample = [row for row, data in zip(rows[first:], is_data[first:], strict=True) if data]
    below = [row for row in rows[at + 1 : first] if any(row)] if at >= 0 else []
    # A first row that lacks most of its numbers is data all the same.
    while header and below and below[-1] == rows[first - 1] and _is_data(below[-1], 1):
        first, below = first - 1, below[:-1]
    above = slice(at if at >= 0 else first)
    if header and _has_row_names(header, sample, lines[first]):
        header, below = ["row name", *header], [["", *row] for row in below]
    elif not header:  # Two lines that ran together must not set the table's width.
        usual = Counter(map(len, sample)).most_common(1)[0][0]
        sample = [row for row in sample if len(row) <= (usual if delimiter == " " else 1.5 * usual)]
    batches = partial(_batches, encoding, delimiter, tidy, first)
    return Table(path, header, sample, batches, rows[above], "\n".join(lines[above]), below, _decimal(sample))


def _too_long(path: Path) -> ValueError:
    return ValueError(f"{path} has a line of over {MAX_LINE_CHARS} characters, which is the limit")


def _has_row_names(header: list[str], sample: list[list[str]], first_line: str) -> bool:
    """R writes each row's name first, and no header cell for it."""
    if not all(len(row) == len(header) + 1 for row in sample) or not any(row[-1] for row in sample):
        return False
    is_quoted = first_line.startswith('"') and first_line.count('"') < 2 * len(header)
    is_numbered = [row[0] for row in sample] == [str(number + 1) for number in range(len(sample))]
    return is_quoted or (is_numbered and parse_column(0, header[0]).role not in ("time", "counter"))


def _split(line: str, delimiter: str) -> list[str]:
    if '"' in line:
        try:
            return [
                cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
        except csv.Error:
            pass  # the quotes stay, and are reported with the cell if it is needed
    return line.split() if delimiter == " " else [cell.strip() for cell in line.split(delimiter)]


def _is_data(row: list[str], least: int) -> bool:
    filled = [cell for cell in row if cell]
    needed = max(least, -(-len(filled) // 3))
    numbers = islice(filter(NUMBER.fullmatch, filled), needed)
    return len(list(numbers)) == needed and not _COMMENT.match(filled[0])


def _delimiter(path: Path, lines: list[str]) -> tuple[str, int]:
    """The delimiter, and how many numbers make a row of data."""
    last = [line for line in lines if line.strip()][-60:]
    counts = {d: sum(_is_data(_split(line, d), 2) for line in last if d in line) for d in _DELIMITERS}
    if most := max(counts.values()):
        return next(d for d in _DELIMITERS if counts[d] >= 0.8 * most), 2
    for delimiter in _DELIMITERS:  # one number a row, perhaps beside a date
        if 2 * sum(_is_data(_split(line, delimiter), 1) for line in last) > len(last):
            return delimiter, 1
    raise NoTable(f"{path} holds no rows of numbers")


def _header(lines: list[str], is_data: list[bool], delimiter: str) -> tuple[int, list[str]]:
    """The line above the data that names most sensors, or else the nearest that is as wide as the data."""
    run = next((n for n in range(len(lines)) if is_data[n : n + 4] == [True] * 4), None)
    if run is None:
        run = len(lines) - 1 - is_data[::-1].index(True)
    width = len(_split(lines[run], delimiter))
    best, found = (0, False), (-1, list[str]())
    for number in range(run):
        line = re.sub(r"^\s*(#|//|%)+ *", "", lines[number].lstrip("\ufeff"))
        if is_data[number] or not line.strip(f'{delimiter} "'):
            continue
        cells = _split(re.sub(r"\s+(?=[(\[])", "", line) if delimiter == " " else line, delimiter)
        known = sum(
            bool(column.role or column.axis) for column in map(parse_column, range(len(cells)), cells)
        )
        score = (known if known > 1 else 0, len(cells) == width)
        if score > best or (score == best == (0, True) and not any(is_data[:number])):
            best, found = score, (number, cells)
    # A header that is repeated, or a remark among headless rows, must not hide the rows before it.
    return found if best[0] or not any(is_data[: max(found[0], 0)]) else (-1, [])


def _decimal(sample: list[list[str]]) -> str:
    """A spreadsheet in another language may have converted only some of the columns."""
    if not any("," in cell and NUMBER.fullmatch(cell) for row in sample for cell in row):
        return "."
    numbers = [cell for row in sample for cell in row if NUMBER.fullmatch(cell)]
    marks = [m for m in ".," if any(c.count(m) == 1 and not GROUPED[m].fullmatch(c) for c in numbers)]
    return "".join(marks)


def _batches(
    encoding: str,
    delimiter: str,
    tidy: Callable[[str], str],
    skipped: int,
    table: Table,
    indices: list[int],
    notes: list[str],
) -> Iterator[Batch]:
    """Reads a block of lines at a time, so that memory is bounded and an odd line slows only its block."""
    remark_count = first_remark = 0
    text_columns = {index for index in indices if _holds_text(table, index)}
    places = indices  # where those columns stand, which a later header may change
    for first_line, texts in _blocks(table.path, encoding, tidy, skipped):
        # Only the file's last line can lack its line end, and so be text here.
        if any(cells := _split(texts[-1].strip(_STRAY), delimiter)) and len(cells) <= indices[-1]:
            notes.append(f"the last line, {first_line + len(texts) - 1}, is cut short, and was left out")
            texts.pop()
        filled = list(map(str.strip, texts, repeat(f"{delimiter} ")))
        lines, texts = list(compress(count(first_line), filled)), list(compress(texts, filled))
        if not lines:
            continue
        batch = _parse(table, indices, text_columns, delimiter, lines, texts) if places == indices else None
        if batch is None:
            batch, remarks, places = _sift(table, indices, places, delimiter, lines, texts, notes)
            remark_count, first_remark = remark_count + len(remarks), first_remark or min(remarks, default=0)
        yield batch
    if remark_count:
        notes.append(f"lines of text among the data, passed over: {remark_count}, from line {first_remark}")


def _blocks(
    path: Path, encoding: str, tidy: Callable[[str], str], skipped: int
) -> Iterator[tuple[int, list[str]]]:
    """Each block's first line number, counted from 1, and its lines."""
    try:
        with path.open(encoding=encoding, errors="replace") as file:
            first_line = 1 + sum(1 for _ in islice(file, skipped))
            while block := file.read(_BLOCK_CHARS):
                block += file.readline(MAX_LINE_CHARS + 1)
                if max(map(len, block.rstrip("\0").split("\n"))) > MAX_LINE_CHARS:
                    raise _too_long(path)
                texts = tidy(block).split("\n")
                next_line = first_line + len(texts) - 1
                yield first_line, texts
                first_line = next_line
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None


def _row_width(table: Table, first: list[str], delimiter: str) -> int:
    """The first row's, unless it fills cells that have no column. Many tools end a row with a delimiter."""
    return table.width if delimiter == " " or any(first[table.width :]) else len(first)


def _holds_text(table: Table, index: int) -> bool:
    """Dates, words, or names such as 007 that only look like numbers."""
    cells = [cell for cell in islice(table.first_cells(index), 20) if cell.lower() not in MISSING]
    return not cells or any(not NUMBER.fullmatch(cell) or re.match(r"0\d+$", cell) for cell in cells)


def _parse(
    table: Table,
    indices: list[int],
    text_columns: set[int],
    delimiter: str,
    lines: list[int],
    texts: list[str],
) -> Batch | None:
    """None unless every line is a row of the usual width, with plain numbers in the chosen columns."""
    import pyarrow as pa
    import pyarrow.csv

    block = "\n".join(["", *(map(str.strip, texts) if delimiter == " " else texts), ""])
    if delimiter == " ":  # A space stands for any run of white space.
        codes = np.frombuffer(block.replace("\t", " ").encode(), np.uint8)
        is_space = codes == ord(" ")
        block = codes[~(is_space & np.roll(is_space, 1))].tobytes().decode()
    if table.decimal == ".," and delimiter != ",":
        block = block.replace(",", ".")
    width = _row_width(table, _split(texts[0], delimiter), delimiter)
    if width <= indices[-1] or _MAYBE_REMARK.search(block):
        return None
    types = {str(index): pa.string() if index in text_columns else pa.float64() for index in indices}
    pool = pa.system_memory_pool()  # The default one keeps what it has freed.
    try:
        parsed = pa.csv.read_csv(
            pa.py_buffer(block.encode()),
            pa.csv.ReadOptions(
                use_threads=False, block_size=4 * len(block), column_names=map(str, range(width))
            ),
            pa.csv.ParseOptions(delimiter=delimiter),
            pa.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[" ", *MISSING, *map(str.upper, MISSING)],
                decimal_point=table.decimal[0],
            ),
            pool,
        )
    except pa.ArrowInvalid:
        return None
    if len(parsed) != len(lines):  # A stray quote has joined rows.
        return None
    columns = {}
    for index, cells in zip(indices, parsed.combine_chunks(pool).to_batches()[0].columns, strict=True):
        if cells.type == pa.string():
            columns[index] = cells.to_pylist()
        else:  # Going through a tensor spares the import of pandas that `to_numpy` would cause.
            tensor = pa.RecordBatch.from_arrays([cells], [""]).to_tensor(null_to_nan=True, memory_pool=pool)
            columns[index] = np.asarray(tensor)[:, 0]
    return Batch(lines, columns)


def _sift(
    table: Table,
    indices: list[int],
    places: list[int],
    delimiter: str,
    lines: list[int],
    texts: list[str],
    notes: list[str],
) -> tuple[Batch, list[int], list[int]]:
    """Parts a block that pyarrow refused into its rows and the lines that are remarks. Updates `places`."""
    dates, width = list(filter(table.holds_dates, indices)), table.width
    usual_width = _row_width(table, table.sample[0], delimiter)
    rows, remarks = {}, []
    for line, text in zip(lines, texts, strict=True):
        cells = _split(text.strip(_STRAY), delimiter)
        if not any(cells):
            continue
        if _is_remark(cells, dates):
            remarks.append(line)
            if (moved := _places_under(cells, table, indices, line) or places) != places:
                places = moved
                notes.append("a later header has the columns in another order, and its rows follow it")
        # Where white space parts the cells, nothing shows which of them is missing.
        elif (any(cells[width:]) and len(cells) != usual_width) or (delimiter == " " and len(cells) < width):
            raise ValueError(f"{table.path}, line {line}: there are {len(cells)} cells for {width} columns")
        else:
            rows[line] = [cells[place] if place < len(cells) else "" for place in places]
    columns = {index: [row[place] for row in rows.values()] for place, index in enumerate(indices)}
    return Batch(list(rows), columns), remarks, places


def _places_under(cells: list[str], table: Table, indices: list[int], line: int) -> list[int] | None:
    """Where the columns stand from here on, if this line of text is a header, as where files were joined."""
    names = [_COMMENT.sub("", cell).strip().lower() for cell in cells]
    named = [column for column in map(parse_column, count(), names) if column.axis and column.role]
    if len(named) < 3 or not table.header:
        return None

    def numbered(names: list[str]) -> list[tuple[str, int]]:
        seen = Counter[str]()
        keys = []
        for name in (re.sub(r"[\s#%]|//", "", name.lower()) for name in names):
            keys.append((name, seen[name]))
            seen[name] += 1
        return keys

    has_row_names = table.header[0] == "row name"
    old, new = numbered(table.header), {key: n for n, key in enumerate(numbered(names), has_row_names)}
    if lacking := [table.header[index] for index in indices if old[index] not in new and old[index][0]]:
        raise ValueError(
            f"{table.path}, line {line}: a second header has no column {lacking[0]!r}. Split the file there"
        )
    return [new.get(old[index], index) for index in indices]


def _is_remark(cells: list[str], dates: list[int]) -> bool:
    """A comment, a total, or words without any value."""
    if _COMMENT.match(cells[0]) or cells[0].lower() in _SUMMARIES:
        return True
    return not (
        any(map(NUMBER.fullmatch, cells))
        or all(cell.lower() in MISSING for cell in cells)
        or any(date_seconds(cells[index]) is not None for index in dates if index < len(cells))
    )
