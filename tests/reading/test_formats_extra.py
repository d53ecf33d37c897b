"""The formats of the `formats` extra."""

import struct
import sys

import edfio
import h5py
import hdf5storage
import numpy as np
import pytest
from mcap.writer import Writer
from numpy.testing import assert_allclose
from rosbags.typesys import Stores, get_typestore

import s2s_host
from support import formats
from support.formats import EMG, START_NS, assert_has_emg, assert_is_arm


def annotations(recording):
    return [(round(start_s, 6), round(stop_s, 6), label) for start_s, stop_s, label in recording.annotations]


def test_hdf5_gives_its_datasets_with_their_units_and_rates(tmp_path, arm):
    formats.write_hdf5(tmp_path / "a.h5", arm)
    recording = s2s_host.load(tmp_path / "a.h5")
    assert_is_arm(recording, arm)
    assert_has_emg(recording)
    assert recording.columns["accel"][0] == "imu/acc x (m/s^2)"


def test_hdf5_never_leads_to_another_file(tmp_path, arm):
    formats.write_hdf5(tmp_path / "other.h5", arm)
    arm.gyro.tofile(tmp_path / "raw")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["time"], file["acc"] = arm.t, arm.accel
        file["linked"] = h5py.ExternalLink(tmp_path / "other.h5", "/trial")
        file["soft"] = h5py.SoftLink("/linked/emg")
        file.create_dataset("gyro", (600, 3), "f8", external=[(tmp_path / "raw", 0, 14400)])
        layout = h5py.VirtualLayout((2, 6000), "i2")
        layout[:] = h5py.VirtualSource(tmp_path / "other.h5", "trial/emg", (2, 6000))
        file.create_virtual_dataset("emg", layout)
        file["loop"] = file
    recording = s2s_host.load(tmp_path / "a.h5")
    assert recording.signals.gyro is None and recording.emg_raw is None
    assert set(recording.reading.unused_columns) == {"linked", "soft", "gyro", "emg", "loop"}


@pytest.mark.parametrize(
    ("name", "shape", "limit"), [("acc", (10**9, 3), "2 GiB"), ("g/" * 17 + "a", (9,), "16")]
)
def test_hdf5_beyond_a_limit_is_refused(tmp_path, name, shape, limit):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset(name, shape, "f8", chunks=True)
    with pytest.raises(ValueError, match=f"the limit of {limit}"):
        s2s_host.load(tmp_path / "a.h5")


def test_matlab_7_3_reads_as_earlier_versions_do(tmp_path, arm):
    variables = {"imu": {"acc": arm.accel, "gyro": arm.gyro, "fs": 100.0}, "emg": EMG, "emg_fs": 1000.0}
    hdf5storage.savemat(str(tmp_path / "a.mat"), variables | {"who": "a long description of it"})
    recording = s2s_host.load(tmp_path / "a.mat")
    assert_is_arm(recording, arm)
    assert_has_emg(recording)
    assert list(recording.reading.unused_columns) == ["who"]


@pytest.mark.parametrize(("name", "counts"), [("a.edf", 2**15), ("a.bdf", 2**23)])
def test_edf_signals_at_two_rates_make_one_recording(tmp_path, arm, name, counts):
    formats.write_edf(tmp_path / name, arm)
    recording = s2s_host.load(tmp_path / name)
    assert_is_arm(recording, arm, 51 / counts)
    assert_has_emg(recording, 501 / counts)
    assert recording.units["emg"] == "uV" and recording.origin_ns == START_NS
    assert annotations(recording) == [(1.5, 3.5, "lift")]


