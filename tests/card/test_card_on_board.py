"""The real firmware and MicroPython's FAT, on a model of a card."""

from pathlib import Path

import pytest

from s2s_host._device import budget
from s2s_host._device.boards import load_board
from support.bench import LED, assert_counting, assert_emg_unbroken
from support.card import PAUSING, pulled_summaries, run_with_card, run_with_card_on_wifi
from support.micropython import runtime
from support.stream import codes, counts

pytestmark = pytest.mark.slow
SCRIPT = Path(__file__).with_name("driver_on_board.py")


def assert_stream_whole(run, emg_hz=1000):
    assert run.summary.ok and not run.logged("reset"), run.summary.problems
    assert not any(window.imu_lost or window.emg_lost for window in run.windows)
    assert_counting(run.windows)
    assert_emg_unbroken(run.windows, emg_hz)


@pytest.mark.parametrize("scenario", ["kinds", "quirks", "faults", "noise", "requests", "power_cuts"])
def test_the_driver_and_the_log(scenario):
    assert runtime("i386").run(SCRIPT, scenario, heap="16M") == b"done\n"


def test_the_files_that_a_pico_runs_log_too():
    assert runtime("armhf").run(SCRIPT, "noise", heap="4M") == b"done\n"


@pytest.mark.parametrize(("chip", "emg_hz"), [("rp2040", 1000), ("esp32", 200)])
def test_dropouts_and_pauses_of_half_a_second_lose_nothing(tmp_path, chip, emg_hz):
    away = [(12, 42), (47, 50), (70, 79)]  # the second may fall in the fetching, and the last ends the take
    run = run_with_card(tmp_path, 79, chip, away=away, card_options=PAUSING, actions=[(78, "log_card")])
    assert_stream_whole(run, emg_hz)
    count = len(run.windows)
    assert counts(run.summary) == {"verified": count} and run.summary.fetched >= 15 and not run.words
    assert run.logged("card")[0][1] >= 25
    (pulled,) = pulled_summaries(tmp_path)
    assert pulled.ok and pulled.windows["logged"] >= count


def test_dropouts_on_wifi_lose_nothing_either(tmp_path):
    run = run_with_card_on_wifi(tmp_path, 48, [(8, 22), (30, 42)], card_options=PAUSING)
    assert_stream_whole(run)
    assert counts(run.summary) == {"verified": len(run.windows)} and run.summary.fetched >= 8


def test_a_board_with_a_card_logs_and_resends_within_its_budget(tmp_path):
    free_bytes = budget.heap_bytes(load_board("pico").with_card(True)) - 5000
    run = run_with_card(tmp_path, 14, away=[(6, 11)], free_bytes=free_bytes)
    assert run.summary.ok and run.summary.fetched and not run.words


def test_each_boot_has_a_log_though_no_host_listens(tmp_path):
    run = run_with_card(tmp_path, 12, boots=2, away=[(0, 1000)])
    assert not run.line
    first, second = pulled_summaries(tmp_path)
    assert first.ok and first.logged and counts(first) == {"logged": 4}
    assert second.ok and second.windows["logged"] >= 4


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ({"card_options": {"inserted": False}}, "there is no card"),
        ({"sectors": 0}, "not formatted"),
        ({"sectors": 128}, "the card is full"),
        ({"card_options": {"pause_ms": 1500, "pause_every": 2}}, "too slow"),
    ],
)
def test_a_card_that_cannot_log_is_reported_and_the_stream_goes_on(tmp_path, plan, words):
    run = run_with_card(tmp_path, 30, **plan)
    assert_stream_whole(run)
    assert words in run.words[-1] and run.words[-1].startswith("the board says: not logging")
    if plan.get("sectors"):
        (pulled,) = pulled_summaries(tmp_path)
        assert pulled.ok and 0 < pulled.windows["logged"] < len(run.windows)


def test_a_card_that_is_taken_out_and_put_back_logs_again(tmp_path):
    actions = [(7, "insert_card", False), (15, "insert_card", True)]
    run = run_with_card(tmp_path, 32, actions=actions)
    assert_stream_whole(run)
    assert "taken out" in run.words[0]
    flashes = [time_s for time_s, level in run.levels(LED) if level and 10.2 < time_s < 12.2]
    assert len(flashes) == 3
    (pulled,) = pulled_summaries(tmp_path)
    assert codes(pulled) == {"missing"} and 3 <= pulled.windows["missing"] <= 6
    assert pulled.windows["logged"] + pulled.windows["missing"] >= len(run.windows)
