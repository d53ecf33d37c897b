"""An emulated Pico that runs only when stepped, so that its cycle counts owe nothing to the host's load."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pico.bridge import emulator

CYCLES_PER_S = 125_000_000
STEP_MS = 50


class EmulatorStopped(Exception):
    """It has said why on standard error."""


@dataclass(frozen=True)
class Step:
    """What the board did in one step. The cycle counts run from power-up."""

    serial: bytes
    notes: list[tuple[int, int]]  # the total count and the value, for each `cycles.note`
    total: int
    busy: int  # the core was running code
    bus: int  # the core was awake during an I2C transfer
    flash: int  # the core was waiting for flash

    @property
    def awake(self) -> int:
        return self.busy + self.bus + self.flash


@contextmanager
def stepped_pico(
    uf2: Path, files: Mapping[str, bytes], feed: Path | None = None, bus_hz: int | None = None
) -> Iterator[Callable[..., Step]]:
    """Yields a function that sends bytes and takes a step. Without `bus_hz`, I2C takes no time."""
    with emulator("lockstep.js", uf2, files, feed, *([f"--bus-hz={bus_hz}"] if bus_hz else [])) as node:

        def step(data: bytes, most_ms: int = STEP_MS) -> Step:
            assert node.stdin and node.stdout
            node.stdin.write(f"{most_ms} {data.hex()}\n".encode())
            node.stdin.flush()
            if not (line := node.stdout.readline()):
                raise EmulatorStopped("the emulator stopped")
            answer = json.loads(line)
            return Step(**answer | {"serial": bytes.fromhex(answer["serial"])})

        yield step
