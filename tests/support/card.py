"""A modelled board with a card, and what a user gets by pulling that card's logs."""

from pathlib import Path

from s2s_host._stream.judging import reference_checker
from s2s_host._stream.pull import MountedCard, pull_log
from support.bench import board_config, run_board
from support.micropython import runtime
from support.stream import TRUST, verify_file

WIRING = {"bus": 1, "sck": 10, "mosi": 11, "miso": 12, "cs": 13}
FAT32_SECTORS = 1 << 24  # 8 GiB, of which the file holds only what is written
PAUSING = {"pause_ms": 500, "pause_every": 13}  # at least once in every window, at a place that moves


def _image(action, folder, argument):
    runtime("i386").run(Path(__file__).with_name("card_image.py"), action, folder / "card.img", argument)


def run_with_card(folder, seconds, chip="rp2040", sectors=FAT32_SECTORS, **plan):
    """Without `sectors`, the card is not formatted."""
    folder.mkdir(exist_ok=True)
    (folder / "card.img").touch()
    if sectors:
        _image("format", folder, sectors)
    config = board_config(chip) if chip.startswith("rp2") else board_config(chip, emg_hz=200, kind="envelope")
    return run_board(folder, seconds, config | {"card": WIRING}, **plan)


def pull_all(source, folder):
    """The recordings, in the order of their boots."""
    folder.mkdir(exist_ok=True)
    return sorted(one.path for log in source.logs() if (one := pull_log(log, source.read(log), folder)))


def pulled_summaries(folder):
    """Of the card that `run_with_card` left in this folder."""
    (folder / "S2S").mkdir()
    _image("copy", folder, folder / "S2S")
    return [verify_file(path, TRUST, reference_checker) for path in pull_all(MountedCard(folder), folder)]
