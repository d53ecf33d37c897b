"""What `flash` and `doctor` make of a board after its reset, on a simulated clock."""

from dataclasses import replace

import pytest

from s2s_host._device import doctor
from s2s_host._device.restart import PATIENCE_S, SIGN_OF_LIFE_S, await_windows
from s2s_host._sim import body
from s2s_host._sim.board import board_windows, setup_for
from s2s_host._sim.runtime import load
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.listen import HostClock
from s2s_host._stream.port import PortError
from support import stream
from support.stream import STARTING, TRUST


class Bench(HostClock):
    """A clock, and a Windows port that is away at first and then says one thing each second."""

    name = "COM7"

    def __init__(self, script=(), away_s=3, board=None):
        self.now_s, self.is_open = 0.0, False
        self._script, self._away_s, self._board = list(script), away_s, board

    def monotonic_ns(self):
        return round(self.now_s * 1e9)

    def sleep(self, seconds):
        self.now_s += max(seconds, 0.25)

    def open(self):
        if self.now_s < self._away_s:
            raise PortError("there is no port COM7")
        self.is_open = True

    def read(self):
        if not self._script:
            return self._board.read() if self._board else b""
        self.now_s += 1
        if isinstance(item := self._script.pop(0), Exception):
            raise item
        return item

    def write(self, command):
        if self._board:
            self._board.write(command)

    def close(self):
        self.is_open = False

    def wait(self, count=1, trust=TRUST, flash_id=None):
        result = await_windows(self, trust, count, flash_id, self)
        assert not self.is_open
        return result


def wearable():
    signals = body.simulate(11, seed=1)
    setup = setup_for(signals)
    return Wearable(list(board_windows(signals, setup)), setup, stream.SECRET, stream.HMAC, fast=True)


def status(text):
    return bytes(load("s2s.wire").status_frame(text))


def test_any_port_is_waited_for_and_so_is_a_slow_start():
    result = Bench([STARTING] * 30, board=wearable()).wait()
    assert (result.problem, result.verified) == ("", 1) and result.first_window_s >= 33


@pytest.mark.parametrize(
    ("bench", "words", "by_s"),
    [
        (Bench(away_s=1000), "did not come back after the reset: there is no port COM7", SIGN_OF_LIFE_S),
        (Bench(), "has been silent", SIGN_OF_LIFE_S),
        (Bench([b"Traceback\r\n>>> "]), "at the MicroPython prompt", SIGN_OF_LIFE_S),
        (Bench([STARTING] * 200), "restarting over and over", PATIENCE_S),
        (Bench([STARTING, PortError("gone")] * 9), "restarts over and over", 8),
        (Bench([status("the firmware stopped and will restart: MemoryError()")]), "ran out of memory", 1),
        (Bench([status("no IMU answers on I2C")] * 9), "no IMU answers", 2),
    ],
)
def test_a_board_that_sends_no_window_is_given_up_on_with_the_cause(bench, words, by_s):
    assert words in bench.wait().problem
    assert bench.now_s < by_s + 6


def test_a_window_counts_only_from_this_flash_and_under_a_trusted_key():
    assert "not the one that was flashed" in Bench(board=wearable()).wait(flash_id="other").problem
    assert "untrusted" in Bench(board=wearable()).wait(trust=lambda identity: None).problem


def test_doctor_counts_lost_samples_and_missing_windows():
    result = Bench(board=wearable()).wait(3)
    first, _, last = result.windows[:3]
    assert doctor.check_stream(result).state == "passed"
    assert doctor.check_samples(doctor.stream_figures(result)).state == "passed"
    result.windows = [first, replace(last, window=replace(last.window, imu_lost=7))]
    stream_check, samples = doctor.check_stream(result), doctor.check_samples(doctor.stream_figures(result))
    assert stream_check.state == "failed" and "1 missing" in stream_check.message
    assert samples.state == "failed" and f"IMU: 7 of {2 * len(first.window.imu)} lost" in samples.message


@pytest.mark.parametrize(
    ("judging_us", "free_bytes", "state"), [(540_000, 4000, "passed"), (541_000, 3999, "warning")]
)
def test_doctor_warns_of_a_slow_or_full_board(judging_us, free_bytes, state):
    live = {"judging_us": judging_us, "signing_us": 100_000, "free_bytes": free_bytes, "used_bytes": 1}
    assert doctor.check_load(live).state == doctor.check_heap(live).state == state


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ('s2s-figure ["error", "ValueError(' + "ab" * 32 + ')"]', "ValueError(...)"),
        ('s2s-figure ["judging_us", 12', "the board's answer was garbled"),
        ("s2s-figure 7", "the board's answer was garbled"),
        ("", "the board's answer was garbled"),
    ],
)
def test_doctor_passes_on_no_key_and_no_garbled_figure(line, error):
    assert doctor.parse_figures([line]) == {"error": error}
