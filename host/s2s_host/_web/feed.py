"""Passes messages from a take to any pages that follow it, as server-sent events.

Only the last few messages of each topic are kept, and each page reads them on a thread of its own. So whoever
publishes never waits for a page, a slow page skips what it has missed, and a new one catches up.
"""

import json
import threading
from collections import deque
from collections.abc import Generator
from contextlib import closing
from http import HTTPStatus

from s2s_host._web.server import Handler, Server
from s2s_host._web.site import Files

MOST_PAGES = 16
_HEARTBEAT_S = 1.0  # lets each end notice that the other has gone
_HEARTBEAT = b"event: heartbeat\ndata: {}\n\n"
_LAST_WORDS_S = 2.0  # how long the pages get to read the last messages


class Feed:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._topics: dict[tuple[str, int], deque[tuple[int, bytes]]] = {}
        self._published = 0
        self._pages = 0
        self._closed = False

    def publish(self, kind: str, message: object, board: int = 0, keep: int = 1) -> None:
        """`keep` is how many of this kind, about this board, a page that comes later is given."""
        event = f"event: {kind}\ndata: {json.dumps(message)}\n\n".encode()
        with self._changed:
            self._published += 1
            self._topics.setdefault((kind, board), deque(maxlen=keep)).append((self._published, event))
            self._changed.notify_all()

    def follow(self) -> Generator[bytes, None, None]:
        """All that is kept and then whatever comes, in order. Gives nothing if too many follow already."""
        with self._changed:
            if self._pages >= MOST_PAGES:
                return
            self._pages += 1
        try:
            seen, closed = 0, False
            while not closed:
                with self._changed:
                    if self._published == seen and not self._closed:
                        self._changed.wait(_HEARTBEAT_S)
                    news = sorted(one for topic in self._topics.values() for one in topic if one[0] > seen)
                    seen, closed = self._published, self._closed
                yield b"".join(event for _, event in news) or _HEARTBEAT
        finally:
            with self._changed:
                self._pages -= 1
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._pages, _LAST_WORDS_S)


class FeedServer(Server):
    """Serves the files, and its feed at `events`."""

    def __init__(self, site: Files, port: int) -> None:
        self.feed = Feed()
        super().__init__(site, port, _FeedHandler)


class _FeedHandler(Handler):
    """A page that reads nothing for the handler's `timeout` is dropped. It connects again when it wakes."""

    server: FeedServer
    disable_nagle_algorithm = True

    def answer(self, name: str) -> None:
        if name != "events":
            super().answer(name)
            return
        with closing(self.server.feed.follow()) as events:
            if not (first := next(events, None)):
                self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, explain=f"{MOST_PAGES} pages are open")
                return
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(b"retry: 1000\n\n" + first)
            for chunk in events:
                self.wfile.write(chunk)
