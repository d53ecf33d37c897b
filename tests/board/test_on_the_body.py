"""The LED, the gate and the watchdog, and what a board says when it cannot stream."""

import numpy as np
import pytest

from support.bench import GATE, LED, arm_rows, board_config, run_board

PORTS = ["rp2040", "rp2350", "esp32"]


def imu_only(port="rp2040"):
    return board_config(port, pins=())


def judged(run):
    """Each window's tier, and the time of its last sample."""
    return [(checked.verdict.tier, checked.window.start_us / 1e6 + 2.56) for checked in run.checked]


def lit_share(run, start_s, stop_s):
    times_s, levels = np.array(run.levels(LED)).T
    return levels[np.searchsorted(times_s, np.arange(start_s, stop_s, 0.004)) - 1].mean()


def test_the_gate_closes_on_the_third_rejection_in_a_row_and_the_led_shows_the_tier(tmp_path):
    rows = arm_rows(50)
    fed = rows[run_board(tmp_path, 4, imu_only()).windows[0].imu[0, 0] :]  # from the first one kept
    for first, last in ((2, 3), (6, 9)):
        fed[256 * first + 60 : 256 * last + 200] = fed[256 * first + 60]  # a frozen sensor
    run = run_board(tmp_path, 33, imu_only(), imu_rows=rows)
    tiers, ends_s = zip(*judged(run), strict=True)
    assert [n for n, tier in enumerate(tiers) if tier == "REJECTED"] == [2, 3, 6, 7, 8, 9]
    times_s, levels = zip(*run.levels(GATE), strict=True)
    assert levels == (0, 1, 0, 1, 0)
    assert times_s[0] == 0
    for time_s, window in zip(times_s[1:4], (0, 8, 10), strict=True):
        assert ends_s[window] < time_s < ends_s[window] + 0.5

    shares = {"REJECTED": 8 / 16, "BRONZE": 2 / 16, "SILVER": 12 / 16, "GOLD": 1}
    assert lit_share(run, 0.5, 2.548) == pytest.approx(2 / 16, abs=0.03)
    for tier, end_s in judged(run)[:-1]:
        assert lit_share(run, end_s + 0.5, end_s + 2.548) == pytest.approx(shares[tier], abs=0.04)
    assert run.levels(LED)[-1][1] == 0


def test_the_gate_stays_low_through_a_fault_though_the_window_it_cut_is_accepted(tmp_path):
    actions = [(7.9, "connect_imu", False), (13, "connect_imu", True)]
    run = run_board(tmp_path, 22, imu_only(), imu_rows=arm_rows(40), actions=actions)
    assert run.windows[2].imu_lost and judged(run)[2][0] != "REJECTED"
    times_s, levels = zip(*run.levels(GATE), strict=True)
    assert levels == (0, 1, 0, 1, 0)
    assert 7.9 < times_s[2] < 8.1 and times_s[3] > 13
    assert "I2C" in run.words[0]


@pytest.mark.parametrize("port", PORTS)
def test_the_watchdog_resets_a_board_that_hangs(tmp_path, port):
    run = run_board(tmp_path, 30, board_config(port), actions=[(4, "hang")])
    assert run.logged("reset") == [(pytest.approx(12, abs=0.5), "watchdog")]


def test_an_error_closes_the_gate_and_is_told_before_the_board_restarts(tmp_path):
    run = run_board(tmp_path, 30, imu_only(), imu_rows=arm_rows(21), actions=[(4, "crash")])
    assert run.levels(GATE)[1][1] == 1
    assert run.levels(GATE)[2:] == [(pytest.approx(4.07, abs=0.07), 0)]  # it comes when the board next wakes
    assert "ZeroDivisionError" in run.words[0]
    assert [cause for _, cause in run.logged("reset")] == ["software"]


@pytest.mark.parametrize("port", ["rp2040", "esp32"])
@pytest.mark.parametrize(
    ("plan", "words"),
    [({"key": False}, "no signing key"), ({"actions": [(0, "connect_imu", False)]}, "no IMU answers")],
)
def test_what_is_missing_is_reported_in_words(tmp_path, port, plan, words):
    run = run_board(tmp_path, 10, board_config(port), **plan)
    assert len(run.words) >= 3 and all(words in said for said in run.words)
    assert any(words in problem.message for problem in run.summary.problems)
    assert run.levels(GATE) == [(0, 0)]
    assert run.logged("repl") and not run.logged("reset")


def test_a_sensor_plugged_in_late_is_found(tmp_path):
    run = run_board(tmp_path, 16, actions=[(0, "connect_imu", False), (5, "connect_imu", True)])
    assert "no IMU answers" in run.words[0]
    assert run.summary.ok
