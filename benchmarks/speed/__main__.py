"""Times the firmware on the emulated Pico, and the host. Name sections to run only those."""

import argparse
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.speed import instructions, report
from benchmarks.speed.rig import BenchError
from benchmarks.speed.sections import Bench, cpu_figures, several_figures
from pico.lockstep import EmulatorStopped
from s2s_host._device.mpy import CompileError
from s2s_host._sim.runtime import source_dir

# The slowest first, so that the cores finish together.
ON_PICO = (
    "capacity",
    "baseline",
    "calls",
    "shipped-calls",
    "eight",
    "heap",
    "several",
    "previews",
    "cpu",
    "portable-laws",
    "laws",
    "profile",
    "portable-sign",
    "sign",
)
SECTIONS = (*ON_PICO, "instructions", "host")


def _arguments():
    parser = argparse.ArgumentParser(prog="make bench UF2=IMAGE.uf2 ARGS=", description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--uf2", type=Path, required=True, help="a MicroPython image for RPI_PICO")
    parser.add_argument("--firmware", type=Path, default=source_dir(), help="a folder to time instead")
    parser.add_argument("--out", type=Path, default=Path("build/bench.json"), help="gets this run's figures")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(sorted(unknown))}; choose from {', '.join(SECTIONS)}")
    args.sections = set(args.sections or SECTIONS)
    if args.sections & {"cpu", "several", "previews"}:
        args.sections.add("heap")
    if args.sections & set(ON_PICO) and not args.uf2.is_file():
        parser.error("UF2 must be the file of a MicroPython image for the Pico")
    if not (args.firmware / "main.py").is_file():
        parser.error(f"{args.firmware} holds no main.py")
    return args


def _section(bench, name):
    start_s = time.monotonic()
    try:
        found = getattr(bench, name.replace("-", "_"))()
    except (BenchError, CompileError, EmulatorStopped) as error:
        print(f"{name} FAILED: {error}", file=sys.stderr, flush=True)
        return None
    print(f"{name} took {time.monotonic() - start_s:.0f} s", file=sys.stderr, flush=True)
    return found


def _on_pico(args, names):
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            bench = Bench(args.uf2, args.firmware, Path(scratch))
        except ValueError as error:
            sys.exit(f"the bench has no windows to time: {error}")
        count = sum(map(len, bench.runs.values()))
        print(f"{count} moving windows from {bench.origin}: {', '.join(bench.runs)}", flush=True)
        parts = dict(zip(names, pool.map(lambda name: _section(bench, name), names), strict=True))
    figures = {"windows_from": bench.origin, "failed": [name for name in names if parts[name] is None]}
    for part in filter(None, parts.values()):
        figures |= part
    if figures.keys() >= {"periods", "heap"}:
        figures |= cpu_figures(figures["periods"], figures["heap"])
    if figures.keys() >= {"several", "heap"}:
        figures["several"] |= several_figures(figures["several"]["periods"], figures["heap"])
    if figures.keys() >= {"previews", "heap"}:
        figures["previews"] |= cpu_figures(figures["previews"]["periods"], figures["heap"])
    if figures.keys() >= {"busiest_period", "laws_ms", "ed25519_ms"}:
        period = figures["busiest_period"]
        figures["rest_ms"] = (
            period["busy_ms"] - period["capture_ms"] - figures["laws_ms"] - figures["ed25519_ms"]
        )
    print(f"\n{report.table(figures)}", flush=True)
    return figures


def main():
    args = _arguments()
    figures = {"version": 1, "failed": []}
    if names := [name for name in ON_PICO if name in args.sections]:
        figures |= _on_pico(args, names)
    try:
        if "instructions" in args.sections:
            figures["instructions"] = instructions.run(args.firmware)
        if "host" in args.sections and os.environ.get("S2S_CORPUS"):
            from benchmarks.speed import host  # slow to import

            figures["host"] = host.run()  # alone, since it is timed by this machine's clock
        elif "host" in args.sections:
            print("The host was not measured: set S2S_CORPUS to a folder of real recordings.")
    finally:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        args.out.write_text(json.dumps(figures, indent=2) + "\n")
    return 1 if figures["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
