"""Shows a take as it runs, from a thread of its own.

Output can block: a pager, Ctrl-S, or a click in a Windows console. The recording must go on meanwhile.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, Self

import click

from s2s_host._cli.output import note

if TYPE_CHECKING:
    from rich.console import Console

_REFRESH_S = 0.1
_BACKLOG = 4096  # hours of windows; beyond it the oldest go unshown


class View(Protocol):
    def refresh(self) -> None: ...

    def close(self) -> None: ...


class Display:
    def __init__(self, view: View) -> None:
        self._view = view
        self._backlog: deque[Callable[[], None]] = deque(maxlen=_BACKLOG)
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def show(self, change: Callable[[], None]) -> None:
        """Have the display's thread make this change to the view."""
        self._backlog.append(change)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        self._thread.join()

    def _run(self) -> None:
        last = False
        try:
            while not last:
                last = self._ending.wait(_REFRESH_S)
                while self._backlog:
                    self._backlog.popleft()()
                self._view.refresh()
        except click.ClickException as error:
            note(f"Warning: {error.message}; the take goes on")
        finally:
            self._view.close()


def watched_terminal(as_json: bool) -> "Console | None":
    """Where to draw a live view, unless the output goes to a pipe or a log."""
    watched = [sys.stderr] if as_json else [sys.stderr, sys.stdout]
    if all(stream and stream.isatty() for stream in watched):
        from s2s_host._cli.live import terminal

        console = terminal()
        if not console.is_dumb_terminal:
            return console
    return None
