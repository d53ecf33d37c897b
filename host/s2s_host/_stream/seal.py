"""The running digest of a recording, which the board signs when the take is closed."""

import hashlib
from collections import deque
from dataclasses import dataclass, field

from s2s_host._stream.frames import Frame

_REMEMBERED_REQUESTS = 64


@dataclass
class CloseRequest:
    seal: bytes
    intact: bool  # the records before it have this digest
    # The records after a request are not sealed, so the verifier checks what they brought.
    streams_since: set[bytes] = field(default_factory=set)


class Seal:
    def __init__(self) -> None:
        self._hash = hashlib.sha256(b"s2s/1 seal\0")
        self._requests: deque[CloseRequest] = deque(maxlen=_REMEMBERED_REQUESTS)

    @property
    def requested(self) -> bool:
        return bool(self._requests)

    def digest(self) -> bytes:
        return self._hash.digest()

    def add(self, frame: Frame) -> None:
        self._hash.update(len(frame.payload).to_bytes(4, "little"))
        self._hash.update(frame.payload)

    def request(self, seal: bytes) -> None:
        self._requests.append(CloseRequest(seal, seal == self.digest()))

    def note_stream(self, stream_id: bytes) -> None:
        for request in self._requests:
            if len(request.streams_since) < 2:  # enough to show a stream other than the closing one
                request.streams_since.add(stream_id)

    def find(self, seal: bytes) -> CloseRequest | None:
        return next((request for request in self._requests if request.seal == seal), None)
