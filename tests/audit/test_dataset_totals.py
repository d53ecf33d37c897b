"""A dataset as a whole: its totals, its short trials, and what pipelines read."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest

import s2s_host
from s2s_host._audit.pipeline import Options, audit_one
from s2s_host._audit.policy import Policy
from s2s_host._core.recording import Annotation, Reading, Recording, Span, merged, overlap_s
from s2s_host._core.signals import Signals
from s2s_host._core.words import natural_order
from s2s_host._sim.body import simulate
from s2s_host._training import export
from s2s_host._training.selection import select
from support.auditing import arm, loaded, rows, save, with_nan

LABELS = (Annotation(0, 12.8, "reach"), Annotation(12.8, 25.6, "lift"))


def subject(number, labels=LABELS, spoil=()):
    signals = with_nan(simulate(25.6, number, 100.0), *spoil)
    return replace(loaded(signals), name=f"s{number}", annotations=labels, metadata={"subject": f"S{number}"})


def test_minutes_and_what_to_record_again_by_subject_and_label():
    given = subject(1), subject(2, spoil=(14, 17)), subject(10, LABELS[:1]), subject(3)
    summary = s2s_host.audit(*given).to_dict()["summary"]
    assert {name: one["record_again"] for name, one in summary["by_subject"].items()} == {
        "S1": [],
        "S2": ["lift"],
        "S3": [],
        "S10": ["lift"],
    }
    assert list(summary["by_subject"]) == ["S1", "S2", "S3", "S10"]
    lift = summary["by_label"]["lift"]
    assert (lift["minutes"], lift["record_again"]) == (pytest.approx(3 * 12.8 / 60), ["S2", "S10"])
    assert lift["usable_minutes"] == pytest.approx((3 * 12.8 - 2 * 2.56) / 60, abs=1e-3)


def test_overlap_agrees_with_counting():
    rng = np.random.default_rng(0)
    for _ in range(200):
        spans = [Span(*sorted(pair)) for pair in rng.integers(0, 40, (rng.integers(6), 2)).tolist()]
        start, stop = sorted(rng.integers(0, 40, 2).tolist())
        covered = sum(any(a <= cell < b for a, b in spans) for cell in range(start, stop))
        assert overlap_s(merged(spans), start, stop) == covered
    assert sorted(["s10", "s9", "10", "9", "s", "s09b"], key=natural_order) == [
        "9",
        "10",
        "s",
        "s9",
        "s09b",
        "s10",
    ]


def trials(signals, count=20):
    cuts = (rows(signals, slice(200 * n, 200 * (n + 1))) for n in range(count))
    return [
        replace(loaded(replace(one, t=one.t - one.t[0])), name=f"trial {n}") for n, one in enumerate(cuts)
    ]


def test_trials_of_two_seconds_are_judged_together():
    def states(given):
        return [
            (one["state"], {f["code"] for f in one["findings"]})
            for one in s2s_host.audit(*given).to_dict()["recordings"]
        ]

    signals = arm(41.0)
    assert states(trials(signals, 1)) == [("review", {"too-short"})]
    assert states(trials(signals)) == [("ready", set())] * 20
    swapped = states(trials(replace(signals, gyro=signals.gyro[:, [1, 0, 2]])))
    assert all(state == "quarantined" and "gyro-axes-swapped" in codes for state, codes in swapped)


def test_what_pipelines_ask_for(cli):
    save(cli.folder / "data/sound.csv", arm())
    save(cli.folder / "data/patchy <&\x07>.csv", with_nan(simulate(25.6, 2, 100.0), 1, 4, 7))
    (cli.folder / "data/notes.md").write_text("Recorded on Monday.")
    brief = cli.json("check", "data", "--summary")
    assert brief["summary"]["states"] == {"ready": 1, "review": 1, "quarantined": 0}
    assert not any("windows" in one for one in brief["recordings"])
    assert [one["name"] for one in brief["unused_files"]] == ["notes.md"]
    text = cli.run("check", "data", "--summary", "--fail-on", "review", "--junit", "out.xml", status=1).stdout
    assert "NOT USED: notes.md" in text and "READY" not in text
    suite = ElementTree.parse(cli.folder / "out.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    assert suite.find("testcase[failure]").get("name") == "patchy <&\\x07>.csv"
    cli.run("report", "data", "--out", "r.html")
    assert "notes.md" in (cli.folder / "r.html").read_text()


@pytest.mark.parametrize("suffix", [".csv", ".npz", ".parquet"])
def test_an_export_keeps_its_labels_as_text(tmp_path, suffix):
    labels = (Annotation(1, 2, '=1+1, "a"'), Annotation(2, 4, "-1"))
    out = tmp_path / f"out{suffix}"
    export.write(select(audit_one(subject(1, labels), Options()), Policy(None)), out, False)
    read = {
        ".csv": lambda path: pandas.read_csv(path, dtype=str, keep_default_na=False),
        ".npz": np.load,
        ".parquet": pandas.read_parquet,
    }
    first = ("'" if suffix == ".csv" else "") + labels[0].label
    assert list(read[suffix](out)["label"]) == [""] * 100 + [first] * 100 + ["-1"] * 200 + [""] * 2160


@pytest.mark.parametrize("suffix", export.FORMATS)
def test_emg_alone_is_audited_and_exported(tmp_path, suffix):
    emg = arm(emg_channels=2).emg
    recording = Recording(
        "band", (), Signals.emg_alone(emg), 0, Reading({"emg": ["a", "b"]}, {}, 1000, 1000, False)
    )
    audit = audit_one(recording, Options())
    assert recording.imu_raw is None
    assert (audit.state, {window.verdict.tier for window in audit.windows}) == ("ready", {"BRONZE"})
    selection = select(audit, Policy())
    assert export.write(selection, tmp_path / f"out{suffix}", False)[0].stat().st_size > 10_000
    np.testing.assert_equal(selection.content.emg.values, emg.channels)


def test_a_folder_is_exported_a_file_for_each_recording(cli):
    save(cli.folder / "data/a/walk.csv", arm())
    save(cli.folder / "data/a_walk.imu.csv", simulate(10, 2, 100.0))
    (cli.folder / "data/broken.imu.csv").write_text("nothing")
    assert "broken.imu.csv" in cli.run("export", "data", "--out", "out", "--format", "npz", status=1).stderr
    assert sorted(len(np.load(path)["t"]) for path in (cli.folder / "out").iterdir()) == [1000, 2560]
    assert "already exists" in cli.run("export", "data", "--out", "out", "--format", "npz", status=2).stderr


def test_the_boards_of_a_take_are_exported_on_one_timeline(cli):
    take = Path(__file__).parents[1] / "golden/take-v1-laws1"
    cli.run("export", take, "--out", "take.npz", "--include-unverified", "--include-quarantined")
    written = [np.load(path) for path in sorted(cli.folder.glob("take.*.npz"))]
    origins = [json.loads(str(one["metadata"]))["origin_ns"] for one in written]
    assert len(written) == len(list(take.iterdir())) and len(set(origins)) == 1
    with pytest.warns(UserWarning):
        starts = [s2s_host.load(path).imu_raw["timestamps_ns"][0] for path in sorted(take.iterdir())]
    assert [origins[0] + round(1e9 * one["t"][0]) for one in written] == pytest.approx(starts, abs=1000)


def test_an_export_above_a_tier_leaves_a_bad_emg_channel_empty():
    signals = arm(emg_channels=3)
    dead = replace(signals, emg=replace(signals.emg, channels=signals.emg.channels * [1, 0, 1]))
    audit = audit_one(loaded(dead), Options())
    assert np.isnan(select(audit, Policy("BRONZE")).content.emg.values).all(0).tolist() == [
        False,
        True,
        False,
    ]
    np.testing.assert_equal(select(audit, Policy(None)).content.emg.values, dead.emg.channels)
