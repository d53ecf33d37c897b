"""What this host has flashed, so that a stream's header can be held against it. Holds no secret."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from s2s_host._trust.ledger import Ledger, home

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
        self._ledger = Ledger[Flash](self.path, str(self.path), VERSION, "flashes", list[Flash])

    def entries(self) -> list[Flash]:
        """Oldest first."""
        return self._ledger.read()

    def add(self, flash: Flash) -> None:
        with self._ledger.changing() as flashes:
            flashes.append(flash)
