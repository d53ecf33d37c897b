"""The labelling options and keys, through the real commands."""

import json
import os
import signal
from pathlib import Path

import pytest

import s2s_host
from s2s_host._sim.sources import ArmBoard, VirtualClock
from s2s_host._sim.wearable import demo_trust
from s2s_host._stream.labeller import Labeller
from s2s_host._stream.listen import begin
from s2s_host._stream.protocol import Gesture, Protocol
from support.cli import finish, read_until
from support.stream import PUBLIC_KEY, SECRET

GOLDEN = Path(__file__).parents[1] / "golden"
KEY = PUBLIC_KEY.hex()

pytestmark = pytest.mark.slow


def test_keys_at_a_terminal_mark_the_take_and_the_terminal_is_restored(cli, board):
    import fcntl
    import termios

    keyboard, terminal = os.openpty()
    before = termios.tcgetattr(terminal)
    process = cli.start(
        *(
            "listen",
            board.port,
            "--key",
            KEY,
            "--out",
            "take.s2s",
            "--subject",
            "\x1b[31m=1",
            "--session",
            "2",
        ),
        stdin=terminal,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    board.wait_for_host()
    board.stream(1)
    read_until(process.stdout, "window 0")
    os.write(keyboard, b" x3\x1b[15~")  # the last is F5
    read_until(process.stderr, "2 so far")
    process.send_signal(signal.SIGINT)
    shown = finish(process).stdout
    assert termios.tcgetattr(terminal) == before
    os.close(keyboard)
    os.close(terminal)
    assert "2 by key" in shown and "\x1b" not in shown
    recording = s2s_host.load(cli.folder / "take.s2s", keys=[KEY])
    assert [one.label for one in recording.annotations] == ["mark", "mark 3"]
    assert recording.verified and recording.metadata == {"subject": "\x1b[31m=1", "session": "2"}


def test_bad_options_are_refused_before_anything_is_recorded(cli, board):
    assert "absent.toml" in cli.run("listen", board.port, "--protocol", "absent.toml", status=2).stderr
    assert "--subject" in cli.run("listen", board.port, "--subject", " ", status=2).stderr
    assert not list(cli.folder.glob("*.s2s"))


def test_a_mended_copy_keeps_the_labels(cli):
    cli.run("fix", GOLDEN / "labels-v1.s2s", "--key", KEY, "--out", "fixed")
    original = s2s_host.load(GOLDEN / "labels-v1.s2s", keys=[KEY])
    copy = s2s_host.load(cli.folder / "fixed" / "labels-v1.mended.npz")
    assert copy.annotations == original.annotations and copy.metadata["subject"] == "Zoë"


def test_two_boards_give_one_labelled_dataset_and_exports_on_one_timeline(cli):
    clock = VirtualClock()
    boards = [ArmBoard(index, None, 60, clock, SECRET) for index in range(2)]
    for board in boards:
        board.zero_s = clock.seconds() - 2
    labeller = Labeller("p1", None, Protocol((Gesture("reach"), Gesture("wave")), 1, 3, 1))
    recorders = begin([board.link() for board in boards], demo_trust(*boards), cli.folder / "take", labeller)
    while not labeller.finished:
        labeller.advance(clock.seconds())
        for recorder in recorders:
            recorder.session.step()
        clock.sleep(0.01)
    for recorder in recorders:
        list(recorder.run())

    data = s2s_host.dataset(cli.folder / "take", keys=[KEY], window_s=2, stride_s=2)
    assert list(data.y) == ["reach", "wave"] and set(data.groups) == {"p1"} and len(data.channels) == 12
    cli.run("export", "take", "--key", KEY, "--out", "both.csv")
    files = sorted(cli.folder.glob("both.*.meta.json"))
    starts_s = [[one["start_s"] for one in json.loads(path.read_text())["annotations"]] for path in files]
    prompted_s = [one.start_s - 1 for one in labeller.prompter.attempts]  # the virtual clock began at 1 s
    assert starts_s == [pytest.approx(prompted_s, abs=0.005)] * 2


@pytest.mark.slow
def test_a_protocol_rides_out_a_dropout_with_a_card_and_inspect_shows_its_labels(cli):
    (cli.folder / "p.toml").write_text(
        'version = 1\nrepetitions = 1\nhold_s = 2\nrest_s = 2\ngestures = ["fist", " open"]\n'
    )
    labelled = ("--protocol", "p.toml", "--subject", "P1 ", "--out", "take.s2s")
    result = cli.json("demo", "--fast", "--card", "--emg-channels", 4, *labelled)
    assert result["fetched"] == 3 and result["protocol"]["done"] == 2 and result["subject"] == "P1"
    shown = cli.run("inspect", "take.s2s", "--key", result["public_key"]).stdout
    assert all(part in shown for part in ("Subject      P1\n", " fist (1)", " open (1)", "0.381 uV a count"))
