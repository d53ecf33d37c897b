"""Turns a card's logs into recordings, from the mounted card or through its board. It only reads the card."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Protocol

from s2s_host._core.provenance import Header
from s2s_host._stream import card, messages
from s2s_host._stream.card import LOG_MAGIC, SECTOR_BYTES, Done, Log, Operation, Request
from s2s_host._stream.frames import FIRST_HOST_KIND, VERSION, Cause, Deframer, Frame, Kind, Noise
from s2s_host._stream.listen import IDLE_S, HostClock
from s2s_host._stream.messages import Malformed
from s2s_host._stream.port import Port, PortError
from s2s_host._stream.recording import MAGIC, RecordingError, RecordingWriter

_FOLDER = "S2S"
_LOG_NAME = re.compile(r"([0-9a-f]{8})\.log", re.IGNORECASE)
_ANY_VERSION = re.compile(rb"s2s card (\d+)\n")
_HEAD_BYTES = 8 * SECTOR_BYTES  # a log begins with a header, which is far shorter
_BATCH = 256  # sectors or names in one request
_PATIENCE_S = 5.0  # for the next frame of an answer
_MOST_TRIES = 5  # in a row that bring nothing


class UnreadableLog(ValueError):
    """One log cannot be used, though others may. The message is meant for the user."""


class Source(Protocol):
    def logs(self) -> list[Log]: ...

    def read(self, log: Log) -> Iterator[bytes]:
        """Its first `size` bytes, a sector at a time."""


class MountedCard:
    """`path` is the card, its S2S folder, a copy of either, or one log."""

    def __init__(self, path: Path) -> None:
        try:
            inside = list(path.iterdir()) if path.is_dir() else [path]
            for folder in [one for one in inside if one.name.upper() == _FOLDER and one.is_dir()]:
                inside += folder.iterdir()
            named = [(_log_name(one), one) for one in sorted(inside) if one.is_file()]
            self._paths = {Log(name, one.stat().st_size): one for name, one in named if name}
        except OSError as error:
            raise RecordingError(f"cannot read {path}: {error.strerror}") from None

    def logs(self) -> list[Log]:
        return list(self._paths)

    def read(self, log: Log) -> Iterator[bytes]:
        try:
            with self._paths[log].open("rb") as file:
                left = log.size
                while piece := file.read(min(left, SECTOR_BYTES)):
                    left -= len(piece)
                    yield piece
        except OSError as error:
            raise UnreadableLog(f"it cannot be read: {error.strerror}") from None


def _log_name(path: Path) -> bytes | None:
    """From the file's name, or from its first header if someone has renamed it. None for any other file."""
    if match := _LOG_NAME.fullmatch(path.name):
        return bytes.fromhex(match[1])
    with suppress(OSError, UnreadableLog, Malformed), path.open("rb") as file:
        for frame in _records(iter([file.read(_HEAD_BYTES)])):
            if frame.kind == Kind.HEADER:
                return _header(frame).stream_id[: card.NAME_BYTES]
    return None


