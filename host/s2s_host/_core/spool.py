"""Keeps a long take's counts on disk, in a temporary file that has no name and ends with its last user."""

import mmap
import tempfile
import weakref
from collections.abc import Callable
from functools import partial
from io import FileIO

import numpy as np

from s2s_host._core.signals import Counts

IN_MEMORY_BYTES = 32 * 2**20  # nearly three hours of a 100 Hz IMU with one EMG channel at 1 kHz
_READS_PER_MAPPING = 128


class Spool:
    """Put every array in before reading any. The first `IN_MEMORY_BYTES` never reach the disk."""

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
            raise ValueError(
                f"a long take's samples wait in a temporary file, which cannot be written: {error.strerror}. "
                "Make room, or name another folder in TMPDIR"
            ) from None
        offset, self._on_disk = self._on_disk, self._on_disk + counts.nbytes
        return partial(self._read, offset, *counts.shape)

    def _read(self, offset: int, rows: int, columns: int) -> Counts:
        """A mapping has no position for threads or forks to share. A new one frees the pages read so far."""
        assert self._file is not None
        if self._reads % _READS_PER_MAPPING == 0:
            self._mapping = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        self._reads += 1
        return np.ndarray((rows, columns), np.int16, self._mapping[offset : offset + 2 * rows * columns])
