"""The real App and the real session on simulated time, with the delays of a board, its line and a busy host.

The figures of each `Kind` are assumptions, from the emulated Pico and from how such links work.
"""

import math
import random
from collections import deque
from dataclasses import asdict, dataclass, replace

from s2s_host._sim import runtime
from s2s_host._sim.wearable import fill_window
from s2s_host._stream.listen import IDLE_S, TIMING_S, Session
from s2s_host._stream.messages import HostTime, Member
from s2s_host._stream.port import PortError
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from support.fake_laws import VERSION, FakeLaws
from support.stream import HMAC, SECRET, SETUP, TRUST, FakeRejudge, windows

BEGAN = HostTime(1_800_000_000 * 10**9, 5000 * 10**9)
_TICKS = 1 << 30


@dataclass(frozen=True)
class Kind:
    nap_s: float
    work_s: float  # to judge and sign a window
    byte_s: float  # on the line
    timer_s: float  # USB's frames or a bridge's latency timer, which bytes for the host wait for
    read_s: float = 120e-6  # for the firmware to take in one byte
    step_s: float = 300e-6


PICO = Kind(nap_s=0.128, work_s=0.075, byte_s=10e-6, timer_s=0.001)
ESP32 = Kind(nap_s=0.007, work_s=0.2, byte_s=87e-6, timer_s=0.001)
ESP32_FTDI = replace(ESP32, timer_s=0.016)


@dataclass(frozen=True)
class Crystal:
    ppm: float
    booted_s: float = -3.0
    wander_ppm: float = 0.0  # swings by this much each way, every ten minutes

    def board_s(self, true_s):
        up_s, pace = true_s - self.booted_s, 2 * math.pi / 600
        return up_s * (1 + self.ppm / 1e6) + self.wander_ppm / 1e6 * math.sin(pace * up_s) / pace

    def true_s(self, board_s):
        true_s = board_s + self.booted_s
        for _ in range(5):
            true_s += board_s - self.board_s(true_s)
        return true_s


