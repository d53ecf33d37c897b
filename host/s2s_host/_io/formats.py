"""The reader of each format, by a file's suffix. To add a format, add a function that returns a `Table`."""

from collections.abc import Callable
from pathlib import Path

from s2s_host._io.table import Table
from s2s_host._io.text import read_text_table

READERS: dict[str, Callable[[Path], Table]] = dict.fromkeys(
    (".csv", ".tsv", ".txt", ".dat", ".log"), read_text_table
)


def read_table(path: Path) -> Table:
    """Loggers give text files every kind of suffix, so a suffix that no reader claims is read as text."""
    return READERS.get(path.suffix.lower(), read_text_table)(path)
