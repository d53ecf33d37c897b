"""`s2s-host flash` through real mpremote, onto 32-bit MicroPython with models of the IMUs."""

import json
import os
import re
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from s2s_host._device import flashing
from s2s_host._device.boards import load_board
from s2s_host._device.flashes import FlashLog
from s2s_host._device.image import KEY, build_image, write_key_file
from s2s_host._device.remote import Remote, RemoteError
from s2s_host._sim.runtime import load
from s2s_host._trust.store import KeyStore, identity_of
from support.cli import finish, wait_until
from support.flash_board import FlashBoard
from support.stream import SECRET

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.fixture
def blank(tmp_path):
    board = FlashBoard(tmp_path)
    yield board.plug()
    board.unplug()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return build_image(load_board("pico"), "armv6m", tmp_path_factory.mktemp("image"), thumb=False)


@pytest.fixture
def pico(blank, image):
    """As another host left it, which spares most tests the copying."""
    shutil.copytree(image.folder, blank.files, dirs_exist_ok=True)
    write_key_file(blank.files, "ed25519", SECRET)
    return blank


def flash(cli, board, *options, status=0):
    done = cli.run("flash", board.port, "--board", "pico", *options, status=status)
    output = done.stdout + done.stderr
    secrets = [SECRET, *(entry.secret for entry in KeyStore(cli.home).entries() if entry.secret)]
    assert not any(secret.hex()[:16] in output for secret in secrets)
    return output


def board_key(cli, board):
    key = board.read(KEY)
    return KeyStore(cli.home).find(identity_of(key["algorithm"], bytes.fromhex(key["secret"])).hex())


def assert_installed(board, image, *others):
    contents = board.contents()
    assert set(contents) == {*image.code(), "main.py", "s2s_board.json", KEY, *others}
    assert all(contents[path] == content for path, content in image.code().items())
    assert contents["main.py"] == (image.folder / "main.py").read_bytes()
    wait_until(board.was_reset)


def test_a_stock_board_is_flashed_tested_recorded_and_started(cli, blank, image):
    output = flash(
        cli, blank, "--segment", "ankle", "--domain", "sport", "--emg-channels", "2", "--gate", "15"
    )
    assert_installed(blank, image)
    passed = [line.split()[1] for line in output.splitlines() if line.startswith("pass ")]
    assert passed == ["files", "signature", "key", "kernels", "laws", "sensors"]
    assert "mpu6050, id 0x68" in output and "Received a verified window" in output
    config = blank.read("s2s_board.json")
    assert (config["segment"], config["domain"], config["gate"]) == ("shank", "SPORT", 15)
    assert config["emg"] == {"pins": [26, 27], "rate_hz": 1000, "kind": "raw"}
    (record,) = FlashLog(cli.home).entries()
    assert (record.config, record.flash_id) == (config, config["flash_id"])
    assert record.key_id == board_key(cli, blank).identity.hex()
    digests = load("s2s.lineage").digests(str(blank.files / "lib/s2s"))
    assert (record.firmware_sha256, record.limits_sha256) == digests
    assert {stat.S_IMODE(path.stat().st_mode) for path in cli.home.iterdir()} == {0o600}


def test_a_key_is_kept_until_it_is_rotated_or_revoked(cli, pico):
    assert "now enrolled here" in flash(cli, pico)
    first = board_key(cli, pico)
    assert (pico.read(KEY)["secret"], first.secret) == (SECRET.hex(), None)
    assert "--rotate-key" in flash(cli, pico, "--algorithm", "hmac-sha256", status=2)
    flash(cli, pico, "--rotate-key", "--algorithm", "hmac-sha256")
    second = board_key(cli, pico)
    assert second.algorithm == "hmac-sha256"
    assert KeyStore(cli.home).find(first.name).revoked_at is None
    cli.run("keys", "revoke", second.name)
    assert "was revoked" in flash(cli, pico)
    third = board_key(cli, pico)
    assert (third.algorithm, third.revoked_at) == ("hmac-sha256", None)
    assert len({record.flash_id for record in FlashLog(cli.home).entries()}) == 3


