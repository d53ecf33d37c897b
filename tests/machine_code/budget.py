"""The instructions that each kernel may run in the standard workload. `make budget` rewrites them."""

import json
from pathlib import Path

from machine_code import kernels, machines, workloads
from s2s_host._sim.runtime import source_dir

PATH = Path(__file__).with_name("budget.json")
VERSION = 1
SLACK_PERCENT = 5  # the simulator's windows, and mpy-cross's code, differ a little between releases


def read():
    stored = json.loads(PATH.read_text(encoding="utf-8"))
    assert stored["version"] == VERSION, f"{PATH.name} has an unknown version"
    return stored["instructions"]


def excesses(counts, allowed):
    return [
        f"{kernel} ran {count} instructions, and its budget is {allowed.get(kernel, 'missing')}"
        for kernel, count in sorted(counts.items())
        if 100 * count > (100 + SLACK_PERCENT) * allowed.get(kernel, 0)
    ]


def rewrite():
    calls = workloads.record(source_dir(), workloads.standard)
    counts = {}
    for target in machines.TARGETS:
        counts[target] = machines.run(target, kernels.compiled(source_dir(), target), calls, count=True)
        print(f"{target}: {len(counts[target])} kernels, {counts[target].total():,} instructions")
    text = json.dumps({"version": VERSION, "instructions": counts}, indent=1, sort_keys=True)
    PATH.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    rewrite()
