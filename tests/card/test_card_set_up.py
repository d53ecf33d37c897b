"""A card in board files, and in the budget."""

from dataclasses import replace

import pytest

from s2s_host._device import budget
from s2s_host._device.boards import UnusableBoard, load_board, shipped


@pytest.mark.parametrize("name", shipped())
def test_every_shipped_board_has_pins_for_a_card_and_uses_them_only_if_asked(name):
    board = load_board(name)
    assert "card" not in board.config("id")
    assert set(board.with_card(True).check().config("id")["card"]) == {"bus", "sck", "mosi", "miso", "cs"}
    assert "card" not in board.with_card(True).with_card(False).config("id")


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("pico", {"sck": 18}, "SCK of SPI bus 1 is one of GPIO 10, 14, 26, not 18"),
        ("pico", {"bus": 2}, "no SPI bus 2"),
        ("pico", {"cs": 4}, "imu.sda already uses it"),
        ("esp32", {"cs": 35}, "an input only"),
        ("esp32", {"bus": 0}, "use 1 or 2"),
    ],
)
def test_wiring_that_cannot_work_is_refused(name, change, words):
    board = load_board(name).with_card(True)
    with pytest.raises(UnusableBoard, match=words):
        replace(board, card=replace(board.card, **change)).check()


def test_a_file_without_pins_for_a_card_is_told_what_to_add():
    with pytest.raises(UnusableBoard, match=r"needs a \[card\] table"):
        replace(load_board("pico"), card=None).with_card(True)


def test_a_card_that_does_not_fit_is_refused_with_its_share():
    board = load_board("pico")
    free_bytes = budget.heap_bytes(board)
    budget.check_heap(board, free_bytes)
    with pytest.raises(UnusableBoard, match=r"do without the card, which is \d+ B"):
        budget.check_heap(board.with_card(True), free_bytes)
