"""`s2s-host listen`, and the running of a take from start to result, which `demo` shares."""

import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path

import click

from s2s_host._cli.key_options import trust_option
from s2s_host._cli.labels import label_options, marking_by_key, say_labels
from s2s_host._cli.options import positive_seconds
from s2s_host._cli.outcome import Signers, conclude, conclude_several
from s2s_host._cli.output import json_option, note, refusing
from s2s_host._cli.panels import choose_view
from s2s_host._cli.scope import ScopeView, scope_options
from s2s_host._cli.views import Display, Update
from s2s_host._core.extras import MissingExtra
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.labeller import Labeller
from s2s_host._stream.listen import (
    HostClock,
    Link,
    LinkNews,
    Recorder,
    begin,
    dated_path,
    discard,
)
from s2s_host._stream.lsl import Publisher, load_lsl
from s2s_host._stream.messages import MOST_BOARDS
from s2s_host._stream.port import PortError
from s2s_host._stream.recording import RecordingError
from s2s_host._stream.socket_port import device_of, port_named
from s2s_host._stream.verification import Board, SharedTake
from s2s_host._trust.keys import Trust
from s2s_host._web.feed import FeedServer

_WATCH_S = 0.02
_REPEATED_SIGNAL_S = 0.25  # a launcher may pass on a Ctrl-C that the terminal has already delivered


@click.command()
@click.argument("ports", metavar="PORT...", nargs=-1, required=True)
@click.option("--seconds", type=float, callback=positive_seconds, metavar="N", help="Stop after this long.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Where to record: a folder, for several ports. Never overwritten.  [default: s2s-DATE-TIME[.s2s]]",
)
@click.option("--lsl", is_flag=True, help="Also publish verified samples to Lab Streaming Layer.")
@scope_options
@label_options
@trust_option
@json_option
def listen(
    ports: tuple[str, ...],
    seconds: float | None,
    out: Path | None,
    lsl: bool,
    labeller: Labeller,
    trust: Trust,
    as_json: bool,
    scope: FeedServer | None,
) -> int:
    """Verify and record the stream on PORT until Ctrl-C.

    PORT is a serial port, such as /dev/ttyACM0 or COM3, or socket://HOST:PORT for a board on Wi-Fi.
    Several ports are each verified on their own, put on one timeline, and recorded in a folder.
    The space bar marks an event, and so does each digit.
    """
    _check_ports(ports)
    if lsl:
        with refusing(MissingExtra):
            load_lsl()

    def ended(elapsed_s: float) -> bool:
        return seconds is not None and elapsed_s >= seconds

    with ExitStack() as stack:
        with refusing(PortError):
            opened = [stack.enter_context(closing(port_named(port))) for port in ports]
            for port in opened:
                port.open()
        out = out or dated_path(datetime.now(), suffix=".s2s" if len(ports) == 1 else "")
        return run_take(
            [Link(port, HostClock(), ended) for port in opened], trust, out, as_json, lsl, labeller, scope
        )


def _check_ports(ports: tuple[str, ...]) -> None:
    if len(ports) > MOST_BOARDS:
        raise click.ClickException(f"a take holds at most {MOST_BOARDS} boards")
    seen: dict[str, str] = {}
    for port in ports:
        with refusing(PortError):
            device = device_of(port)
        if device in seen:
            same = "is named twice" if seen[device] == port else f"is the same port as {seen[device]}"
            raise click.ClickException(f"{port} {same}")
        seen[device] = port


def run_take(
    links: Sequence[Link],
    trust: Trust,
    out: Path | None,
    as_json: bool,
    lsl: bool = False,
    labeller: Labeller | None = None,
    scope: FeedServer | None = None,
    **extra: object,
) -> int:
    """Listen on open ports until each has ended or a signal comes, print the result, return the status.

    `out` is a file for one board, and a folder for several. `extra` goes into the JSON result.
    """
    several, ports = len(links) > 1, [link.port.name for link in links]
    labels = labeller or Labeller()
    with _catching_signals() as signals:
        with refusing(RecordingError):
            recorders = (
                begin(links, trust, out, labels)
                if several
                else [Recorder(links[0], trust, out, labeller=labels)]
            )
        views = [choose_view(ports, out, as_json)]
        if scope:
            views.append(ScopeView(scope.feed, ports))
            note(f"Watch it at {scope.url}")
        display = Display(*views)
        for recorder in recorders:
            recorder.previews.viewer = display.viewer(recorder.number)
        keys = marking_by_key(lambda label: labels.mark(label, links[0].clock.seconds()))
        with display, keys, ThreadPoolExecutor(len(links)) as pool:
            labels.listeners.append(display.show)
            running = [pool.submit(_follow, recorder, display, lsl) for recorder in recorders]
            _wait_or_interrupt(running, recorders, signals, display)
        for future in running:
            future.result()
    if out and not any(recorder.session.received_bytes for recorder in recorders):
        discard(recorders, out if several else None)  # or it would block the next try
        note(f"{'Every port' if several else ports[0]} was silent throughout, so there is no recording.")
        out = None
    elif out:
        note(f"Recorded in {out}")
    status = _conclude(recorders, out, as_json, extra | labels.to_json())
    if not as_json:
        say_labels(labels)
    if failures := [str(one.session.failure) for one in recorders if one.session.failure]:
        raise click.ClickException("; ".join(failures))
    return status


def _follow(recorder: Recorder, display: Display, lsl: bool) -> None:
    """Run one board's take, passing its news to the display and to LSL."""
    timeline = recorder.verifier.timeline
    with closing(Publisher(recorder.clock.seconds, timeline)) if lsl else nullcontext() as publisher:
        for news in recorder.run():
            timed = None
            for item in news:
                if timeline and isinstance(item, WindowChecked) and item.header and item.window:
                    timed = timeline.so_far(item.header.stream_id, item.window.start_us / 1e6)
            if publisher:
                news += publisher.publish(news)
            display.show(Update(recorder.number, news, recorder.session.summary(), timed and timed[1]))


def _wait_or_interrupt(
    running: list[Future[None]], recorders: list[Recorder], signals: list[int], display: Display
) -> None:
    """The first signal closes the take, and a second Ctrl-C gives up on the closing frames."""
    while not signals:
        if not wait(running, _WATCH_S).not_done:
            return
    display.show(LinkNews("closing the take; Ctrl-C again gives up on that", healthy=True))
    for recorder in recorders:
        recorder.stop.set()
    wait(running, _REPEATED_SIGNAL_S)
    signals.clear()
    while wait(running, _WATCH_S).not_done:
        if signal.SIGINT in signals:
            for recorder in recorders:
                recorder.abandon.set()


def _conclude(recorders: list[Recorder], out: Path | None, as_json: bool, extra: dict[str, object]) -> int:
    file = out and str(out)
    if len(recorders) > 1:
        boards = [Board.of(one.verifier, out and one.path, one.streams) for one in recorders]
        return conclude_several(SharedTake(boards, []), as_json, file=file, **extra)
    signers = Signers()
    for stream in recorders[0].streams:
        signers.add(stream)
    return conclude(recorders[0].session.summary(), signers, as_json, file=file, **extra)


@contextmanager
def _catching_signals() -> Iterator[list[int]]:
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
