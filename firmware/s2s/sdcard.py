"""An SD card on SPI, as a block device for `vfs.VfsFat`. Sampling goes on whenever the card makes us wait.

Commands, responses and tokens are those of the SD Association's Physical Layer Simplified Specification,
chapter 7, "SPI Mode".

Every command and block carries a CRC. Without it, a loose wire or a reset of the board in the middle of a
block could put rubbish into the FAT. Some cheap cards refuse to check it, and are used without.
"""

# mypy: allow-untyped-defs, allow-incomplete-defs

from struct import pack_into, unpack_from

import micropython
from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_GO_IDLE_STATE = const(0)
_SEND_IF_COND = const(8)
_SEND_STATUS = const(13)
_SET_BLOCKLEN = const(16)
_READ_SINGLE_BLOCK = const(17)
_WRITE_BLOCK = const(24)
_SD_SEND_OP_COND = const(41)
_APP_CMD = const(55)
_READ_OCR = const(58)
_CRC_ON_OFF = const(59)

_IDLE = const(0x01)  # bits of the R1 response
_ILLEGAL_COMMAND = const(0x04)
_VOLTAGE_AND_PATTERN = const(0x1AA)  # 2.7 to 3.6 V, and a byte to echo
_HIGH_CAPACITY = const(0x40)  # in the top byte of ACMD41's argument, and of the OCR
_START_BLOCK = const(0xFE)
_DATA_ACCEPTED = const(0x05)
_RESPONSE_BYTES = const(9)  # a response follows its command after at most eight bytes

_SECTOR = const(512)
_START_HZ = const(400_000)  # the most, until the card is initialised
_RUN_HZ = const(8_000_000)  # of the 25 MHz allowed, for the sake of loose wires
_QUICK_TRIES = const(8)  # before a wait begins to sleep
_TRIES = const(3)  # of a block that the wires have garbled
_EIO = const(5)
_BLOCK_SIZE = const(5)  # an ioctl


@micropython.viper
def _crc7(packet: ptr8) -> int:
    """Of a command's five bytes, by x^7 + x^3 + 1, in a byte's top seven bits. No term has over nine."""
    crc = 0
    for at in range(5):
        crc ^= packet[at]
        for _ in range(8):
            crc <<= 1
            if crc & 0x100:
                crc ^= 0x112
    return crc


@micropython.viper
def _crc16(block: ptr8) -> int:
    """Of a sector, by x^16 + x^12 + x^5 + 1, a byte at a time. No term has over 24 bits."""
    crc = 0
    for at in range(_SECTOR):
        top = (crc >> 8) ^ block[at]
        top ^= top >> 4
        crc = ((crc << 8) ^ (top << 12) ^ (top << 5) ^ top) & 0xFFFF
    return crc


