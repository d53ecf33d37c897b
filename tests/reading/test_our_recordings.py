from dataclasses import replace

import numpy as np
import pytest

from s2s_host import load
from s2s_host._core.signals import LOST
from s2s_host._sim.board import board_windows, setup_for, to_signals
from s2s_host._sim.body import simulate
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.judging import reference_checker
from support.stream import PUBLIC_KEY, SECRET, Session, flip, on_window

KEY = PUBLIC_KEY.hex()
SIGNALS = simulate(8, seed=1)
SETUP = setup_for(SIGNALS)
WINDOWS = list(board_windows(SIGNALS, SETUP))


def board(windows=WINDOWS, **options):
    return Wearable(windows, SETUP, SECRET, fast=True, **options)


def record(path, wearable, line=lambda frame: [frame]):
    Session(path, checker=reference_checker).run(wearable, line)
    return path


def accel_of(*numbers):
    return np.concatenate([to_signals(WINDOWS[number], SETUP).accel for number in numbers])


@pytest.mark.filterwarnings("error")
def test_a_verified_recording_loads_in_si_without_its_lost_rows(tmp_path):
    imu = WINDOWS[1].imu.copy()
    imu[10:13] = LOST
    path = record(
        tmp_path / "a.s2s", board([WINDOWS[0], replace(WINDOWS[1], imu=imu, imu_lost=3), WINDOWS[2]])
    )
    recording, kept = load(path, keys=KEY), np.delete(np.arange(768), [266, 267, 268])
    stamps = recording.imu_raw["timestamps_ns"]
    assert (recording.verified, recording.segment) == (True, "forearm")
    np.testing.assert_allclose(recording.imu_raw["accel"], accel_of(0, 1, 2)[kept])
    np.testing.assert_allclose(stamps - stamps[0], kept * 1e7, atol=1000)
    assert recording.emg_raw["channels"].shape == (1, 7680)


def test_an_unknown_key_is_said_aloud(tmp_path):
    with pytest.warns(UserWarning, match="NOT verified.*not enrolled"):
        assert load(record(tmp_path / "a.s2s", board())).verified is False


@pytest.mark.parametrize(
    ("change", "message", "left"),
    [
        (lambda frame: [flip(frame, 500)], "changed after it was signed", (0, 2)),
        (lambda frame: [frame, frame], "received before", (0, 1, 2)),
    ],
)
def test_an_altered_or_repeated_window_is_left_out_and_said_aloud(tmp_path, change, message, left):
    with pytest.warns(UserWarning, match=message):
        recording = load(record(tmp_path / "a.s2s", board(), on_window(1, change)), keys=[KEY])
    assert recording.verified is False
    np.testing.assert_allclose(recording.imu_raw["accel"], accel_of(*left))


def test_boots_follow_one_another_on_one_timeline(tmp_path):
    session, second = Session(tmp_path / "a.s2s", checker=reference_checker), board(boot_count=9)
    session.stream(board(boot_count=8))
    session.run(second)
    recording = load(tmp_path / "a.s2s", keys=KEY)
    np.testing.assert_allclose(recording.imu_raw["accel"], accel_of(0, 1, 2, 0, 1, 2))
    assert (np.diff(recording.imu_raw["timestamps_ns"]) > 0).all()
    assert "2 boots" in str(recording)
