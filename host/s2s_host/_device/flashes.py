"""What this host has flashed, so that a stream's header can be held against it. Holds no secret."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from s2s_host._device.home import home, locked, replace_private
from s2s_host._device.store import UnusableStore

VERSION = 1


@dataclass(frozen=True)
class Flash:
    flash_id: str
    flashed_at: str  # ISO 8601, UTC
    board: str
    unique_id: str | None  # the board's own, in hex
    micropython: str
    architecture: str
    firmware_sha256: str
    limits_sha256: str
    key_id: str  # the key's identity, in hex
    config: dict[str, Any]  # the board's s2s_board.json


class FlashLog:
    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or home()) / "flashes.json"

    def entries(self) -> list[Flash]:
        """Oldest first."""
        try:
            document = json.loads(self.path.read_bytes())
            version = document["version"]
            if version == VERSION:
                return [Flash(**item) for item in document["flashes"]]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise UnusableStore(f"cannot read {self.path}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, RecursionError):
            raise UnusableStore(f"{self.path} is damaged; restore it, or move it away") from None
        raise UnusableStore(
            f"{self.path} has version {version}, and this s2s-host reads version {VERSION}; upgrade s2s-host"
        )

    def add(self, flash: Flash) -> None:
        try:
            with locked(self.path):
                flashes = [asdict(entry) for entry in (*self.entries(), flash)]
                text = json.dumps({"version": VERSION, "flashes": flashes}, indent=2) + "\n"
                replace_private(self.path, text.encode())
        except OSError as error:
            raise UnusableStore(f"cannot write {self.path}: {error.strerror or error}") from None
