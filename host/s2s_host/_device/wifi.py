"""What `flash --wifi` needs: the network's login, the board's file of secrets, and its address."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from s2s_host._core.text import decode
from s2s_host._device.image import WIFI
from s2s_host._stream.frames import Deframer, Frame
from s2s_host._stream.network import NETWORK_COMMAND, NetworkState, NetworkStatus
from s2s_host._stream.port import Port, PortError
from s2s_host._stream.socket_port import DEFAULT_PORT
from s2s_host._trust.ledger import create_private
from s2s_host._trust.link_keys import LinkKey

VERSION = 1  # of s2s_wifi.json
LONGEST_PASSWORD_FILE = 1024
JOIN_S = 40.0  # for a board to start, and for two attempts to join
_ASK_S = 1.0
_IDLE_S = 0.05


class UnusableLogin(ValueError):
    """Its message never quotes the password."""


def check_network_name(name: str) -> None:
    if not 1 <= (size := len(_utf_8(name, "network's name"))) <= 32:
        raise UnusableLogin(f"a Wi-Fi network's name has 1 to 32 bytes, and this one has {size}")


@dataclass(frozen=True)
class Login:
    network: str
    password: str = field(repr=False)  # empty for an open network

    def __post_init__(self) -> None:
        check_network_name(self.network)
        size = len(_utf_8(self.password, "password"))
        if re.search(r"[\0-\x1f\x7f]", self.password):
            raise UnusableLogin("the password must be one line, with no control characters")
        if size and not (8 <= size <= 63 or re.fullmatch("[0-9a-fA-F]{64}", self.password)):
            raise UnusableLogin("a WPA2 password has 8 to 63 characters, or 64 hex digits")


def _utf_8(text: str, what: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise UnusableLogin(f"the {what} is not valid text in this terminal's encoding") from None


def password_in(content: bytes) -> str:
    """A file's one line, as any editor saves it. Spaces are part of a password."""
    if len(content) > LONGEST_PASSWORD_FILE:
        raise UnusableLogin("the password's file is too long: it must hold the password and nothing else")
    return decode(content).rstrip("\r\n") if content else ""


def host_name(key_id: bytes) -> str:
    """What the board with this signing key calls itself on the network."""
    return f"s2s-{key_id.hex()[:8]}"


def write_wifi_file(folder: Path, login: Login, link_key: LinkKey) -> None:
    """Hex spares the board any decoding of text. It hides nothing."""
    content = {
        "version": VERSION,
        "network": login.network.encode().hex(),
        "password": login.password.encode().hex(),
        "link_key": link_key.secret.hex(),
        "host_name": host_name(link_key.key_id),
        "port": DEFAULT_PORT,
    }
    create_private(folder / WIFI, (json.dumps(content) + "\n").encode())


def await_address(
    port: Port, clock: Callable[[], float] = time.monotonic, sleep: Callable[[float], None] = time.sleep
) -> NetworkStatus | None:
    """Ask on the cable until the board has joined or JOIN_S has passed. Return its last answer, if any."""
    status, deframer, is_open = None, Deframer(), False
    give_up_at, ask_at = clock() + JOIN_S, clock()
    try:
        while clock() < give_up_at and not (status and status.state is NetworkState.JOINED):
            try:
                if not is_open:
                    port.open()
                    is_open = True
                if clock() >= ask_at:
                    port.write(NETWORK_COMMAND)
                    ask_at = clock() + _ASK_S
                for item in deframer.feed(port.read()):
                    status = (isinstance(item, Frame) and NetworkStatus.of(item)) or status
            except PortError:  # a USB port is away while its board restarts
                port.close()
                is_open = False
            sleep(_IDLE_S)
    finally:
        port.close()
    return status
