"""The firmware's App against links and hosts that misbehave."""

import hashlib
from collections import deque
from dataclasses import asdict

import pytest

from s2s_host._sim import runtime
from s2s_host._stream import messages
from s2s_host._stream.frames import Deframer, Frame, Kind
from support.fake_laws import VERSION, FakeLaws
from support.stream import HMAC, SECRET, SETUP, counts


class Board:
    """The sensors, clock and link of one App. A window is ready every 2560 ms, and ticks wrap early on."""

    time_s = 1

    def __init__(self, bytes_per_write=10_000):
        self.bytes_per_write, self.fault, self.sequence = bytes_per_write, None, -1
        self.now_ms = self.polls = 0
        self.incoming, self.outgoing = deque(), bytearray()
        module = runtime.load("s2s.window")
        setup = module.Setup(**asdict(SETUP))
        self.window = module.Window(setup)
        body = runtime.load("s2s.lineage").describe(setup, VERSION, "test", {}, "flash", 1, b"nonce")
        signer = runtime.load("s2s.crypto").signer(HMAC, SECRET)
        self.app = runtime.load("s2s.app").App(setup, body, FakeLaws(), signer, self, self, self)

    def run(self, duration_ms):
        for _ in range(duration_ms // 10):
            self.now_ms += 10
            self.app.step()
        data, self.outgoing = bytes(self.outgoing), bytearray()
        return data

    def poll(self):
        self.polls += 1

    def take(self):
        if self.now_ms // 2560 - 1 == self.sequence:
            return None
        self.sequence = self.now_ms // 2560 - 1
        return self.window

    def release(self):
        pass

    def ticks_ms(self):
        return (self.now_ms - 3000) % 2**30

    def ticks_us(self):
        return 1000 * self.now_ms

    def past_us(self, ticks_us):
        return ticks_us - 1_000_000 * self.time_s

    def ticks_diff(self, later, earlier):
        return (later - earlier + 2**29) % 2**30 - 2**29

    def sleep_ms(self, duration):
        self.now_ms += duration
        if self.now_ms > 9000:
            raise KeyboardInterrupt

    def read(self):
        return self.incoming.popleft() if self.incoming else -1

    def write(self, buffer, start, stop):
        piece = buffer[start:stop][: self.bytes_per_write]
        self.outgoing += piece
        return len(piece)


def exchange(session, board, duration_ms):
    board.incoming.extend(session.take.commands())
    session.receive(board.run(duration_ms))


def close(session, board):
    session.take.request_close()
    exchange(session, board, 2000)
    return session.finish()


def test_partial_writes_lose_nothing(session):
    board = Board(bytes_per_write=23)
    exchange(session, board, 11_500)
    summary = close(session, board)
    assert summary.ok
    assert counts(summary) == {"verified": 4}


def test_a_host_that_stops_reading_sees_a_gap_while_the_board_judges_on(session):
    board = Board(bytes_per_write=100)
    exchange(session, board, 5150)  # stops inside the second window
    board.bytes_per_write = 0
    exchange(session, board, 10_000)
    assert board.sequence == 4
    board.bytes_per_write = 100
    exchange(session, board, 6000)
    summary = close(session, board)
    assert [problem.code for problem in summary.problems] == ["missing"]
    assert summary.windows["verified"] >= 3


def test_sampling_goes_on_while_a_window_is_encoded():
    board = Board()
    board.run(2550)
    before = board.polls
    board.run(10)
    assert board.polls - before >= 2 + len(board.window.imu) * 2 // 512


def test_the_header_repeats_unchanged_across_the_tick_wrap_and_so_does_a_fault():
    board = Board()
    board.fault = "no IMU answers"
    frames = Deframer().feed(board.run(9000))
    headers = [frame for frame in frames if frame.kind == Kind.HEADER]
    assert headers == headers[:1] * 3
    assert [messages.parse_status(f) for f in frames if f.kind == Kind.STATUS] == [board.fault] * 3


def test_only_whole_commands_are_obeyed():
    board, challenge = Board(), bytes(range(24))
    good, other = messages.challenge_command(challenge), messages.challenge_command(b"\xaa" * 24)
    bad = [other[:-3] + b"\n", other[:-1] + b"00" * 500 + b"\n", other.replace(b"aa", b"z\xff")]
    board.incoming.extend(b"x" * 3000 + good + b"".join(bad))
    [window] = [frame for frame in Deframer().feed(board.run(3000)) if frame.kind == Kind.WINDOW]
    assert messages.parse_window_start(messages.split_signed(window)).challenge == challenge


def test_a_board_without_a_key_says_so_until_interrupted():
    board = Board()
    board.incoming.extend(b"unread input would hide Ctrl-C")
    with pytest.raises(KeyboardInterrupt):
        while True:
            runtime.load("s2s.link").report("no key", board, board, lambda: None)
    assert Deframer().feed(bytes(board.outgoing)) == [Frame.unsigned(Kind.STATUS, b"no key")] * 3
    assert not board.incoming


def test_the_digests_cover_the_code_and_nothing_else(tmp_path):
    (tmp_path / "dsp").mkdir()
    for name, content in {"limits.mpy": b"L", "dsp/fft.py": b"F", "key.json": b"K"}.items():
        (tmp_path / name).write_bytes(content)
    fft, limits = hashlib.sha256(b"F"), hashlib.sha256(b"L")
    whole = hashlib.sha256(b"dsp/fft.py\0" + fft.digest() + b"limits.mpy\0" + limits.digest())
    assert runtime.load("s2s.lineage").digests(str(tmp_path)) == (whole.hexdigest(), limits.hexdigest())


def test_the_time_is_told_as_of_the_requests_first_byte_and_the_board_is_then_briefly_alert():
    board, command = Board(), messages.time_command(b"abcd")
    board.run(1000)
    board.incoming.extend(command[:1])
    board.run(30)
    board.incoming.extend(command[1:])
    [reply] = map(messages.parse_time, Deframer().feed(board.run(40)))
    assert (reply.token, reply.request_s, reply.reply_s) == (b"abcd", 1.01, 1.04)
    assert board.app.alert
    assert not board.run(40) and not board.app.alert
