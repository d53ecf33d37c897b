"""What a host and a board say to each other about the board's card."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

from s2s_host._core.provenance import Header
from s2s_host._stream.frames import Frame, Kind
from s2s_host._stream.messages import Malformed, printable

LOG_VERSION = 1
LOG_MAGIC = b"s2s card 1\n"
PULL_IT_FIRST = "is a card's log: make a recording of it with `s2s-host pull`"
SECTOR_BYTES = 512
NAME_BYTES = 4  # a log is named by the start of its stream's id
TO_THE_END = 2**29  # further than any window, log or sector, and still a small integer on a board
ANSWERS = (Kind.CARD_DONE, Kind.CARD_ENTRY, Kind.CARD_PIECE)

FETCHED = Frame.unsigned(Kind.FETCHED, b"")  # recorded just before a window that came from the card

_REQUEST = struct.Struct("<B4sII")
_DONE = struct.Struct("<13sI")
_ENTRY = struct.Struct("<4sII")
_PIECE = struct.Struct("<4sI512s")
_PULLED = struct.Struct("<4sQ")


class Operation(IntEnum):
    RESEND = 1  # windows, by sequence number
    LIST = 2  # logs, by their place in the folder
    READ = 3  # sectors of one log


@dataclass(frozen=True)
class Request:
    operation: Operation
    name: bytes
    first: int
    stop: int

    def packed(self) -> bytes:
        return _REQUEST.pack(self.operation, self.name, self.first, self.stop)

    def command(self) -> bytes:
        return b"#s2s1 card %s\n" % self.packed().hex().encode()


@dataclass(frozen=True)
class Done:
    """The board's last word on a request. Like every answer it is unsigned."""

    request: bytes
    sent: int  # frames
    fault: str  # empty unless the card failed

    @property
    def cause(self) -> str:
        return self.fault.removeprefix("not logging: ") or "the board does not send it"

    @classmethod
    def parse(cls, frame: Frame) -> Self:
        request, sent = _unpack(_DONE, frame.content[: _DONE.size])
        return cls(request, sent, printable(frame.content[_DONE.size :]))


@dataclass(frozen=True)
class Log:
    """One boot's file on a card."""

    name: bytes
    size: int

    @property
    def sectors(self) -> int:
        return -(-self.size // SECTOR_BYTES)

    def __str__(self) -> str:
        return f"{self.name.hex().upper()}.LOG"

    def record(self) -> Frame:
        """What a recording made from it starts with."""
        return Frame.unsigned(Kind.PULLED, _PULLED.pack(self.name, self.size))


def has_card(header: Header) -> bool:
    """Whether the board was flashed for a card. The slot may still be empty."""
    return header.fields.get("card") == LOG_VERSION


def parse_entry(frame: Frame) -> tuple[int, Log]:
    name, number, size = _unpack(_ENTRY, frame.content)
    return number, Log(name, size)


def parse_piece(frame: Frame) -> tuple[bytes, int, bytes]:
    """The log's name, the sector's number and its bytes."""
    return _unpack(_PIECE, frame.content)


def _unpack(layout: struct.Struct, data: bytes) -> tuple[Any, ...]:
    try:
        return layout.unpack(data)
    except struct.error:
        raise Malformed("it is not as long as that answer of a card is") from None
