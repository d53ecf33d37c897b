"""Runs on the emulated Pico: judges as judge.py does, then prints where the cycles went."""

import json

import judge
import profiler

names = profiler.functions("s2s")
judge.main(lambda: [profiler.watch(address) for address in names])
for address, name in names.items():
    counts = profiler.counts(address)
    if counts["calls"]:
        print(json.dumps(dict(counts, function=name)))
