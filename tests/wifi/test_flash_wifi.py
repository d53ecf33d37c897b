"""`flash --wifi` through real mpremote onto 32-bit MicroPython, and `listen` at the address it prints."""

import os
import re
import secrets
import shutil
import termios
from pathlib import Path

import pytest

from s2s_host._device.boards import load_board
from s2s_host._device.image import build_image
from s2s_host._trust.link_keys import LinkKeyStore
from support.cli import Cli, counts, finish, read_until, wait_until
from support.flash_board import FlashBoard

pytestmark = pytest.mark.slow
NETWORK, PASSWORD = "Café lab", "pass word'$(x)"
SPELLINGS = (PASSWORD.encode(), PASSWORD.encode().hex().encode())


@pytest.fixture
def pico_w(tmp_path):
    """It holds the code already, which spares the copying, and has a loopback address of its own."""
    board = FlashBoard(tmp_path)
    image = build_image(load_board("pico-w"), "armv6m", tmp_path / "image", thumb=False)
    shutil.copytree(image.folder / "lib", board.files / "lib")
    address = "127." + ".".join(str(1 + secrets.randbelow(254)) for _ in range(3))
    yield board.plug(heap="400k", access_point=[NETWORK, PASSWORD, address])
    board.unplug()


def command_lines(process):
    """Of this process and its children."""
    try:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        return {Path(f"/proc/{pid}/cmdline").read_bytes() for pid in (process.pid, *children)}
    except OSError:  # one has just ended
        return set()


def test_a_board_is_flashed_listened_to_and_taken_off_the_network(cli, pico_w, tmp_path):
    (tmp_path / "password.txt").write_text(PASSWORD + "\r\n", encoding="utf-16")
    flash = ("flash", pico_w.port, "--board", "pico-w")
    process, seen = cli.start(*flash, "--wifi", NETWORK, "--wifi-password-file", "password.txt"), set()
    wait_until(lambda: seen.update(command_lines(process)) or process.poll() is not None)
    done = finish(process)
    address = re.search(r"On Wi-Fi at (socket://127[\d.]+:7325)", done.stdout)[1]
    assert f"Next: s2s-host listen {address}" in done.stderr
    assert any(b"mpremote" in line for line in seen)

    result = cli.json("listen", address, "--seconds", 3, "--out", "take.s2s")
    assert result["ok"] and counts(result)["verified"]

    stranger = Cli(tmp_path / "stranger")
    stranger.folder.mkdir()
    assert "link key that this computer lacks" in stranger.run("listen", address, status=2).stderr

    [link_key] = LinkKeyStore(cli.home / "link-keys.json").entries()
    public = [*seen, (done.stdout + done.stderr).encode(), (tmp_path / "take.s2s").read_bytes()]
    public += [path.read_bytes() for path in cli.home.rglob("*.json") if path.name != "link-keys.json"]
    public += [content for name, content in pico_w.contents().items() if name != "s2s_wifi.json"]
    for secret in (*SPELLINGS, link_key.secret, link_key.secret.hex().encode()):
        assert not any(secret in content for content in public)

    assert "its file with the password is removed" in cli.run(*flash).stderr
    assert "s2s_wifi.json" not in pico_w.contents()


def test_the_prompt_does_not_show_the_password(cli):
    ours, theirs = os.openpty()
    flash = ("flash", "./no-port", "--board", "pico-w", "--wifi", NETWORK)
    process = cli.start(*flash, stdin=theirs, start_new_session=True)
    shown = read_until(process.stderr, "Wi-Fi password")
    wait_until(lambda: not termios.tcgetattr(theirs)[3] & termios.ECHO)
    os.write(ours, PASSWORD.encode() + b"\n")
    shown += finish(process, status=2).stderr
    os.close(ours)
    os.close(theirs)
    assert "there is no port" in shown and PASSWORD not in shown


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--board", "pico", "--wifi", "lab"], "'pico' has no radio"),
        (["--board", "pico-w", "--wifi", "lab"], "no terminal to ask for the password"),
        (["--board", "pico-w", "--wifi", "lab", "--wifi-password-file", PASSWORD], "never the password"),
        (["--board", "pico-w", "--wifi", "lab", "--wifi-password-file", "-"], "must be one line"),
    ],
)
def test_a_refusal_comes_before_the_board_is_touched(cli, options, words):
    said = cli.run("flash", "./no-port", *options, status=2, input=f"{PASSWORD}\nmore\n").stderr
    assert words in said and PASSWORD not in said
    assert not cli.home.exists()
