import json
import os
import re
import signal
from contextlib import suppress

import pytest

from s2s_host._stream.frames import Kind
from s2s_host._stream.recording import read_records
from support.cli import codes, counts, finish, read_until, wait_until
from support.pty_board import open_pty
from support.stream import SECRET

resource = pytest.importorskip("resource", reason="needs POSIX")

BOOT_TEXT = b"ets Jun  8 2016 00:22:57\r\nrst:0x1 (POWERON_RESET)\r\n\xff\xfe\x80 MicroPython\r\n"
WINDOW_LINE = "window "


def listen(cli, board, *args, **options):
    process = cli.start("listen", board.port, "--out", "take.s2s", "--key", board.key, *args, **options)
    board.wait_for_host()
    return process


def recorded(cli):
    return sum(
        getattr(record, "kind", None) == Kind.WINDOW for record in read_records(cli.folder / "take.s2s")
    )


def stream(cli, board, count):
    before = recorded(cli)
    board.stream(count)
    wait_until(lambda: recorded(cli) == before + count)


def verify(cli, board, status=0):
    return cli.json("verify", "take.s2s", "--key", board.key, status=status)


def stop(process, status=0):
    process.send_signal(signal.SIGINT)
    return finish(process, status)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_closes_the_take(cli, board, name):
    process = listen(cli, board, "--json", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    stream(cli, board, 2)
    process.send_signal(getattr(signal, name))
    result = json.loads(finish(process).stdout)
    assert result.pop("file") == "take.s2s"
    assert result["ok"] and counts(result) == {"verified": 2}
    assert verify(cli, board) == result


def test_stops_by_itself_with_an_enrolled_hmac_key_and_a_dated_file(cli, board):
    board.reboot(algorithm="hmac-sha256")
    cli.run("keys", "import", "-", "--name", "arm", "--algorithm", "hmac-sha256", input=SECRET.hex())
    process = cli.start("listen", board.port, "--seconds", 2)
    board.wait_for_host()
    board.stream(2)
    lines = finish(process).stdout.splitlines()
    assert [line.split()[:3] for line in lines[:2]] == [["window", n, "verified"] for n in "01"]
    assert lines[2].startswith("OK") and "arm (hmac-sha256)" in lines[3]
    (path,) = cli.folder.glob("*.s2s")
    assert re.fullmatch(r"s2s-\d{4}-\d\d-\d\d-\d{6}\.s2s", path.name)
    cli.run("verify", path)


def test_joins_in_mid_frame_and_skips_boot_text(cli, board):
    earlier = board.sample(2)
    board.deaf = True
    process = listen(cli, board, "--json")
    board.send(earlier[-2000:] + BOOT_TEXT)
    board.heard, board.deaf = b"", False
    board.wait_for_host()
    stream(cli, board, 2)
    result = json.loads(stop(process).stdout)
    assert result["windows"]["verified"] + result["windows"]["unchecked"] == 2
    assert result["skipped_bytes"] >= 1990 + len(BOOT_TEXT)


@pytest.mark.parametrize("unplugged", [True, False])
def test_survives_a_reboot(cli, board, unplugged):
    process = listen(cli, board, "--json")
    stream(cli, board, 2)
    if unplugged:
        board.unplug()
        read_until(process.stderr, "has gone away")
        board.reboot()
        board.plug()
    else:
        board.reboot()
        board.send(BOOT_TEXT)
        board.stream(0)
    board.wait_for_host()
    stream(cli, board, 2)
    result = json.loads(stop(process).stdout)
    assert counts(result) == {"verified": 4} and result["streams"] == 2
    assert verify(cli, board)["ok"]


def test_windows_sent_while_unplugged_are_missing(cli, board):
    process = listen(cli, board, "--json")
    stream(cli, board, 1)
    board.unplug()
    board.sample(2)
    board.plug()
    board.wait_for_host()
    stream(cli, board, 1)
    result = json.loads(stop(process, status=1).stdout)
    assert codes(result) == {"missing"} and result["windows"]["missing"] == 2


def test_a_kill_loses_nothing_shown(cli, board):
    process = listen(cli, board)
    board.stream(3)
    read_until(process.stdout, WINDOW_LINE, 3)
    process.kill()
    result = verify(cli, board, status=1)
    assert counts(result) == {"verified": 3} and codes(result) == {"not-closed"}


def test_a_full_disk_stops_the_take_and_keeps_what_was_written(cli, board):
    limit = 22_000  # two windows and a half
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))}
    process = listen(cli, board, "--json", env={"PYTHONDONTWRITEBYTECODE": "1"}, **full)
    board.stream(4)
    done = finish(process, status=2)
    assert "cannot write take.s2s" in done.stderr
    assert (cli.folder / "take.s2s").stat().st_size == limit
    assert counts(json.loads(done.stdout)) == counts(verify(cli, board, status=1)) == {"verified": 2}


