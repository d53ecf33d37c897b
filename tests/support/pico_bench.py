"""The real commands against an emulated Pico."""

import json
import signal
from dataclasses import dataclass

import numpy as np

from s2s_host._stream.events import WindowChecked
from s2s_host._stream.recording import read_events
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import parse_public_key
from s2s_host._trust.store import KeyStore
from support.cli import finish, read_until

FLASH_PATIENCE_S = 600  # the emulator runs a busy core several times slower than real time


@dataclass
class Take:
    result: dict  # what `listen --json` printed
    events: list[WindowChecked]

    @property
    def windows(self):
        return [event.window for event in self.events]


class Bench:
    """One Pico with its sensors, and one user's computer."""

    def __init__(self, cli, port, feed):
        self.cli, self.port, self.feed = cli, port, feed

    def flash(self):
        process = self.cli.start("flash", self.port, "--board", "pico")
        stdout, stderr = process.communicate(timeout=FLASH_PATIENCE_S)
        assert process.returncode == 0, stdout + stderr

    def keys(self):
        return [key["public_key"] for key in self.cli.json("keys", "list")["keys"]]

    def listen(self, name, verified):
        process = self.cli.start("listen", self.port, "--out", name, "--json")
        said = ""
        while said.count(" verified ") < verified:
            said += read_until(process.stderr, "\n")
            assert said.count("\n") < 3 * verified + 10, said
        process.send_signal(signal.SIGINT)
        result = json.loads(finish(process).stdout)
        trust = KeyStore().trust(only=[parse_public_key(key) for key in self.keys()])
        events = read_events(self.cli.folder / name, Verifier(trust))
        return Take(result, [event for event in events if isinstance(event, WindowChecked)])


def say(line):
    print(f"\n{line}", end=" ", flush=True)


def place(fed, received):
    """The one row of the looping feed from which `received` follows, with nothing changed or left out."""
    starts = np.arange(len(fed))
    for number, row in enumerate(received):
        starts = starts[(fed[(starts + number) % len(fed)] == row).all(axis=1)]
        assert len(starts), f"row {number} of {len(received)} is {row}, which is not what was fed"
    assert len(starts) == 1
    return int(starts[0])
