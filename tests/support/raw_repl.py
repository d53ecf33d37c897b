"""Runs on MicroPython: a board with the raw REPL on its standard streams, and this folder as its flash.

The unix port has no `machine` and exits on a soft reset, so both are supplied here.
"""

import gc
import io
import json
import os
import select
import sys
import time

from models import i2c, icm42688, lsm6dsox, mpu, network

SETTINGS = json.loads(os.getenv("BOARD_SETTINGS"))
BANNER = b"raw REPL; CTRL-B to exit\r\n>"
read, write = sys.stdin.buffer.read, sys.stdout.buffer.write


class Namespace:
    def __init__(self, **members):
        for name, value in members.items():
            setattr(self, name, value)


class Pin:
    OPEN_DRAIN = PULL_UP = OUT = 1

    def __init__(self, number, *args, **options):
        self.number = number

    def value(self, level=None):
        return 1


def now_us():
    return time.time_ns() // 1000


def open_i2c(bus, sda, scl, freq):
    model = {"mpu": mpu, "lsm6dsox": lsm6dsox, "icm42688": icm42688}.get(SETTINGS["imu"])
    wired = model and [sda.number, scl.number] == SETTINGS["wiring"]
    chips = [model.Model(now_us, lambda index, t_us: (0, 0, SETTINGS["gravity"], 0, 0, 0))] if wired else []
    return i2c.Bus(now_us, time.sleep_us, chips)


def reset():
    with open(SETTINGS["resets"], "a") as file:
        file.write("reset\n")
    sys.exit(SETTINGS["reset_status"])  # a new interpreter follows, since a reset clears the heap


def start_main():
    if "main.py" in os.listdir():
        try:  # noqa: SIM105
            stream()
        except KeyboardInterrupt:
            pass


class Line:
    """Both the link and the sensors of the app. A known window comes every half second."""

    fault = None
    sequence = -1

    def __init__(self, window):
        self._window, self._taken_ms = window, time.ticks_ms()
        self._input = select.poll()
        self._input.register(sys.stdin, select.POLLIN)
        self._output = select.poll()
        self._output.register(sys.stdout, select.POLLOUT)

    def read(self):
        byte = read(1) if self._input.poll(0) else None
        if byte == b"\x03":
            raise KeyboardInterrupt
        return byte[0] if byte else -1

    def write(self, buffer, start, stop):
        if not self._output.poll(0):  # as on USB, a line that nobody reads does not hold the board up
            return 0
        return write(memoryview(buffer)[start : min(stop, start + 256)]) or 0

    def take(self):
        if time.ticks_diff(time.ticks_ms(), self._taken_ms) < 500:
            return None
        self.sequence, self._taken_ms = self.sequence + 1, time.ticks_ms()
        self._window.start_s, self._window.start_us = divmod(2_560_000 * self.sequence, 1_000_000)
        return self._window

    def poll(self):
        pass

    release = poll


def stream():
    """The installed app, laws and key, until Ctrl-C. The sensors' drivers are tested elsewhere."""
    from s2s import boot, crypto, limits, lineage, link, selftest
    from s2s.app import App
    from s2s.laws import Laws

    config, key = boot.load_json("s2s_board.json"), boot.load_json("s2s_key.json")
    setup, window = selftest.known_window()
    line = Line(window)
    while SETTINGS["after_reset"] == "run out of memory":
        link.report("the firmware stopped and will restart: MemoryError()", time, line, line.poll)
    about = config["board"], {}, config["flash_id"], 1, os.urandom(16)
    description = lineage.describe(setup, limits.LAWS_VERSION, *about)
    signer = crypto.signer(key["algorithm"], bytes.fromhex(key["secret"]))
    way_out = line
    if config.get("wifi"):
        from s2s.wifi.station import open_link

        way_out = open_link(line)
    App(setup, description, Laws(setup), signer, line, time, way_out).run()


def soft_reset():
    for name in [name for name in sys.modules if name.split(".")[0] == "s2s"]:
        del sys.modules[name]
    return {"__name__": "__main__"}


def pasted():
    write(b"R\x01\x00\x7f")  # a window that no script fills
    source = bytearray()
    while (byte := read(1)) != b"\x04":
        if byte == b"\x03":
            return b""
        source.extend(byte)
    write(b"\x04")
    return bytes(source)


def execute(source, names):
    if SETTINGS["cut_at"] and SETTINGS["cut_at"].encode() in source:
        SETTINGS["cut_at"] = None
        SETTINGS["commands_left"] = SETTINGS["cut_after"]
    if "commands_left" in SETTINGS:
        if not SETTINGS["commands_left"]:
            sys.exit()  # the cable is pulled
        SETTINGS["commands_left"] -= 1
    error = io.StringIO()
    try:
        if SETTINGS["quote_at"] and SETTINGS["quote_at"].encode() in source:
            raise SyntaxError(source.decode()[:150])
        exec(source, names)
    except Exception as failure:
        sys.print_exception(failure, error)
    write(b"\x04" + error.getvalue().encode() + b"\x04>")


def serve():
    names = soft_reset()
    while byte := read(1):
        if byte == b"\x01" and SETTINGS["deaf_for"]:
            SETTINGS["deaf_for"] -= 1
            write(b"\0" * 64)  # a board that swallowed the Ctrl-C streams on
        elif byte == b"\x01":
            write(BANNER)
        elif byte == b"\x04":
            names = soft_reset()
            write(b"OK\r\nMPY: soft reboot\r\n" + BANNER)
        elif byte == b"\x05" and read(2) == b"A\x01":
            execute(pasted(), names)


members = {name: getattr(sys, name) for name in ("stdin", "stdout", "path", "modules")}
python = Namespace(
    name="micropython", version=SETTINGS["version"], _mpy=SETTINGS["mpy"], _machine=SETTINGS["machine"]
)
sys.modules["sys"] = Namespace(implementation=python, maxsize=SETTINGS["maxsize"], platform="rp2", **members)
sys.modules["machine"] = Namespace(Pin=Pin, I2C=open_i2c, reset=reset, unique_id=lambda: b"\xe6\x61\x00\x01")
if SETTINGS["access_point"]:
    clock = Namespace(now_us=now_us)
    sys.modules["network"] = network.Radio(clock, lambda *event: None, *SETTINGS["access_point"])
files = {name: getattr(os, name) for name in ("listdir", "ilistdir", "mkdir", "remove", "rename", "rmdir")}
files["stat"] = lambda path: os.stat(path or ".")  # on a board, "" is the top
sys.modules["os"] = Namespace(urandom=os.urandom, **files)
sys.path[:] = ["", "lib"]
gc.collect()
if "after-reset" in sys.argv:
    start_main()
serve()
