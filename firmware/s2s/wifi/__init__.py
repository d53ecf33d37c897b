"""The link of a board on Wi-Fi. It serves one host at a time, over the network or else on the console."""

import os
from hashlib import sha256
from struct import pack

from micropython import const

from ..cobs import Stuffer
from ..crypto.hmac import HmacSha256
from .connection import Connection

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Protocol

    from ..link import Clock, Link
    from .connection import Socket

    class Network(Protocol):
        state: int  # as the network frame gives it
        address: str  # "HOST:PORT", or empty until the network is joined

        def accept(self) -> Socket | None:
            """Stay on the network, and return a new connection if one waits."""


_VERSION = const(1)
_NETWORK = const(7)
_HELLO = b"hello "
_HOST_ID_END = const(6 + 16)  # in a hello
_CHALLENGE = b"#s2s1 challenge"
_CLOSE = b"#s2s1 close"
_WHERE = b"#s2s1 network"  # asked by `flash`, which has then finished with the console
_NONCE_BYTES = const(16)
# lwIP has five TCP connections in all: the host, these callers, and two that wait to be accepted.
_MOST_CALLERS = const(2)
_ACCEPT_MS = const(100)  # between two, which bounds the work that strangers can cause
_HELLO_MS = const(3000)
_HOST_MS = const(10_000)  # a host speaks every second
_CONSOLE_MS = const(12_000)  # a take on the console is challenged every 10 s
_CONSOLE_READS = const(128)


def _network_frame(network: "Network", serving: bool) -> bytes:
    payload = bytes((_VERSION, _NETWORK, 0, network.state, serving)) + network.address.encode()
    stuffer = Stuffer(len(payload))
    stuffer.begin()
    stuffer.add(payload, 0, len(payload))
    length = stuffer.end()
    return bytes(stuffer.buffer[:length])


class WifiLink:
    """Whoever began a take keeps the board until it ends or falls silent. `read` does the housekeeping."""

    def __init__(self, console: "Link", network: "Network", key: bytes, clock: "Clock") -> None:
        self._console = console
        self._network = network
        self._key = HmacSha256(key)
        self._clock = clock
        self._callers: list[Connection] = []  # not yet authenticated, oldest first
        self._calls = 0
        self._tended_ms = clock.ticks_ms()
        self._host: Connection | None = None
        self._host_id = b""
        self._command = b""  # the host's latest, of which `_at` bytes have been read
        self._at = 0
        self._switched = False  # frames have a new reader, who must not get the tail of one
        self._typed = bytearray(len(_CHALLENGE))  # how the console's current line began
        self._typed_count = 0
        self._challenged_ms: int | None = None  # while a take runs on the console
        self._notice = b""  # what is left to send of a network frame
        self._notice_due = False

    def read(self) -> int:
        if self._at == len(self._command):
            self._tend()
            if self._host is None:
                return self._read_console()
            self._read_host(self._host)
            if self._at == len(self._command):
                return -1
        self._at += 1
        return self._command[self._at - 1]

    def write(self, buffer: "bytes | bytearray", start: int, stop: int) -> int:
        if self._switched:
            if buffer[start]:  # a frame starts with a zero
                return stop - start
            self._switched = False
        if self._host:
            return self._host.write(buffer, start, stop)
        if start == 0:
            self._notify()
        return 0 if self._notice and start == 0 else self._console.write(buffer, start, stop)

    def _tend(self) -> None:
        clock = self._clock
        now_ms = clock.ticks_ms()
        if 0 <= clock.ticks_diff(now_ms, self._tended_ms) < _ACCEPT_MS:
            return
        self._tended_ms = now_ms
        if self._challenged_ms is not None and clock.ticks_diff(now_ms, self._challenged_ms) > _CONSOLE_MS:
            self._challenged_ms = None
        if self._callers:
            self._hear_callers()
        if socket := self._network.accept():
            if len(self._callers) == _MOST_CALLERS:
                self._callers.pop(0).close()
            self._calls += 1  # with the clock, it keeps nonces apart even if the chip's randomness is poor
            seed = os.urandom(_NONCE_BYTES) + pack("<Ii", self._calls, clock.ticks_us())
            self._callers.append(Connection(socket, self._key, sha256(seed).digest()[:_NONCE_BYTES], clock))

    def _hear_callers(self) -> None:
        for caller in self._callers[:]:
            hello = caller.line(_HELLO_MS)
            if hello is not None:
                self._admit(caller, hello)
            if caller is self._host or not caller.open:
                self._callers.remove(caller)

    def _admit(self, caller: Connection, hello: bytes) -> None:
        """A host that calls again replaces its own old connection, which may be half open."""
        host_id = hello[:_HOST_ID_END]
        if not hello.startswith(_HELLO):
            caller.close()
        elif self._challenged_ms is not None or (self._host and host_id != self._host_id):
            caller.answer(hello, b"busy")
            caller.close()
        else:
            if self._host:
                self._host.close()
            caller.answer(hello, b"welcome")
            self._host, self._host_id, self._switched = caller, host_id, True

    def _read_host(self, host: Connection) -> None:
        for _ in range(_CONSOLE_READS):  # dropped, since unread input would hide a Ctrl-C
            if self._read_console() < 0:
                break
        self._notify()
        if line := host.line(_HOST_MS):
            self._command, self._at = line + b"\n", 0
        elif not host.open:
            self._host, self._switched = None, True

    def _read_console(self) -> int:
        byte = self._console.read()
        if byte == 0x23:
            self._typed_count = 0
        if byte == 0x0A:
            self._note_line()
            self._typed_count = 0
        elif byte >= 0 and self._typed_count < len(self._typed):
            self._typed[self._typed_count] = byte
            self._typed_count += 1
        return byte

    def _note_line(self) -> None:
        line = bytes(self._typed[: self._typed_count])
        if line in (_CHALLENGE, _WHERE):
            self._notice_due = True
        if line == _CHALLENGE and self._host is None:
            self._challenged_ms = self._clock.ticks_ms()
        elif line.startswith(_CLOSE) or line == _WHERE:
            self._challenged_ms = None

    def _notify(self) -> None:
        """Tell the console where the board is, but only when asked: a write that nobody reads can wait."""
        if self._notice_due and not self._notice:
            self._notice_due = False
            self._notice = _network_frame(self._network, self._host is not None)
        if self._notice:
            count = self._console.write(self._notice, 0, len(self._notice))
            if count:
                self._notice = self._notice[count:]
