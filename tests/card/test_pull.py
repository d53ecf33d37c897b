"""From a card's logs to recordings, and what those verify as."""

import json
import random
import shutil
from pathlib import Path

import pytest

from s2s_host._sim.sources import VirtualClock
from s2s_host._stream import messages
from s2s_host._stream.card import Log
from s2s_host._stream.frames import FIRST_HOST_KIND, Deframer, Frame, Kind
from s2s_host._stream.port import PortError
from s2s_host._stream.pull import CardInBoard, MountedCard, _records
from s2s_host._stream.recording import read_records
from s2s_host._stream.verifier import Verifier
from support.card import pull_all
from support.cli import counts as json_counts
from support.stream import (
    PUBLIC_KEY,
    TRUST,
    FakeRejudge,
    codes,
    counts,
    flip,
    record,
    sequence_of,
    verify_file,
    verify_frames,
    wearable,
)

GOLDEN = Path(__file__).parents[1] / "golden" / "card-v1"
KEY = ("--key", PUBLIC_KEY.hex())


def unheard(card, count=5, **options):
    card.mkdir(exist_ok=True)
    board = wearable(count, card=card, **options)
    while not board.finished:
        board.read()
    return board


@pytest.fixture
def pulled(tmp_path):
    unheard(tmp_path / "card")
    (path,) = pull_all(MountedCard(tmp_path / "card"), tmp_path / "out")
    return list(read_records(path))


def test_a_log_verifies_as_logged(tmp_path, pulled):
    summary = verify_frames(tmp_path / "again.s2s", pulled)
    assert summary.ok and summary.logged and not summary.closed and counts(summary) == {"logged": 5}


def test_a_take_that_a_host_closed_is_in_the_log_too(tmp_path):
    (tmp_path / "card").mkdir()
    live = record(tmp_path / "live.s2s", wearable(4, card=tmp_path / "card"))
    (path,) = pull_all(MountedCard(tmp_path / "card"), tmp_path / "out")
    signed = (Kind.WINDOW, Kind.CLOSING)
    assert [one for one in read_records(path) if one.kind in signed] == [o for o in live if o.kind in signed]
    assert counts(verify_file(path, TRUST, FakeRejudge)) == {"logged": 4}

    # But the live take cannot shed its seal and its end by posing as a log.
    posing = [Log(bytes(4), 0).record(), *(one for one in live[:-3] if one.kind < FIRST_HOST_KIND)]
    summary = verify_frames(tmp_path / "posing.s2s", posing)
    assert "edited" in codes(summary) and not summary.logged and not summary.windows["logged"]


def test_a_log_that_is_cut_at_any_byte_keeps_every_whole_window(tmp_path):
    unheard(tmp_path / "card", 3)
    (path,) = (tmp_path / "card/S2S").iterdir()
    data = path.read_bytes()
    frames = [one.encode() for one in Deframer().feed(data) if isinstance(one, Frame) and one.kind == 2]
    ends = [data.index(frame) + len(frame) for frame in frames]
    near_edges = [edge + step for edge in (*ends, *range(0, len(data), 512)) for step in (-2, -1, 0, 1, 2)]
    for size in {*near_edges, *random.Random(1).sample(range(len(data)), 150)} - {-1, -2}:
        verifier = Verifier(TRUST, FakeRejudge)
        for one in (Log(bytes(4), size).record(), *_records(iter([data[:size]]))):
            verifier.feed(one)
        verifier.finish()
        whole, summary = sum(end <= size for end in ends), verifier.summary()
        assert (summary.ok, counts(summary)) == (whole > 0, {"logged": whole} if whole else {}), size


def _at(number, change):
    return lambda records: [
        new for one in records for new in (change(one) if sequence_of(one) == number else [one])
    ]


CHALLENGE = Frame.unsigned(Kind.CHALLENGE, bytes(messages.CHALLENGE_BYTES))


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (_at(0, lambda one: []), "missing"),
        (_at(2, lambda one: []), "missing"),
        (_at(2, lambda one: [one, one]), "replayed"),
        (_at(2, lambda one: [flip(one, 500)]), "altered"),
        (_at(0, lambda one: [CHALLENGE, one]), "edited"),
        (_at(0, lambda one: [messages.clock_record(messages.HostTime(1, 1)), one]), "edited"),
        (lambda records: [*records[:-2], records[-1], records[-2]], "reordered"),
        (lambda records: [one for one in records if one.kind != Kind.OPENING], "edited"),
        (
            lambda records: [flip(one, -1) if one.kind == Kind.OPENING else one for one in records],
            "altered-frame",
        ),
        (lambda records: records[1:], "not-closed"),
    ],
)
def test_an_edited_log_fails(tmp_path, pulled, edit, code):
    summary = verify_frames(tmp_path / "edited.s2s", edit(pulled))
    assert not summary.ok and code in codes(summary) and not summary.windows["verified"]


def test_another_boot_cannot_be_added_to_a_log(tmp_path, pulled):
    unheard(tmp_path / "other", boot_count=2)
    (path,) = pull_all(MountedCard(tmp_path / "other"), tmp_path / "more")
    summary = verify_frames(tmp_path / "both.s2s", pulled + list(read_records(path))[1:])
    assert not summary.ok and counts(summary) == {"logged": 5, "replayed": 5}


