import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from s2s_host._stream.frames import Deframer
from s2s_host._stream.listen import HostClock
from s2s_host._stream.lsl import BoardClock
from support.cli import finish, read_until
from support.pty_board import SETUP, PtyBoard, arm_windows
from support.stream import flip, sequence_of

PORTS = 12
CONFIG = """\
[ports]
IPv6 = disable
MulticastPort = {port}
BasePort = {base}
PortRange = {count}
AllowRandomPorts = 0
[multicast]
ResolveScope = machine
MachineAddresses = {{127.0.0.1}}
ListenAddress = 127.0.0.1
Interfaces = {{127.0.0.1}}
[lab]
KnownPeers = {{127.0.0.1}}
SessionID = {session}
"""


def unused_ports():
    """The first of a run, so that looking for our streams disturbs nothing else on this machine."""
    for first in range(21_000, 22_000, PORTS):
        with suppress(OSError), ExitStack() as stack:
            for port in range(first, first + PORTS):
                for kind in (socket.SOCK_DGRAM, socket.SOCK_STREAM):
                    stack.enter_context(socket.socket(type=kind)).bind(("127.0.0.1", port))
            return first
    pytest.fail("no free ports")


@pytest.fixture
def loopback(tmp_path, monkeypatch):
    """By default liblsl multicasts to the site, and it falls back on that if it dislikes the file."""
    path, port = tmp_path / "lsl_api.cfg", unused_ports()
    path.write_text(CONFIG.format(port=port, base=port + 1, count=PORTS - 1, session=secrets.token_hex(8)))
    monkeypatch.setenv("LSLAPICFG", str(path))
    # Describing a stream reads the file, and opens no socket.
    probe = [sys.executable, "-c", "import pylsl; pylsl.StreamInfo(source_id='probe')"]
    log = subprocess.run(probe, capture_output=True, text=True, check=True).stderr
    assert f"loaded from {path}" in log and "ERR" not in log and "default config" not in log, log


def test_only_verified_windows_reach_an_inlet(loopback, cli, board):
    listener = cli.start("listen", board.port, "--lsl", "--key", board.key)
    board.wait_for_host()
    reader = [sys.executable, Path(__file__).with_name("lsl_inlet.py")]
    inlet = subprocess.Popen(reader, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    try:
        read_until(inlet.stdout, "connected")
        frames = Deframer().feed(board.sample(3))
        before = time.monotonic()
        board.send(b"".join((flip(f, 500) if sequence_of(f) == 1 else f).encode() for f in frames))
        read_until(listener.stdout, "window ", 3)
        after = time.monotonic()
        listener.send_signal(signal.SIGINT)
        finish(listener, status=1)
        streams = json.loads(finish(inlet, input="").stdout)
    finally:
        inlet.kill()

    imu, emg, markers = streams["IMU"], streams["EMG"], streams["Markers"]
    sent = [arm_windows()[0], arm_windows()[2]]
    scales = np.repeat((SETUP.accel_scale, SETUP.gyro_scale), 3) / 1e9
    np.testing.assert_allclose(imu["rows"], np.vstack([w.imu for w in sent]) * scales, rtol=1e-6)
    np.testing.assert_array_equal(emg["rows"], np.vstack([w.emg for w in sent]))
    verdicts = [json.loads(row[0]) for row in markers["rows"]]
    assert [verdict["sequence"] for verdict in verdicts] == [0, 2]
    assert verdicts[0]["authenticity"] == "verified" and verdicts[0]["tier"] in ("GOLD", "SILVER")

    steps = np.diff(imu["stamps"])
    np.testing.assert_allclose(np.delete(steps, 255), 0.01, rtol=0.025)
    assert steps[255] == pytest.approx(2.57, rel=0.025)
    assert np.median(np.diff(emg["stamps"])) == pytest.approx(0.001, rel=0.025)
    np.testing.assert_allclose(markers["stamps"], imu["stamps"][::256], atol=1e-3, rtol=0)
    assert emg["stamps"][0] == pytest.approx(imu["stamps"][0], abs=0.002)
    if sys.platform == "linux":  # where LSL's clock is the monotonic one
        assert before - 0.01 <= imu["stamps"][-1] <= after + 5.2

    info = ElementTree.fromstring(imu["xml"])
    channels = [(c.findtext("label"), c.findtext("unit")) for c in info.iter("channel")]
    assert channels == [(f"a{x}", "m/s^2") for x in "xyz"] + [(f"g{x}", "rad/s") for x in "xyz"]
    assert json.loads(info.findtext("desc/s2s/lineage"))["key"] == board.key


def test_a_missing_pylsl_is_named_before_anything_is_recorded(cli, board):
    (cli.folder / "pylsl.py").write_text("raise ImportError('no pylsl')")
    result = cli.run("listen", board.port, "--lsl", status=2, env={"PYTHONPATH": os.fspath(cli.folder)})
    assert "-m pip install 'pylsl" in result.stderr
    assert not list(cli.folder.glob("*.s2s"))


@pytest.mark.parametrize("drift", [-100e-6, 100e-6])
def test_stamps_follow_a_drifting_board_through_delays_and_never_step_back(drift):
    clock, ends = BoardClock(), np.arange(1, 1400) * 2.56
    delays = np.random.default_rng(1).exponential(0.02, len(ends))
    delays[0] = 1.0
    stamps = []
    for end, delay in zip(ends, delays, strict=True):
        clock.observe(end, 500 + end * (1 + drift) + delay)
        board_s = end - np.arange(256)[::-1] * 0.01
        stamps.append(board_s + np.interp(board_s, *clock.advance(end)))
    np.testing.assert_allclose(np.diff(np.concatenate(stamps)), 0.01, rtol=0.021)
    errors = np.array(stamps)[:, -1] - (500 + ends * (1 + drift))
    assert np.abs(errors[30:]).max() < 0.025


def test_several_boards_are_published_on_one_timeline(loopback, cli, tmp_path):
    boards = [PtyBoard(tmp_path / f"port{n}", secret=bytes([n]) * 32) for n in (1, 2)]
    keys = [word for board in boards for word in ("--key", board.key)]
    with ExitStack() as stack:
        for board in boards:
            stack.callback(board.unplug)
        process = cli.start("listen", *(board.port for board in boards), *keys, "--lsl")
        for board in boards:
            board.wait_for_host()
        command = [sys.executable, Path(__file__).with_name("lsl_first_stamps.py")]
        inlet = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(inlet.kill)
        read_until(inlet.stdout, "connected")
        booted_s = {f"s2s-{board.key[:8]}-imu": board.run_freely(0) for board in boards}
        first_s = json.loads(read_until(inlet.stdout, "}"))
        process.send_signal(signal.SIGINT)
        finish(process)
    # Arrival times would make each late by as long as its board takes to judge and sign.
    asleep_s = HostClock().seconds() - time.monotonic()
    assert first_s == pytest.approx({name: at_s - asleep_s for name, at_s in booted_s.items()}, abs=0.02)
