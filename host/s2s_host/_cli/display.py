"""Shows a take as it runs, from a thread of its own.

Output can block: a pager, Ctrl-S, or a click in a Windows console. The recording must go on meanwhile.
"""

import sys
import threading
from collections import deque
from pathlib import Path
from typing import Protocol, Self

import click

from s2s_host._cli.lines import PlainView
from s2s_host._cli.output import note
from s2s_host._stream.listen import News
from s2s_host._stream.summary import Summary

_REFRESH_S = 0.1
_BACKLOG = 4096  # hours of windows; beyond it the oldest go unshown


class View(Protocol):
    def add(self, news: list[News], summary: Summary) -> None: ...

    def refresh(self) -> None: ...

    def close(self) -> None: ...


class Display:
    def __init__(self, source: str, path: Path | None, as_json: bool) -> None:
        self._view = _choose_view(source, path, as_json)
        self._backlog: deque[tuple[list[News], Summary]] = deque(maxlen=_BACKLOG)
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def show(self, news: list[News], summary: Summary) -> None:
        self._backlog.append((news, summary))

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
                    self._view.add(*self._backlog.popleft())
                self._view.refresh()
        except click.ClickException as error:
            note(f"Warning: {error.message}; the take goes on")
        finally:
            self._view.close()


def _choose_view(source: str, path: Path | None, as_json: bool) -> View:
    watched = [sys.stderr] if as_json else [sys.stderr, sys.stdout]
    if all(stream and stream.isatty() for stream in watched):
        from s2s_host._cli.live import LiveView, terminal

        console = terminal()
        if not console.is_dumb_terminal:
            return LiveView(console, source, path)
    return PlainView(source, path, as_json)
