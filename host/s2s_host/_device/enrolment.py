"""Decides which key a board signs with after a flash, and sees that this host trusts it."""

from collections.abc import Callable

from s2s_host._device.image import parse_key_file
from s2s_host._device.keys import ED25519, UnusableKey
from s2s_host._device.store import Entry, KeyStore, identity_of


def choose_key(
    store: KeyStore, key_file: bytes | None, algorithm: str | None, rotate: bool, tell: Callable[[str], None]
) -> tuple[Entry, bool]:
    """Return the enrolled key, and whether it is new to the board."""
    held = _held(key_file, rotate)
    if held:
        held_algorithm, secret = held
        identity = identity_of(held_algorithm, secret)
        known = next((entry for entry in store.entries() if entry.identity == identity), None)
        if known and known.revoked_at:
            tell(f"The board's key '{known.name}' was revoked, so it gets a new one.")
        elif not rotate:
            if algorithm not in (None, held_algorithm):
                raise UnusableKey(f"the board has an {held_algorithm} key; add --rotate-key to replace it")
            entry = known or _adopt(store, held_algorithm, secret)
            tell(f"Keeping the board's key '{entry.name}'{'' if known else ', which is now enrolled here'}.")
            return entry, False
        elif known:
            tell(f"The old key '{known.name}' stays trusted, so that its recordings still verify.")
        algorithm = algorithm or held_algorithm
    entry = store.create(None, algorithm or ED25519)
    tell(f"Made and enrolled the key '{entry.name}'.")
    return entry, True


def _held(key_file: bytes | None, rotate: bool) -> tuple[str, bytes] | None:
    try:
        return None if key_file is None else parse_key_file(key_file)
    except UnusableKey as error:
        if rotate:
            return None
        raise UnusableKey(f"the board's {error}; add --rotate-key to replace it") from None


def _adopt(store: KeyStore, algorithm: str, secret: bytes) -> Entry:
    if algorithm == ED25519:  # the public half is enough to verify, so the secret is not kept
        return store.import_public_key(None, identity_of(algorithm, secret))
    return store.import_hmac_secret(None, secret)
