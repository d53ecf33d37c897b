"""A list that is kept as one versioned JSON file in the user's data folder."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import platformdirs

T = TypeVar("T")


class UnusableStore(ValueError):
    """The store cannot be read or written. It is left as it was."""


@dataclass(frozen=True)
class Ledger(Generic[T]):
    path: Path
    title: str  # in messages
    version: int
    key: str  # of the list, in the file
    decode: Callable[[Any], list[T]]  # raises at anything amiss
    encode: Callable[[T], dict[str, Any]]

    def read(self) -> list[T]:
        try:
            document = json.loads(self.path.read_bytes())
            version = document["version"]
            if version == self.version:
                return self.decode(document[self.key])
        except FileNotFoundError:
            return []
        except OSError as error:
            raise UnusableStore(f"cannot read {self.title}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            # Carrying on would trust revoked keys or release marked windows, and writing would lose secrets.
            raise UnusableStore(f"{self.title} is damaged; restore it, or move it away") from None
        raise UnusableStore(
            f"{self.title} has version {version}, and this s2s-host reads version {self.version}; "
            "upgrade s2s-host"
        )

    @contextmanager
    def changing(self) -> Iterator[list[T]]:
        """The list, which is written back unless the caller raises."""
        try:
            with locked(self.path):
                items = self.read()
                yield items
                document = {"version": self.version, self.key: [self.encode(item) for item in items]}
                replace_private(self.path, (json.dumps(document, indent=2) + "\n").encode())
        except OSError as error:
            raise UnusableStore(f"cannot write {self.title}: {error.strerror or error}") from None


# The user's data folder, and how to change a file in it without ever losing what it held.

_LOCK_WAIT_S = 30


def home() -> Path:
    """Where keys live. Asking does not create it."""
    chosen = os.environ.get("S2S_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("s2s-host", appauthor=False)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer of `path`. The system frees the lock of a process that dies."""
    from filelock import FileLock, Timeout  # slow to import, and readers never need it

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(path.with_name(path.name + ".lock"), mode=0o600)
    try:
        lock.acquire(timeout=_LOCK_WAIT_S)
    except Timeout:
        raise TimeoutError(f"another s2s-host has been changing {path} for {_LOCK_WAIT_S} s") from None
    try:
        yield
    finally:
        lock.release()


def replace_private(path: Path, content: bytes) -> None:
    """Swap in new content that only the owner can read. The caller holds `locked(path)`.

    A reader, or a crash, finds either all of the old file or all of the new.
    """
    draft = path.with_name(path.name + ".new")
    draft.unlink(missing_ok=True)  # left by a crash
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":  # the rename itself must reach the disk
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
