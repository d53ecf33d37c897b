"""The commands' memory and time on a long recording. For a day, the targets are 1 GB, and 20 s for `csv`.

    make memory ARGS="--hours 8 json csv"

Both recordings repeat a short simulated movement. That saves no memory, since windows share none, and it
makes the audit follow one duplicate from end to end.
"""

import argparse
import math
import tempfile
from pathlib import Path

from benchmarks.speed.host import run_command
from s2s_host._sim.body import simulate
from support.long_take import SETUP, firmware_frames, write_recording
from support.stream import ED25519, key

_KEY = ("--key", key(algorithm=ED25519).identity.hex())
# Each case's recording, its command, and that command's options.
CASES = {
    "check": ("take.s2s", "check", *_KEY),
    "json": ("take.s2s", "check", "--json", *_KEY),
    "report": ("take.s2s", "report", "--out", "{folder}/report.html", *_KEY),
    "csv": ("table.csv", "check"),
}


def write_take(path, hours):
    """A 100 Hz IMU and one EMG channel at 1 kHz."""
    write_recording(path, firmware_frames(), math.ceil(hours * 3600 / SETUP.window_s))


def write_table(path, hours):
    """A 100 Hz IMU."""
    rows = [",".join(f"{value:.4f}" for value in row) for row in simulate(64.0, seed=1).imu()]
    with path.open("w") as file:
        file.write("time_s,ax,ay,az,gx,gy,gz\n")
        file.writelines(f"{n / 100:.2f},{rows[n % len(rows)]}\n" for n in range(round(hours * 360_000)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--hours", type=float, default=24)
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"there is no case {', '.join(sorted(unknown))}; choose from {', '.join(CASES)}")
    print(f"{f'{args.hours:g} hours':12}{'file MB':>9}{'peak MB':>9}{'CPU s':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for case in args.cases or CASES:
            name, command, *options = CASES[case]
            if not (path := Path(folder, name)).exists():
                (write_take if path.suffix == ".s2s" else write_table)(path, args.hours)
            used = run_command(folder, command, path, *(one.format(folder=folder) for one in options))[1]
            file_mb, peak_mb = path.stat().st_size / 1e6, used["peak_mb"] * 2**20 / 1e6
            print(f"{case:12}{file_mb:9.0f}{peak_mb:9.0f}{used['cpu_s']:9.0f}", flush=True)


if __name__ == "__main__":
    main()
