"""A lasting fault has one cause, in what `listen` shows and in what the board's pins do."""

import re

import numpy as np
import pytest

from support.auditing import arm, save
from support.bench import GATE, arm_rows, board_config, run_board

SETTLED = 3  # windows


def window_lines(stdout):
    return [line for line in stdout.splitlines() if line.startswith("window ")]


@pytest.mark.parametrize(
    ("fault", "words"), [("negated-gyro", "negated"), ("swapped-axes", "swapped"), ("copied-axis", "cop")]
)
def test_the_log_and_the_summary_name_one_cause(cli, fault, words):
    shown = cli.run("demo", "--fast", "--seconds", 30, "--fault", fault).stdout
    rejected = [line for line in window_lines(shown)[SETTLED:] if "REJECTED" in line]
    assert len(rejected) >= 5 and all(line.count(" failed: ") == 1 for line in rejected)
    [cause] = {re.search(r" failed: ([^(;]+)", line)[1] for line in rejected}
    assert words in cause
    [summary] = re.findall(r"Cause +(.+): \d+ of \d+ rejected", shown)
    assert words in summary


def test_a_bad_emg_channel_of_an_accepted_window_is_named(cli):
    signals = arm(7.68, emg_channels=2)
    table = np.column_stack([signals.emg.t, signals.emg.channels[:, 0], np.zeros(len(signals.emg.t))])
    np.savetxt(cli.folder / "arm.emg.csv", table, "%.6f", ",", header="t,emg0,emg1", comments="")
    save(cli.folder / "arm.imu.csv", signals)
    shown = cli.run("demo", "--fast", "--replay", ".").stdout
    lines = window_lines(shown)
    assert lines and all("REJECTED" not in line and line.endswith("emg1: flat") for line in lines)
    assert re.search(rf"Channel +emg1: flat in {len(lines)} windows", shown)


def test_the_gate_stays_closed_on_a_miswired_gyro(tmp_path):
    rows = arm_rows(50)
    rows[:, 3:] *= -1
    run = run_board(tmp_path, 40, board_config("rp2040", pins=()), imu_rows=rows)
    assert {one.verdict.cause.code for one in run.checked[SETTLED:]} == {"miswired_negated"}
    last_s, level = run.levels(GATE)[-1]
    assert level == 0 and last_s < 2.56 * (SETTLED + 3) + 1
