"""Shows a take in a terminal, as a panel that is redrawn in place."""

import sys
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from enum import IntEnum
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from s2s_host._cli.board_state import HISTORY, BoardState, describe_signature, describe_standing, severity_of
from s2s_host._cli.levels import level_grid, level_line
from s2s_host._cli.output import discard, printable
from s2s_host._cli.views import (
    PlainView,
    Update,
    View,
    describe,
    describe_bad_channels,
    describe_setup,
)
from s2s_host._core.provenance import Summary
from s2s_host._core.signals import BoardWindow
from s2s_host._core.verdict import Verdict
from s2s_host._core.words import listed
from s2s_host._laws.wording import FAILURES, failure
from s2s_host._stream.events import WindowChecked, leads_off
from s2s_host._stream.labeller import LabelNews
from s2s_host._stream.levels import Level
from s2s_host._stream.listen import News
from s2s_host._stream.preview import Preview
from s2s_host._stream.prompter import Prompt

TIER_COLOURS = {
    "GOLD": "bright_yellow",
    "SILVER": "bright_cyan",
    "BRONZE": "dark_orange3",
    "REJECTED": "red",
}
_OUTCOMES = {"passed": ("pass", "green"), "failed": ("FAIL", "bold red"), "skipped": ("skip", "dim")}
_SEVERITY_STYLES = {"plain": "", "warning": "yellow", "failure": "red"}
_BAR_CELLS = 20
_ROW_HISTORY = 10
_PORT_CELLS = 14
_WIDEST = 110
_BORDER_CELLS = 4


def choose_view(ports: list[str], out: Path | None, as_json: bool) -> View:
    watched = [sys.stderr] if as_json else [sys.stderr, sys.stdout]
    if all(stream and stream.isatty() for stream in watched):
        console = _Terminal(stderr=True, markup=False, emoji=False, highlight=False)
        if not console.is_dumb_terminal:
            return (RowsView if len(ports) > 1 else DetailView)(console, ports, out)
    return PlainView(ports, out, as_json)


class _Detail(IntEnum):
    ONE_LINE_EACH = 0
    FAILURES = 1
    FAILURES_WITH_ADVICE = 2
    EVERYTHING = 3


class _Levels(IntEnum):
    NONE = 0
    LINE = 1
    GRID = 2


# What one board's panel shows, from the most to the least. A preview never displaces a failure.
_LAYOUTS = (
    (_Detail.EVERYTHING, _Levels.GRID),
    (_Detail.FAILURES_WITH_ADVICE, _Levels.GRID),
    (_Detail.FAILURES_WITH_ADVICE, _Levels.LINE),
    (_Detail.FAILURES, _Levels.LINE),
    (_Detail.ONE_LINE_EACH, _Levels.LINE),
    (_Detail.ONE_LINE_EACH, _Levels.NONE),
)


