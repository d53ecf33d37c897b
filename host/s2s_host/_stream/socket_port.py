"""A board on the network, as a port. Each command carries a tag that only the link key can make."""

import errno
import hmac
import os
import re
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from s2s_host._stream.port import Port, PortError, SerialPort
from s2s_host._trust.keys import UnusableKey
from s2s_host._trust.ledger import UnusableStore
from s2s_host._trust.link_keys import LinkKeyStore

DEFAULT_PORT = 7325
_ADDRESS = re.compile(r"socket://(?P<host>[^:/]*)(:(?P<port>[^:/]*))?/?", re.IGNORECASE)
_HOST = re.compile(r"(?=.{1,253}\Z)([\w-]{1,63}\.)*[\w-]{1,63}\.?", re.ASCII)
_GREETING = re.compile(rb"#s2s1 link ([0-9a-f]{16}) ([0-9a-f]{32})")
_ANSWER = re.compile(rb"#s2s1 (welcome|busy) ([0-9a-f]{32})")
_TAG_BYTES = 16
_LINE_BYTES = 80
_COUNT_PERIOD = 1 << 24
_CONNECT_S = 3.0
_ANSWER_S = 4.0  # a board answers between two windows
_HEARTBEAT_S = 1.0
_DEAD_S = 5.0  # a board sends a window every 2.56 s and a header every 4 s
_READ_BYTES = 65_536
_MOST_UNREAD_BYTES = 1 << 24


def port_named(name: str) -> Port:
    """A serial port, or a board on the network. Raises PortError for an address that cannot be one."""
    if _is_address(name):
        return SocketPort(name)
    if re.fullmatch(r"(\d+(\.\d+){3}|[\w-]+\.local)(:\d+)?", name):
        raise PortError(f"there is no port {name}. For a board on Wi-Fi, write socket://{name}")
    return SerialPort(name)


def device_of(name: str) -> str:
    """The same for two spellings of one port."""
    return str(parse_address(name)) if _is_address(name) else os.path.normcase(os.path.realpath(name))


def _is_address(name: str) -> bool:
    return "://" in name or name.lower().startswith("socket:")


def parse_address(name: str) -> tuple[str, int]:
    def refusal(reason: str) -> PortError:
        return PortError(f"{name} is not a board's address: {reason}")

    if not (match := _ADDRESS.fullmatch(name)):
        raise refusal("write socket://HOST:PORT, with a host name or an IPv4 address")
    host, port = match["host"].lower(), match["port"]
    if not _HOST.fullmatch(host):
        raise refusal(f"{host!r} is not a host name" if host else "it names no host")
    if re.fullmatch(r"[\d.]+", host):
        try:
            first = socket.inet_pton(socket.AF_INET, host)[0]
        except OSError:
            raise refusal("an IPv4 address is four numbers from 0 to 255") from None
        if not 0 < first < 224:
            raise refusal(f"{host} is no single device")
    if port is not None and not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 65_536):
        raise refusal("its port must be a number from 1 to 65535")
    return host, int(port or DEFAULT_PORT)


class SocketPort:
    """`open` waits for a few seconds at most, and nothing else waits.

    `secret_for` gives the link key that a board names, or raises UnusableKey.
    """

    def __init__(self, name: str, secret_for: Callable[[bytes], bytes] | None = None) -> None:
        self.name = name
        self.address = parse_address(name)
        self._secret_for = secret_for or LinkKeyStore().secret_for
        self._host_id = secrets.token_hex(8).encode()  # by which the board knows us when we call again
        self._link_id: bytes | None = None
        self._connection: _Connection | None = None

    def open(self) -> None:
        self.close()
        stream = socket.socket(socket.AF_INET, socket.SOCK_STREAM)
        try:
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            stream.settimeout(_CONNECT_S)
            try:
                stream.connect(self.address)
            except OSError as error:
                raise PortError(f"cannot reach {self.name}: {_explain(error)}") from None
            self._connection = self._authenticate(stream)
        except BaseException:
            stream.close()
            raise
        self._connection.start()

    def read(self) -> bytes:
        data = self._connection.take() if self._connection else None
        if data is None:
            raise PortError(f"{self.name} has gone away")
        return data

    def write(self, command: bytes) -> None:
        for line in command.splitlines():
            if line and self._connection:
                self._connection.send(line)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _authenticate(self, stream: socket.socket) -> "_Connection":
        if not (line := _read_line(stream)):
            raise self._refusal("took the call, but sent no greeting: check the address, or reset the board")
        if not (greeting := _GREETING.fullmatch(line)):
            raise self._refusal("does not greet as an s2s board does: check the address and the port")
        link_id, nonce = (bytes.fromhex(digits.decode()) for digits in greeting.groups())
        if self._link_id not in (None, link_id):
            raise self._refusal("is now another board, or has a new key")
        try:
            connection = _Connection(stream, self._secret_for(link_id), nonce)
        except UnusableKey as error:
            raise self._refusal(str(error)) from None
        except UnusableStore as error:
            raise PortError(str(error), present=True) from None
        hello = b"hello " + self._host_id + b" " + secrets.token_hex(16).encode()
        connection.send(hello)
        answer = _ANSWER.fullmatch(_read_line(stream))
        if not answer:
            raise self._refusal("did not accept this computer's link key, or hung up before it could")
        if not hmac.compare_digest(answer[2], connection.tag(b"s2s/1 answer\0", hello + b" " + answer[1])):
            raise self._refusal("does not hold the link key that it names, so it is not your board")
        if answer[1] == b"busy":
            raise self._refusal(
                "is in use by another listen, over Wi-Fi or USB. If that has just stopped, wait 12 s"
            )
        self._link_id = link_id
        return connection

    def _refusal(self, reason: str) -> PortError:
        return PortError(f"{self.name} {reason}", present=True)


