"""Runs the real main.py on a modelled board, with the host's real take and verifier at the other end.

Judging and signing cost SLICE_US between two pauses. Soft callbacks get a turn every NATIVE_US of that,
which stands for the longest run of native code. Both are assumptions, not measurements of an ESP32,
and the share of late EMG rests on them: docs/figures.md has the figures for longer runs.
"""

import json
import struct
import subprocess
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from s2s_host._core.provenance import Code
from s2s_host._device.mpy import compile_firmware
from s2s_host._sim import body
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.runtime import source_dir
from s2s_host._stream.events import Notice, StreamStarted, WindowChecked
from s2s_host._stream.frames import Deframer
from s2s_host._stream.messages import HostTime
from s2s_host._stream.preview import is_preview, parse_preview
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from support.micropython import BUILD, runtime
from support.stream import ED25519, SECRET, TRUST

PICO_FREE_BYTES = 225_000  # less the machine code, which the model keeps off the heap
SLICE_US = 3000
NATIVE_US = 400
LOST = -32768
LED, GATE = 25, 15
RAMP_US, RAMP_STEP_US = 1_024_000, 250


def board_config(chip="rp2040", imu_hz=100, pins=(26,), emg_hz=1000, kind="raw"):
    return {
        "version": 1,
        "board": "model",
        "flash_id": "bench",
        "chip": chip,
        "link": "usb" if chip.startswith("rp2") else "uart",
        "segment": "forearm",
        "domain": None,
        "imu": {"bus": 0, "sda": 4, "scl": 5, "rate_hz": imu_hz, "accel_g": 16, "gyro_dps": 2000},
        "emg": {"pins": list(pins), "rate_hz": emg_hz, "kind": kind} if pins else None,
        "led": LED,
        "gate": GATE,
    }


@dataclass
class Run:
    events: list = field(default_factory=list)  # the verifier's
    log: list = field(default_factory=list)  # the models': time in µs, kind, details
    heap: list = field(default_factory=list)  # bytes in use, at each exchange
    line: bytearray = field(default_factory=bytearray)  # all that the board sent
    previews: list = field(default_factory=list)  # that the take passed to its viewer
    commands: bytes = b""
    summary: object = None
    timeline: object = None  # of a member of a shared take

    @property
    def checked(self):
        return [event for event in self.events if isinstance(event, WindowChecked)]

    @property
    def windows(self):
        return [event.window for event in self.checked]

    @property
    def header(self):
        return next(event.header for event in self.events if isinstance(event, StreamStarted))

    @property
    def words(self):
        return [e.message for e in self.events if isinstance(e, Notice) and e.code is Code.BOARD_STATUS]

    def logged(self, kind):
        return [(time_us / 1e6, *details) for time_us, name, details in self.log if name == kind]

    def levels(self, pin):
        return [(time_s, level) for time_s, number, level in self.logged("pin") if number == pin]


@cache
def _compiled_i386():
    """A board runs .mpy files, and so needs no heap for the compiler."""
    return replace(runtime("i386"), firmware=compile_firmware("x86", BUILD / "mpy"))


@cache
def _free_bytes(board):
    for_compiler = 20_000 if board.firmware == source_dir() else 0  # which no flashed board runs
    return for_compiler + int(board.run("-c", "import gc; gc.collect(); print(gc.mem_free())"))


