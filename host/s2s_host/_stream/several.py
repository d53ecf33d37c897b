"""Listening to several boards. Each has a thread, so that a port that blocks holds up no other."""

import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from s2s_host._stream.listen import News, Session
from s2s_host._stream.messages import SHARED_ID_BYTES, HostTime, Member
from s2s_host._stream.port import Port
from s2s_host._stream.recording import RecordingError, RecordingWriter
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import Trust

IDLE_S = 0.01
TIMING_S = 0.0003  # while round trips are timed


class Pace:
    """The host's time. Its monotonic clock is a fine one that counts on while the computer sleeps."""

    def monotonic_ns(self) -> int:
        if sys.platform == "linux":
            return time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        elif sys.platform == "darwin":
            return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
        else:
            return time.perf_counter_ns()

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
    pace: Pace
    ended: Callable[[float], bool]  # from the seconds since the take began


class Lane:
    """One board's part in a shared take. `run` it on a thread, and set the events from any other."""

    def __init__(self, link: Link, member: Member, trust: Trust, path: Path | None) -> None:
        self.member, self.path, self.pace = member, path, link.pace
        self.verifier = Verifier(trust)
        self.stop = threading.Event()  # close the take
        self.abandon = threading.Event()  # do not wait for the closing frame
        self._ended = link.ended
        self._writer = RecordingWriter(path) if path else None
        try:
            self._take = Take(self.verifier, self._writer, link.pace.now, member)
        except RecordingError:
            self.discard()
            raise
        self.session = Session(link.port, self._take, link.pace.seconds)

    def run(self) -> Iterator[list[News]]:
        session, began_s = self.session, self.member.began.monotonic_ns / 1e9
        try:
            while not (session.done or self.abandon.is_set()):
                if self.stop.is_set() or self._ended(self.pace.seconds() - began_s):
                    session.stop()
                if news := session.step():
                    yield news
                if session.idle:
                    self.pace.sleep(TIMING_S if self._take.timing else IDLE_S)
            yield session.finish()
        finally:
            try:
                if self._writer:
                    self._writer.close()
            except RecordingError as error:
                session.failure = error

    def discard(self) -> None:
        """Remove a recording that holds nothing from its board."""
        if self._writer:
            with suppress(RecordingError):
                self._writer.close()
            self._writer.path.unlink(missing_ok=True)


def begin(links: Sequence[Link], trust: Trust, folder: Path | None) -> list[Lane]:
    """Create the folder and a recording for each board, or raise RecordingError and leave nothing."""
    try:
        if folder:
            folder.mkdir()
    except FileExistsError:
        raise RecordingError(f"{folder} already exists, and a recording is never overwritten") from None
    except OSError as error:
        raise RecordingError(f"cannot create {folder}: {error.strerror}") from None
    shared_id, began = secrets.token_bytes(SHARED_ID_BYTES), links[0].pace.now()
    lanes: list[Lane] = []
    try:
        for number, link in enumerate(links, 1):
            member = Member(shared_id, number, len(links), began, link.port.name)
            lanes.append(Lane(link, member, trust, folder and folder / f"board-{number}.s2s"))
    except RecordingError:
        discard(lanes, folder)
        raise
    return lanes


def discard(lanes: Sequence[Lane], folder: Path | None) -> None:
    with suppress(OSError):
        for lane in lanes:
            lane.discard()
        if folder:
            folder.rmdir()
