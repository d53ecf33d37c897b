import errno
import hashlib
import json
import re
import shlex
import shutil
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

import s2s_host
from s2s_host._cli.export import export as command
from s2s_host._core import files
from s2s_host._core.extras import REQUIREMENTS
from s2s_host._sim.body import simulate
from s2s_host._stream.frames import Frame, Kind
from s2s_host._stream.judging import reference_checker
from s2s_host._stream.recording import MAGIC, read_events, read_records
from s2s_host._stream.verifier import Verifier
from support import stream
from support.auditing import save
from support.pty_board import SETUP, arm_windows

ROOT = Path(__file__).parents[2]
TAKE = ROOT / "tests/golden/recording-v1-laws1-ed25519.s2s"
KEY = stream.PUBLIC_KEY.hex()
IMU = ["ax", "ay", "az", "gx", "gy", "gz"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(*args, status=0):
    result = CliRunner().invoke(command, list(map(str, args)), standalone_mode=False)
    if status == 2:
        return result.exception.format_message()
    assert result.exception is None and result.return_value == status, (result.output, result.exception)
    return result.output


def listing():
    return sorted(path.name for path in Path().iterdir())


def meta(name="out"):
    return json.loads(Path(f"{name}.meta.json").read_text())


@pytest.fixture(scope="module")
def signed():
    """What the board signed, taken from the frames without the importer."""
    events = [e for e in read_events(TAKE, Verifier(stream.TRUST)) if getattr(e, "window", None)]
    setup = events[0].header.setup
    scales = np.repeat((setup.accel_scale, setup.gyro_scale), 3) / 1e9
    return {
        "imu": np.vstack([event.window.imu for event in events]) * scales,
        "emg": np.vstack([event.window.emg for event in events]),
        "tier": np.repeat([event.verdict.tier for event in events], 256),
        "score": np.repeat([event.verdict.score for event in events], 256),
    }


def foreign(name="in.csv", gyro=True, edit=lambda table: None):
    """Four windows in g and degrees a second, of which the second is frozen."""
    signals = simulate(10.24, seed=2)
    rows = np.hstack((signals.accel, signals.gyro))
    rows[256:512] = rows[256]
    names = [f"acc_{x} (g)" for x in "xyz"] + [f"gyro_{x} (deg/s)" for x in "xyz"]
    table = pd.DataFrame(rows / np.repeat((9.80665, np.pi / 180), 3), columns=names).iloc[:, : 3 + 3 * gyro]
    table.insert(0, "time (s)", np.arange(len(rows)) / 100)
    edit(table)
    table.to_csv(name, index=False)
    return rows


@pytest.mark.parametrize(("suffix", "read"), [("csv", pd.read_csv), ("parquet", pl.read_parquet)])
def test_tables_hold_what_was_signed(signed, suffix, read):
    export(TAKE, "--key", KEY, "--out", f"out.{suffix}")
    table, emg = read(f"out.{suffix}"), read(f"out.emg.{suffix}")
    assert list(table.columns) == ["t", *IMU, "window", "score", "tier", "authenticity"]
    np.testing.assert_allclose(table[IMU].to_numpy(), signed["imu"], rtol=1e-12)
    np.testing.assert_allclose(np.diff(table["t"]), 0.01, rtol=1e-3)
    assert list(table["tier"]) == list(signed["tier"]) and list(table["score"]) == list(signed["score"])
    assert set(table["authenticity"]) == set(emg["authenticity"]) == {"verified"}
    np.testing.assert_array_equal(emg["emg0"], signed["emg"][:, 0])
    lineage = meta() if suffix == "csv" else json.loads(pl.read_parquet_metadata("out.parquet")["s2s-host"])
    assert lineage["sources"] == [
        {"name": TAKE.name, "sha256": hashlib.sha256(TAKE.read_bytes()).hexdigest()}
    ]
    assert lineage["streams"][0]["key"] == KEY and lineage["units"]["emg"] == "counts"


def test_npz_loads_without_pickle(signed):
    export(TAKE, "--key", KEY, "--out", "out.NPZ")
    arrays = dict(np.load("out.NPZ", allow_pickle=False))
    np.testing.assert_allclose(np.hstack((arrays["accel"], arrays["gyro"])), signed["imu"])
    np.testing.assert_array_equal(arrays["emg"], signed["emg"])
    np.testing.assert_array_equal(arrays["tier"], signed["tier"])
    assert json.loads(str(arrays["metadata"]))["streams"][0]["board"] == "simulated"


def ros_messages(path):
    """Decoded twice: by ROS's own definitions, and by those in the file."""
    store, messages = get_typestore(Stores.ROS2_HUMBLE), {}
    with AnyReader([Path(path)]) as reader:
        for connection in reader.connections:
            assert reader.typestore.hash_rihs01(connection.msgtype) == store.hash_rihs01(connection.msgtype)
        for connection, time_ns, data in reader.messages():
            message = store.deserialize_cdr(data, connection.msgtype)
            assert bytes(store.serialize_cdr(message, connection.msgtype)) == bytes(data)
            messages.setdefault(connection.topic, []).append((time_ns, message))
    return messages


def test_mcap_is_a_ros_2_bag(signed):
    export(TAKE, "--key", KEY, "--out", "out.mcap")
    topics = ros_messages("out.mcap")
    times, imu = zip(*topics["/imu"], strict=True)
    assert imu[0].__msgtype__ == "sensor_msgs/msg/Imu" and imu[0].orientation_covariance[0] == -1
    rows = [[getattr(v, x) for v in (m.linear_acceleration, m.angular_velocity) for x in "xyz"] for m in imu]
    np.testing.assert_allclose(rows, signed["imu"])
    assert [m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for m in imu] == list(times)
    np.testing.assert_array_equal([m.data for _, m in topics["/emg"]], signed["emg"])
    assert [json.loads(m.data)["tier"] for _, m in topics["/windows"]] == list(signed["tier"][::256])
    with open("out.mcap", "rb") as file:
        (record,) = make_reader(file, validate_crcs=True).iter_metadata()
    assert json.loads(record.metadata["metadata"])["origin_ns"] == times[0]


def test_mcap_marks_an_absent_gyro_and_shifts_a_negative_clock():
    foreign(gyro=False, edit=lambda table: table.update(table[["time (s)"]] - 5))
    export("in.csv", "--out", "out.mcap")
    time_ns, first = ros_messages("out.mcap")["/imu"][0]
    assert time_ns == 0 and first.angular_velocity_covariance[0] == -1


def test_our_csv_loads_again(signed):
    export(TAKE, "--key", KEY, "--out", "out.csv")
    recording = s2s_host.load("out.csv", "out.emg.csv")
    np.testing.assert_allclose(recording.imu_raw["accel"], signed["imu"][:, :3])
    np.testing.assert_allclose(recording.imu_raw["gyro"], signed["imu"][:, 3:])
    np.testing.assert_array_equal(recording.emg_raw["channels"], signed["emg"].T)


def test_an_envelope_loads_again_as_one_and_keeps_its_unit():
    foreign(edit=lambda table: table.insert(7, "EMG (mV)", np.arange(len(table)) % 7))
    export("in.csv", "--emg-kind", "envelope", "--out", "out.csv")
    assert s2s_host.load("out.csv", "out.emg.csv").emg_raw["kind"] == meta()["emg_kind"] == "envelope"
    assert meta()["units"]["emg"] == "mV"


def test_version_1_of_the_metadata_is_unchanged():
    export(TAKE, "--key", KEY, "--out", "out.csv")
    golden, now = json.loads((ROOT / "tests/golden/export-v1.meta.json").read_text()), meta()
    assert now.keys() == golden.keys()
    for of_this_host in ("exported_by", "host", "reading", "findings", "state"):
        assert type(now.pop(of_this_host)) is type(golden.pop(of_this_host))
    assert now == golden


def test_imported_data_is_unsigned_in_si_and_cut_by_tier():
    rows = foreign()
    export("in.csv", "--segment", "wrist", "--out", "all.csv")
    whole = pd.read_csv("all.csv")
    np.testing.assert_allclose(whole[IMU], rows, atol=1e-9)
    assert set(whole["authenticity"]) == {"unsigned"} and set(whole["tier"][256:512]) == {"REJECTED"}
    assert not meta("all")["signed"] and meta("all")["segment"] == "forearm"
    assert meta("all")["reading"]["units"]["accel"] == "g"

    assert "Left out 1 window: REJECTED is below BRONZE" in export(
        "in.csv", "--min-tier", "bronze", "--out", "out.csv"
    )
    assert pd.read_csv("out.csv").equals(whole[whole["tier"] != "REJECTED"].reset_index(drop=True))
    assert [window["window"] for window in meta()["windows"]] == [0, 2, 3]


def test_a_clock_that_steps_back_takes_only_its_own_window_with_it():
    def restart(table):
        table.loc[400:, "time (s)"] -= 3

    rows = foreign(edit=restart)
    export("in.csv", "--min-tier", "BRONZE", "--out", "out.npz")
    np.testing.assert_allclose(np.load("out.npz")["accel"], np.delete(rows, np.s_[256:512], 0)[:, :3])


def test_an_untrusted_recording_is_exported_only_when_asked_for(cli):
    result = cli.run("export", TAKE, "--out", "out.csv", status=1)
    assert "Left out 4 windows" in result.stdout and "--include-unverified" in result.stderr
    assert not [name for name in listing() if name != "home"]
    cli.run("export", TAKE, "--out", "out.csv", "--include-unverified")
    assert set(pd.read_csv("out.csv")["authenticity"]) == {"untrusted"}
    assert not meta()["verification"]["ok"]


def test_an_altered_window_is_left_out(signed):
    frames = [stream.flip(f, 500) if stream.sequence_of(f) == 1 else f for f in read_records(TAKE)]
    Path("in.s2s").write_bytes(MAGIC + b"".join(frame.encode() for frame in frames))
    assert "Left out 1 window: window 1 was changed" in export(
        "in.s2s", "--key", KEY, "--out", "out.npz", status=1
    )
    np.testing.assert_allclose(np.load("out.npz")["gyro"], np.delete(signed["imu"], np.s_[256:512], 0)[:, 3:])


def test_an_untrusted_window_cannot_borrow_a_verified_one_s_time(signed):
    first, second = arm_windows()[4:6]
    windows = [replace(first, start_us=5_000_000), replace(second, start_us=0, emg_offset_us=-100_000)]
    other = stream.Wearable(windows, SETUP, stream.OTHER_SECRET, fast=True)
    stream.Session(Path("other.s2s"), checker=reference_checker).run(other)
    added = [f for f in read_records(Path("other.s2s")) if f.kind in (Kind.HEADER, Kind.WINDOW)]
    Path("in.s2s").write_bytes(TAKE.read_bytes() + b"".join(map(Frame.encode, added)))
    assert "Left out 2 windows" in export("in.s2s", "--key", KEY, "--out", "out.npz", status=1)
    np.testing.assert_allclose(np.load("out.npz")["accel"], signed["imu"][:, :3])
    np.testing.assert_array_equal(np.load("out.npz")["emg"], signed["emg"])


def test_no_text_of_the_user_s_reaches_a_csv():
    bursts = np.random.default_rng(0).normal(size=1024) * np.resize(np.repeat([1, 20], 40), 1024)
    foreign("=1+1.csv", edit=lambda table: table.insert(7, "=emg()", bursts))
    export("=1+1.csv", "--emg-columns", "8", "--out", "out.csv")
    for name in ("out.csv", "out.emg.csv"):
        assert re.fullmatch(r"[\w.,\n-]+", Path(name).read_text())
    assert meta()["sources"][0]["name"] == "=1+1.csv" and meta()["reading"]["columns"]["emg"] == ["=emg()"]


@pytest.mark.parametrize("name", ["out.csv", "out.emg.csv", "out.meta.json"])
def test_an_existing_file_needs_force(name):
    Path(name).write_text("mine")
    assert "--force" in export(TAKE, "--key", KEY, "--out", "out.csv", status=2)
    assert listing() == [name] and Path(name).read_text() == "mine"
    export(TAKE, "--key", KEY, "--out", "out.csv", "--force")
    assert Path(name).read_text() != "mine"


@pytest.mark.parametrize("name", ["out.csv", "out.emg.csv"])
def test_an_input_is_never_replaced_under_any_name(name):
    shutil.copy(TAKE, "in.s2s")
    Path(name).symlink_to("in.s2s")
    assert "is an input" in export("in.s2s", "--key", KEY, "--out", "out.csv", "--force", status=2)
    assert listing() == ["in.s2s", name] and Path(name).read_bytes() == TAKE.read_bytes()


def test_another_recording_s_emg_is_not_adopted():
    foreign()
    export(TAKE, "--key", KEY, "--out", "out.csv")
    assert "would pass for" in export("in.csv", "--out", "out.csv", "--force", status=2)


def test_a_full_disk_leaves_the_old_files():
    def fill(file):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("a").write_text("old")
    with pytest.raises(ValueError, match="cannot write b: No space"):
        files.write_all({Path("a"): lambda file: file.write(b"new"), Path("b"): fill}, force=True)
    assert listing() == ["a"] and Path("a").read_text() == "old"


def test_a_file_that_appears_meanwhile_is_kept():
    writers = {Path("a"): lambda file: Path("a").write_text("theirs"), Path("b"): lambda file: None}
    with pytest.raises(ValueError, match="already exists"):
        files.write_all(writers, force=False)
    assert listing() == ["a"] and Path("a").read_text() == "theirs"


@pytest.mark.parametrize(("out", "cause"), [("out.xlsx", ".parquet"), ("no/out.csv", "does not exist")])
def test_a_bad_destination_is_named(out, cause):
    assert cause in export(TAKE, "--out", out, status=2)


@pytest.mark.parametrize(
    ("extra", "module"),
    [("parquet", "pyarrow.parquet"), ("mcap", "mcap.writer"), ("mcap", "rosbags.typesys")],
)
def test_a_missing_library_says_what_to_install(monkeypatch, extra, module):
    monkeypatch.setitem(sys.modules, module, None)
    message = export(TAKE, "--key", KEY, "--out", f"out.{extra}", status=2)
    assert message.endswith(f"-m pip install {shlex.join(REQUIREMENTS[extra].split())}") and not listing()


def test_the_advice_matches_the_extras():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert all(extras[name] == requirement.split() for name, requirement in REQUIREMENTS.items())


def test_one_window_is_counted_in_the_singular():
    path = save(Path("short.csv"), simulate(2.56, 1))
    assert "Exported 1 window (unsigned)" in export(path, "--out", "out.npz")
