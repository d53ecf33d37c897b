"""Prints figures as Markdown."""

import numpy as np


def table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def percent(flags):
    return f"{100 * np.mean(flags):.1f}" if np.size(flags) else "-"
