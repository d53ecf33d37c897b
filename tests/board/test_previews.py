"""Previews from the real main.py among modelled chips. Delays are in the model's time."""

import numpy as np
import pytest

from support.ads import muscle_feed
from support.ads_board import run_ads_board
from support.bench import PICO_FREE_BYTES, assert_counting, board_config, preview_delays_s, run_board

ESP32 = board_config("esp32", emg_hz=200, kind="envelope")


@pytest.mark.parametrize(
    ("config", "plan"),
    [(ESP32, {}), (board_config(pins=(26, 27, 28)), {"free_bytes": PICO_FREE_BYTES})],
    ids=["esp32", "pico"],
)
def test_every_sample_shows_within_half_a_second_and_none_is_lost(tmp_path, config, plan):
    run = run_board(tmp_path, 11, config, previews=True, **plan)
    assert run.summary.ok and run.summary.windows["verified"] == 4 and not run.summary.skipped_bytes
    assert not any(window.imu_lost or window.emg_lost for window in run.windows)
    assert_counting(run.windows)
    delays_s = preview_delays_s(run)
    print(f"{len(delays_s)} previews: median {np.median(delays_s):.2f} s, at most {delays_s.max():.2f} s")
    assert len(run.previews) > 35 and delays_s.max() < 0.45  # the screen is redrawn every 0.04 s


def test_eight_channels_show_as_soon_and_so_does_an_electrode_that_comes_off_and_on(tmp_path):
    """In the least heap that flash asks for. Each window holds this link for 0.44 s."""
    feed = muscle_feed("ads1298", 1000)
    feed.rows[3000:3500, 0] |= 1 << 12 + 2
    run = run_ads_board(tmp_path, 9, feed, previews=True)
    assert run.summary.ok and not any(window.imu_lost or window.emg_lost for window in run.windows)
    assert [window.lead_off for window in run.windows[:3]] == [0, 4, 0]
    flagged = [one for one in run.previews if one.lead_off]
    assert 2 <= len(flagged) <= 4 and {one.lead_off for one in flagged} == {4}  # not the window's whole rest
    delays_s = preview_delays_s(run)
    print(f"{len(delays_s)} previews: median {np.median(delays_s):.2f} s, at most {delays_s.max():.2f} s")
    assert len(run.previews) > 28 and delays_s.max() < 0.45


@pytest.mark.parametrize("free_bytes", [6000, 9000, 12_000])
def test_asking_never_stops_a_board_that_is_short_of_memory(tmp_path, free_bytes):
    """The first request comes after a second. Loading fails at its start or part of the way, or just fits."""
    run = run_board(tmp_path, 9, ESP32, previews=True, actions=[(0.7, "leave_free", free_bytes)])
    assert run.summary.ok and run.summary.windows["verified"] == 3 and not run.words
    assert free_bytes > 6000 or not run.previews
