"""What can happen between a board and a listening host."""

import numpy as np
import pytest

from s2s_host._core.provenance import Code, Status
from s2s_host._stream.events import Notice
from s2s_host._stream.frames import MAX_FRAME_BYTES, Frame, Kind
from s2s_host._stream.verifier import MAX_HELD_WINDOWS, MAX_STREAMS
from support.fake_laws import FakeLaws
from support.stream import (
    ED25519,
    HMAC,
    OTHER_SECRET,
    Session,
    codes,
    counts,
    flip,
    key,
    on_window,
    record,
    resign,
    sequence_of,
    trusting,
    wearable,
    windows,
)


def message(summary, code):
    return next(problem.message for problem in summary.problems if problem.code == code)


@pytest.mark.parametrize("algorithm", [ED25519, HMAC])
def test_a_normal_take_is_ok_and_gives_back_what_was_sampled(session, algorithm):
    summary = session.run(wearable(3, algorithm=algorithm))
    assert summary.ok
    assert counts(summary) == {"verified": 3}
    assert summary.tiers["GOLD"] == 3
    for event, sent in zip(session.windows, windows(3), strict=True):
        np.testing.assert_equal(vars(event.window), vars(sent))
        assert event.authentic and event.key_name == "arm"
        assert event.signed.measurements == (sent.imu[0, 0], sent.imu[-1, -1], -5)
        assert event.signed_after_utc_ms * 10**6 <= event.received.utc_ns
    assert set(session.sent) <= {0x0A, *range(0x20, 0x7F)}


def test_a_take_can_end_while_the_board_streams_on(session, tmp_path):
    board = wearable(30)
    for _ in range(3):
        session.exchange(board)
    assert counts(session.close(board)) == {"verified": 3}
    assert Session(tmp_path / "next.s2s").run(board).ok


def test_a_late_join_holds_windows_until_the_header_and_the_challenge(session):
    board = wearable(8)
    board.read()
    session.receive(board.read()[-300:])
    session.receive(board.read())  # a window, with no header before it
    assert not session.windows
    summary = session.run(board)
    assert summary.ok
    assert counts(summary) == {"unchecked": 1, "verified": 5}


def test_windows_without_a_header_are_held_only_so_long(session):
    session.stream(wearable(12), lambda frame: [] if frame.kind == Kind.HEADER else [frame])
    assert [event.status for event in session.windows] == [Status.NO_HEADER] * (12 - MAX_HELD_WINDOWS)
    assert counts(session.finish()) == {"untrusted": 12}


def test_boot_text_and_a_reboot_are_no_failure(session):
    text = b"ets Jun  8 2016\r\nrst:0x1 (POWERON_RESET)\r\n\xff\xfe"
    session.receive(text)
    session.stream(wearable(3))
    session.receive(text)
    summary = session.run(wearable(3, boot_count=2))
    assert summary.ok
    assert (summary.streams, summary.skipped_bytes, summary.damaged_frames) == (2, 2 * len(text), 0)
    assert counts(summary) == {"verified": 6}


@pytest.mark.parametrize(
    ("change", "expected", "words"),
    [
        (lambda f: [], {"missing": 1, "unchecked": 1, "verified": 4}, "window 2 is missing: dropped"),
        (
            lambda f: [f.encode()[:500] + f.encode()[501:]],
            {"missing": 1, "unchecked": 1, "verified": 4},
            "line",
        ),
        (lambda f: [flip(f, 500)], {"altered": 1, "unchecked": 1, "verified": 4}, "changed after"),
        (lambda f: [f, f], {"replayed": 1, "verified": 6}, "received before"),
    ],
)
def test_what_befell_one_window_is_told_apart(session, change, expected, words):
    summary = session.run(wearable(), on_window(2, change))
    assert not summary.ok
    assert counts(summary) == expected
    [problem] = summary.problems
    assert words in problem.message


@pytest.mark.parametrize("late", [0, 2])
def test_a_late_window_is_reordered_and_not_missing(session, late):
    kept = []

    def line(frame):
        if sequence_of(frame) == late:
            kept.append(frame)
            return []
        return [frame, *kept] if sequence_of(frame) == late + 2 else [frame]

    summary = session.run(wearable(), line)
    assert codes(summary) == {"reordered"}
    assert counts(summary) == {"reordered": 1, "unchecked": 1, "verified": 4}


@pytest.mark.parametrize(("number", "words"), [(0, "start of the take"), (5, "end of the take")])
def test_the_closing_frame_shows_a_lost_head_or_tail(session, number, words):
    summary = session.run(wearable(), on_window(number, lambda frame: []))
    assert summary.windows["missing"] == 1
    assert words in message(summary, "missing")


def test_a_window_dropped_on_the_board_is_missing_and_clears_the_laws_memory(session):
    source = windows(4)
    source[2] = None
    assert counts(session.run(wearable(source))) == {"missing": 1, "verified": 3}


@pytest.mark.parametrize("algorithm", [ED25519, HMAC])
def test_every_byte_of_a_windows_fields_is_signed(session, algorithm):
    places = [*range(2, 130), 900, 1700, -70, -33, -1]
    line = on_window(1, lambda frame: [*(flip(frame, at) for at in places), frame])
    summary = session.run(wearable(3, algorithm=algorithm), line)
    assert counts(summary) == {"altered": len(places), "verified": 3}


