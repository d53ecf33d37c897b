"""`s2s-host dataset`, and the files that it writes."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import s2s_host
from s2s_host._training import output
from s2s_host._training.bids import safe_labels
from support.auditing import save
from support.cli import finish, wait_until
from support.labelled import motion, muscle, people, recording, written

GOLDEN = Path(__file__).parents[1] / "golden"
READ = ("data", "--pattern", "{subject}/{label}.csv")
AWKWARD = [(0, 4, "=1+1\tsit/stand"), (4, 8, "Gehen über"), (8, 12, "歩く")]


@pytest.fixture
def data(tmp_path):
    for seed, name in enumerate(("ann/reach", "bob/wave"), 1):
        save(tmp_path / "data" / f"{name}.csv", motion(seed))
    return tmp_path / "data"


def names(folder):
    return {path.name for path in folder.iterdir()} - {"data", "home"}


def test_a_folder_becomes_arrays_and_a_card(cli, data, monkeypatch):
    monkeypatch.chdir(cli.folder)
    (data / "notes.pdf").write_bytes(b"%PDF")
    (data / "bob" / "torn.csv").write_text("t,ax,ay,az\n0,1,2,3\n")
    card = cli.json("dataset", *READ, "--out", "set.npz", "--test-subjects", "bob", status=1)
    assert card.pop("files") == ["set.npz", "set.npz.card.json", "set.npz.card.txt"]
    assert [one["name"] for one in (*card["unreadable"], *card["unused_files"])] == [
        "bob/torn.csv",
        "notes.pdf",
    ]
    assert json.loads((cli.folder / "set.npz.card.json").read_text()) == card
    assert "Unreadable: bob/torn.csv" in (cli.folder / "set.npz.card.txt").read_text("utf-8")
    with pytest.warns(UserWarning, match="torn.csv"):
        called = s2s_host.dataset("data", pattern=READ[2], test_subjects="bob")
    with np.load(cli.folder / "set.npz", allow_pickle=False) as stored:
        assert json.loads(stored["card"].item()) == card == called.card
        assert set(stored) == {*called, "card"}
        for name, array in called.items():
            np.testing.assert_array_equal(stored[name], array)
    assert {*zip(called.y, called.groups, called.split, strict=True)} == {
        ("reach", "ann", "train"),
        ("wave", "bob", "test"),
    }
    assert names(cli.folder) == {"set.npz", "set.npz.card.json", "set.npz.card.txt"}


def test_nothing_is_written_if_no_window_is_left(cli, tmp_path):
    signals = motion(1)
    save(tmp_path / "data" / "a.csv", type(signals)(signals.t, signals.accel, -signals.gyro))
    assert "quarantined" in cli.run("dataset", "data", "--out", "set.npz", status=1).stdout
    assert (
        "longer than every" in cli.run("dataset", "data", "--out", "set.npz", "--window", 99, status=2).stderr
    )
    assert names(tmp_path) == set()


def test_what_exists_is_replaced_only_if_forced_and_never_an_input(tmp_path):
    def refusal(out, form, inputs=(), force=True):
        with pytest.raises(ValueError) as raised:
            output.check_output(tmp_path / out, form, [tmp_path / one for one in inputs], force)
        return str(raised.value)

    (tmp_path / "a.npz.card.txt").touch()
    (tmp_path / "b.npz").touch()
    assert "--force" in refusal("a.npz", "npz", force=False)
    assert "is an input" in refusal("b.npz", "npz", ["b.npz"])
    assert "no bids dataset of ours" in refusal(".", "bids")
    assert "is a file" in refusal("b.npz", "bids")
    written(people(2), tmp_path / "set", "bids")
    assert "--force" in refusal("set", "bids", force=False)
    assert "holds an input" in refusal("set", "bids", ["set/README"])
    written(people(1), tmp_path / "set", "bids", force=True)
    assert [path.name for path in (tmp_path / "set").glob("sub-*")] == ["sub-S1"]


@pytest.mark.parametrize("form", ["npz", "parquet", "bids", "lerobot"])
def test_a_failure_leaves_the_old_dataset_and_nothing_else(tmp_path, monkeypatch, form):
    out = tmp_path / (f"set.{form}" if form in output.FILES else "set")
    written(people(1), out, form)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def terminated(*args):
        raise SystemExit(143)

    monkeypatch.setattr("s2s_host._training.track.Track.cut", terminated)
    with pytest.raises(SystemExit):
        written(people(2), out, form, force=True)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs SIGTERM")
def test_sigterm_leaves_nothing(cli, data):
    process = cli.start("dataset", *READ, "--out", "set.npz", "--stride", 0.02, "--resample", 2000)
    wait_until(lambda: any(cli.folder.glob(".s2s-*/*")))
    process.send_signal(signal.SIGTERM)
    finish(process, 143)
    assert names(cli.folder) == set()


def golden_recordings():
    """Counts from an integer formula, which no library's version can change."""
    trials = []
    for number, (subject, split) in enumerate((("ann", "train"), ("bob", "test"))):
        signals = muscle(0, 1.0, 200.0, 2)
        counts = np.reshape([pow(5 + number, n, 251) - 125 for n in range(400)], (200, 2))
        signals.emg.channels[:] = counts * (1 + 7 * (np.arange(200) < 90))[:, None]  # a burst, as muscle has
        trials.append(recording(signals, [(0, 0.45, "fist"), (0.5, 1, "rest")], subject=subject, split=split))
    return trials