def test_a_pause_in_edf_stays_in_the_clock(tmp_path, arm):
    path = tmp_path / "a.edf"
    formats.write_edf(path, arm)
    path.write_bytes(path.read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+5\x14\x14", b"+9\x14\x14"))
    assert_allclose(s2s_host.load(path).signals.t, arm.t + 4 * (arm.t >= 5), atol=1e-9)


def test_c3d_events_are_timed_from_the_first_frame_that_it_holds(tmp_path, arm):
    formats.write_c3d(tmp_path / "a.c3d", arm)
    recording = s2s_host.load(tmp_path / "a.c3d")
    assert_is_arm(recording, arm, 2e-6)
    assert annotations(recording) == [(1.5, 1.5, "Left Foot Strike")]
    assert list(recording.reading.unused_columns) == ["markers"]


def test_xdf_streams_are_put_on_one_clock(tmp_path, arm):
    formats.write_xdf(tmp_path / "a.xdf", arm)
    recording = s2s_host.load(tmp_path / "a.xdf")
    assert_is_arm(recording, arm)
    assert_has_emg(recording, start_s=0.25)
    assert annotations(recording) == [(1.5, 1.5, "lift")] and recording.units["emg"] == "uV"
    assert recording.reading.unused_columns == {"stream Idle": "it holds no samples"}
    assert annotations(s2s_host.load(tmp_path / "a.xdf", rate_hz=100)) == [(1.5, 1.5, "lift")]


def test_a_ros_bag_is_timed_by_its_headers(tmp_path, arm):
    formats.write_ros2(tmp_path / "a.mcap", arm)
    recording = s2s_host.load(tmp_path / "a.mcap")
    assert_is_arm(recording, arm)
    assert_has_emg(recording)
    assert recording.origin_ns == START_NS and annotations(recording) == [(1.5, 1.5, "lift")]
    assert recording.reading.unused_columns["topic /chatter"] == "it holds no numbers"
    assert "/wrist/imu orientation" in recording.reading.unused_columns


def test_mcap_with_json_messages(tmp_path, arm):
    formats.write_json_mcap(tmp_path / "a.mcap", arm)
    recording = s2s_host.load(tmp_path / "a.mcap")
    assert_is_arm(recording, arm)
    assert "protobuf" in recording.reading.unused_columns["topic camera"]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.edf", formats.write_edf),
        ("a.c3d", formats.write_c3d),
        ("a.xdf", formats.write_xdf),
        ("a.mcap", formats.write_json_mcap),
    ],
)
def test_a_recording_that_was_cut_is_read_as_far_as_it_is_whole_and_says_so(tmp_path, arm, name, write):
    write(path := tmp_path / name, arm)
    whole = s2s_host.load(path).signals.accel
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 5 // 6 + 1])
    recording = s2s_host.load(path)
    assert 100 <= len(recording.signals.t) < 600 and any("cut short" in note for note in recording.notes)
    assert np.array_equal(recording.signals.accel, whole[: len(recording.signals.t)])


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("a.h5", "h5py"),
        ("a.edf", "edfio"),
        ("a.c3d", "c3d"),
        ("a.xdf", "pyxdf"),
        ("a.mcap", "mcap.stream_reader"),
    ],
)
def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch, name, module):
    (tmp_path / name).write_bytes(b"data")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=rf"{name}: .* needs the `formats` extra .* -m pip install .*h5py"):
        s2s_host.load(tmp_path / name)


def test_annotations_of_a_second_file_follow_its_samples(tmp_path, write, arm):
    signals = [edfio.EdfSignal(EMG[:, 0], 1000, label="EMG")]
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(1.5, 2, "lift")]).write(tmp_path / "a.edf")
    imu = write("a.csv", "t,ax,ay,az", arm.t + 1714521600, arm.accel)
    recording = s2s_host.load(tmp_path / "a.edf", imu)
    assert recording.origin_ns == START_NS and annotations(recording) == [(1.5, 3.5, "lift")]


def test_c3d_whose_rate_is_a_multiple_of_the_frame_rate_only_after_rounding(tmp_path, arm):
    formats.write_c3d(path := tmp_path / "a.c3d", arm)
    content = path.read_bytes()
    for old, new in ((50, 59.94), (100, 119.8801)):
        content = content.replace(np.float32(old).tobytes(), np.float32(new).tobytes())
    path.write_bytes(content)
    assert s2s_host.load(path).rate_hz == pytest.approx(119.88)


def test_mcap_with_ros_1_messages(tmp_path, arm):
    store, kind = get_typestore(Stores.ROS1_NOETIC), "sensor_msgs/msg/Imu"
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start("ros1")
        schema = writer.register_schema("sensor_msgs/Imu", "ros1msg", store.generate_msgdef(kind)[0].encode())
        channel = writer.register_channel("/imu", "ros1", schema)
        for number, (accel, gyro) in enumerate(zip(arm.accel, arm.gyro, strict=True)):
            header = struct.pack("<4I", number, *divmod(START_NS + number * 10**7, 10**9), 0)
            numbers = np.concatenate([np.zeros(13), gyro, np.zeros(9), accel, np.zeros(9)])
            writer.add_message(channel, 0, header + numbers.tobytes(), 0)
        writer.finish()
    assert_is_arm(s2s_host.load(tmp_path / "a.mcap"), arm)
