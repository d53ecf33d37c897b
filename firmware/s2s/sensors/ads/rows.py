# mypy: allow-untyped-defs, allow-incomplete-defs
"""Turns the chip's rows into a window's: 24 bits become 16, once the electrodes' offset is taken away.

Skin and electrode make a battery of up to 300 mV, and muscle a few mV. So each channel follows its own level,
and keeps what lies above it. With a = 31.25 Hz / rate, that is a first-order high-pass at about 5 Hz:

    d = code - level        count = d (1 - a / 2) / 8        level += a d

The factor 1 - a / 2 makes the gain 1 well above the corner. An input at the converter's rail would fade to
zero, so it is given as ±32767.
"""

from array import array

import micropython
from micropython import const

from s2s.sensors.ads import RATES_HZ

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from s2s.window import Window

_LOST = const(0x8000)
_TOP = const(32767)
_RAIL = const(0x7FFFFF)
_SYNC = const(0xC)  # begins every status word. LOFF_STATP, LOFF_STATN and four GPIO bits follow

# Places in the kernel's state.
_CURSOR = const(0)
_MASK = const(1)
_ORIGIN = const(2)
_CHANNELS = const(3)
_SHIFT = const(4)  # a = 2^-shift
_LAPPED = const(5)
_LOST_ROWS = const(6)
_STATUS = const(7)  # of all the rows, ORed
_AT = const(8)  # the first item to write
_SETTLED = const(9)  # whether the levels hold. After a gap they start again from the first code
_LEVELS = const(10)  # in 1/32 of a code


@micropython.viper
def _convert(rows: ptr16, count: int, ring: ptr8, state: ptr32):
    """A level lies between the codes that it follows, so it stays within 2²⁸, and a difference within 2²⁹."""
    at = state[_AT]
    cursor = state[_CURSOR]
    mask = state[_MASK]
    origin = state[_ORIGIN]
    channels = state[_CHANNELS]
    shift = state[_SHIFT]
    settled = state[_SETTLED]
    lost = 0
    status = 0
    for row in range(count):
        sound = 0
        for channel in range(-1, channels):  # the status word comes first
            word = ring[origin + cursor] << 16
            word |= ring[origin + ((cursor + 1) & mask)] << 8
            word |= ring[origin + ((cursor + 2) & mask)]
            cursor = (cursor + 3) & mask
            if channel < 0:
                if word >> 20 == _SYNC and row >= state[_LAPPED]:
                    sound = 1
                    status |= word
                continue
            value = _LOST
            if sound:
                code = (word ^ 0x800000) - 0x800000
                level = state[_LEVELS + channel] if settled else code * 32
                above = code * 32 - level
                step = above >> shift
                state[_LEVELS + channel] = level + step
                value = (above - (step >> 1) + 128) >> 8
                if code >= _RAIL:
                    value = _TOP
                elif code <= 0 - _RAIL or value < 0 - _TOP:
                    value = 0 - _TOP
                elif value > _TOP:
                    value = _TOP
            rows[at] = value & 0xFFFF
            at += 1
        settled = sound
        lost += 1 - sound
    state[_CURSOR] = cursor
    state[_SETTLED] = settled
    state[_LOST_ROWS] = lost
    state[_STATUS] = status


class Rows:
    """Reads a ring of `size` bytes, a power of two, that lies in `ring` from `origin` on."""

    def __init__(self, ring: bytearray, size: int, origin: int, channels: int, rate_hz: int) -> None:
        self.row_bytes = 3 + 3 * channels
        self.unread = 0  # rows, counting those that have been overwritten
        self._ring = ring
        self._safe_rows = (size - (size >> 4)) // self.row_bytes - 1  # that the writer is not about to reach
        self._state = array("i", [0] * (_LEVELS + channels))
        state = self._state
        state[_MASK], state[_ORIGIN], state[_CHANNELS] = size - 1, origin, channels
        state[_SHIFT] = 3 + RATES_HZ.index(rate_hz)

    def place(self, row: int) -> int:
        """Where in `ring` this one of the unread rows begins."""
        state = self._state
        return state[_ORIGIN] + ((state[_CURSOR] + row * self.row_bytes) & state[_MASK])

    def add_lost(self, count: int) -> None:
        for row in range(self.unread, self.unread + count):
            self._ring[self.place(row)] = 0
        self.unread += max(count, 0)

    def skip(self, count: int) -> None:
        count = max(0, min(count, self.unread))
        self._state[_CURSOR] = self.place(count) - self._state[_ORIGIN]
        self.unread -= count

    def append_to(self, window: "Window", count: int) -> None:
        state = self._state
        channels = state[_CHANNELS]
        count = min(count, self.unread, len(window.emg) // channels - window.emg_count)
        if count <= 0:
            return
        state[_LAPPED] = self.unread - self._safe_rows
        state[_AT] = window.emg_count * channels
        _convert(window.emg, count, self._ring, state)
        self.unread -= count
        window.emg_count += count
        window.emg_lost += state[_LOST_ROWS]
        in_use = (1 << channels) - 1
        flags = (state[_STATUS] >> 12 & in_use) | (state[_STATUS] >> 4 & in_use) << 8
        window.lead_off |= flags
        window.lead_off_lately |= flags
