"""A board says that it is starting, and an ESP32 starts, idles and stops as its port allows."""

from support.bench import board_config, run_board
from support.stream import STARTING

ESP32 = board_config("esp32", emg_hz=200, kind="envelope")


def test_a_board_says_that_it_is_starting_before_anything_else(tmp_path):
    run = run_board(tmp_path, 3)
    assert run.line.startswith(4 * STARTING)
    assert run.summary.ok and not run.words


def test_a_ctrl_c_inside_the_timers_callback_stops_the_firmware(tmp_path):
    run = run_board(tmp_path, 3, ESP32, actions=[[1.5, "interrupt_in_callback"]])
    ((stopped_s, still_sampling),) = run.logged("repl")
    assert stopped_s < 1.7 and not still_sampling


def test_an_esp32_idles_for_much_of_its_time(tmp_path):
    run = run_board(tmp_path, 8, ESP32, actions=[[3, "log_idle"], [8, "log_idle"]])
    (_, before_ms), (_, after_ms) = run.logged("idle")
    assert after_ms - before_ms > 0.3 * 5000
