"""Runs the real main.py on a modelled Pico 2 with an EMG chip, in the least heap that flash asks for."""

from dataclasses import replace

from s2s_host._device import budget
from s2s_host._device.boards import load_board
from support.bench import run_board


def run_ads_board(folder, seconds, feed, chip="ads1298", channels=8, fitted=None, stuck=None, **plan):
    board = load_board("pico2")
    board = replace(board, emg=replace(board.emg, chip=chip, channels=channels, rate_hz=feed.rate_hz))
    feed.rows.tofile(folder / "ads.bin")
    ppm = round((feed.true_rate_hz / feed.rate_hz - 1) * 1e6)
    ads = {"name": fitted or chip, "clock_ppm": ppm, "stuck_register": stuck}
    plan["free_bytes"] = budget.heap_bytes(board) - budget._THUMB_CODE_BYTES  # i386 keeps code off the heap
    return run_board(folder, seconds, board.config("bench"), heap="480k", ads=ads, log_pins=False, **plan)
