# mypy: allow-untyped-defs, allow-incomplete-defs
"""Unsigned figures of the newest samples, for a live view. Loaded only once a host has asked for them.

A preview covers every row since the one before, and at least a quarter of a second. For each channel it
gives the mean m, the mean absolute deviation sum(|x - m|) / n, and a trace: the least and the most
sample in each of eight equal slices. docs/formats.md gives the layout.
"""

from struct import pack_into

import micropython
from micropython import const

from .window import zeros

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from typing import Protocol

    from .link import Clock
    from .window import Setup, Window
    from .wire import Encoder

    class Filling(Protocol):
        previous: Window | None  # the window just before the one that is filling, if it was kept

        def filling(self) -> Window: ...

        def filled(self) -> int:
            """How many IMU rows the window that is filling has."""


_VERSION = const(1)
_PREVIEW = const(6)
_PERIOD_MS = const(230)  # just under two of an rp2's naps
_LEASE_MS = const(2500)  # how long a request lasts. A host repeats it every second
_AXES = const(6)
_SLICES = const(8)
_FIELDS = "<6B3H3I"
_FIELD_ITEMS = const(12)  # of two bytes, like all that follows them
_CHANNEL_ITEMS = const(2 + 2 * _SLICES)

# Places in the kernel's state, which counts items. A place below zero lies in the previous window.
_AT = const(0)
_ROWS = const(1)
_STRIDE = const(2)
_PREVIOUS_END = const(3)
_OUT = const(4)


@micropython.viper
def _summarise(samples: ptr16, previous: ptr16, out: ptr16, state: ptr32):
    """One channel's figures. Those of no samples at all are LOST, with a deviation of 0.

    Samples are offset by 2¹⁵, which makes LOST zero. Sums of at most 2,000 of them stay under 2²⁷.
    """
    at = state[_AT]
    rows = state[_ROWS]
    stride = state[_STRIDE]
    end = state[_PREVIOUS_END]
    to = state[_OUT]
    total = 0
    count = 0
    for piece in range(_SLICES):
        stop = state[_AT] + stride * ((piece + 1) * rows // _SLICES)
        least = 0xFFFF
        most = 0
        while at < stop:
            sample = (samples[at] if at >= 0 else previous[end + at]) ^ 0x8000
            at += stride
            if sample:
                total += sample
                count += 1
                if sample < least:
                    least = sample
                if sample > most:
                    most = sample
        out[to + 2 + 2 * piece] = (least if most else 0) ^ 0x8000
        out[to + 3 + 2 * piece] = most ^ 0x8000
    if not count:
        count = 1
    mean = (total + (count >> 1)) // count
    total = 0
    while at > state[_AT]:
        at -= stride
        sample = (samples[at] if at >= 0 else previous[end + at]) ^ 0x8000
        if sample:
            total += sample - mean if sample > mean else mean - sample
    out[to] = mean ^ 0x8000
    out[to + 1] = (total + (count >> 1)) // count


class Previews:
    """Makes a frame in the encoder's buffer whenever one is due. Allocates nothing after it is built."""

    def __init__(self, setup: "Setup", sensors: "Filling", clock: "Clock", encoder: "Encoder") -> None:
        self._setup = setup
        self._sensors = sensors
        self._clock = clock
        self._encoder = encoder
        self._payload = zeros("h", _FIELD_ITEMS + (_AXES + setup.emg_channels) * _CHANNEL_ITEMS)
        self._state = zeros("i", 5)
        self._asked = self._sent = False
        self._asked_ms = self._sent_ms = 0
        self._imu_row = self._emg_row = 0  # where the last preview ended

    def renew(self) -> None:
        """A host has asked."""
        self._asked_ms = self._clock.ticks_ms()
        if not self._asked:
            self._asked, self._sent_ms = True, self._asked_ms

    def frame(self) -> int:
        """Return the frame's length, or 0 if none is due."""
        clock, now_ms = self._clock, self._clock.ticks_ms()
        if self._asked and clock.ticks_diff(now_ms, self._asked_ms) >= _LEASE_MS:
            self._asked = False
        if self._sent or not self._asked:
            self._sent = False  # so that a window gets its turn after each preview, however slow the link
            return 0
        row = self._sensors.filled()
        # A window that has just closed will hold the link for a while, so a preview goes ahead of it.
        if row >= self._imu_row and clock.ticks_diff(now_ms, self._sent_ms) < _PERIOD_MS:
            return 0
        self._sent, self._sent_ms = True, now_ms
        return self._encode(self._sensors.filling(), row)

    def _encode(self, window: "Window", row: int) -> int:
        setup, previous, state = self._setup, self._sensors.previous, self._state
        imu_before, emg_before = (setup.imu_samples, previous.emg_count) if previous else (0, 0)
        previous = previous or window
        imu_rows = _covered(row, self._imu_row, imu_before, setup.imu_rate_mhz // 1000)
        emg_rows = _covered(window.emg_count, self._emg_row, emg_before, setup.emg_rate_hz)
        self._imu_row, self._emg_row = row, window.emg_count
        pack_into(
            _FIELDS, self._payload, 0,
            _VERSION, _PREVIEW, 0, setup.emg_channels, _SLICES, 0,
            imu_rows, emg_rows, row, window.start_s, window.start_us, window.lead_off,
        )  # fmt: skip
        state[_OUT] = _FIELD_ITEMS
        self._add(window.imu, row, previous.imu, imu_before, imu_rows, _AXES)
        self._add(window.emg, window.emg_count, previous.emg, emg_before, emg_rows, setup.emg_channels)
        return self._encoder.unsigned(self._payload, 2 * len(self._payload))

    def _add(
        self, samples: "array", end: int, previous: "array", before: int, rows: int, stride: int
    ) -> None:
        state = self._state
        state[_ROWS], state[_STRIDE], state[_PREVIOUS_END] = rows, stride, before * stride
        for channel in range(stride):
            state[_AT] = (end - rows) * stride + channel
            _summarise(samples, previous, self._payload, state)
            state[_OUT] += _CHANNEL_ITEMS


def _covered(row: int, last_row: int, before: int, rate_hz: int) -> int:
    """How many rows to go back from `row`: at most a second's, and no more than the two windows hold."""
    new = row - last_row if row >= last_row else row + before - last_row
    return min(max(new, rate_hz // 4), rate_hz, row + before)
