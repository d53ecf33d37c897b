"""Runs a take from start to result, for `listen` and `demo`."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from s2s_host._cli.lines import Display, PlainView, SeveralLines, Update, watched_terminal
from s2s_host._cli.live import RowsView
from s2s_host._cli.outcome import Signers, conclude, conclude_several
from s2s_host._cli.output import note, refusing
from s2s_host._stream.events import StreamStarted, WindowChecked
from s2s_host._stream.judging import load_reference
from s2s_host._stream.listen import LinkNews, News, Session
from s2s_host._stream.lsl import Publisher
from s2s_host._stream.port import Port
from s2s_host._stream.recording import RecordingError, RecordingWriter
from s2s_host._stream.several import Lane, Link, begin, discard
from s2s_host._stream.take import Take
from s2s_host._stream.verification import Board, SharedTake
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import Trust

if TYPE_CHECKING:
    from s2s_host._cli.live import LiveView

CLOSING = LinkNews("closing the take; Ctrl-C again gives up on that", healthy=True)
_IDLE_S = 0.01  # also how late a window's arrival can be timed

Ended = Callable[[float], bool]  # from the seconds since the start
Publish = Callable[[list[News]], list[LinkNews]]  # passes the news on, and returns any trouble in doing so


def run_take(
    port: Port,
    trust: Trust,
    path: Path | None,
    as_json: bool,
    ended: Ended,
    publish: Publish | None = None,
    **extra: object,
) -> int:
    """Listen on an open port until `ended` or a signal, print the result and return the exit status."""
    signers = Signers()
    with catching_signals() as signals:
        with refusing(RecordingError):
            writer = RecordingWriter(path) if path else None
        session = Session(port, Take(Verifier(trust), writer))
        view = _choose_view(port.name, path, as_json)
        with Display(view) as display:
            try:
                for news in _run(session, ended, signals):
                    for item in news:
                        signers.add(item)
                    if publish:
                        news += publish(news)
                    display.show(partial(view.add, news, session.summary()))
            finally:
                failure = _close(writer) or session.failure
    if path and not session.received_bytes:
        path.unlink(missing_ok=True)  # ours, and it would block the next try
        note(f"{port.name} was silent throughout, so there is no recording.")
        path = None
    elif path:
        note(f"Recorded in {path}")
    status = conclude(session.summary(), signers, as_json, file=path and str(path), **extra)
    if failure:
        raise click.ClickException(str(failure))
    return status


def _choose_view(source: str, path: Path | None, as_json: bool) -> "LiveView | PlainView":
    if console := watched_terminal(as_json):
        from s2s_host._cli.live import LiveView

        return LiveView(console, source, path)
    return PlainView(source, path, as_json)


class Interruption:
    """The first signal closes a take, and a second Ctrl-C gives up on that."""

    def __init__(self, signals: list[int]) -> None:
        self.at: float | None = None
        self._signals = signals

    def begins(self, now: float) -> bool:
        if self._signals and self.at is None:
            self.at = now
            self._signals.clear()
            return True
        return False

    def gives_up(self, now: float) -> bool:
        # A launcher may pass on a Ctrl-C that the terminal has already delivered.
        if self.at is not None and now - self.at < 0.25:
            self._signals.clear()
        return self.at is not None and signal.SIGINT in self._signals


def _run(session: Session, ended: Ended, signals: list[int]) -> Iterator[list[News]]:
    started, interruption = time.monotonic(), Interruption(signals)
    while not session.done:
        now = time.monotonic()
        if interruption.begins(now):
            yield [CLOSING]
        if interruption.gives_up(now):
            break
        if interruption.at is not None or ended(now - started):
            session.stop()
        if news := session.step():
            yield news
        if session.idle:
            time.sleep(_IDLE_S)
    yield session.finish()


def _close(writer: RecordingWriter | None) -> RecordingError | None:
    try:
        if writer:
            writer.close()
    except RecordingError as error:
        return error
    return None


@contextmanager
def catching_signals() -> Iterator[list[int]]:
    """List requests to stop. An exception could strike between reading bytes and recording them."""
    caught: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    for name in ("SIGHUP", "SIGBREAK"):  # each exists on some systems; nohup asks us to ignore the first
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            numbers.append(getattr(signal, name))
    before = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


# Runs a take of several boards from start to result, for `listen` and `demo`.

_WATCH_S = 0.02


def run_several(
    links: Sequence[Link],
    trust: Trust,
    folder: Path | None,
    as_json: bool,
    lsl: bool = False,
    **extra: object,
) -> int:
    """Listen on open ports until each has ended or a signal comes, print the result, return the status."""
    load_reference()
    with catching_signals() as signals:
        with refusing(RecordingError):
            lanes = begin(links, trust, folder)
        view = _choose_rows_view([link.port.name for link in links], folder, as_json)

        def follow(lane: Lane) -> Board:
            timeline, streams = lane.verifier.timeline, []
            assert timeline
            with (
                closing(Publisher(timeline.so_far, lane.pace.seconds)) if lsl else nullcontext() as publisher
            ):
                for news in lane.run():
                    streams += [item for item in news if isinstance(item, StreamStarted)]
                    if publisher:
                        news += publisher.publish(news)
                    display.show(partial(view.add, _update(lane, news)))
            return Board.of(lane.verifier, lane.path, streams)

        with Display(view) as display, ThreadPoolExecutor(len(lanes)) as pool:
            running = [pool.submit(follow, lane) for lane in lanes]
            interruption = Interruption(signals)
            while wait(running, _WATCH_S).not_done:
                if interruption.begins(time.monotonic()):
                    display.show(partial(view.tell, CLOSING))
                    for lane in lanes:
                        lane.stop.set()
                if interruption.gives_up(time.monotonic()):
                    for lane in lanes:
                        lane.abandon.set()
        take = SharedTake([one.result() for one in running], [])
    if folder and not any(lane.session.received_bytes for lane in lanes):
        discard(lanes, folder)  # ours, and it would block the next try
        note("Every port was silent throughout, so there is no recording.")
        folder, take = None, SharedTake([replace(board, path=None) for board in take.boards], [])
    elif folder:
        note(f"Recorded in {folder}")
    status = conclude_several(take, as_json, file=folder and str(folder), **extra)
    if failures := [str(lane.session.failure) for lane in lanes if lane.session.failure]:
        raise click.ClickException("; ".join(failures))
    return status


def _update(lane: Lane, news: list[News]) -> Update:
    timeline, timed = lane.verifier.timeline, None
    for item in news:
        if timeline and isinstance(item, WindowChecked) and item.header and item.window:
            timed = timeline.so_far(item.header.stream_id, item.window.start_us / 1e6)
    return Update(lane.member.number, news, lane.session.summary(), timed and timed[1])


def _choose_rows_view(ports: list[str], folder: Path | None, as_json: bool) -> SeveralLines | RowsView:
    if console := watched_terminal(as_json):
        return RowsView(console, ports, folder)
    return SeveralLines(ports, folder, as_json)
