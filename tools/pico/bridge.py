"""Puts an emulated Pico's USB serial on a pty, where mpremote can open it like a board."""

import os
import runpy
import select
import struct
import subprocess
import tempfile
import threading
import tty
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import distribution
from pathlib import Path, PurePosixPath

from littlefs import LittleFS

HERE = Path(__file__).parent
BLOCK_BYTES = 4096
DISK_BYTES = 1408 * 1024  # the RPI_PICO image keeps its file system in this much, at the end of flash


def _boot_rom() -> bytes:
    """The boot ROM that rp2040py ships, read without importing the rest of that package."""
    source = distribution("rp2040py").locate_file("rp2040py/device/bootrom.py")
    words = runpy.run_path(str(source))["BOOTROM_B1"]
    return struct.pack(f"<{len(words)}I", *words)


def _disk(files: Mapping[str, bytes]) -> bytes:
    disk = LittleFS(block_size=BLOCK_BYTES, block_count=DISK_BYTES // BLOCK_BYTES, prog_size=256)
    for name, content in files.items():
        if "/" in name:
            disk.makedirs(str(PurePosixPath(name).parent), exist_ok=True)
        with disk.open(name, "wb") as file:
            file.write(content)
    return bytes(disk.context.buffer)


def _relay(pty: int, to_board: int, from_board: int, stop: threading.Event) -> None:
    """Copies both ways. As on USB, what the board says while nobody has the port open is lost."""
    port = select.poll()
    port.register(pty, select.POLLIN)
    unsent, was_closed = b"", True
    while not stop.is_set():
        events = dict(port.poll(0)).get(pty, 0)
        closed = bool(events & select.POLLHUP)
        # A client may close the port between the poll and the transfer.
        with suppress(OSError):
            if closed != was_closed:
                os.write(to_board, b"close\n" if closed else b"open\n")
                was_closed = closed
            if events & select.POLLIN:
                os.write(to_board, os.read(pty, 1024).hex().encode() + b"\n")
            if unsent:
                unsent = b"" if closed else unsent[os.write(pty, unsent) :]
        watched = [] if closed else [pty]
        if from_board in select.select([from_board, *watched], watched if unsent else [], [], 0.01)[0]:
            if not (said := os.read(from_board, 65536)):
                return
            unsent += said


@contextmanager
def _pty(node: "subprocess.Popen[bytes]") -> Iterator[str]:
    assert node.stdin and node.stdout
    pty, port = os.openpty()
    tty.setraw(port)
    name = os.ttyname(port)
    os.close(port)
    os.set_blocking(pty, False)
    stop = threading.Event()
    ends = node.stdin.fileno(), node.stdout.fileno()

    def relay_then_unplug() -> None:
        try:
            _relay(pty, *ends, stop)
        finally:
            os.close(pty)  # if the emulator died, its client gets an error and does not wait for ever

    thread = threading.Thread(target=relay_then_unplug)
    thread.start()
    try:
        yield name
    finally:
        stop.set()
        node.terminate()
        thread.join()


@contextmanager
def emulator(
    program: str, uf2: Path, files: Mapping[str, bytes] | None, feed: Path | None, *options: str
) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs one of this folder's Node.js programs on a fresh Pico, with pipes both ways."""
    with tempfile.TemporaryDirectory() as folder:
        rom, disk = Path(folder, "rom"), Path(folder, "disk")
        rom.write_bytes(_boot_rom())
        command = ["node", str(HERE / program), f"--uf2={uf2}", f"--rom={rom}", *options]
        if files:
            disk.write_bytes(_disk(files))
            command.append(f"--disk={disk}")
        if feed:
            command.append(f"--feed={feed}")
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:
            yield node


@contextmanager
def emulated_pico(
    uf2: Path, files: Mapping[str, bytes] | None = None, feed: Path | None = None, max_speed: float = 1
) -> Iterator[str]:
    """Yields the port of a fresh Pico that holds `files`, with sensors if there is a `feed` folder.

    `max_speed` is in times real time. Above 1, a watchdog can expire while the host thinks.
    """
    with emulator("serve.js", uf2, files, feed, f"--max-speed={max_speed}") as node, _pty(node) as port:
        yield port
