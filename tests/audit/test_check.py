import os
from dataclasses import replace

import pytest

from s2s_host._audit import pipeline
from s2s_host._audit.sources import Inputs
from s2s_host._audit.workers import ALL_CORES
from s2s_host._io import Overrides, discover
from support.auditing import arm, save

RESULT_KEYS = {"tier", "physical_law_score", "laws_passed", "laws_failed", "laws_skipped", "law_details"}


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "data" / "a.imu.csv", arm())
    (tmp_path / "data" / "b.imu.csv").write_text("t,ax,ay,az\n")
    save(tmp_path / "data" / "c.imu.csv", replace(arm(), gyro=-arm().gyro))
    return tmp_path / "data"


def test_a_folder_with_a_bad_file(cli, folder):
    result = cli.json("check", folder, "--segment", "wrist", status=1)
    sound, negated = result["recordings"]
    assert (sound["state"], negated["state"]) == ("ready", "quarantined")
    assert (sound["usable_minutes"], negated["usable_minutes"]) == (pytest.approx(25.6 / 60, abs=1e-3), 0)
    assert negated["record_again"] == [{"start_s": 0, "stop_s": 25.6}]
    assert {"code", "message"} <= negated["findings"][0].keys()
    assert RESULT_KEYS | {"start_s", "domain"} <= sound["windows"][0].keys()
    assert ["b.imu.csv" in failure["message"] for failure in result["unreadable"]] == [True]

    text = cli.run("check", folder, status=1).stdout
    assert text.count("Read as") == 2
    assert "UNREADABLE: b" in text
    assert "3 recordings: 1 ready, 1 quarantined, 1 unreadable" in text


def test_exit_status(cli, folder):
    assert cli.run("check", folder / "a.imu.csv").stdout.startswith("READY")
    assert "b.imu.csv" in cli.run("check", folder / "b.imu.csv", status=2).stderr
    assert "unknown segment" in cli.run("check", folder, "--segment", "tail", status=2).stderr
    (cli.folder / "bar.toml").write_text("version = 1\nmin_imu_rate_hz = 200")
    assert "200 Hz" in cli.run("check", folder / "a.imu.csv", "--contract", "bar.toml", status=1).stdout


class Exit:
    """Ends the worker that unpickles it, as the system does when memory runs out."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_worker_that_dies_costs_only_its_own_file(folder, monkeypatch):
    monkeypatch.setattr("s2s_host._audit.cores._cores", lambda: 2)
    (sound,) = discover([folder / "a.imu.csv"], Overrides()).sources
    results = pipeline.run(
        Inputs([replace(sound, metadata={"fatal": Exit()}), sound]),
        pipeline.Options(),
        bool,
        workers=ALL_CORES,
    )
    assert "died" in results.unreadable[0].message and [one.kept for one in results.recordings] == [True]
