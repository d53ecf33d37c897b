"""Runs a build of the firmware on the emulated Pico: under a script, or as main.py streaming to a host."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from pico.lockstep import CYCLES_PER_S, STEP_MS, Step, stepped_pico
from s2s_host._core.provenance import Code, Status
from s2s_host._device import image
from s2s_host._stream.events import Notice, StreamStarted, WindowChecked
from s2s_host._stream.messages import HostTime
from s2s_host._stream.preview import Preview
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import ED25519, TrustedKey, public_key_of

CYCLES_PER_MS = CYCLES_PER_S // 1000
BUS_HZ = 400_000
_SCRIPTS = Path(__file__).with_name("board")
_SECRET = bytes(range(32))
_PROMPT = b"\r\n>>> "
_SCRIPT_PATIENCE_S = 300  # these two on the board's clock
_WINDOW_PATIENCE_S = 40


class BenchError(Exception):
    """The firmware did something that makes its timing worthless."""


def script(name):
    return (_SCRIPTS / f"{name}.py").read_bytes()


def run_script(uf2, files, name):
    """The lines of JSON that one of the scripts in board/ prints."""
    # What a board prints before USB is up is lost.
    files = files | {"boot.py": b"import time\ntime.sleep(1)", "main.py": script(name)}
    files["lib/stopwatch.py"] = script("stopwatch")
    said = b""
    with stepped_pico(uf2, files) as step:
        while not said.endswith(_PROMPT):
            last = step(b"")
            said += last.serial
            if last.total > _SCRIPT_PATIENCE_S * CYCLES_PER_S:
                raise BenchError(f"{name} did not end on the board:\n{said.decode(errors='replace')}")
    text = said.decode(errors="replace")
    if "Traceback" in text:
        raise BenchError(f"{name} failed on the board:\n{text[text.index('Traceback') :]}")
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


@dataclass
class Streamed:
    """Every step from power-up, and each verified window with the step in which it arrived."""

    steps: list[Step] = field(default_factory=list)
    arrivals: list[tuple[Step, WindowChecked]] = field(default_factory=list)
    previews: list[tuple[Step, Preview]] = field(default_factory=list)
    commands: bytes = b""  # all that the host sent
    started: int = 0  # the cycle count when start-up was over, and the first header came

    def notes(self):
        return [note for step in self.steps for note in step.notes]


def _check(event):
    if isinstance(event, Notice) and (event.code.fails or event.code in (Code.BOARD_STATUS, Code.REBOOT)):
        raise BenchError(event.message)
    if isinstance(event, WindowChecked):
        if event.status != Status.VERIFIED:
            raise BenchError(f"a window is {event.status}: {event.reason}")
        window = event.window
        if window.imu_lost or window.emg_lost or window.emg_late:
            raise BenchError(
                f"{window.imu_lost} IMU and {window.emg_lost + window.emg_late} EMG rows were lost or late"
            )


def stream(uf2, files, board, feed, windows, probe=None, bus_hz=BUS_HZ, member=None, watched=False):
    """Raises BenchError unless every window verifies with nothing lost. `probe` runs before main.py.

    As a `member` of a take of several boards, it is also asked for the time, and if `watched`, for previews.
    """
    key = {"version": image.KEY_VERSION, "algorithm": ED25519, "secret": _SECRET.hex()}
    files = files | {
        image.CONFIG: json.dumps(board.config(flash_id="0" * 16)).encode(),
        image.KEY: json.dumps(key).encode(),
        "boot.py": script(probe) if probe else b"",
    }
    trusted = TrustedKey("bench", ED25519, public_key_of(_SECRET))
    run, now_ns, heard = Streamed(), 0, 0
    # On the board's clock, so that challenges come as often as they would in real time.
    take = Take(Verifier({trusted.identity: trusted}.get), None, lambda: HostTime(now_ns, now_ns), member)
    if watched:
        take.previews.viewer = lambda preview: run.previews.append((run.steps[-1], preview))
    with stepped_pico(uf2, files, feed, bus_hz) as step:
        while len(run.arrivals) < windows:
            run.commands += (commands := take.commands() if run.started else b"")
            run.steps.append(last := step(commands, 1 if take.timing else STEP_MS))
            now_ns = last.total * 10**9 // CYCLES_PER_S
            for event in take.receive(last.serial):
                _check(event)
                if isinstance(event, StreamStarted):  # only once, since a reboot fails the check
                    run.started = last.total
                elif isinstance(event, WindowChecked):
                    run.arrivals.append((last, event))
                    heard = last.total
            if last.total - heard > _WINDOW_PATIENCE_S * CYCLES_PER_S:
                said = b"".join(each.serial for each in run.steps)[-400:]
                raise BenchError(f"no window came for {_WINDOW_PATIENCE_S} s; the board last said {said!r}")
    return run
