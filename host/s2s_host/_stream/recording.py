"""The recording file: one line that names the format, then frames, only ever appended."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from s2s_host._stream.card import LOG_MAGIC, PULL_IT_FIRST
from s2s_host._stream.events import Event
from s2s_host._stream.frames import VERSION, Deframer, Frame, Kind, Noise
from s2s_host._stream.messages import Member
from s2s_host._stream.verifier import Verifier

MAGIC = b"s2s recording 1\n"
_ANY_VERSION = re.compile(rb"s2s recording (\d+)")
_READ_BYTES = 64 * 1024
_HEAD_BYTES = 512  # more than the first line and a member record


class RecordingError(ValueError):
    """A recording cannot be created, written or read. The message is meant for the user."""


class RecordingWriter:
    """Each record reaches the operating system before `append` returns, so a kill loses nothing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._cause: str | None = None  # of the first failed write
        try:
            self._file = open(path, "xb", buffering=0)  # noqa: SIM115
        except FileExistsError:
            raise RecordingError(f"{path} already exists, and a recording is never overwritten") from None
        except OSError as error:
            raise RecordingError(f"cannot create {path}: {error.strerror}") from None
        try:
            self._write(MAGIC)
        except RecordingError:
            self._file.close()
            with suppress(OSError):
                path.unlink()  # it holds nothing, and would block the next try
            raise RecordingError(f"cannot create {path}: {self._cause}") from None

    def append(self, frame: Frame) -> None:
        self._write(frame.encode())

    def sync(self) -> None:
        """Ask for the data to be put on the disk, against a power cut."""
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems cannot
                raise self._fail(error) from None

    def close(self) -> None:
        if self._file.closed:
            return
        with self._file:
            if self._cause is None:
                self.sync()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write(self, data: bytes) -> None:
        if self._cause:  # space may have come free, but the file must stay a prefix of the take
            raise self._failure()
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise self._fail(error) from None

    def _fail(self, error: OSError) -> RecordingError:
        self._cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror or str(error)
        return self._failure()

    def _failure(self) -> RecordingError:
        return RecordingError(f"cannot write {self.path}: {self._cause}. What it already holds is intact")


def read_records(path: Path) -> Iterator[Frame | Noise]:
    """Every record in order, with `Noise` where the file is damaged or cut."""
    deframer = Deframer()
    try:
        with path.open("rb") as file:
            _check_magic(path, file.readline(len(MAGIC) + 8))
            while chunk := file.read(_READ_BYTES):
                yield from deframer.feed(chunk)
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {error.strerror}") from None
    yield from deframer.flush()


def read_member(path: Path) -> Member | None:
    """What the head of a file claims, unverified. None unless it is one of several recordings."""
    with suppress(OSError, ValueError):
        if path.is_file():  # opening a pipe would wait
            with path.open("rb") as file:
                records = Deframer().feed(file.read(_HEAD_BYTES)) if file.read(len(MAGIC)) == MAGIC else []
            for first in records[:1]:
                if isinstance(first, Frame) and (first.version, first.kind) == (VERSION, Kind.MEMBER):
                    return Member.parse(first)
    return None


def _check_magic(path: Path, line: bytes) -> None:
    if MAGIC.startswith(line):  # a file cut inside its first line is an empty recording
        return
    if line.startswith(LOG_MAGIC):
        raise RecordingError(f"{path} {PULL_IT_FIRST}")
    match = _ANY_VERSION.match(line)
    if match and int(match[1]) != 1:
        raise RecordingError(f"{path} has recording format {int(match[1])}, and this s2s-host reads only 1")
    raise RecordingError(f"{path} is not an s2s recording")


def read_events(path: Path, verifier: Verifier) -> Iterator[Event]:
    """Verify a file lazily. When the events run out, `verifier.summary()` is final."""
    for record in read_records(path):
        yield from verifier.feed(record)
    yield from verifier.finish()