class _Board:
    """The sensors, clock and link of one boot. `now_s` is the true time that it has run up to."""

    fault = None

    def __init__(self, rig, crystal, boot_count):
        self.rig, self.crystal, self.sequence = rig, crystal, -1
        self.now_s = max(crystal.booted_s, 0.0)
        self.incoming, self.line_free_s = deque(), 0.0
        module = runtime.load("s2s.window")
        setup = module.Setup(**asdict(rig.setup))
        self.window = module.Window(setup)
        laws, version = FakeLaws(), VERSION
        if rig.samples:
            laws, version = runtime.load("s2s.laws").Laws(setup), runtime.load("s2s.limits").LAWS_VERSION
        body = runtime.load("s2s.lineage").describe(setup, version, "test", {}, "flash", boot_count, b"n")
        signer = runtime.load("s2s.crypto").signer(HMAC, SECRET)
        self.app = runtime.load("s2s.app").App(setup, body, laws, signer, self, self, self)
        self.sequence = int(crystal.board_s(self.now_s) / rig.setup.window_s) - 1
        self._filler = windows(1, rig.setup)[0]

    def step(self):
        """As the loop in boot.py."""
        app, kind = self.app, self.rig.kind
        self.now_s += kind.step_s
        if not app.step():
            self.now_s += 0.001 if app.alert else 0.002 if app.sender.busy else kind.nap_s

    def ticks_us(self):
        return int(self.crystal.board_s(self.now_s) * 1e6) % _TICKS

    def ticks_ms(self):
        return int(self.crystal.board_s(self.now_s) * 1e3) % _TICKS

    def ticks_diff(self, later, earlier):
        return (later - earlier + _TICKS // 2) % _TICKS - _TICKS // 2

    @property
    def time_s(self):
        return int(self.crystal.board_s(self.now_s))

    def past_us(self, ticks_us):
        return self.ticks_diff(ticks_us, self.time_s * 1_000_000)

    def poll(self):
        pass

    def take(self):
        rig = self.rig
        number = int(self.crystal.board_s(self.now_s) / rig.setup.window_s) - 1
        if number == self.sequence:
            return None
        self.sequence, start_s = number, number * rig.setup.window_s
        source = rig.samples or self._filler
        fill_window(self.window, replace(source, start_us=round(start_s * 1e6)))
        self.now_s += rig.kind.work_s
        return self.window

    def release(self):
        pass

    def read(self):
        if not self.incoming or self.incoming[0][0] > self.now_s:
            return -1
        self.now_s += self.rig.kind.read_s
        return self.incoming.popleft()[1]

    def write(self, buffer, start, stop):
        """Takes a whole frame, and nothing more until that has left."""
        if self.line_free_s > self.now_s:
            return 0
        self.now_s += self.rig.kind.step_s
        self.line_free_s = self.now_s + (stop - start) * self.rig.kind.byte_s
        self.rig.deliver(self.line_free_s, bytes(buffer[start:stop]))
        return stop - start


class Rig:
    """One board of a shared take, and the port to it. Each has its own thread, so each can be run alone.

    `samples` is a window to send again and again, for the real laws to judge.
    `host` turns true time into the host's seconds since the take began, on its monotonic clock and in UTC.
    """

    name = "timed"

    def __init__(self, kind, crystal, seed=0, *, setup=SETUP, samples=None, host=lambda s: (s, s), **take):
        self.kind, self.setup, self.samples, self._host = kind, setup, samples, host
        self.now_s, self.plugged, self.deaf = 0.0, True, False
        self.crystals = {}
        self._rng = random.Random(seed)
        self._arriving = deque()
        self.reboot(crystal)
        self.verifier = Verifier(TRUST) if samples else Verifier(TRUST, FakeRejudge)
        take = {"member": Member(bytes(16), 1, 2, BEGAN, self.name)} | take
        self._take = Take(self.verifier, clock=self._clock, **take)
        self._session = Session(self, self._take, lambda: self.now_s)
        random.seed(seed)  # for the host's uneven pauses

    def reboot(self, crystal):
        self._board = _Board(self, crystal, len(self.crystals) + 1)
        self.crystals[self._board.app._encoder.stream_id] = crystal

    def run(self, until_s):
        while self.now_s < until_s and not self._session.done:
            self._session.step()
            timing = self._take.timing
            self._sleep((TIMING_S if timing else IDLE_S) + self._delay_s())
            for _ in range(0 if timing else 10):  # polls that would find nothing are skipped, for speed
                if not self._arriving:
                    self._sleep(IDLE_S)
        return self

    def _sleep(self, seconds):
        self.now_s += seconds
        while self._board.now_s < self.now_s:
            self._board.step()

    def finish(self):
        self._session.stop()
        self.run(math.inf)
        self._session.finish()
        return self._session.summary()

    def errors(self):
        """For each boot: how late the timeline puts each second of it, and its clock."""
        for stream_id, clock in self.verifier.timeline.clocks().items():
            seconds = [clock.board_s[0] + n for n in range(int(clock.seconds))] + [clock.board_s[-1]]
            true_s = [self.crystals[stream_id].true_s(one) for one in seconds]
            yield [clock.shared(a) - self._host(b)[0] for a, b in zip(seconds, true_s, strict=True)], clock

    def _delay_s(self):
        """Of the host's scheduler and USB stack: mostly a fraction of a millisecond, and at times a stall."""
        rng = self._rng
        return 1e-4 + rng.expovariate(1 / 4e-4) + (rng.expovariate(1 / 0.02) if rng.random() < 0.03 else 0)

    def _clock(self):
        monotonic_s, utc_s = self._host(self.now_s)
        return HostTime(BEGAN.utc_ns + int(utc_s * 1e9), BEGAN.monotonic_ns + int(monotonic_s * 1e9))

    def deliver(self, sent_s, data):
        if self.plugged:
            timer_s = self.kind.timer_s
            self._arriving.append((math.ceil(sent_s / timer_s) * timer_s + self._delay_s(), data))

    def open(self):
        if not self.plugged:
            raise PortError("unplugged")

    def close(self):
        self._arriving.clear()

    def read(self):
        self.open()
        data = b""
        while self._arriving and self._arriving[0][0] <= self.now_s:
            data += self._arriving.popleft()[1]
        return data

    def write(self, command):
        if self.plugged and not self.deaf:
            start_s = math.ceil((self.now_s + self._delay_s()) * 1000) / 1000
            self._board.incoming.extend(
                (start_s + (n + 1) * self.kind.byte_s, byte) for n, byte in enumerate(command)
            )