class _Terminal(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit


class PanelView(View):
    """A panel that is redrawn in place, with anything notable scrolling above it."""

    def __init__(self, console: Console, ports: list[str], out: Path | None) -> None:
        super().__init__(ports)
        self._boards = [BoardState() for _ in ports]
        self._console = console
        self._live = Live(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
        source = f"{len(ports)} boards" if len(ports) > 1 else ports[0]
        self._title = f"{source}, recording to {out}" if out else source
        self._unicode = console.encoding.startswith("utf")
        self._started = time.monotonic()
        self._drawn: tuple[int, int, int] | None = None  # the second, width and height on screen
        self._closed = False
        self._prompt: list[Text] = []

    def add(self, update: Update) -> None:
        board = self._boards[update.number - 1]
        board.summary, self._drawn = update.summary, None
        for item in update.news:
            if board.add(item, update.bound_s):
                self.log(item, self._prefix(update.number))

    def viewer(self, number: int) -> Callable[[Preview], None]:
        def keep(preview: Preview) -> None:
            self._boards[number - 1].levels.keep(preview)
            self._drawn = None

        return keep

    def _levels(self, board: BoardState) -> list[Level]:
        return [] if self._closed else board.levels.now(board.header)

    def _why_no_levels(self, board: BoardState) -> str:
        return "" if self._closed else board.why_no_levels()

    def prompt(self, prompt: Prompt) -> None:
        style = "bold reverse green" if prompt.phase == "hold" else "bold"
        # On a line of its own, so that the panel keeps its height from one prompt to the next.
        progress = Text(f"{prompt.settled} of {prompt.total} finished", "dim", justify="right")
        self._prompt, self._drawn = [self._text(prompt.message, style), progress], None

    def refresh(self, closed: bool = False) -> None:
        state = int(time.monotonic() - self._started), self._console.width, self._console.height
        if closed or state != self._drawn:
            self._drawn, self._closed = state, closed
            # The hint also leaves room for the terminal's own ^C, which would wrap after a full line.
            hint = [] if closed else [Text("Ctrl-C to finish ", "dim")]
            with _ignoring_hangup():
                self._live.start()
                self._live.update(Group(self._fitting_panel(state[0]), *hint), refresh=True)
        if closed:
            with _ignoring_hangup():
                self._live.stop()

    @abstractmethod
    def _fitting_panel(self, elapsed_s: int) -> Panel: ...

    def log(self, news: News | LabelNews, prefix: str = "") -> None:
        message = news.reason if isinstance(news, WindowChecked) else describe(news)
        line = Table.grid(padding=(0, 1))
        line.add_column(style="dim", no_wrap=True)
        line.add_column(overflow="fold")
        line.add_row(
            time.strftime("%H:%M:%S"), self._text(prefix + message, _SEVERITY_STYLES[severity_of(news)])
        )
        with _ignoring_hangup():
            self._console.print(line)

    def _framed(self, body: RenderableType, elapsed_s: int, border: str) -> Panel:
        width = min(self._console.width, _WIDEST)
        title = self._text(self._title, "bold")
        title.truncate(max(width - 8, 1))
        return Panel(
            Group(*self._prompt, body),
            title=title,
            title_align="left",
            subtitle=Text(str(timedelta(seconds=elapsed_s))),
            subtitle_align="right",
            border_style=border,
            width=width,
        )

    def _text(self, text: str, style: str = "") -> Text:
        return Text(printable(text, self._console.encoding), style)


class DetailView(PanelView):
    """One board: its latest window, law by law."""

    def _fitting_panel(self, elapsed_s: int) -> Panel:
        """The fullest panel that fits, since a terminal would cut off the totals at its foot."""
        found = self._levels(self._boards[0])
        for detail, shape in _LAYOUTS:
            panel = self._panel(elapsed_s, detail, shape, found)
            if len(self._console.render_lines(panel)) < self._console.height:
                break
        return panel

    def _panel(self, elapsed_s: int, detail: _Detail, shape: _Levels, found: list[Level]) -> Panel:
        board = self._boards[0]
        event = board.window
        parts: list[RenderableType] = []
        if board.trouble:
            parts.append(self._text(board.trouble, "bold yellow"))
        if event and event.verdict:
            laws = self._laws(event.verdict, detail)
            parts += [self._verdict(event, event.verdict), Text()]
            if laws.rows:
                parts += [laws, Text()]
        elif not event and not board.trouble:
            parts.append(
                Text("No window came." if self._closed else "Waiting for the first window...", "dim")
            )
        if shape is not _Levels.NONE and not found:
            shape = _Levels.NONE
            if why := self._why_no_levels(board):
                parts.append(Text.assemble(("Preview    ", "bold"), (why, "dim"), no_wrap=True))
        if shape is _Levels.GRID:
            width = min(self._console.width, _WIDEST) - _BORDER_CELLS
            parts += [level_grid(found, board.signed_statuses(), width, self._unicode), Text()]
        elif shape is _Levels.LINE:
            parts.append(level_line(Text("Preview    ", "bold"), found, self._unicode))
        if event and board.summary:
            parts.append(self._totals(event, board.summary, with_channels=shape is not _Levels.GRID))
        border = "dim" if not event or event.status.accepted else "red"
        return self._framed(Group(*parts), elapsed_s, border)

    def _verdict(self, event: WindowChecked, verdict: Verdict) -> Text:
        tier, score = verdict.tier, verdict.score
        stale = bool(self._boards[0].trouble)
        # A verdict that is stale, or only a claim, must not look like a good one.
        colour = TIER_COLOURS.get(tier, "dim") if event.status.accepted and not stale else "dim"
        full, empty = "█░" if self._unicode else "#."
        cells = min(round(score * _BAR_CELLS / 100), _BAR_CELLS)
        domain = str(verdict.domain).lower().replace("_", " ")
        return Text.assemble(
            self._text(f" {tier:^10} ", f"bold reverse {colour}"),
            (f"  {score:3}/100 ", "bold"),
            (full * cells, colour),
            (empty * (_BAR_CELLS - cells), "dim"),
            self._text(f"  window {event.sequence}, {domain}{describe_standing(event)}"),
        )

    def _laws(self, verdict: Verdict, detail: _Detail) -> Table:
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True)
        table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        failures = verdict.failures()
        for law, details in verdict.laws.items():
            word, style = _OUTCOMES[details.outcome]
            check = failures.get(law)
            if not check and detail is not _Detail.EVERYTHING:
                continue
            reason = self._text(
                failure(check, verdict.channels) if check else details.reason, "red" if check else "dim"
            )
            if not check and details.outcome == "failed":
                reason, style = Text("not to be trusted until the fault in red is mended", "dim"), "dim"
            if not check or detail is _Detail.ONE_LINE_EACH:  # so that the panel holds still
                reason.no_wrap, reason.overflow = True, "ellipsis" if self._unicode else "crop"
            elif detail >= _Detail.FAILURES_WITH_ADVICE:
                reason = Text("\n").join([reason, self._text(FAILURES[check.code][1], "default")])
            table.add_row(Text(word, style), self._text(law), reason)
        return table

    def _totals(self, event: WindowChecked, summary: Summary, with_channels: bool) -> Table:
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        table.add_column(overflow="fold")
        table.add_row(
            "Signature", self._text(describe_signature(event), "green" if event.status.accepted else "red")
        )
        if event.header:
            table.add_row("Sensors", self._text(describe_setup(event.header.setup)))
        if with_channels and event.verdict and event.verdict.channels:
            table.add_row("Channels", _channels(event.verdict, event.window))
        table.add_row("Windows", self._text(listed(summary.windows)))
        losses = self._boards[0].losses()
        table.add_row("Losses", Text(", ".join(losses), "yellow") if losses else Text("none"))
        table.add_row("History", _history(self._boards[0], HISTORY))
        return table


class RowsView(PanelView):
    """Several boards: a row for each."""

    def _fitting_panel(self, elapsed_s: int) -> Panel:
        table = Table(box=None, padding=(0, 1), pad_edge=False, header_style="dim")
        for title in ("#", "Port", "Segment", "Latest", "Verified", "Timing", "History"):
            table.add_column(title, no_wrap=True, overflow="crop")
        remarks = []
        for number, (port, board) in enumerate(zip(self._ports, self._boards, strict=True), 1):
            counts = Counter(board.summary.windows if board.summary else {})
            good, total = counts["verified"] + counts["unchecked"] + counts["logged"], counts.total()
            table.add_row(
                Text(str(number), "bold"),
                self._text(port if len(port) <= _PORT_CELLS else ".." + port[2 - _PORT_CELLS :]),
                self._text(board.header.setup.segment[:10] if board.header else ""),
                self._latest(board),
                Text(f"{good}/{total}", "" if good == total else "red"),
                self._text("" if board.bound_s is None else f"±{1000 * board.bound_s:.1f} ms"),
                _history(board, _ROW_HISTORY),
            )
            verdict, window = (board.window.verdict, board.window.window) if board.window else (None, None)
            if remark := board.trouble or (verdict and _faults(verdict, window)):
                remarks.append(self._text(f"[{number}] {remark}", "yellow" if board.trouble else "red"))
        return self._framed(Group(table, *remarks, *self._previews()), elapsed_s, "dim")

    def _previews(self) -> list[Text]:
        lines = []
        for number, board in enumerate(self._boards, 1):
            label = Text(f"{number:<3}", "bold")
            if found := self._levels(board):
                lines.append(level_line(label, found, self._unicode))
            elif why := self._why_no_levels(board):
                lines.append(Text.assemble(label, (why, "dim"), no_wrap=True))
        return [Text(), Text("Previews, unsigned", "dim"), *lines] if lines else []

    def _latest(self, board: BoardState) -> Text:
        event = board.window
        if board.trouble or not event:
            return Text("no data" if board.trouble or self._closed else "waiting", "yellow")
        if not (event.status.accepted and event.verdict):
            return Text(event.status.value.upper(), "bold red")
        tier, score = event.verdict.tier, event.verdict.score
        return Text(f"{tier:8} {score:3}", f"bold {TIER_COLOURS.get(tier, 'dim')}")


def _channels(verdict: Verdict, window: BoardWindow | None) -> Text:
    """The bad ones by name, and then those that are sound."""
    parts = [Text(words, "bold red") for words in describe_bad_channels(verdict, window)]
    statuses = {**verdict.channels, **leads_off(window)}
    if sound := [name for name, status in statuses.items() if status == "sound"]:
        parts.append(Text(f"{' '.join(sound)}: sound", "green"))
    return Text("; ").join(parts)


def _faults(verdict: Verdict, window: BoardWindow | None) -> str:
    """In a few words, which are none if nothing is wrong."""
    failed = ", ".join(verdict.failures())
    cause = [f"failed {failed}: {FAILURES[verdict.cause.code][0]}"] if verdict.cause else []
    return "; ".join(cause + describe_bad_channels(verdict, window))


def _history(board: BoardState, count: int) -> Text:
    return Text.assemble(*((tier[0], TIER_COLOURS.get(tier, "dim")) for tier in [*board.tiers][-count:]))


@contextmanager
def _ignoring_hangup() -> Iterator[None]:
    try:
        yield
    except OSError:
        discard(sys.stderr)