def test_ctrl_c_twice_gives_up_on_a_board_that_does_not_answer(cli, board):
    process = listen(cli, board, "--json")
    stream(cli, board, 1)
    board.deaf = True
    process.send_signal(signal.SIGINT)
    wait_until(lambda: board.heard.count(b"close") >= 2)
    result = json.loads(stop(process, status=1).stdout)
    assert counts(result) == {"verified": 1} and codes(result) == {"not-closed"}
    assert board.heard.count(b"close") < 6  # as many as it sends when it waits to the end


def test_a_key_seen_only_in_the_stream_is_untrusted(cli, board):
    process = cli.start("listen", board.port, "--out", "take.s2s")
    board.wait_for_host()
    stream(cli, board, 1)
    assert "FAILED" in (output := stop(process, status=1).stdout) and board.key in output
    assert not cli.home.exists()
    assert verify(cli, board)["ok"]


def test_records_on_when_its_reader_has_left(cli, board):
    reader, writer = os.pipe()
    os.close(reader)
    process = listen(cli, board, stdout=writer, stderr=writer)
    os.close(writer)
    stream(cli, board, 2)
    stop(process)
    assert counts(verify(cli, board)) == {"verified": 2}


def test_records_on_while_its_output_is_blocked(cli, board):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with suppress(BlockingIOError):
        while os.write(writer, b"x"):
            pass
    os.set_blocking(writer, True)
    process = listen(cli, board, stdout=writer)
    os.close(writer)
    for _ in range(3):
        stream(cli, board, 1)
    process.send_signal(signal.SIGINT)
    with open(reader, "rb") as output:
        assert output.read().count(b" verified ") == 3
    finish(process)


def test_never_overwrites(cli, board):
    (cli.folder / "take.s2s").write_bytes(b"yesterday")
    assert "never overwritten" in cli.run("listen", board.port, "--out", "take.s2s", status=2).stderr
    assert (cli.folder / "take.s2s").read_bytes() == b"yesterday"


def test_a_port_in_use_is_refused_and_its_take_unharmed(cli, board):
    process = listen(cli, board)
    assert "is in use. Close" in cli.run("listen", board.port, status=2).stderr
    stream(cli, board, 1)
    stop(process)
    assert [path.name for path in cli.folder.glob("*.s2s")] == ["take.s2s"]


def test_a_silent_port_says_so_and_leaves_no_file(cli):
    ends = open_pty()
    done = cli.run("listen", os.ttyname(ends[1]), "--seconds", 0.1, status=1)
    for end in ends:
        os.close(end)
    assert "silent" in done.stderr and not list(cli.folder.iterdir())


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("absent",), "there is no port absent. "),
        (("absent\x1b[2J",), r"there is no port absent\x1b[2J. "),
        ((__file__,), "use `s2s-host verify`"),
        (("absent", "--seconds", "nan"), "above 0"),
        (("absent", "--key", "00" * 32), "small order"),
    ],
)
def test_an_unusable_call_leaves_nothing_behind(cli, args, message):
    assert message in cli.run("listen", *args, status=2).stderr
    assert not list(cli.folder.iterdir())