def shape_of(value):
    if isinstance(value, dict):
        return {(key, *rest) for key, item in value.items() for rest in shape_of(item)} | {()}
    return set().union({()}, *map(shape_of, value)) if isinstance(value, list) else {()}


def test_version_1_keeps_its_arrays_and_its_card(tmp_path):
    written(golden_recordings(), tmp_path / "set.npz", "npz")
    then, now = (
        json.loads(path.read_text())
        for path in (GOLDEN / "dataset-v1.npz.card.json", tmp_path / "set.npz.card.json")
    )
    assert shape_of(then) <= shape_of(now)
    for key in ("format", "version", "windows", "signals", "labels", "subjects", "splits", "left_out"):
        assert now[key] == then[key]
    with np.load(GOLDEN / "dataset-v1.npz") as stored, np.load(tmp_path / "set.npz") as fresh:
        assert json.loads(stored["card"].item()) == then
        for name in set(stored) - {"card"}:
            np.testing.assert_array_equal(fresh[name], stored[name], strict=True)


def awkward():
    return [
        recording(motion(seed, emg_channels=2), AWKWARD, subject=subject, **more)
        for seed, subject, more in (
            (1, "a_1", {"session": "day 1", "split": "train"}),
            (2, "A-1", {"split": "test"}),
            (3, "../\udcff", {"split": "train"}),
        )
    ]


def test_parquet_holds_the_same_windows(tmp_path):
    written(awkward(), tmp_path / "set.parquet", "parquet")
    table, arrays = pandas.read_parquet(tmp_path / "set.parquet"), s2s_host.dataset(*awkward())
    for name in ("X", "mask", "X_emg"):
        np.testing.assert_array_equal([np.stack(row) for row in table[name]], arrays[name])
    assert list(table.y) == list(arrays.y) and list(table.groups) == list(arrays.groups)


@given(st.lists(st.text("aA1-_ é歩x", max_size=3) | st.sampled_from(["none", "b" * 40, "b" * 41])))
def test_bids_labels_are_safe_and_distinct(texts):
    labels = safe_labels(texts)
    assert all(label.isascii() and label.isalnum() for label in labels.values())
    assert len({label.lower() for label in labels.values()}) == len(set(texts))


