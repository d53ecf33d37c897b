"""The frames a board sends. docs/formats.md gives their layout."""

import sys
from hashlib import sha256
from struct import pack_into

from micropython import const

from .cobs import Stuffer

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .crypto.ed25519 import Ed25519
    from .crypto.hmac import HmacSha256
    from .window import Setup, Verdict, Window

    Signer = Ed25519 | HmacSha256

_VERSION = const(1)
_HEADER = const(1)
_WINDOW = const(2)
_CLOSING = const(3)
_STATUS = const(4)
_TIME = const(5)
_LABELS = (b"s2s/1 header\0", b"s2s/1 window\0", b"s2s/1 closing\0")
_ED25519 = const(1)
_HMAC_SHA256 = const(2)

_WINDOW_FIELDS = "<4IiIIi3I6B"
_FIELD_BYTES = const(50)
_DIGEST_BYTES = const(32)
_STATUS_BYTES = const(200)
_SMALL_BYTES = const(256)  # not worth a view or a pause
# All of a window but its samples: prefix, ids, fields, up to 255 laws and measurements, the
# trailer and the signature.
_WINDOW_EXTRA_BYTES = const(3 + 56 + _FIELD_BYTES + 255 * 5 + 8 + 64)
# Hashed and encoded between two pauses: under 4 ms on rp2, and far less where the EMG timer waits.
_SLICE_BYTES = 3072 if sys.platform == "rp2" else 512


def status_frame(text: str) -> bytes:
    """Plain words for the user. Unsigned, so that a board can say that it has no key."""
    payload = bytes((_VERSION, _STATUS, 0)) + text.encode()[:_STATUS_BYTES]
    stuffer = Stuffer(len(payload))
    stuffer.begin()
    stuffer.add(memoryview(payload), 0, len(payload))
    length = stuffer.end()
    return bytes(stuffer.buffer[:length])


class Encoder:
    """Signs and encodes one boot's frames. A window or closing frame stays in `buffer` until the next.

    Each frame allocates only what the built-in SHA-256 needs: its state, its digest and a view per slice.
    """

    def __init__(
        self,
        setup: "Setup",
        signer: "Signer",
        description: bytes,
        pause: "Callable[[], None]",
        buffer: bytearray | None = None,
    ) -> None:
        self._signer = signer
        self.pause = pause
        self._imu_items = 6 * setup.imu_samples
        self._emg_channels = setup.emg_channels
        self._emg_capacity = setup.emg_capacity
        self._trailer_names = setup.trailer
        self._trailer = bytearray(4)
        samples = self._imu_items + setup.emg_channels * setup.emg_capacity
        self._stuffer = Stuffer(_WINDOW_EXTRA_BYTES + max(2 * samples, len(description)), buffer)
        self.buffer = self._stuffer.buffer
        self._prefix = bytearray((_VERSION, 0, _ED25519 if signer.size == 64 else _HMAC_SHA256))
        self._fields = bytearray(_FIELD_BYTES)
        self._signature = bytearray(signer.size)
        self._messages = [bytearray(label + bytes(_DIGEST_BYTES)) for label in _LABELS]

        # Signed once, which keeps it byte-identical and makes repeating it free.
        self._begin(_HEADER)
        self._add(signer.identity, _DIGEST_BYTES)
        self._add(description, len(description))
        length = self._end()
        self.header = bytes(memoryview(self.buffer)[:length])
        self.stream_id = bytes(self._messages[0][-_DIGEST_BYTES:])

    def window(self, sequence: int, challenge: bytes, window: "Window", verdict: "Verdict") -> int:
        """Return the frame's length."""
        laws, measurements = len(verdict.outcomes), len(verdict.measurements)
        if not 0 <= window.emg_count <= self._emg_capacity:
            raise ValueError("a window claims more EMG rows than it can hold")
        pack_into(
            _WINDOW_FIELDS, self._fields, 0,
            sequence, window.start_s, window.start_us, window.imu_rate_mhz,
            window.temperature_cdeg, window.imu_lost,
            window.emg_count, window.emg_offset_us, window.emg_lost, window.emg_late, window.clock_steps,
            verdict.tier, verdict.score, verdict.domain, verdict.memory, laws, measurements,
        )  # fmt: skip
        self._begin(_WINDOW)
        self._add(self.stream_id, _DIGEST_BYTES)
        self._add(challenge, len(challenge))
        self._add(self._fields, _FIELD_BYTES)
        self._add(verdict.outcomes, laws)
        self._add(verdict.measurements, measurements, 4)
        self._add(window.imu, self._imu_items, 2)
        self._add(window.emg, window.emg_count * self._emg_channels, 2)
        for name in self._trailer_names:
            pack_into("<I", self._trailer, 0, getattr(window, name))
            self._add(self._trailer, 4)
        return self._end()

    def closing(self, challenge: bytes, seal: bytes, first: int, last: int) -> int:
        """Return the frame's length."""
        pack_into("<ii", self._fields, 0, first, last)
        self._begin(_CLOSING)
        self._add(self.stream_id, _DIGEST_BYTES)
        self._add(challenge, len(challenge))
        self._add(seal, len(seal))
        self._add(self._fields, 8)
        return self._end()

    def time(self, token: bytearray, seconds: int, heard_us: int, now_us: int) -> int:
        """Return the frame's length. Unsigned, so that it is short and leaves at once. Allocates nothing."""
        stuffer, fields = self._stuffer, self._fields
        pack_into("<3B3i", fields, 0, _VERSION, _TIME, 0, seconds, heard_us, now_us)
        stuffer.begin()
        stuffer.add(fields, 0, 15)
        stuffer.add(token, 0, 4)
        stuffer.add(self.stream_id, 0, 4)
        return stuffer.end()

    def unsigned(self, payload: "bytes | bytearray", size: int) -> int:
        """Return the length of the frame that carries `size` bytes, prefix and all. Allocates nothing."""
        self._stuffer.begin()
        self._stuffer.add(payload, 0, size)
        return self._stuffer.end()

    def _begin(self, kind: int) -> None:
        self._hash = sha256()
        self._stuffer.begin()
        self._prefix[1] = kind
        self._add(self._prefix, 3)

    def _add(self, source: "Any", items: int, item_bytes: int = 1) -> None:
        """Arrays go out as they lie in memory: every supported chip is little-endian."""
        if items == len(source) and items * item_bytes <= _SMALL_BYTES:
            self._hash.update(source)
            self._stuffer.add(source, 0, items * item_bytes)
            return
        view = memoryview(source)
        start = 0
        while start < items:
            stop = min(start + _SLICE_BYTES // item_bytes, items)
            self._hash.update(view[start:stop])
            self._stuffer.add(view, start * item_bytes, stop * item_bytes)
            self.pause()
            start = stop

    def _end(self) -> int:
        message = self._messages[self._prefix[1] - 1]
        message[-_DIGEST_BYTES:] = self._hash.digest()
        self._signer.sign(message, self._signature, self.pause)
        self._stuffer.add(memoryview(self._signature), 0, len(self._signature))
        return self._stuffer.end()
