"""The firmware's link on CPython, against an exchange written here from docs/formats.md."""

import hmac

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from s2s_host._sim import runtime
from s2s_host._sim.wearable import TickClock

KEY = bytes(range(32))
COMMAND = b"#s2s1 preview"


class Caller:
    """A socket as the board sees it, and the computer behind it."""

    def __init__(self, key=KEY, host_id=b"a" * 16):
        self.key, self.host_id = key, host_id
        self.to_board, self.from_board = b"", b""
        self.count, self.closed = 0, False

    def readinto(self, buffer):
        piece, self.to_board = self.to_board[: len(buffer)], self.to_board[len(buffer) :]
        buffer[: len(piece)] = piece
        return len(piece) or None

    def write(self, buffer, start, count):
        self.from_board += buffer[start : start + count]
        return count

    def close(self):
        self.closed = True

    def tagged(self, text):
        nonce = bytes.fromhex(self.from_board.split()[3].decode())
        message = b"s2s/1 command\0" + nonce + self.count.to_bytes(4, "little") + text
        self.count += 1
        return hmac.digest(self.key, message, "sha256")[:16].hex().encode() + b" " + text + b"\n"

    def say(self, text):
        self.to_board += self.tagged(text)

    @property
    def frames(self):
        return self.from_board.split(b"\n", 2)[2]


class Board:
    state, address = 1, "127.0.0.1:7325"

    def __init__(self):
        self.clock, self.waiting, self.typed, self.console = TickClock(), [], [], b""
        self.link = runtime.load("s2s.wifi").WifiLink(self, self, KEY, self.clock)

    def accept(self):
        return self.waiting.pop(0) if self.waiting else None

    def read(self):
        return self.typed.pop(0) if self.typed else -1

    def write(self, buffer, start, stop):
        self.console += buffer[start:stop]
        return stop - start

    def run(self, seconds=0.5):
        """Return what reached the firmware's commands."""
        heard = b""
        for _ in range(round(seconds * 8)):
            self.clock.now_s += 0.125
            heard += bytes(iter(self.link.read, -1))
        return heard

    def call(self, hello=True, **identity):
        self.waiting.append(caller := Caller(**identity))
        self.run(0.125)
        if hello:
            caller.say(b"hello " + caller.host_id + b" " + b"0" * 32)
            self.run()
        return caller


def welcomed(caller):
    return b"\n#s2s1 welcome " in caller.from_board and not caller.closed


def test_only_a_tagged_line_becomes_a_command():
    board = Board()
    host = board.call()
    host.say(COMMAND)
    assert board.run() == COMMAND + b"\n"
    host.to_board += COMMAND + b"\n"
    assert board.run() == b""
    assert host.closed


def test_a_line_counts_once_and_in_its_place():
    for order, obeyed in (((0, 0), 1), ((1,), 0), ((0, 1), 2)):
        board = Board()
        host = board.call()
        lines = [host.tagged(COMMAND), host.tagged(COMMAND)]
        host.to_board += b"".join(lines[at] for at in order)
        assert board.run() == obeyed * (COMMAND + b"\n")
        assert host.closed == (obeyed < 2)


@settings(max_examples=60)
@given(st.integers(0, 32 + len(COMMAND)), st.integers(1, 255))
def test_no_altered_line_is_obeyed(at, change):
    board = Board()
    host = board.call()
    line = bytearray(host.tagged(COMMAND))
    line[at] ^= change
    host.to_board += line
    assert board.run() == b""


@settings(max_examples=40)
@given(st.lists(st.binary(max_size=300), min_size=1, max_size=5))
def test_strangers_get_a_greeting_and_nothing_else(talk):
    board = Board()
    host, strangers = board.call(), []
    for data in talk:
        strangers.append(board.call(hello=False))
        strangers[-1].to_board = data
    host.say(COMMAND)
    assert board.run(4) == COMMAND + b"\n"
    assert board.link.write(b"\0frame\0", 0, 7) == 7
    assert host.frames == b"\0frame\0"
    assert all(one.closed and one.from_board.count(b"\n") == 1 for one in strangers)


def test_a_host_gets_in_while_strangers_keep_calling():
    board, host = Board(), Caller()
    board.waiting += [Caller(), Caller(), host, *(Caller() for _ in range(20))]
    board.run(0.375)
    board.run(0.125)
    host.say(b"hello " + host.host_id + b" " + b"0" * 32)
    board.run(2)
    assert welcomed(host)


def test_only_the_same_host_replaces_a_connection_until_that_falls_silent():
    board = Board()
    first = board.call()
    assert not welcomed(board.call(key=bytes(32)))
    assert b"#s2s1 busy " in board.call(host_id=b"b" * 16).from_board
    assert welcomed(first)
    second = board.call()
    assert first.closed and welcomed(second)
    board.run(9)
    assert welcomed(second)
    board.run(1.5)
    assert second.closed and welcomed(board.call(host_id=b"b" * 16))


@pytest.mark.parametrize("ending", [b"#s2s1 close 00\n", b"#s2s1 network\n", None])
def test_a_take_on_the_cable_keeps_the_board_until_it_ends(ending):
    board = Board()
    board.typed += b"#s2s1 challenge 00\n"
    board.run()
    assert b"#s2s1 busy " in board.call().from_board
    board.typed += ending or b""
    board.run(0.5 if ending else 12)
    assert welcomed(board.call())


def test_no_more_is_in_flight_than_lwip_can_hold():
    board, frame = Board(), b"\0" + b"x" * 9000
    host = board.call()
    assert [board.link.write(frame, 720 * n, len(frame)) for n in range(5)] == [720, 720, 720, 720, 0]
    host.say(b"received 1500")
    board.run()
    assert [board.link.write(frame, 720 * n, len(frame)) for n in (4, 5, 6)] == [720, 720, 0]


def test_a_new_host_gets_no_tail_of_a_frame():
    board, frame = Board(), b"\0frame\0"
    board.link.write(frame, 0, 3)
    host = board.call()
    for start in (3, 0):
        board.link.write(frame, start, len(frame))
    assert (board.console, host.frames) == (frame[:3], frame)
