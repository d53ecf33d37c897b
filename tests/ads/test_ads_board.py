"""The real main.py on 32-bit MicroPython, with a modelled EMG chip, in the heap that flash asks for."""

import numpy as np
import pytest

from s2s_host._core.signals import LOST
from support.ads import VOLTS_PER_CODE, Feed, muscle_feed
from support.ads_board import run_ads_board

pytestmark = pytest.mark.slow


def timing_errors_rows(feed, windows):
    """Checks every sample, and gives how far each window's signed EMG time is from the true one."""
    signed = np.array([(w.start_us + w.emg_offset_us) / 1e6 * feed.true_rate_hz for w in windows])
    near = range(max(round(signed[0]) - 20, 0), round(signed[0]) + 20)
    first = feed.place(np.vstack([window.emg for window in windows]), near)
    return signed - first - np.cumsum([0, *(len(window.emg) for window in windows[:-1])])


@pytest.mark.parametrize(
    ("chip", "rate_hz", "channels", "ppm", "seconds"),
    [("ads1298", 1000, 8, 20_000, 8), ("ads1299", 250, 8, -20_000, 8), ("ads1299", 2000, 3, 3000, 6)],
)
def test_every_sample_arrives_on_time(tmp_path, chip, rate_hz, channels, ppm, seconds):
    """8 s outlast one DMA transfer, and a stall of 300 ms stands for a card's pause."""
    feed = muscle_feed(chip, rate_hz, ppm)
    found = run_ads_board(tmp_path, seconds, feed, chip, channels, actions=[[4, "stall", 300]])
    assert found.summary.ok and len(found.windows) >= seconds // 2.56 - 1, found.words
    assert {(w.emg_lost, w.lead_off, w.emg.shape[1]) for w in found.windows} == {(0, 0, channels)}
    errors = timing_errors_rows(feed, found.windows)
    assert np.abs(errors[1:]).max() < 1 + rate_hz / 1000 and abs(errors[0]) < 1 + rate_hz / 150, errors
    assert all(abs(window.emg_offset_us) < 3e6 / rate_hz + 1000 for window in found.windows)
    assert found.header.setup.emg_uv_per_count == pytest.approx(8e6 * VOLTS_PER_CODE[chip], rel=2e-6)


@pytest.mark.parametrize(
    ("chip", "rate_hz", "first", "in_use"),
    [("ads1298", 500, [0x86, 0x40, 0xCC, 0x03], 0x00), ("ads1299", 250, [0x96, 0xC0, 0xEC, 0x00], 0x50)],
)
def test_the_registers_and_the_lead_off_flags(tmp_path, chip, rate_hz, first, in_use):
    feed = muscle_feed(chip, rate_hz)
    feed.rows[4 * rate_hz, 0] |= 0b10000001 << 12 | 0b00010000 << 4  # one row, in the second window
    found = run_ads_board(tmp_path, 8.2, feed, chip, channels=5)
    ((_, registers),) = found.logged("ads started")
    assert registers[1:17] == [*first, *[in_use] * 5, *[0x81] * 3, *[0x1F] * 4]
    assert [window.lead_off for window in found.windows[:3]] == [0, 1 | 1 << 12, 0]


@pytest.mark.parametrize(
    ("actions", "words"),
    [
        ([[4, "set_ads", "missed_pulses", 5]], "DRDY on GPIO 3"),
        ([[4, "set_ads", "connected", False], [5.5, "set_ads", "connected", True]], "no ADS1298 answers"),
        ([[4, "brown_out_ads"]], "stopped or lost its pace"),
        ([[4, "set_ads", "answering", False], [4.5, "set_ads", "answering", True]], None),
        ([[4, "stall", 1200]], None),
    ],
)
def test_rows_that_a_fault_costs_are_counted_and_the_rest_keep_their_time(tmp_path, actions, words):
    feed = muscle_feed("ads1298", 500)
    found = run_ads_board(tmp_path, 11, feed, channels=1, actions=actions)
    assert found.summary.ok and (words is None or any(words in said for said in found.words)), found.words
    lost = [window.emg_lost for window in found.windows]
    assert lost == [np.count_nonzero(window.emg[:, 0] == LOST) for window in found.windows]
    assert lost[0] == lost[3] == 0 < lost[1]
    assert abs(timing_errors_rows(feed, found.windows[:1])[0]) < 2
    assert abs(timing_errors_rows(feed, found.windows[3:])[0]) < 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fitted": "ads1299"}, "is an ADS1299: run s2s-host flash --emg-chip ads1299"),
        ({"stuck": 0x01}, "did not keep its setting in register 0x01"),
        ({"actions": [[0, "set_ads", "connected", False]]}, "SCLK 6, DIN 7, DOUT 8, CS 9"),
    ],
)
def test_a_chip_that_cannot_be_set_up_is_named_and_nothing_is_signed(tmp_path, options, words):
    found = run_ads_board(tmp_path, 3, muscle_feed("ads1298", 500, seconds=1), **options)
    assert not found.windows and any(words in said for said in found.words), found.words


def test_a_chip_at_the_wrong_rate_gives_no_sample(tmp_path):
    found = run_ads_board(tmp_path, 6, Feed(muscle_feed("ads1298", 500, seconds=1).rows, 500, 250))
    assert found.windows and all(window.emg_lost == len(window.emg) > 1200 for window in found.windows)
