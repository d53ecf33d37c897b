"""Several boards through the real commands."""

import json
import re
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

import s2s_host
from s2s_host._cli.listen import run_take
from s2s_host._sim import body, sources
from s2s_host._stream.listen import HostClock, Link
from s2s_host._stream.recording import read_member
from support.cli import Cli, codes, counts, finish, read_until, wait_until
from support.pty_board import PtyBoard, open_pty
from support.stream import ED25519, TRUST, key

GOLDEN = Path(__file__).parents[1] / "golden" / "take-v1-laws1"


@pytest.fixture
def boards(tmp_path):
    boards = [PtyBoard(tmp_path / f"port{n}", secret=bytes([n]) * 32) for n in (1, 2, 3)]
    yield boards
    for board in boards:
        board.unplug()


@pytest.fixture(scope="module")
def demo_take(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("several"))
    return cli.folder / "take", cli.json("demo", "--boards", 3, "--fast", "--seconds", 8, "--out", "take")


def trusting(keys):
    return [word for one in keys for word in ("--key", one)]


def test_boards_in_real_time_are_aligned_while_one_is_unplugged(cli, boards):
    keys = trusting(board.key for board in boards)
    process = cli.start("listen", *(board.port for board in boards), *keys, "--out", "take.s2s", "--json")
    booted_s = []
    for board, ppm in zip(boards, (50, -50, 0), strict=True):
        board.wait_for_host()
        booted_s.append(board.run_freely(ppm))
    read_until(process.stderr, "[3] window 0 ")
    boards[2].unplug()
    said = read_until(process.stderr, "] window 1 ", 2)
    process.send_signal(signal.SIGINT)
    live = json.loads(finish(process, status=1).stdout)
    assert f"[3] {boards[2].port} has gone away" in said
    assert [(one["port"], one["ok"]) for one in live["boards"]] == [
        (str(board.port), board is not boards[2]) for board in boards
    ]
    assert codes(live) == {"not-closed"} and set(counts(live)) == {"verified"}
    assert cli.json("verify", "take.s2s", *keys, status=1) | {"file": "take.s2s"} == live
    assert cli.json("verify", live["boards"][0]["file"], *keys)["windows"] == live["boards"][0]["windows"]
    began_s = read_member(cli.folder / live["boards"][0]["file"]).began.monotonic_ns / 1e9
    for one, true_s in zip(live["boards"], booted_s, strict=True):
        assert abs(one["offset_s"] - (began_s - true_s)) <= one["uncertainty_s"]


def test_a_port_that_blocks_holds_up_no_other(tmp_path):
    class Stuck:
        name, entered, freed = "stuck", threading.Event(), threading.Event()

        def write(self, command):
            self.entered.set()
            self.freed.wait()

        def read(self):
            return b""

    stuck, [good] = Stuck(), sources.arm_boards(1, None, 5, fast=True)

    def free_when_the_other_has_finished():
        try:
            wait_until(lambda: stuck.entered.is_set() and good.finished)
            outcome.append(True)
        finally:
            stuck.freed.set()

    outcome, watcher = [], threading.Thread(target=free_when_the_other_has_finished)
    watcher.start()
    links = [Link(stuck, HostClock(), lambda _: True), good.link()]
    assert run_take(links, TRUST, tmp_path / "take", as_json=True) == 1
    watcher.join()
    assert outcome


def test_bad_ports_and_paths_create_nothing(cli, boards):
    first, second = boards[0].port, boards[1].port
    (cli.folder / "alias").symlink_to(first)
    (cli.folder / "taken").mkdir()
    before = set(cli.folder.iterdir())
    for args, words in [
        ((first, second, first), "named twice"),
        ((first, "alias"), "the same port"),
        ((first, "absent"), "there is no port absent"),
        ((first, second, "--out", "taken"), "never overwritten"),
        ((first, second, "--out", "no/such"), "cannot create"),
    ]:
        assert words in cli.run("listen", *args, status=2).stderr
    assert set(cli.folder.iterdir()) == before and not any((cli.folder / "taken").iterdir())


