"""Writes the golden recording that has labels, a mark and a button's press. An existing one is kept.

PYTHONPATH=host python tools/make_golden_labels.py
"""

from pathlib import Path

from s2s_host._core.signals import BoardSetup
from s2s_host._sim.gestures import GestureWearer, PromptedBoard
from s2s_host._sim.sources import VirtualClock
from s2s_host._sim.wearable import demo_trust
from s2s_host._stream.labeller import Labeller
from s2s_host._stream.listen import Recorder
from s2s_host._stream.protocol import load_protocol

GOLDEN = Path(__file__).resolve().parents[1] / "tests" / "golden"
SECRET = bytes(range(32))  # the tests' key
MARK_S = 3.0  # after the board's boot


def main() -> None:
    protocol, clock = load_protocol(GOLDEN / "protocol-v1.toml"), VirtualClock()
    setup = BoardSetup(emg_channels=1, trailer=("button",))
    labeller = Labeller("Zoë", "1", protocol)
    board = PromptedBoard(GestureWearer(protocol, setup, "Zoë", "1", spoilt_share=0.7), setup, SECRET, clock)
    labeller.listeners.append(board.hear)
    recorder = Recorder(board.link(), demo_trust(board), GOLDEN / "labels-v1.s2s", labeller=labeller)
    labeller.mark("mark 7", clock.seconds() + MARK_S)
    for _ in recorder.run():
        pass
    print(labeller.to_json())


if __name__ == "__main__":
    main()
