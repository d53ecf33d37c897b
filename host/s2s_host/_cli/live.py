"""A take in a terminal: the latest window in a panel, with anything notable scrolling above it."""

import sys
import time
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from enum import IntEnum
from pathlib import Path
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from s2s_host._cli.lines import Update, describe, describe_setup, sample_losses
from s2s_host._cli.output import discard, printable
from s2s_host._core.provenance import Code, Status, Summary
from s2s_host._core.words import counted, listed
from s2s_host._stream.events import Notice, StreamStarted, WindowChecked
from s2s_host._stream.listen import LinkNews, News

TIER_COLOURS = {
    "GOLD": "bright_yellow",
    "SILVER": "bright_cyan",
    "BRONZE": "dark_orange3",
    "REJECTED": "red",
}
_OUTCOMES = {"passed": ("pass", "green"), "failed": ("FAIL", "bold red"), "skipped": ("skip", "dim")}
_BAR_CELLS = 20
_HISTORY = 48  # two minutes
_WIDEST = 110


class _Detail(IntEnum):
    ONE_LINE_EACH = 0
    FAILURES = 1
    FAILURES_WITH_ADVICE = 2
    EVERYTHING = 3


class _Terminal(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit


def terminal() -> Console:
    return _Terminal(stderr=True, markup=False, emoji=False, highlight=False)


class Screen(ABC):
    """A panel that is redrawn in place, under a log."""

    def __init__(self, console: Console, source: str, path: Path | None) -> None:
        self._console = console
        self._live = Live(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
        self._title = f"{source}, recording to {path}" if path else source
        self._unicode = console.encoding.startswith("utf")
        self._started = time.monotonic()
        self._drawn: tuple[int, int, int] | None = None  # the second, width and height on screen
        self._closed = False

    def refresh(self) -> None:
        state = int(time.monotonic() - self._started), self._console.width, self._console.height
        if state != self._drawn:
            self._drawn = state
            # The hint also leaves room for the terminal's own ^C, which would wrap after a full line.
            hint = [] if self._closed else [Text("Ctrl-C to finish ", "dim")]
            with _surviving_hangup():
                self._live.start()
                self._live.update(Group(self._fitting_panel(state[0]), *hint), refresh=True)

    def close(self) -> None:
        self._closed, self._drawn = True, None
        self.refresh()
        with _surviving_hangup():
            self._live.stop()

    @abstractmethod
    def _fitting_panel(self, elapsed_s: int) -> Panel: ...

    def _log(self, news: News, prefix: str = "") -> None:
        message = news.reason if isinstance(news, WindowChecked) else describe(news)
        line = Table.grid(padding=(0, 1))
        line.add_column(style="dim", no_wrap=True)
        line.add_column(overflow="fold")
        line.add_row(time.strftime("%H:%M:%S"), self._text(prefix + message, _style_of(news)))
        with _surviving_hangup():
            self._console.print(line)

    def _framed(self, body: RenderableType, elapsed_s: int, border: str) -> Panel:
        width = min(self._console.width, _WIDEST)
        title = self._text(self._title, "bold")
        title.truncate(max(width - 8, 1))
        return Panel(
            body,
            title=title,
            title_align="left",
            subtitle=Text(str(timedelta(seconds=elapsed_s))),
            subtitle_align="right",
            border_style=border,
            width=width,
        )

    def _text(self, text: str, style: str = "") -> Text:
        return Text(printable(text, self._console.encoding), style)


class LiveView(Screen):
    def __init__(self, console: Console, source: str, path: Path | None) -> None:
        super().__init__(console, source, path)
        self._window: WindowChecked | None = None
        self._summary: Summary | None = None
        self._trouble = ""  # why no windows are coming
        self._history: deque[str] = deque(maxlen=_HISTORY)
        self._losses: Counter[str] = Counter()

    def add(self, news: list[News], summary: Summary) -> None:
        self._summary, self._drawn = summary, None
        for item in news:
            if isinstance(item, WindowChecked):
                self._add_window(item)
                continue
            if isinstance(item, LinkNews):
                self._trouble = "" if item.healthy else item.message
            elif isinstance(item, Notice) and item.code is Code.BOARD_STATUS:
                if item.message == self._trouble:
                    continue
                self._trouble = item.message
            self._log(item)

    def _add_window(self, event: WindowChecked) -> None:
        repeated = self._window is not None and self._window.status is event.status
        if not event.status.accepted and not repeated:
            self._log(event)
        self._window, self._trouble = event, ""
        self._history.append(event.result["tier"] if event.result and event.status.accepted else "?")
        if event.window:
            self._losses.update(sample_losses(event.window))

    def _fitting_panel(self, elapsed_s: int) -> Panel:
        """The fullest panel that fits, since a terminal would cut off the totals at its foot."""
        for detail in sorted(_Detail, reverse=True):
            panel = self._panel(elapsed_s, detail)
            if len(self._console.render_lines(panel)) < self._console.height:
                break
        return panel

    def _panel(self, elapsed_s: int, detail: _Detail) -> Panel:
        event = self._window
        parts: list[RenderableType] = []
        if self._trouble:
            parts.append(self._text(self._trouble, "bold yellow"))
        if event and event.result:
            parts += [self._verdict(event, event.result), Text(), self._laws(event.result, detail), Text()]
        elif not event and not self._trouble:
            parts.append(
                Text("No window came." if self._closed else "Waiting for the first window...", "dim")
            )
        if event and self._summary:
            parts.append(self._totals(event, self._summary))
        border = "dim" if not event or event.status.accepted else "red"
        return self._framed(Group(*parts), elapsed_s, border)

    def _verdict(self, event: WindowChecked, result: dict[str, Any]) -> Text:
        tier, score = result["tier"], result["physical_law_score"]
        # A verdict that is stale, or only a claim, must not look like a good one.
        colour = TIER_COLOURS.get(tier, "dim") if event.status.accepted and not self._trouble else "dim"
        full, empty = "█░" if self._unicode else "#."
        cells = min(round(score * _BAR_CELLS / 100), _BAR_CELLS)
        domain = str(result["domain"]).lower().replace("_", " ")
        claim = "" if event.status.accepted else ", only a claim"
        if event.status is Status.DISAGREEING:
            claim = ", as the reference judges it"
        return Text.assemble(
            self._text(f" {tier:^10} ", f"bold reverse {colour}"),
            (f"  {score:3}/100 ", "bold"),
            (full * cells, colour),
            (empty * (_BAR_CELLS - cells), "dim"),
            self._text(f"  window {event.sequence}, {domain}{claim}"),
        )

    def _laws(self, result: dict[str, Any], detail: _Detail) -> Table:
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True)
        table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        for law, details in result["law_details"].items():
            word, style = _OUTCOMES[details["outcome"]]
            failed = details["outcome"] == "failed"
            if not failed and detail in (_Detail.FAILURES_WITH_ADVICE, _Detail.FAILURES):
                continue
            reason = self._text(details["reason"], "red" if failed else "dim")
            if not failed or detail is _Detail.ONE_LINE_EACH:  # so that the panel holds still
                reason.no_wrap, reason.overflow = True, "ellipsis" if self._unicode else "crop"
            elif details["advice"] and detail >= _Detail.FAILURES_WITH_ADVICE:
                reason = Text("\n").join([reason, self._text(details["advice"], "default")])
            table.add_row(Text(word, style), self._text(law), reason)
        return table

    def _totals(self, event: WindowChecked, summary: Summary) -> Table:
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        table.add_column(overflow="fold")
        table.add_row("Signature", self._signature(event))
        if event.header:
            table.add_row("Sensors", self._text(describe_setup(event.header.setup)))
        table.add_row("Windows", self._text(listed(summary.windows)))
        losses = [f"{count} {what}" for what, count in self._losses.items() if count]
        if summary.windows["missing"]:
            losses.append(counted(summary.windows["missing"], "window"))
        if summary.damaged_frames:
            losses.append(counted(summary.damaged_frames, "damaged or partial frame"))
        table.add_row("Losses", Text(", ".join(losses), "yellow") if losses else Text("none"))
        table.add_row("History", Text.assemble(*((t[0], TIER_COLOURS.get(t, "dim")) for t in self._history)))
        return table

    def _signature(self, event: WindowChecked) -> Text:
        if not event.status.accepted or not event.header:
            return self._text(f"{event.status.value.upper()}: {event.reason}", "red")
        agreement = "agrees" if event.status is Status.VERIFIED else "agrees as far as it can check"
        return self._text(
            f"good, from {event.key_name} ({event.header.algorithm}); the reference {agreement}", "green"
        )


def _style_of(news: News) -> str:
    if isinstance(news, LinkNews):
        return "" if news.healthy else "yellow"
    if isinstance(news, StreamStarted):
        return "" if news.trusted else "red"
    return "" if isinstance(news, Notice) and not news.code.fails else "red"


@contextmanager
def _surviving_hangup() -> Iterator[None]:
    try:
        yield
    except OSError:
        discard(sys.stderr)


# A take of several boards in a terminal: a row for each, with anything notable scrolling above them.

_ROW_HISTORY = 10
_PORT_CELLS = 14


@dataclass
class _Row:
    port: str
    segment: str = ""
    window: WindowChecked | None = None
    counts: dict[str, int] = field(default_factory=dict)
    bound_s: float | None = None
    trouble: str = ""  # why no windows are coming
    history: deque[str] = field(default_factory=lambda: deque(maxlen=_ROW_HISTORY))


class RowsView(Screen):
    def __init__(self, console: Console, ports: list[str], folder: Path | None) -> None:
        super().__init__(console, f"{len(ports)} boards", folder)
        self._rows = {number: _Row(port) for number, port in enumerate(ports, 1)}

    def tell(self, news: LinkNews) -> None:
        self._log(news)

    def add(self, update: Update) -> None:
        row, self._drawn = self._rows[update.number], None
        row.counts = update.summary.windows
        for item in update.news:
            if isinstance(item, WindowChecked):
                row.bound_s = update.bound_s
            if _take_in(row, item):
                self._log(item, f"[{update.number}] ")

    def _fitting_panel(self, elapsed_s: int) -> Panel:
        table = Table(box=None, padding=(0, 1), pad_edge=False, header_style="dim")
        for title in ("#", "Port", "Segment", "Latest", "Verified", "Timing", "History"):
            table.add_column(title, no_wrap=True, overflow="crop")
        remarks = []
        for number, row in self._rows.items():
            port = row.port if len(row.port) <= _PORT_CELLS else ".." + row.port[2 - _PORT_CELLS :]
            good, total = (
                sum(row.counts.get(n, 0) for n in ("verified", "unchecked")),
                sum(row.counts.values()),
            )
            table.add_row(
                Text(str(number), "bold"),
                self._text(port),
                self._text(row.segment[:10]),
                self._latest(row),
                Text(f"{good}/{total}", "" if good == total else "red"),
                self._text("" if row.bound_s is None else f"±{1000 * row.bound_s:.1f} ms"),
                Text.assemble(*((tier[0], TIER_COLOURS.get(tier, "dim")) for tier in row.history)),
            )
            failed = row.window.result["laws_failed"] if row.window and row.window.result else []
            if remark := row.trouble or (failed and f"failed {', '.join(failed)}"):
                remarks.append(self._text(f"[{number}] {remark}", "yellow" if row.trouble else "red"))
        return self._framed(Group(table, *remarks), elapsed_s, "dim")

    def _latest(self, row: _Row) -> Text:
        event = row.window
        if row.trouble or not event:
            return Text("no data" if row.trouble or self._closed else "waiting", "yellow")
        if not (event.status.accepted and event.result):
            return Text(event.status.value.upper(), "bold red")
        tier, score = event.result["tier"], event.result["physical_law_score"]
        return Text(f"{tier:8} {score:3}", f"bold {TIER_COLOURS.get(tier, 'dim')}")


def _take_in(row: _Row, item: News) -> bool:
    """Update the row, and return whether the news is worth a line of its own."""
    if isinstance(item, WindowChecked):
        repeated = row.window is not None and row.window.status is item.status
        row.window, row.trouble = item, ""
        row.history.append(item.result["tier"] if item.result and item.status.accepted else "?")
        return not item.status.accepted and not repeated
    if isinstance(item, StreamStarted):
        row.segment = item.header.setup.segment
    elif isinstance(item, LinkNews):
        row.trouble = "" if item.healthy else item.message
    elif isinstance(item, Notice) and item.code is Code.BOARD_STATUS:
        repeated, row.trouble = row.trouble == item.message, item.message
        return not repeated
    return True
