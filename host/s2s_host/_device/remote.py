"""Talks to a board through `mpremote`, and asks it what it is and what it holds.

mpremote's output can hold the board's secret, so errors pass on only a cleaned line of it.
"""

import errno
import json
import os
import queue
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from s2s_host._core.schema import parse
from s2s_host._device.boards import Board, UnusableBoard
from s2s_host._device.chips import CHIPS
from s2s_host._device.image import CONFIG, KEY, MAIN, PACKAGE
from s2s_host._stream.port import explain

_SILENCE_S = 120  # mpremote itself waits for ever on a board that stops answering
_ATTEMPTS = 3
_CONNECTED = "s2s-connected"
_NO_REPL = "could not enter raw repl"
_ERROR_LINE = re.compile(r"mpremote: |[\w.]*(Error|Exception)\b")
_ADVICE = {
    "failed to access": "Check the port's name and your permission to use it, and close any other program "
    "that has it open",
    _NO_REPL: "Check that the board runs MicroPython, then reset it and try again",
}

Command = Sequence[str]
_NOT_OVER_WIFI = (
    ". `flash` and `doctor` do not work over a board's Wi-Fi: plug it in, and name its serial port"
)


class RemoteError(Exception):
    """mpremote could not finish."""


class Remote:
    """Local file names are relative to `folder`."""

    def __init__(self, port: str, folder: Path, silence_s: float = _SILENCE_S) -> None:
        self._port = os.path.abspath(port) if os.name == "posix" and os.path.exists(port) else port
        self._folder = folder
        self._silence_s = silence_s
        self._scripts = 0

    def script(self, source: str) -> Command:
        """The command that runs this source on the board."""
        self._scripts += 1
        name = f"step{self._scripts}.txt"
        (self._folder / name).write_text(source, encoding="utf-8")
        return ("run", name)

    def run(self, commands: Iterable[Command], watch: Callable[[str], None] = lambda line: None) -> list[str]:
        """Interrupt and soft-reset the board, run the commands, and return the lines of output."""
        # A Ctrl-C that lands in a timer's callback is swallowed there, and mpremote sends only one.
        greeted = [("exec", f"print({_CONNECTED!r})"), *commands]
        for _ in range(_ATTEMPTS):
            lines, status = self._run_once(greeted, watch)
            if not status:
                return lines
            if _CONNECTED in lines or not any(_NO_REPL in line for line in lines):
                break
        advice = _NOT_OVER_WIFI if self._port.startswith("socket://") else ""
        raise RemoteError((self._missing_port() or _error_message(lines)) + advice)

    def _run_once(self, commands: Iterable[Command], watch: Callable[[str], None]) -> tuple[list[str], int]:
        # The prefix stops mpremote from reading "auto" or "list" as anything but a port's name.
        arguments = [sys.executable, "-u", "-m", "mpremote", "connect", f"port:{self._port}"]
        for command in commands:
            arguments += [*command, "+"]
        process = subprocess.Popen(
            arguments,
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        try:
            return self._follow(process, watch), process.wait()
        finally:
            process.kill()
            process.wait()

    def _missing_port(self) -> str | None:
        """mpremote blames another program even where there is no such port."""
        if os.name != "posix" or os.path.exists(self._port) or ":" in self._port:
            return None
        return explain(self._port, FileNotFoundError(errno.ENOENT, self._port))

    def _follow(self, process: subprocess.Popen[bytes], watch: Callable[[str], None]) -> list[str]:
        arrived: queue.Queue[bytes] = queue.Queue()

        def read() -> None:
            assert process.stdout
            with process.stdout:
                for line in process.stdout:
                    arrived.put(line)
            arrived.put(b"")

        threading.Thread(target=read, daemon=True).start()
        lines = []
        try:
            while line := arrived.get(timeout=self._silence_s):
                lines.append(line.decode(errors="replace").strip())
                watch(lines[-1])
        except queue.Empty:
            raise RemoteError(f"the board has not answered for {self._silence_s:g} s") from None
        return lines


def _error_message(lines: list[str]) -> str:
    errors = [line for line in lines if _ERROR_LINE.match(line)]
    if not errors:
        return "mpremote stopped early"
    text = re.sub(r"^mpremote(: |\.transport\.\w+: )", "", errors[-1])
    # Whatever mpremote quotes from the line may be a piece of the key.
    text = re.sub(r"\bb['\"].*|[0-9a-fA-F]{16,}", "...", text)[:200].rstrip(".")
    advice = [words for sign, words in _ADVICE.items() if sign in text]
    return ". ".join([f"mpremote: {text}", *advice])


_OLDEST_VERSION = (1, 25)
_OLDEST_S3_USB_VERSION = (1, 26, 1)
_LEAST_BLOCK_BYTES = 4096  # of a smaller one, the heap's own tables would leave little
_DRIVERS_BYTES = 4_000  # assumed, for an ESP32's I2C, ADC, timer and watchdog
_PROBE_PREFIX = "s2s-probe "
# By the number in `sys.implementation._mpy`: the `-march` values whose code that build loads.
_LOADABLE_ARCHITECTURES = {
    **dict.fromkeys((4, 5, 6, 7, 8), ("armv6m",)),  # the only Arm code that the tests run
    10: ("xtensawin",),
    11: ("rv32imc",),
}

# It must also run on versions too old to flash, to report them. One line for each file saves memory.
_SCRIPT = f"""
import binascii, gc, hashlib, json, os, sys
def tell(key, value):
    print({_PROBE_PREFIX!r} + json.dumps([key, value]))
def text(data):
    return binascii.hexlify(data).decode()
def walk(path):
    try:
        folder = os.stat(path)[0] & 0x4000
    except OSError:
        return
    if folder:
        tell("folder", path)
        for name in os.listdir(path):
            walk(path + "/" + name)
        return
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for chunk in iter_chunks(file):
            digest.update(chunk)
    tell("file", [path, text(digest.digest())])
def iter_chunks(file):
    while True:
        chunk = file.read(512)
        if not chunk:
            return
        yield chunk
gc.collect()
tell("free_bytes", gc.mem_free())
python = sys.implementation
tell("name", python.name)
tell("version", python.version[:3])
tell("mpy", getattr(python, "_mpy", 0))
tell("machine", getattr(python, "_machine", ""))
tell("wide", sys.maxsize > 1 << 32)
try:
    import machine
    tell("unique_id", text(machine.unique_id()))
except (ImportError, AttributeError):
    pass
try:
    import esp32
    blocks = lambda kind: [(region[0], region[2]) for region in esp32.idf_heap_info(kind)]
    tell("data_blocks", blocks(esp32.HEAP_DATA))
    tell("code_blocks", blocks(esp32.HEAP_EXEC))
except ImportError:
    pass
absent = []
for number in range(49):
    try:
        machine.Pin(number)  # with no mode, this changes nothing
    except ValueError:
        absent.append(number)
    except (NameError, AttributeError):
        break
tell("absent_pins", absent)
try:
    exec("@micropython.asm_thumb\\ndef kernel():\\n nop()", dict())
    tell("thumb", True)
except Exception:
    pass
try:
    from network import WLAN
    tell("wlan", True)
except ImportError:
    pass
tell("root", os.listdir())
for path in ({PACKAGE!r}, "s2s", {MAIN!r}):
    walk(path)
if {KEY!r} in os.listdir():
    with open({KEY!r}, "rb") as file:
        tell("key_file", text(file.read(512)))
if {CONFIG!r} in os.listdir():
    with open({CONFIG!r}, "rb") as file:
        tell("config_file", text(file.read(2048)))
tell("done", True)
"""


@dataclass(frozen=True)
class Probe:
    name: str
    version: list[int]
    mpy: int
    machine: str
    wide: bool  # a 64-bit build
    free_bytes: int
    root: list[str]  # the names in the top folder
    files: dict[str, str]  # SHA-256 by path, of the files that flashing may touch
    folders: list[str]  # parents first
    thumb: bool = False  # it has the inline assembler, without which it cannot load assembly either
    wlan: bool = False  # it has a driver for a radio
    unique_id: str | None = None
    key_file: str | None = field(default=None, repr=False)  # in hex
    config_file: str | None = None  # in hex
    absent_pins: list[int] = field(default_factory=list)
    # Of each region of an ESP32's memory outside the heap: its size, and its largest free block.
    data_blocks: list[list[int]] = field(default_factory=list)
    code_blocks: list[list[int]] = field(default_factory=list)

    @property
    def room_bytes(self) -> int:
        """For the heap and machine code together. An ESP32's heap grows into one block after another."""
        # `free_bytes` counts the largest block already. A region may serve for both data and code.
        data_regions = {size for size, _ in self.data_blocks}
        further = sorted(free for _, free in self.data_blocks)[:-1]
        further += [free for size, free in self.code_blocks if size not in data_regions]
        usable = sum(free for free in further if free >= _LEAST_BLOCK_BYTES)
        return self.free_bytes + max(0, usable - _DRIVERS_BYTES)

    @property
    def release(self) -> str:
        return ".".join(map(str, self.version))

    def architecture_for(self, board: Board) -> str:
        """The `-march` to compile with. Refuses a board that is not the one described."""
        if self.name != "micropython" or tuple(self.version) < _OLDEST_VERSION:
            raise UnusableBoard(
                f"the board runs {self.name} {self.release}; "
                f"install MicroPython {_OLDEST_VERSION[0]}.{_OLDEST_VERSION[1]} or later from micropython.org"
            )
        if self.wide:
            raise UnusableBoard("this is a 64-bit MicroPython, and the firmware's arithmetic needs 32 bits")
        mcu = self.machine.rpartition(" with ")[2].lower().replace("-", "")
        chip = re.search(r"rp2\d{3}|esp32([schp]\d)?", mcu)
        loads = [
            name
            for name in _LOADABLE_ARCHITECTURES.get(self.mpy >> 10 & 15, ())
            if name in CHIPS[board.chip].architectures
        ]
        if chip and chip[0] != board.chip:
            raise UnusableBoard(
                f"'{board.name}' is an {board.chip}, but the board says it is {self.machine!r}; "
                "`s2s-host boards` lists the others"
            )
        if (board.radio or board.wifi) and not self.wlan:
            raise UnusableBoard(
                f"'{board.name}' has a radio, but this build of MicroPython ({self.machine}) has no Wi-Fi; "
                "install the build for that board, or see `s2s-host boards` for the others"
            )
        if not loads:
            raise UnusableBoard(
                f"'{board.name}' needs {board.architecture} machine code, "
                f"which this build of MicroPython ({self.machine}) cannot load"
            )
        return loads[0]

    def check_pins(self, board: Board) -> None:
        for pin, role in board.checked_pins().items():
            if pin in self.absent_pins:
                raise UnusableBoard(
                    f"{role} cannot be GPIO {pin}: this build of MicroPython ({self.machine}) has no such "
                    "pin. A build for PSRAM keeps that memory's pins to itself"
                )

    def warnings(self, board: Board) -> list[str]:
        if board.chip == "esp32s3" and tuple(self.version) < _OLDEST_S3_USB_VERSION:
            return [
                f"MicroPython {self.release} loses bytes on an ESP32-S3's own USB port. "
                "Install 1.26.1 or later, or use the board's UART port."
            ]
        return []

    def check_format(self, mpy_file: bytes) -> None:
        """`mpy_file` must hold machine code, since only then does its header give the minor version."""
        ours, theirs = (mpy_file[1], mpy_file[2] & 3), (self.mpy & 255, self.mpy >> 8 & 3)
        if ours != theirs:
            raise UnusableBoard(
                f"MicroPython {self.release} loads .mpy format {theirs[0]}.{theirs[1]}, and the installed "
                f"mpy-cross writes {ours[0]}.{ours[1]}; install the mpy-cross of the same release"
            )


def probe(remote: Remote) -> Probe:
    lines = remote.run([remote.script(_SCRIPT)])
    try:
        answers = [
            json.loads(line.removeprefix(_PROBE_PREFIX)) for line in lines if line.startswith(_PROBE_PREFIX)
        ]
        facts = {key: value for key, value in answers if key not in ("file", "folder")}
        del facts["done"]
        files = dict(value for key, value in answers if key == "file")
        folders = [value for key, value in answers if key == "folder"]
        return parse(Probe, facts | {"files": files, "folders": folders})
    except (ValueError, LookupError, TypeError):
        raise RemoteError("the board's answer was garbled; check the cable, and try again") from None
