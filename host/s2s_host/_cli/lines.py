"""A take as plain lines, for a pipe or a log."""

import sys
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

import click

from s2s_host._cli.outcome import describe_key
from s2s_host._cli.output import note, say
from s2s_host._core.provenance import Summary
from s2s_host._core.signals import BoardSetup, BoardWindow
from s2s_host._stream.events import StreamStarted, WindowChecked
from s2s_host._stream.listen import LinkNews, News


class PlainView:
    """One line for each window on stdout, unless that is kept for JSON; all else on stderr."""

    def __init__(self, source: str, path: Path | None, as_json: bool) -> None:
        self._print_window = note if as_json else say
        note(f"Listening to {source}" + (f", recording to {path}" if path else ""))

    def add(self, news: list[News], summary: Summary) -> None:
        for item in news:
            (self._print_window if isinstance(item, WindowChecked) else note)(describe(item))

    def refresh(self) -> None:
        """Lines are never redrawn."""

    def close(self) -> None:
        """Nothing is held."""


@dataclass(frozen=True)
class Update:
    """News of one of several boards."""

    number: int
    news: list[News]
    summary: Summary
    bound_s: float | None  # on the timing of the last window in the news


class SeveralLines:
    """As `PlainView`, with the board's number before each line."""

    def __init__(self, ports: list[str], folder: Path | None, as_json: bool) -> None:
        self._print_window = note if as_json else say
        listed = ", ".join(f"[{number}] {port}" for number, port in enumerate(ports, 1))
        note(f"Listening to {listed}" + (f", recording to {folder}" if folder else ""))

    def tell(self, news: LinkNews) -> None:
        note(news.message)

    def add(self, update: Update) -> None:
        for item in update.news:
            line = f"[{update.number}] {describe(item)}"
            (self._print_window if isinstance(item, WindowChecked) else note)(line)

    def refresh(self) -> None:
        """Lines are never redrawn."""

    def close(self) -> None:
        """Nothing is held."""


def describe(news: News) -> str:
    if isinstance(news, WindowChecked):
        return _describe_window(news)
    if isinstance(news, StreamStarted):
        return f"stream: {describe_setup(news.header.setup)}; key {describe_key(news)}"
    return news.message


def describe_setup(setup: BoardSetup) -> str:
    text = f"{setup.segment[:20]}, IMU at {setup.imu_rate_mhz / 1000:g} Hz"
    if setup.emg_channels:
        text += f", {setup.emg_channels} x {setup.emg_kind[:20]} EMG at {setup.emg_rate_hz} Hz"
    return text


def sample_losses(window: BoardWindow) -> dict[str, int]:
    return {
        "IMU samples lost": window.imu_lost,
        "EMG samples lost": window.emg_lost,
        "EMG samples late": window.emg_late,
    }


def _describe_window(event: WindowChecked) -> str:
    line = f"window {'?' if event.sequence is None else event.sequence:<4} {event.status.value:11}"
    remarks = [event.reason.replace(f"window {event.sequence} ", "it ", 1)] if event.reason else []
    if event.result:
        line += f" {event.result['tier']:10} {event.result['physical_law_score']:3}"
        remarks += _failures(event.result)
    if event.window:
        remarks += [f"{count} {what}" for what, count in sample_losses(event.window).items() if count]
    return f"{line}  {'; '.join(remarks)}".rstrip()


def _failures(result: dict[str, Any]) -> list[str]:
    return [f"{law} failed: {result['law_details'][law]['reason']}" for law in result["laws_failed"]]


# Shows a take as it runs, from a thread of its own.
#
# Output can block: a pager, Ctrl-S, or a click in a Windows console. The recording must go on meanwhile.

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
