"""The verifier's rules one at a time, on frames in an order that a test scripts."""

import struct

import pytest

from s2s_host._stream.events import Notice, StreamStarted, WindowChecked
from s2s_host._stream.frames import Deframer, Frame, Kind
from s2s_host._stream.messages import HostTime, Member, make_challenge, split_signed
from s2s_host._stream.verifier import MAX_STREAMS, Seal, Verifier
from support.stream import (
    ED25519,
    HMAC,
    OTHER_SECRET,
    PUBLIC_KEY,
    SECRET,
    TRUST,
    FakeRejudge,
    codes,
    counts,
    flip,
    resign,
    wearable,
)

SENT_MS = 1_800_000_000_000
SENT = make_challenge(b"thistake", b"nonce--1", SENT_MS * 10**6)
NEVER_SENT = make_challenge(b"thistake", b"nonce--2", SENT_MS * 10**6)
OF_ANOTHER_TAKE = make_challenge(b"thattake", b"nonce--3", SENT_MS * 10**6)
NO_CHALLENGE = bytes(24)


class Board:
    """One boot, which signs any window or closing frame that it is asked for."""

    def __init__(self, secret=SECRET, algorithm=HMAC, **options):
        board = wearable(2, secret, algorithm, **options)
        frames = Deframer().feed(board.read() + board.read())
        self.header, self._secret = frames[0], secret
        self._windows = [frame for frame in frames if frame.kind == Kind.WINDOW]

    def window(self, sequence, challenge=SENT, remembers=False):
        fields = challenge + struct.pack("<I", sequence)
        return resign(self._windows[remembers], lambda body: body[:35] + fields + body[63:], self._secret)

    def windows(self, *sequences, challenge=SENT):
        return [self.window(sequence, challenge) for sequence in sequences]

    def closing(self, seal, first, last, challenge=SENT):
        start = bytes((1, Kind.CLOSING, self.header.payload[2]))
        body = split_signed(self.header).digest + challenge + seal + struct.pack("<ii", first, last)
        return resign(self.header, lambda _: start + body, self._secret)


