"""Two simulated hours, in which ticks_us wraps seven times. They include field report 12."""

import numpy as np
import pytest

from support.bench import (
    assert_counting,
    assert_emg_unbroken,
    board_config,
    claimed_times_us,
    emg_errors_us,
    run_board,
    true_times_us,
)


@pytest.mark.parametrize("port", ["rp2040", "esp32"])
def test_report_12_two_hours_across_the_tick_wrap_lose_and_leak_nothing(tmp_path, port):
    run = run_board(
        tmp_path,
        7203,
        board_config(port),
        imu_options={"rate_error": 0.011},
        first_tick_us=2**30 - 500_000,
        sync_us=2_000_000,
        log_pins=False,
    )
    windows = run.windows
    assert run.summary.ok and run.summary.streams == 1 and not run.words and not run.logged("reset")
    assert run.summary.windows["verified"] == len(windows) >= 7200 * 101.1 // 256

    assert not any(window.imu_lost or window.emg_lost or window.clock_steps for window in windows)
    assert_counting(windows)
    assert_emg_unbroken(windows, 1000)
    assert max(np.abs(true_times_us(w) - claimed_times_us(w)).max() for w in windows) < 3000
    assert (np.diff(np.concatenate([claimed_times_us(window) for window in windows])) > 0).all()
    worst_us = max(np.abs(emg_errors_us(window, 1000)).max() for window in windows)
    late = sum(window.emg_late for window in windows) / sum(len(window.emg) for window in windows)
    growth = np.median(run.heap[-300:]) - np.median(run.heap[600:900])
    print(f"{len(windows)} windows, EMG within {worst_us:.0f} µs, {late:.3%} late, heap {growth:+.0f} B")
    assert worst_us < 5000
    assert late < 0.01
    assert growth <= 256
