"""Runs a take of several boards from start to result, for `listen` and `demo`."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from s2s_host._cli.display import Display, watched_terminal
from s2s_host._cli.lines import SeveralLines, Update
from s2s_host._cli.outcome import conclude_several
from s2s_host._cli.output import note, refusing
from s2s_host._cli.rows import RowsView
from s2s_host._cli.taking import CLOSING, Interruption, catching_signals
from s2s_host._device.keys import Trust
from s2s_host._stream.events import StreamStarted, WindowChecked
from s2s_host._stream.judging import load_reference
from s2s_host._stream.listen import News
from s2s_host._stream.lsl import Publisher
from s2s_host._stream.recording import RecordingError
from s2s_host._stream.several.listen import Lane, Link, begin, discard
from s2s_host._stream.several.result import Board, SharedTake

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
        view = _choose_view([link.port.name for link in links], folder, as_json)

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


def _choose_view(ports: list[str], folder: Path | None, as_json: bool) -> SeveralLines | RowsView:
    if console := watched_terminal(as_json):
        return RowsView(console, ports, folder)
    return SeveralLines(ports, folder, as_json)
