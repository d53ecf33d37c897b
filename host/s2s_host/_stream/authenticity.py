"""Whose key a stream claims, and whether that key made a signature."""

import hmac

from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

from s2s_host._device.keys import ED25519, HMAC_SHA256, Trust
from s2s_host._stream.events import Status
from s2s_host._stream.messages import Header, Signed


class Signer:
    """The key behind one stream. `distrust` is why its windows cannot count, or None."""

    def __init__(self, header: Header, trust: Trust) -> None:
        key = trust(header.identity)
        label = header.identity.hex()
        self.name = key.name if key else None
        self.distrust: Status | None = None
        self.reason = ""
        self._algorithm = header.algorithm
        self._material: bytes | None = None
        if key is None:
            self.distrust, self.reason = (
                Status.UNTRUSTED,
                f"the {header.algorithm} key {label} is not enrolled",
            )
            # A stranger's public key earns no trust, but it still shows which frames were altered.
            self._material = header.identity if header.algorithm == ED25519 else None
        elif key.algorithm != header.algorithm:
            # Obeying the frame would let anyone use a public key as an HMAC secret.
            self.distrust = Status.WRONG_KEY
            self.reason = (
                f"the stream uses {header.algorithm}, but key {label} is enrolled for {key.algorithm}"
            )
        else:
            self._material = key.material
            if key.revoked:
                self.distrust, self.reason = Status.REVOKED, f"the key {label} has been revoked"

    def refutes(self, signed: Signed) -> bool:
        """Whether the signature is provably bad. Only a distrusted key can leave that open."""
        if self._material is None:
            return False
        if signed.algorithm != self._algorithm:
            return True
        if self._algorithm == HMAC_SHA256:
            expected = hmac.digest(self._material, signed.message, "sha256")
            return not hmac.compare_digest(expected, signed.signature)
        try:
            VerifyKey(self._material).verify(signed.message, signed.signature)
        except BadSignatureError:
            return True
        return False
