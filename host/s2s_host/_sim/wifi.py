"""Puts a simulated board on Wi-Fi: the firmware's own link, on a TCP socket that only this computer sees."""

import secrets
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from s2s_host._sim import runtime
from s2s_host._sim.wearable import TickClock
from s2s_host._stream.listen import Link
from s2s_host._stream.network import NetworkState
from s2s_host._stream.port import Port
from s2s_host._stream.socket_port import SocketPort
from s2s_host._trust.keys import KEY_BYTES

_LOOPBACK = "127.0.0.1"
_PATIENCE_S = 5.0  # for bytes to cross the loopback
_IDLE_S = 0.0002


@contextmanager
def over_wifi(link: Link) -> Iterator[Link]:
    board = WifiBoard(link.port)
    try:
        board.open()
        yield replace(link, port=board)
    finally:
        board.switch_off()


class WifiBoard:
    """A port whose bytes pass through the board's `WifiLink`, a socket, and the host's `SocketPort`.

    Each call runs the board's side until the bytes have crossed, so a simulated clock loses no time to it.
    The link key is a throwaway.
    """

    def __init__(self, board: Port) -> None:
        secret = secrets.token_bytes(KEY_BYTES)
        self._board = board
        self._network = LoopbackNetwork()
        self._clock, self._began_s = TickClock(), time.monotonic()
        self._link = runtime.load("s2s.wifi").WifiLink(_Unplugged(), self._network, secret, self._clock)
        self.name = f"socket://{self._network.address}"
        self._port = SocketPort(self.name, lambda link_id: secret)
        self._lines = 0  # that the host has sent, and the board has not yet heard

    def open(self) -> None:
        self._board.open()
        with ThreadPoolExecutor(1) as pool:
            opening = pool.submit(self._port.open)
            while not opening.done():
                self._run_until(opening.done)
        opening.result()

    def write(self, command: bytes) -> None:
        self._lines = sum(map(bool, command.splitlines()))
        self._port.write(command)
        self._run_until(lambda: self._lines <= 0)

    def read(self) -> bytes:
        data, sent, arrived = self._board.read(), 0, bytearray()

        def crossed() -> bool:
            nonlocal sent
            while sent < len(data) and (count := self._link.write(data, sent, len(data))):
                sent += count
            arrived.extend(self._port.read())
            return len(arrived) >= len(data)

        self._run_until(crossed)
        return bytes(arrived)

    def close(self) -> None:
        """Like a real board it stays up, and can be opened again."""
        self._port.close()
        self._board.close()

    def switch_off(self) -> None:
        self.close()
        self._network.close()

    def _run_until(self, done: Callable[[], bool]) -> None:
        give_up_s = time.monotonic() + _PATIENCE_S
        while True:
            self._clock.now_s = time.monotonic() - self._began_s
            if heard := bytes(iter(self._link.read, -1)):
                self._lines -= heard.count(b"\n")
                self._board.write(heard)
            if done() or time.monotonic() > give_up_s:
                return
            time.sleep(_IDLE_S)


class LoopbackNetwork:
    """Stands for the firmware's `Station`."""

    state = NetworkState.JOINED

    def __init__(self) -> None:
        self._listener = socket.create_server((_LOOPBACK, 0))
        self._listener.setblocking(False)
        self._accepted: list[socket.socket] = []
        self.address = f"{_LOOPBACK}:{self._listener.getsockname()[1]}"

    def accept(self) -> "_Socket | None":
        try:
            stream = self._listener.accept()[0]
        except OSError:
            return None
        self._accepted = [one for one in self._accepted if one.fileno() >= 0] + [stream]
        return _Socket(stream)

    def close(self) -> None:
        for one in (self._listener, *self._accepted):
            one.close()


class _Socket:
    """MicroPython's non-blocking socket."""

    def __init__(self, stream: socket.socket) -> None:
        stream.setblocking(False)
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = stream
        self.close = stream.close

    def readinto(self, buffer: bytearray) -> int | None:
        try:
            return self._stream.recv_into(buffer)
        except BlockingIOError:
            return None

    def write(self, buffer: bytes, start: int, count: int) -> int | None:
        try:
            return self._stream.send(buffer[start : start + count])
        except BlockingIOError:
            return None


class _Unplugged:
    """The console of a board on a battery."""

    def read(self) -> int:
        return -1

    def write(self, buffer: bytes, start: int, stop: int) -> int:
        return stop - start
