"""The shipped App on 32-bit MicroPython, against the host's verifier."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from s2s_host._core.signals import BoardSetup
from s2s_host._stream.frames import Deframer
from s2s_host._stream.messages import parse_time
from support.board import board_command
from support.stream import ED25519, HMAC, SECRET, counts, windows

DEFAULT = BoardSetup(emg_channels=1)


@pytest.mark.parametrize(("algorithm", "setup"), [(ED25519, DEFAULT), (HMAC, BoardSetup(gyro_scale=0))])
def test_a_take_arrives_unchanged_and_verifies(micropython, session, tmp_path, algorithm, setup):
    sent = windows(5, setup)
    sent[1].imu[:] = 0  # the shortest COBS blocks
    sent[2].imu[:] = 0x0A03  # the longest, of the two bytes that a console treats specially
    command = board_command(micropython, tmp_path / "in", sent, setup, SECRET, algorithm, fake_laws=True)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as board:
        while not session.take.closed:
            if len(session.windows) == len(sent):
                session.take.request_close()
            board.stdin.write(session.take.commands())
            data = os.read(board.stdout.fileno(), 4096)
            assert data, "the board stopped"
            session.receive(data)
            assert not session.take.summary().skipped_bytes, data
    summary = session.finish()
    assert summary.ok
    assert counts(summary) == {"verified": 5}
    for event, window in zip(session.windows, sent, strict=True):
        np.testing.assert_equal(vars(event.window), vars(window))


def test_telling_the_time_allocates_nothing(micropython):
    said = micropython.run(Path(__file__).with_name("time_on_board.py"))
    [frame] = Deframer().feed(bytes.fromhex(said.decode()))
    reply = parse_time(frame)
    assert (reply.token, reply.request_s, reply.reply_s) == (b"a-_9", 7.25, 7.25)