def test_stale_code_goes_and_the_users_files_stay(cli, pico, image):
    kept = {"main_before_s2s.py": b"older", "lib/mine.py": b"mine", "lib/s2s/notes.txt": b"notes"}
    stale = dict.fromkeys(("lib/s2s/limits.py", "lib/s2s/old.mpy", "lib/s2s/app.mpy", "s2s/limits.py"), b"?")
    (pico.files / "s2s").mkdir()
    for path, content in {**kept, **stale, "main.py": b"print('mine')"}.items():
        (pico.files / path).write_bytes(content)
    pico.plug(imu="icm42688")
    assert "main_before_s2s2.py" in flash(cli, pico, "--emg-channels", "0")
    assert_installed(pico, image, *kept, "main_before_s2s2.py")
    assert {**kept, "main_before_s2s2.py": b"print('mine')"}.items() <= pico.contents().items()
    assert pico.read("s2s_board.json")["emg"] is None


def test_a_missing_imu_leaves_the_firmware_installed(cli, pico, image):
    output = flash(cli, pico.plug(wiring=[5, 4]), status=1)
    assert "no IMU answers" in output
    assert "SDA on GPIO 4" in output
    assert_installed(pico, image)


def test_a_board_that_passes_its_self_test_and_then_runs_out_of_memory_fails_the_flash(cli, pico):
    output = flash(cli, pico.plug(after_reset="run out of memory"), status=1)
    assert "sent no verified window" in output and "MemoryError" in output and "fewer EMG channels" in output


def test_a_board_that_swallows_a_ctrl_c_is_asked_again(blank, tmp_path):
    lines = Remote(str(blank.plug(deaf_for=1).port), tmp_path).run([("exec", "print(6 * 7)")])
    assert lines[-1] == "42"


def test_an_lsm6dso32_is_told_by_its_half_g(cli, pico):
    output = flash(cli, pico.plug(imu="lsm6dsox", gravity=1024), status=1)
    assert 'put chip = "lsm6dso32"' in output and "no IMU" not in output


def test_doctor_reports_without_a_secret_and_leaves_the_board_streaming(cli, pico):
    KeyStore(cli.home).import_public_key(None, identity_of("ed25519", SECRET))
    config = pico.read("s2s_board.json") | {"emg": None, "note": "private"}
    (pico.files / "s2s_board.json").write_text(json.dumps(config))
    done = cli.run("doctor", pico.port, "--seconds", "5")
    assert SECRET.hex()[:16] not in done.stdout + done.stderr and "private" not in done.stdout
    assert re.search(r"ok +known window +judging [\d.]+ ms, signing [\d.]+ ms", done.stdout)
    assert re.search(r"ok +stream +2 windows verified", done.stdout)
    assert re.search(r"ok +samples +IMU: 0 of \d+ lost", done.stdout)


def test_doctor_sends_a_stock_board_to_flash(cli, blank):
    assert "run `s2s-host flash` first" in cli.run("doctor", blank.port, status=2).stderr
    wait_until(blank.was_reset)


@pytest.mark.parametrize(
    ("settings", "files", "words"),
    [
        ({"version": [1, 24, 1]}, {}, "MicroPython 1.25 or later"),
        ({"maxsize": 2**63 - 1}, {}, "64-bit"),
        ({"mpy": 4 << 10 | 7}, {}, ".mpy format 7.0"),
        ({"heap": "130k"}, {}, "does not fit the board's memory"),
        ({}, {"s2s.py": b"mine"}, "would hide the firmware"),
        ({}, {KEY: b'{"version": 1, "secret": "' + SECRET.hex().encode()}, "damaged; add --rotate-key"),
    ],
)
def test_an_unfit_board_is_left_as_it_was(cli, blank, settings, files, words):
    for name, content in files.items():
        (blank.files / name).write_bytes(content)
    assert words in flash(cli, blank.plug(**settings), status=2)
    assert blank.contents() == files
    assert not cli.home.exists()


