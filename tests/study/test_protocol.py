"""Protocol files, and the prompts that follow from one."""

from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from s2s_host._stream.prompter import Prompter
from s2s_host._stream.protocol import Gesture, Protocol, load_protocol

GOLDEN = Path(__file__).parents[1] / "golden" / "protocol-v1.toml"
SHORT = 'version = 1\nrepetitions = 2\nhold_s = 2\nrest_s = 1\ngestures = ["a", "b"]\n'


def test_the_golden_protocol_keeps_its_meaning_order_and_digest():
    protocol = load_protocol(GOLDEN)
    gestures = (Gesture("fist"), Gesture("open", "spread your fingers", 2.5))
    assert protocol == Protocol(gestures, 2, 2, 1.5, "two grips", 0.5, 1, 3)
    assert [one.gesture.label for one in protocol.order()] == ["fist", "open", "fist", "open"]
    digest = "1b7fb8bb56c802c2d618df7e53f1e852528e12dc6710e0ed778db31ab054cd92"
    assert protocol.metadata() == {"protocol": "two grips", "protocol_sha256": digest}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_how_it_was_saved_does_not_matter(tmp_path, encoding):
    text = GOLDEN.read_text("utf-8").replace("hold_s = 2\n", "hold_s = 2.0 # seconds\n")
    (tmp_path / "p.toml").write_text(text, encoding, newline="\r\n")
    assert load_protocol(tmp_path / "p.toml").metadata() == load_protocol(GOLDEN).metadata()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 1", "version = 2", "version"),
        ("rest_s", "rest", "rest"),
        ("repetitions = 2", "repetitions = 0", "repetitions.*1 to 100"),
        ("hold_s = 2", "hold_s = nan", "hold_s"),
        ("hold_s = 2", "hold_s = 0.6", "longer than reaction_s"),
        ('"b"', '"a"', "'a' 2 times"),
        ('"b"', '" "', "not all spaces"),
        ('"a", "b"', "", "1 to 100 gestures"),
        ('"b"', '"a "', "'a' 2 times"),
        ('"b"', "3", r"gestures\[1\] must be a label in quotes"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, cause):
    (tmp_path / "p.toml").write_text(SHORT.replace(old, new))
    with pytest.raises(ValueError, match=rf"p\.toml.*{cause}"):
        load_protocol(tmp_path / "p.toml")


def test_each_shuffled_round_holds_every_gesture():
    order = Protocol(tuple(map(Gesture, "abcde")), 4, 1, 1, shuffle_seed=0).order()
    rounds = ["".join(one.gesture.label for one in order if one.number == n) for n in range(1, 5)]
    assert [sorted(one) for one in rounds] == [list("abcde")] * 4 and len(set(rounds)) > 1


def test_the_countdown():
    prompter, seen = Prompter(Protocol((Gesture("fist"),), 1, 2, 2)), []
    for now_s in range(6):
        prompter.advance(now_s, streaming=now_s > 0)
        seen.append((prompter.prompt(now_s).phase, prompter.prompt(now_s).seconds_left))
    assert seen == [("waiting", 0), ("rest", 2), ("rest", 1), ("hold", 2), ("hold", 1), ("judging", 0)]
    assert [(one.start_s, one.stop_s) for one in prompter.unsettled] == [(3.5, 5)]


@settings(max_examples=40)
@given(st.integers(0, 3), st.randoms(use_true_random=True))
def test_each_repetition_is_kept_once_or_uses_up_its_retries(retries, rng):
    prompter, now_s = Prompter(Protocol(tuple(map(Gesture, "abc")), 2, 1, 1, retries=retries)), 0
    while prompter.phase != "finished":
        now_s += 0.5
        assert now_s < 1000
        prompter.advance(now_s, streaming=rng.random() < 0.8)
        if prompter.unsettled and rng.random() < 0.3:
            prompter.settle(prompter.unsettled[0], rng.choice(["kept", "rejected", "lost"]))
    tries = Counter(one.repetition for one in prompter.attempts)
    kept = Counter(one.repetition for one in prompter.attempts if one.outcome == "kept")
    assert len(tries) == 6 and max(tries.values()) <= retries + 1
    assert all(kept[one] == 1 or (kept[one], tries[one]) == (0, retries + 1) for one in tries)
    assert prompter.to_json()["given_up"] == 6 - len(kept)
