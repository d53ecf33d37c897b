"""Other tools' real files, from the folder `exports` beside $S2S_CORPUS, against its index."""

import csv
import re

import numpy as np
import pytest

from s2s_host import load
from support.corpus import corpus_dir

RECORDINGS = [
    ["phyphox_Accelerometer.csv", "phyphox_Gyroscope.csv"],
    ["sensorlogger_Gyroscope.csv", "sensorlogger_Accelerometer.csv"],
    ["sensorlogger_WristMotion.csv"],
    ["xio_sensor_data.csv"],
    ["movella_dot.csv"],
    ["xsens_mtw.csv"],
    ["delsys_trigno_discover.csv"],
    ["delsys_emgworks.csv"],
    ["arduino_imu_capture.csv"],
]


@pytest.fixture
def exports():
    folder = corpus_dir().parent / "exports"
    if not (folder / "index.csv").is_file():
        pytest.skip("there is no folder of exports beside S2S_CORPUS")
    return folder


@pytest.mark.parametrize("names", RECORDINGS, ids=lambda names: names[0])
def test_an_export_is_read_as_the_index_says(exports, names):
    with (exports / "index.csv").open(newline="", encoding="utf-8") as index:
        rows = {row["file"]: row for row in csv.DictReader(index)}
    overrides = {"rate_hz": 119} if "not in file" in rows[names[0]]["rate_hz"] else {}
    recording = load(*(exports / name for name in names), **overrides)
    for row in (rows[name] for name in names):
        for role in ("accel", "gyro", "emg"):
            if row[f"{role}_cols"]:
                assert recording.columns[role] == [c.split(":", 1)[1] for c in row[f"{role}_cols"].split("|")]
        for letter, numbers in re.findall(r"([ag])=([^;]+)", row["first_sample_SI"]):
            first = recording.imu_raw["accel" if letter == "a" else "gyro"][0]
            np.testing.assert_allclose(first, [float(number) for number in numbers.split()], atol=1e-5)
        rates = [rate for rate in (recording.rate_hz, recording.emg_rate_hz) if rate]
        assert rates == pytest.approx(
            [float(n) for n in re.findall(r"[\d.]+", row["rate_hz"])][: len(rates)], 0.005
        )
        samples = recording.emg_raw or recording.imu_raw
        assert len(samples["timestamps_ns"]) == int(row["data_rows"])
    assert recording.has_gravity == ("no Gravity.csv" not in rows[names[-1]]["quirks"])


def test_opensignals_gives_its_emg_alone_or_beside_an_imu(exports):
    alone = load(exports / "opensignals_emg_acc.txt")
    assert (alone.imu_raw, alone.emg_raw["channels"].shape) == (None, (2, 6600))
    assert "raw counts without a calibration" in alone.reading.unused_columns.values()
    recording = load(exports / "xio_sensor_data.csv", exports / "opensignals_emg_acc.txt")
    assert (recording.emg_raw["channels"].shape, recording.emg_rate_hz) == ((2, 6600), 1000)
