"""`s2s-host describe`, as a new user meets it."""

import tomllib

import numpy as np
import pytest
from click.testing import CliRunner

from s2s_host import load
from s2s_host._cli import cli

IMU = "t,ax,ay,az,gx,gy,gz"


def describe(*arguments):
    return CliRunner().invoke(cli, ["describe", *map(str, arguments)], catch_exceptions=False)


def test_files_that_settle_everything_give_a_finished_draft(arm, write, tmp_path):
    for name in ("user1/day1.csv", "user1/day2.csv", "user2/day1.csv"):
        path = write(name, f"{IMU},activity", arm.t, arm.accel / 9.80665, arm.gyro, arm.t // 3)
    assert describe(tmp_path).exit_code == 0
    drafted = tomllib.loads((tmp_path / "s2s.toml").read_text())
    assert (drafted["accel_unit"], drafted["labels"]) == ("g", {"column": "activity"})
    recording = load(path)
    assert recording.metadata == {"subject": "2", "session": "1"}
    assert [one.label for one in recording.annotations] == ["0", "1"]
    np.testing.assert_allclose(recording.signals.accel, arm.accel)


def test_an_unfinished_draft_is_refused_until_it_is_filled_in(arm, write, tmp_path):
    for name in ("walk/s1.csv", "walk/s2.csv", "run/s1.csv"):
        path = write(name, "ax,ay,az", arm.accel)
    assert "pattern, rate_hz" in describe(tmp_path).stderr
    with pytest.raises(ValueError, match=r"unfinished.*pattern, rate_hz"):
        load(path)
    assert load(path, rate_hz=50, pattern="{label}/s{subject}.csv").rate_hz == 50
    draft = tmp_path / "s2s.toml"
    draft.write_text(draft.read_text().replace("{?}", "{label}").replace('"?"', "100"))
    assert load(path).annotations == ((0, pytest.approx(6), "run"),)


def test_three_bare_columns_are_asked_about(arm, write, tmp_path):
    write("s1.csv", "", arm.accel)
    assert "accel_columns" in describe(tmp_path, "--print").stderr


def test_flags_are_written_in(arm, write, tmp_path):
    path = write("S1_C2.csv", "", arm.accel, arm.gyro)
    assert "accel_columns, gyro_columns, emg_columns, rate_hz" in describe(tmp_path, "--print").stderr
    assert describe(tmp_path, "--emg-columns", "all", "--emg-rate", 200).stderr == ""
    recording = load(path)
    assert (recording.imu_raw, recording.emg_rate_hz, recording.annotations[0].label) == (None, 200, "2")


def test_sensors_and_a_table_of_spans_are_drafted(arm, write, tmp_path):
    header = "t," + ",".join(f"{sensor}_acc_{axis}" for sensor in ("wrist", "imu2") for axis in "xyz")
    write("p1.csv", header, arm.t, arm.accel, arm.accel)
    (tmp_path / "annotations.csv").write_text("person,start,end,activity\n1,0,2,walk\n1,2,4,sit\n")
    drafted = tomllib.loads(describe(tmp_path, "--print").stdout)
    assert drafted["sensors"] == {"wrist": {"segment": "forearm"}, "imu2": {"segment": "?"}}
    columns = {"label_column": "activity", "start_column": "start", "stop_column": "end"}
    assert drafted["labels"]["table"] == {"file": "annotations.csv", "unit": "?", "join": "?"} | columns


def test_nothing_is_overwritten_without_force(arm, write, tmp_path):
    write("one.csv", IMU, arm.t, arm.accel, arm.gyro)
    target = tmp_path / "s2s.toml"
    target.write_text("mine")
    assert "--force" in describe(tmp_path).stderr
    printed = describe(tmp_path, "--print").stdout
    assert target.read_text() == "mine"
    assert describe(tmp_path, "--force").exit_code == 0
    assert target.read_text() == printed
    assert ".toml" in describe(tmp_path, "--out", tmp_path / "one.csv", "--force").stderr


def test_odd_names_stay_text(arm, write, tmp_path):
    odd = '"{x}\nrate_hz=1\n'
    for name in (f"a{odd}/{odd}_s1.csv", f"a{odd}/{odd}_s2.csv", f"b/{odd}_s1.csv"):
        path = write(name, IMU, arm.t, arm.accel, arm.gyro)
    text = describe(tmp_path, "--print").stdout
    assert "rate_hz" not in tomllib.loads(text)
    (tmp_path / "s2s.toml").write_text(text.replace("{?}", "{label}"))
    assert load(path).metadata == {"subject": "1"}
