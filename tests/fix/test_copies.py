"""The files that `fix` writes: what they keep, what they never hide, and how to repeat them."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import s2s_host
from s2s_host._core.files import digest
from s2s_host._fix.repeat import repeat
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.judging import reference_checker
from support.auditing import arm, save
from support.bodies import walker
from support.mending import checked
from support.stream import ED25519, PUBLIC_KEY, SECRET, Session, on_window, resign

GOLDEN = Path(__file__).parents[1] / "golden"


def miswired(seconds=25.6):
    return replace(arm(seconds), gyro=arm(seconds).gyro[:, [1, 0, 2]])


def signed(path, *tampering):
    setup = setup_for(miswired())
    board = Wearable(board_windows(miswired(), setup), setup, SECRET, ED25519, fast=True)
    Session(path, checker=reference_checker).run(board, *tampering)
    return path


def test_the_command_keeps_labels_and_metadata_and_overwrites_nothing(cli, tmp_path):
    original = save(tmp_path / "in" / "day1" / "reach_7.csv", miswired())
    was = digest(original)
    call = (
        "fix",
        "in",
        "--out",
        "new/out",
        "--pattern",
        "{session}/{label}_{subject}.csv",
        "--segment",
        "wrist",
    )
    (one,) = cli.json(*call)["recordings"]
    assert (one["state"], one["applied"]) == ("ready", ["gyro-axes-swapped"])
    assert list(map(Path, one["files"])) == [Path("new/out/day1/reach_7.mended.npz")]
    copy = s2s_host.load(tmp_path / one["files"][0])
    assert (copy.metadata, copy.segment) == ({"session": "day1", "subject": "7"}, "forearm")
    assert set(s2s_host.dataset(tmp_path / "new").y) == {"reach"}
    assert "--force" in cli.run(*call, status=2).stderr
    assert "QUARANTINED -> READY" in cli.run(*call, "--force").stdout
    assert "is an input" in cli.run("fix", "new/out", "--out", "new/out", "--force", status=2).stderr
    assert digest(original) == was
    assert [path.name for path in (tmp_path / "new").rglob("*") if path.is_file()] == ["reach_7.mended.npz"]


def test_a_failure_leaves_nothing_behind(tmp_path):
    (tmp_path / "bad.csv").write_text("t,ax,ay,az\n")
    with pytest.raises(ValueError, match=r"bad\.csv"):
        s2s_host.fix(tmp_path / "bad.csv", out=tmp_path / "a" / "b")
    assert [path.name for path in tmp_path.iterdir()] == ["bad.csv"]


def test_a_copy_is_repeated_from_its_signed_original_and_is_not_signed(cli, tmp_path):
    key = ("--key", PUBLIC_KEY.hex())
    (one,) = cli.json("fix", signed(tmp_path / "take.s2s"), "--out", "out", *key)["recordings"]
    copy = tmp_path / one["files"][0]
    assert one["applied"] == ["gyro-axes-swapped"] and s2s_host.load(copy).verified is None
    assert "SAME" in cli.run("fix", "take.s2s", "--repeat", copy, "--out", "again", *key).stdout
    assert (tmp_path / "again" / copy.name).read_bytes() == copy.read_bytes()


def test_repeating_notices_an_edit_to_the_copy_or_to_the_original(tmp_path):
    original = tmp_path / "in" / "counts.txt"
    original.parent.mkdir()
    np.savetxt(original, miswired().imu() * 1000, "%d")
    flags = {"accel_columns": "1,2,3", "gyro_columns": "4,5,6", "accel_scale": 1e-3, "gyro_scale": 1e-3}
    s2s_host.fix(original, out=tmp_path, rate_hz=100, **flags)
    copy, again = tmp_path / "counts.mended.npz", ([original.parent], tmp_path / "again", (), True)
    assert repeat(copy, *again).is_identical
    arrays = dict(np.load(copy))
    arrays["accel"][5, 0] += 0.01
    np.savez(copy, **arrays)
    assert not repeat(copy, *again).is_identical
    original.write_text(original.read_text() + "1 2 3 4 5 6\n")
    with pytest.raises(ValueError, match="has changed"):
        repeat(copy, *again)


@pytest.mark.parametrize("cause", ["forged", "out of spec"])
def test_what_cannot_be_trusted_gets_no_copy(cause, cli, tmp_path):
    def shaken(covered):
        covered[-300:-200] = bytes(range(100))
        return covered

    forgery = [on_window(2, lambda frame: [resign(frame, shaken)])] if cause == "forged" else []
    signed(tmp_path / "take.s2s", *forgery)
    cli.run("keys", "import", PUBLIC_KEY.hex(), "--name", "arm")
    if cause == "out of spec":
        cli.run("quarantine", "add", "arm", "--reason", "dropped")
    (one,) = cli.json("fix", "take.s2s", "--out", "out", status=1)["recordings"]
    assert one["files"] == one["applied"] == [] and "would hide" in one["not_written"]
    assert not (tmp_path / "out").exists()
    assert cli.json("dataset", "take.s2s", "--fix", "--out", "d.npz", status=1)["windows"] == 0


def test_the_copy_of_a_strangers_take_stays_unverified(tmp_path):
    (one,) = s2s_host.fix(signed(tmp_path / "take.s2s"), out=tmp_path / "out").to_dict()["recordings"]
    assert one["applied"] and "unknown-key" in checked(*one["files"])[1]
    with pytest.raises(ValueError, match="unverified"):
        s2s_host.dataset(*one["files"])
    assert len(s2s_host.dataset(*one["files"], include_unverified=True).X)


def test_a_lost_window_still_shows_in_the_copy(tmp_path):
    take = signed(tmp_path / "take.s2s", on_window(2, lambda frame: []))
    (one,) = s2s_host.fix(take, out=tmp_path / "out", keys=PUBLIC_KEY).to_dict()["recordings"]
    assert "missing-windows" in checked(*one["files"])[1]


def test_the_copies_of_one_body_are_still_compared(tmp_path):
    for segment, signals in walker(1).items():
        save(tmp_path / "in" / f"walk.{segment}.imu.csv", signals)
    s2s_host.fix(tmp_path / "in", out=tmp_path / "out")
    before, after = (s2s_host.audit(tmp_path / name).to_dict()["recordings"] for name in ("in", "out"))
    assert before[0]["chain"] and [one["chain"] for one in after] == [one["chain"] for one in before]
    assert (
        len(s2s_host.dataset(tmp_path / "out", min_tier=None, include_quarantined=True).card["recordings"])
        == 1
    )


def test_version_1_opens_whole_and_can_be_repeated(tmp_path):
    copy = s2s_host.load(GOLDEN / "mended-v1.mended.npz")
    assert copy.metadata == {"subject": "7"} and copy.segment == "forearm"
    assert [one.label for one in copy.annotations] == ["reach", "lift"]
    assert checked(GOLDEN / "mended-v1.mended.npz")[1]["stuck"]["channels"] == ["gz"]
    shutil.copy(GOLDEN / "mended-v1.csv", tmp_path)
    assert repeat(GOLDEN / "mended-v1.mended.npz", [tmp_path], tmp_path / "again", (), False).is_identical


def test_a_later_version_is_refused(tmp_path):
    arrays = dict(np.load(GOLDEN / "mended-v1.mended.npz"))
    arrays["metadata"] = np.array(str(arrays["metadata"]).replace('"version": 1', '"version": 2'))
    np.savez(tmp_path / "later.npz", **arrays)
    with pytest.raises(ValueError, match="newer s2s-host"):
        s2s_host.load(tmp_path / "later.npz")
