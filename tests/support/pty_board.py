"""A simulated wearable on a pseudo-terminal, which a test can pace, unplug and reboot."""

import os
import select
import threading
from contextlib import suppress
from functools import cache

import pytest

from s2s_host._core.signals import BoardSetup
from s2s_host._sim.board import board_windows
from s2s_host._sim.body import simulate
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.listen import HostClock
from support.cli import wait_until
from support.stream import SECRET

SETUP = BoardSetup(emg_channels=1)


@cache
def arm_windows():
    return list(board_windows(simulate(26, seed=1), SETUP))


def open_pty():
    """The board's end and the host's end of a line that changes and echoes nothing."""
    tty = pytest.importorskip("tty", reason="needs pseudo-terminals")
    board_end, host_end = os.openpty()
    tty.setraw(host_end)
    return board_end, host_end


class PtyBoard:
    """`port` is a symlink, as under /dev/serial/by-id. The board's time moves only when told to."""

    def __init__(self, port, secret=SECRET):
        self.port = port
        self._secret = secret
        self.heard = b""
        self.deaf = False
        self._lock = threading.Lock()
        self._boots = 0
        self._thread = None
        self.reboot()
        self.plug()

    def reboot(self, algorithm="ed25519"):
        with self._lock:
            self._boots += 1
            self._now_s, self._free_s = 0.0, None
            self._wearable = Wearable(
                arm_windows(), SETUP, self._secret, algorithm, boot_count=self._boots, monotonic=self._time_s
            )
            self._wearable.open()
            self.heard = b""

    def run_freely(self, ppm):
        """Boot again and keep real time. Return the host's monotonic time at which the board's is zero."""
        with self._lock:
            self._boots += 1
            self._wearable = Wearable(
                arm_windows(), SETUP, self._secret, boot_count=self._boots, monotonic=self._time_s
            )
            self._wearable.open()
            booted_s = HostClock().seconds()
            self._free_s = lambda: (HostClock().seconds() - booted_s) * (1 + ppm / 1e6)
        return booted_s

    def _time_s(self):
        return self._free_s() if self._free_s else self._now_s

    @property
    def key(self):
        return self._wearable.identity.hex()

    def plug(self):
        self._fd, self._host_fd = open_pty()
        os.set_blocking(self._fd, False)
        self._outgoing, self._plugged, self.heard = b"", True, b""
        self.port.symlink_to(os.ttyname(self._host_fd))
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def unplug(self):
        if self._plugged:
            self._plugged = False
            self._thread.join()
            self.port.unlink()
            os.close(self._fd)
            os.close(self._host_fd)

    def wait_for_host(self):
        wait_until(lambda: b"challenge" in self.heard)

    def sample(self, count):
        """Let this many windows pass, and return what the board makes of them, unsent."""
        with self._lock:
            return self._sample(count)

    def stream(self, count):
        with self._lock:
            self._outgoing += self._sample(count)

    def send(self, data):
        with self._lock:
            self._outgoing += data

    def _sample(self, count):
        self._now_s += count * 2.561
        return self._wearable.read()

    def _serve(self):
        while self._plugged:
            readable, _, _ = select.select([self._fd], [], [], 0.002)
            with self._lock:
                if readable:
                    command = os.read(self._fd, 4096)
                    if not self.deaf:
                        self._wearable.write(command)
                        self._outgoing += self._wearable.read()
                    self.heard += command
                elif self._free_s:
                    self._outgoing += self._wearable.read()
                with suppress(BlockingIOError):
                    self._outgoing = self._outgoing[os.write(self._fd, self._outgoing) :]
