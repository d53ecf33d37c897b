"""Shows a take as it runs: what every view does, and the plain lines for a pipe or a log."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import click

from s2s_host._cli.outcome import describe_key
from s2s_host._cli.output import note, say
from s2s_host._core.provenance import Summary
from s2s_host._core.signals import BoardSetup, BoardWindow
from s2s_host._core.verdict import Verdict
from s2s_host._laws.wording import failure
from s2s_host._stream.events import StreamStarted, WindowChecked, leads_off
from s2s_host._stream.labeller import LabelNews
from s2s_host._stream.listen import LinkNews, News
from s2s_host._stream.preview import Preview
from s2s_host._stream.prompter import Prompt

_REFRESH_S = 0.04
_BACKLOG = 4096  # hours of windows; beyond it the oldest go unshown


@dataclass(frozen=True)
class Update:
    """News of one board."""

    number: int  # from 1
    news: list[News]
    summary: Summary
    bound_s: float | None  # on the timing of the last window in the news, among several boards


class View(ABC):
    def __init__(self, ports: list[str]) -> None:
        self._ports = ports

    def add(self, update: Update) -> None:
        for item in update.news:
            self.log(item, self._prefix(update.number))

    @abstractmethod
    def log(self, news: News | LabelNews, prefix: str = "") -> None: ...

    @abstractmethod
    def prompt(self, prompt: Prompt) -> None: ...

    def viewer(self, number: int) -> Callable[[Preview], None] | None:
        """What to call, from any thread, with this board's previews. None if the view has no use for them."""
        return None

    def refresh(self, closed: bool = False) -> None:  # noqa: B027
        """Redraw whatever is drawn in place; if `closed`, for the last time."""

    def _prefix(self, number: int) -> str:
        return f"[{number}] " if len(self._ports) > 1 else ""


_Shown = Update | LinkNews | LabelNews | Prompt


class Display:
    """Feeds each view from a thread of its own.

    Output can block (a pager, Ctrl-S), and neither the take nor another view must wait for it.
    """

    def __init__(self, *views: View) -> None:
        self._views = views
        self._backlogs: list[deque[_Shown]] = [deque(maxlen=_BACKLOG) for _ in views]
        self._ending = threading.Event()
        self._threads = [
            threading.Thread(target=self._run, args=pair, daemon=True)
            for pair in zip(views, self._backlogs, strict=True)
        ]

    def show(self, item: _Shown) -> None:
        for backlog in self._backlogs:
            backlog.append(item)

    def viewer(self, number: int) -> Callable[[Preview], None] | None:
        """As a view's, for all of them."""
        viewers = [viewer for view in self._views if (viewer := view.viewer(number))]

        def show_to_all(preview: Preview) -> None:
            for viewer in viewers:
                viewer(preview)

        return show_to_all if viewers else None

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        for thread in self._threads:
            thread.join()

    def _run(self, view: View, backlog: deque[_Shown]) -> None:
        last = False
        try:
            while not last:
                last = self._ending.wait(_REFRESH_S)
                while backlog:
                    if isinstance(item := backlog.popleft(), Update):
                        view.add(item)
                    elif isinstance(item, Prompt):
                        view.prompt(item)
                    else:
                        view.log(item)
                view.refresh()
        except click.ClickException as error:
            note(f"Warning: {error.message}; the take goes on")
        finally:
            view.refresh(closed=True)


class PlainView(View):
    """One line for each window on stdout, unless that is kept for JSON; all else on stderr."""

    def __init__(self, ports: list[str], out: Path | None, as_json: bool) -> None:
        super().__init__(ports)
        self._print_window = note if as_json else say
        self._prompted = ""
        sources = ", ".join(self._prefix(number) + port for number, port in enumerate(ports, 1))
        note(f"Listening to {sources}" + (f", recording to {out}" if out else ""))

    def prompt(self, prompt: Prompt) -> None:
        if prompt.message != self._prompted:
            self._prompted = prompt.message
            note(prompt.message)

    def log(self, news: News | LabelNews, prefix: str = "") -> None:
        (self._print_window if isinstance(news, WindowChecked) else note)(prefix + describe(news))


def describe(news: News | LabelNews) -> str:
    if isinstance(news, WindowChecked):
        return _describe_window(news)
    if isinstance(news, StreamStarted):
        return f"stream: {describe_setup(news.header.setup)}; key {describe_key(news)}"
    return news.message


def describe_setup(setup: BoardSetup) -> str:
    text = f"{setup.segment[:20]}, IMU at {setup.imu_rate_mhz / 1000:g} Hz"
    if setup.emg_channels:
        text += f", {setup.emg_channels} x {setup.emg_kind[:20]} EMG at {setup.emg_rate_hz} Hz"
    if setup.emg_uv_per_count:
        text += f", {setup.emg_uv_per_count:.3g} uV a count"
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
    if event.verdict:
        line += f" {event.verdict.tier:10} {event.verdict.score:3}"
        failures, channels = event.verdict.failures(), event.verdict.channels
        remarks += [f"{law} failed: {failure(check, channels)}" for law, check in failures.items()]
        remarks += describe_bad_channels(event.verdict, event.window)
    if event.window:
        remarks += [f"{count} {what}" for what, count in sample_losses(event.window).items() if count]
    return f"{line}  {'; '.join(remarks)}".rstrip()


def describe_bad_channels(verdict: Verdict, window: BoardWindow | None) -> list[str]:
    return [f"{name}: {status}" for name, status in (verdict.bad_channels() | leads_off(window)).items()]
