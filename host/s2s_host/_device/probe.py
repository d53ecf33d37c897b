"""Asks a board what it is and what it holds, changing nothing, and decides whether it will do."""

import json
import re
from dataclasses import dataclass, field

from s2s_host._device.boards import CHIPS, Board, UnusableBoard
from s2s_host._device.image import CONFIG, KEY, MAIN, PACKAGE
from s2s_host._device.remote import Remote, RemoteError

OLDEST = (1, 25)
_MARK = "s2s-probe "
# By the number in `sys.implementation._mpy`: the `-march` values whose code that build loads.
_LOADS = {
    4: ("armv6m",),
    **dict.fromkeys((5, 6, 7, 8), ("armv7m", "armv6m")),
    10: ("xtensawin",),
    11: ("rv32imc",),
}

# Plain enough for the old versions that it must report. A line a file keeps its memory small.
_SCRIPT = f"""
import binascii, gc, hashlib, json, os, sys
def tell(key, value):
    print({_MARK!r} + json.dumps([key, value]))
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
    exec("@micropython.asm_thumb\\ndef kernel():\\n nop()", dict())
    tell("thumb", True)
except Exception:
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
    unique_id: str | None = None
    key_file: str | None = field(default=None, repr=False)  # in hex
    config_file: str | None = None  # in hex

    @property
    def release(self) -> str:
        return ".".join(map(str, self.version))

    def architecture_for(self, board: Board) -> str:
        """The `-march` to compile with. Refuses a board that is not the one described."""
        if self.name != "micropython" or tuple(self.version) < OLDEST:
            raise UnusableBoard(
                f"the board runs {self.name} {self.release}; "
                f"install MicroPython {OLDEST[0]}.{OLDEST[1]} or later from micropython.org"
            )
        if self.wide:
            raise UnusableBoard("this is a 64-bit MicroPython, and the firmware's arithmetic needs 32 bits")
        mcu = self.machine.rpartition(" with ")[2].lower().replace("-", "")
        chip = re.search(r"rp2\d{3}|esp32([schp]\d)?", mcu)
        loads = [
            name for name in _LOADS.get(self.mpy >> 10 & 15, ()) if name in CHIPS[board.chip].architectures
        ]
        if chip and chip[0] != board.chip:
            raise UnusableBoard(
                f"'{board.name}' is an {board.chip}, but the board says it is {self.machine!r}; "
                "`s2s-host boards` lists the others"
            )
        if not loads:
            raise UnusableBoard(
                f"'{board.name}' needs {board.architecture} machine code, "
                f"which this build of MicroPython ({self.machine}) cannot load"
            )
        return loads[0]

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
        told = [json.loads(line.removeprefix(_MARK)) for line in lines if line.startswith(_MARK)]
        facts = {key: value for key, value in told if key not in ("file", "folder")}
        del facts["done"]
        files = dict(value for key, value in told if key == "file")
        return Probe(**facts, files=files, folders=[value for key, value in told if key == "folder"])
    except (ValueError, LookupError, TypeError):
        raise RemoteError("the board's answer was garbled; check the cable, and try again") from None
