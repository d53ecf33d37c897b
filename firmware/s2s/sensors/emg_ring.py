# mypy: allow-untyped-defs, allow-incomplete-defs
"""A ring of ADC readings, and how they become a window's rows. Each port fills the ring in its own way."""

from array import array

import micropython
from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    from s2s.window import Window

MISSING = const(0x8000)  # marks a reading. It is the rp2 ADC's own error flag, and LOST as an int16
LATE = const(0x4000)
DMA_ITEMS = const(1024)  # the least for an rp2's ring, with which one channel allows long naps

# Places in the kernel's state.
_CURSOR = const(0)
_MASK = const(1)
_ORIGIN = const(2)
_CHANNELS = const(3)
_REPEATS = const(4)
_LAPPED = const(5)
_LOST_ROWS = const(6)
_LATE_ROWS = const(7)
_AT = const(8)  # the first item to write
_COLUMNS = const(9)


@micropython.viper
def _unpack(rows: ptr16, count: int, ring: ptr16, state: ptr32):
    """Average each channel's readings for `count` rows. Sums stay under 2¹⁶, as there are at most 8."""
    at = state[_AT]
    cursor = state[_CURSOR]
    mask = state[_MASK]
    origin = state[_ORIGIN]
    channels = state[_CHANNELS]
    repeats = state[_REPEATS]
    stride = channels * repeats
    lapped = state[_LAPPED]
    lost = 0
    late = 0
    for row in range(count):
        flags = MISSING if row < lapped else 0
        for channel in range(channels):
            total = 0
            item = channel
            while item < stride:
                reading = ring[origin + ((cursor + item) & mask)]
                flags |= reading
                total += reading & 0xFFF
                item += channels
            if repeats > 1:
                total = (total + (repeats >> 1)) // repeats
            rows[at + state[_COLUMNS + channel]] = total
        if flags & MISSING:
            lost += 1
            for channel in range(channels):
                rows[at + channel] = MISSING
        elif flags & LATE:
            late += 1
        cursor = (cursor + stride) & mask
        at += channels
    state[_CURSOR] = cursor
    state[_LOST_ROWS] = lost
    state[_LATE_ROWS] = late


def ring_items(items_per_s: int, least: int = 64) -> int:
    """A power of two that lasts at least a third of a second, which is longer than `Capture.start`."""
    items = least
    while 3 * items < items_per_s:
        items *= 2
    return items


class EmgRing:
    """A row is `repeats` rounds of one reading per channel. `columns` gives each reading's place in a row."""

    fault: str | None = None  # what is wrong now, in words for the user
    span_us = 0  # how long the ring lasts, if that may be well over a third of a second

    def __init__(self, ring: array, items: int, origin: int, columns: list[int], repeats: int) -> None:
        self._ring = ring
        self._mask = items - 1
        self._channels = len(columns)
        self._stride = len(columns) * repeats
        self._state = array("i", [0, items - 1, origin, len(columns), repeats, 0, 0, 0, 0] + columns)
        self._unread = 0  # readings, counting those that have been overwritten

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def update(self) -> None:
        """Add new readings to `_unread`."""
        raise NotImplementedError

    def next_row_us(self) -> Any:
        """When the first unread row was, or will be, taken, as of the last `update`."""
        raise NotImplementedError

    def own_us(self, span_us: int) -> int:
        """A span of our time, as the clock that paces the rows counts it."""
        return span_us

    def skip(self, rows: int) -> None:
        items = max(0, min(rows, self._unread // self._stride)) * self._stride
        self._unread -= items
        self._state[_CURSOR] = (self._state[_CURSOR] + items) & self._mask

    def append_to(self, window: Window, rows: int) -> None:
        """Move up to `rows` rows. Those that the writer has lapped, or is about to, become LOST."""
        stride, state = self._stride, self._state
        rows = min(rows, self._unread // stride, len(window.emg) // self._channels - window.emg_count)
        if rows <= 0:
            return
        state[_LAPPED] = (self._unread - self._mask + (self._mask >> 4) + stride - 1) // stride
        state[_AT] = window.emg_count * self._channels
        _unpack(window.emg, rows, self._ring, state)
        self._unread -= rows * stride
        window.emg_count += rows
        window.emg_lost += state[_LOST_ROWS]
        window.emg_late += state[_LATE_ROWS]
