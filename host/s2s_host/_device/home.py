"""The user's data folder, and how to change a file in it without ever losing what it held."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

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
