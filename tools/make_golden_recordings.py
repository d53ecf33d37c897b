"""Writes the golden recordings for the current format and laws, from simulated data.

Run it when either version changes, and keep the older files: released recordings must go on verifying.
It overwrites nothing, so delete the files of an unreleased version first.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from s2s_host import _firmware
from s2s_host._device.keys import ED25519, HMAC_SHA256, TrustedKey, public_key_of
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.body import simulate
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.frames import VERSION
from s2s_host._stream.recording import RecordingWriter
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier

GOLDEN = Path(__file__).resolve().parents[1] / "tests" / "golden"
SECRET = bytes(range(32))  # the tests' key, which protects nothing


def write(path: Path, algorithm: str) -> None:
    signals = simulate(11.0, seed=1)
    setup = setup_for(signals)
    board = Wearable(board_windows(signals, setup), setup, SECRET, algorithm, fast=True)
    key = TrustedKey("golden", algorithm, public_key_of(SECRET) if algorithm == ED25519 else SECRET)
    with RecordingWriter(path) as writer:
        take = Take(Verifier({key.identity: key}.get), writer)
        while not board.finished:
            board.write(take.commands())
            take.receive(board.read())
        take.request_close()
        board.write(take.commands())
        take.receive(board.read())
        take.finish()
    if not take.summary().ok:
        sys.exit(f"the take does not verify: {take.summary().problems}")


def main() -> None:
    laws_version = _firmware.load("s2s.limits").LAWS_VERSION
    for algorithm in (ED25519, HMAC_SHA256):
        path = GOLDEN / f"recording-v{VERSION}-laws{laws_version}-{algorithm}.s2s"
        if path.exists():
            sys.exit(f"{path.name} already exists")
        with tempfile.TemporaryDirectory() as folder:  # so that a failure leaves no half-made file
            write(Path(folder, path.name), algorithm)
            shutil.copy(Path(folder, path.name), path)
        print(path.name)


if __name__ == "__main__":
    main()
