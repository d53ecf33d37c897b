"""Several files for one recording, and several recordings in one file or folder."""

import pickle

import numpy as np
import pytest

from s2s_host import load
from s2s_host._io import Overrides, discover, read

ACCEL, GYRO = "Time (s),X (m/s^2),Y (m/s^2),Z (m/s^2)", "Time (s),X (rad/s),Y (rad/s),Z (rad/s)"
IMU = "t,ax,ay,az,gx,gy,gz"


def ramp(t):
    return np.outer(t, [1, 2, 3])


def test_separate_files_meet_on_the_accelerometers_clock(arm, write):
    gyro_t, emg_t = 101.003 + np.arange(1200) / 200, 100.25 + np.arange(5000) / 1000
    recording = load(
        write("g.csv", GYRO, gyro_t, ramp(gyro_t)),
        write("muscle_emg.csv", "time,ch1,ch2,label", emg_t, emg_t, -emg_t, 0 * emg_t),
        write("a.csv", ACCEL, 100 + arm.t, arm.accel),
    )
    imu, emg = recording.imu_raw, recording.emg_raw
    np.testing.assert_equal(imu["accel"], arm.accel[100:])
    np.testing.assert_allclose(imu["gyro"][1:], ramp(imu["timestamps_ns"][1:] / 1e9))
    np.testing.assert_allclose(emg["channels"], [emg["timestamps_ns"] / 1e9, -emg_t])
    assert "left out: 100" in str(recording)


def test_a_gap_or_a_step_back_in_the_gyros_clock_is_not_papered_over(arm, write):
    gyro_t = np.concatenate((arm.t[:100], arm.t[200:400], arm.t[350:])) + 0.004
    imu = load(write("a.csv", ACCEL, arm.t, arm.accel), write("g.csv", GYRO, gyro_t, ramp(gyro_t))).imu_raw
    assert np.flatnonzero(np.isnan(imu["gyro"][:, 0])).tolist() == [*range(100, 201), *range(350, 400)]


def test_clocks_that_never_meet_need_the_flag(arm, write):
    paths = write("a.csv", ACCEL, arm.t, arm.accel), write("g.csv", GYRO, arm.t + 500, arm.gyro)
    with pytest.raises(ValueError, match=r"do not overlap.*--rate"):
        load(*paths)
    np.testing.assert_equal(load(*paths, rate_hz=100).imu_raw["gyro"], arm.gyro)


def test_two_accelerometers_or_none_are_no_recording(arm, write):
    with pytest.raises(ValueError, match="separate recordings"):
        load(write("a.csv", ACCEL, arm.t, arm.accel), write("b.csv", ACCEL, arm.t, arm.accel))
    with pytest.raises(ValueError, match="no accelerometer"):
        load(write("g.csv", GYRO, arm.t, arm.gyro))


def test_a_folder_is_sorted_into_recordings(arm, write, tmp_path):
    for name in ("one.wrist.imu.csv", "one.ankle.imu.csv", "two.imu.csv"):
        write(name, IMU, arm.t, arm.accel, arm.gyro)
    write("one.emg.csv", "t,emg0", arm.t, arm.t)
    write("two.ecg.csv", "t,ecg", arm.t, arm.t)
    for trial in (1, 2):
        write(f"phone/Accelerometer_{trial}.csv", ACCEL, arm.t, arm.accel)
        write(f"phone/Gyroscope_{trial}.csv", GYRO, arm.t, arm.gyro)
    (tmp_path / "index.csv").write_text("name,place\none,wrist\n")
    (tmp_path / "broken.imu.csv").write_text("nothing\n")
    found = discover([tmp_path, tmp_path / "two.imu.csv"], Overrides())
    sources = pickle.loads(pickle.dumps(found.sources))
    assert {source.name: [path.name for path in source.paths[1:]] for source in sources} == {
        "broken.imu.csv": [],
        "one.ankle.imu.csv": ["one.emg.csv"],
        "one.wrist.imu.csv": ["one.emg.csv"],
        "two.imu.csv": [],
        "phone/Accelerometer_1.csv": ["Gyroscope_1.csv"],
        "phone/Accelerometer_2.csv": ["Gyroscope_2.csv"],
    }
    assert [one.name for one in found.unused] == ["index.csv", "two.ecg.csv"]
    with pytest.raises(ValueError, match="no rows of numbers"):
        read(sources[0], Overrides())
    assert read(sources[1], Overrides()).segment == "shank"
    assert load(tmp_path / "one.wrist.imu.csv").emg_raw["channels"].shape == (1, len(arm.t))


def test_a_partner_that_cannot_be_read_fails_its_recording(arm, write, tmp_path):
    write("accel.csv", ACCEL, arm.t, arm.accel)
    (tmp_path / "gyro.csv").write_text("")
    with pytest.raises(ValueError, match=r"gyro\.csv is empty"):
        load(tmp_path)


def test_pamap2s_published_layout(write):
    rows = np.tile(np.arange(54.0), (50, 1))
    rows[:, 0], rows[1:, 2], rows[7, 3:20] = 8.38 + np.arange(50) / 100, np.nan, np.nan
    path = write("subject101.dat", "", rows, delimiter=" ")
    for segment, first in ((None, 4), ("hand", 4), ("wrist", 4), ("chest", 21), ("shank", 38)):
        imu = load(path, segment=segment).imu_raw
        np.testing.assert_equal(imu["accel"], rows[:, first : first + 3])
        np.testing.assert_equal(imu["gyro"], rows[:, first + 6 : first + 9])
    assert "not been tried on a real" in str(load(path))
    assert [read(source, Overrides()).segment for source in discover([path], Overrides()).sources] == [
        "forearm",
        "torso",
        "shank",
    ]
    assert [source.sensor for source in discover([path], Overrides(sensor="ankle")).sources] == ["ankle"]
    with pytest.raises(ValueError, match="hand, chest, ankle"):
        load(path, segment="head")
