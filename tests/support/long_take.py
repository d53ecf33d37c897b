"""Takes of any length, made quickly by signing a cycle of judged windows again and again."""

import os
import struct
from itertools import pairwise

import numpy as np

from s2s_host._core.signals import BoardSetup
from s2s_host._sim.board import digitise
from s2s_host._sim.body import simulate
from s2s_host._sim.wearable import Wearable
from s2s_host._stream import messages
from s2s_host._stream.frames import PREFIX_BYTES, Deframer, Frame, Kind
from s2s_host._stream.recording import RecordingWriter
from s2s_host._stream.verifier import Seal
from support.stream import ED25519, SECRET, resign

SETUP = BoardSetup(emg_channels=1)  # 256 samples at 100 Hz, and EMG at 1 kHz
_CYCLE_WINDOWS = 8
_LAPS = 5  # after which the sums that the laws carry have settled
_WINDOWS_PER_CHALLENGE = 4
_CHALLENGE_AT = PREFIX_BYTES + messages.ID_BYTES
_STAMP = struct.Struct("<24s3I")  # a window's challenge, sequence and start


def firmware_frames(windows=None):
    """The firmware's header, and its windows for some laps of a cycle. Any later lap equals the last.

    `windows` are the signals of the cycle, which is simulated by default.
    """
    if windows is None:
        signals, edges = simulate(21.0, seed=1), np.arange(_CYCLE_WINDOWS + 1) * SETUP.window_s
        windows = [signals.between(*span) for span in pairwise(edges)]
    cycle = [digitise(signals, SETUP) for signals in windows[:_CYCLE_WINDOWS]]
    board, frames = Wearable(_LAPS * cycle, SETUP, SECRET, ED25519, fast=True), []
    while not board.finished:
        frames += Deframer().feed(board.read())
    header = next(frame for frame in frames if frame.kind == Kind.HEADER)
    return header, [frame for frame in frames if frame.kind == Kind.WINDOW]


def _records(header, laps, count, seal):
    """A take of `count` windows, with the repeated headers, clocks and challenges of a live one."""
    lap = len(laps) // _LAPS
    for sequence in range(count):
        start_us = round(sequence * SETUP.window_s * 1e6)
        now = messages.HostTime(1_800_000_000 * 10**9 + 1000 * start_us, 1000 * start_us)
        yield messages.clock_record(now)
        if sequence % _WINDOWS_PER_CHALLENGE == 0:
            challenge = messages.make_challenge(b"longtake", os.urandom(8), now.utc_ns)
            yield Frame.unsigned(Kind.CHALLENGE, challenge)
        if sequence % 2 == 0:
            yield header
        payload = bytearray(laps[min(sequence, len(laps) - lap + sequence % lap)].payload)
        _STAMP.pack_into(payload, _CHALLENGE_AT, challenge, sequence, *divmod(start_us, 10**6))
        yield resign(Frame(bytes(payload)))
    digest = seal.digest()
    yield Frame.unsigned(Kind.CLOSE_REQUEST, digest)
    body = messages.split_signed(header).digest + challenge + digest + struct.pack("<ii", 0, count - 1)
    prefix = bytes((header.version, Kind.CLOSING, header.payload[2]))
    yield resign(Frame(prefix + body + bytes(64)))


def write_recording(path, frames, count):
    seal = Seal()
    with RecordingWriter(path) as writer:
        for record in _records(*frames, count, seal):
            writer.append(record)
            seal.add(record)
