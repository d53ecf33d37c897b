"""The envelope shared by the serial line and the recording: COBS, a version and a CRC."""

import zlib
from dataclasses import dataclass
from enum import IntEnum

from cobs import cobs

VERSION = 1
INTERRUPTION = b"[..]"
MAX_FRAME_BYTES = 128 * 1024  # encoded; the largest set-up sends windows of about 128,000 bytes
PREFIX_BYTES = 3  # version, kind, algorithm
FIRST_HOST_KIND = 0x80
_CRC_BYTES = 4
_SAMPLE_BYTES = 1024
_TEXT = bytes(range(0x20, 0x7F)) + b"\t\r\n\x1b"


class Kind(IntEnum):
    HEADER = 1
    WINDOW = 2
    CLOSING = 3
    STATUS = 4
    TIME = 5
    PREVIEW = 6  # never recorded
    NETWORK = 7  # never recorded
    OPENING = 9  # only in a card's log
    CARD_DONE = 10  # these three answer a request to the card, and are never recorded
    CARD_ENTRY = 11
    CARD_PIECE = 12
    STARTING = 14  # never recorded
    # The host's own records. They belong in a recording and are never accepted from the line.
    CLOCK = 0x80
    CHALLENGE = 0x81
    CLOSE_REQUEST = 0x82
    NOISE = 0x83
    MEMBER = 0x84
    TIME_REQUEST = 0x85
    METADATA = 0x86
    LABEL = 0x87
    PULLED = 0x8A
    FETCHED = 0x8B


PORT_NEWS = (Kind.NETWORK, Kind.STARTING)


class Cause(IntEnum):
    STRAY = 0  # boot text, or the rest of an oversized frame
    DAMAGED = 1
    OVERSIZED = 2


@dataclass(frozen=True)
class Frame:
    """A frame whose CRC held, without that CRC. Says nothing about who made it."""

    payload: bytes

    @classmethod
    def unsigned(cls, kind: Kind, body: bytes) -> "Frame":
        return cls(bytes((VERSION, kind, 0)) + body)

    @property
    def version(self) -> int:
        return self.payload[0]

    @property
    def kind(self) -> int:
        return self.payload[1]

    @property
    def content(self) -> bytes:
        """The body, followed by the signature if there is one."""
        return self.payload[PREFIX_BYTES:]

    def encode(self) -> bytes:
        crc = zlib.crc32(self.payload).to_bytes(_CRC_BYTES, "little")
        return b"\0" + bytes(cobs.encode(self.payload + crc)) + b"\0"


@dataclass(frozen=True)
class Noise:
    """Bytes that were not a frame."""

    cause: Cause
    size: int
    sample: bytes  # how they began

    @classmethod
    def of(cls, data: bytes, cause: Cause | None = None) -> "Noise":
        sample = data[:_SAMPLE_BYTES]
        if cause is None:
            mostly_text = len(sample.translate(None, _TEXT)) * 10 <= len(sample)
            cause = Cause.STRAY if mostly_text else Cause.DAMAGED
        return cls(cause, len(data), sample)


class Deframer:
    """Splits bytes into frames and noise, holding at most two frames' bytes between calls.

    A board may break off a frame with INTERRUPTION, send a preview, and then go on with that frame.
    """

    def __init__(self) -> None:
        self._pending = bytearray()
        self._interrupted: bytes | None = None  # the start of a frame, which goes on after the next one
        self._discarding = False

    def feed(self, data: bytes) -> list[Frame | Noise]:
        items: list[Frame | Noise] = []
        *ended, rest = data.split(b"\0")
        for piece in ended:
            items += self._extend(piece)
            if self._pending:
                items += self._end_piece()
            self._discarding = False
        return items + self._extend(rest)

    def flush(self) -> list[Noise]:
        """Give up on an unfinished frame, because the line or the file has ended."""
        unfinished = self._interrupted, bytes(self._pending)
        self._pending.clear()
        self._interrupted, self._discarding = None, False
        return [Noise.of(piece) for piece in unfinished if piece]

    def _end_piece(self) -> list[Frame | Noise]:
        piece, resumed = bytes(self._pending), self._interrupted
        self._pending[:], self._interrupted = resumed or b"", None
        item = _decode(piece)
        if resumed is None and isinstance(item, Noise) and piece.endswith(INTERRUPTION):
            self._interrupted = piece.removesuffix(INTERRUPTION)
            return []
        return [item]

    def _extend(self, piece: bytes) -> list[Frame | Noise]:
        if self._discarding:
            return [Noise.of(piece, Cause.STRAY)] if piece else []
        size = len(self._pending) + len(piece)
        if size <= MAX_FRAME_BYTES:
            self._pending += piece
            return []
        sample = (bytes(self._pending[:_SAMPLE_BYTES]) + piece[:_SAMPLE_BYTES])[:_SAMPLE_BYTES]
        self._pending.clear()
        self._discarding = True
        return [Noise(Cause.OVERSIZED, size, sample)]


def _decode(encoded: bytes) -> Frame | Noise:
    try:
        decoded = cobs.decode(encoded)
    except cobs.DecodeError:
        return Noise.of(encoded)
    payload, crc = decoded[:-_CRC_BYTES], decoded[-_CRC_BYTES:]
    if len(payload) < PREFIX_BYTES or zlib.crc32(payload) != int.from_bytes(crc, "little"):
        return Noise.of(encoded)
    return Frame(payload)
