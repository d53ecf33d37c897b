"""A bouncing button on the modelled board, from its pin to the signed field."""

from dataclasses import replace

import pytest

from s2s_host._device import budget
from s2s_host._device.boards import UnusableBoard, load_board
from s2s_host._stream.labels import presses
from support.bench import board_config, run_board


def bouncing(time_s, closed):
    return [[time_s + 0.0007 * n, "button", closed == (n % 2 == 0)] for n in range(5)]


def press(time_s, held_s=0.06):
    return bouncing(time_s, True) + bouncing(time_s + held_s, False)


@pytest.mark.parametrize("chip", ["rp2040", "esp32"])
def test_each_press_is_signed_once_with_its_time(tmp_path, chip):
    spike = [[8.0, "button", True, False]]
    # The second is held over a window's end, and the last three fall in one window.
    actions = press(1.5) + press(2.5, 1.5) + press(6.0) + press(6.2) + press(6.4) + spike
    run = run_board(tmp_path, 11.5, board_config(chip) | {"button": 14}, actions=actions)
    assert run.summary.ok and run.header.setup.trailer == ("button",)
    assert [presses(window.button)[0] for window in run.windows] == [2, 0, 3, 0]
    times_s = [one.start_us / 1e6 + after_s for one in run.windows for after_s in presses(one.button)[1]]
    assert times_s == pytest.approx([1.5, 2.5, 6.0, 6.4], abs=0.005)


def test_a_board_with_a_button_streams_within_its_budget(tmp_path):
    board = replace(load_board("esp32"), button=0).check()
    run = run_board(tmp_path, 4, board.config("test"), free_bytes=budget.heap_bytes(board) - 5000)
    assert run.checked and run.header.setup.trailer == ("button",)


@pytest.mark.parametrize(
    ("name", "pin", "cause"),
    [("pico", 4, "imu.sda already uses it"), ("pico", 30, "no such pin"), ("esp32", 39, "no pull-up")],
)
def test_a_pin_that_cannot_serve_is_refused(name, pin, cause):
    with pytest.raises(UnusableBoard, match=f"button cannot be GPIO {pin}: .*{cause}"):
        replace(load_board(name), button=pin).check()
