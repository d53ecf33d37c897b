"""The record that makes a recording one of several, taken together on one timeline."""

import hashlib
import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from s2s_host._stream.frames import Frame, Kind
from s2s_host._stream.messages import TAKE_ID_BYTES, HostTime, Malformed

SHARED_ID_BYTES = 16
MOST_BOARDS = 255
_PORT_BYTES = 200
_FIELDS = struct.Struct("<16sBBqq")


@dataclass(frozen=True)
class Member:
    shared_id: bytes
    number: int  # from 1
    boards: int
    began: HostTime  # the same in every member: the zero of their timeline
    port: str

    def record(self) -> Frame:
        began, port = self.began, self.port.encode(errors="replace")[:_PORT_BYTES]
        fields = _FIELDS.pack(self.shared_id, self.number, self.boards, began.utc_ns, began.monotonic_ns)
        return Frame.unsigned(Kind.MEMBER, fields + port)

    @classmethod
    def parse(cls, frame: Frame) -> Self:
        with suppress(struct.error):
            shared_id, number, boards, utc_ns, monotonic_ns = _FIELDS.unpack_from(frame.content)
            port = frame.content[_FIELDS.size :][:_PORT_BYTES].decode(errors="replace")
            if 1 <= number <= boards:
                return cls(shared_id, number, boards, HostTime(utc_ns, monotonic_ns), port)
        raise Malformed("it does not name one of a take's boards")


def take_id(record: Frame) -> bytes:
    """What a member's challenges start with, so that every window signs its membership."""
    return hashlib.sha256(record.payload).digest()[:TAKE_ID_BYTES]