class Lossy:
    name = "lossy"

    def __init__(self, board):
        self._board, self._rng, self.write = board, random.Random(2), board.write

    def read(self):
        frames = Deframer().feed(self._board.read())
        return b"".join(frame.encode() for frame in frames if self._rng.random() > 0.1)


def test_the_port_gives_what_the_mounted_card_does_even_over_a_bad_line(tmp_path):
    card = tmp_path / "card"
    unheard(card, 70)
    board = unheard(card, 2, boot_count=2)
    through_port = pull_all(CardInBoard(Lossy(board), VirtualClock()), tmp_path / "port")
    mounted = pull_all(MountedCard(card), tmp_path / "mounted")
    assert [path.name[:10] for path in mounted] == ["boot-00001", "boot-00002"]
    assert [path.read_bytes() for path in through_port] == [path.read_bytes() for path in mounted]


def test_a_board_without_a_card_says_how_to_get_one():
    with pytest.raises(PortError, match="flash it with --card"):
        CardInBoard(wearable(3), VirtualClock()).logs()


def test_the_golden_log_pulls_to_the_golden_recording(cli):
    result = cli.json("pull", GOLDEN, *KEY)
    assert result["ok"] and json_counts(result) == {"logged": 3} and result["recordings"][0]["logged"]
    (path,) = (cli.folder / "pulled").iterdir()
    assert result["new"] == [f"pulled/{path.name}"]
    assert path.read_bytes() == (GOLDEN / "pulled-v1.s2s").read_bytes()


@pytest.mark.slow
def test_verify_check_report_and_export_call_it_logged(cli):
    path = GOLDEN / "pulled-v1.s2s"
    assert cli.run("verify", path, *KEY).stdout.startswith("LOGGED: 3 windows")
    (checked,) = cli.json("check", path, *KEY)["recordings"]
    assert checked["state"] == "ready" and "logged" in {one["code"] for one in checked["findings"]}
    cli.run("report", path, *KEY, "--out", "report.html")
    page = (cli.folder / "report.html").read_text()
    assert "<b>Logged</b>" in page and "uthentic and complete" not in page
    cli.run("export", path, *KEY, "--out", "out.csv")
    meta = json.loads((cli.folder / "out.meta.json").read_text())
    assert meta["verification"]["logged"] and {one["authenticity"] for one in meta["windows"]} == {"logged"}
    assert json_counts(cli.json("verify", path, status=1)) == {"untrusted": 3}


@pytest.mark.slow
def test_pull_names_what_it_cannot_use_and_copies_nothing_twice(cli):
    logs = cli.folder / "card" / "S2S"
    logs.mkdir(parents=True)
    assert "has no log" in cli.run("pull", "card", status=2).stderr
    assert "no card is mounted there" in cli.run("pull", "nowhere", status=2).stderr
    shutil.copytree(GOLDEN / "S2S", logs, dirs_exist_ok=True)
    (logs / "0000000A.LOG").write_bytes(b"s2s card 2\n")
    (logs / "0000000b.log").write_bytes(b"shopping list")
    (logs / "0000000C.LOG").touch()
    first = cli.run("pull", "card", *KEY, status=1)
    assert "log format 2" in first.stdout and "not a board's log" in first.stdout and "LOGGED" in first.stdout
    assert "0000000C.LOG holds no window" in first.stderr
    assert cli.json("pull", "card", *KEY, status=1)["new"] == []
    assert len(list((cli.folder / "pulled").iterdir())) == 1


@pytest.mark.slow
def test_the_demo_fetches_a_dropout_and_leaves_a_card_to_pull(cli):
    result = cli.json("demo", "--fast", "--seconds", 15, "--card", "sd")
    assert json_counts(result) == {"verified": 6} and result["fetched"] == 3
    assert json_counts(cli.json("pull", "sd", "--key", result["public_key"])) == {"logged": 6}


def test_a_renamed_log_is_known_by_its_header(tmp_path):
    (log,) = (GOLDEN / "S2S").iterdir()
    shutil.copy(log, tmp_path / "monday.log")
    shutil.copy(GOLDEN / "pulled-v1.s2s", tmp_path)
    (tmp_path / "empty.log").touch()
    assert MountedCard(tmp_path).logs() == MountedCard(GOLDEN).logs()


@pytest.mark.slow
@pytest.mark.parametrize("command", ["verify", "check"])
def test_a_log_in_place_of_a_recording_is_sent_to_pull(cli, command):
    (log,) = (GOLDEN / "S2S").iterdir()
    assert "s2s-host pull" in cli.run(command, log, status=2).stderr


@pytest.mark.slow
def test_pull_says_how_to_replace_a_damaged_copy(cli):
    (log,) = (GOLDEN / "S2S").iterdir()
    data = bytearray(log.read_bytes())
    data[len(data) // 2] ^= 0x55
    (cli.folder / log.name).write_bytes(data)
    assert "pull again" not in cli.run("pull", log.name, *KEY, status=1).stderr
    assert "pull again" in cli.run("pull", GOLDEN, *KEY, status=1).stderr
