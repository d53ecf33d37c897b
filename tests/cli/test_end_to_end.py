"""The main job: samples through the firmware on 32-bit MicroPython, over a serial line, into `listen`."""

import json
import os
import select
import signal
import subprocess

import numpy as np
import pytest

from s2s_host._io import read_signals
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.body import simulate
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.recording import read_events
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.store import KeyStore
from support.board import board_command
from support.cli import counts, finish, read_until, wait_until
from support.corpus import corpus_dir
from support.pty_board import open_pty

SOURCES = {
    "real": lambda: read_signals(corpus_dir() / "trigno_curls" / "A321_5_2.imu.csv"),
    "simulated": lambda: simulate(21, seed=2),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_window_of_an_imu_and_emg_recording_is_verified(cli, micropython, source):
    signals = SOURCES[source]()
    setup = setup_for(signals)
    sent = list(board_windows(signals, setup))
    assert setup.emg_channels and len(sent) >= 8
    cli.run("keys", "new", "arm")
    store = KeyStore(cli.home)
    command = board_command(micropython, cli.folder / "samples", sent, setup, store.find("arm").secret)

    board_end, host_end = open_pty()
    board = subprocess.Popen(command, stdin=board_end, stdout=board_end)
    try:
        wait_until(lambda: board.poll() is not None or select.select([host_end], [], [], 0)[0])
        assert board.poll() is None, "the firmware did not start"
        listener = cli.start("listen", os.ttyname(host_end), "--out", "take.s2s", "--json")
        read_until(listener.stderr, f"\nwindow {len(sent) - 1} ")
        listener.send_signal(signal.SIGINT)
        result = json.loads(finish(listener, status=0).stdout)
    finally:
        board.kill()
        board.wait()
        os.close(board_end)
        os.close(host_end)

    assert result["ok"] and counts(result) == {"verified": len(sent)}
    assert sum(result["tiers"][tier] for tier in ("GOLD", "SILVER", "BRONZE")) > len(sent) / 2
    public_key = cli.run("keys", "export", "arm").stdout.strip()
    elsewhere = {"S2S_HOME": str(cli.folder / "elsewhere")}
    assert cli.json("verify", "take.s2s", "--key", public_key, env=elsewhere).items() <= result.items()
    events = read_events(cli.folder / "take.s2s", Verifier(store.trust()))
    received = [event.window for event in events if isinstance(event, WindowChecked)]
    np.testing.assert_equal([vars(window) for window in received], [vars(window) for window in sent])
