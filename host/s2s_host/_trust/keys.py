"""Signing keys: what makes one acceptable, and what a verifier needs to know about it.

No message here repeats the text it was given, which may be a secret pasted in the wrong place.
"""

import hmac
from collections.abc import Callable
from dataclasses import dataclass, field

from nacl.bindings import crypto_core_ed25519_is_valid_point
from nacl.signing import SigningKey

ED25519 = "ed25519"
HMAC_SHA256 = "hmac-sha256"
KEY_BYTES = 32


class UnusableKey(ValueError):
    """A key, or a request about one, that has to be refused."""


@dataclass(frozen=True)
class TrustedKey:
    """An enrolled key. Its algorithm is pinned here, whatever a stream claims."""

    name: str
    algorithm: str
    material: bytes = field(repr=False)  # the public key, or the HMAC secret
    revoked: bool = False

    @property
    def identity(self) -> bytes:
        """The 32 public bytes by which a stream's header names this key."""
        if self.algorithm == HMAC_SHA256:
            return hmac.digest(self.material, b"s2s key id", "sha256")
        return self.material


Trust = Callable[[bytes], TrustedKey | None]


def public_key_of(seed: bytes) -> bytes:
    return bytes(SigningKey(seed).verify_key)


def parse_public_key(text: str) -> bytes:
    """Read an Ed25519 public key from hex, refusing any under which signatures could be forged."""
    key = parse_hex(text, "an Ed25519 public key")
    if not crypto_core_ed25519_is_valid_point(key):
        raise UnusableKey(
            "this is not a usable Ed25519 public key: it is off the curve or of small order. "
            "Check that it was copied whole, and that it is the public key, not the secret"
        )
    return key


def parse_hmac_secret(text: str) -> bytes:
    secret = parse_hex(text, "an HMAC secret")
    # 32 random bytes take about 30 different values; 8 or fewer is a placeholder someone typed.
    if len(set(secret)) <= 8:
        raise UnusableKey("this HMAC secret is a pattern that could be guessed; use 32 random bytes")
    return secret


def parse_hex(text: str, what: str) -> bytes:
    digits = "".join(text.split()).lower().removeprefix("0x")
    if len(digits) != 2 * KEY_BYTES:
        raise UnusableKey(f"{what} is {2 * KEY_BYTES} hex digits, and this has {len(digits)} characters")
    try:
        return bytes.fromhex(digits)
    except ValueError:
        raise UnusableKey(f"{what} is written in hex, with only 0-9 and a-f") from None
