"""Runs the experiments that ask whether mending makes models better, and prints their tables.

    python -m benchmarks.evidence [armband] [hum] [hapt]

S2S_DATASETS names the folder that holds `electrode_shift`, `emg_hum` and `hapt`. Each experiment's module
states its protocol, and docs/figures.md has the results.
"""

import argparse
import os
from importlib import import_module

EXPERIMENTS = ("armband", "hum", "hapt")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="EXPERIMENT", help="default: all")
    names = parser.parse_args().names or EXPERIMENTS
    if unknown := set(names) - set(EXPERIMENTS):
        parser.error(f"there is no experiment {min(unknown)!r}: choose from {', '.join(EXPERIMENTS)}")
    if not os.environ.get("S2S_DATASETS"):
        parser.error("set S2S_DATASETS to the folder of public datasets")
    for name in names:
        print(f"## {name}\n\n{import_module(f'benchmarks.evidence.{name}').run()}\n", flush=True)


if __name__ == "__main__":
    main()
