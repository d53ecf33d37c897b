"""Lists kept as versioned JSON files in the user's data folder, and changed without ever losing one."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Generic, TypeVar

import platformdirs

from s2s_host._core.schema import SchemaError, UnknownKeys, UnknownVersion, parse, unversioned

T = TypeVar("T")
_LOCK_WAIT_S = 30


class UnusableStore(ValueError):
    """The store cannot be read or written. It is left as it was."""


@dataclass(frozen=True)
class Ledger(Generic[T]):
    path: Path
    title: str  # in messages
    version: int
    key: str  # of the list, in the file
    schema: Any  # list[T], annotated with any rule that spans its items
    unknown_keys: UnknownKeys = "forbid"

    def read(self) -> list[T]:
        try:
            document = unversioned(json.loads(self.path.read_bytes()), self.version)
            items: list[T] = parse(self.schema, document.get(self.key), self.unknown_keys, self.key)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise UnusableStore(f"cannot read {self.title}: {error.strerror}") from None
        except UnknownVersion as error:
            raise UnusableStore(f"{self.title} {error}; upgrade s2s-host") from None
        except (ValueError, RecursionError) as error:
            # Carrying on would trust revoked keys or release marked windows, and writing would lose secrets.
            cause = error if isinstance(error, SchemaError) else "it is not JSON"
            raise UnusableStore(f"{self.title} is damaged ({cause}); restore it, or move it away") from None
        return items

    @contextmanager
    def changing(self) -> Iterator[list[T]]:
        """The list, which is written back unless the caller raises."""
        try:
            with locked(self.path):
                items = self.read()
                yield items
                replace_private(self.path, self.encode(items))
        except OSError as error:
            raise UnusableStore(f"cannot write {self.title}: {error.strerror or error}") from None

    def encode(self, items: list[T]) -> bytes:
        document = {"version": self.version, self.key: items}
        return (json.dumps(document, indent=2, default=_plain) + "\n").encode()


def _plain(value: Any) -> Any:
    return value.hex() if isinstance(value, bytes) else asdict(value)


def utc_text(moment: datetime) -> str:
    """ISO 8601, with milliseconds unless they are zero."""
    text = moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="milliseconds")
    return text.removesuffix(".000") + "Z"


def utc_now() -> str:
    return utc_text(datetime.now(UTC).replace(microsecond=0))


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


def create_private(path: Path, content: bytes) -> None:
    """Write a file that only the owner can read. An existing one is never replaced."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)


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
