"""A dataset's s2s.toml, and the shipped descriptions."""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from s2s_host import load
from s2s_host._cli import cli
from s2s_host._io import Overrides, discover, read
from s2s_host._io.discovery import bodies, sensor_label, side

GOLDEN = Path(__file__).parents[1] / "golden" / "description-v1.toml"
IMU = "t,ax,ay,az,gx,gy,gz"
TABLE = """pattern = "p{subject}.csv"
[labels.table]
file = "spans.csv"
join = { subject = "who" }
label_column = "what"
start_column = "start"
stop_column = "stop"
"""


def describe(folder, text):
    (folder / "s2s.toml").write_text(f"version = 1\n{text}", "utf-8")


def dataset(name):
    if not os.environ.get("S2S_DATASETS"):
        pytest.skip("set S2S_DATASETS to the folder of public datasets")
    return Path(os.environ["S2S_DATASETS"], name)


def test_the_golden_description_reads_a_dataset(arm, write, tmp_path):
    shutil.copy(GOLDEN, tmp_path / "s2s.toml")
    for name in ("mon/p1_a.csv", "p2_tue_a.csv", "spare/p3_a.csv", "mon/p1_old.csv"):
        write(name, "", arm.accel * 1000, np.degrees(arm.gyro), arm.accel / 9.80665, arm.t)
    rows = "person,day,code,from,to\n1,mon,1,0,200\n1,mon,0,200,300\n01,mon,2,300,600\n2,tue,9,50,100\n"
    (tmp_path / "spans.csv").write_text(rows)
    found = discover([tmp_path], Overrides())
    assert {one.name: one.reason for one in found.unused} == {
        "spare/p3_a.csv": "the description excludes spare",
        "mon/p1_old.csv": "the description excludes *_old.csv",
    }
    sources = pickle.loads(pickle.dumps(found.sources))
    assert bodies(sources) == [[0, 1], [2, 3]]
    assert {side(sensor_label(source)) for source in sources} == {"left"}
    slow, _, upper, lower = (read(source, Overrides()) for source in sources)
    np.testing.assert_allclose(upper.signals.imu(), np.hstack((arm.accel, arm.gyro)), atol=1e-9)
    np.testing.assert_allclose(lower.signals.imu(), arm.accel, atol=1e-9)
    assert (upper.segment, lower.segment) == ("thigh", "shank")
    assert (upper.emg_raw["kind"], lower.emg_raw) == ("envelope", None)
    assert upper.annotations == lower.annotations == ((0, 2, "walk"), (3, pytest.approx(6), "sit"))
    fields = {"session": "mon", "subject": "1", "task": "a", "split": "train"}
    assert upper.metadata == fields | {"body": "mon/p1_a.csv", "sensor": "upper"}
    assert (slow.rate_hz, slow.metadata["split"], slow.annotations) == (50, "test", ((1, 2, "9"),))
    assert "no name for" in str(slow)
    assert load(tmp_path / "mon/p1_a.csv", segment="shin").columns["accel"] == lower.columns["accel"]


