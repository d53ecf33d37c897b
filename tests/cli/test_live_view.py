import os
import re
import signal

import pytest

from s2s_host._laws.versions import CURRENT
from s2s_host._stream.frames import Frame, Kind
from support.cli import finish, read_until, wait_until
from support.pty_board import open_pty

TERMINAL = {"TERM": "xterm-256color", "COLUMNS": "100", "LINES": "50"}


@pytest.fixture
def terminal():
    screen_end, command_end = open_pty()
    with open(screen_end, "rb", buffering=0) as screen:
        yield screen, {"stdout": command_end, "stderr": command_end}
    os.close(command_end)


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252"])
def test_shows_the_verdict_each_law_and_why_one_failed(cli, terminal, encoding):
    screen, streams = terminal
    args = ("demo", "--fast", "--seconds", 1, "--fault", "emg-flat", "--out", "[red]é€一.s2s")
    process = cli.start(*args, env={**TERMINAL, "PYTHONIOENCODING": encoding}, **streams)
    shown = read_until(screen, "Verify it again")
    finish(process)
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")  # the cursor is back
    text = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", shown)
    assert re.search(r"REJECTED +\d+/100", text) and re.search(r"FAIL +\w+ +\w", text)
    assert all(re.search(rf"(pass|FAIL|skip)  {law}", text) for law in CURRENT.laws)
    assert re.search(r"Signature +good, from demo", text) and re.search("Losses +none", text)
    assert "recording to [red]" in text and "Traceback" not in text


def test_text_from_a_board_stays_text(cli, board, terminal):
    screen, streams = terminal
    process = cli.start("listen", board.port, env=TERMINAL, **streams)
    board.wait_for_host()
    board.send(Frame.unsigned(Kind.STATUS, b"[/bold] :smile: \x1b]0;title\x07 end").encode())
    board.stream(1)
    shown = read_until(screen, "only a claim")
    process.send_signal(signal.SIGINT)
    shown += read_until(screen, "FAILED")
    finish(process, status=1)
    assert "[/bold] :smile:" in shown and "\x1b]" not in shown and "UNTRUSTED" in shown


def test_closing_the_terminal_still_closes_the_take(cli, board):
    screen_end, command_end = open_pty()
    args = ("listen", board.port, "--key", board.key, "--out", "take.s2s")
    process = cli.start(*args, env=TERMINAL, stdout=command_end, stderr=command_end)
    os.close(command_end)
    board.wait_for_host()
    board.stream(1)
    with open(screen_end, "rb", buffering=0) as screen:
        read_until(screen, "Signature")
    process.terminate()
    finish(process)
    cli.run("verify", "take.s2s", "--key", board.key)


@pytest.mark.parametrize("rows", [16, 20])
def test_a_short_terminal_keeps_the_failures_and_the_totals(cli, terminal, rows):
    screen, streams = terminal
    args = ("demo", "--fast", "--seconds", 1, "--fault", "swapped-axes")
    process = cli.start(*args, env={**TERMINAL, "COLUMNS": "80", "LINES": str(rows)}, **streams)
    text = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", read_until(screen, "Tiers"))
    finish(process)
    panel = text[text.rindex("╭") : text.rindex("╰")]
    assert len(panel.splitlines()) + 1 < rows
    assert "FAIL  rigid_body_kinematics" in panel and "History" in panel


def test_shows_each_channels_level_in_80_columns(cli, board, terminal):
    screen, streams = terminal
    process = cli.start("listen", board.port, "--key", board.key, env=TERMINAL | {"COLUMNS": "80"}, **streams)
    wait_until(lambda: b"preview" in board.heard)
    board.run_freely(0)
    text = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", read_until(screen, "emg0"))
    process.kill()
    assert "preview, unsigned" in text and re.search(r"gz +[━─]+ live", text)


def test_says_why_a_board_shows_no_levels(cli, board, terminal):
    screen, streams = terminal
    board._wearable._app.load_previews = None
    process = cli.start("listen", board.port, "--key", board.key, env=TERMINAL, **streams)
    board.wait_for_host()
    board.stream(2)
    assert "unsigned" not in read_until(screen, "the board has older firmware")
    process.kill()
