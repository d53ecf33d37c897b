"""The real main.py on 32-bit MicroPython, and the real session, with loopback sockets and a relay between.

Both ends run on the board's simulated clock, and exchange bytes every EXCHANGE_US, which is thus the
round trip. The relay waits for the host's confirmations, so a busy machine only makes a run slower.
"""

import json
import re
import select
import socket
import struct
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress

from s2s_host._device.wifi import Login, write_wifi_file
from s2s_host._stream.listen import Session
from s2s_host._stream.messages import HostTime
from s2s_host._stream.port import PortError
from s2s_host._stream.socket_port import SocketPort
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.link_keys import LinkKey
from support.bench import Run, board_config, run_board
from support.cli import PATIENCE_S
from support.stream import TRUST

LOOPBACK = "127.0.0.1"
EXCHANGE_US = 50_000
LOGIN = Login("lab", "correct horse")
LINK_KEY = LinkKey(bytes(range(32)), bytes(range(100, 132)))


def run_on_wifi(folder, seconds, script=(), config=None, login=LOGIN, **plan):
    """As `run_board`. `script` has pairs of a time in seconds and a function, which is given the `Air`."""
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        # Bound but not listening, so that the port stays ours until the board takes it too.
        reserved = stack.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind((LOOPBACK, 0))
        write_wifi_file(folder, login, LINK_KEY)
        file = folder / "s2s_wifi.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"port": reserved.getsockname()[1]}))
        air = Air(reserved.getsockname(), script, stack)
        config = (config or board_config()) | {"wifi": True, "led": "LED"}
        plan = {"access_point": [LOGIN.network, LOGIN.password], "sync_us": EXCHANGE_US} | plan
        run_board(folder, seconds, config, host=air, **plan)
    return air


class _Call:
    """One connection through the relay."""

    def __init__(self, host, board):
        self.host, self.board = host, board
        self.down = self.up = b""  # all that has passed to the host, and to the board
        self.open = True
        for stream in (host, board):
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def pump(self):
        while self.open and select.select([self.board], [], [], 0)[0]:
            # MicroPython's unix port cannot turn off Nagle's algorithm, so it must not wait for an ACK.
            self.board.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            self.down += self._pass(self.board, self.host)
        while self.open and select.select([self.host], [], [], PATIENCE_S if self._owed() else 0)[0]:
            self.up += self._pass(self.host, self.board)

    def _owed(self):
        """Whether the host has yet to answer the greeting, or to confirm what it was sent."""
        greeting, _, rest = self.down.partition(b"\n")
        if count := len(rest.partition(b"\n")[2]):
            return not re.search(rb" received %d\n" % count, self.up[-1000:])
        return bool(greeting) and not self.up

    def _pass(self, source, target):
        with suppress(OSError):
            if data := source.recv(65536):
                target.sendall(data)
                return data
        self.close()
        return b""

    def close(self, reset=False):
        for stream in (self.host, self.board) if self.open else ():
            if reset:
                stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            stream.close()
        self.open = False


class Air:
    """The session's port, the relay behind it, and the host of `run_board`. `run.line` is the console."""

    def __init__(self, board_address, script, stack):
        self.run, self.calls, self.previews = Run(), [], []
        self.board_address = board_address
        self.stalled = False
        self.listening = True  # whether the session runs
        self.typed = b""  # for the board's console
        self.now_s = 0.0
        self._script = sorted(script, key=lambda step: step[0])
        self._listener = stack.enter_context(socket.create_server((LOOPBACK, 0)))
        self._pool = stack.enter_context(ThreadPoolExecutor(2))
        self.name = f"socket://{LOOPBACK}:{self._listener.getsockname()[1]}"
        self._port = SocketPort(self.name, lambda link_id: LINK_KEY.secret)
        self.read, self.write, self.close = self._port.read, self._port.write, self._port.close
        stack.callback(self.reset)
        stack.callback(self.close)
        self._take = Take(Verifier(TRUST), clock=lambda: HostTime(*[int(self.now_s * 1e9)] * 2))
        self._take.previews.viewer = lambda preview: self.previews.append((self.now_s, preview))
        self._session = None

    # For a script.

    def stall(self):
        self.stalled = True

    def resume(self):
        self.stalled = False

    def reset(self):
        for call in self.calls:
            call.close(reset=True)

    def refusal_of(self, secret):
        """What a second computer with this link key is told, or None if it gets in."""
        port = SocketPort(self.name, lambda link_id: secret)
        try:
            self.open(port)
        except PortError as error:
            return str(error)
        finally:
            port.close()

    def say_directly(self, data):
        """Send this to the board's socket as another computer, and return all that it answers."""
        with socket.create_connection(self.board_address) as stream:
            stream.sendall(data)
            answer = b""
            for _ in range(6_000_000 // EXCHANGE_US):
                self._advance()
                self._step()
                with suppress(BlockingIOError):
                    try:
                        piece = stream.recv(65536, socket.MSG_DONTWAIT)
                    except ConnectionResetError:
                        piece = b""
                    if not piece:
                        return answer
                    answer += piece
        raise AssertionError(f"the board did not hang up, after {answer[:200]!r}")

    # For the session.

    def open(self, port=None):
        if self.stalled:
            raise PortError("nothing answers")
        opening = self._pool.submit((port or self._port).open)
        assert select.select([self._listener], [], [], PATIENCE_S)[0]
        host = self._listener.accept()[0]
        try:
            self.calls.append(call := _Call(host, socket.create_connection(self.board_address)))
        except ConnectionRefusedError:
            host.close()
        else:
            while call.open and call.down.count(b"\n") < 2:
                self._advance()
        wait([opening])
        opening.result()

    # For `run_board`.

    def converse(self, process, until_ms, close):
        self._process, self._booted_s, self._waiting = process, self.now_s, False
        while self.now_s - self._booted_s < until_ms / 1000:
            self._advance()
            while self._script and self._script[0][0] <= self.now_s:
                self._script.pop(0)[1](self)
            self._step()
        if close and self._session:
            self._session.stop()
            while not self._session.done:
                self._advance()
                self._step()

    def finish(self):
        if self._session:
            self.run.events += self._session.finish()
            self.run.summary = self._session.summary()

    def _step(self):
        if self._session:
            self.run.events += self._session.step()
        elif self.listening:
            with suppress(PortError):
                self.open()
                self._session = Session(self, self._take, lambda: self.now_s)

    def _advance(self):
        """Run the board to its next exchange."""
        process, run = self._process, self.run
        if self._waiting:
            process.stdin.write(bytes([len(self.typed)]) + self.typed)
            process.stdin.flush()
            self.typed = b""
        while (head := process.stdout.read(3))[:1] != b"S":
            assert head[:1] in (b"D", b"E"), (head + process.stdout.read() + process.stderr.read(), run.line)
            body = process.stdout.read(int.from_bytes(head[1:], "little"))
            if head[:1] == b"D":
                run.line += body
            else:
                run.log.append(json.loads(body))
        now_ms, used = struct.unpack("<II", process.stdout.read(8))
        self.now_s, self._waiting = self._booted_s + now_ms / 1000, True
        run.heap.append(used)
        for call in () if self.stalled else self.calls:
            call.pump()