def test_it_is_found_above_a_file_or_named_and_flags_win(arm, write, tmp_path):
    path = write("set/deep/one.csv", "", arm.accel)
    describe(tmp_path / "set", "rate_hz = 100\naccel_columns = [1, 2, 3]\naccel_scale = 2")
    np.testing.assert_equal(load(path).signals.accel, 2 * arm.accel)
    flagged = load(path, rate_hz=50, accel_unit="m/s2")
    assert flagged.rate_hz == 50
    np.testing.assert_equal(flagged.signals.accel, arm.accel)
    with pytest.raises(ValueError, match="--accel-columns"):
        load(path, description="none")
    other = (tmp_path / "set/s2s.toml").rename(tmp_path / "other.toml")
    assert load(path.parent, description=other).rate_hz == 100
    with pytest.raises(ValueError, match="hapt, hugadb, libemg, pamap2"):
        load(path, description="hapy")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rate = 50", "unknown key rate; did you mean rate_hz"),
        ("[sensors.a]\nsegmnt = 'foot'", "unknown key sensors.a.segmnt; did you mean segment"),
        ("[[cases]]\nwhen = {}\nsegmnt = 'foot'", "did you mean segment"),
        ("[labels.table]\nfil = 'a'", "did you mean file"),
        ("rate_hz = '50'", "rate_hz must be a number"),
        ("rate_hz = nan", "rate_hz must be a number"),
        ("accel_columns = [1, 2]", "accel_columns must name three"),
        ("accel_unit = 'G-force'", "accel_unit must be m/s2 or g or mg"),
        ("accel_unit = 'g'\naccel_scale = 2", "accel_unit or accel_scale"),
        ("segment = 'tail'", "unknown segment"),
        ("pattern = '{a'", "pattern has a brace"),
        ("[splits]\ntest = [1]", r"splits needs the pattern to have the field \{subject\}"),
        ("pattern = '{subject}.csv'\n[splits]\na = [1]\nb = ['01']", "subject 1 is in two splits"),
        ("rate_hz = '?'\n[sensors.a]\nsegment = '?'", "unfinished.*rate_hz, sensors.a.segment"),
        ("pattern = '{?}/a.csv'", "unfinished.*pattern"),
        ("rate_hz = ", "not valid TOML"),
    ],
)
def test_a_faulty_description_is_refused_with_its_cause(tmp_path, text, message):
    describe(tmp_path, text)
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "one.csv")


def test_an_export_inside_a_described_dataset_is_not_scaled_again(arm, write, tmp_path):
    path = write("one.csv", "", arm.accel * 1000, arm.gyro)
    columns = "accel_columns = [1, 2, 3]\ngyro_columns = [4, 5, 6]"
    describe(tmp_path, f"rate_hz = 100\n{columns}\naccel_scale = 0.001\ngyro_unit = 'rad/s'")
    done = CliRunner().invoke(cli, ["export", str(path), "--out", str(tmp_path / "out.csv")])
    assert done.exit_code == 0, done.output
    np.testing.assert_allclose(load(tmp_path / "out.csv").signals.accel[:256], arm.accel[:256], atol=1e-4)


def test_another_version_is_refused(tmp_path):
    (tmp_path / "s2s.toml").write_text("version = 2\nnew = 1")
    with pytest.raises(ValueError, match="has version 2, and this s2s-host reads version 1"):
        discover([tmp_path], Overrides())


@pytest.mark.parametrize(
    ("keys", "start", "stop"),
    [
        ('unit = "s"', 1, 2.5),
        ('unit = "ms"', 1000, 2500),
        ('unit = "s"\ntimes_from = "clock"', 41, 42.5),
        ('unit = "rows"', 101, 250),
    ],
)
def test_spans_in_each_unit(arm, write, tmp_path, keys, start, stop):
    path, other = (write(name, IMU, 40 + arm.t, arm.accel, arm.gyro) for name in ("p1.csv", "p2.csv"))
    describe(tmp_path, TABLE + keys)
    (tmp_path / "spans.csv").write_text(f'who,what,start,stop\n1,"up, fast",{start},{stop}\n')
    assert load(path).annotations == ((pytest.approx(1), pytest.approx(2.5), "up, fast"),)
    assert "spans.csv has no row for subject 2" in str(load(other))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,a,700,800", "line 3.*outside"),
        ("1,a,9,2", "line 3.*stop"),
        ("1,,1,2", "line 3.*no label"),
        ("1,a,1.5,2", "whole rows"),
    ],
)
def test_a_span_that_cannot_be_placed_is_an_error(arm, write, tmp_path, row, message):
    path = write("p1.csv", IMU, arm.t, arm.accel, arm.gyro)
    describe(tmp_path, TABLE + 'unit = "rows"')
    (tmp_path / "spans.csv").write_text(f"who,what,start,stop\n1,b,1,2\n{row}\n")
    with pytest.raises(ValueError, match=message):
        load(path)


def test_rows_are_not_counted_where_the_reader_changed_them(arm, write, tmp_path):
    describe(tmp_path, TABLE + 'unit = "rows"')
    (tmp_path / "spans.csv").write_text("who,what,start,stop\n1,b,1,200\n")
    for t in (np.where(arm.t == 1, np.nan, arm.t), arm.t[::-1]):
        with pytest.raises(ValueError, match="labels by row cannot be placed"):
            load(write("p1.csv", IMU, t, arm.accel, arm.gyro))


