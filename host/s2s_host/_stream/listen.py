"""Keeps a take going over ports that may fall silent or go away.

Each board is listened to on a thread of its own, so that a port that blocks holds up no other.
"""

import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from s2s_host._core.provenance import Summary
from s2s_host._stream.events import Event, StreamStarted
from s2s_host._stream.labeller import Labeller
from s2s_host._stream.messages import SHARED_ID_BYTES, HostTime, Member
from s2s_host._stream.port import Port, PortError
from s2s_host._stream.recording import RecordingError, RecordingWriter
from s2s_host._stream.silence import LinkNews as LinkNews
from s2s_host._stream.silence import ListeningTime, SilenceWatch
from s2s_host._stream.take import Take, monotonic_ns
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import Trust

CLOSE_WAIT_S = 6.0  # over two windows, since a board may send only one frame in each
REOPEN_S = 0.25
IDLE_S = 0.01  # between reads that find nothing; also how late a window's arrival can be timed
TIMING_S = 0.0003  # while round trips are timed
_FIRST_ANSWER_S = 1.0  # a running board greets a new host at once


News = Event | LinkNews


class Session:
    """One take on a port that is already open. `step` never waits, so one loop can serve several.

    Call `step` until `done`, then `finish` once.
    """

    def __init__(self, port: Port, take: Take, clock: Callable[[], float] = time.monotonic) -> None:
        self.done = False
        self.idle = False  # the last step found nothing to read
        self.heard = False  # the firmware has sent a frame
        self.received_bytes = 0  # not counting frames that are never recorded
        self.failure: RecordingError | None = None  # why the take could not be written to its end
        self._port = port
        self._take = take
        self._clock = clock
        self._news: list[News] = []
        self._reopen_at: float | None = None  # set while the port is away
        self._reopen_error = ""
        self._close_by: float | None = None
        self._listened = ListeningTime(clock())
        self._watch = SilenceWatch(port.name, 0)
        self._fetch_progress = 0

    @property
    def listened_s(self) -> float:
        """Leaves out any pause of this program."""
        return self._listened.seconds

    def step(self) -> list[News]:
        self.idle = True
        paused = self._listened.advance(self._clock())
        if self._reopen_at is None:  # otherwise it was opening the port that took the time
            self._news += paused
        try:
            if self._reopen_at is None:
                self._exchange()
            elif self._clock() >= self._reopen_at:
                self._reopen()
        except RecordingError as error:
            self.failure = error
        self._follow_backfill()
        overdue = self._close_by is not None and self._listened.seconds >= self._close_by
        self.done = self._take.closed or overdue or self.failure is not None
        return self._drain()

    def stop(self) -> None:
        """Ask for the closing frame, and allow it a bounded time to come. Safe to repeat."""
        if self._close_by is None:
            self._take.request_close()
            self._close_by = self._listened.seconds + self._close_wait_s()

    def finish(self) -> list[News]:
        try:
            self._news += self._take.finish()
        except RecordingError as error:
            self.failure = error
            self._news += self._take.finish()  # which now writes nothing
        return self._drain()

    def summary(self) -> Summary:
        return self._take.summary()

    def _follow_backfill(self) -> None:
        """A take that is closing waits for as long as its card keeps giving what it lacks."""
        backfill = self._take.backfill
        self._news += [LinkNews(words, healthy=words.startswith("fetching")) for words in backfill.news]
        backfill.news.clear()
        if self._close_by is not None and backfill.progress != self._fetch_progress:
            self._close_by = self._listened.seconds + CLOSE_WAIT_S
        self._fetch_progress = backfill.progress

    def _close_wait_s(self) -> float:
        if self._reopen_at is not None or self._watch.silent:
            return 0
        return CLOSE_WAIT_S if self.received_bytes else _FIRST_ANSWER_S

    def _exchange(self) -> None:
        try:
            if command := self._take.commands():
                self._port.write(command)
            self._follow_backfill()
            data = self._port.read()
        except PortError:
            # Close it at once, or Linux gives the board another name when it returns.
            self._port.close()
            self._reopen_at, self._reopen_error = self._clock() + REOPEN_S, ""
            self._news += self._take.disconnected()
            message = f"{self._port.name} has gone away; waiting for it to come back"
            self._news.append(LinkNews(message, gone=True))
            return
        self.idle = not data
        self._news += self._watch.feed(data, self._listened.seconds)
        self.heard |= self._watch.heard
        self.received_bytes += len(data) - self._watch.unrecorded_bytes
        self._news += self._take.receive(data)

    def _reopen(self) -> None:
        try:
            self._port.open()
        except PortError as error:
            self._reopen_at = self._clock() + REOPEN_S
            if error.present and str(error) != self._reopen_error:
                self._reopen_error = str(error)
                self._news.append(LinkNews(str(error)))
            return
        self._reopen_at = None
        self._listened.advance(self._clock())
        self._watch = SilenceWatch(self._port.name, self._listened.seconds)
        self._news.append(LinkNews(f"{self._port.name} is back", healthy=True))

    def _drain(self) -> list[News]:
        news, self._news = self._news, []
        return news


