"""Which calibration a board has after `s2s-host flash`."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from s2s_host._cli.calibrate import flash_command
from s2s_host._core.signals import BoardSetup
from s2s_host._device.boards import load_board
from s2s_host._device.calibration import Calibration, UnusableCalibration, copy_to
from s2s_host._device.flashes import Flash, FlashLog
from s2s_host._device.flashing import choose_calibration
from s2s_host._device.image import CONFIG, build_image, write_key_file
from s2s_host._trust.keys import public_key_of
from support.flash_board import FlashBoard
from support.stream import SECRET

OURS = Calibration(
    "2026-03-04T15:30:00Z",
    "live",
    public_key_of(SECRET).hex(),
    2650,
    0.3,
    (970874,) * 3 + (785,) * 3 + (3,) * 3,
)
HOLDING = json.dumps({"calibration": OURS.for_board()})


def chip(config=None):
    return SimpleNamespace(config_file=config and config.encode().hex(), key_file=None, unique_id="e661")


def test_flash_refuses_another_devices_installs_its_own_and_then_keeps_it(cli, tmp_path):
    board, image = FlashBoard(tmp_path), build_image(load_board("pico"), "armv6m", tmp_path / "image", False)
    shutil.copytree(image.folder, board.files, dirs_exist_ok=True)
    write_key_file(board.files, "ed25519", SECRET)
    flash, before = ("flash", board.port, "--board", "pico"), board.contents()
    try:
        board.plug()
        theirs = copy_to(tmp_path, replace(OURS, key_id="ab" * 32))
        assert "another device's" in cli.run(*flash, "--calibration", theirs, status=2).stderr
        assert board.contents() == before
        cli.run(*flash, "--calibration", copy_to(tmp_path, OURS))
        assert board.read(CONFIG)["calibration"] == OURS.for_board()
        board.plug()
        assert f"Keeping the board's calibration {OURS.digest[:16]}" in cli.run(*flash).stderr
        assert board.read(CONFIG)["calibration"] == OURS.for_board()
    finally:
        board.unplug()


@pytest.mark.parametrize(
    ("config", "wanted", "words"),
    [
        (HOLDING, "none", "Dropping"),
        (HOLDING[:-9], "keep", "dropped"),
        (HOLDING.replace("785", "9785"), "keep", "dropped"),
    ],
    ids=["asked", "cut", "out-of-range"],
)
def test_a_dropped_calibration_is_announced(config, wanted, words):
    told = []
    assert choose_calibration(chip(config), wanted, [], told.append) is None
    assert words in told[0]


def test_a_chips_earlier_key_still_counts_as_its_own():
    earlier = SimpleNamespace(key_id=OURS.key_id, unique_id="e661")
    assert choose_calibration(chip(), OURS, [earlier], print) == OURS.for_board()
    with pytest.raises(UnusableCalibration):
        choose_calibration(chip(), OURS, [SimpleNamespace(key_id=OURS.key_id, unique_id="0000")], print)


@pytest.mark.parametrize(("change", "name"), [({}, "pico"), ({"led": 7}, "YOUR_BOARD.toml")])
def test_the_next_command_names_a_shipped_board_only_if_that_was_flashed(change, name):
    board = load_board("pico")
    FlashLog().add(
        Flash("f", OURS.date, "pico", None, "1.25.0", "armv6m", "", "", "", board.config("f") | change)
    )
    setup = BoardSetup(
        emg_channels=board.emg.channels, emg_kind=board.emg.kind, emg_rate_hz=board.emg.rate_hz
    )
    header = SimpleNamespace(setup=setup, flash_id="f", fields={"board": "pico"})
    assert flash_command("COM3", header, "c.toml").startswith(f"s2s-host flash COM3 --board {name} --segment")
