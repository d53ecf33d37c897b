"""A board that release c9090b4 flashed keeps working with this host.

The golden archive holds that release's main.py, and its firmware as its own `compile_firmware` built it for
x86. It runs on 32-bit MicroPython among modelled chips.
"""

import re
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

import s2s_host
from s2s_host._core.provenance import Status
from s2s_host._stream.frames import Deframer, Frame, Kind
from s2s_host._stream.labeller import Labeller
from s2s_host._stream.messages import HostTime, Member
from s2s_host._stream.preview import COMMAND
from s2s_host._stream.protocol import Gesture, Protocol
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from support.bench import _Host, arm_rows, assert_counting, run_board
from support.micropython import runtime
from support.stream import TRUST

pytestmark = pytest.mark.slow

ARCHIVE = Path(__file__).parents[1] / "golden" / "firmware-c9090b4-x86.tar.xz"
KNOWN_COMMANDS = {b"challenge", b"close", b"time"}
COMMON = {
    "version": 1,
    "board": "model",
    "flash_id": "bench",
    "segment": "forearm",
    "domain": None,
    "imu": {"bus": 0, "sda": 4, "scl": 5, "rate_hz": 100, "accel_g": 16, "gyro_dps": 2000},
    "led": 25,
    "gate": 15,
}
PICO = COMMON | {"chip": "rp2040", "link": "usb", "emg": {"pins": [26], "rate_hz": 1000, "kind": "raw"}}
ESP32 = COMMON | {"chip": "esp32", "link": "uart", "emg": {"pins": [34], "rate_hz": 200, "kind": "envelope"}}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The arguments that make `run_board` boot it."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ARCHIVE) as archive:
        for member in archive:
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return {"board": replace(runtime("i386"), firmware=folder), "main": str(folder / "main.py")}


def newer_commands():
    """Every command word in the host's source that the release lacks, with arguments of several sizes."""
    source = b"".join(path.read_bytes() for path in Path(s2s_host.__file__).parent.rglob("*.py"))
    words = set(re.findall(rb"#s2s1 (\w+)", source)) - KNOWN_COMMANDS
    assert b"preview" in words
    arguments = (b"", b" 1a2b", b" " + 24 * b"1a", b" " + 32 * b"1a")
    return [b"".join(b"#s2s1 %s%s\n" % (word, one) for one in arguments) for word in sorted(words)]


def kinds_sent(run):
    items = Deframer().feed(bytes(run.line))
    assert all(isinstance(item, Frame) for item in items)
    return {item.kind for item in items}


@pytest.mark.parametrize("config", [PICO, ESP32], ids=["pico", "esp32"])
def test_a_watched_take_verifies_by_the_laws_of_that_release(released, tmp_path, config):
    run = run_board(tmp_path, 9, config, imu_rows=arm_rows(30), previews=True, **released)
    assert run.summary.ok and run.summary.closed and run.header.laws_version == 1
    assert [event.status for event in run.checked] == [Status.VERIFIED] * 3
    assert COMMAND in run.commands and not run.previews and not run.words


def test_it_ignores_every_newer_command(released, tmp_path):
    commands = newer_commands()
    run = run_board(tmp_path, 9, PICO, also_sent=[*commands, *commands][:17], **released)
    assert all(command in run.commands for command in commands)
    assert run.summary.ok and run.summary.windows["verified"] == 3 and not run.logged("reset")
    assert kinds_sent(run) == {Kind.HEADER, Kind.WINDOW, Kind.CLOSING}
    assert_counting(run.windows)


def test_it_tells_the_time_as_one_of_several_boards(released, tmp_path):
    member = Member(bytes(16), 1, 2, HostTime(0, 0), "port")
    run = run_board(tmp_path, 6, PICO, member=member, previews=True, sync_us=20_000, **released)
    assert run.summary.ok and Kind.TIME in kinds_sent(run)
    offset_s, bound_s = run.timeline.so_far(run.header.stream_id, 3.0)
    assert abs(offset_s) <= bound_s < 0.2  # the model and the host share a clock


class PromptingHost(_Host):
    def __init__(self, labeller):
        super().__init__(None)
        self.labeller, self.verifier = labeller, Verifier(TRUST)
        self._take = Take(
            self.verifier, clock=lambda: HostTime(self._now_ns, self._now_ns), labels=labeller.add_board()
        )

    def _receive(self):
        super()._receive()
        self.labeller.advance(self._now_ns / 1e9)


def test_it_seals_the_labels_of_a_protocol(released, tmp_path):
    host = PromptingHost(Labeller("01", protocol=Protocol((Gesture("reach"),), 1, hold_s=1, rest_s=1)))
    run = run_board(tmp_path, 9, PICO, imu_rows=arm_rows(30), host=host, sync_us=20_000, **released)
    (label,), (attempt,) = host.verifier.labels.labels, host.labeller.prompter.attempts
    assert run.summary.ok and label.outcome == "kept"
    assert abs(label.start_us - 1e6 * attempt.start_s) <= label.error_us < 50_000  # they share a clock
