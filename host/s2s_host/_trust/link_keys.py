"""Link keys, with which a host commands a board over the network. They can sign no data."""

import hmac
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from s2s_host._trust.keys import KEY_BYTES, UnusableKey
from s2s_host._trust.ledger import Ledger, create_private, home
from s2s_host._trust.store import KeyBytes, KeyStore

VERSION = 1
_ID_BYTES = 8


@dataclass(frozen=True)
class LinkKey:
    key_id: KeyBytes  # the identity of the board's signing key
    secret: KeyBytes = field(repr=False)

    @property
    def link_id(self) -> bytes:
        """How the board's greeting names it."""
        return hmac.digest(self.secret, b"s2s key id", "sha256")[:_ID_BYTES]


class LinkKeyStore:
    """The file in the data folder, or one that carries keys to another computer."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or home() / "link-keys.json"
        self._ledger = Ledger[LinkKey](
            self.path, f"the file of link keys {self.path}", VERSION, "link_keys", list[LinkKey], "ignore"
        )

    def entries(self) -> list[LinkKey]:
        return self._ledger.read()

    def add(self, keys: list[LinkKey]) -> None:
        with self._ledger.changing() as entries:
            entries += [key for key in keys if key not in entries]

    def for_board(self, key_id: bytes) -> LinkKey:
        """The latest link key of the board with this signing key, made now if there is none."""
        with self._ledger.changing() as entries:
            if not any(key.key_id == key_id for key in entries):
                entries.append(LinkKey(key_id, secrets.token_bytes(KEY_BYTES)))
            return [key for key in entries if key.key_id == key_id][-1]

    def export(self, key_id: bytes, path: Path) -> None:
        """Write one board's link keys to a new file that only the owner can read."""
        if not (keys := [key for key in self.entries() if key.key_id == key_id]):
            raise UnusableKey("this computer has no link key for that board; `flash --wifi` makes one")
        create_private(path, self._ledger.encode(keys))

    def secret_for(self, link_id: bytes) -> bytes:
        """The key that a greeting names. The error's message completes a sentence about the board."""
        key = next((key for key in self.entries() if key.link_id == link_id), None)
        if key is None:
            raise UnusableKey(
                "has a link key that this computer lacks. Flash it here with --wifi, or use "
                "`s2s-host keys export-link` where it was flashed and `s2s-host keys import-link` here"
            )
        for entry in KeyStore().entries():
            if entry.identity == key.key_id and entry.revoked_at:
                raise UnusableKey(f"has the revoked key '{entry.name}'. Flash it again to give it a new one")
        return key.secret
