"""Whether a set-up fits its links and the heap."""

import math
from dataclasses import replace

from s2s_host._device import ads
from s2s_host._device.boards import Board, UnusableBoard
from s2s_host._laws.versions import CURRENT
from s2s_host._sim.runtime import load
from s2s_host._trust.keys import ED25519

# A UART sends ten bits a byte. The USB figure is under the slowest that users report for an RP2040.
# On Wi-Fi a board sends 4 pieces of 720 B, then waits for the host. A round trip is assumed to take 50 ms.
_LINK_BYTES_S = {"uart": 11_520, "usb": 100_000, "wifi": 4 * 720 * 1000 // 50}
_LINK_NAMES = {"uart": "a 115200-baud link", "usb": "USB serial", "wifi": "Wi-Fi"}
_LINK_SHARE = 0.75  # nothing is sent while a window is judged and signed, and an IMU may run fast
_HEADER_BYTES_S = 200  # up to 800 bytes every 4 s
_FIELD_BYTES = 3 + 56 + 50 + 4  # prefix, stream id and challenge, fields, CRC

# Besides its buffers, the most that any set-up needed to stream on 32-bit MicroPython.
_FIXED_HEAP_BYTES = 108_000
_EMG_CODE_BYTES = 14_000  # capture and laws, which a board with no EMG does not load
_MARGIN_BYTES = 8_000  # for another release of MicroPython, and for holes in the heap
# Machine code, by its size in the compiled files. An rp2 keeps it on the heap, and an ESP32 beside it.
_VIPER_CODE_BYTES = 44_400  # for Xtensa, which takes the most
_THUMB_CODE_BYTES = 16_000
_LONG_BURST_BYTES = 1_000  # an rp2 reads twice as many samples at a time
_BUTTON_BYTES = 2_000  # its module and its ring of presses
_CARD_HEAP_BYTES = 24_000  # 14 kB of code and buffers, and the pool that its names may open
_WIFI_BYTES = 14_000  # 9 kB on 32-bit MicroPython, and room for the previews of a live view
# Assumed. A Pico W's radio has memory of its own, but an ESP32's takes what the heap would grow into.
_ESP32_RADIO_BYTES = 100_000
_RP2040_HEAP_BYTES = 241_000  # free on the emulated Pico. Other boards with this chip have less
_WINDOWS = 2  # one being filled, and one being judged


def frame_bytes(board: Board, algorithm: str = ED25519) -> int:
    """The most that one window takes on the wire, at the nominal rates."""
    rows = board.setup().imu_samples
    emg_rows = math.ceil(rows * board.emg.rate_hz / board.imu.rate_hz)
    verdict = len(CURRENT.laws) + 4 * len(CURRENT.measurements)
    signature = 64 if algorithm == ED25519 else 32
    payload: int = _FIELD_BYTES + verdict + 12 * rows + 2 * board.emg.channels * emg_rows + signature
    payload += 0 if board.button is None else 4
    payload += 4 if board.emg.chip else 0  # the lead-off flags
    return payload + payload // 254 + 3


def link_bytes_s(board: Board) -> int:
    rows: int = board.setup().imu_samples
    return math.ceil(frame_bytes(board) * board.imu.rate_hz / rows) + _HEADER_BYTES_S


def check_link(board: Board) -> None:
    # With no host on Wi-Fi, a board sends to its cable, which must then keep up too.
    link = min((board.link, "wifi") if board.wifi else (board.link,), key=_LINK_BYTES_S.__getitem__)
    needed, capacity = link_bytes_s(board), _LINK_BYTES_S[link]
    if needed <= capacity * _LINK_SHARE:
        return
    imu, emg = 12 * board.imu.rate_hz, 2 * board.emg.channels * board.emg.rate_hz
    raise UnusableBoard(
        f"the link cannot carry this set-up. IMU {board.imu.rate_hz} Hz x 12 B = {imu} B/s, "
        f"EMG {board.emg.channels} x {board.emg.rate_hz} Hz x 2 B = {emg} B/s, "
        f"verdicts, signatures and headers {needed - imu - emg} B/s: {needed} B/s in all. "
        f"The limit is {_LINK_SHARE:.0%} of the {capacity} B/s of {_LINK_NAMES[link]}, "
        f"or {capacity * _LINK_SHARE:.0f} B/s. Lower a rate, or use fewer EMG channels"
    )


def buffer_bytes(board: Board) -> int:
    """The part of the heap that grows with the rates and channels."""
    setup = board.setup()
    window = 12 * setup.imu_samples + 2 * setup.emg_channels * setup.emg_capacity
    emg_ring, is_rp2 = load("s2s.sensors.emg_ring"), board.chip.startswith("rp2")
    ring = 2 * emg_ring.ring_items(setup.emg_channels * setup.emg_rate_hz)
    if is_rp2 and setup.emg_channels:
        ring = max(ring, 2 * emg_ring.DMA_ITEMS)
    if board.emg.chip:
        ring = ads.ring_bytes(setup.emg_channels, setup.emg_rate_hz)
    rings = 2 if is_rp2 else 1  # DMA takes twice the room, to align its ring
    return int(_WINDOWS * window + rings * ring + 4 * len(setup.arena()))


def machine_code_bytes(board: Board, thumb: bool = True) -> int:
    return _THUMB_CODE_BYTES if thumb and board.chip.startswith("rp2") else _VIPER_CODE_BYTES


def wifi_bytes(board: Board) -> int:
    return _WIFI_BYTES + (0 if board.radio else _ESP32_RADIO_BYTES) if board.wifi else 0


def heap_bytes(board: Board, thumb: bool = True) -> int:
    code = _FIXED_HEAP_BYTES + (
        machine_code_bytes(board, thumb) + _LONG_BURST_BYTES if board.chip.startswith("rp2") else 0
    )
    code += _EMG_CODE_BYTES if board.emg.channels else 0
    code += 0 if board.button is None else _BUTTON_BYTES
    code += _CARD_HEAP_BYTES if board.slot else 0
    code += ads.DRIVER_HEAP_BYTES if board.emg.chip else 0
    return code + _MARGIN_BYTES + buffer_bytes(board) + wifi_bytes(board)


def memory_needed(board: Board, thumb: bool = True) -> tuple[int, str]:
    """The bytes of heap and machine code, and their sum written out."""
    needed, buffers, wifi = heap_bytes(board, thumb), buffer_bytes(board), wifi_bytes(board)
    needed += 0 if board.chip.startswith("rp2") else machine_code_bytes(board)
    return needed, (
        f"Code, tables and margin {needed - buffers - wifi} B + {f'Wi-Fi {wifi} B + ' if wifi else ''}"
        f"sample buffers {buffers} B = {needed} B"
    )


def check_unseen(board: Board) -> None:
    """What can be refused with no board at hand. Only an RP2040's memory is known: it never has PSRAM."""
    check_link(board)
    if board.chip == "rp2040":
        check_heap(board, _RP2040_HEAP_BYTES)


def check_heap(board: Board, free_bytes: int, thumb: bool = True) -> None:
    """`free_bytes` is the room for the heap and for machine code."""
    needed, arithmetic = memory_needed(board, thumb)
    if needed > free_bytes:
        raise UnusableBoard(
            f"this set-up does not fit the board's memory. {arithmetic}, and {free_bytes} B are free. "
            "Lower a rate, or use fewer EMG channels"
            + (f", or do without the card, which is {_CARD_HEAP_BYTES} B of the code" if board.slot else "")
            + (". Wi-Fi on an ESP32-S3 needs a module with PSRAM" if wifi_bytes(board) > _WIFI_BYTES else "")
            + _what_fits(board, free_bytes, thumb)
        )


def _what_fits(board: Board, free_bytes: int, thumb: bool) -> str:
    """The most channels of an EMG chip at each of its rates."""
    fits = []
    for rate_hz in ads.rates_hz() if board.emg.chip else ():
        for channels in range(ads.CHANNELS, 0, -1):
            smaller = replace(board, emg=replace(board.emg, channels=channels, rate_hz=rate_hz))
            if heap_bytes(smaller, thumb) <= free_bytes:
                fits.append(f"{channels} at {rate_hz} Hz")
                break
    return f". There is room for {', or '.join(fits)}" if fits else ""
