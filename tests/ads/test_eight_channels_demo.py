"""`demo` with as many EMG channels as a board can have."""

import numpy as np
import pytest
from click.testing import CliRunner

import s2s_host
from s2s_host._cli.demo import demo
from s2s_host._sim.body import simulate

pytestmark = pytest.mark.filterwarnings("ignore:.*is not enrolled")


def run_demo(*arguments):
    result = CliRunner().invoke(demo, ["--fast", *map(str, arguments)], standalone_mode=False)
    assert result.return_value == 0, (result.exception, result.output)
    return result.output


def test_the_arm_has_eight_sound_channels(tmp_path):
    run_demo("--emg-channels", 8, "--seconds", 5, "--out", tmp_path / "take.s2s")
    recording = s2s_host.load(tmp_path / "take.s2s")
    assert len(recording.emg_raw["channels"]) == 8
    assert all(window.verdict.tier != "REJECTED" for window in recording.provenance.windows)


@pytest.mark.parametrize("channels", [8, 10])
def test_a_replay_carries_eight_channels_and_says_if_there_are_more(tmp_path, channels):
    arm = simulate(3, 1, 200, 200, emg_channels=8)
    emg = np.hstack((arm.emg.channels, arm.emg.channels[::-1]))[:, :channels]
    names = ",".join(["time,ax,ay,az,gx,gy,gz", *(f"emg{n}" for n in range(channels))])
    table = np.column_stack((arm.t, arm.imu(), emg))
    np.savetxt(tmp_path / "arm.csv", table, delimiter=",", header=names, comments="")
    said = run_demo("--replay", tmp_path / "arm.csv", "--gyro-unit", "rad/s", "--out", tmp_path / "take.s2s")
    assert ("only the first 8 of the 10 EMG channels" in said) == (channels == 10)
    carried = s2s_host.load(tmp_path / "take.s2s").emg_raw["channels"]
    for fed, received in zip(emg.T[:8], carried, strict=True):
        assert np.corrcoef(fed[: len(received)], received)[0, 1] > 0.99


def test_a_replay_of_emg_alone_says_that_its_imu_is_simulated(tmp_path):
    emg = simulate(6, 1, emg_channels=8).emg
    names = ",".join(["time", *(f"emg{n}" for n in range(8))])
    table = np.column_stack((emg.t + 70, emg.channels))
    np.savetxt(tmp_path / "band.csv", table, delimiter=",", header=names, comments="")
    said = run_demo("--replay", tmp_path / "band.csv", "--out", tmp_path / "take.s2s")
    assert "the IMU's samples are simulated" in said and "REJECTED" not in said
    carried = s2s_host.load(tmp_path / "take.s2s").emg_raw["channels"]
    for fed, received in zip(emg.channels.T, carried, strict=True):
        assert np.corrcoef(fed[:5120], received)[0, 1] > 0.99


def test_the_result_calls_a_lead_that_is_off_by_that_name():
    said = run_demo("--emg-channels", 4, "--fault", "emg-lead-off", "--seconds", 5)
    assert "emg3: lead off in 1 window" in said and "flat" not in said
