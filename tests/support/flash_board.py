"""A board for real mpremote to flash: 32-bit Arm MicroPython behind a pseudo-terminal."""

import json
import os
import signal
import subprocess
import tty
from contextlib import suppress
from pathlib import Path

from support.micropython import BUILD, runtime

TESTS = Path(__file__).resolve().parents[1]
RESET_STATUS = 42
# Runs the interpreter, and a new one whenever it exits for a reset.
POWER = f'"$@"; while [ $? = {RESET_STATUS} ]; do "$@" after-reset; done'
PICO = {
    "reset_status": RESET_STATUS,
    "version": [1, 25, 0],
    "mpy": 4 << 10 | 3 << 8 | 6,
    "machine": "Raspberry Pi Pico with RP2040",
    "maxsize": 2**31 - 1,
    "imu": "mpu",
    "wiring": [4, 5],
    "gravity": 2048,  # in counts
    "after_reset": "stream",  # or "run out of memory"
    "access_point": None,  # or the board has a radio, and this is the network's name, password and address
    "deaf_for": 0,  # this many requests for the raw REPL
    "cut_at": None,  # lose power `cut_after` commands after the first that holds this text
    "cut_after": 0,
    "quote_at": None,  # fail a command that holds this text, and quote it in the error
}


class FlashBoard:
    def __init__(self, folder):
        runtime("i386")  # skips or fails if the runtimes were not fetched
        self.files = folder / "flash"
        self.files.mkdir(exist_ok=True)
        self.port = folder / "port"
        self._resets = folder / "resets"
        self._process = None

    def plug(self, heap="270k", **settings):
        self.unplug()
        master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.port.unlink(missing_ok=True)
        self.port.symlink_to(os.ttyname(self._slave))
        settings = json.dumps({**PICO, "resets": str(self._resets), **settings})
        interpreter = [BUILD / "micropython/armhf/run", "-X", f"heapsize={heap}"]
        self._process = subprocess.Popen(
            ["sh", "-c", POWER, "sh", *interpreter, TESTS / "support/raw_repl.py"],
            start_new_session=True,
            stdin=master,
            stdout=master,
            cwd=self.files,
            env={**os.environ, "MICROPYPATH": str(TESTS), "BOARD_SETTINGS": settings},
        )
        os.close(master)
        return self

    def unplug(self):
        if self._process:
            with suppress(ProcessLookupError):  # it may have lost power already
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            os.close(self._slave)
            self._process = None

    def contents(self):
        paths = (path for path in self.files.rglob("*") if path.is_file())
        return {path.relative_to(self.files).as_posix(): path.read_bytes() for path in paths}

    def read(self, name):
        return json.loads((self.files / name).read_text())

    def was_reset(self):
        return self._resets.exists()
