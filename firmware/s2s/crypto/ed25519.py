"""Ed25519 signing (RFC 8032, section 5.1). The steps taken depend on the message's length alone.

No function that signing calls needs over 11 words for its arguments, locals and stack. MicroPython
takes a larger frame from the heap, and searching a full heap at every call nearly doubles the time.
"""

from micropython import const

from ..window import zeros
from . import scalar
from .curve import BaseMultiplier
from .limbs import copy, pack, unpack
from .sha512 import Sha512

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

_SIGNATURE_BYTES = const(64)
_SHORT_MESSAGE_BYTES = const(128)


def _carry_on() -> None:
    """The pause of a caller who has nothing else to do."""


class Ed25519:
    """Signs under the key that a 32-byte seed gives. `identity` is the public key."""

    size = _SIGNATURE_BYTES

    def __init__(self, seed: bytes) -> None:
        if len(seed) != 32:
            raise ValueError("an Ed25519 seed must be 32 bytes")
        self._hash = Sha512()
        self._base = BaseMultiplier()
        self._message = bytearray(_SHORT_MESSAGE_BYTES)
        self._length = 0
        self._digest = bytearray(64)
        self._encoded = bytearray(32)
        self._nonce = zeros("i", scalar.WIDE)
        self._challenge = zeros("i", scalar.WIDE)
        self._response = zeros("i", scalar.WORK)

        self._expanded = bytearray(64)  # the secret scalar, then the prefix that nonces are made from
        self._hash.update(seed, 0, 32, _carry_on)
        self._hash.finish(self._expanded, _carry_on)
        self._expanded[0] &= 248
        self._expanded[31] = self._expanded[31] & 127 | 64
        self._secret = zeros("i", scalar.NARROW)
        unpack(self._secret, scalar.BITS, self._expanded, 32)
        unpack(self._nonce, scalar.BITS, self._expanded, 32)  # the same number, but wide
        self._base.multiply(self._nonce, self._encoded, _carry_on)
        self._public = bytes(self._encoded)

    @property
    def identity(self) -> bytes:
        """Read-only, since signing one message under two public keys would reveal the secret."""
        return self._public

    def sign(
        self,
        message: bytes | bytearray | memoryview,
        out: bytearray | memoryview,
        pause: Callable[[], object] | None = None,
    ) -> None:
        """Write the signature to the start of `out`. Allocates only for a message of over 128 bytes.

        `pause` is called between slices of the work. It may do anything but use this signer.
        """
        if len(out) < _SIGNATURE_BYTES:
            raise ValueError("an Ed25519 signature needs 64 bytes")
        pause = pause or _carry_on
        held = self._hold(message)

        self._hash.reset()
        self._hash.update(self._expanded, 32, 64, pause)
        self._hash_to_scalar(held, self._nonce, pause)
        self._base.multiply(self._nonce, self._encoded, pause)

        self._hash.reset()
        self._hash.update(self._encoded, 0, 32, pause)
        self._hash.update(self._public, 0, 32, pause)
        self._hash_to_scalar(held, self._challenge, pause)
        scalar.mul_add(self._response, self._challenge, self._secret, self._nonce)

        copy(out, 0, self._encoded, 0, 32)
        pack(self._encoded, 32, self._response, scalar.BITS)
        copy(out, 32, self._encoded, 0, 32)

    def _hold(self, message: bytes | bytearray | memoryview) -> bytearray:
        """Copy the message, since it is hashed twice.

        Were it to change in a pause, a nonce could be used again on another challenge, which reveals the key.
        """
        self._length = length = len(message)
        held = self._message if length <= _SHORT_MESSAGE_BYTES else bytearray(length)
        copy(held, 0, message, 0, length)
        return held

    def _hash_to_scalar(self, message: bytearray, out: array, pause: Callable[[], object]) -> None:
        self._hash.update(message, 0, self._length, pause)
        self._hash.finish(self._digest, pause)
        unpack(out, scalar.BITS, self._digest, 64)
