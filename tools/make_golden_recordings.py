"""Writes the golden recordings for the current format and laws, from simulated data.

Run it when either version changes, and keep the older files: released recordings must go on verifying.
It leaves those that exist alone, so delete the files of an unreleased version first.
"""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from s2s_host._sim import runtime
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.body import simulate
from s2s_host._sim.sources import arm_boards
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.frames import VERSION
from s2s_host._stream.listen import begin
from s2s_host._stream.recording import RecordingWriter
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import ED25519, HMAC_SHA256, TrustedKey, public_key_of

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


def write_several(folder: Path) -> None:
    boards = arm_boards(2, None, 5, fast=True, secret=SECRET)
    key = TrustedKey("golden", ED25519, public_key_of(SECRET))
    for recorder in begin([board.link() for board in boards], {key.identity: key}.get, folder):
        list(recorder.run())
        if not recorder.session.summary().ok:
            sys.exit(f"the take does not verify: {recorder.session.summary().problems}")


def main() -> None:
    version = f"v{VERSION}-laws{runtime.load('s2s.limits').LAWS_VERSION}"
    writers = {f"recording-{version}-{a}.s2s": partial(write, algorithm=a) for a in (ED25519, HMAC_SHA256)}
    for name, writer in (writers | {f"take-{version}": write_several}).items():
        if (GOLDEN / name).exists():
            print(f"{name} already exists")
            continue
        with tempfile.TemporaryDirectory() as folder:  # so that a failure leaves no half-made file
            writer(Path(folder, name))
            shutil.move(Path(folder, name), GOLDEN / name)
        print(name)


if __name__ == "__main__":
    main()
