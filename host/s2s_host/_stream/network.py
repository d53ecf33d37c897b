"""The frame in which a board tells its serial port how it stands on Wi-Fi. Unsigned, and never recorded."""

import re
from dataclasses import dataclass
from enum import IntEnum

from s2s_host._stream.frames import VERSION, Frame, Kind

NETWORK_COMMAND = b"#s2s1 network\n"
_BODY = re.compile(rb"([\0-\3])([\0\1])((?:\d{1,3}\.){3}\d{1,3}:\d{1,5}|)")


class NetworkState(IntEnum):
    JOINING = 0
    JOINED = 1
    NOT_FOUND = 2
    REFUSED = 3


@dataclass(frozen=True)
class NetworkStatus:
    state: NetworkState
    serving: bool  # its frames go to a host on the network, and not to this port
    address: str  # HOST:PORT

    @classmethod
    def of(cls, frame: Frame) -> "NetworkStatus | None":
        match = frame.kind == Kind.NETWORK and frame.version == VERSION and _BODY.fullmatch(frame.content)
        return cls(NetworkState(match[1][0]), bool(match[2][0]), match[3].decode()) if match else None

    def describe(self) -> str:
        """Completes a sentence about the board."""
        if self.serving:
            return "is in use by a listen over Wi-Fi, and sends nothing here until that ends"
        return {
            NetworkState.JOINING: "is still joining its Wi-Fi network",
            NetworkState.JOINED: f"is on Wi-Fi at socket://{self.address}",
            NetworkState.NOT_FOUND: "cannot find its Wi-Fi network: check the name, and that it has 2.4 GHz",
            NetworkState.REFUSED: "was refused by its Wi-Fi network: check the password",
        }[self.state]
