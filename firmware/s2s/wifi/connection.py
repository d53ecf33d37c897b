"""One computer's TCP connection, which passes on only the lines that carry the link key's tag.

docs/formats.md gives the exchange. Nothing here waits.
"""

from binascii import hexlify
from struct import pack

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Protocol

    from ..crypto.hmac import HmacSha256
    from ..link import Clock

    class Socket(Protocol):
        """MicroPython's non-blocking socket, whose calls return None where they would have to wait."""

        def readinto(self, buffer: bytearray) -> int | None: ...

        def write(self, buffer: bytes | bytearray, start: int, count: int) -> int | None: ...

        def close(self) -> None: ...


_TAG_DIGITS = const(32)
_KEY_ID_BYTES = const(8)
_LINE_BYTES = const(_TAG_DIGITS + 1 + 80 + 1)
_RECEIVED = b"received "
_COUNT_MASK = const(0xFFFFFF)
# When lwIP's 8000-byte heap is full, a write on rp2 waits for up to 10 s, even on a non-blocking socket
# (`lwip_tcp_send` in extmod/modlwip.c). So little may be in flight that a dead connection, which lwIP holds
# for 10 s more, and its successor both fit: 2 x 4 x (720 B + 90 B of headers) = 6480 B.
PIECE_BYTES = const(720)
PIECES_IN_FLIGHT = const(4)


def _same(ours: bytes, theirs: bytes) -> bool:
    """Takes as long wherever two tags differ."""
    difference = 0
    for at in range(_TAG_DIGITS):
        difference |= ours[at] ^ theirs[at]
    return difference == 0


class Connection:
    """Greets at once. Any error or false line closes it, and then its calls do nothing."""

    def __init__(self, socket: "Socket", key: "HmacSha256", nonce: bytes, clock: "Clock") -> None:
        self.open = True
        self._socket = socket
        self._key = key
        self._nonce = nonce
        self._clock = clock
        self._heard_ms = clock.ticks_ms()
        self._chunk = bytearray(_LINE_BYTES)
        self._unread = b""
        self._lines = 0  # taken so far. The next line's tag covers this count, so none can come twice
        self._sent = 0
        self._in_flight: list[int] = []  # `_sent` after each piece that the host has not confirmed
        self._say(b"#s2s1 link " + hexlify(key.identity[:_KEY_ID_BYTES]) + b" " + hexlify(nonce))

    def line(self, patience_ms: int) -> "bytes | None":
        """The next authentic line, if one has come. Closes if none has for `patience_ms`."""
        line = self._next_line()
        if line is None:
            if self._clock.ticks_diff(self._clock.ticks_ms(), self._heard_ms) > patience_ms:
                self.close()
            return None
        text = line[_TAG_DIGITS + 1 :]
        if not text or not _same(self._tag(b"s2s/1 command\0", pack("<I", self._lines) + text), line):
            self.close()
            return None
        self._lines += 1
        self._heard_ms = self._clock.ticks_ms()
        if text.startswith(_RECEIVED):
            self._confirm(text[len(_RECEIVED) :])
            return None
        return text

    def answer(self, hello: bytes, word: bytes) -> None:
        """The tag covers the host's own nonce, which is in `hello`, and so shows that we hold the key."""
        self._say(b"#s2s1 " + word + b" " + self._tag(b"s2s/1 answer\0", hello + b" " + word))

    def write(self, buffer: "bytes | bytearray", start: int, stop: int) -> int:
        if len(self._in_flight) == PIECES_IN_FLIGHT:
            return 0
        count = self._send(buffer, start, min(stop - start, PIECE_BYTES))
        if count:
            self._sent = (self._sent + count) & _COUNT_MASK
            self._in_flight.append(self._sent)
        return count

    def close(self) -> None:
        if self.open:
            self.open = False
            try:
                self._socket.close()
            except OSError:
                pass

    def _next_line(self) -> "bytes | None":
        """Allocates only when bytes have come."""
        if not self.open:
            return None
        if b"\n" not in self._unread:
            try:
                count = self._socket.readinto(self._chunk)
            except OSError:
                count = 0
            if count is None:
                return None
            self._unread += bytes(self._chunk[:count])
            if not count:
                self.close()
        end = self._unread.find(b"\n", 0, _LINE_BYTES)
        if end < 0:
            if len(self._unread) >= _LINE_BYTES:
                self.close()
            return None
        line, self._unread = self._unread[:end], self._unread[end + 1 :]
        return line

    def _confirm(self, digits: bytes) -> None:
        try:
            received = int(digits.decode())
        except ValueError:
            self.close()
            return
        while self._in_flight and (received - self._in_flight[0]) & _COUNT_MASK <= _COUNT_MASK // 2:
            self._in_flight.pop(0)

    def _tag(self, label: bytes, text: bytes) -> bytes:
        tag = bytearray(self._key.size)
        self._key.sign(label + self._nonce + text, tag)
        return hexlify(bytes(tag))[:_TAG_DIGITS]

    def _say(self, line: bytes) -> None:
        if self._send(line + b"\n", 0, len(line) + 1) <= len(line):
            self.close()

    def _send(self, buffer: "bytes | bytearray", start: int, count: int) -> int:
        try:
            return (self._socket.write(buffer, start, count) or 0) if self.open else 0
        except OSError:
            self.close()
            return 0
