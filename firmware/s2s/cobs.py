"""COBS and CRC-32 in one pass, a slice at a time, into a buffer allocated once."""

# mypy: allow-untyped-defs, allow-incomplete-defs

import micropython
from micropython import const

from .window import zeros

# The state array is the 256 entries of the CRC table, then these.
_CRC = const(256)
_CODE_AT = const(257)  # where the length of the open COBS block will go
_END = const(258)
_START = const(259)  # in the source
_POLYNOMIAL = const(-0x12477CE0)  # 0xEDB88320 as a signed word, which is a small int


@micropython.viper
def _fill_table(state: ptr32):
    for index in range(256):
        crc = index
        for _ in range(8):
            crc = int(uint(crc) >> 1) ^ (_POLYNOMIAL & (0 - (crc & 1)))
        state[index] = crc


@micropython.viper
def _stuff(source: ptr8, stop: int, out: ptr8, state: ptr32):
    """Only shifts right, masks and exclusive-ors touch the CRC, so nothing can overflow."""
    fields = ptr32(uint(state) + 4 * _CRC)  # for Xtensa, mpy-cross miscompiles a constant index over 255
    start = fields[_START - _CRC]
    crc = fields[0]
    code_at = fields[_CODE_AT - _CRC]
    end = fields[_END - _CRC]
    while start < stop:
        byte = source[start]
        start += 1
        crc = state[(crc ^ byte) & 255] ^ ((crc >> 8) & 0xFFFFFF)
        if byte:
            out[end] = byte
            end += 1
            if end - code_at < 255:
                continue
        out[code_at] = end - code_at
        code_at = end
        end += 1
    fields[0] = crc
    fields[_CODE_AT - _CRC] = code_at
    fields[_END - _CRC] = end


@micropython.viper
def _store_crc(state: ptr32, out: ptr8):
    for index in range(4):
        out[index] = ((state[_CRC] >> (8 * index)) & 255) ^ 255


class Stuffer:
    """Builds one frame at a time in `buffer`, with a zero byte on both sides. Allocates nothing."""

    def __init__(self, payload_bytes: int, buffer: bytearray | None = None) -> None:
        size = payload_bytes + payload_bytes // 254 + 10
        self.buffer = buffer if buffer and len(buffer) >= size else bytearray(size)
        self._room = self._payload_bytes = payload_bytes
        self._crc = bytearray(4)
        self._state = zeros("i", 260)
        _fill_table(self._state)

    def begin(self) -> None:
        self.buffer[0] = 0  # the laws may have worked in this memory
        self._room = self._payload_bytes
        self._state[_CRC] = -1
        self._state[_CODE_AT] = 1
        self._state[_END] = 2

    def add(self, source: "memoryview | bytes | bytearray", start: int, stop: int) -> None:
        """`start` and `stop` count bytes, whatever the items of `source` are."""
        self._room -= stop - start
        if self._room < 0:  # viper would write past the end without a word
            raise ValueError("the frame does not fit its buffer")
        self._state[_START] = start
        _stuff(source, stop, self.buffer, self._state)

    def end(self) -> int:
        """Return the length of the finished frame."""
        state = self._state
        _store_crc(state, self._crc)
        state[_START] = 0
        _stuff(self._crc, 4, self.buffer, state)
        end = state[_END]
        self.buffer[state[_CODE_AT]] = end - state[_CODE_AT]
        self.buffer[end] = 0
        return end + 1
