"""Previews: a board's unsigned figures of its newest samples. They are for the eye, and are never data."""

import struct
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from s2s_host._core.signals import LOST, Counts
from s2s_host._stream.frames import VERSION, Frame, Kind, Noise
from s2s_host._stream.messages import Malformed

COMMAND = b"#s2s1 preview\n"
_REPEAT_NS = 1_000_000_000  # a board stops 2.5 s after the last request
_FIELDS = struct.Struct("<BBx3H3I")
_AXES = 6
_MOST_EMG_CHANNELS = 8
_ENCODED_START = Frame.unsigned(Kind.PREVIEW, b"").encode()[1:4]
_MOST_BYTES = 1024  # more than any preview takes on the line, and less than any window


@dataclass(frozen=True)
class ChannelPreview:
    """In counts. Lost samples are left out."""

    mean: int
    deviation: int  # the mean absolute deviation from the mean
    trace: Counts  # (slices, 2): the least and the most in each, oldest first; LOST if it has no sample

    @property
    def extremes(self) -> tuple[int, int] | None:
        kept = self.trace[self.trace != LOST]
        return (int(kept.min()), int(kept.max())) if kept.size else None


@dataclass(frozen=True)
class Preview:
    imu: tuple[ChannelPreview, ...]
    emg: tuple[ChannelPreview, ...]
    imu_rows: int  # how many it covers
    emg_rows: int
    window_start_us: int  # device time of the window that is filling
    filled: int  # that window's IMU rows so far, with which the preview ends
    lead_off: int  # as in a window's trailer, for the rows since the preview before


def parse_preview(frame: Frame) -> Preview:
    if len(frame.content) < _FIELDS.size:
        raise Malformed("it is too short")
    emg_channels, slices, imu_rows, emg_rows, filled, start_s, start_us, lead_off = _FIELDS.unpack_from(
        frame.content
    )
    shape = (_AXES + emg_channels, 1 + slices, 2)
    if emg_channels > _MOST_EMG_CHANNELS or len(frame.content) != _FIELDS.size + 2 * np.prod(shape):
        raise Malformed("its length does not match its channels")
    pairs = np.frombuffer(frame.content, "<i2", offset=_FIELDS.size).reshape(shape)
    channels = tuple(ChannelPreview(int(one[0, 0]), int(one[0, 1]) & 0xFFFF, one[1:]) for one in pairs)
    window_start_us = start_s * 1_000_000 + start_us
    return Preview(channels[:_AXES], channels[_AXES:], imu_rows, emg_rows, window_start_us, filled, lead_off)


def is_preview(item: Frame | Noise) -> bool:
    """Whether it is one, whole or damaged."""
    if isinstance(item, Frame):
        return item.version == VERSION and item.kind == Kind.PREVIEW
    return item.sample.startswith(_ENCODED_START) and item.size <= _MOST_BYTES


class Previews:
    """Takes previews out of what a board sends, and asks for them while there is a `viewer`."""

    def __init__(self) -> None:
        self.viewer: Callable[[Preview], None] | None = None
        self._asked_ns: int | None = None

    def command(self, now_ns: int) -> bytes:
        if not self.viewer or (self._asked_ns is not None and now_ns - self._asked_ns < _REPEAT_NS):
            return b""
        self._asked_ns = now_ns
        return COMMAND

    def divert(self, items: Iterable[Frame | Noise]) -> list[Frame | Noise]:
        """Return all that is not a preview."""
        others = []
        for item in items:
            if not is_preview(item):
                others.append(item)
            elif self.viewer and isinstance(item, Frame):
                with suppress(Malformed):  # nobody signed it, so it must not be able to raise an alarm
                    self.viewer(parse_preview(item))
        return others
