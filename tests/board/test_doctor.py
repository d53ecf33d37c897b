"""What `doctor` runs on a board, among models whose costs are known."""

import pytest

from s2s_host._device import doctor, doctor_scripts
from support.bench import board_config, run_script


def measure(folder, config, **plan):
    return doctor.parse_figures(run_script(folder, 20, config, doctor_scripts.LIVE, **plan))


@pytest.mark.parametrize("config", [board_config(), board_config("esp32", emg_hz=200, kind="envelope")])
def test_the_times_and_the_heap_follow_the_boards_own(tmp_path, config):
    quick = measure(tmp_path / "quick", config, slice_us=1000, free_bytes=220_000)
    slow = measure(tmp_path / "slow", config, slice_us=4000, free_bytes=210_000)
    for name in ("judging_us", "signing_us"):
        assert 3 < slow[name] / quick[name] < 4.5
    assert quick["free_bytes"] - slow["free_bytes"] == pytest.approx(10_000, abs=1500)


def test_a_board_that_runs_out_of_memory_says_so(tmp_path):
    assert "MemoryError" in measure(tmp_path, board_config(), free_bytes=120_000)["error"]
