"""The scope: `--web`, and the view that shows a take to a browser. Its page is in host/web/scope."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import click

from s2s_host._cli.board_state import BoardState, describe_signature, describe_standing, severity_of
from s2s_host._cli.outcome import headline
from s2s_host._cli.output import printable, refusing
from s2s_host._cli.views import Update, View, describe, describe_bad_channels, describe_setup
from s2s_host._core.signals import BoardWindow
from s2s_host._core.verdict import Verdict
from s2s_host._core.words import listed
from s2s_host._laws.wording import FAILURES, failure
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.labeller import LabelNews
from s2s_host._stream.levels import levels
from s2s_host._stream.listen import News
from s2s_host._stream.preview import Preview
from s2s_host._stream.prompter import Prompt
from s2s_host._web import site
from s2s_host._web.feed import Feed, FeedServer
from s2s_host._web.samples import Json, preview_blocks, strips, window_blocks

_PORT = 8526
# How many are kept for a page that opens late: ten seconds of each.
_PREVIEWS, _WINDOWS = 64, 4
_LOG_LINES = 30
_SHUTDOWN_POLL_S = 0.1


def scope_options(command: Callable[..., int]) -> Callable[..., int]:
    """Gives the command a `scope`, which is None or is serving already. So a taken port starts nothing."""

    @click.option("--web", is_flag=True, help="Also show the live signals in a browser on this computer.")
    @click.option(
        "--web-port",
        type=click.IntRange(0, 65535),
        metavar="N",
        help=f"As --web, on this port. 0 takes any free one.  [default: {_PORT}]",
    )
    @wraps(command)
    def scoped(web: bool, web_port: int | None, **others: Any) -> int:
        if not web and web_port is None:
            return command(scope=None, **others)
        with serving(_PORT if web_port is None else web_port) as scope:
            return command(scope=scope, **others)

    return scoped


@contextmanager
def serving(port: int) -> Iterator[FeedServer]:
    with refusing(FileNotFoundError):
        files = site.scope_files()
    try:
        server = FeedServer(files, port)
    except OSError as error:
        raise click.ClickException(f"{error} with --web-port") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(_SHUTDOWN_POLL_S,), daemon=True).start()
        try:
            yield server
        finally:
            server.feed.close()
            server.shutdown()


class ScopeView(View):
    """Publishes each board's state whenever it changes, and its samples as they come."""

    def __init__(self, feed: Feed, ports: list[str]) -> None:
        super().__init__(ports)
        self._feed = feed
        self._boards = [BoardState() for _ in ports]
        self._previews: list[deque[Preview]] = [deque(maxlen=_PREVIEWS) for _ in ports]
        self._published: list[Json] = [{} for _ in ports]
        feed.publish("take", {"boards": len(ports)})

    def add(self, update: Update) -> None:
        board = self._boards[update.number - 1]
        board.summary = update.summary
        for item in update.news:
            if board.add(item, update.bound_s):
                self.log(item, self._prefix(update.number))
            if isinstance(item, WindowChecked) and item.status.accepted and item.header and item.window:
                message = {
                    "board": update.number,
                    "stream": item.header.stream_id.hex(),
                    "sequence": item.sequence,
                    "blocks": window_blocks(item.window, item.header.setup),
                }
                self._feed.publish("window", message, update.number, _WINDOWS)

    def log(self, news: News | LabelNews, prefix: str = "") -> None:
        text = printable(prefix + (news.reason if isinstance(news, WindowChecked) else describe(news)))
        line = {"time": time.strftime("%H:%M:%S"), "text": text, "severity": severity_of(news)}
        self._feed.publish("log", line, keep=_LOG_LINES)

    def prompt(self, prompt: Prompt) -> None:
        self._feed.publish("prompt", prompt.to_json())

    def viewer(self, number: int) -> Callable[[Preview], None]:
        def keep(preview: Preview) -> None:  # on the thread that records, so it does no more than this
            self._boards[number - 1].levels.keep(preview)
            self._previews[number - 1].append(preview)

        return keep

    def refresh(self, closed: bool = False) -> None:
        for number, board in enumerate(self._boards, 1):
            self._publish_previews(number, board)
            state = {"board": number, "port": printable(self._ports[number - 1]), **_state(board, closed)}
            if state != self._published[number - 1]:
                self._published[number - 1] = state
                self._feed.publish("board", state, number)
        if closed:
            self._feed.publish("ended", {})

    def _publish_previews(self, number: int, board: BoardState) -> None:
        waiting, header = self._previews[number - 1], board.header
        for preview in [waiting.popleft() for _ in range(len(waiting))]:
            if header and levels(preview, header):  # so it fits the header
                blocks = preview_blocks(preview, header.setup)
                message = {"board": number, "stream": header.stream_id.hex(), "blocks": blocks}
                self._feed.publish("preview", message, number, _PREVIEWS)


def _state(board: BoardState, closed: bool) -> Json:
    header, event, summary = board.header, board.window, board.summary
    found = [] if closed else board.levels.now(header)
    return {
        "stream": header and header.stream_id.hex(),
        "segment": printable(header.setup.segment[:20]) if header else "",
        "sensors": printable(describe_setup(header.setup)) if header else "",
        "strips": strips(header.setup) if header else [],
        "trouble": printable(board.trouble),
        "levels": {one.name: {"status": one.status.value, "share": one.share} for one in found},
        "why_no_levels": "" if found else board.why_no_levels(),
        "signed": board.signed_statuses(),
        "verdict": event and _verdict(event),
        "history": list(board.tiers),
        "windows": listed(summary.windows) if summary else "",
        "losses": ", ".join(board.losses()),
        "result": {"ok": summary.ok, "text": headline(summary)} if closed and summary else None,
    }


def _verdict(event: WindowChecked) -> Json:
    verdict = event.verdict
    return {
        "accepted": event.status.accepted,
        "tier": verdict.tier if verdict else event.status.value.upper(),
        "score": verdict and verdict.score,
        "window": f"window {'?' if event.sequence is None else event.sequence}{describe_standing(event)}",
        "signature": printable(describe_signature(event)),
        "cause": _cause(verdict, event.window) if verdict else "",
        "faults": _faults(verdict) if verdict else [],
    }


def _cause(verdict: Verdict, window: BoardWindow | None) -> str:
    """Without figures, so that the words hold still from window to window."""
    parts = describe_bad_channels(verdict, window)
    if verdict.cause:
        what, advice = FAILURES[verdict.cause.code]
        parts.append(f"{what}. {advice}")
    return "; ".join(parts)


def _faults(verdict: Verdict) -> list[Json]:
    """The cause's advice has been given already."""
    return [
        {
            "law": law,
            "text": failure(check, verdict.channels),
            "advice": "" if check == verdict.cause else FAILURES[check.code][1],
        }
        for law, check in verdict.failures().items()
    ]
