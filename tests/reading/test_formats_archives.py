"""A .zip is a folder, and a .gz is the file inside it."""

import gzip
import io
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import s2s_host
from s2s_host._io import Overrides, archives, discover, read
from support.formats import EMG, EMG_T, NAMES, assert_has_emg, assert_is_arm, rows_of

GOLDEN = Path(__file__).parents[1] / "golden/recording-v1-laws1-ed25519.s2s"


def csv(header, *columns):
    text = io.BytesIO()
    np.savetxt(text, np.column_stack(columns), "%.16g", ",", header=header, comments="")
    return text.getvalue()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@pytest.fixture
def whole(arm):
    return csv(",".join(NAMES), rows_of(arm))


def test_gzipped_files_pair_with_each_other_and_with_plain_ones(tmp_path, arm, whole):
    (tmp_path / "a.imu.csv.gz").write_bytes(gzip.compress(whole))
    (tmp_path / "a.emg.csv.gz").write_bytes(gzip.compress(csv("t,emg0,emg1", EMG_T, EMG)))
    (tmp_path / "b_accel.csv").write_bytes(csv("time,x,y,z", arm.t, arm.accel))
    (tmp_path / "b_gyro.csv.GZ").write_bytes(gzip.compress(csv("time,x,y,z", arm.t, arm.gyro)))
    assert_has_emg(s2s_host.load(tmp_path / "a.imu.csv.gz"))
    found = discover([tmp_path], Overrides())
    assert [source.name for source in found.sources] == ["a.imu.csv.gz", "b_accel.csv"] and not found.unused
    for source in found.sources:
        assert_is_arm(read(source, Overrides()), arm)


def test_a_zip_holds_a_dataset_with_its_description_and_nothing_is_unpacked(tmp_path, arm):
    array = io.BytesIO()
    np.save(array, np.hstack([arm.accel, arm.gyro]))
    description = 'version = 1\npattern = "S{subject}/{label}.npy"\nrate_hz = 100\n'
    description += 'accel_columns = ["1", "2", "3"]\ngyro_columns = ["4", "5", "6"]\n'
    members = {"set/s2s.toml": description, "set/S1/walk.npy": array.getvalue()}
    members |= {"set/S2/run.npy.gz": gzip.compress(array.getvalue()), "__MACOSX/._walk.npy": b"\0"}
    (tmp_path / "outer.zip").write_bytes(zipped({"inner.zip": zipped(members)}))
    found = discover([tmp_path], Overrides())
    assert [one.name.rpartition("/")[2] for one in found.unused] == ["__MACOSX"]
    recordings = [read(pickle.loads(pickle.dumps(source)), Overrides()) for source in found.sources]
    assert [(one.metadata["subject"], one.annotations[0].label) for one in recordings] == [
        ("1", "walk"),
        ("2", "run"),
    ]
    assert_is_arm(recordings[1], arm)
    assert_is_arm(s2s_host.load(tmp_path / "outer.zip/inner.zip/set/S1/walk.npy"), arm)
    assert [path.name for path in tmp_path.iterdir()] == ["outer.zip"]


def test_a_signed_recording_verifies_inside_an_archive(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"take.s2s": GOLDEN.read_bytes()}))
    (packed,), (plain,) = (
        s2s_host.audit(path).to_dict()["recordings"] for path in (tmp_path / "a.zip", GOLDEN)
    )
    assert packed["windows"] and packed["windows"] == plain["windows"]


def test_names_that_lead_out_of_a_zip_stay_inside_it(tmp_path, whole):
    (tmp_path / "a.zip").write_bytes(zipped({"../up.csv": whole, "/root.csv": whole, "dos\\in.csv": whole}))
    found = discover([tmp_path / "a.zip"], Overrides())
    assert [source.name for source in found.sources] == ["root.csv", "up.csv", "dos/in.csv"]
    with pytest.raises(OSError, match="nothing is written"):
        found.sources[0].paths[0].write_text("")


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("MAX_MEMBERS", 1, "holds 2 files, and the limit is 1"), ("MAX_ARCHIVE_BYTES", 100, "unpacks to more")],
)
def test_a_zip_beyond_a_limit_is_refused(tmp_path, monkeypatch, whole, limit, value, cause):
    monkeypatch.setattr(archives, limit, value)
    (tmp_path / "a.zip").write_bytes(zipped({"a.csv": whole, "b.csv": whole}))
    with pytest.raises(ValueError, match=cause):
        s2s_host.load(tmp_path / "a.zip")


def test_a_gzipped_file_beyond_the_limit_is_refused(tmp_path, monkeypatch, whole):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", len(whole) - 1)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(whole))
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        s2s_host.load(tmp_path / "a.csv.gz")


def test_archives_nested_too_deep_are_refused(tmp_path, whole):
    (tmp_path / "a.zip").write_bytes(zipped({"b.zip": zipped({"c.zip": zipped({"d.csv": whole})})}))
    with pytest.raises(ValueError, match="nested deeper than the limit of 2"):
        s2s_host.load(tmp_path / "a.zip")


def test_damaged_archives_do_not_stop_the_rest(tmp_path, whole):
    (tmp_path / "cut.zip").write_bytes(zipped({"a.csv": whole})[:-30])
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(whole)[:-30])
    (tmp_path / "good.zip").write_bytes(zipped({"a.csv": whole, "bad.xlsx": b"PK"}))
    result = s2s_host.audit(tmp_path).to_dict()
    assert [one["name"] for one in result["recordings"]] == ["good.zip/a.csv"]
    assert len(result["unreadable"]) == 3 and all("damaged" in str(one) for one in result["unreadable"])


@pytest.mark.slow
def test_check_reads_a_zip_but_signs_nothing_in_it(tmp_path, whole):
    (tmp_path / "a.zip").write_bytes(zipped({f"{number}.csv": whole for number in range(3)}))
    host = [sys.executable, "-m", "s2s_host"]
    subprocess.run([*host, "keys", "new", "mine"], check=True, capture_output=True)
    done = subprocess.run([*host, "check", "a.zip", "--sign"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.count("is in an archive, so it is not signed") == 3