def test_pamap2_is_labelled_with_no_flag(write):
    rows = np.tile(np.arange(54.0), (300, 1))
    rows[:, 0], rows[:, 1] = 8 + np.arange(300) / 100, np.repeat([0, 4, 24], 100)
    recording = load(write("subject105.dat", "", rows, delimiter=" "), segment="chest")
    assert [(round(a, 6), round(b, 6), label) for a, b, label in recording.annotations] == [
        (1, 2, "walking"),
        (2, 3, "rope_jumping"),
    ]
    assert recording.metadata["subject"] == "105"
    assert "shipped description" in str(recording)


def test_a_name_alone_does_not_bring_in_a_shipped_description(arm, write):
    recording = load(write("acc_exp01_user01.txt", IMU, arm.t, arm.accel, arm.gyro))
    assert (round(recording.rate_hz), recording.metadata) == (100, {})


def test_hapt():
    found = discover([dataset("hapt")], Overrides())
    assert (len(found.sources), [one.reason for one in found.unused]) == (61, [])
    recording = read(found.sources[2], Overrides())
    assert recording.metadata == {"session": "03", "subject": "02", "split": "test"}
    truth = [row for row in np.loadtxt(dataset("hapt") / "labels.txt") if row[0] == 3]
    spans = [(round(one.start_s * 50) + 1, round(one.stop_s * 50)) for one in recording.annotations]
    assert spans == [(row[3], row[4]) for row in truth]
    assert (truth[0][2], recording.annotations[0].label, recording.segment) == (5, "standing", "torso")
    accel, gyro = (np.loadtxt(path) for path in recording.paths)
    np.testing.assert_allclose(recording.signals.imu(), np.hstack((accel * 9.80665, gyro)))


def test_one_of_hapts_two_files_is_not_taken_for_the_other(arm, write):
    accel = write("acc_exp01_user01.txt", "", arm.accel / 9.80665, delimiter=" ")
    assert load(accel).signals.gyro is None
    assert "labels.txt is not beside it" in str(load(accel))
    with pytest.raises(ValueError, match="holds a gyro"):
        load(write("gyro_exp01_user01.txt", "", arm.gyro, delimiter=" "))


def test_hugadb():
    path = dataset("hugadb") / "HuGaDB_v1_walking_01_00.txt"
    recording, counts = load(path, segment="left thigh"), np.loadtxt(path, skiprows=4)
    np.testing.assert_allclose(recording.signals.accel, counts[:, 30:33] * 9.80665 / 16384)
    np.testing.assert_allclose(np.degrees(recording.signals.gyro), counts[:, 33:36] / 16.384)
    assert (recording.columns["emg"], recording.annotations[0].label) == (["L_EMG"], "walking")


def test_libemgs_rate_is_asked_for():
    path = dataset("electrode_shift") / "subject3/trial_2/R_1_C_4.csv"
    with pytest.raises(ValueError, match="--emg-rate"):
        load(path)
    recording = load(path, emg_rate_hz=200)
    assert recording.metadata == {"subject": "3", "session": "trial_2", "rep": "1"}
    assert (recording.signals.emg.channels.shape[1], recording.annotations[0].label) == (8, "4")
    hum = load(dataset("emg_hum") / "S10/S10_30P_C5_R2.csv", description="libemg", emg_rate_hz=1000)
    assert (hum.metadata["subject"], hum.annotations[0].label) == ("10", "5")


def test_only_a_label_table_that_no_recording_reads_is_listed_as_unused(arm, write, tmp_path):
    table = 'file = "labels_{session}.csv"\nlabel_column = 1\nstart_column = 2\nstop_column = 3\nunit = "s"'
    describe(tmp_path, f'pattern = "walk_{{session}}.csv"\n[labels.table]\n{table}')
    write("walk_a.csv", IMU, arm.t, arm.accel, arm.gyro)
    for session in "ab":
        (tmp_path / f"labels_{session}.csv").write_text("walk,0,2\n")
    assert [(one.name, one.reason) for one in discover([tmp_path], Overrides()).unused] == [
        ("labels_b.csv", "a label table that belongs to no recording here")
    ]
