"""What an hour with ten dropouts costs a board with a card that pauses for 500 ms. The target is no window.

    make dropouts ARGS="usb wifi"

The real firmware runs on 32-bit MicroPython, among models of its chips and its card, on simulated time.
"""

import argparse
import random
import tempfile
from pathlib import Path

from support.bench import run_board
from support.card import PAUSING, pulled_summaries, run_with_card, run_with_card_on_wifi

_LENGTHS_S = (3, 5, 10, 20, 30, 30, 45, 60, 90, 180)
CASES = {
    "usb": lambda folder, seconds, **plan: run_with_card(folder, seconds, "rp2040", **plan),
    "uart": lambda folder, seconds, **plan: run_with_card(folder, seconds, "esp32", **plan),
    "wifi": run_with_card_on_wifi,
    "no-card": run_board,
}


def dropouts(seconds, seed):
    """One in each tenth of the take, at a random place. Their lengths are those of an hour, to scale."""
    rng, tenth_s = random.Random(seed), seconds / len(_LENGTHS_S)
    lengths_s = [length_s * seconds / 3600 for length_s in rng.sample(_LENGTHS_S, len(_LENGTHS_S))]
    starts_s = [tenth_s * (number + rng.uniform(0.2, 0.45)) for number in range(len(lengths_s))]
    return [(start_s, start_s + length_s) for start_s, length_s in zip(starts_s, lengths_s, strict=True)]


def measure(case, seconds, seed):
    has_card = case != "no-card"
    plan = {"card_options": PAUSING, "actions": [(seconds - 1, "log_card")]} if has_card else {}
    with tempfile.TemporaryDirectory() as name:
        run = CASES[case](Path(name), seconds, away=dropouts(seconds, seed), log_pins=False, **plan)
        logs = pulled_summaries(Path(name)) if has_card else []
    return {
        "ok": run.summary.ok,
        "verified": run.summary.windows["verified"],
        "missing": run.summary.windows["missing"],
        "fetched": run.summary.fetched,
        "lost rows": sum(window.imu_lost + window.emg_lost for window in run.windows),
        "pauses": sum(count for _, count in run.logged("card")),
        "logged": sum(log.windows["logged"] for log in logs if log.ok),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"there is no case {', '.join(sorted(unknown))}; choose from {', '.join(CASES)}")
    for case in args.cases or CASES:
        figures = measure(case, 60 * args.minutes, args.seed)
        print(f"{case:8}", ", ".join(f"{name} {value}" for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    main()
