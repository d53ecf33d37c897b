"""Every file under a folder is a recording, part of one, or listed with the reason why not."""

import os
import shutil
from pathlib import Path

import pytest

from s2s_host._io import Overrides, contents, discover, read

GOLDEN = Path(__file__).parents[1] / "golden"
IMU = "t,ax,ay,az,gx,gy,gz"


def sorted_out(folder, **flags):
    found = discover([folder], Overrides(**flags))
    sources = {one.name: [path.name for path in one.paths[1:]] for one in found.sources}
    return sources, {one.name: one.reason for one in found.unused}


def test_a_word_in_a_name_hides_no_recording(arm, write, tmp_path):
    names = ["location_A.csv", "magnet_test.csv", "uncalibrated.csv", "run.ecg.csv", "logger.imu"]
    for name in names:
        write(name, IMU, arm.t, arm.accel, arm.gyro)
    shutil.copy(GOLDEN / "recording-v1-laws1-ed25519.s2s", tmp_path / "orientation.bin")
    assert sorted_out(tmp_path) == ({name: [] for name in [*names, "orientation.bin"]}, {})


def test_each_unused_file_has_its_true_reason(arm, write, tmp_path):
    write("one.csv", IMU, arm.t, arm.accel, arm.gyro)
    write("field.csv", "t,mag_x,mag_y,mag_z", arm.t, arm.accel)
    write("Compass.csv", "t,x,y,z", arm.t, arm.accel)
    write("spin.csv", "t,gx,gy,gz", arm.t, arm.gyro)
    write("weather.csv", "t,wind", arm.t, arm.t)
    write("bare.csv", "", arm.accel)
    write(".trash/two.csv", IMU, arm.t, arm.accel, arm.gyro)
    shutil.copy(tmp_path / "one.csv", tmp_path / "one.csv.bak")
    shutil.copy(GOLDEN / "certificate-v1.imu.csv.cert", tmp_path / "proof")
    shutil.copy(GOLDEN / "export-v1.meta.json", tmp_path / "out.meta.json")
    (tmp_path / "page.html").write_text('<!doctype html>\n<html lang="en" data-s2s-host-report="1">')
    (tmp_path / "photo.jpg").write_bytes(bytes(range(256)))
    (tmp_path / "notes.txt").write_text("It rained.\n")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    (tmp_path / "again.csv").symlink_to("one.csv")
    (tmp_path / "gone").symlink_to("nowhere")
    expected = {
        "field.csv": "holds a magnetometer",
        "Compass.csv": "its name says a magnetometer",
        "spin.csv": "only gyro",
        "weather.csv": "no columns named as an IMU's",
        "bare.csv": "--accel-columns",
        ".trash": "hidden folder",
        "one.csv.bak": "backup",
        "proof": "a certificate",
        "out.meta.json": "metadata of an export",
        "page.html": "a report",
        "photo.jpg": "not a table",
        "notes.txt": "no rows of numbers",
        ".DS_Store": "hidden file",
        "again.csv": "the same file as one.csv",
        "gone": "a link to something that is not there",
    }
    sources, unused = sorted_out(tmp_path)
    assert (sources, unused.keys()) == ({"one.csv": []}, expected.keys())
    assert [name for name, words in expected.items() if words not in unused[name]] == []


def test_linked_folders_are_followed_once(arm, write, tmp_path):
    for name in ("set/own.csv", "elsewhere/far.csv", "beside.csv"):
        write(name, IMU, arm.t, arm.accel, arm.gyro)
    (tmp_path / "set/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/up").symlink_to("..")
    (tmp_path / "elsewhere/loop").symlink_to(".")
    sources, unused = sorted_out(tmp_path / "set")
    assert (list(sources), sorted(unused)) == (["own.csv", "link/far.csv"], ["link/loop", "up"])


def test_folders_may_nest_32_deep(arm, write, tmp_path):
    for depth in (32, 33):
        write("d/" * depth + "one.csv", IMU, arm.t, arm.accel, arm.gyro)
    found, too_deep = discover([tmp_path], Overrides()).sources
    assert found.name == "d/" * 32 + "one.csv"
    with pytest.raises(ValueError, match="over 32 folders deep"):
        read(too_deep, Overrides())


def test_emg_alone_is_a_recording_and_headerless_files_pair_by_name(arm, write, tmp_path):
    write("band.emg.csv", "t,emg0", arm.t, arm.t)
    for name in ("acc_1.txt", "gyro_1.txt", "mag_1.txt", "acc_2.txt", "gyro_2.txt"):
        write(name, "", arm.accel, delimiter=" ")
    sources, unused = sorted_out(tmp_path, accel_columns=("1", "2", "3"))
    assert sources == {"acc_1.txt": ["gyro_1.txt"], "acc_2.txt": ["gyro_2.txt"], "band.emg.csv": []}
    assert list(unused) == ["mag_1.txt"]


def test_files_of_one_form_are_examined_once(arm, write, tmp_path, monkeypatch):
    for number in range(20):
        write(f"s{number}.csv", IMU, arm.t[:9], number + arm.accel[:9], arm.gyro[:9])
    write("s20.csv", "t,mx,my,mz,qx,qy,qz", arm.t[:9], arm.accel[:9], arm.gyro[:9])
    examined, real = [], contents.find_layout
    monkeypatch.setattr(contents, "find_layout", lambda table: examined.append(table) or real(table))
    sources, unused = sorted_out(tmp_path)
    assert (len(sources), list(unused), len(examined)) == (20, ["s20.csv"], 2)


def test_the_mixed_folder_gives_four_recordings():
    if not os.environ.get("S2S_CASES"):
        pytest.skip("set S2S_CASES to the folder of cases")
    sources, unused = sorted_out(Path(os.environ["S2S_CASES"], "reading/mixed"))
    assert (len(sources), unused) == (4, {})