class CardInBoard:
    """Reads through an open port, while the board goes on logging. Raises PortError if it cannot."""

    def __init__(self, port: Port, clock: HostClock) -> None:
        self._port = port
        self._clock = clock
        self._deframer = Deframer()
        self._board_says = ""

    def logs(self) -> list[Log]:
        found: dict[int, Log] = {}
        for start in count(0, _BATCH):
            for _ in range(_MOST_TRIES):
                frames, done = self._exchange(Request(Operation.LIST, bytes(4), start, start + _BATCH))
                with suppress(Malformed):
                    found |= dict(card.parse_entry(one) for one in frames if one.kind == Kind.CARD_ENTRY)
                if done and done.fault:
                    raise PortError(f"the board cannot read its card: {done.cause}")
                if done and done.sent <= _BATCH and all(start + n in found for n in range(done.sent)):
                    break
            else:
                raise self._no_answer()
            if done.sent < _BATCH:
                break
        return list(found.values())

    def read(self, log: Log) -> Iterator[bytes]:
        sectors, at, tries = log.size // SECTOR_BYTES, 0, 0
        found: dict[int, bytes] = {}
        while at < sectors:
            stop = min(found, default=min(at + _BATCH, sectors))
            frames, done = self._exchange(Request(Operation.READ, log.name, at, stop))
            for frame in frames:
                with suppress(Malformed):
                    name, number, data = card.parse_piece(frame)
                    if name == log.name and at <= number < stop:
                        found[number] = data
            tries = 0 if at in found else tries + 1
            if tries == _MOST_TRIES:
                raise UnreadableLog(done.cause) if done else self._no_answer()
            while at in found:
                yield found.pop(at)
                at += 1

    def _exchange(self, request: Request) -> tuple[list[Frame], Done | None]:
        """The answer's frames, and its end unless that never came."""
        self._port.write(request.command())
        frames: list[Frame] = []
        heard_s = self._clock.seconds()
        while self._clock.seconds() - heard_s < _PATIENCE_S and len(frames) < 4 * _BATCH:
            data = self._port.read()
            for item in self._deframer.feed(data):
                if not isinstance(item, Frame) or item.version != VERSION:
                    continue
                with suppress(Malformed):
                    if item.kind == Kind.CARD_DONE and (done := Done.parse(item)).request == request.packed():
                        return frames, done
                    self._overhear(item)
                if item.kind in card.ANSWERS:
                    frames.append(item)
                    heard_s = self._clock.seconds()
            if not data:
                self._clock.sleep(IDLE_S)
        return frames, None

    def _overhear(self, frame: Frame) -> None:
        if frame.kind == Kind.STATUS:
            self._board_says = f" (it says: {messages.parse_status(frame)})"
        elif frame.kind == Kind.HEADER and not card.has_card(_header(frame)):
            raise PortError(f"the board on {self._port.name} has no card set up: flash it with --card")

    def _no_answer(self) -> PortError:
        return PortError(
            f"the board on {self._port.name} does not answer{self._board_says}: "
            "is it the right port, and is the firmware running?"
        )


def _header(frame: Frame) -> Header:
    return messages.parse_header(messages.split_signed(frame))


@dataclass(frozen=True)
class Pulled:
    path: Path
    new: bool  # False if an earlier pull made it
    earlier: tuple[Path, ...] = ()  # pulls of the same log, from when it was shorter


def pull_log(log: Log, sectors: Iterator[bytes], folder: Path) -> Pulled | None:
    """None if the log holds no window. The recording gets its name only once it is whole."""
    earlier = tuple(sorted(folder.glob(f"boot-*-{log.name.hex()}*.s2s")))
    if same := _pulled_before(log, earlier):
        return Pulled(same, new=False)
    boot_count, has_window = None, False
    try:
        with tempfile.TemporaryDirectory(prefix=".pulling-", dir=folder) as scratch:
            with RecordingWriter(Path(scratch, "log")) as writer:
                writer.append(log.record())
                for frame in _records(sectors):
                    writer.append(frame)
                    has_window |= frame.kind in (Kind.WINDOW, Kind.NOISE)
                    if frame.kind == Kind.HEADER and boot_count is None:
                        with suppress(Malformed):
                            boot_count = _header(frame).boot_count
            if not has_window:
                return None
            path = _reserve(folder, f"boot-{boot_count or 0:05}-{log.name.hex()}")
            os.replace(writer.path, path)
    except OSError as error:
        raise RecordingError(f"cannot write in {folder}: {error.strerror}") from None
    return Pulled(path, new=True, earlier=earlier)


def _records(pieces: Iterator[bytes]) -> Iterator[Frame]:
    head = next(pieces, b"")
    if not LOG_MAGIC.startswith(head[: len(LOG_MAGIC)]):
        if match := _ANY_VERSION.match(head):
            raise UnreadableLog(f"it has log format {int(match[1])}, and this s2s-host reads only 1")
        raise UnreadableLog("it is not a board's log")
    deframer = Deframer()
    for piece in chain([head[len(LOG_MAGIC) :]], pieces):
        yield from map(_as_record, deframer.feed(piece))
    yield from map(_as_record, deframer.flush())


def _as_record(item: Frame | Noise) -> Frame:
    if isinstance(item, Frame) and item.kind >= FIRST_HOST_KIND:
        item = Noise.of(item.encode()[1:-1], Cause.STRAY)
    return item if isinstance(item, Frame) else messages.noise_record(item)


def _pulled_before(log: Log, paths: tuple[Path, ...]) -> Path | None:
    start = MAGIC + log.record().encode()
    for path in paths:
        with suppress(OSError), path.open("rb") as file:
            if file.read(len(start)) == start:
                return path
    return None


def _reserve(folder: Path, stem: str) -> Path:
    """Create an empty file under a name that nothing has."""
    number = 1
    while True:
        path = folder / (f"{stem}_{number}.s2s" if number > 1 else f"{stem}.s2s")
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            return path
        number += 1
