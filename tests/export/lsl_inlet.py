"""Prints what three LSL streams carry, up to the end of standard input. Run it only under LSLAPICFG."""

import json
import os
import select
import sys

import pylsl

assert os.path.isfile(os.environ["LSLAPICFG"])

inlets = {info.type(): pylsl.StreamInlet(info) for info in pylsl.resolve_bypred("true()", 3, 30)}
streams = {}
for kind, inlet in inlets.items():
    inlet.open_stream(30)
    streams[kind] = {"xml": inlet.info(30).as_xml(), "rows": [], "stamps": []}
print("connected", flush=True)

ended = False
while not ended:
    ended = bool(select.select([sys.stdin], [], [], 0.05)[0])
    for kind, inlet in inlets.items():
        rows, stamps = inlet.pull_chunk(max_samples=20_000)
        streams[kind]["rows"] += [list(row) for row in rows]
        streams[kind]["stamps"] += list(stamps)
print(json.dumps(streams, default=float), flush=True)
os._exit(0)  # an inlet would go on looking for its outlet
