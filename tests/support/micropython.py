"""Runs scripts against the firmware on 32-bit MicroPython, with about the heap of a small board."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from s2s_host._device.mpy import compile_firmware
from s2s_host._sim.runtime import source_dir

BUILD = Path(__file__).resolve().parents[2] / "build"
HEAP = "190k"


@dataclass(frozen=True)
class MicroPython:
    name: str  # "i386" imports the source; "armhf" imports the armv6m .mpy files that a Pico runs
    firmware: Path

    def command(self, script_path, *args, heap=HEAP) -> list[str]:
        """The script can import `s2s`, and the files beside it."""
        launcher = BUILD / "micropython" / self.name / "run"
        search_path = f"MICROPYPATH={self.firmware}:.frozen"
        return ["env", search_path, str(launcher), "-X", f"heapsize={heap}", *map(str, (script_path, *args))]

    def run(self, script_path, *args, stdin=b"", heap=HEAP) -> bytes:
        """Return the standard output, or fail the test with MicroPython's traceback."""
        command = self.command(script_path, *args, heap=heap)
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=1800)
        if done.returncode:
            output = (done.stdout[-2000:] + done.stderr).decode(errors="replace")
            pytest.fail(f"MicroPython ({self.name}) exited with {done.returncode}:\n{output}", pytrace=False)
        return done.stdout


def runtime(name: str) -> MicroPython:
    if not (BUILD / "micropython" / name / "run").exists():
        pytest.skip("needs 32-bit MicroPython, which `make micropython` fetches on Debian")
    return MicroPython(name, compile_firmware("armv6m", BUILD / "mpy") if name == "armhf" else source_dir())


@pytest.fixture(scope="session", params=["i386", "armhf"])
def micropython(request) -> MicroPython:
    return runtime(request.param)