def dated_path(now: datetime, folder: Path = Path(), suffix: str = ".s2s") -> Path:
    """An unused name for a recording, which sorts by time and is legal on every system."""
    stem = f"s2s-{now:%Y-%m-%d-%H%M%S}"
    paths = (folder / (f"{stem}_{n}{suffix}" if n > 1 else stem + suffix) for n in count(1))
    return next(path for path in paths if not path.exists())


class HostClock:
    """The host's time. Its monotonic clock is a fine one that counts on while the computer sleeps."""

    def monotonic_ns(self) -> int:
        return monotonic_ns()

    def seconds(self) -> float:
        return self.monotonic_ns() / 1e9

    def now(self) -> HostTime:
        return HostTime(time.time_ns(), self.monotonic_ns())

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


@dataclass(frozen=True)
class Link:
    """An open port, and when to stop listening to it."""

    port: Port
    clock: HostClock
    ended: Callable[[float], bool]  # from the seconds since the take began


class Recorder:
    """Records one board's part in a take. `run` it on a thread, and set the events from any other.

    `member` places it in a take of several boards.
    """

    def __init__(
        self,
        link: Link,
        trust: Trust,
        path: Path | None,
        member: Member | None = None,
        labeller: Labeller | None = None,
    ) -> None:
        self._labeller = labeller or Labeller()
        self.number = member.number if member else 1
        self.path, self.clock = path, link.clock
        self.verifier = Verifier(trust)
        self.streams: list[StreamStarted] = []
        self.stop = threading.Event()  # close the take
        self.abandon = threading.Event()  # do not wait for the closing frame
        self._ended = link.ended
        self._began_s = (member.began if member else link.clock.now()).monotonic_ns / 1e9
        self._writer = RecordingWriter(path) if path else None
        try:
            self._take = Take(self.verifier, self._writer, link.clock.now, member, self._labeller.add_board())
        except RecordingError:
            self.discard()
            raise
        self.previews = self._take.previews
        self.session = Session(link.port, self._take, link.clock.seconds)

    def run(self) -> Iterator[list[News]]:
        try:
            for news in self._steps():
                self.streams += [item for item in news if isinstance(item, StreamStarted)]
                yield news
        finally:
            try:
                if self._writer:
                    self._writer.close()
            except RecordingError as error:
                self.session.failure = error

    def _steps(self) -> Iterator[list[News]]:
        session = self.session
        while not (session.done or self.abandon.is_set()):
            now_s = self.clock.seconds()
            self._labeller.advance(now_s)
            if self.stop.is_set() or self._labeller.finished or self._ended(now_s - self._began_s):
                session.stop()
            if news := session.step():
                yield news
            if session.idle:
                self.clock.sleep(TIMING_S if self._take.timing else IDLE_S)
        yield session.finish()

    def discard(self) -> None:
        """Remove a recording that holds nothing from its board."""
        if self._writer:
            with suppress(RecordingError):
                self._writer.close()
            self._writer.path.unlink(missing_ok=True)


def begin(
    links: Sequence[Link], trust: Trust, folder: Path | None, labeller: Labeller | None = None
) -> list[Recorder]:
    """Create the folder and a recording for each board, or raise RecordingError and leave nothing."""
    try:
        if folder:
            folder.mkdir()
    except FileExistsError:
        raise RecordingError(f"{folder} already exists, and a recording is never overwritten") from None
    except OSError as error:
        raise RecordingError(f"cannot create {folder}: {error.strerror}") from None
    shared_id, began = secrets.token_bytes(SHARED_ID_BYTES), links[0].clock.now()
    recorders: list[Recorder] = []
    try:
        for number, link in enumerate(links, 1):
            member = Member(shared_id, number, len(links), began, link.port.name)
            recorders.append(
                Recorder(link, trust, folder and folder / f"board-{number}.s2s", member, labeller)
            )
    except RecordingError:
        discard(recorders, folder)
        raise
    return recorders


def discard(recorders: Sequence[Recorder], folder: Path | None) -> None:
    with suppress(OSError):
        for recorder in recorders:
            recorder.discard()
        if folder:
            folder.rmdir()
