"""The running state that version 2 of the laws signs, on the real firmware and through the real verifier."""

from dataclasses import asdict, replace

import pytest

from s2s_host._laws import grading
from s2s_host._laws.agreement import Rejudge, as_signed
from s2s_host._laws.versions import laws_of
from s2s_host._sim import runtime
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._stream.judging import reference_checker
from support.auditing import arm
from support.stream import Session, on_window, wearable

LAWS = laws_of(2)
SIGNALS = arm(15.4, emg_channels=1)
SETUP = setup_for(SIGNALS)
WINDOWS = list(board_windows(SIGNALS, SETUP))[:6]


class Forgetful:
    """The firmware's laws on a board that drops its state before its fourth window."""

    def __init__(self):
        self._laws = runtime.load("s2s.laws").Laws(runtime.load("s2s.window").Setup(**asdict(SETUP)))
        self.forget, self._judged = self._laws.forget, 0

    def judge(self, window, pause):
        if self._judged == 3:
            self.forget()
        self._judged += 1
        return self._laws.judge(window, pause)


def received(folder, windows=WINDOWS, line=lambda frame: [frame], laws=None):
    session = Session(folder / "take.s2s", checker=reference_checker)
    session.run(wearable(windows, setup=SETUP, laws=laws, laws_version=2), line)
    return session.windows


def statuses(events):
    return {event.sequence: event.status for event in events if event.status != "verified"}


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    events = received(tmp_path_factory.mktemp("honest"))
    assert (len(events), statuses(events)) == (6, {})
    return [event.signed for event in events]


def forged(signed, name, value):
    """With one measurement replaced, and the tier and score that then follow."""
    values = dict(zip(LAWS.measurements, signed.measurements, strict=True)) | {name: value}
    tier, score, domain, outcomes = as_signed(grading.judge(LAWS, values, SETUP.segment))
    changes = {"tier": tier, "score": score, "domain": domain, "outcomes": outcomes}
    return replace(signed, measurements=tuple(values.values()), **changes)


def checked(verdicts):
    """The statuses, for a host that receives just these windows, by their numbers."""
    host = Rejudge(LAWS, SETUP)
    return [host.check(number, WINDOWS[number], signed).status for number, signed in verdicts.items()]


def test_a_late_join_costs_one_unchecked_window(honest):
    assert checked({n: honest[n] for n in (3, 4, 5)}) == ["unchecked", "verified", "verified"]


def test_a_lost_frame_costs_one_unchecked_window(tmp_path):
    assert statuses(received(tmp_path, line=on_window(2, lambda frame: []))) == {3: "unchecked"}


def test_a_board_starts_afresh_after_a_window_that_it_dropped(tmp_path):
    events = received(tmp_path, [*WINDOWS[:2], None, *WINDOWS[3:]])
    assert ([event.signed.memory for event in events], statuses(events)) == ([0, 1, 0, 1, 1], {})


def test_a_board_may_not_drop_its_state_between_consecutive_windows(tmp_path):
    events = received(tmp_path, laws=Forgetful())
    assert statuses(events) == {3: "disagreeing"}
    assert "dropped the state" in events[3].reason


@pytest.mark.parametrize("name", LAWS.carried)
def test_a_state_that_does_not_follow_disagrees(honest, name):
    value = honest[3].measurements[LAWS.measurements.index(name)]
    lie = forged(honest[3], name, value + abs(value) // 2 + 5000)
    assert checked({2: honest[2], 3: lie}) == ["unchecked", "disagreeing"]


@pytest.mark.parametrize("value", [-(2**31), -1, 2**31 - 1])
def test_no_signed_number_stops_the_verifier(honest, value):
    """A host that joins late must take the state on trust, and goes on to reckon with it."""
    for place in range(len(LAWS.measurements)):
        numbers = list(honest[2].measurements)
        numbers[place] = value
        first, _ = checked({2: replace(honest[2], measurements=tuple(numbers)), 3: honest[3]})
        assert first in ("unchecked", "disagreeing")