class _Connection(threading.Thread):
    """Receives and confirms on a thread of its own, so that a pause in verifying holds up no board."""

    def __init__(self, stream: socket.socket, secret: bytes, nonce: bytes) -> None:
        super().__init__(daemon=True)
        self._stream, self._secret, self._nonce = stream, secret, nonce
        self._sending, self._receiving = threading.Lock(), threading.Lock()
        self._lines = 0
        self._unread = bytearray()
        self._ended = False

    def tag(self, label: bytes, text: bytes) -> bytes:
        return hmac.digest(self._secret, label + self._nonce + text, "sha256")[:_TAG_BYTES].hex().encode()

    def send(self, line: bytes) -> None:
        """A failure ends the connection, which shows at the next `take`."""
        with self._sending:
            tag = self.tag(b"s2s/1 command\0", self._lines.to_bytes(4, "little") + line)
            self._lines += 1
            try:
                self._stream.sendall(tag + b" " + line + b"\n")
            except OSError:
                self._hang_up()

    def take(self) -> bytes | None:
        """What has arrived, or None once the connection has ended and all of that is taken."""
        with self._receiving:
            data = bytes(self._unread[:_READ_BYTES])
            del self._unread[:_READ_BYTES]
            return None if self._ended and not data else data

    def close(self) -> None:
        self._hang_up()
        self.join()
        self._stream.close()

    def run(self) -> None:
        received, heard_at = 0, time.monotonic()
        self._stream.settimeout(_HEARTBEAT_S)
        while time.monotonic() - heard_at < _DEAD_S and len(self._unread) < _MOST_UNREAD_BYTES:
            try:
                if not (data := self._stream.recv(_READ_BYTES)):
                    break
                received, heard_at = received + len(data), time.monotonic()
                with self._receiving:
                    self._unread += data
            except TimeoutError:
                pass
            except OSError:
                break
            self.send(b"received %d" % (received % _COUNT_PERIOD))
        self._hang_up()
        with self._receiving:
            self._ended = True

    def _hang_up(self) -> None:
        with suppress(OSError):
            self._stream.shutdown(socket.SHUT_RDWR)


def _read_line(stream: socket.socket) -> bytes:
    """A line of the handshake, and no byte of the frames behind it. Or what came of it in time."""
    line, deadline = b"", time.monotonic() + _ANSWER_S
    with suppress(OSError):
        while len(line) < _LINE_BYTES and (left_s := deadline - time.monotonic()) > 0:
            stream.settimeout(left_s)
            if (byte := stream.recv(1)) in (b"", b"\n"):
                return line
            line += byte
    return line


def _explain(error: OSError) -> str:
    advice = "`s2s-host listen` on the board's USB port shows its address"
    if isinstance(error, socket.gaierror):
        return f"no device has that name. Try the numeric address: {advice}"
    if isinstance(error, ConnectionRefusedError):
        return f"a device is there, but nothing listens on that port. {advice}"
    if isinstance(error, TimeoutError) or error.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH):
        return f"nothing answers. Is the board on, and is this computer on its network? {advice}"
    return error.strerror or str(error)