def test_bids_holds_the_recorded_samples_under_the_user_s_words(tmp_path):
    pyedflib = pytest.importorskip("pyedflib")  # another library than the one that writes
    written(awkward(), tmp_path / "set", "bids", window_s=1)
    labels = json.loads((tmp_path / "set/code/s2s.labels.json").read_text())
    home = tmp_path / "set" / f"sub-{labels['sub']['a_1']}" / "ses-day1"
    signals = motion(1, emg_channels=2)
    rows = np.loadtxt(next(home.glob("motion/*task-Gehenuber*motion.tsv")), "f4")
    np.testing.assert_array_equal(rows, signals.imu()[200:400].astype("f4"))
    assert json.loads(next(home.glob("emg/*Gehenuber*emg.json")).read_text())["TaskName"] == "Gehen über"
    emg, headers, _ = pyedflib.highlevel.read_edf(str(next(home.glob("emg/*Gehenuber*.bdf"))))
    wanted = signals.emg.channels[np.abs(signals.emg.t - 4).argmin() :][:4000]
    np.testing.assert_allclose(emg.T, wanted, atol=np.abs(wanted).max() * 1e-6)
    assert headers[0]["sample_frequency"] == 1000
    assert not any("=" in path.read_text() for path in (tmp_path / "set").rglob("*.tsv"))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["both", "emg", "body"])
def test_the_bids_validator_passes_it(tmp_path, kind):
    validator = Path(sys.executable).with_name("bids-validator-deno")
    if not validator.exists():
        pytest.skip("needs bids-validator-deno, which the dev extra installs")
    sources = {
        "both": awkward(),
        "emg": [recording(muscle(1, 2, 1111.11), ())],
        "body": [
            recording(motion(n), subject="a", body="b", sensor=name) for n, name in ((1, "l\tarm"), (2, "=r"))
        ],
    }[kind]
    written(sources, tmp_path / "set", "bids")

    def errors():
        command = [validator, tmp_path / "set", "--format", "json", "--max-rows", "-1"]
        done = subprocess.run(
            command, capture_output=True, env=os.environ | {"DENO_NO_UPDATE_CHECK": "1"}, timeout=120
        )
        return [one for one in json.loads(done.stdout)["issues"]["issues"] if one["severity"] == "error"]

    assert errors() == []
    if kind == "emg":  # it does look at EMG
        next((tmp_path / "set").rglob("*_emg.json")).write_text("{}")
        assert errors()


def test_lerobot_s_episodes_frames_and_tasks_line_up(tmp_path):
    written(awkward(), tmp_path / "set", "lerobot", window_s=1)
    meta = tmp_path / "set" / "meta"
    info, stats = (json.loads((meta / name).read_text()) for name in ("info.json", "stats.json"))
    assert (info["codebase_version"], info["fps"], info["splits"]) == (
        "v3.0",
        50,
        {"test": "0:3", "train": "3:9"},
    )
    frames = pandas.read_parquet(tmp_path / "set" / info["data_path"].format(chunk_index=0, file_index=0))
    assert list(frames) == list(info["features"]) and list(frames["index"]) == list(
        range(info["total_frames"])
    )
    episode = pandas.read_parquet(meta / "episodes/chunk-000/file-000.parquet").iloc[1]
    own = frames[episode.dataset_from_index : episode.dataset_to_index]
    assert episode.subject == "A-1" and set(own.episode_index) == {1}
    assert pandas.read_parquet(meta / "tasks.parquet").iloc[own.task_index.iloc[0]].name == "Gehen über"
    signals = motion(2, emg_channels=2)
    np.testing.assert_array_equal(np.stack(own["observation.state"]), signals.imu()[200:400].astype("f4"))
    assert info["features"]["observation.emg"]["shape"] == [20, 2]
    np.testing.assert_allclose(own.timestamp, np.arange(200) / 50, atol=1e-6)
    state = np.stack(frames["observation.state"]).astype(float)
    for name in ("min", "max", "mean", "std"):
        np.testing.assert_allclose(stats["observation.state"][name], getattr(state, name)(0))
