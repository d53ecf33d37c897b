"""`check`, `report`, `export` and the Python calls are one pipeline, and must agree."""

import json
import re
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import s2s_host
from support.auditing import arm, save
from support.cli import finish, wait_until
from support.folders import cases_dir

GOLDEN = Path(__file__).parents[1] / "golden"


@pytest.fixture
def folder(tmp_path):
    signals = arm()
    save(tmp_path / "data/sound.csv", signals)
    save(tmp_path / "data/late.csv", replace(signals, gyro=np.roll(signals.gyro, 25, axis=0)))
    return tmp_path / "data"


def test_audit_gives_what_check_prints(cli, folder):
    result = s2s_host.audit(folder, segment="wrist")
    assert not result.ok
    assert result.to_dict() == cli.json("check", folder, "--segment", "wrist", status=1)
    assert s2s_host.audit(s2s_host.load(folder / "sound.csv")).ok


def test_a_quarantined_recording_is_usable_nowhere(cli, folder):
    late, sound = s2s_host.audit(folder).to_dict()["recordings"]
    assert (late["state"], late["usable_minutes"], sound["state"]) == ("quarantined", 0, "ready")
    cli.run("report", folder, "--out", "r.html", status=1)
    shown = re.search(r"<b>([\d.]+) s</b>usable", (cli.folder / "r.html").read_text())
    assert float(shown[1]) == pytest.approx(60 * sound["usable_minutes"], abs=0.06)
    assert "quarantined" in cli.run("export", folder / "late.csv", "--out", "late.npz", status=1).stdout
    assert not (cli.folder / "late.npz").exists()
    cli.run("export", folder / "late.csv", "--out", "late.npz", "--include-quarantined")
    assert len(np.load(cli.folder / "late.npz")["t"]) == len(arm().t)


def test_verify_takes_several_files_or_a_folder(cli, tmp_path):
    cli.run("demo", "--fast", "--seconds", 6, "--out", "a.s2s", "--json")
    key = json.loads(cli.run("inspect", "a.s2s", "--json").stdout)["streams"][0]["key"]["id"]
    good = tmp_path / "a.s2s"
    assert s2s_host.verify(good, key).to_dict() == cli.json("verify", good, "--key", key)
    (tmp_path / "takes/day").mkdir(parents=True)
    (tmp_path / "takes/day/circle").symlink_to(tmp_path / "takes")
    shutil.copy(good, tmp_path / "takes/day/b.s2s")
    (tmp_path / "takes/cut.s2s").write_bytes(good.read_bytes()[:-200])
    (tmp_path / "takes/text.s2s").write_text("no recording")
    found = cli.json("verify", good, "takes", "--key", key, status=1)
    assert {Path(one["name"]).name: one["ok"] for one in found["recordings"]} == {
        "a.s2s": True,
        "b.s2s": True,
        "cut.s2s": False,
    }
    assert "unreadable" in {problem["code"] for problem in found["problems"]}
    assert found["windows"]["verified"] == sum(one["windows"]["verified"] for one in found["recordings"])
    assert cli.run("verify", good, "takes/day/b.s2s", "--key", key).stdout.endswith("OK: 2 of 2 verified\n")


@pytest.mark.parametrize(
    ("name", "state", "code"),
    [
        ("altered_relabelled", "quarantined", "other-key"),
        ("other_key", "quarantined", "other-key"),
        ("bitrot_clock", "review", "file-damage"),
        ("trailing_nl", "review", "file-damage"),
    ],
)
def test_the_trust_cases(name, state, code):
    cases = cases_dir() / "trust"
    result = s2s_host.audit(cases / f"{name}.s2s", keys=(cases / "KEY").read_text().strip())
    (recording,) = result.to_dict()["recordings"]
    assert (recording["state"], recording["findings"][0]["code"]) == (state, code)


def test_a_window_of_another_take_costs_only_itself(cli):
    cases = cases_dir() / "trust"
    cli.run(
        "export",
        cases / "splice_take.s2s",
        "--key",
        (cases / "KEY").read_text().strip(),
        "--out",
        "a.npz",
        status=1,
    )
    windows = json.loads(str(np.load(cli.folder / "a.npz")["metadata"]))["windows"]
    assert [window["sequence"] for window in windows] == [0, 1, 2, 3, 5, 6, 7, 8]


def children(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it finds the workers in Linux's /proc")
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_leaves_no_worker_and_no_partial_file(cli, folder, sent, status):
    for number in range(200):
        (folder / f"{number}.csv").hardlink_to(folder / "sound.csv")
    process = cli.start("report", folder, "--out", "r.html")
    wait_until(
        lambda: len(children(process)) >= 3 or process.poll() is not None
    )  # two workers, and their tracker
    time.sleep(0.2)
    started = children(process)
    process.send_signal(sent)
    finish(process, status)
    wait_until(lambda: not any(map(running, started)))
    assert {path.name for path in cli.folder.iterdir()} <= {"data", "home"}


def test_sigterm_while_writing_leaves_no_draft(cli, tmp_path):
    signals = arm()
    longer = replace(
        signals,
        t=np.arange(40 * len(signals.t)) / 100,
        accel=np.tile(signals.accel, (40, 1)),
        gyro=np.tile(signals.gyro, (40, 1)),
    )
    process = cli.start("export", save(tmp_path / "data/long.csv", longer), "--out", "out.csv")
    wait_until(lambda: any(cli.folder.glob(".s2s-*")) or process.poll() is not None)
    process.terminate()
    finish(process, 143)
    assert {path.name for path in cli.folder.iterdir()} <= {"data", "home"}