class SdCard:
    """Raises OSError from any call, with the cause in `problem`.

    All waiting counts against the time last given to `allow`, so a slow card cannot starve the watchdog.
    """

    def __init__(self, spi: "Any", select: "Any", clock: "Any", pause: "Callable[[], None]") -> None:
        self.problem: str | None = None
        self._spi = spi
        self._select = select
        self._clock = clock
        self._pause = pause
        self._byte = bytearray(1)
        self._packet = bytearray(6)
        self._word = bytearray(4)
        self._crc = bytearray(2)
        self._shift = 0  # from a sector's number to its address
        self._since_ms = self._allowed_ms = 0
        self._detached = self._has_crc = False

    def allow(self, duration_ms: int) -> None:
        self._since_ms, self._allowed_ms = self._clock.ticks_ms(), duration_ms

    def start(self) -> None:
        self._detached, self.problem = False, None
        self._spi.init(baudrate=_START_HZ)
        self._select.value(1)
        for _ in range(10):  # a card needs 74 clock pulses after power-on
            self._read()
        self._select.value(0)
        try:
            self._initialise()
        finally:
            self._release()
        self._spi.init(baudrate=_RUN_HZ)

    def detach(self) -> None:
        """Until the next `start`, transfers do nothing, so that files can be closed without a write."""
        self._detached = True

    def readblocks(self, sector: int, buffer: bytearray) -> None:
        self._transfer(_READ_SINGLE_BLOCK, sector, buffer)

    def writeblocks(self, sector: int, buffer: bytearray) -> None:
        """Returns once the card has stored them, so sectors reach it in the order that FAT relies on."""
        self._transfer(_WRITE_BLOCK, sector, buffer)

    def ioctl(self, operation: int, _: int) -> int:
        """The number of sectors is not given, since only formatting needs it."""
        return _SECTOR if operation == _BLOCK_SIZE else 0

    def _initialise(self) -> None:
        # A reset of the board may have left the card inside a block. That is at most this many tries long.
        for _ in range(40):
            if self._command(_GO_IDLE_STATE, 0) == _IDLE:
                break
            self._pause()
        else:
            self._fail("there is no card, or it is miswired")
        version_2 = not self._command(_SEND_IF_COND, _VOLTAGE_AND_PATTERN) & _ILLEGAL_COMMAND
        if version_2 and self._read_word()[3] != _VOLTAGE_AND_PATTERN & 0xFF:
            self._fail("the card does not work at 3.3 V")
        while True:  # a card that has just been powered may answer with an error at first
            self._command(_APP_CMD, 0)
            if self._command(_SD_SEND_OP_COND, _HIGH_CAPACITY << 24 if version_2 else 0) == 0:
                break
            self._rest(10)
        self._shift = 9
        if version_2:
            self._expect(self._command(_READ_OCR, 0) <= _IDLE)
            if self._read_word()[0] & _HIGH_CAPACITY:
                self._shift = 0
        if self._shift:
            self._expect(self._command(_SET_BLOCKLEN, _SECTOR) == 0)
        response = self._command(_CRC_ON_OFF, 1)
        self._has_crc = response == 0
        self._expect(self._has_crc or response == _ILLEGAL_COMMAND)

    def _transfer(self, command: int, sector: int, buffer: bytearray) -> None:
        if self._detached:
            return
        self._select.value(0)
        try:
            for at in range(0, len(buffer), _SECTOR):
                block = buffer if len(buffer) == _SECTOR else memoryview(buffer)[at : at + _SECTOR]
                for _ in range(_TRIES):
                    self._rest(0)
                    if self._command(command, sector << self._shift) == 0 and (
                        self._write_block(block) if command == _WRITE_BLOCK else self._read_block(block)
                    ):
                        break
                else:
                    self._expect(False)
                sector += 1
        finally:
            self._release()

    def _read_block(self, block: "bytearray | memoryview") -> bool:
        self._expect(self._wait(False) == _START_BLOCK)
        self._spi.readinto(block, 0xFF)
        self._spi.readinto(self._crc, 0xFF)
        return not self._has_crc or unpack_from(">H", self._crc)[0] == _crc16(block)

    def _write_block(self, block: "bytearray | memoryview") -> bool:
        pack_into(">H", self._crc, 0, _crc16(block))
        self._spi.write(b"\xff\xfe")
        self._spi.write(block)
        self._spi.write(self._crc)
        accepted = self._read() & 0x1F == _DATA_ACCEPTED
        self._wait(True)
        # Only the status tells of a write that failed inside the card.
        return self._command(_SEND_STATUS, 0) | self._read() == 0 and accepted

    def _command(self, index: int, argument: int) -> int:
        """Return the R1 response, or 0xFF for none."""
        pack_into(">BI", self._packet, 0, 0x40 | index, argument)
        self._packet[5] = _crc7(self._packet) | 1
        if index == _GO_IDLE_STATE:  # until which some cards hold their output low
            self._read()
        else:
            self._wait(True)  # a busy card hears nothing, and its zeros would pass for a good response
        self._spi.write(self._packet)
        for _ in range(_RESPONSE_BYTES):
            response = self._read()
            if response < 0x80:
                return response
        return 0xFF

    def _wait(self, until_high: bool) -> int:
        """The card's output is low while it writes, and high until it has a block to give."""
        tries = 0
        while True:
            byte = self._read()
            if (byte == 0xFF) == until_high:
                return byte
            tries += 1
            if tries > _QUICK_TRIES:
                self._rest(1)

    def _rest(self, duration_ms: int) -> None:
        clock = self._clock
        if clock.ticks_diff(clock.ticks_ms(), self._since_ms) > self._allowed_ms:
            self._fail("the card is too slow, or has stopped answering")
        self._pause()
        if duration_ms:
            clock.sleep_ms(duration_ms)

    def _read(self) -> int:
        self._spi.readinto(self._byte, 0xFF)
        return self._byte[0]

    def _read_word(self) -> bytearray:
        self._spi.readinto(self._word, 0xFF)
        return self._word

    def _release(self) -> None:
        self._select.value(1)
        self._read()  # the card lets go of its output only on a clock pulse

    def _expect(self, condition: bool) -> None:
        if not condition:
            self._fail("the card has failed, is badly wired, or was taken out")

    def _fail(self, problem: str) -> None:
        self.problem = problem
        raise OSError(_EIO)


def open_slot(pins: dict, clock: "Any", pause: "Callable[[], None]") -> "tuple[SdCard, Any]":
    """The device, and what makes a file system of it. That is never mounted, so only the log can reach it."""
    import vfs
    from machine import SPI, Pin

    miso = Pin(pins["miso"], Pin.IN, Pin.PULL_UP)  # so that an empty slot reads as silence
    spi = SPI(pins["bus"], baudrate=_START_HZ, sck=Pin(pins["sck"]), mosi=Pin(pins["mosi"]), miso=miso)
    return SdCard(spi, Pin(pins["cs"], Pin.OUT, value=1), clock, pause), vfs.VfsFat
