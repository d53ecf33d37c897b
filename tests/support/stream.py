"""Takes from a simulated wearable, over a line that a test can interfere with."""

import hashlib
import hmac

import numpy as np
from nacl.signing import SigningKey

from s2s_host._core.provenance import Status
from s2s_host._core.signals import BoardSetup, BoardWindow
from s2s_host._core.verdict import Verdict
from s2s_host._laws.agreement import Agreement
from s2s_host._laws.versions import UnknownLaws
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.frames import Deframer, Frame, Kind
from s2s_host._stream.judging import reference_checker
from s2s_host._stream.messages import HostTime
from s2s_host._stream.recording import MAGIC, RecordingWriter, read_events, read_records
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import TrustedKey, public_key_of
from support.fake_laws import VERSION, FakeLaws

STARTING = Frame.unsigned(Kind.STARTING, b"").encode()
SECRET = bytes(range(32))
PUBLIC_KEY = public_key_of(SECRET)
OTHER_SECRET = bytes(range(100, 132))
ED25519, HMAC = "ed25519", "hmac-sha256"
SETUP = BoardSetup(imu_rate_mhz=50_000, emg_channels=1, emg_rate_hz=100)
LABELS = {1: b"s2s/1 header\0", 2: b"s2s/1 window\0", 3: b"s2s/1 closing\0"}


def key(secret=SECRET, algorithm=HMAC, revoked=False):
    return TrustedKey("arm", algorithm, public_key_of(secret) if algorithm == ED25519 else secret, revoked)


def trusting(*keys):
    return {k.identity: k for k in keys}.get


TRUST = trusting(key(), key(algorithm=ED25519))


class FakeRejudge:
    """The reference for FakeLaws."""

    def __init__(self, laws_version, setup):
        if laws_version != VERSION:
            raise UnknownLaws(laws_version)
        self._previous = None

    def check(self, sequence, window, verdict):
        state = "unchecked" if verdict.memory and self._previous != sequence - 1 else "verified"
        self._previous = sequence
        if verdict.score != 90 or verdict.measurements[:2] != (window.imu[0, 0], window.imu[-1, -1]):
            state = "disagreeing"
        return Agreement(Status(state), f"it is {state}", Verdict("GOLD", 90, "SOCIAL", "forearm", {}))


def windows(count, setup=SETUP):
    """Random counts, with every other field set to something of its own."""
    rng = np.random.default_rng(1)
    rows = setup.imu_samples * setup.emg_rate_hz * 1000 // setup.imu_rate_mhz if setup.emg_channels else 0
    return [
        BoardWindow(
            imu=rng.integers(-32768, 32768, (setup.imu_samples, 6), dtype=np.int16),
            emg=rng.integers(0, 4096, (rows and rows - n % 2, setup.emg_channels), dtype=np.int16),
            imu_rate_mhz=setup.imu_rate_mhz + 7,
            start_us=2**32 + n * 2_560_000,
            emg_offset_us=-123,
            temperature_cdeg=-450,
            imu_lost=1,
            emg_lost=2,
            emg_late=3,
            clock_steps=4,
        )
        for n in range(count)
    ]


def wearable(source=6, secret=SECRET, algorithm=HMAC, setup=SETUP, **options):
    options = {"fast": True, "laws": FakeLaws(), "laws_version": VERSION} | options
    return Wearable(
        windows(source, setup) if isinstance(source, int) else source, setup, secret, algorithm, **options
    )


def resign(frame, edit=bytes, secret=SECRET):
    """The frame with `edit` applied to all before its signature, and signed again."""
    covered = bytes(edit(bytearray(frame.payload[: -64 if frame.payload[2] == 1 else -32])))
    message = LABELS[covered[1]] + hashlib.sha256(covered).digest()
    if covered[2] == 1:
        return Frame(covered + SigningKey(secret).sign(message).signature)
    return Frame(covered + hmac.digest(secret, message, "sha256"))


def flip(frame, at):
    payload = bytearray(frame.payload)
    payload[at] ^= 1
    return Frame(bytes(payload))


def sequence_of(frame):
    return int.from_bytes(frame.payload[59:63], "little") if frame.kind == Kind.WINDOW else None


def on_window(number, change):
    """A line that passes everything but one window, for which it delivers the list `change(frame)`."""
    return lambda frame: change(frame) if sequence_of(frame) == number else [frame]


class Session:
    """A take in progress. Its clock moves on a second with each exchange."""

    def __init__(self, path, trust=TRUST, checker=FakeRejudge):
        self.path, self.events, self.sent = path, [], b""
        self._trust, self._checker, self._now_ns = trust, checker, 0
        self.writer = RecordingWriter(path)
        self.take = Take(Verifier(trust, checker), self.writer, self._clock)

    def _clock(self):
        return HostTime(1_800_000_000 * 10**9 + self._now_ns, self._now_ns)

    def receive(self, *items):
        data = b"".join(item.encode() if isinstance(item, Frame) else item for item in items)
        self.events += self.take.receive(data)

    def exchange(self, board, line=lambda frame: [frame]):
        self._now_ns += 10**9
        commands = self.take.commands()
        self.sent += commands
        board.write(commands)
        for frame in Deframer().feed(board.read()):
            self.receive(*line(frame))

    def stream(self, board, line=lambda frame: [frame]):
        while not board.finished:
            self.exchange(board, line)
        return self

    def close(self, board, line=lambda frame: [frame]):
        self.take.request_close()
        for _ in range(3):
            self.exchange(board, line)
        return self.finish()

    def finish(self):
        """Every test that ends a take also shows that its file verifies to the same summary."""
        self.events += self.take.finish()
        self.writer.close()
        summary = self.take.summary()
        assert verify_file(self.path, self._trust, self._checker) == summary
        return summary

    def run(self, board, line=lambda frame: [frame]):
        return self.stream(board, line).close(board, line)

    @property
    def windows(self):
        return [event for event in self.events if isinstance(event, WindowChecked)]


def record(path, board):
    assert Session(path).run(board).ok
    return list(read_records(path))


def verify_file(path, trust, make_checker=reference_checker):
    verifier = Verifier(trust, make_checker)
    for _ in read_events(path, verifier):
        pass
    return verifier.summary()


def verify_frames(path, frames, trust=TRUST):
    """Verify an edited recording, in which every CRC has been put right."""
    path.write_bytes(MAGIC + b"".join(frame.encode() for frame in frames))
    return verify_file(path, trust, FakeRejudge)


def counts(summary):
    return {name: count for name, count in summary.windows.items() if count}


def codes(summary):
    return {problem.code for problem in summary.problems}
