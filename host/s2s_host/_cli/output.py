"""Writing to the user: results on stdout, progress on stderr, and text that stays text."""

import errno
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO, TypeVar

import click

OK, FAILED, UNUSABLE = 0, 1, 2

# A reader such as `head` left early (EINVAL on Windows), or the terminal was closed.
_READER_GONE = (errno.EPIPE, errno.EINVAL, errno.EIO)
_SPELLED = {"²": "^2", "³": "^3", "°": "deg", "µ": "u", "±": "+/-", "·": "-", "≥": ">=", "≤": "<="}

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")


def printable(text: str, encoding: str = "utf-8") -> str:
    """Spell out control characters, and whatever `encoding` lacks, so no terminal acts on them."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(_printable(character, encoding) for character in text)


def _printable(character: str, encoding: str) -> str:
    if character.isprintable() and character.encode(encoding, "ignore"):
        return character
    return _SPELLED.get(character) or character.encode("unicode_escape").decode()


def say(line: str, end: str = "\n") -> None:
    """Print one line of a result, or a part of one if `end` is empty."""
    try:
        _write(sys.stdout, line, end)
    except OSError as error:
        discard(sys.stdout)
        if error.errno not in _READER_GONE:
            raise click.ClickException(f"cannot write the result: {error.strerror}") from None


def say_json(result: object) -> None:
    for line in json.dumps(result, indent=2).split("\n"):
        say(line)


def note(line: str) -> None:
    """Print one line of progress. Losing it must never stop a recording."""
    try:
        _write(sys.stderr, line)
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Send what is buffered and all later output nowhere, or the flush at exit would fail again."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, stream.fileno())
    os.close(nowhere)


def _write(stream: TextIO | None, line: str, end: str = "\n") -> None:
    if stream is not None:  # None if it was closed before we started
        stream.write(printable(line, stream.encoding or "ascii") + end)
        stream.flush()


@contextmanager
def refusing(*errors: type[Exception]) -> Iterator[None]:
    """Turn these errors into a message and exit status 2."""
    try:
        yield
    except errors as error:
        if isinstance(error, OSError) and error.strerror:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(place + error.strerror) from None
        raise click.ClickException(str(error)) from None


# A progress bar on standard error.

T = TypeVar("T")


def progress(items: Iterable[T], total: int, label: str = "Checking") -> Iterator[T]:
    """Pass `items` through, counting them on a terminal. The bar is gone once they end."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        for item in items:
            bar.advance(task)
            yield item
