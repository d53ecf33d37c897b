"""The key store: one JSON file of enrolled keys. Nothing is ever removed, so a revocation lasts."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from s2s_host._core.schema import MustBe, Then, Timestamp, one_of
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
from s2s_host._trust.ledger import Ledger, home, utc_now

VERSION = 1
_NAME = re.compile(r"\A\w[\w.-]{0,39}\Z")
_SHORTEST_PREFIX = 8  # hex digits
_NAME_RULE = "1 to 40 letters, digits, dots, dashes or underscores"

KeyBytes = Annotated[bytes, Then(lambda stored: parse_hex(stored.decode(), "a key"))]  # stored as hex
Algorithm = Annotated[str, one_of(ED25519, HMAC_SHA256)]


@dataclass(frozen=True)
class Entry:
    name: Annotated[str, MustBe(_NAME_RULE, pattern=_NAME)]
    algorithm: Algorithm
    identity: KeyBytes  # the public key, or an HMAC key's id
    secret: KeyBytes | None = field(repr=False)  # None for an imported public key
    enrolled_at: Timestamp
    revoked_at: Timestamp | None  # it has no default, so that losing the line cannot undo a revocation

    def trusted(self) -> TrustedKey:
        material = self.secret if self.algorithm == HMAC_SHA256 and self.secret else self.identity
        return TrustedKey(self.name, self.algorithm, material, self.revoked_at is not None)


class KeyStore:
    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or home()) / "keys.json"
        self._ledger = Ledger[Entry](
            self.path, f"the key store {self.path}", VERSION, "keys", _KEYS, "ignore"
        )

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
                name = _free_name(entries, public_key)
                entries.append(Entry(name, ED25519, public_key, None, utc_now(), None))
            entry = _find(entries, wanted)
            revoked = replace(entry, revoked_at=entry.revoked_at or utc_now())
            entries[entries.index(entry)] = revoked
        return revoked

    def _enrol(self, name: str | None, algorithm: str, identity: bytes, secret: bytes | None) -> Entry:
        if name is not None and not _NAME.fullmatch(name):
            raise UnusableKey(f"a key's name is {_NAME_RULE}")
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
            name = name or _free_name(entries, identity)
            entries.append(Entry(name, algorithm, identity, secret, utc_now(), None))
        return entries[-1]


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


def _consistent(entries: list[Entry]) -> list[Entry]:
    if len({entry.identity for entry in entries}) < len(entries):
        raise ValueError("a key is listed twice")  # the second could undo a revocation
    for entry in entries:
        if entry.secret is None and entry.algorithm == ED25519:
            parse_public_key(entry.identity.hex())
        elif entry.secret is None or identity_of(entry.algorithm, entry.secret) != entry.identity:
            raise ValueError(f"the secret of '{entry.name}' is missing, or is not that key's")
    return entries


_KEYS = Annotated[list[Entry], Then(_consistent)]