def test_power_cuts_at_every_step_are_mended_by_running_again(cli, pico, image):
    (pico.files / "main.py").write_text("mine")
    (pico.files / "lib/s2s/app.mpy").unlink()
    cuts = [
        ("main_before_s2s", 1),  # after clearing
        ("app.mpy','wb'", 2),  # in a file of code
        ("secret", 0),  # in the key
        ("s2s_key.json')", 0),  # before its rename
        ("flash_id", 1),  # in the set-up
        ("selftest.run", 0),
        ("import main", 1),  # in main.py
    ]
    for text, commands in cuts:
        pico.plug(cut_at=text, cut_after=commands)
        assert "run the same command again" in flash(cli, pico, "--rotate-key", status=2), text
        assert "main.py" not in pico.contents()
        assert pico.read(KEY)["secret"] == SECRET.hex() or board_key(cli, pico)
    key = board_key(cli, pico)
    flash(cli, pico.plug())
    assert_installed(pico, image, "main_before_s2s.py")
    assert board_key(cli, pico) == key
    assert pico.contents()["main_before_s2s.py"] == b"mine"


def test_ctrl_c_leaves_no_secret_behind_and_the_flash_can_be_run_again(cli, pico, image, tmp_path):
    shutil.rmtree(pico.files / "lib/s2s/crypto")
    (scratch := tmp_path / "scratch").mkdir()
    arguments = ("flash", pico.port, "--board", "pico", "--rotate-key")
    process = cli.start(*arguments, env={"TMPDIR": str(scratch)}, start_new_session=True)
    wait_until((pico.files / "lib/s2s/crypto/curve.mpy").exists)
    os.killpg(process.pid, signal.SIGINT)
    finish(process, status=130)
    assert not list(scratch.iterdir())
    flash(cli, pico)
    assert_installed(pico, image)


def test_an_error_that_quotes_the_key_is_not_passed_on(cli, pico):
    assert "SyntaxError" in flash(cli, pico.plug(quote_at='"ed25519"'), "--rotate-key", status=2)


def test_three_runs_of_mpremote_with_no_secret_in_their_arguments(pico, monkeypatch):
    calls, popen = [], subprocess.Popen

    def spy(arguments, **options):
        if "mpremote" in arguments:
            calls.append(" ".join(arguments))
            assert stat.S_IMODE(options["cwd"].stat().st_mode) == 0o700
        return popen(arguments, **options)

    monkeypatch.setattr(subprocess, "Popen", spy)
    outcome = flashing.flash_board(str(pico.port), load_board("pico"), None, True, print)
    assert len(calls) == 3
    assert outcome.key.secret.hex() not in "".join(calls)


def test_firmware_that_fails_its_self_test_is_not_started(pico, monkeypatch):
    def miscopy(path):
        return ("cp", "-f", "lib/s2s/limits.mpy", f":{path}")

    (pico.files / "lib/s2s/dsp/jumps.mpy").unlink()
    monkeypatch.setattr(flashing, "copy", miscopy)
    outcome = flashing.flash_board(str(pico.port), load_board("pico"), None, False, print)
    assert [check.name for check in outcome.checks if check.state == "FAIL"] == ["files", "laws"]
    assert not outcome.started
    assert "main.py" not in pico.contents()
    assert not FlashLog().entries()


def test_a_board_that_hangs_is_given_up_on(blank, tmp_path):
    with pytest.raises(RemoteError, match="has not answered"):
        Remote(str(blank.port), tmp_path, silence_s=1).run([("exec", "import time; time.sleep(600)")])


def test_plain_mpremote_installs_the_folder_as_the_build_says(cli, blank, image):
    build = [sys.executable, CHECKOUT / "tools/make_firmware.py", "pico", cli.folder / "build"]
    subprocess.run(build, check=True, capture_output=True)
    assert (cli.folder / "build/pico/lib/s2s/cobs.mpy").read_bytes() != image.code()["lib/s2s/cobs.mpy"]
    build.append("--portable")  # this board cannot load the Thumb kernels
    advice = subprocess.run(build, check=True, capture_output=True, text=True).stdout.splitlines()
    key = json.loads(cli.run(*advice[1].split()[1:], "--json").stdout)
    blank.plug(imu="lsm6dsox")

    def mpremote(*arguments):
        command = [sys.executable, "-m", "mpremote", *arguments]
        return subprocess.check_output(command, cwd=advice[2].split()[1], text=True, timeout=300)

    mpremote(*advice[3].replace("PORT", str(blank.port)).split()[1:])
    assert_installed(blank, image)
    output = mpremote("connect", blank.port, "exec", "from s2s import selftest; print(selftest.run())")
    assert f"signs as {key['id'][:16]}" in output
    assert output.split()[-1] == "True"
