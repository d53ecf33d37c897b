"""The key store: one JSON file of enrolled keys. Nothing is ever removed, so a revocation lasts."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from s2s_host._trust.keys import (
    ED25519,
    HMAC_SHA256,
    KEY_BYTES,
    Trust,
    TrustedKey,
    UnusableKey,
    parse_hex,
    parse_public_key,
    public_key_of,
)
from s2s_host._trust.ledger import Ledger, home

VERSION = 1
_NAME = re.compile(r"\w[\w.-]{0,39}")
_SHORTEST_PREFIX = 8  # hex digits


@dataclass(frozen=True)
class Entry:
    name: str
    algorithm: str
    identity: bytes  # the public key, or an HMAC key's id
    secret: bytes | None = field(repr=False)  # None for an imported public key
    enrolled_at: str  # ISO 8601, UTC
    revoked_at: str | None = None

    def trusted(self) -> TrustedKey:
        material = self.secret if self.algorithm == HMAC_SHA256 and self.secret else self.identity
        return TrustedKey(self.name, self.algorithm, material, self.revoked_at is not None)


class KeyStore:
    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or home()) / "keys.json"
        self._ledger = Ledger(self.path, f"the key store {self.path}", VERSION, "keys", _decode, _encode)

    def entries(self) -> list[Entry]:
        return self._ledger.read()

    def find(self, wanted: str) -> Entry:
        """Look a key up by its name, or by the start of its identity in hex."""
        return _find(self.entries(), wanted)

    def trust(self, only: Sequence[bytes] = ()) -> Trust:
        """Trust the enrolled keys, or `only` these public keys. Revocations hold either way."""
        entries = self.entries()
        keys = {entry.identity: entry.trusted() for entry in entries}
        if not only:
            return keys.get
        chosen = {identity: key for identity, key in keys.items() if key.revoked or identity in only}
        for public_key in only:
            _refuse_secret(entries, public_key)
            chosen.setdefault(public_key, TrustedKey(public_key.hex()[:8], ED25519, public_key))
        return chosen.get

    def create(self, name: str | None, algorithm: str = ED25519) -> Entry:
        secret = secrets.token_bytes(KEY_BYTES)
        return self._enrol(name, algorithm, identity_of(algorithm, secret), secret)

    def import_public_key(self, name: str | None, public_key: bytes) -> Entry:
        return self._enrol(name, ED25519, parse_public_key(public_key.hex()), None)

    def import_hmac_secret(self, name: str | None, secret: bytes) -> Entry:
        return self._enrol(name, HMAC_SHA256, identity_of(HMAC_SHA256, secret), secret)

    def revoke(self, wanted: str) -> Entry:
        """Revoke an enrolled key, or any public key given in full, since `--key` needs no enrolment."""
        with self._ledger.changing() as entries:
            if re.fullmatch("[0-9a-fA-F]{64}", wanted) and not _matches(entries, wanted):
                public_key = parse_public_key(wanted)
                _refuse_secret(entries, public_key)
                entries.append(Entry(_free_name(entries, public_key), ED25519, public_key, None, utc_now()))
            entry = _find(entries, wanted)
            revoked = replace(entry, revoked_at=entry.revoked_at or utc_now())
            entries[entries.index(entry)] = revoked
        return revoked

    def _enrol(self, name: str | None, algorithm: str, identity: bytes, secret: bytes | None) -> Entry:
        if name is not None and not _NAME.fullmatch(name):
            raise UnusableKey("a key's name is 1 to 40 letters, digits, dots, dashes or underscores")
        with self._ledger.changing() as entries:
            _refuse_secret(entries, identity)
            if any(secret == entry.identity for entry in entries):
                raise UnusableKey("this is a public key, so anyone could sign with it as an HMAC secret")
            for entry in entries:
                if entry.identity != identity:
                    continue
                if entry.revoked_at:
                    raise UnusableKey(f"this key was revoked as '{entry.name}', and stays revoked")
                if name not in (None, entry.name) or algorithm != entry.algorithm:
                    raise UnusableKey(f"this key is already enrolled as '{entry.name}'")
                return entry  # so that a set-up script can be run twice
            if any(entry.name == name for entry in entries):
                raise UnusableKey(f"there is already a key named '{name}'; choose another name")
            entries.append(
                Entry(name or _free_name(entries, identity), algorithm, identity, secret, utc_now())
            )
        return entries[-1]


def utc_now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def identity_of(algorithm: str, secret: bytes) -> bytes:
    return public_key_of(secret) if algorithm == ED25519 else TrustedKey("", algorithm, secret).identity


def _free_name(entries: list[Entry], identity: bytes) -> str:
    taken = {entry.name for entry in entries}
    names = (f"key-{identity.hex()[:digits]}" for digits in range(8, 37))
    return next(name for name in names if name not in taken)


def _refuse_secret(entries: list[Entry], public_key: bytes) -> None:
    for entry in entries:
        if entry.secret == public_key:
            raise UnusableKey(f"this is the secret of the key '{entry.name}', not a public key")


def _matches(entries: list[Entry], wanted: str) -> list[Entry]:
    named = [entry for entry in entries if entry.name == wanted]
    if named or len(wanted) < _SHORTEST_PREFIX:
        return named
    return [entry for entry in entries if entry.identity.hex().startswith(wanted.lower())]


def _find(entries: list[Entry], wanted: str) -> Entry:
    found = _matches(entries, wanted)
    if len(found) > 1:
        raise UnusableKey(f"'{wanted}' starts several keys: {', '.join(entry.name for entry in found)}")
    if not found:
        shown = f" named '{wanted}'" if _NAME.fullmatch(wanted) else " like that"
        raise UnusableKey(f"there is no key{shown}; `s2s-host keys list` shows those enrolled")
    return found[0]


def _encode(entry: Entry) -> dict[str, Any]:
    return {**vars(entry), "identity": entry.identity.hex(), "secret": entry.secret and entry.secret.hex()}


def _decode(items: list[dict[str, Any]]) -> list[Entry]:
    entries = [_decode_entry(item) for item in items]
    if len({entry.identity for entry in entries}) < len(entries):
        raise ValueError("a key is listed twice")  # the second could undo a revocation
    return entries


def _decode_entry(item: dict[str, Any]) -> Entry:
    algorithm, enrolled_at, revoked_at = item["algorithm"], item["enrolled_at"], item["revoked_at"]
    secret = None if item["secret"] is None else parse_hex(item["secret"], "a secret")
    if secret is None and algorithm == ED25519:
        identity = parse_public_key(item["identity"])
    elif secret is not None and algorithm in (ED25519, HMAC_SHA256):
        identity = identity_of(algorithm, secret)
    else:
        raise ValueError("unknown algorithm, or an HMAC key without its secret")
    if identity.hex() != item["identity"] or not _NAME.fullmatch(item["name"]):
        raise ValueError("the entry contradicts itself")
    datetime.fromisoformat(enrolled_at)
    if revoked_at is not None:
        datetime.fromisoformat(revoked_at)
    return Entry(item["name"], algorithm, identity, secret, enrolled_at, revoked_at)
