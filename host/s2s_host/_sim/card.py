"""A folder in the place of a simulated wearable's card."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Self


class FolderCard:
    """Stands for both the SD driver and the FAT file system, which CPython lacks."""

    problem = None

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def file_system(self, _: object) -> Self:
        return self

    def allow(self, duration_ms: int) -> None:
        """A folder makes nobody wait."""

    def start(self) -> None:
        """Nor does it need starting."""

    def detach(self) -> None:
        """What is still unwritten is written as the file closes."""

    def mkdir(self, path: str) -> None:
        self._inside(path).mkdir()

    def open(self, path: str, mode: str) -> IO[Any]:
        return self._inside(path).open(mode, buffering=0)

    def ilistdir(self, path: str) -> Iterator[tuple[str, int, int, int]]:
        for entry in sorted(self._inside(path).iterdir()):
            yield entry.name, entry.stat().st_mode, 0, entry.stat().st_size

    def _inside(self, path: str) -> Path:
        return self._folder / path.lstrip("/")
