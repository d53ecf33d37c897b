"""The waits and messages of a session, on a clock that the test moves."""

import errno
from datetime import datetime
from types import SimpleNamespace

import pytest
import serial
from serial.tools.list_ports_common import ListPortInfo

from s2s_host._stream import port, take
from s2s_host._stream.listen import CLOSE_WAIT_S, Session, dated_path
from s2s_host._stream.messages import HostTime
from s2s_host._stream.port import PortError
from s2s_host._stream.silence import SILENCE_S, LinkNews
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from support import stream
from support.stream import STARTING


class Bench:
    """A port, and a session on it."""

    name = "COM7"

    def __init__(self):
        self.now_s, self.incoming, self.sent, self.error = 0.0, b"", b"", None
        verifier = Verifier(stream.TRUST, stream.FakeRejudge)
        take = Take(verifier, clock=lambda: HostTime(0, int(self.now_s * 1e9)))
        self.session = Session(self, take, lambda: self.now_s)

    def open(self):
        if self.error:
            raise self.error

    def read(self):
        self.open()
        data, self.incoming = self.incoming, b""
        return data

    def write(self, command):
        self.sent += command

    def close(self):
        pass

    def after(self, seconds):
        """With a step at least every second."""
        messages = self.after_pause(seconds % 1)
        for _ in range(int(seconds)):
            messages += self.after_pause(1)
        return messages

    def after_pause(self, seconds):
        self.now_s += seconds
        return [news.message for news in self.session.step() if isinstance(news, LinkNews)]


@pytest.fixture
def bench():
    return Bench()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "has been silent"),
        (b"$GPGGA,1\r\n", "only other bytes"),
        (b"\r\n>>> #s2s1", "MicroPython prompt"),
    ],
)
def test_silence_is_reported_once_and_so_is_its_end(bench, data, message):
    bench.incoming = data
    assert bench.after(SILENCE_S - 0.5) == []
    assert message in bench.after(0.5)[0]
    assert bench.after(60) == []
    bench.incoming = stream.wearable().read()
    assert bench.after(0) == ["COM7 is sending frames"]


def test_a_board_that_is_starting_is_not_called_silent(bench):
    bench.incoming = STARTING * 2
    assert bench.after(10) == ["COM7 is starting"]
    bench.incoming = stream.wearable().read()
    assert bench.after(0) == ["COM7 is sending frames"]
    assert not bench.session.summary().problems


@pytest.mark.parametrize(
    ("again", "words"), [(STARTING, "restarting over and over"), (b"", "began to start")]
)
def test_a_board_that_never_finishes_starting_is_reported_once(bench, again, words):
    bench.incoming, messages = STARTING, []
    for _ in range(20):
        messages += bench.after(3)
        bench.incoming = again
    assert len(messages) == 2 and words in messages[1]


def test_a_pause_of_ours_is_not_blamed_on_the_port(bench):
    bench.incoming = stream.wearable().read()
    bench.after(0)
    bench.session.stop()
    assert bench.after_pause(300) == [
        "this program was paused for 300 s, so windows of that time may be missing"
    ]
    assert bench.after(5) == [] and not bench.session.done
    assert "has been silent for 6 s" in bench.after(1)[0]


@pytest.mark.parametrize(
    ("platform", "vendor", "expected"),
    [
        ("win32", 0x10C4, ["dtr 0", "rts 0", "open", "dtr 1", "rts 1"]),
        ("win32", 0x2E8A, ["dtr 1", "rts 1", "open"]),
        ("linux", 0x10C4, ["dtr 1", "rts 1", "open"]),
    ],
)
def test_only_a_cp210x_on_windows_is_opened_with_its_lines_low(monkeypatch, platform, vendor, expected):
    steps = []

    class Serial:
        def __init__(self, **options):
            pass

        def __setattr__(self, name, value):
            if name != "port":
                steps.append(f"{name} {value:d}")

        def open(self):
            steps.append("open")

    monkeypatch.setattr(serial, "Serial", Serial)
    monkeypatch.setattr(port, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(port, "comports", lambda: [SimpleNamespace(device="COM7", vid=vendor)])
    port.SerialPort("com7").open()
    assert steps == expected


def test_the_wait_for_a_closing_frame_is_bounded(bench):
    bench.incoming = stream.wearable().read()
    bench.after(0)
    bench.session.stop()
    bench.after(CLOSE_WAIT_S - 0.5)
    bench.session.stop()
    assert b"close" in bench.sent and not bench.session.done
    bench.after(0.5)
    assert bench.session.done


def test_a_healthy_stream_is_challenged_again_and_again(bench):
    board, challenges = stream.wearable(20, fast=False, monotonic=lambda: bench.now_s), set()
    while not board.finished:
        challenges.update(bench.sent.splitlines())
        board.write(bench.sent)
        bench.sent, bench.incoming = b"", board.read()
        assert bench.after(0.5) == []
    assert len(challenges) >= 5


def test_a_port_that_returns_busy_is_explained_once(bench):
    bench.error = PortError("absent")
    assert "has gone away" in bench.after(0)[0]
    assert bench.after(1) == []
    bench.error = PortError("in use", present=True)
    assert bench.after(1) + bench.after(1) == ["in use"]
    bench.error = None
    assert bench.after(1) == ["COM7 is back"]


def test_an_unplugged_board_is_not_waited_for(bench):
    bench.error = PortError("absent")
    bench.after(0)
    bench.session.stop()
    bench.after(0)
    assert bench.session.done


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (serial.SerialException(errno.ENOENT, ""), "no port COM7. Ports that exist: COM3 (Pico), COM10"),
        (serial.SerialException("could not open port: FileNotFoundError(2)"), "no port COM7. Ports"),
        (serial.SerialException(errno.EACCES, ""), "usermod -aG dialout"),
        (serial.SerialException(errno.EBUSY, ""), "in use. Close"),
        (serial.SerialException("could not open port: PermissionError(13)"), "in use. Close"),
    ],
)
def test_a_port_that_will_not_open_comes_with_advice(monkeypatch, error, advice):
    ports = [ListPortInfo("COM10"), ListPortInfo("COM3")]
    ports[1].description = "Pico"
    monkeypatch.setattr(port, "comports", lambda: ports)
    assert advice in port.explain("COM7", error)


def test_a_dated_name_is_never_one_in_use(tmp_path):
    now = datetime(2026, 3, 4, 5, 6, 7)
    dated_path(now, tmp_path).touch()
    assert dated_path(now, tmp_path).name == "s2s-2026-03-04-050607_2.s2s"


def test_on_windows_stamps_come_from_the_fine_clock(monkeypatch):
    monkeypatch.setattr(take, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(take, "time", SimpleNamespace(time_ns=lambda: 1, perf_counter_ns=lambda: 1234))
    assert take.host_time() == HostTime(1, 1234)
