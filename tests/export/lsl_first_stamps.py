"""Prints the first timestamp of each of two IMU streams. Run it only under LSLAPICFG."""

import json
import os

import pylsl

assert os.path.isfile(os.environ["LSLAPICFG"])

inlets = {info.name(): pylsl.StreamInlet(info) for info in pylsl.resolve_byprop("type", "IMU", 2, 30)}
for inlet in inlets.values():
    inlet.open_stream(30)
print("connected", flush=True)
print(json.dumps({name: inlet.pull_sample(30)[1] for name, inlet in inlets.items()}), flush=True)
os._exit(0)  # an inlet would go on looking for its outlet
