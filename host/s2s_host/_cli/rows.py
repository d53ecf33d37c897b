"""A take of several boards in a terminal: a row for each, with anything notable scrolling above them."""

from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from rich.console import Console, Group
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from s2s_host._cli.lines import Update
from s2s_host._cli.live import TIER_COLOURS, Screen
from s2s_host._stream.events import Code, Notice, StreamStarted, WindowChecked
from s2s_host._stream.listen import LinkNews, News

_HISTORY = 10
_PORT_CELLS = 14


@dataclass
class _Row:
    port: str
    segment: str = ""
    window: WindowChecked | None = None
    counts: dict[str, int] = field(default_factory=dict)
    bound_s: float | None = None
    trouble: str = ""  # why no windows are coming
    history: deque[str] = field(default_factory=lambda: deque(maxlen=_HISTORY))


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
