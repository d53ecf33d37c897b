"""Feeds windows through the real App on 32-bit MicroPython."""

import json
import struct
from dataclasses import asdict
from pathlib import Path

SCRIPT = Path(__file__).with_name("stdio_board.py")


def board_command(
    micropython,
    path,
    windows,
    setup,
    secret,
    algorithm="ed25519",
    *,
    period_ms=0,
    unprompted=0,
    boot_count=1,
    fake_laws=False,
) -> list[str]:
    """Write the board's input to `path`, and return the command that boots it.

    Its stdin and stdout are the serial link: give it pipes, or one end of a pty in raw mode.
    It sends `unprompted` windows by itself and the rest once a host has sent a line, `period_ms` apart.
    After the last window it goes on answering commands, until its input ends.
    """
    options = {
        "setup": asdict(setup),
        "algorithm": algorithm,
        "secret": secret.hex(),
        "period_ms": period_ms,
        "unprompted": unprompted,
        "boot_count": boot_count,
        "fake_laws": fake_laws,
    }
    with open(path, "wb") as file:
        file.write(json.dumps(options).encode() + b"\n")
        for w in windows:
            imu = (*divmod(w.start_us, 1_000_000), w.imu_rate_mhz, w.temperature_cdeg, w.imu_lost)
            emg = (len(w.emg) if w.emg.size else 0, w.emg_offset_us, w.emg_lost, w.emg_late)
            file.write(struct.pack("<10i", *imu, *emg, w.clock_steps))
            file.write(w.imu.astype("<i2").tobytes() + w.emg.astype("<i2").tobytes())
    return micropython.command(SCRIPT, path)
