"""Keeps what would outgrow memory on disk, in a nameless file that ends with its last user."""

import mmap
import os
import pickle
import tempfile
import weakref
from collections.abc import Callable
from functools import partial
from io import FileIO
from typing import Any, TypeVar

import numpy as np

from s2s_host._core.signals import Counts

IN_MEMORY_BYTES = 32 * 2**20  # nearly three hours of a 100 Hz IMU with one EMG channel at 1 kHz
_READS_PER_MAPPING = 128
_SHELVED_IN_MEMORY_BYTES = 8 * 2**20

T = TypeVar("T")


class Spool:
    """A long take's counts. Put all in before reading any. The first `IN_MEMORY_BYTES` stay in memory."""

    def __init__(self) -> None:
        self._in_memory = self._on_disk = self._reads = 0
        self._file: FileIO | None = None

    def put(self, counts: Counts) -> Callable[[], Counts]:
        """Returns what reads them back. Raises ValueError if the disk does not take them."""
        if self._in_memory + counts.nbytes <= IN_MEMORY_BYTES or not counts.size:
            self._in_memory += counts.nbytes
            return counts.view
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            data = counts.astype(np.int16).tobytes()
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise _no_room("a long take's samples", error) from None
        offset, self._on_disk = self._on_disk, self._on_disk + counts.nbytes
        return partial(self._read, offset, *counts.shape)

    def _read(self, offset: int, rows: int, columns: int) -> Counts:
        """A mapping has no position for threads or forks to share. A new one frees the pages read so far."""
        assert self._file is not None
        if self._reads % _READS_PER_MAPPING == 0:
            self._mapping = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        self._reads += 1
        return np.ndarray((rows, columns), np.int16, self._mapping[offset : offset + 2 * rows * columns])


class Shelf:
    """Holds objects in a temporary file, so that memory does not grow with their number."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_SHELVED_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, value: T) -> Callable[[], T]:
        """Returns what reads it back. Raises ValueError if the disk does not take it."""
        try:
            offset = self._file.seek(0, os.SEEK_END)
            pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise _no_room("the recordings' results", error) from None
        return partial(self._read, offset)

    def _read(self, offset: int) -> Any:
        self._file.seek(offset)
        return pickle.load(self._file)


def _no_room(what: str, error: OSError) -> ValueError:
    return ValueError(
        f"{what} wait in a temporary file, which cannot be written: {error.strerror}. "
        "Make room, or name another folder in TMPDIR"
    )
