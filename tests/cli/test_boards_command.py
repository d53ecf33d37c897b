import json
import socket
import stat

import pytest

from s2s_host._device.boards import shipped
from s2s_host._trust.keys import public_key_of


def test_boards_lists_them_and_prints_one_to_start_from(cli):
    names = [line.split()[0] for line in cli.run("boards").stdout.splitlines()[1:]]
    assert names == ["esp32", "esp32-c3", "esp32-s3", "nano-rp2040", "pico", "pico-w", "pico2", "pico2-w"]
    (cli.folder / "mine.toml").write_text(cli.run("boards", "pico").stdout.replace('"pico"', '"mine"'))
    assert cli.run("boards", "mine.toml").stdout.splitlines()[1].startswith("mine ")


def test_boards_adds_up_a_file_s_memory_and_refuses_what_no_rp2040_holds(cli):
    for name, status, words in (
        ("pico", 2, "does not fit the board's memory"),
        ("pico2", 0, "`flash` checks"),
    ):
        text = shipped()[name].read_text().replace("channels = 1", "channels = 8")
        (cli.folder / "mine.toml").write_text(text.replace("# chip", "chip").replace("# spi", "spi"))
        said = cli.run("boards", "mine.toml", status=status).stderr
        assert words in said and " B + sample buffers " in said


def test_doctor_at_an_address_asks_for_the_cable(cli):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        said = cli.run("doctor", f"socket://127.0.0.1:{refusing.getsockname()[1]}", status=2).stderr
    assert "do not work over a board's Wi-Fi" in said


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--board", "uno"], "unknown board 'uno': use one of esp32"),
        (["--board", "gone.toml"], "cannot read gone.toml"),
        (["--board", "pico", "--gate", "4"], "gate cannot be GPIO 4: imu.sda already uses it"),
        (["--board", "pico", "--segment", "tail"], "unknown segment"),
        (["--board", "esp32", "--emg-channels", "3", "--emg-rate", "2000"], "3 x 2000 Hz x 2 B = 12000 B/s"),
        (["--board", "pico"], "there is no port ./no-port"),
    ],
)
def test_a_refused_flash_makes_no_key(cli, options, words):
    assert words in cli.run("flash", "./no-port", *options, status=2).stderr
    assert not cli.home.exists()


def test_keys_new_writes_a_private_key_file_once(cli):
    done = cli.run("keys", "new", "--out", "bundle", "--json")
    path = cli.folder / "bundle/s2s_key.json"
    secret = json.loads(path.read_text())["secret"]
    assert public_key_of(bytes.fromhex(secret)).hex() == json.loads(done.stdout)["public_key"]
    assert secret not in done.stdout + done.stderr
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "already exists" in cli.run("keys", "new", "--out", "bundle", status=2).stderr
    assert secret in path.read_text()
    assert len(cli.json("keys", "list")["keys"]) == 1
