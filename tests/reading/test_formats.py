"""The formats of the base install. Each file is written by another library than the one that reads it."""

import os
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import scipy.io
from numpy.testing import assert_allclose

import s2s_host
from s2s_host._io import Overrides, discover
from support.corpus import shared
from support.formats import EMG, NAMES, assert_has_emg, assert_is_arm, rows_of, workbook


def test_a_workbook_reads_like_its_csv_and_names_the_sheets_that_it_does_not_use(tmp_path, arm):
    path = workbook(tmp_path / "a.xlsx", Notes=[["Left arm"]], Data=[["Trial 3"], [], NAMES, *rows_of(arm)])
    recording = s2s_host.load(path)
    assert_is_arm(recording, arm)
    assert recording.reading.unused_columns == {"sheet Notes": "it holds no rows of numbers"}


def test_sheets_at_different_rates_make_one_recording(tmp_path, arm):
    emg = [["time (s)", "ch1", "ch2"], *np.column_stack([np.arange(6000) / 1000, EMG]).tolist()]
    recording = s2s_host.load(workbook(tmp_path / "a.xlsx", EMG=emg, IMU=[NAMES, *rows_of(arm)]))
    assert_is_arm(recording, arm)
    assert_has_emg(recording)


def test_sheets_with_the_same_columns_are_separate_recordings(tmp_path, arm):
    rows = [NAMES, *rows_of(arm)]
    path = workbook(tmp_path / "a.xlsx", wrist=rows[:401], ankle=rows)
    assert [one["name"] for one in s2s_host.audit(path).to_dict()["recordings"]] == [
        "a.xlsx:wrist",
        "a.xlsx:ankle",
    ]
    assert_is_arm(s2s_host.load(path, sensor="ankle", gyro_unit="rad/s"), arm)


def test_a_workbooks_dates_are_its_clock_and_a_bad_cell_is_named_by_its_row(tmp_path, arm):
    rows = [[datetime(2024, 5, 1) + timedelta(seconds=t), *rest] for t, *rest in rows_of(arm)]
    recording = s2s_host.load(workbook(tmp_path / "a.xlsx", Data=[NAMES, *rows]))
    assert_is_arm(recording, arm)
    assert recording.origin_ns == 1714521600 * 10**9
    rows[300][2] = "oops"
    with pytest.raises(ValueError, match="line 302: 'oops' in column 'ay'"):
        s2s_host.load(workbook(tmp_path / "b.xlsx", Data=[NAMES, *rows]))


def test_the_shared_workbook_reads():
    recording = s2s_host.load(shared("S2S_CASES", "reading/mixed/s2.xlsx"))
    assert recording.signals.accel.shape == (1500, 3) and recording.rate_hz == pytest.approx(100)
    assert recording.signals.accel[0].tolist() == [-4.3144, -1.2833, 8.6]


def test_utd_mhad_reads_by_the_names_that_its_columns_are_given():
    path = shared("S2S_DATASETS", "utd_mhad/Inertial/a10_s1_t1_inertial.mat")
    with pytest.raises(ValueError, match=r"its columns are 'd_iner 1', .*--accel-columns"):
        s2s_host.load(path)
    names = [f"d_iner {number}" for number in range(1, 7)]
    recording = s2s_host.load(
        path, accel_columns=names[:3], gyro_columns=names[3:], rate_hz=50, gyro_unit="deg/s"
    )
    values = scipy.io.loadmat(path)["d_iner"]
    assert_allclose(recording.signals.accel, values[:, :3] * 9.80665)
    assert_allclose(recording.signals.gyro, np.radians(values[:, 3:]))
    with pytest.raises(ValueError, match="holds a body's keypoints"):
        s2s_host.load(path.parent.parent / "Skeleton/a10_s1_t1_skeleton.mat")


@pytest.mark.parametrize("compressed", [False, True])
def test_a_matlab_structure_gives_its_sensors_and_their_rates(tmp_path, arm, compressed):
    trial = {"imu": {"acc": arm.accel, "gyr": arm.gyro.T, "fs": 100}, "emg": {"data": EMG, "fs": 1000.0}}
    scipy.io.savemat(
        tmp_path / "a.mat", {"trial": trial, "cube": np.ones((4, 4, 4))}, do_compression=compressed
    )
    recording = s2s_host.load(tmp_path / "a.mat")
    assert_is_arm(recording, arm)
    assert_has_emg(recording)
    assert list(recording.reading.unused_columns) == ["cube"]


def test_one_rate_is_not_given_to_sensors_of_different_lengths(tmp_path, arm):
    np.savez(tmp_path / "a.npz", accel=arm.accel, emg=EMG, fs=1000)
    with pytest.raises(ValueError, match="states no sampling rate"):
        s2s_host.load(tmp_path / "a.npz")


def test_arrays_of_one_length_keep_their_own_clocks(tmp_path, arm):
    np.savez(tmp_path / "a.npz", accel=arm.accel, emg=EMG[:600], gyro=arm.gyro, emg_t=arm.t / 2 + 1, t=arm.t)
    recording = s2s_host.load(tmp_path / "a.npz")
    assert_is_arm(recording, arm)
    assert_allclose(recording.signals.emg.t, arm.t / 2 + 1)


