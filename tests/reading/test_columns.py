"""EMG alone, raw counts, several sensors, labels, and the columns that are left out."""

import numpy as np
import pytest

from s2s_host import load
from s2s_host._sim.body import simulate

G, DEG = 9.80665, np.pi / 180
IMU = "t,ax,ay,az,gx,gy,gz"


def xyz(pattern):
    return ",".join(pattern.format(axis) for axis in "xyz")


def with_text(path, **columns):
    """Adds columns of text to a file."""
    cells = [list(columns), *zip(*columns.values(), strict=True)]
    lines = zip(path.read_text().splitlines(), cells, strict=True)
    path.write_text("".join(",".join([line, *more]) + "\n" for line, more in lines))
    return path


def spans(recording):
    return [(round(start, 6), round(stop, 6), label) for start, stop, label in recording.annotations]


@pytest.mark.parametrize("count", [1, 8, 128])
def test_emg_stands_alone(write, count):
    emg = np.random.default_rng(count).integers(-99, 99, (400, count))
    header = ",".join(["t", *(f"emg{n}" for n in range(count))])
    named = load(write("band.emg.csv", header, np.arange(400) / 200, emg))
    bare = load(write("R_0_C_1.csv", "", emg), emg_columns="all", rate_hz=200)
    for recording in (named, bare):
        assert recording.imu_raw is None
        assert "accel" not in recording.columns
        assert recording.rate_hz == pytest.approx(200)
        np.testing.assert_array_equal(recording.emg_raw["channels"], emg.T)


def test_all_leaves_out_the_clock_and_the_labels(write):
    emg, t = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) / 200
    path = write("a.csv", "", t, emg, t >= 1)
    with pytest.raises(ValueError, match="--emg-columns"):
        load(path)
    recording = load(path, emg_columns="all", time_column="1", label_column="4")
    np.testing.assert_allclose(recording.emg_raw["channels"], emg.T)
    assert spans(recording) == [(0, 1, "0"), (1, 2, "1")]


@pytest.mark.parametrize(("per_g", "per_dps"), [(16384, 16.4), (16, 262), (2048, 3)])
def test_counts_need_their_scales(arm, write, per_g, per_dps):
    accel, gyro = np.rint(arm.accel / G * per_g), np.rint(arm.gyro / DEG * per_dps)
    path = write("a.csv", f"time,{xyz('acc_{}')},{xyz('gyro_{}')}", arm.t, accel, gyro)
    with pytest.raises(ValueError, match="--accel-scale"):
        load(path)
    with pytest.raises(ValueError, match="--gyro-scale"):
        load(path, accel_scale=G / per_g)
    imu = load(path, accel_scale=G / per_g, gyro_scale=DEG / per_dps).imu_raw
    np.testing.assert_allclose(imu["accel"], arm.accel, atol=G / per_g)
    np.testing.assert_allclose(imu["gyro"], arm.gyro, atol=DEG / per_dps)


def test_a_headerless_pair_is_known_by_its_names(arm, write, tmp_path):
    write("acc_exp01.txt", "", arm.accel / G, delimiter=" ")
    write("gyro_exp01.txt", "", arm.gyro, delimiter=" ")
    imu = load(tmp_path, rate_hz=100).imu_raw
    np.testing.assert_allclose(imu["accel"], arm.accel)
    np.testing.assert_allclose(imu["gyro"], arm.gyro)


@pytest.mark.parametrize(
    ("accel", "gyro"),
    [
        ("a{}", "giro_{}"),
        ("Aceleración {}", "Giroscopio {}"),
        ("Accéléromètre {}", "Vitesse angulaire {}"),
        ("Beschleunigung {}", "Drehrate {}"),
        ("加速度{}", "角速度{}"),
        ("Acc{}", "As{}(rad/s)"),
    ],
)
def test_names_in_other_languages(arm, write, accel, gyro):
    imu = load(write("a.csv", f"t,{xyz(gyro)},{xyz(accel)}", arm.t, arm.gyro, arm.accel)).imu_raw
    np.testing.assert_array_equal(np.hstack((imu["accel"], imu["gyro"])), np.hstack((arm.accel, arm.gyro)))


def test_the_gyros_unit_shows_although_its_axes_are_swapped(write):
    arm = simulate(20, seed=3, imu_rate_hz=100)
    for unit, size in (("rad/s", 1), ("deg/s", DEG)):
        path = write(
            "a.csv", f"t,{xyz('acc_{}')},{xyz('giro_{}')}", arm.t, arm.accel, -arm.gyro[:, ::-1] / size
        )
        assert load(path).units["gyro"] == unit