class Host:
    """Has sent one challenge."""

    def __init__(self):
        self.verifier, self.events = Verifier(TRUST, FakeRejudge), []
        self.feed(Frame.unsigned(Kind.CHALLENGE, SENT))

    def feed(self, *frames):
        for frame in frames:
            self.events += self.verifier.feed(frame)

    def request_close(self):
        seal = self.verifier.seal.digest()
        self.feed(Frame.unsigned(Kind.CLOSE_REQUEST, seal))
        return seal

    def close(self, board, first, last, challenge=SENT):
        self.feed(board.closing(self.request_close(), first, last, challenge))
        return self.finish()

    def finish(self):
        self.events += self.verifier.finish()
        return self.verifier.summary()

    def of_type(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def statuses(self):
        return [(event.sequence, event.status) for event in self.of_type(WindowChecked)]

    @property
    def notices(self):
        return [event.code for event in self.of_type(Notice)]


@pytest.fixture
def host():
    return Host()


@pytest.fixture(scope="module")
def board():
    return Board(boot_count=5)


@pytest.fixture(scope="module")
def stranger():
    return Board(OTHER_SECRET, ED25519, boot_count=9)


def flood():
    """Enough headers of unknown boards to displace every other stream."""
    return [Board(bytes([number + 1]) * 32).header for number in range(MAX_STREAMS)]


def test_a_scripted_take_is_ok(host, board):
    host.feed(board.header, *board.windows(0, 1))
    assert host.close(board, 0, 1).ok
    assert host.statuses == [(0, "verified"), (1, "verified")]


def test_four_windows_before_the_first_answer_are_excused_and_a_fifth_is_not(host, board):
    host.feed(board.header, *board.windows(0, 1, 2, 3, 4, challenge=NO_CHALLENGE), board.window(5))
    assert host.statuses == [(0, "not-live"), *((n, "verified") for n in range(1, 6))]
    # Only a window that signs the challenge is known to be newer than it.
    assert [event.signed_after_utc_ms for event in host.of_type(WindowChecked)] == [None] * 5 + [SENT_MS]
    assert counts(host.close(board, 0, 5)) == {"replayed": 1, "verified": 5}  # and it is not missing too


@pytest.mark.parametrize(
    ("sequence", "challenge", "status"),
    [(6, NO_CHALLENGE, "reordered"), (5, NO_CHALLENGE, "not-live"), (5, SENT, "reordered")],
)
def test_an_earlier_window_that_comes_late_must_answer_or_be_recent(host, board, sequence, challenge, status):
    host.feed(board.header, board.window(10), board.window(sequence, challenge))
    assert host.statuses[-1] == (sequence, status)


def test_the_takes_id_alone_does_not_answer_a_challenge(host, board):
    host.feed(board.header, board.window(0, NEVER_SENT))
    assert codes(host.finish()) == {"not-live", "not-closed"}


def test_a_window_of_another_take_does_not_put_the_rest_out_of_order(host, board):
    host.feed(board.header, board.window(0), board.window(50, OF_ANOTHER_TAKE), board.window(1))
    assert host.statuses == [(0, "verified"), (50, "not-live"), (1, "verified")]


def test_each_place_in_a_gap_is_filled_once(host, board):
    host.feed(board.header, *board.windows(0, 4, 2, 2, 1, 3, 3))
    late = [(2, "reordered"), (2, "replayed"), (1, "reordered"), (3, "reordered"), (3, "replayed")]
    assert host.statuses[2:] == late
    assert counts(host.close(board, 0, 4)) == {"verified": 2, "reordered": 3, "replayed": 2}


def test_an_altered_window_that_comes_again_whole_does_not_cancel_a_missing_one(host, board):
    host.feed(board.header, board.window(0), flip(board.window(1), 500), *board.windows(3, 1))
    assert counts(host.close(board, 0, 3)) == {"verified": 2, "altered": 1, "reordered": 1, "missing": 1}


def test_a_replayed_window_leaves_the_memory_of_the_laws_alone(host, board):
    host.feed(board.header, *board.windows(0, 1, 0), board.window(2, remembers=True))
    assert host.statuses[-1] == (2, "verified")


def test_a_take_in_which_every_window_was_lost_says_how_many(host, board):
    host.feed(board.header)
    assert counts(host.close(board, 3, 5)) == {"missing": 3}


@pytest.mark.parametrize(("challenge", "missing"), [(SENT, 7), (OF_ANOTHER_TAKE, 0)])
def test_the_first_window_of_an_earlier_take_is_not_missing_from_this_one(host, board, challenge, missing):
    host.feed(board.header, board.window(7, challenge))
    summary = host.close(board, 0, 7, challenge)
    assert (summary.windows["verified"], summary.windows["missing"]) == (1, missing)


@pytest.mark.parametrize(
    ("flash_id", "boot_count", "status"),
    [("simulated", 4, "reordered"), ("simulated", 5, "verified"), ("flashed again", 1, "verified")],
)
def test_an_earlier_boot_cannot_follow_a_later_one(host, board, flash_id, boot_count, status):
    other = Board(flash_id=flash_id, boot_count=boot_count)
    host.feed(board.header, board.window(0), other.header, other.window(0))
    assert host.statuses[-1] == (0, status)
    assert ("reboot" in host.notices) == (status == "verified")


def test_the_stream_before_a_reboot_can_neither_go_on_nor_close_the_take(host, board):
    later = Board(boot_count=6)
    host.feed(board.header, board.window(0), later.header, later.window(0), board.window(1))
    assert host.statuses[-1] == (1, "reordered")
    assert codes(host.close(board, 0, 1)) == {"reordered", "edited"}


def test_a_stranger_that_answers_the_challenge_does_not_displace_the_board(host, board, stranger):
    host.feed(board.header, board.window(0), stranger.header, stranger.window(0), board.window(1))
    assert host.statuses == [(0, "verified"), (0, "untrusted"), (1, "verified")]
    assert [event.trusted for event in host.of_type(StreamStarted)] == [True, False]


def test_a_strangers_public_key_still_shows_an_altered_window(host, stranger):
    host.feed(stranger.header, flip(stranger.window(0), 500))
    assert host.statuses == [(0, "altered")]


def test_a_window_cannot_choose_another_algorithm_than_its_header(host):
    board = Board(algorithm=ED25519)
    as_hmac = resign(board.window(0), lambda body: body[:2] + b"\x02" + body[3:], PUBLIC_KEY)
    host.feed(board.header, as_hmac)
    assert host.statuses == [(0, "altered")]


def test_a_header_with_a_bad_signature_is_reported_and_claims_no_key(host, board):
    host.feed(flip(Board(algorithm=ED25519).header, -1), board.header, board.window(0))
    assert [event.trusted for event in host.of_type(StreamStarted)] == [False, True]
    assert codes(host.close(board, 0, 0)) == {"altered-frame"}


def test_a_closing_frame_with_a_bad_signature_closes_nothing(host, board):
    host.feed(board.header, board.window(0))
    host.feed(flip(board.closing(host.request_close(), 0, 0), -1))
    assert codes(host.finish()) == {"altered-frame", "not-closed"}


@pytest.mark.parametrize(("last", "code"), [(4, "not-closed"), (6, "edited")])
def test_a_closing_frame_for_another_seal_is_an_edit_unless_it_is_older_than_the_take(
    host, board, last, code
):
    host.feed(board.header, board.closing(bytes(32), 5, last), *board.windows(5, 6))
    assert codes(host.finish()) == {code}


def test_a_window_of_another_stream_after_the_request_to_close_is_an_edit(host, board, stranger):
    host.feed(board.header, board.window(0))
    seal = host.request_close()
    host.feed(stranger.window(0), board.closing(seal, 0, 0))
    assert "edited" in codes(host.finish())


def test_a_flood_of_headers_loses_no_waiting_window_in_silence(host, board):
    host.feed(board.header, board.window(0, NO_CHALLENGE), *flood())
    assert host.statuses == [(0, "not-live")]


def test_a_flood_of_headers_does_not_displace_the_live_stream(host, board):
    host.feed(board.header, board.window(0), *flood(), board.window(1))
    assert host.statuses == [(0, "verified"), (1, "verified")]


@pytest.mark.parametrize(
    "record",
    [
        Frame.unsigned(Kind.CHALLENGE, SENT[:-1]),
        Member(bytes(16), 1, 2, HostTime(0, 0), "port").record(),  # which belongs before all others
    ],
)
def test_a_host_record_that_no_host_writes_is_malformed(host, record):
    host.feed(record)
    assert host.notices == ["malformed"]


def test_the_seal_tells_where_one_record_ends():
    apart, joined = Seal(), Seal()
    apart.add(Frame(b"first"))
    apart.add(Frame(b"second"))
    joined.add(Frame(b"firstsecond"))
    assert apart.digest() != joined.digest()
