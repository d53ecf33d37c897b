"""Prompts and marks reach each board's clock, and a repetition that was spoilt is asked for again."""

from dataclasses import replace

import pytest

from s2s_host._core.verdict import Verdict
from s2s_host._stream.frames import Deframer, Kind
from s2s_host._stream.labeller import Labeller
from s2s_host._stream.messages import HostTime
from s2s_host._stream.prompter import Prompt
from s2s_host._stream.protocol import Gesture, Protocol
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from support.stream import SETUP, TRUST, FakeRejudge, sequence_of, wearable, windows

STEP_S = 0.02
# The first window comes at 2.56 s, so with one board the holds are 4.56 to 7.56 s and 9.56 to 12.56 s.
PROTOCOL = Protocol((Gesture("fist"), Gesture("open")), repetitions=1, hold_s=3, rest_s=2, retries=1)
WINDOWS = [
    replace(one, start_us=n * 2_560_000, imu_rate_mhz=SETUP.imu_rate_mhz) for n, one in enumerate(windows(24))
]


class Board:
    """It booted at `boot_s` on the host's clock. `passes` says which of its frames arrive."""

    def __init__(self, boot_s=0.0, rejected=(), passes=lambda frame: True):
        class Rejudge(FakeRejudge):
            def check(self, sequence, window, verdict):
                tier = "UNVERIFIED" if sequence in rejected else "GOLD"
                agreement = super().check(sequence, window, verdict)
                return replace(agreement, verdict=Verdict(tier, 90, "SOCIAL", "forearm", {}))

        self.now_s, self.passes, self.verifier = boot_s, passes, Verifier(TRUST, Rejudge)
        self.boot(1)

    def boot(self, count):
        self.wearable = wearable(WINDOWS, fast=False, monotonic=lambda: self.now_s, boot_count=count)
        self.wearable.open()

    def join(self, labeller):
        def clock():
            return HostTime(0, round(self.now_s * 1e9))

        self.take = Take(self.verifier, None, clock, labels=labeller.add_board())

    def step(self, now_s):
        self.now_s = now_s
        self.wearable.write(self.take.commands())
        for frame in filter(self.passes, Deframer().feed(self.wearable.read())):
            self.take.receive(frame.encode())

    @property
    def labels(self):
        return self.verifier.labels.labels

    @property
    def outcomes(self):
        return [(one.label, one.outcome) for one in self.labels]


def run(labeller, *boards, until_s=55, actions=None):
    """Returns the host's time at which each hold was prompted."""
    prompted_s, phase, actions = [], None, actions or {}
    for board in boards:
        board.join(labeller)
    for step in range(round(until_s / STEP_S)):
        now_s = round(step * STEP_S, 2)
        actions.get(now_s, lambda: None)()
        labeller.advance(now_s)
        if labeller.finished:
            break
        if labeller.prompt and labeller.prompt.phase != phase and (phase := labeller.prompt.phase) == "hold":
            prompted_s.append(now_s)
        for board in boards:
            board.step(now_s)
    for board in boards:
        board.take.request_close()
        board.step(now_s)
        board.take.finish()
        assert board.verifier.closed
    return prompted_s


def test_each_board_gets_the_spans_on_its_own_clock():
    labeller, boards = Labeller("p1", "2", PROTOCOL), {0: Board(0), -1.3: Board(-1.3)}
    prompted_s = run(labeller, *boards.values())
    for boot_s, board in boards.items():
        assert board.take.summary().ok and board.outcomes == [("fist", "kept"), ("open", "kept")]
        assert board.verifier.labels.metadata.items() >= {"subject": "p1", "session": "2"}.items()
        for label, prompt_s in zip(board.labels, prompted_s, strict=True):
            true_us = [1e6 * (prompt_s - boot_s + after_s) for after_s in (0.5, 3)]
            assert [label.start_us, label.stop_us] == pytest.approx(true_us, abs=label.error_us + 1)
            assert label.error_us < 1000


def test_a_repetition_spoilt_on_one_board_is_redone_on_all():
    labeller, boards = Labeller(protocol=PROTOCOL), (Board(), Board(rejected={2}))
    run(labeller, *boards)
    for board in boards:
        assert board.outcomes == [("fist", "rejected"), ("open", "kept"), ("fist", "kept")]
    assert boards[0].labels[0].reason.startswith("board 2: ")
    assert labeller.to_json()["protocol"].items() >= {"complete": True, "done": 2, "redone": 1}.items()


def test_a_bad_window_during_a_rest_spoils_nothing():
    run(Labeller(protocol=replace(PROTOCOL, rest_s=6)), board := Board(rejected={1, 2, 5}))
    assert board.outcomes == [("fist", "kept"), ("open", "kept")]


def test_retries_are_bounded():
    run(labeller := Labeller(protocol=PROTOCOL), board := Board(rejected=range(24)))
    assert sorted(board.outcomes) == [("fist", "rejected")] * 2 + [("open", "rejected")] * 2
    assert labeller.to_json()["protocol"].items() >= {"complete": False, "given_up": 2}.items()


def test_a_dropout_pauses_the_prompts_and_its_repetitions_are_redone():
    labeller, heard = Labeller(protocol=PROTOCOL), []
    labeller.listeners.append(heard.append)
    prompted_s = run(labeller, board := Board(passes=lambda frame: sequence_of(frame) not in range(2, 10)))
    assert [outcome for _, outcome in board.outcomes] == ["lost", "lost", "kept", "kept"]
    assert not [one for one in prompted_s if 12 < one < 28]
    assert [one.phase for one in heard if isinstance(one, Prompt)].count("waiting") == 2


def test_a_restart_spoils_the_hold_and_later_labels_are_on_the_new_clock():
    board = Board()
    prompted_s = run(Labeller(protocol=PROTOCOL), board, actions={6.0: lambda: board.boot(2)})
    assert board.outcomes == [("fist", "lost"), ("open", "kept"), ("fist", "kept")]
    assert board.labels[0].stream != board.labels[2].stream
    assert board.labels[2].start_us / 1e6 == pytest.approx(prompted_s[2] + 0.5 - 6.0, abs=2 * STEP_S)


def test_a_hold_that_is_cut_short_is_no_label():
    run(labeller := Labeller(protocol=PROTOCOL), board := Board(), until_s=11)
    assert board.outcomes == [("fist", "kept"), ("open", "interrupted")]
    assert labeller.to_json()["protocol"]["not_reached"] == 1 and labeller.prompt.phase == "finished"


def test_a_board_that_never_tells_its_time_is_labelled_without_a_bound():
    labeller, board = Labeller(protocol=PROTOCOL), Board(passes=lambda frame: frame.kind != Kind.TIME)
    prompted_s = run(labeller, board)
    assert board.labels[0].start_us / 1e6 == pytest.approx(prompted_s[0] + 0.5, abs=2 * STEP_S)
    assert board.labels[0].error_us is None and labeller.to_json()["label_uncertainty_s"] is None


def test_marks_are_kept_up_to_the_close_and_refused_after_it():
    labeller, board, heard = Labeller(), Board(-1.0), []
    labeller.listeners.append(heard.append)
    actions = {at_s: lambda at_s=at_s: labeller.mark("mark", at_s) for at_s in (0.5, 7.9)}
    run(labeller, board, until_s=8, actions=actions)
    labeller.mark("mark", 8.1)
    assert [one.start_us for one in board.labels] == pytest.approx([1.5e6, 8.9e6], abs=1000)
    assert board.take.summary().ok and labeller.marks == 2 and "too late" in heard[-1].message
