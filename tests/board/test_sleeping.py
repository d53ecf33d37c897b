"""An rp2 sleeps through its I2C bursts and between long naps, and loses nothing by it."""

import pytest

from s2s_host._device import budget
from s2s_host._device.boards import load_board
from support.bench import assert_counting, board_config, run_board


@pytest.mark.parametrize("chip", ["rp2040", "rp2350"])
def test_a_board_whose_i2c_dma_never_works_goes_on_without_it(tmp_path, chip):
    run = run_board(tmp_path, 11, board_config(chip), actions=[(0, "deafen_i2c_dma")])
    assert run.summary.ok
    assert [window.imu_lost > 0 for window in run.windows[:3]] == [True, False, False]
    assert_counting(run.windows[1:])


def test_a_board_that_is_short_of_memory_does_not_try_it(tmp_path):
    board = load_board("pico")
    free_bytes = budget.heap_bytes(board) - budget.machine_code_bytes(board)
    run = run_board(tmp_path, 9, board.config("test"), actions=[(0, "deafen_i2c_dma")], free_bytes=free_bytes)
    assert run.summary.ok and not any(window.imu_lost for window in run.windows)
    assert_counting(run.windows)
