"""`s2s-host flash`, and `s2s-host boards`, which lists what it can flash."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from s2s_host._cli.output import FAILED, OK, note, refusing, say
from s2s_host._cli.wifi import read_login, tell_address, wifi_options
from s2s_host._device import ads
from s2s_host._device.boards import Board, UnusableBoard, board_path, load_board, shipped
from s2s_host._device.budget import check_unseen, link_bytes_s, memory_needed
from s2s_host._device.calibration import UnusableCalibration, load_calibration
from s2s_host._device.flashing import CalibrationChoice, FlashResult, flash_board
from s2s_host._device.mpy import CompileError
from s2s_host._device.remote import RemoteError
from s2s_host._trust.keys import ED25519, HMAC_SHA256, UnusableKey
from s2s_host._trust.ledger import UnusableStore

_SLOWEST_RAW_HZ = 500


@click.command()
@click.argument("port")
@click.option(
    "--board", "name", required=True, metavar="NAME", help="One of `s2s-host boards`, or your own .toml file."
)
@click.option("--segment", metavar="S", help="Where it is worn, such as forearm or shank.")
@click.option("--domain", metavar="D", help="Judge every window as this kind of activity, such as sport.")
@click.option(
    "--emg-chip", type=click.Choice(ads.CHIPS), help="Read EMG from this chip, not from the ADC pins."
)
@click.option(
    "--emg-channels",
    type=click.IntRange(0, ads.CHANNELS),
    metavar="N",
    help="Up to 3 on the ADC pins, or 8 on a chip; 0 with no EMG sensor.",
)
@click.option("--emg-gain", type=int, metavar="N", help="Of the EMG chip.  [default: 6, or 12 on an ADS1299]")
@click.option(
    "--emg-kind", type=click.Choice(["raw", "envelope"]), help="Which output of the sensor is wired."
)
@click.option("--emg-rate", type=int, metavar="HZ", help="Samples a second, on each EMG channel.")
@click.option("--gate", type=int, metavar="GPIO", help="A pin that is high while windows are accepted.")
@click.option("--button", type=int, metavar="GPIO", help="A pin with a button to ground, to mark events.")
@click.option("--card/--no-card", default=None, help="Log to an SD card, on the pins in the board's file.")
@click.option(
    "--algorithm",
    type=click.Choice([ED25519, HMAC_SHA256]),
    help="Of a new key.  [default: the board's, or ed25519]",
)
@click.option("--rotate-key", is_flag=True, help="Give the board a new key, even if it has one.")
@click.option(
    "--calibration", metavar="FILE", help="From `s2s-host calibrate`, or none.  [default: the board's]"
)
@wifi_options
def flash(
    port: str,
    name: str,
    algorithm: str | None,
    rotate_key: bool,
    calibration: str | None,
    network: str | None,
    password_file: str | None,
    **options: Any,
) -> int:
    """Install the firmware on the MicroPython board at PORT, enrol its key, test it and start it.

    It ends by receiving a verified window, or by saying why none came.

    Options that you leave out come from the board's file. It is safe to run again at any time.
    """
    with refusing(ValueError):
        board = load_board(name).with_card(options.pop("card")).adjusted(**options)
        if network is not None:
            board = replace(board, wifi=True).check()
        wanted = _wanted(calibration)
        login = read_login(network, password_file)
    for warning in _warnings(board):
        note(f"Warning: {warning}")
    with refusing(
        UnusableBoard, UnusableCalibration, UnusableKey, UnusableStore, RemoteError, CompileError, OSError
    ):
        result = flash_board(port, board, algorithm, rotate_key, note, wanted, login)
    return _report(port, board, result)


def _wanted(calibration: str | None) -> CalibrationChoice:
    if calibration is None:
        return "keep"
    return "none" if calibration == "none" else load_calibration(Path(calibration))


def _warnings(board: Board) -> list[str]:
    warnings = []
    if board.emg.channels and board.emg.kind == "raw" and board.emg.rate_hz < _SLOWEST_RAW_HZ:
        advice = "it keeps only the band below 65 Hz" if board.emg.chip else "see --emg-rate and --emg-kind"
        warnings.append(f"{board.emg.rate_hz} Hz is too slow for raw EMG; {advice}.")
    if board.emg.channels and board.chip.startswith("esp32") and board.emg.rate_hz >= _SLOWEST_RAW_HZ:
        warnings.append(f"an ESP32 cannot pace {board.emg.rate_hz} Hz evenly, so expect late EMG samples.")
    return warnings


def _report(port: str, board: Board, result: FlashResult) -> int:
    for check in result.checks:
        say(f"{check.state}  {check.name:9}  {check.detail}")
    if not result.started:
        say("The firmware failed its self-test, so it was not started. Flash again.")
        say("If it fails again, reinstall stock MicroPython, and report these lines.")
        return FAILED
    source = board.emg_source if board.emg.chip else f"GPIO {board.emg_source}"
    emg = f"{board.emg.kind} EMG at {board.emg.rate_hz} Hz on {source}" if board.emg.channels else "no EMG"
    gate = "no gate" if board.gate is None else f"gate on GPIO {board.gate}"
    gate += "" if board.button is None else f", button on GPIO {board.button}"
    say(f"Flashed {board.name} as {result.flash.flash_id}: {board.segment}, {emg}, {gate}")
    if board.slot:
        wiring = ", ".join(f"{name.upper()} {pin}" for name, pin in board.slot.pins.items())
        say(f"It logs to an SD card with FAT32 or FAT16, on GPIO {wiring}")
    say(f"Key {result.key.name}  {result.key.algorithm}  {result.key.identity.hex()}")
    if any(check.state == "FAIL" and "LSM6DSO32" in check.detail for check in result.checks):
        say("The firmware would sign wrong accelerations. Change your board's file, and flash again.")
        return FAILED
    if result.restart is None:
        say(
            f"The firmware is installed, but has no IMU. Check 3.3 V, ground, SDA on GPIO {board.imu.sda} "
            f"and SCL on GPIO {board.imu.scl}, then reset the board. There is no need to flash again."
        )
        return FAILED
    if result.restart.problem:
        say(f"The firmware is installed, but sent no verified window: {result.restart.problem}.")
        say(f"For a report of what it does: s2s-host doctor {port}")
        return FAILED
    say(f"Received a verified window, {result.restart.first_window_s:.1f} s after the reset")
    for status in result.restart.statuses:
        note(f"Warning: {status}")
    if board.wifi:
        return tell_address(port, result.key.identity)
    if board.emg.channels:
        note("Before electrodes touch skin, run this computer on its battery or use a USB isolator.")
    note(f"Next: s2s-host listen {port}")
    return OK


@click.command()
@click.argument("name", required=False)
def boards(name: str | None) -> None:
    """List the boards that `flash` knows. Pins are GPIO numbers.

    With NAME, print that board's file as a start for your own: `s2s-host boards pico > mine.toml`.
    With the path of your own file, check it.
    """
    with refusing(UnusableBoard):
        if name is None:
            _table([load_board(known) for known in shipped()])
        elif board_path(name) in shipped().values():
            for line in board_path(name).read_text(encoding="utf-8").splitlines():
                say(line)
        else:
            board = load_board(name)
            check_unseen(board)
            _table([board])
            note(f"{memory_needed(board)[1]} of memory. `flash` checks that the board has as much free.")


def _table(listed: list[Board]) -> None:
    rows = [("NAME", "BOARD", "SDA", "SCL", "EMG", "LED", "STREAM"), *map(_row, listed)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def _row(board: Board) -> tuple[str, ...]:
    emg = f"{board.emg_source}: {board.emg.kind} {board.emg.rate_hz} Hz"
    return (
        board.name,
        board.description,
        str(board.imu.sda),
        str(board.imu.scl),
        emg if board.emg.channels else "-",
        str(board.led) if board.led is not None else "radio" if board.radio else "-",
        f"{link_bytes_s(board)} B/s",
    )
