"""Runs a MicroPython script on an emulated Pico that holds the compiled firmware."""

import argparse
import sys
from pathlib import Path

from pico.script import library, run_script


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m pico", description=__doc__)
    parser.add_argument("uf2", type=Path, help="a MicroPython image for RPI_PICO")
    parser.add_argument("script", type=Path)
    parser.add_argument("files", type=Path, nargs="*", help="more files for the board's root folder")
    parser.add_argument("--firmware", type=Path, help="a folder to compile instead of firmware/")
    parser.add_argument("--feed", type=Path, help="a folder from pico.feed.write_feed, to attach sensors")
    args = parser.parse_args()
    for path in args.uf2, args.script, *args.files:
        if not path.is_file():
            parser.error(f"{path} is not a file")
    files = library(args.firmware) | {path.name: path.read_bytes() for path in args.files}
    return run_script(args.uf2, args.script, files, args.feed, capture=False).returncode


if __name__ == "__main__":
    sys.exit(main())