def test_an_npy_file_is_named_by_its_fields_its_file_or_flags(tmp_path, arm):
    np.save(tmp_path / "fields.npy", np.rec.fromrecords(rows_of(arm), names=NAMES))
    assert_is_arm(s2s_host.load(tmp_path / "fields.npy"), arm)
    np.save(tmp_path / "walk_accel.npy", arm.accel)
    np.save(tmp_path / "walk_gyro.npy", arm.gyro.T)
    assert_is_arm(s2s_host.load(tmp_path / "walk_accel.npy", tmp_path / "walk_gyro.npy", rate_hz=100), arm)
    np.save(tmp_path / "plain.npy", np.array(rows_of(arm)).T)
    columns = {"time_column": "1", "accel_columns": ["2", "3", "4"], "gyro_columns": ["5", "6", "7"]}
    assert_is_arm(s2s_host.load(tmp_path / "plain.npy", **columns), arm)


class Marks:
    """Unpickling it makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_is_unpickled(tmp_path, arm):
    pickled = np.array([Marks(tmp_path / "ran")])
    np.save(tmp_path / "a.npy", pickled)
    with pytest.raises(ValueError, match="pickled"):
        s2s_host.load(tmp_path / "a.npy")
    np.savez(tmp_path / "a.npz", t=arm.t, accel=arm.accel, info=pickled)
    assert "pickled" in s2s_host.load(tmp_path / "a.npz").reading.unused_columns["info"]
    assert not (tmp_path / "ran").exists()


def test_an_array_beyond_the_limit_is_refused_from_its_header(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (2**28 + 1,)}
        )
    with pytest.raises(ValueError, match="limit of 2 GiB"):
        s2s_host.load(tmp_path / "a.npy")


def test_parquet_with_dates_lists_structures_and_categories(tmp_path, arm):
    start = 1714521600 * 10**6
    frame = pl.DataFrame(
        {
            "time": pl.Series(start + np.arange(600) * 10**4).cast(pl.Datetime("us", "Asia/Tokyo")),
            "accel": arm.accel.tolist(),
            "gyro": [dict(zip("xyz", row, strict=True)) for row in arm.gyro.tolist()],
            "label": pl.Series(["rest"] * 300 + ["lift"] * 300, dtype=pl.Categorical),
            "photo": [b"\0"] * 600,
        }
    )
    frame.write_parquet(tmp_path / "a.parquet", row_group_size=250)
    recording = s2s_host.load(tmp_path / "a.parquet")
    assert_is_arm(recording, arm)
    assert recording.origin_ns == start * 1000 and list(recording.reading.unused_columns) == ["photo"]
    assert [(round(one.start_s, 3), one.label) for one in recording.annotations] == [(0, "rest"), (3, "lift")]


def test_each_sheet_keeps_its_own_gyro_and_emg_whatever_it_is_called(tmp_path, arm):
    first = [
        ["t", "Acc X", "Acc Y", "Acc Z", "emg"],
        *np.column_stack([arm.t, arm.accel, EMG[:600, 0]]).tolist(),
    ]
    second = [[*NAMES, "emg"], *np.column_stack([rows_of(arm), EMG[:600, 1]]).tolist()]
    path = workbook(tmp_path / "a.xlsx", **{"Warm up": first, "Time trial": second})
    one, two = (s2s_host.load(path, sensor=sensor, gyro_unit="rad/s") for sensor in ("warm up", "table 2"))
    assert one.signals.gyro is None
    assert_is_arm(two, arm)
    assert_allclose([one.emg_raw["channels"][0], two.emg_raw["channels"][0]], EMG[:600].T)


@pytest.mark.parametrize(
    ("sheets", "takes"),
    [
        (["Trial 1", "Trial 2"], 2),
        (["Sheet1", "Sheet2"], 2),
        (["walk", "run"], 2),
        (["wrist", "left ankle"], 1),
        (["IMU1", "IMU2"], 1),
        (["wrist trial 1", "ankle trial 1", "wrist trial 2", "ankle trial 2"], 2),
    ],
)
def test_sheets_were_worn_together_only_if_their_names_say_so(tmp_path, arm, sheets, takes):
    path = workbook(tmp_path / "a.xlsx", **dict.fromkeys(sheets, (NAMES, *rows_of(arm)[:20])))
    sources = discover([path], Overrides()).sources
    assert len(sources) == len(sheets)
    assert len({one.metadata.get("body", one.name) for one in sources}) == takes
    assert len({one.metadata.get("sensor") for one in sources}) == len(sheets) // takes


@pytest.mark.parametrize("label_column", [None, "activity"])
def test_each_sheet_keeps_its_own_labels_and_subject(tmp_path, arm, label_column):
    def rows(label, subject):
        return [[*NAMES, "activity", "subject"], *([*row, label, subject] for row in rows_of(arm))]

    path = workbook(tmp_path / "a.xlsx", first=rows("wave", "p1"), later=rows("reach", "p2"))
    for sheet, label, subject in (("first", "wave", "p1"), ("later", "reach", "p2")):
        recording = s2s_host.load(path, sensor=sheet, gyro_unit="rad/s", label_column=label_column)
        assert [one.label for one in recording.annotations] == [label]
        assert recording.metadata["subject"] == subject
