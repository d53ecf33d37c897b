"""A modelled board with a card, and what a user gets by pulling that card's logs."""

from pathlib import Path

from s2s_host._stream.judging import reference_checker
from s2s_host._stream.pull import MountedCard, pull_log
from support.air import Air, run_on_wifi
from support.bench import board_config, run_board
from support.micropython import runtime
from support.stream import TRUST, verify_file

WIRING = {"bus": 1, "sck": 10, "mosi": 11, "miso": 12, "cs": 13}
FAT32_SECTORS = 1 << 24  # 8 GiB, of which the file holds only what is written
PAUSING = {"pause_ms": 500, "pause_every": 13}  # at least once in every window, at a place that moves


def _image(action, folder, argument):
    runtime("i386").run(Path(__file__).with_name("card_image.py"), action, folder / "card.img", argument)


def _with_card(folder, chip, sectors):
    """Makes the card, which without `sectors` is not formatted, and returns the board's set-up."""
    folder.mkdir(exist_ok=True)
    (folder / "card.img").touch()
    if sectors:
        _image("format", folder, sectors)
    config = board_config(chip) if chip.startswith("rp2") else board_config(chip, emg_hz=200, kind="envelope")
    return config | {"card": WIRING}


def run_with_card(folder, seconds, chip="rp2040", sectors=FAT32_SECTORS, **plan):
    return run_board(folder, seconds, _with_card(folder, chip, sectors), **plan)


def run_with_card_on_wifi(folder, seconds, away, chip="rp2040", **plan):
    """No byte passes in the spans `away`. In every second one the connection is reset too."""
    script = [(start_s, Air.reset) for start_s, _ in away[1::2]]
    for start_s, stop_s in away:
        script += [(start_s, Air.stall), (stop_s, Air.resume)]
    return run_on_wifi(folder, seconds, script, _with_card(folder, chip, FAT32_SECTORS), **plan).run


def pull_all(source, folder):
    """The recordings, in the order of their boots."""
    folder.mkdir(exist_ok=True)
    return sorted(one.path for log in source.logs() if (one := pull_log(log, source.read(log), folder)))


def pulled_summaries(folder):
    """Of the card that `run_with_card` left in this folder."""
    (folder / "S2S").mkdir()
    _image("copy", folder, folder / "S2S")
    return [verify_file(path, TRUST, reference_checker) for path in pull_all(MountedCard(folder), folder)]