def run_board(
    folder,
    seconds,
    config=None,
    *,
    board=None,
    imu_rows=None,
    emg_codes=None,
    key=True,
    boots=1,
    boot_noise=b"",
    member=None,
    previews=False,
    also_sent=(),
    host=None,
    away=(),
    heap="360k",
    **plan,
):
    """Listen for `seconds` from power-on, close the take, press Ctrl-C, and let a minute pass.

    `imu_rows` are fed by sample number, and `emg_codes` by the millisecond. `actions` are lists of a time in
    seconds, a method of the modelled board and its arguments. Each boot but the last ends in a power cut.
    Each of `also_sent` goes before the take's commands in one exchange.
    `away` lists the spans of seconds in which the line carries nothing either way.
    """
    board = board or _compiled_i386()
    config = config or board_config()
    folder.mkdir(exist_ok=True)
    (folder / "s2s_board.json").write_text(json.dumps(config))
    if key:
        secret = {"version": 1, "algorithm": ED25519, "secret": SECRET.hex()}
        (folder / "s2s_key.json").write_text(json.dumps(secret))
    for name, samples in (("imu", imu_rows), ("emg", emg_codes)):
        plan[f"{name}_file"] = samples is not None
        if samples is not None:
            np.asarray(samples, "<i2").tofile(folder / f"{name}.bin")
    defaults = {
        "config": config,
        "main": str(source_dir() / "main.py"),
        "free_bytes": PICO_FREE_BYTES if config["chip"].startswith("rp2") else _free_bytes(board),
        "imu": "mpu",
        "imu_options": {},
        "card_options": {},
        "actions": [],
        "first_tick_us": 0,
        "slice_us": SLICE_US,
        "native_us": NATIVE_US,
        "sync_us": 500_000,
        "log_pins": True,
        "log_writes": previews,
        "poll_from_us": 0,
        "poll_gaps_us": [],  # if given, the firmware gets to poll only after each of these in turn
    }
    (folder / "plan.json").write_text(json.dumps(defaults | plan))
    # The heap keeps each module's path, so that must be as short as on a board.
    (folder / "lib").unlink(missing_ok=True)
    (folder / "lib").symlink_to(board.firmware)
    command = board.command(Path(__file__).with_name("modelled_board.py"), folder, heap=heap)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    host = host or _Host(member, previews)
    host.also_sent = iter(also_sent)
    host.away = away
    for boot in range(1, boots + 1):
        host.run.line += boot_noise
        with subprocess.Popen(command, **pipes) as process:
            try:
                host.converse(process, 1000 * seconds, close=boot == boots)
            finally:
                process.kill()
    return host.finish()


class _Host:
    def __init__(self, member, previews=False):
        self.run = Run()
        self.also_sent = iter(())
        self._now_ns = self._heard = 0
        self.away = ()
        verifier = Verifier(TRUST)
        self._take = Take(verifier, clock=lambda: HostTime(self._now_ns, self._now_ns), member=member)
        self.run.timeline = verifier.timeline
        if previews:
            self._take.previews.viewer = self.run.previews.append

    def converse(self, process, until_ms, close):
        run, take, boot_ns, interrupted = self.run, self._take, self._now_ns, False
        while head := process.stdout.read(3):
            assert head[:1] in b"DES", (head + process.stdout.read()).decode(errors="replace")
            body = process.stdout.read(int.from_bytes(head[1:], "little"))
            if head[:1] == b"D":
                run.line += b"" if self._is_away() else body
                continue
            if head[:1] == b"E":
                run.log.append(json.loads(body))
                continue
            now_ms, used = struct.unpack("<II", body)
            self._now_ns = boot_ns + now_ms * 10**6
            run.heap.append(used)
            self._receive()
            if now_ms >= until_ms:
                if not close:
                    return
                take.request_close()
            reply = b"" if interrupted else next(self.also_sent, b"") + take.commands()
            reply = b"" if self._is_away() else reply
            run.commands += reply
            if not interrupted and (take.closed or now_ms >= until_ms + 10_000):
                reply, interrupted = b"\x03", True
            process.stdin.write(bytes([len(reply)]) + reply)
            process.stdin.flush()
        assert process.wait() == 0, process.stderr.read().decode(errors="replace")

    def _is_away(self):
        return any(start_s <= self._now_ns / 1e9 < stop_s for start_s, stop_s in self.away)

    def finish(self):
        self._receive()
        self.run.events += self._take.finish()
        self.run.summary = self._take.summary()
        return self.run

    def _receive(self):
        self.run.events += self._take.receive(bytes(self.run.line[self._heard :]))
        self._heard = len(self.run.line)


