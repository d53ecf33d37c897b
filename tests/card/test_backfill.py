"""Fetching missed windows: the real App and the real take, over a line that a test interferes with."""

import random
from dataclasses import replace

import numpy as np
import pytest

from s2s_host._core.provenance import Status
from s2s_host._io.request import Overrides
from s2s_host._io.signed import read_signed
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.body import simulate
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.card import FETCHED
from s2s_host._stream.frames import Kind
from s2s_host._stream.judging import reference_checker
from s2s_host._stream.recording import read_records
from support.stream import (
    PUBLIC_KEY,
    SECRET,
    Session,
    codes,
    counts,
    flip,
    on_window,
    sequence_of,
    verify_frames,
    wearable,
    windows,
)


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card").mkdir()
    return tmp_path / "card"


@pytest.fixture
def session(tmp_path):
    return Session(tmp_path / "take.s2s")


def losing(*numbers):
    """Each is lost as often as it is listed."""
    left = list(numbers)

    def line(frame):
        if sequence_of(frame) not in left:
            return [frame]
        left.remove(sequence_of(frame))
        return []

    return line


def run(session, board, line):
    session.stream(board, line).take.request_close()
    for _ in range(60):
        session.exchange(board, line)
    return session.finish()


@pytest.mark.parametrize("lost", [(2,), (2, 3, 4), (1, 3, 5), (6, 7), (3, 3, 4, 4, 4)])
def test_a_take_is_whole_and_in_order_whatever_was_lost(session, card, lost):
    summary = run(session, wearable(8, card=card), losing(*lost))
    assert summary.ok and not summary.logged and counts(summary) == {"verified": 8}
    assert [event.sequence for event in session.windows] == list(range(8))
    assert {event.sequence for event in session.windows if event.fetched} == set(lost)
    assert summary.fetched == len(set(lost))


@pytest.mark.parametrize("seed", range(5))
def test_a_line_that_loses_a_fifth_of_all_frames_costs_nothing(session, card, seed):
    rng = random.Random(seed)

    def line(frame):
        return [] if session.windows and rng.random() < 0.2 else [frame]

    assert counts(run(session, wearable(20, card=card), line)) == {"verified": 20}


def test_what_was_fetched_at_the_end_is_inside_the_seal(session, card, tmp_path):
    assert run(session, wearable(6, card=card), losing(4, 5)).ok
    records = list(read_records(session.path))
    edited = [record for record in records if record != FETCHED]
    assert len(edited) == len(records) - 2
    assert codes(verify_frames(tmp_path / "edited.s2s", edited)) == {"edited"}


def test_a_window_that_never_comes_is_given_up_and_missing(session, card):
    summary = run(session, wearable(8, card=card), losing(*[3] * 99, 4))
    assert summary.closed and counts(summary) == {"verified": 6, "unchecked": 1, "missing": 1}
    assert session.take.backfill.news[-1] == "cannot fetch window 3: the board does not send them"


def test_a_window_that_the_board_dropped_is_not_on_its_card(session, card):
    source = [None if number == 3 else window for number, window in enumerate(windows(6))]
    assert counts(run(session, wearable(source, card=card), losing()))["missing"] == 1
    assert session.take.backfill.news[-1] == "cannot fetch window 3: they are not on the card"


def test_a_window_altered_on_the_card_is_not_accepted(session, card):
    first = losing(3)

    def line(frame):
        return [flip(one, 500) if sequence_of(one) == 3 else one for one in first(frame)]

    summary = run(session, wearable(6, card=card), line)
    assert not summary.ok and summary.windows["altered"]
    assert not any(event.status.accepted for event in session.windows if event.sequence == 3)


def test_a_replay_is_still_a_replay(session, card):
    summary = run(session, wearable(6, card=card), on_window(3, lambda frame: [frame, frame]))
    assert counts(summary) == {"verified": 6, "replayed": 1}


def test_a_board_without_a_card_is_never_asked(session):
    assert counts(run(session, wearable(6), losing(2)))["missing"] == 1
    assert b"#s2s1 card" not in session.sent


def test_a_take_that_is_abandoned_keeps_the_windows_that_it_held(session, card):
    board, line = wearable(6, card=card), losing(*[2] * 99)
    summary = session.stream(
        board, lambda frame: [] if frame.kind == Kind.CARD_DONE else line(frame)
    ).finish()
    assert [event.sequence for event in session.windows] == [0, 1, 3, 4, 5]
    assert codes(summary) == {"missing", "not-closed"}


def test_a_restart_during_a_dropout_gives_both_boots(session, card):
    session.stream(wearable(6, card=card), losing(3, 4, 5))
    restarted = wearable(10, card=card, boot_count=2)
    for _ in range(7):
        restarted.read()
    summary = run(session, restarted, losing())
    assert summary.ok and not summary.logged and summary.streams == 2
    assert [event.sequence for event in session.windows] == [*range(6), *range(10)]
    assert [event.status for event in session.windows[6:13]] == [Status.LOGGED] * 7
    assert session.windows[-1].status is Status.VERIFIED


@pytest.mark.slow
def test_a_long_dropout_leaves_the_take_dated_and_its_clock_sound(tmp_path, card):
    signals = replace(simulate(4, seed=1), emg=None)
    setup = setup_for(signals)
    source = list(board_windows(signals, setup))[:1] * 32
    source = [replace(window, start_us=2_560_000 * number) for number, window in enumerate(source)]
    board = Wearable(source, setup, SECRET, fast=True, card=card)
    session = Session(tmp_path / "take.s2s", checker=reference_checker)
    for number in range(32):
        session._now_ns += 1_560_000_000  # and `exchange` adds a second
        if 3 <= number < 29:
            session._now_ns += 10**9
            board.read()
        else:
            session.exchange(board)
    assert session.close(board).fetched == 26
    spans = read_signed("take", session.path, Overrides(keys=(PUBLIC_KEY,))).provenance.windows
    assert np.diff([span.utc_s for span in spans], axis=0) == pytest.approx(2.56, abs=0.01)