@pytest.mark.parametrize("kind", [Kind.HEADER, Kind.CLOSING])
def test_every_byte_of_the_other_frames_is_signed(tmp_path, kind):
    sample = next(f for f in record(tmp_path / "sample", wearable(1)) if f.kind == kind)
    step = 7 if kind == Kind.HEADER else 3
    for at in range(0, len(sample.payload), step):
        line = lambda frame, at=at: [flip(frame, at) if frame.kind == kind else frame]  # noqa: E731
        assert not Session(tmp_path / str(at)).run(wearable(1), line).ok, at


@pytest.mark.parametrize(
    ("enrolled", "algorithm", "code"),
    [
        (key(OTHER_SECRET, ED25519), ED25519, "untrusted"),
        (key(OTHER_SECRET), HMAC, "untrusted"),
        (key(revoked=True), HMAC, "revoked"),
    ],
)
def test_an_unknown_or_revoked_key_earns_nothing_but_its_samples_can_be_read(
    tmp_path, enrolled, algorithm, code
):
    session = Session(tmp_path / "take", trusting(enrolled))
    summary = session.run(wearable(2, algorithm=algorithm))
    assert summary.closed and not summary.ok
    assert counts(summary) == {"untrusted": 2}
    assert code in codes(summary)
    assert all(event.window is not None and not event.authentic for event in session.windows)


def test_an_impostor_that_claims_an_enrolled_key_has_the_wrong_key(session):
    summary = session.run(wearable(2), lambda frame: [resign(frame, secret=OTHER_SECRET)])
    assert counts(summary) == {"untrusted": 2}
    assert "wrong-key" in codes(summary)


def test_a_public_key_cannot_be_used_as_an_hmac_secret(tmp_path):
    public = key(algorithm=ED25519)
    summary = Session(tmp_path / "take", lambda identity: public).run(wearable(2, public.material, HMAC))
    assert counts(summary) == {"untrusted": 2}
    assert "enrolled for ed25519" in message(summary, "wrong-key")


def test_a_correctly_signed_wrong_score_disagrees(session):
    laws = FakeLaws()
    laws.score = 100
    summary = session.run(wearable(2, laws=laws))
    assert not summary.ok
    assert counts(summary) == {"disagreeing": 2}


def test_a_signed_window_of_the_wrong_length_disagrees(session):
    summary = session.run(wearable(2), on_window(1, lambda frame: [resign(frame, lambda b: b[:-2])]))
    assert counts(summary) == {"disagreeing": 1, "verified": 1}


def test_unknown_laws_fail(session):
    assert codes(session.run(wearable(2, laws_version=77))) == {"unknown-laws"}


def test_an_unknown_frame_version_is_named(session):
    session.receive(Frame(b"\x02\x01\x01 later"))
    assert "version 2" in message(session.run(wearable(1)), "unknown-version")


def test_a_recording_played_onto_the_line_is_not_live(session, tmp_path):
    session.take.commands()
    session.receive(*record(tmp_path / "old", wearable()))  # with the challenges that it answers
    summary = session.finish()
    assert counts(summary) == {"replayed": 6}
    assert codes(summary) == {"not-live", "not-closed"}


def test_old_windows_of_the_same_boot_do_not_borrow_its_liveness(session):
    board = wearable(12)
    old = board.read()
    for _ in range(8):
        board.read()
    session.receive(old)
    summary = session.run(board)
    assert counts(summary) == {"replayed": 1, "unchecked": 1, "verified": 2}


@pytest.mark.parametrize("flood", [0, 2 * MAX_STREAMS])
def test_the_stream_before_a_reboot_cannot_be_played_again(session, flood):
    earlier = []
    session.stream(wearable(2), lambda frame: earlier.append(frame) or [frame])
    board = wearable(2, boot_count=2)
    session.stream(board)
    for number in range(flood):
        session.receive(wearable(0, bytes([number + 1]) * 32).read())
    session.receive(*earlier)
    assert counts(session.close(board)) == {"replayed": 2, "verified": 4}


def test_a_take_holds_one_key(session):
    session.stream(wearable(1))
    assert codes(session.run(wearable(1, algorithm=ED25519, boot_count=2))) == {"key-changed"}


def test_a_replayed_header_cannot_put_another_keys_name_on_a_take(session):
    session.receive(wearable(0, algorithm=ED25519).read())
    assert codes(session.run(wearable(2))) == {"key-changed"}


def test_an_oversized_frame_costs_no_window(session):
    session.receive(b"\x81" * (MAX_FRAME_BYTES + 5), b"\x81" * 10)
    summary = session.run(wearable(2))
    assert summary.ok
    assert (summary.damaged_frames, summary.skipped_bytes) == (1, MAX_FRAME_BYTES + 15)


def test_a_take_without_windows_is_not_ok_and_quotes_the_board_safely(session):
    session.receive(Frame.unsigned(Kind.STATUS, b"no key\x1b[2J"))
    assert Notice(Code.BOARD_STATUS, "the board says: no key?[2J") in session.events
    summary = session.run(wearable(0))
    assert summary.closed and not summary.ok
    assert "no key" in message(summary, "empty")


def test_in_real_time_windows_come_when_they_are_due(session):
    now = [0.0]
    board = wearable(2, fast=False, monotonic=lambda: now[0])
    for now[0], expected in ((0, 0), (2.5, 0), (2.6, 1), (5.1, 1), (5.2, 2)):
        session.exchange(board)
        assert len(session.windows) == expected
    assert session.close(board).ok