def run_script(folder, seconds, config, source, **plan):
    """Run this source in place of main.py, and return the lines that it printed."""
    folder.mkdir(exist_ok=True)
    printing = "def print(line): __import__('__main__').send('E', b'[0, \"print\", [%s]]' % dumps(line))\n"
    (folder / "script.py").write_text(f"from json import dumps\n{printing}{source}")
    run = run_board(folder, seconds, config, main=str(folder / "script.py"), **plan)
    return [line for _, line in run.logged("print")]


def true_times_us(window):
    """Of the IMU rows, as the counting pattern tells them."""
    return window.imu[:, 3:].astype(np.int64) @ (1, 1 << 14, 1 << 28)


def claimed_times_us(window):
    return window.start_us + np.arange(len(window.imu)) * 1e9 / window.imu_rate_mhz


def assert_counting(windows):
    """Every row is the sample that belongs in its place, or is marked and counted as lost."""
    rows = np.concatenate([window.imu for window in windows]).astype(np.int64)
    kept = np.flatnonzero(rows[:, 0] != LOST)
    assert len(set(rows[kept, 0] + (rows[kept, 1] << 14) - kept)) == 1
    assert (rows[kept, 2] == 2048).all()
    assert len(rows) - len(kept) == sum(window.imu_lost for window in windows)


def emg_errors_us(window, rate_hz):
    """How much later each EMG reading was taken than the IMU's timeline says. Lost rows are left out."""
    kept = window.imu[:, 0] != LOST
    imu_error_us = np.median((true_times_us(window) - claimed_times_us(window))[kept])
    claimed_us = window.start_us + window.emg_offset_us + np.arange(len(window.emg)) * 1e6 / rate_hz
    ramp_us = (window.emg - 1000 * np.arange(window.emg.shape[1]) + 0.5) * RAMP_STEP_US
    errors_us = (ramp_us - claimed_us[:, None] - imu_error_us + RAMP_US / 2) % RAMP_US - RAMP_US / 2
    return errors_us[window.emg[:, 0] != LOST]


def assert_emg_unbroken(windows, rate_hz):
    """No row falls between two windows, or into both."""
    starts_us = np.array([window.start_us + window.emg_offset_us for window in windows])
    rows = np.array([len(window.emg) for window in windows])
    assert np.abs(np.diff(starts_us) * rate_hz / 1e6 - rows[:-1]).max() < 1
    assert abs((starts_us[-1] - starts_us[0]) * rate_hz / 1e6 - rows[:-1].sum()) < 1


def sample_rate_error(window):
    times_us = true_times_us(window)
    return window.imu_rate_mhz * (times_us[-1] - times_us[0]) / (len(times_us) - 1) / 1e9 - 1


def preview_delays_s(run):
    """For each preview but the first, the age of its oldest new sample when its last byte was written."""
    period_s = 1000 / run.header.setup.imu_rate_mhz
    emg_lag_rows = 2 if run.header.setup.emg_channels else 0  # capture keeps the EMG this far behind
    deframer, at, written_s, ends_s = Deframer(), 0, [], []
    for time_s, count in run.logged("wrote"):
        for one in map(parse_preview, filter(is_preview, deframer.feed(bytes(run.line[at : at + count])))):
            written_s.append(time_s)
            ends_s.append(one.window_start_us / 1e6 + (one.filled - emg_lag_rows) * period_s)
        at += count
    return np.array(written_s)[1:] - ends_s[:-1]


def arm_rows(seconds):
    """A moving forearm as a 100 Hz IMU feels it."""
    signals = body.simulate(seconds, seed=1)
    return np.concatenate([window.imu for window in board_windows(signals, setup_for(signals))])
