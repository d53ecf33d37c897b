# mypy: allow-untyped-defs, allow-incomplete-defs
"""Unsigned figures of the newest samples, for a live view. Loaded only once a host has asked for them.

A preview covers every row since the one before, and at least a quarter of a second. For each channel it
gives the mean m, the mean absolute deviation sum(|x - m|) / n, and a trace: the least and the most
sample in each of eight equal slices. docs/formats.md gives the layout.

A window can take most of a second to judge, sign and send. So previews are made in the pauses of that work,
and one may interrupt a frame on the link.
"""

from struct import pack_into

import micropython
from micropython import const

from .cobs import Stuffer
from .window import zeros

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from typing import Any, Protocol

    from .link import Clock, Link, Sender
    from .window import Setup, Window

    class Filling(Protocol):
        previous: Window | None  # the window just before the one that is filling, if it was kept

        def poll(self) -> None: ...

        def behind(self) -> bool:
            """Whether a finished window waits to be taken."""

        def filling(self) -> Window: ...

        def filled(self) -> int:
            """How many IMU rows the window that is filling has."""


_VERSION = const(1)
_PREVIEW = const(6)
_REST_MS = const(160)  # from the end of one preview to the next. An rp2's naps round it up to 256
_LEASE_MS = const(2500)  # how long a request lasts. A host repeats it every second
# Both this and the preview that it announces go out from their second byte, with one zero between them.
# A link takes a write from a first byte for the gap between two frames, and may put its own there.
_INTERRUPTION = b" [..]\0"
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
    """Puts itself between a sender and its link. Allocates nothing after it is built."""

    def __init__(self, setup: "Setup", sensors: "Filling", clock: "Clock", sender: "Sender") -> None:
        self._setup = setup
        self._sensors = sensors
        self._clock = clock
        self._sender = sender
        self._payload: Any = zeros("h", _FIELD_ITEMS + (_AXES + setup.emg_channels) * _CHANNEL_ITEMS)
        self._stuffer = Stuffer(2 * len(self._payload))
        self._state = zeros("i", 5)
        self._asked = False
        self._asked_ms = self._sent_ms = 0
        self._imu_row = self._emg_row = 0  # where the last preview ended
        self._announced = len(_INTERRUPTION)  # how much of it has gone out
        self._sent = self._length = 0  # and of the preview
        self.poll = self._poll  # bound once: doing so allocates
        self._link: Link = sender.link
        sender.link = self  # last, so that a want of memory leaves the sender as it was

    def renew(self) -> None:
        """A host has asked."""
        self._asked, self._asked_ms = True, self._clock.ticks_ms()

    def busy(self) -> bool:
        """Whether a preview is on its way, over a link that has not stalled."""
        return self._sent < self._length and self._moved_lately()

    def read(self) -> int:
        return self._link.read()

    def write(self, buffer: "bytes | bytearray", start: int, stop: int) -> int:
        """The sender's frames wait for a preview that is on its way."""
        return 0 if self._sent < self._length else self._link.write(buffer, start, stop)

    def _poll(self) -> None:
        """Takes the place of the sensors' `poll`."""
        self._sensors.poll()
        if self._sent == self._length and self._asked and self._is_due():
            self._length = self._encode(self._sensors.filling(), self._sensors.filled())
            self._sent, self._sent_ms = 0, self._clock.ticks_ms()
            if self._sender.midway():
                self._announced = self._sent = 1
        if self._announced < len(_INTERRUPTION):
            self._announced += self._link.write(_INTERRUPTION, self._announced, len(_INTERRUPTION))
        if self._sent < self._length and self._announced == len(_INTERRUPTION):
            count = self._link.write(self._stuffer.buffer, self._sent, self._length)
            if count:
                self._sent, self._sent_ms = self._sent + count, self._clock.ticks_ms()

    def _moved_lately(self) -> bool:
        """The difference is negative only if the ticks have wrapped."""
        return 0 <= self._clock.ticks_diff(self._clock.ticks_ms(), self._sent_ms) < _REST_MS

    def _is_due(self) -> bool:
        """Never while a window waits its turn, so that on a full link it is the previews that give way."""
        if self._moved_lately():
            return False
        self._asked = self._clock.ticks_diff(self._clock.ticks_ms(), self._asked_ms) < _LEASE_MS
        return self._asked and not self._sensors.behind()

    def _encode(self, window: "Window", row: int) -> int:
        setup, previous, state = self._setup, self._sensors.previous, self._state
        imu_before = setup.imu_samples if previous else 0
        emg_before = previous.emg_count if previous else 0
        previous = previous or window
        imu_rows = _covered(row, self._imu_row, imu_before, setup.imu_rate_mhz // 1000)
        emg_rows = _covered(window.emg_count, self._emg_row, emg_before, setup.emg_rate_hz)
        self._imu_row, self._emg_row = row, window.emg_count
        lead_off = window.lead_off_lately | previous.lead_off_lately
        window.lead_off_lately = previous.lead_off_lately = 0
        pack_into(
            _FIELDS, self._payload, 0,
            _VERSION, _PREVIEW, 0, setup.emg_channels, _SLICES, 0,
            imu_rows, emg_rows, row, window.start_s, window.start_us, lead_off,
        )  # fmt: skip
        state[_OUT] = _FIELD_ITEMS
        self._add(window.imu, row, previous.imu, imu_before, imu_rows, _AXES)
        self._add(window.emg, window.emg_count, previous.emg, emg_before, emg_rows, setup.emg_channels)
        self._stuffer.begin()
        self._stuffer.add(self._payload, 0, 2 * len(self._payload))
        return self._stuffer.end()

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