def test_a_silent_board_keeps_its_place_but_silence_alone_leaves_no_folder(cli, boards):
    boards[1].deaf = boards[2].deaf = True
    assert cli.json("listen", boards[1].port, boards[2].port, "--seconds", 0.1, status=1)["file"] is None
    assert not list(cli.folder.glob("s2s-*"))
    live = cli.json("listen", boards[0].port, boards[1].port, "--seconds", 0.5, status=1)
    assert re.fullmatch(r"s2s-[\d-]+", live["file"])
    silent = cli.json("verify", live["file"], status=1)["boards"][1]
    assert "empty" in codes(silent) and silent["offset_s"] is silent["uncertainty_s"] is None


@pytest.mark.filterwarnings("ignore:.*not enrolled")
def test_the_demo_finds_its_boards_clocks_and_loads_as_one_movement(demo_take):
    folder, result = demo_take
    assert result["ok"] and counts(result) == {"verified": 9} and sum(result["tiers"].values()) == 9
    for one, segment, (boot_s, ppm) in zip(result["boards"], body.SEGMENTS, sources.CLOCKS, strict=True):
        assert one["segment"] == segment and one["skew_ppm"] == pytest.approx(ppm, abs=2)
        path = folder.parent / one["file"]
        imu = s2s_host.load(path).imu_raw
        t = (np.array(imu["timestamps_ns"]) - read_member(path).began.utc_ns) / 1e9 + sources.MOVED_S
        assert t[0] == pytest.approx(boot_s, abs=1e-3)
        truth = body.simulate(12, 0, segment=segment)
        felt = np.transpose([np.interp(t, truth.t, axis) for axis in truth.gyro.T])
        assert np.std(imu["gyro"] - felt) < 0.002


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (lambda take: (take / "board-1.s2s").rename(take / "wrist"), set()),
        (lambda take: (take / "notes.txt").write_text("left arm"), set()),
        (lambda take: (take / "board-3.s2s").unlink(), {"board-missing"}),
        (lambda take: shutil.copy(take / "board-1.s2s", take / "copy.s2s"), {"board-repeated"}),
        (lambda take: shutil.copy(GOLDEN / "board-1.s2s", take), {"other-take", "board-missing"}),
        (lambda take: (take / "board-2.s2s").write_bytes(b""), {"other-take", "board-missing"}),
    ],
    ids=["renamed", "notes", "deleted", "copied", "swapped", "emptied"],
)
def test_membership_comes_from_the_records(cli, demo_take, change, found):
    folder, result = demo_take
    change(shutil.copytree(folder, cli.folder / "take"))
    keys = trusting(result["public_keys"])
    assert codes(cli.json("verify", "take", *keys, status=int(bool(found)))) == found


def test_inspect_asks_for_one_board_of_a_take(cli, demo_take):
    assert "name one of them" in cli.run("inspect", demo_take[0], status=2).stderr


def test_the_golden_take_keeps_its_timeline(cli):
    said = cli.run("verify", GOLDEN, "--key", key(algorithm=ED25519).material.hex()).stdout
    assert said.startswith("OK: 2 boards and 4 windows")
    assert re.findall(r"offset (\S+) s, skew (\S+)\.", said) == [("+0.4000", "+50"), ("+1.1000", "-50")]


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_a_terminal_shows_a_row_for_each_board(cli, encoding):
    screen_end, command_end = open_pty()
    env = {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24", "PYTHONIOENCODING": encoding}
    args = ("demo", "--boards", 2, "--fast", "--seconds", 1, "--fault", "emg-flat")
    with open(screen_end, "rb", buffering=0) as screen, open(command_end, "wb") as terminal:
        process = cli.start(*args, env=env, stdout=terminal, stderr=terminal)
        text = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", read_until(screen, "Tiers", 2))
        finish(process)
    assert re.search(r"1 +simulated-1 +forearm +REJECTED +\d+ +1/1 .* ms +R", text)
    assert re.search(r"2 +simulated-2 +upper_arm +GOLD", text) and "[1] failed " in text
