"""Both directions of the serial link, neither of which ever blocks."""

from binascii import unhexlify

from micropython import const

from .wire import status_frame

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    class Link(Protocol):
        def read(self) -> int:
            """The next byte from the host, or -1."""

        def write(self, buffer: bytes | bytearray, start: int, stop: int) -> int:
            """Send as much of buffer[start:stop] as goes without waiting, and return how much that was."""

    class Clock(Protocol):
        """MicroPython's `time` module is one."""

        def ticks_ms(self) -> int: ...

        def ticks_us(self) -> int: ...

        def ticks_diff(self, later: int, earlier: int) -> int: ...

        def sleep_ms(self, duration: int) -> None: ...


_CHALLENGE = b"#s2s1 challenge "
_CLOSE = b"#s2s1 close "
_CARD = b"#s2s1 card "
_TIME = b"#s2s1 time "
_PREVIEW = b"#s2s1 preview"
_TIME_BYTES = const(11)
_TOKEN_BYTES = const(4)
_CHALLENGE_BYTES = const(24)
_SEAL_BYTES = const(32)
_CARD_BYTES = const(13)
_LINE_BYTES = const(80)
_READS_PER_POLL = const(256)  # so that a chattering host cannot stop the sampling
_STALL_MS = const(1000)
REPEAT_MS = const(4000)  # of the header, and of a fault
_STARTING = b"\x00\x03\x01\x0e\x03\xab\x9e\x02\x60\x00"  # a whole frame of kind 14, which has no body


class Commands:
    """Reads the host's lines. Anything else is dropped, since unread input would hide a Ctrl-C."""

    def __init__(self, link: "Link", clock: "Clock") -> None:
        self.challenge = bytes(_CHALLENGE_BYTES)  # the latest
        self.seal: bytes | None = None  # of a close request that is not answered yet
        self.token = bytearray(_TOKEN_BYTES)  # of the latest request for the time
        self.heard_us = -1  # when its first byte was read, until it is answered
        self.preview = False  # a request for previews waits to be noted
        self.card: bytes | None = None  # a request to the card that waits to be passed on
        self._link = link
        self._clock = clock
        self._started_us = 0
        self._line = bytearray(_LINE_BYTES)
        self._length = 0

    def poll(self) -> None:
        """Allocates only when a line ends, and not for a request for the time or for previews."""
        link = self._link
        for _ in range(_READS_PER_POLL):
            byte = link.read()
            if byte < 0:
                return
            if byte == 0x23:  # "#" starts a command, whatever came before it
                self._length = 0
                self._started_us = self._clock.ticks_us()
            if byte == 0x0A or byte == 0x0D:
                if self._length == _TIME_BYTES + _TOKEN_BYTES:
                    self._note_request()
                elif self._length == len(_PREVIEW) and self._line.startswith(_PREVIEW):
                    self.preview = True
                else:
                    self._obey(bytes(self._line[: self._length]))
                self._length = 0
            elif self._length < _LINE_BYTES:  # a full buffer is longer than any command
                self._line[self._length] = byte
                self._length += 1

    def _note_request(self) -> None:
        line = self._line
        for at in range(_TIME_BYTES):
            if line[at] != _TIME[at]:
                return
        for at in range(_TOKEN_BYTES):
            self.token[at] = line[_TIME_BYTES + at]
        self.heard_us = self._started_us

    def _obey(self, line: bytes) -> None:
        self.challenge = _argument(line, _CHALLENGE, _CHALLENGE_BYTES) or self.challenge
        self.seal = _argument(line, _CLOSE, _SEAL_BYTES) or self.seal
        self.card = _argument(line, _CARD, _CARD_BYTES) or self.card


def _argument(line: bytes, command: bytes, size: int) -> "bytes | None":
    if len(line) != len(command) + 2 * size or not line.startswith(command):
        return None
    try:
        return unhexlify(line[len(command) :])
    except ValueError:
        return None


class Sender:
    """Sends one frame at a time, in whatever pieces the link takes. Allocates nothing."""

    def __init__(self, link: "Link", clock: "Clock") -> None:
        self.link = link
        self._clock = clock
        self._frame: bytes | bytearray = b""
        self._sent = self._length = 0
        self._moved_ms = 0
        self._stalled = False
        # False also when nobody has read for a while: the board must judge on, so the frame may be cut.
        self.busy = False

    def start(self, frame: "bytes | bytearray", length: int) -> None:
        self._frame = frame
        self._sent = 0
        self._length = length
        self.busy = length > 0 and not self._stalled
        self._moved_ms = self._clock.ticks_ms()

    def finished(self) -> bool:
        """Whether the last frame went out whole, which a stalled one may yet do."""
        return self._sent == self._length

    def midway(self) -> bool:
        """Whether a part of a frame has gone out, and the rest has not."""
        return 0 < self._sent < self._length

    def push(self) -> bool:
        """Return whether the link took anything."""
        if self._sent == self._length:
            return False
        count = self.link.write(self._frame, self._sent, self._length)
        if count:
            self._sent += count
            self._moved_ms = self._clock.ticks_ms()
            self._stalled = False
        elif self._clock.ticks_diff(self._clock.ticks_ms(), self._moved_ms) >= _STALL_MS:
            self._stalled = True
        self.busy = self._sent < self._length and not self._stalled
        return count > 0


def say_starting(link: "Link") -> None:
    """Call it between the slow steps of starting, since a host may open the port at any of them."""
    link.write(_STARTING, 0, len(_STARTING))


def report(text: str, clock: "Clock", link: "Link", meanwhile: "Callable[[], None]") -> None:
    """For a board that cannot stream, as for want of a key: say why, and wait until that is due again."""
    frame = status_frame(text)
    commands, sender = Commands(link, clock), Sender(link, clock)
    sender.start(frame, len(frame))
    started_ms = clock.ticks_ms()
    while clock.ticks_diff(clock.ticks_ms(), started_ms) < REPEAT_MS:
        commands.poll()
        sender.push()
        meanwhile()
        clock.sleep_ms(10)
