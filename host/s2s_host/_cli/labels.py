"""The options that label a take, the keys that mark it, and what its result says of both."""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any

import click

from s2s_host._cli.output import refusing, say
from s2s_host._core.words import counted
from s2s_host._stream.labeller import Labeller
from s2s_host._stream.labels import checked_text
from s2s_host._stream.protocol import load_protocol

_MARKS = {" ": "mark"} | {digit: f"mark {digit}" for digit in "0123456789"}
_POLL_S = 0.05 if sys.platform != "win32" else 0.005  # only on Windows does this delay a key
_ESCAPE = "\x1b"


def _text(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    try:
        return None if text is None else checked_text(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def label_options(command: Callable[..., int]) -> Callable[..., int]:
    """Gives the command a `labeller`."""

    @click.option("--subject", callback=_text, metavar="TEXT", help="Who wears it. Sealed into the take.")
    @click.option("--session", callback=_text, metavar="TEXT", help="Which sitting this is. Sealed likewise.")
    @click.option(
        "--protocol",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Prompt the gestures of this .toml file, label them, and stop when they are done.",
    )
    @wraps(command)
    def labelled(subject: str | None, session: str | None, protocol: Path | None, **others: Any) -> int:
        with refusing(ValueError):
            labeller = Labeller(subject, session, load_protocol(protocol) if protocol else None)
        return command(labeller=labeller, **others)

    return labelled


def say_labels(labeller: Labeller) -> None:
    result = labeller.to_json()
    rows = [(key.title(), text) for key, text in labeller.named.items()]
    marks = {"by key": labeller.marks, "by button": labeller.presses}
    if any(marks.values()):
        rows.append(("Marks", ", ".join(f"{count} {how}" for how, count in marks.items() if count)))
    if prompter := labeller.prompter:
        counts = result["protocol"]
        text = f"{counts['done']} of {counted(counts['repetitions'], 'repetition')} done"
        text += f", {counts['redone']} of them redone; {counts['given_up']} given up"
        rows.append(("Protocol", text + (f"; {n} not reached" if (n := counts["not_reached"]) else "")))
        for one in prompter.attempts:
            if one.outcome != "kept":
                which = f"{one.label}, repetition {one.repetition.number}, attempt {one.number}"
                rows.append(
                    ("Given up" if prompter.is_given_up(one) else "Not kept", f"{which}: {one.reason}")
                )
    if "label_uncertainty_s" in result:
        error_s = result["label_uncertainty_s"]
        unknown = "early by an unknown time, since the board did not tell its own"
        bound = f"within {math.ceil(1e5 * error_s) / 100:.2f} ms" if error_s else unknown
        rows.append(("Timing", f"labels are {bound}"))
    for title, text in rows:
        say(f"  {title:8} {text}")


@contextmanager
def marking_by_key(mark: Callable[[str], None]) -> Iterator[None]:
    """While this lasts, the space bar or a digit at the terminal calls `mark`, on another thread."""
    if not _has_keyboard():
        yield
        return
    ending = threading.Event()

    def watch() -> None:
        with suppress(OSError):  # the terminal was closed
            while not ending.is_set():
                # An arrow or function key sends an escape, and then characters that were not typed.
                for key in _typed().partition(_ESCAPE)[0]:
                    if key in _MARKS:
                        mark(_MARKS[key])

    with _single_keys():
        thread = threading.Thread(target=watch, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ending.set()
            thread.join()


if sys.platform == "win32":
    import msvcrt
    import time
    from contextlib import nullcontext as _single_keys

    def _has_keyboard() -> bool:
        return sys.stdin is not None and sys.stdin.isatty()

    def _typed() -> str:
        if not msvcrt.kbhit():
            time.sleep(_POLL_S)
            return ""
        key = msvcrt.getwch()
        return _ESCAPE + msvcrt.getwch() if key in "\0\xe0" else key

else:
    import select
    import termios
    import tty

    def _has_keyboard() -> bool:
        """A job in the background has none, and would be stopped if it touched the terminal."""
        try:
            return sys.stdin is not None and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
        except (OSError, ValueError):
            return False

    def _typed() -> str:
        watched = [sys.stdin] if _has_keyboard() else []
        if not (select.select(watched, [], [], _POLL_S)[0] and _has_keyboard()):
            return ""
        if not (typed := os.read(sys.stdin.fileno(), 1024)):
            raise OSError("the terminal was closed")
        return typed.decode("latin-1")

    @contextmanager
    def _single_keys() -> Iterator[None]:
        """Keys arrive without Enter and are not echoed. Ctrl-C still works."""
        before = termios.tcgetattr(sys.stdin)
        tty.setcbreak(sys.stdin)
        try:
            yield
        finally:
            if _has_keyboard():
                with suppress(termios.error):
                    termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)
