"""The real main.py of two unlike boards, each timed by the host as one of several."""

import random

import numpy as np
import pytest

from s2s_host._stream.messages import HostTime, Member
from support.bench import assert_counting, board_config, run_board, true_times_us

CONFIGS = {"rp2040": board_config(), "esp32": board_config("esp32", emg_hz=200, kind="envelope")}


@pytest.mark.parametrize("chip", CONFIGS)
def test_the_timeline_gives_the_moment_of_each_movement_and_asking_costs_no_sample(tmp_path, chip):
    random.seed(0)  # for the host's uneven pauses
    member = Member(bytes(16), 1, 2, HostTime(0, 0), "bench")
    wrapping = (1 << 30) - 4_000_000
    run = run_board(tmp_path, 9, CONFIGS[chip], member=member, sync_us=2000, first_tick_us=wrapping)
    assert run.summary.ok and len(run.windows) == 3
    assert_counting(run.windows)
    assert not any(window.emg_lost or window.emg_late for window in run.windows)
    [clock] = run.timeline.clocks().values()
    errors_s = [
        clock.shared(window.start_us / 1e6) - true_times_us(window)[0] / 1e6 for window in run.windows
    ]
    print(f"\n{chip}: {1000 * np.abs(errors_s).max():.1f} ms from the movement")
    assert np.abs(errors_s).max() < 0.003 and clock.uncertainty_s < 0.004
