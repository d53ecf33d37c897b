"""Signers. Each has `identity`, `size` and `sign(message, out, pause=None)`."""

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from .ed25519 import Ed25519
    from .hmac import HmacSha256


def signer(algorithm: str, secret: bytes) -> Ed25519 | HmacSha256:
    """Make the signer for "ed25519" or "hmac-sha256". Only that algorithm's code is loaded."""
    if algorithm == "ed25519":
        from .ed25519 import Ed25519

        return Ed25519(secret)
    if algorithm == "hmac-sha256":
        from .hmac import HmacSha256

        return HmacSha256(secret)
    raise ValueError("unknown signing algorithm: use ed25519 or hmac-sha256")
