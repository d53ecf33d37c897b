"""Runs a MicroPython script on the emulated Pico, with the compiled firmware on its file system."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from pico.bridge import HERE, emulated_pico
from s2s_host._device.mpy import compile_firmware

CACHE = HERE.parents[1] / "build" / "mpy"
UNCAPPED = 1000


def library(source: Path | None = None, thumb: bool = True) -> dict[str, bytes]:
    """The board's /lib: the modules in board/, and `s2s` compiled from `source` or from firmware/."""
    folder = compile_firmware("armv6m", CACHE, source, thumb)
    files = {
        f"lib/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in folder.rglob("*.mpy")
    }
    return files | {f"lib/{path.name}": path.read_bytes() for path in (HERE / "board").glob("*.py")}


def run_script(
    uf2: Path, script: Path, files: Mapping[str, bytes], feed: Path | None = None, capture: bool = True
) -> "subprocess.CompletedProcess[str]":
    """Runs `script` on a fresh Pico that holds `files`. If it raises, the return code is not 0."""
    with emulated_pico(uf2, files, feed, UNCAPPED) as port:
        command = [sys.executable, "-m", "mpremote", "connect", port, "run", str(script)]
        return subprocess.run(command, stdout=subprocess.PIPE if capture else None, text=True)
