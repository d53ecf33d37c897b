"""Awkward files from $S2S_CASES, and public datasets from $S2S_DATASETS, against their known values."""

import numpy as np
import pytest

from s2s_host import audit, load
from support.folders import folder_named_by

A, B, C = (11.212, -3.544, 3.182), (-4.3144, -1.2833, 8.6), (-1.336, 6.702, -3.774)
ROS = {"accel_columns": "xla,yla,zla", "gyro_columns": "xav,yav,zav", "gyro_unit": "rad/s"}
# The rate, the first acceleration, the findings, and any overrides.
CASES = {
    "acc_headerless.txt gyro_headerless.txt": (50, C, [], {"rate_hz": 50}),
    "actilife_raw.csv": (100, A, [], {}),
    "arduino_ide.csv": (100, B, [], {}),
    "axivity_headerless.csv": (100, A, [], {"accel_columns": "2,3,4"}),
    "concat.csv": (100, B, [], {}),
    "dmy_2days.csv": (100, B, ["gaps"], {}),
    "dst_forward.csv": (100, A, [], {}),
    "excel_serial.csv": (100, B, [], {}),
    "newest_first.csv": (100, B, [], {}),
    "openbci_cyton.txt": (250, (4.972, 1.491, 8.473), ["duplicate-timestamps", "jitter"], {}),
    "packet_stamps_36.csv": (100, A, [], {}),
    "physics_toolbox_multi.csv": (50, C, [], {}),
    "r_rownames.csv": (100, B, [], {}),
    "rosbag_secs_nsecs.csv": (50, C, [], ROS),
    "swapped_gyro_giro.csv": (100, B, ["gyro-axes-swapped"], {}),
    "whole_second_stamps.csv": (100, B, [], {}),
    "wisdm_semicolon.txt": (20, A, ["rate-too-low"], {"accel_columns": "3,4,5", "rate_hz": 20}),
    "witmotion_app.csv": (50, C, [], {}),
}


def folder(variable, name):
    return folder_named_by(variable, "other people's files") / name


@pytest.mark.parametrize("names", CASES)
def test_a_case_is_read_rightly(names):
    rate_hz, first, codes, overrides = CASES[names]
    recording = load(*(folder("S2S_CASES", "reading") / name for name in names.split()), **overrides)
    assert recording.rate_hz == pytest.approx(rate_hz, rel=0.001)
    np.testing.assert_allclose(recording.imu_raw["accel"][0], first, atol=0.006)
    assert [finding["code"] for finding in audit(recording).to_dict()["recordings"][0]["findings"]] == codes


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("actilife_counts.csv", {}, "epoch counts.*Export the raw data"),
        ("serial_bracket_log.txt", {"accel_columns": "7,8,9", "rate_hz": 100}, "line 32:"),
    ],
)
def test_a_case_is_refused_for_its_true_cause(name, overrides, message):
    with pytest.raises(ValueError, match=message):
        load(folder("S2S_CASES", "reading") / name, **overrides)


def test_weda_fall_needs_no_flag():
    paths = sorted(folder("S2S_DATASETS", "weda_fall").glob("*/*_accel.csv"))
    assert paths
    for path in paths:
        units = load(path, path.with_name(path.name.replace("accel", "gyro"))).units
        assert units == {"time": "s", "accel": "m/s2", "gyro": "rad/s"}


def test_hugadb_has_six_imus_with_emg_and_labels():
    path = folder("S2S_DATASETS", "hugadb") / "HuGaDB_v1_walking_01_00.txt"
    scales = {"accel_scale": 2 * 9.80665 / 32768, "gyro_scale": np.radians(2000) / 32768}
    recording = load(path, rate_hz=58.82, sensor="LT", **scales)
    assert (recording.segment, recording.columns["gyro"][0]) == ("thigh", "LT_gyro_x")
    assert recording.imu_raw["accel"][0, 0] == pytest.approx(-10128 * scales["accel_scale"])
    assert (recording.columns["emg"], len(recording.annotations)) == (["L_EMG"], 1)
