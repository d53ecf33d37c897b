"""Logs a board's frames to a card, and sends the logs to a host that asks. docs/formats.md has the layouts.

Each frame starts a sector and is padded with zeros, so no write touches a sector of an earlier frame.
The file's length grows only once a whole frame is stored, so a power cut costs at most that frame.
"""

from binascii import hexlify, unhexlify
from hashlib import sha256
from struct import pack, pack_into, unpack, unpack_from

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .link import Clock
    from .sdcard import SdCard
    from .wire import Encoder, Signer

_MAGIC = b"s2s card 1\n"
_FOLDER = "/S2S"
_SECTOR = const(512)
_MOST_SECTORS = const((1 << 22) - 256)  # MicroPython cannot seek past 2 GiB

_VERSION = const(1)
_WINDOW = const(2)
_OPENING = const(9)
_DONE = const(10)
_ENTRY = const(11)
_PIECE = const(12)
_LABEL = b"s2s/1 log\0"
_PIECE_FIELDS = const(11)  # bytes of the prefix, the log's name and the sector's number
_SEQUENCE_AT = const(61)  # in an encoded window: a zero, a COBS code, the prefix, stream id and challenge

_RESEND = const(1)
_LIST = const(2)
_READ = const(3)

_FIRST_MOUNT_MS = const(20_000)  # before sampling, when FAT may have to search a large card for room
_STEP_MS = const(2000)  # less than a window, so that the slowest card costs the stream none
_RETRY_MS = const(10_000)
_ENOENT = const(2)
_EACCES = const(13)  # FAT's answer when there is no room for a folder or a name
_EEXIST = const(17)
_ENODEV = const(19)
_EFBIG = const(27)
_ENOSPC = const(28)


