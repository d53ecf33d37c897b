"""A list that is kept as one versioned JSON file in the user's data folder."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from s2s_host._device.home import locked, replace_private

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
