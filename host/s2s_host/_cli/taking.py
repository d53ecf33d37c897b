"""Runs a take from start to result, for `listen` and `demo`."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from s2s_host._cli.display import Display, watched_terminal
from s2s_host._cli.lines import PlainView
from s2s_host._cli.outcome import Signers, conclude
from s2s_host._cli.output import note, refusing
from s2s_host._device.keys import Trust
from s2s_host._stream.listen import LinkNews, News, Session
from s2s_host._stream.port import Port
from s2s_host._stream.recording import RecordingError, RecordingWriter
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier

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