class Card:
    """Never raises for a card's sake: `fault` says what is wrong, and the card is tried again later."""

    def __init__(
        self,
        device: "SdCard",
        file_system: "Callable[[SdCard], Any]",
        encoder: "Encoder",
        signer: "Signer",
        clock: "Clock",
        pause: "Callable[[], None]",
    ) -> None:
        self.fault: str | None = None
        self._device = device
        self._file_system = file_system
        self._clock = clock
        self._encoder = encoder
        self._piece = bytearray(_PIECE_FIELDS + _SECTOR)
        self._sector = memoryview(self._piece)[_PIECE_FIELDS:]
        self._zeros = memoryview(bytes(_SECTOR))
        self._volume: Any = None
        self._log: Any = None
        self._reader: Any = None
        self._sectors = 0  # in the log
        self._failed_ms: int | None = None  # None: try again at once
        self._noted = b""
        self._request = b""
        self._job: Iterator[int] | None = None
        self._sent = 0
        self._serving = False  # since the last frame was appended
        self._opening = self._sign_opening(signer, pause)
        self._guarded(_FIRST_MOUNT_MS, self._open_log, 0)

    def append(self, length: int) -> None:
        """Store the frame that is in the encoder's buffer."""
        if self._log is not None:
            self._guarded(_STEP_MS, self._store, length)
        elif not self._serving and self._retry_is_due():
            self._job = None  # its host has stopped reading
            self._guarded(_STEP_MS, self._open_log, length)
        self._serving = False

    def note(self, status: bytes) -> None:
        """Store a status frame, unless it repeats the last one."""
        if self._log is not None and status != self._noted:
            self._noted = status
            self._guarded(_STEP_MS, self._write, status)

    def ask(self, request: bytes) -> None:
        """A host's request replaces the one before. An empty one only cancels that."""
        self._request, self._sent = request, 0
        self._job = self._answer(request) if request else None

    def serve(self) -> int:
        """Do a short part of the request. Return the length of a frame in the encoder's buffer, or else
        0 if there is more to do, and -1 if not.
        """
        if self._job is None:
            return -1
        self._serving = True
        length = self._guarded(_STEP_MS, self._advance, self._job)
        if length is None or length < 0:
            self._job = None
            cause = self.fault if length is None else None
            return self._frame(_DONE, self._request + pack("<I", self._sent), (cause or "").encode())
        self._sent += length > 0
        return length

    def _sign_opening(self, signer: "Signer", pause: "Callable[[], None]") -> bytes:
        """The frame that only a log has. Without it, a live take could pass for a card's."""
        algorithm = 1 if signer.size == 64 else 2
        digest = sha256(bytes((_VERSION, _OPENING, algorithm)) + self._encoder.stream_id).digest()
        signature = bytearray(signer.size)
        signer.sign(bytearray(_LABEL + digest), signature, pause)
        length = self._frame(_OPENING, self._encoder.stream_id, signature, algorithm)
        return bytes(memoryview(self._encoder.buffer)[:length])

    def _frame(self, kind: int, fields: bytes, rest: "bytes | bytearray", algorithm: int = 0) -> int:
        payload = bytes((_VERSION, kind, algorithm)) + fields + rest
        return self._encoder.unsigned(payload, len(payload))

    # Writing.

    def _guarded(self, duration_ms: int, action: "Callable[[Any], Any]", argument: object) -> "Any":
        """Return None if the card fails."""
        self._device.allow(duration_ms)
        try:
            return action(argument)
        except OSError as error:
            self._fail(self._device.problem or _explain(error.args[0]))
        except MemoryError:
            self._fail("there is no memory left for the card")
        except KeyboardInterrupt:
            self._fail("stopped")  # or closing the file later would count half a frame in
            raise
        return None

    def _fail(self, cause: str) -> None:
        self._failed_ms = self._clock.ticks_ms() if self.fault else None  # one mishap costs one window
        self.fault = "not logging: " + cause
        self._close_files()
        if self._job is not None:  # it held one of those files
            self.ask(self._request)

    def _close_files(self) -> None:
        """Without a write: the card may be another one by now."""
        self._device.detach()
        for file in (self._log, self._reader):
            if file is not None:
                file.close()
        self._volume = self._log = self._reader = None

    def _retry_is_due(self) -> bool:
        """The difference is negative only if the ticks have wrapped."""
        clock, failed_ms = self._clock, self._failed_ms
        return failed_ms is None or not 0 <= clock.ticks_diff(clock.ticks_ms(), failed_ms) < _RETRY_MS

    def _open_volume(self) -> None:
        self._close_files()
        self._device.start()
        self._volume = self._file_system(self._device)

    def _open_log(self, length: int) -> None:
        """Begin this boot's log, or go on with it, and store a frame of this length if there is one."""
        self._open_volume()
        try:
            self._volume.mkdir(_FOLDER)
        except OSError as error:
            if error.args[0] != _EEXIST:
                raise
        self._log = self._volume.open(_path(self._encoder.stream_id[:4]), "ab")
        self._sectors = self._log.tell() // _SECTOR
        if not self._sectors:
            self._write(_MAGIC + self._encoder.header + self._opening)
        if length:
            self._store(length)
        self.fault = None

    def _store(self, length: int) -> None:
        if self._sectors > _MOST_SECTORS:
            raise OSError(_EFBIG)
        self._write(memoryview(self._encoder.buffer)[:length])

    def _write(self, data: "bytes | memoryview") -> None:
        self._log.write(data)
        self._log.write(self._zeros[: -len(data) % _SECTOR])
        self._log.flush()
        self._sectors += (len(data) + _SECTOR - 1) // _SECTOR

    # Reading. Each job yields the length of a frame to send, or 0 to let the stream have its turn.

    def _advance(self, job: "Iterator[int]") -> int:
        for length in job:
            return length
        return -1

    def _answer(self, request: bytes) -> "Iterator[int]":
        operation, name, first, stop = unpack("<B4sII", request)
        if self._volume is None:  # a card that is full can still be read
            self._open_volume()
        elif self._reader is not None:
            self._reader.close()
            self._reader = None
        try:
            if operation == _LIST:
                yield from self._list(first, stop)
                return
            self._reader = self._volume.open(_path(name), "rb")
        except OSError as error:
            if error.args[0] != _ENOENT:
                raise
            return
        sectors = self._reader.seek(0, 2) // _SECTOR
        if operation == _RESEND:
            yield from self._resend(sectors, first, stop)
        elif operation == _READ:
            for number in range(min(first, sectors), min(stop, sectors)):
                self._read(number, self._sector)
                pack_into("<3B4sI", self._piece, 0, _VERSION, _PIECE, 0, name, number)
                yield self._encoder.unsigned(self._piece, len(self._piece))

    def _list(self, first: int, stop: int) -> "Iterator[int]":
        number = 0
        for entry in self._volume.ilistdir(_FOLDER):
            name = _name(entry[0])
            if name and first <= number < stop:
                yield self._frame(_ENTRY, name, pack("<II", number, entry[3]))
            else:
                yield 0
            number += name is not None

    def _resend(self, sectors: int, first: int, stop: int) -> "Iterator[int]":
        low, high = 0, sectors
        while low < high:  # bisect: the windows that start before `low` are all earlier than `first`
            middle = (low + high) // 2
            at, sequence = self._next_window(middle, high)
            if at < high and sequence < first:
                low = at + 1
            else:
                high = middle
            yield 0
        while True:
            at, sequence = self._next_window(low, sectors)
            if at == sectors or sequence >= stop:
                return
            length = self._load(at)
            low = at + max(1, length // _SECTOR)
            yield length

    def _next_window(self, at: int, stop: int) -> "tuple[int, int]":
        """The first of these sectors that starts a window, or `stop`, and that window's sequence number."""
        sector = self._sector
        while at < stop:
            self._read(at, sector)
            if sector[0] == 0 and sector[1] > 2 and sector[3] == _WINDOW:
                code_at = 1
                while code_at < _SEQUENCE_AT + 4 and sector[code_at]:  # each COBS code stands for a zero
                    step, sector[code_at] = sector[code_at], 0
                    code_at += step
                return at, unpack_from("<I", sector, _SEQUENCE_AT)[0]
            at += 1
        return stop, 0

    def _load(self, at: int) -> int:
        """Return the frame's length, or 0 if it is cut or too long for this boot's buffer."""
        buffer = self._encoder.buffer
        for start in range(0, len(buffer), _SECTOR):
            count = self._read(at + start // _SECTOR, memoryview(buffer)[start : start + _SECTOR])
            end = buffer.find(b"\0", max(start, 1), start + count)
            if end >= 0 or not count:
                return end + 1
        return 0

    def _read(self, sector: int, into: memoryview) -> int:
        self._reader.seek(sector * _SECTOR)
        return self._reader.readinto(into)


def _path(name: bytes) -> str:
    return _FOLDER + "/" + hexlify(name).decode().upper() + ".LOG"


def _name(file_name: str) -> "bytes | None":
    try:
        return unhexlify(file_name[:8]) if file_name[8:].upper() == ".LOG" else None
    except ValueError:
        return None


def _explain(number: int) -> str:
    if number == _ENODEV:
        return "the card is not formatted as FAT16 or FAT32"
    if number in (_ENOSPC, _EACCES):
        return "the card is full"
    if number == _EFBIG:
        return "this boot's log has reached 2 GiB: restart the board"
    return f"the card cannot be written (error {number})"
