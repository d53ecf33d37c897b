"""Datasets from our own recordings."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import s2s_host
from s2s_host._core.recording import Annotation
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.judging import reference_checker
from support.auditing import arm
from support.labelled import left_out
from support.stream import ED25519, PUBLIC_KEY, SECRET, Session, on_window, resign


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("S2S_HOME", str(tmp_path / "home"))


def test_no_sample_of_a_forged_window_is_used(tmp_path):
    def shaken(covered):
        covered[-300:-200] = bytes(range(100))
        return covered

    setup, path = setup_for(arm(13.0)), tmp_path / "forged.s2s"
    board = Wearable(board_windows(arm(13.0), setup), setup, SECRET, ED25519, fast=True)
    Session(path, checker=reference_checker).run(board, on_window(2, lambda frame: [resign(frame, shaken)]))
    with pytest.raises(ValueError, match="unverified"):
        s2s_host.dataset(path)
    with pytest.warns(UserWarning):
        labelled = replace(s2s_host.load(path, keys=PUBLIC_KEY), annotations=(Annotation(0, 13, "reach"),))
        data = s2s_host.dataset(labelled, min_tier=None)
    assert data.start_s == pytest.approx(1.28 * np.array([0, 1, 2, 6, 7, 8]), abs=1e-3)
    assert set(data.y) == {"reach"} and left_out(data.card, "unverified") == 3


def test_a_take_of_several_boards_is_one_body():
    take = Path(__file__).parents[1] / "golden" / "take-v1-laws1"
    data = s2s_host.dataset(take, window_s=1, include_unverified=True)
    assert len(data.card["recordings"]) == 1 and data.X.shape[2] == 6 * len(list(take.glob("*.s2s")))
    assert len(set(data.channels)) == data.X.shape[2]
