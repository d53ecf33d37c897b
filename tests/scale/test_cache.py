"""An unchanged file is not audited again, and nothing that an audit depends on can change unnoticed."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from s2s_host._audit import cache, pipeline, sources
from s2s_host._cli import cli as command
from s2s_host._trust.ledger import home
from support.long_take import firmware_frames, write_recording
from support.stream import ED25519, key


@pytest.fixture
def audited(monkeypatch):
    """The names of the recordings that are really audited."""
    names, audit = [], pipeline.audit
    monkeypatch.setattr("s2s_host._audit.cores._cores", lambda: 1)
    monkeypatch.setattr(pipeline, "audit", lambda one, *more: names.append(one.name) or audit(one, *more))
    return names


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def checked(*arguments):
    return json.loads(run("check", *arguments, "--json").stdout)


def test_only_what_changed_is_audited_again_and_the_comparison_still_runs(study, audited):
    first = checked("data")
    assert "duplicate" in [one["code"] for one in first["recordings"][6]["findings"]]
    audited.clear()
    os.utime("data/S1/wave.imu.csv")
    assert checked("data") == first and not audited

    path = Path("data/S1/wave.imu.csv")
    stamp = path.stat()
    path.write_text(path.read_text().replace("\n0.500000,", "\n0.400000,"))
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    second = checked("data")
    assert audited == ["S1/wave.imu.csv"]
    assert second != first and second == checked("data", "--no-cache")


def test_a_stopped_run_resumes(study, audited, monkeypatch):
    with monkeypatch.context() as patch:
        summarise = pipeline.summarise
        patch.setattr(pipeline, "summarise", lambda one: summarise(one) if len(audited) < 4 else _interrupt())
        assert run("check", "data", "--json").exit_code != 0
    audited.clear()
    resumed = checked("data")
    assert len(audited) == 5
    assert resumed == checked("data", "--no-cache")


def _interrupt():
    raise KeyboardInterrupt


def test_options_the_description_its_labels_and_the_code_are_part_of_the_key(study, audited, monkeypatch):
    one = "data/S0/wave.imu.csv"
    labels = study / "labels.csv"
    labels.write_text("start,stop,label\n0,5,up\n")
    table = 'version = 1\n[labels.table]\nfile = "labels.csv"\nunit = "s"\n'
    table += "start_column = 1\nstop_column = 2\nlabel_column = 3\n"
    changes = (
        lambda: (),
        lambda: ("--segment", "hand"),
        lambda: ("--laws-version", "1"),
        lambda: ("--rate", "99"),
        lambda: ("--summary",),
        lambda: (study / "s2s.toml").write_text(table) and (),
        lambda: labels.write_text("start,stop,label\n0,5,down\n") and (),
        lambda: monkeypatch.setattr(cache, "code_digest", lambda: "newer") or (),
    )
    for count, change in enumerate(changes, 1):
        flags = change()
        assert checked(one, *flags) == checked(one, *flags)
        assert len(audited) == count
    assert list(checked(one)["summary"]["by_label"]) == ["down"]


@pytest.mark.slow
def test_a_change_of_trust_is_not_hidden(study, audited):
    write_recording(Path("take.s2s"), firmware_frames(), 3)
    public_key = key(algorithm=ED25519).identity.hex()

    def outcome():
        (recording,) = checked("take.s2s")["recordings"]
        return recording["verified"], recording["state"]

    assert outcome()[0] is False
    run("keys", "import", public_key, "--name", "band")
    assert outcome()[0] is True and outcome()[1] != "quarantined" and len(audited) == 2
    run("keys", "revoke", "band")
    assert outcome() == (False, "quarantined")


def test_a_file_that_changes_while_it_is_audited_is_not_remembered(study, audited, monkeypatch):
    path = Path("data/S0/wave.imu.csv")
    sound, read = path.read_bytes(), sources.read
    with monkeypatch.context() as patch:
        patch.setattr(
            sources, "read", lambda *given: shutil.copy("data/S1/curl.imu.csv", path) and read(*given)
        )
        assert checked(path)["recordings"][0]["state"] == "quarantined"
    path.write_bytes(sound)
    assert checked(path)["recordings"][0]["state"] == "ready"


def test_a_certificate_is_of_a_fresh_audit(study, audited):
    run("keys", "new", "lab")
    for _ in range(2):
        assert checked("data/S0/wave.imu.csv", "--sign")["recordings"][0]["certificate"]
    assert len(audited) == 2


def test_dataset_and_fix_give_the_same_from_the_cache(study, audited):
    for name in "ab":
        audited.clear()
        run("dataset", "data", "--out", f"{name}.npz")
    assert not audited
    with np.load("a.npz") as first, np.load("b.npz") as second:
        assert len(first["X"]) and all(
            np.array_equal(first[name], second[name]) for name in ("X", "y", "groups")
        )
    for name in "ab":
        audited.clear()
        run("fix", "data/S1", "--out", name)
    assert len(audited) == 2  # the copies alone
    assert Path("a/curl.mended.npz").read_bytes() == Path("b/curl.mended.npz").read_bytes()


def test_a_damaged_or_unusable_cache_costs_only_time(study, audited):
    expected = checked("data/S0", "--no-cache")
    assert not cache.folder().exists()
    checked("data/S0")
    for path in cache.folder().glob("cache.db*"):
        path.write_bytes(b"not a database" * 100)
    done = run("check", "data/S0", "--json")
    assert json.loads(done.stdout) == expected and done.stderr.count("cannot be used") == 1
    shutil.rmtree(home() / "cache")
    (home() / "cache").write_text("in the way")
    assert checked("data/S0") == expected