def test_our_export_reads_back(arm, write, tmp_path, cli):
    labels = ["=1+1"] * 300 + ['"sit, down"'] * 300
    source = with_text(write("a.csv", IMU, arm.t, arm.accel, arm.gyro), label=labels)
    cli.run("export", source, "--out", tmp_path / "b.csv")
    recording = load(tmp_path / "b.csv")
    np.testing.assert_array_equal(recording.imu_raw["gyro"], arm.gyro)
    assert spans(recording) == [(0, 3, "=1+1"), (3, 6, "sit, down")]
    assert list(recording.reading.unused_columns) == ["window", "score", "tier", "authenticity"]


def test_two_ranges_of_one_accelerometer_share_the_gyro(arm, write):
    header = f"t,{xyz('S1_Accel_LN_{}_CAL')},{xyz('S1_Accel_WR_{}_CAL')},{xyz('S1_Gyro_{}_CAL')}"
    path = write("a.csv", header, arm.t, arm.accel, arm.accel + 0.5, arm.gyro)
    for sensor, offset in (("ln", 0), ("wr", 0.5)):
        imu = load(path, sensor=sensor).imu_raw
        np.testing.assert_allclose(imu["accel"], arm.accel + offset)
        np.testing.assert_array_equal(imu["gyro"], arm.gyro)


def test_a_gyro_that_could_be_either_imus_is_listed(arm, write):
    header = f"t,{xyz('wrist_acc_{}')},{xyz('ankle_acc_{}')},{xyz('gyro_{}')}"
    unused = load(write("a.csv", header, arm.t, arm.accel, arm.accel, arm.gyro)).reading.unused_columns
    assert "--gyro-columns" in unused["gyro_x"]
    assert "--sensor" in unused["ankle_acc_x"]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (("walk", "none"), ("walk", "none")),
        (("1.0", "2"), ("1", "2")),
        (("1", "sit down"), ("1", "sit down")),
    ],
)
def test_labels_become_runs(arm, write, cells, labels):
    column = [cells[0]] * 100 + [""] * 450 + [cells[1]] * 30 + [cells[0]] * 20
    recording = load(with_text(write("a.csv", IMU, arm.t, arm.accel, arm.gyro), Activity=column))
    assert spans(recording) == [(0, 1, labels[0]), (5.5, 5.8, labels[1]), (5.8, 6, labels[0])]
    assert "labels are taken from Activity" in str(recording)
    assert not recording.reading.unused_columns


def test_two_candidates_for_the_labels_need_the_flag(arm, write):
    path = with_text(write("a.csv", IMU, arm.t, arm.accel, arm.gyro), label=["a"] * 600, gesture=["b"] * 600)
    recording = load(path)
    assert not recording.annotations
    assert any("--label-column" in note for note in recording.notes)
    assert spans(load(path, label_column="gesture")) == [(0, 6, "b")]
    with pytest.raises(ValueError, match="names pose, which no file has"):
        load(path, label_column="pose")
    with pytest.raises(ValueError, match="t times the samples"):
        load(path, label_column="t")


def test_labels_follow_their_own_files_clock(arm, write):
    t = 1 + np.arange(4000) / 1000
    imu = write("a.imu.csv", IMU, arm.t, arm.accel, arm.gyro)
    write("a.emg.csv", "t,emg0,class", t, np.sin(99 * t), t >= 3)
    assert spans(load(imu)) == [(1, 3, "0"), (3, 5, "1")]


def test_a_constant_subject_is_metadata_and_a_changing_session_is_noted(arm, write):
    path = write("a.csv", IMU, arm.t, arm.accel, arm.gyro)
    recording = load(with_text(path, participant_id=["007"] * 600, session=["1"] * 599 + ["2"]))
    assert recording.metadata == {"subject": "007"}
    assert "session takes 2 values" in str(recording)
    assert list(recording.reading.unused_columns) == ["session"]


def test_every_unused_column_has_its_reason(arm, write):
    header = f"{IMU},index,{xyz('mag_{} (G)')},lux,window,score,tier,authenticity"
    path = write("a.csv", header, arm.t, arm.accel, arm.gyro, np.ones((600, 9)))
    unused = load(path, gyro_columns=()).reading.unused_columns
    assert list(unused) == header.split(",")[4:]
    expected = {"gx": "--gyro-columns", "index": "timed by", "mag_x (G)": "magnetometer", "tier": "verdict"}
    assert all(words in unused[name] for name, words in expected.items())
