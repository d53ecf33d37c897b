"""What a user is told when a whole folder, or a whole take, gives nothing."""

import numpy as np
import pytest
from click.testing import CliRunner

import s2s_host
from s2s_host._cli.check import check
from s2s_host._cli.dataset import dataset
from s2s_host._sim.body import simulate


def test_a_take_held_back_by_one_sensor_names_a_flag_that_gives_windows(tmp_path):
    sound, broken = simulate(8, seed=1), simulate(8, seed=2)
    broken.accel[:, 1] = 4.0
    header = ",".join(["t", *(f"{name}_acc_{axis} (m/s2)" for name in ("imu1", "imu2") for axis in "xyz")])
    path = tmp_path / "both.csv"
    np.savetxt(
        path, np.column_stack([sound.t, broken.accel, sound.accel]), "%.6f", ",", header=header, comments=""
    )
    with pytest.raises(ValueError, match="--sensor imu2, which is sound in 1 of 1"):
        s2s_host.dataset(path)
    assert s2s_host.dataset(path, sensor="imu2").X.shape[1:] == (256, 3)


def test_files_that_lack_the_same_flag_share_one_message(tmp_path):
    for number in range(9):
        (tmp_path / f"{number}.csv").write_text("ax,ay,az\n" + "0,0,9.8\n" * 50)
    (tmp_path / "blank.csv").touch()
    result = CliRunner().invoke(check, [str(tmp_path)])
    assert result.output.count("Give --rate") == result.output.count("The same goes for 8 more") == 1
    assert "blank.csv is empty" in result.output


def write_arm(path, subjects):
    arm = simulate(8, seed=1)
    table = np.column_stack([arm.t, arm.accel, np.repeat(subjects, len(arm.t) // len(subjects))])
    np.savetxt(path, table, "%.6f", ",", header="t,ax,ay,az,subject", comments="")
    return path


@pytest.mark.parametrize("name", ["all.npz", "all.parquet"])
def test_a_dataset_can_be_built_again_inside_its_own_folder(tmp_path, name):
    write_arm(tmp_path / "arm.csv", [1])
    for _ in range(2):
        result = CliRunner().invoke(dataset, [str(tmp_path), "--out", str(tmp_path / name), "--force"])
        assert result.exit_code == 0, result.output
    unused = s2s_host.audit(tmp_path).to_dict()["unused_files"]
    assert {one["name"] for one in unused} == {name, f"{name}.card.json", f"{name}.card.txt"}


def test_a_file_of_several_subjects_is_said_to_mix_people(tmp_path):
    for subjects, is_mixed in (([1], False), ([1, 2], True)):
        warnings = s2s_host.dataset(write_arm(tmp_path / "arm.csv", subjects)).card["warnings"]
        assert any("may mix people" in one for one in warnings) == is_mixed
