"""One module for each format that is not text. Each has `read(path, file)`, which returns `Contents`.

A module is imported only when a file of its format is met, and so is the library that it uses.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from s2s_host._core.extras import MissingExtra
from s2s_host._io.archives import MAX_HELD_BYTES, held, is_packed
from s2s_host._io.table import Context, Table

MAX_ITEMS = 10_000  # sheets, variables, datasets or topics in one file
MAX_DEPTH = 16  # of groups or structures within each other
MAX_COLUMNS = 4096


class Refused(ValueError):
    """The file is not read, for a reason of ours. The message leaves out the file's name."""


@dataclass
class Contents(Context):
    """What a file holds."""

    tables: list[Table] = field(default_factory=list)  # each with its own rows, and so its own clock
    export: dict[str, Any] | None = None  # the metadata, if `export` wrote the file


def a_dataset() -> Contents:
    """For a file that `dataset` wrote, which may lie in the folder that it was cut from."""
    contents = Contents()
    contents.unused["X"] = "windows that `s2s-host dataset` cut, and no recording"
    return contents


def opened(path: Path) -> IO[bytes]:
    return held(path) if is_packed(path) else path.open("rb")


def check_size(size: float) -> None:
    if size > MAX_HELD_BYTES:
        raise Refused(f"it unpacks to more than the limit of {MAX_HELD_BYTES >> 30} GiB. Split it")


def check_items(count: int, depth: int = 0) -> None:
    if count > MAX_ITEMS:
        raise Refused(f"it holds more than the limit of {MAX_ITEMS} sheets, arrays or streams")
    if depth > MAX_DEPTH:
        raise Refused(f"its contents are nested deeper than the limit of {MAX_DEPTH}")


def size_of(shape: tuple[int, ...], item_bytes: int) -> int:
    return math.prod(shape) * max(item_bytes, 1)


@contextmanager
def reporting(path: Path, kind: str) -> Iterator[None]:
    """Libraries meet a damaged file with errors of every type. Each becomes one line that names the file."""
    try:
        yield
    except (Refused, MissingExtra) as error:
        raise type(error)(f"{path}: {error}") from None
    except MemoryError:
        raise ValueError(f"{path} is damaged, or does not fit in this computer's memory") from None
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise ValueError(f"cannot read {path}: {error.strerror}") from None
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        cause = cause if cause.isprintable() else ascii(cause)
        raise ValueError(f"{path} is damaged, or is not {kind} ({cause})") from None
