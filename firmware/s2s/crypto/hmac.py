"""HMAC-SHA256 (RFC 2104) on the built-in SHA-256."""

from hashlib import sha256

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable

_BLOCK_BYTES = const(64)
_TAG_BYTES = const(32)


class HmacSha256:
    """Signs with a secret that the host shares. `identity` names the key without revealing it."""

    size = _TAG_BYTES

    def __init__(self, key: bytes) -> None:
        if not key:
            raise ValueError("an HMAC key cannot be empty")
        key = sha256(key).digest() if len(key) > _BLOCK_BYTES else bytes(key)
        key += bytes(_BLOCK_BYTES - len(key))
        self._inner_pad = bytes(byte ^ 0x36 for byte in key)
        self._outer_pad = bytes(byte ^ 0x5C for byte in key)
        self.identity = self._tag(b"s2s key id")

    def sign(
        self,
        message: bytes | bytearray | memoryview,
        out: bytearray | memoryview,
        pause: Callable[[], object] | None = None,
    ) -> None:
        """Write the tag to the start of `out`. Too quick to need `pause`.

        Allocates two hash objects and their digests: the built-in ones cannot be reused.
        """
        if len(out) < _TAG_BYTES:
            raise ValueError("an HMAC tag needs 32 bytes")
        out[:_TAG_BYTES] = self._tag(message)

    def _tag(self, message: bytes | bytearray | memoryview) -> bytes:
        inner = sha256(self._inner_pad)
        inner.update(message)
        outer = sha256(self._outer_pad)
        outer.update(inner.digest())
        return outer.digest()
