"""Previews: the firmware's figures against NumPy's, their place on the link, and that they are never data."""

import io
from collections import deque
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from s2s_host._core.signals import LOST, BoardSetup
from s2s_host._sim import runtime
from s2s_host._sim.wearable import fill_window
from s2s_host._stream import listen
from s2s_host._stream.frames import INTERRUPTION, Deframer, Frame, Kind, Noise
from s2s_host._stream.messages import HostTime, Malformed
from s2s_host._stream.preview import COMMAND, is_preview, parse_preview
from s2s_host._stream.recording import read_records
from s2s_host._stream.silence import SILENCE_S
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from support import stream
from support.fake_laws import VERSION, FakeLaws

EIGHT = BoardSetup(emg_channels=8, emg_rate_hz=500)


class Board:
    """The sensors, clock and link of one App, with a row every 10 ms and a window every 2560."""

    fault, time_s = None, 0

    def __init__(self, setup=EIGHT, bytes_per_ms=1000, checked=False):
        def load(name):
            return runtime.load(f"s2s.{name}", checked)

        self.bytes_per_ms, self.now_ms, self.sequence, self.loads = bytes_per_ms, 0, -1, 0
        self.incoming, self.outgoing, self._room = deque(), bytearray(), 0
        self.setup = load("window").Setup(**asdict(setup))
        self.windows = [load("window").Window(self.setup) for _ in range(2)]
        body = load("lineage").describe(self.setup, VERSION, "test", {}, "flash", 1, b"nonce")
        signer = runtime.load("s2s.crypto").signer(stream.HMAC, stream.SECRET)
        self.app = load("app").App(self.setup, body, FakeLaws(), signer, self, self, self)

        def load_previews(sender):
            self.loads += 1
            return load("preview").Previews(self.setup, self, self, sender)

        self.app.load_previews = load_previews

    def run(self, duration_ms, asking=True):
        for _ in range(duration_ms // 10):
            if asking and self.now_ms % 1000 == 0:
                self.incoming.extend(COMMAND)
            self.now_ms, self._room = self.now_ms + 10, 10 * self.bytes_per_ms
            self.app.step()
            while self.app.step():
                pass
        return Deframer().feed(bytes(self.outgoing))

    @property
    def previous(self):
        return self.windows[1 - self.now_ms // 2560 % 2] if self.now_ms >= 2560 else None

    def filling(self):
        window = self.windows[self.now_ms // 2560 % 2]
        if self.setup.emg_channels:
            window.emg_count = self.filled() * self.setup.emg_rate_hz // 100
            if self.previous:
                self.previous.emg_count = 256 * self.setup.emg_rate_hz // 100
        return window

    def filled(self):
        return self.now_ms % 2560 // 10

    def behind(self):
        return self.now_ms // 2560 - 1 != self.sequence

    def take(self):
        if not self.behind():
            return None
        self.sequence = self.now_ms // 2560 - 1
        self.filling()  # which counts the EMG rows
        return self.previous

    def poll(self):
        pass

    release = poll

    def ticks_ms(self):
        return self.now_ms

    ticks_us = ticks_ms

    def ticks_diff(self, later, earlier):
        return later - earlier

    def read(self):
        return self.incoming.popleft() if self.incoming else -1

    def write(self, buffer, start, stop):
        count = min(stop - start, self._room)
        self._room -= count
        self.outgoing += buffer[start : start + count]
        return count


def of_kind(items, kind):
    return [item for item in items if isinstance(item, Frame) and item.kind == kind]


def assert_figures(channels, rows):
    for channel, column in zip(channels, rows.astype(int).T, strict=True):
        kept = column[column != LOST]
        if len(kept):
            assert abs(channel.mean - kept.mean()) <= 0.5
            assert abs(channel.deviation - np.abs(kept - channel.mean).mean()) <= 0.5
        assert channel.extremes == ((kept.min(), kept.max()) if len(kept) else None)
        slices = [part[part != LOST] for part in np.split(column, np.arange(1, 8) * len(column) // 8)]
        assert channel.trace.tolist() == [
            [one.min(), one.max()] if len(one) else [LOST] * 2 for one in slices
        ]


@pytest.mark.parametrize("setup", [replace(EIGHT, emg_rate_hz=100), BoardSetup()])
def test_the_figures_are_those_of_the_newest_rows_and_leave_none_out(setup):
    board, sent = Board(setup, checked=True), stream.windows(2, setup)
    rng = np.random.default_rng(0)
    for number, target in enumerate(board.windows):
        emg = rng.choice(np.int16([-32767, 32767, -1, 0, 900]), (256, setup.emg_channels))
        sent[number] = replace(sent[number], emg=emg)
        sent[number].imu[60:130] = sent[number].emg[90:95] = LOST
        fill_window(target, sent[number])
    imu, emg = (np.concatenate([getattr(window, name) for window in sent]) for name in ("imu", "emg"))
    covered = 0
    for preview in map(parse_preview, of_kind(board.run(3300), Kind.PREVIEW)):
        number = [window.start_us for window in sent].index(preview.window_start_us)
        end = 256 * number + preview.filled
        assert end - preview.imu_rows <= covered and preview.imu_rows == min(25, end)
        assert_figures(preview.imu, imu[end - preview.imu_rows : end])
        assert_figures(preview.emg, emg[end - preview.emg_rows : end])
        covered = end
    assert covered > 300


def test_a_board_pays_nothing_until_it_is_asked_and_stops_when_the_asking_does():
    board = Board(BoardSetup())
    assert not of_kind(board.run(3000, asking=False), Kind.PREVIEW) and not board.loads
    assert 22 <= len(of_kind(board.run(4000), Kind.PREVIEW)) <= 26
    last = of_kind(board.run(1600, asking=False), Kind.PREVIEW)
    assert of_kind(board.run(3000, asking=False), Kind.PREVIEW) == last and board.loads == 1


def test_a_board_with_no_room_for_them_streams_on():
    board = Board(BoardSetup())
    board.app.load_previews = lambda sender: None
    frames = board.run(6000)
    assert not of_kind(frames, Kind.PREVIEW) and len(of_kind(frames, Kind.WINDOW)) == 2


def test_they_interrupt_a_long_frame_which_still_arrives_whole():
    board, counts = Board(bytes_per_ms=20), []
    for _ in range(20):
        frames = board.run(300)
        counts.append(len(of_kind(frames, Kind.PREVIEW)))
    assert board.outgoing.count(INTERRUPTION + b"\0") > 6 and np.diff(counts).min() >= 1
    unwatched = Board(bytes_per_ms=20).run(6000, asking=False)
    assert [item for item in frames if not is_preview(item)] == unwatched and of_kind(frames, Kind.WINDOW)


def test_on_a_full_link_they_give_way_and_no_window_is_dropped():
    """Windows alone take 93 % of this link, and previews would take a fifth."""
    frames = Board(bytes_per_ms=10).run(41_000)
    sequences = [int.from_bytes(frame.content[56:60], "little") for frame in of_kind(frames, Kind.WINDOW)]
    assert sequences == list(range(len(sequences))) and len(sequences) >= 14
    assert all(isinstance(item, Frame) for item in frames) and of_kind(frames, Kind.PREVIEW)


@given(st.binary(max_size=600), st.lists(st.integers(0, 10**6), max_size=4), st.integers(1, 50))
@example(INTERRUPTION * 2, [0, 4, 8, 12], 1)
def test_a_frame_survives_interruptions_anywhere_however_the_bytes_arrive(body, places, size):
    frame, preview = Frame.unsigned(Kind.STATUS, body), Frame.unsigned(Kind.PREVIEW, b"\0\1")
    line = frame.encode()
    places = sorted((1 + place % (len(line) - 1) for place in places), reverse=True)
    for place in places:
        line = line[:place] + INTERRUPTION + preview.encode() + line[place:]
    deframer = Deframer()
    items = [item for at in range(0, len(line), size) for item in deframer.feed(line[at : at + size])]
    assert items + deframer.flush() == [preview] * len(places) + [frame]


def test_an_interrupted_frame_that_never_goes_on_is_noise_and_spares_the_next():
    frame, deframer = Frame.unsigned(Kind.STATUS, b"words"), Deframer()
    start, preview = frame.encode()[:6], Frame.unsigned(Kind.PREVIEW, b"")
    items = deframer.feed(start + INTERRUPTION + preview.encode() + frame.encode())
    assert items == [preview, Noise.of(start[1:]), frame]
    assert deframer.feed(start + INTERRUPTION + b"\0") == [] and deframer.flush() == [Noise.of(start[1:])]


def test_a_window_that_a_stalled_link_holds_up_is_not_cut_for_a_preview():
    board = Board(BoardSetup(), bytes_per_ms=11)
    board.run(2700)
    board.bytes_per_ms = 0
    assert not of_kind(board.run(1200), Kind.WINDOW)
    board.bytes_per_ms = 11
    frames = board.run(500)
    assert all(isinstance(item, Frame) for item in frames) and len(of_kind(frames, Kind.WINDOW)) == 1


def test_asking_and_sending_allocate_nothing(micropython):
    said = micropython.run(Path(__file__).with_name("preview_on_board.py"), heap="400k")
    [preview] = map(parse_preview, Deframer().feed(bytes.fromhex(said.decode())))
    assert (preview.imu_rows, preview.emg_rows, preview.lead_off) == (25, 250, 0x8001)
    assert_figures(preview.imu, np.arange(-700, 836).reshape(-1, 6)[np.arange(-15, 10)])
    assert_figures(preview.emg, np.arange(-10_000, 10_480).reshape(-1, 8)[np.arange(-150, 100)])


def test_the_layout_is_fixed():
    fields = "00 01 00 1900 0000 0a00 07000000 40420f00 00000000"
    channel = "feff 0080 0180 ff7f"
    preview = parse_preview(Frame(bytes.fromhex("01 06 00" + fields + 6 * channel)))
    assert (preview.imu_rows, preview.filled, preview.window_start_us, preview.emg) == (25, 10, 8_000_000, ())
    assert (preview.imu[5].mean, preview.imu[5].deviation) == (-2, 32768)
    assert preview.imu[5].extremes == (-32767, 32767)
    with pytest.raises(Malformed):
        parse_preview(Frame(bytes.fromhex("01 06 00" + fields + 7 * channel)))


def test_only_a_viewer_asks_and_the_recording_holds_none(session):
    board, seen = stream.wearable(), []
    session.exchange(board)
    session.exchange(board)
    assert COMMAND not in session.sent
    session.take.previews.viewer = seen.append
    summary = session.run(board)
    assert seen and summary.ok and stream.counts(summary) == {"verified": 6}
    assert not of_kind(read_records(session.path), Kind.PREVIEW)


def forgeries():
    """Whole, cut short, lengthened, altered at random, and damaged on the line."""
    rng, (real, *_) = np.random.default_rng(0), of_kind(Board().run(300), Kind.PREVIEW)
    for _ in range(100):
        body = bytearray(real.content)
        body[rng.integers(24)] = rng.integers(256)
        yield Frame.unsigned(Kind.PREVIEW, bytes(body)).encode()
        yield Frame.unsigned(Kind.PREVIEW, (real.content * 2)[: rng.integers(1000)]).encode()
        yield real.encode()[: rng.integers(4, 400)] + b"\0"


@pytest.mark.parametrize("watched", [False, True])
def test_forged_ones_leave_no_trace_in_a_take(session, watched):
    board, seen = stream.wearable(2), []
    session.take.previews.viewer = seen.append if watched else None
    session.exchange(board)
    before = session.path.read_bytes(), session.take.summary(), len(session.events)
    session.receive(*forgeries())
    assert (session.path.read_bytes(), session.take.summary(), len(session.events)) == before
    assert bool(seen) == watched and session.run(board).ok


def test_they_do_not_hide_a_board_that_sends_nothing_else():
    class Port(io.BytesIO):
        name = "COM7"

        def read(self):
            return preview.encode()

    preview, now_s = of_kind(Board().run(300), Kind.PREVIEW)[0], 0.0
    take = Take(Verifier(stream.TRUST), clock=lambda: HostTime(0, int(now_s * 1e9)))
    session, news = listen.Session(Port(), take, lambda: now_s), []
    while now_s < 4 * SILENCE_S:
        now_s += 0.25
        news += session.step()
    assert [item.healthy for item in news] == [False] and session.received_bytes == 0
