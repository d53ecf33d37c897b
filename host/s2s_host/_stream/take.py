"""The host's side of one take, without the port: bytes in; commands, records and events out.

    take = Take(Verifier(trust), writer)
    while not take.closed and not given_up:
        port.write(take.commands())
        show(take.receive(port.read(...)))
        if time_is_up:
            take.request_close()
    show(take.finish())

Let Ctrl-C set a flag for that loop: an exception inside `receive` would drop the bytes it was given.
"""

import random
import secrets
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from s2s_host._core.provenance import Summary
from s2s_host._stream import messages
from s2s_host._stream.backfill import Backfill, Received
from s2s_host._stream.card import FETCHED
from s2s_host._stream.events import Event, StreamStarted, WindowChecked
from s2s_host._stream.frames import FIRST_HOST_KIND, PORT_NEWS, Cause, Deframer, Frame, Kind, Noise
from s2s_host._stream.labeller import BoardLabeller
from s2s_host._stream.messages import HostTime, Malformed, Member, take_id
from s2s_host._stream.preview import Previews
from s2s_host._stream.recording import RecordingWriter
from s2s_host._stream.verifier import Verifier

_RETRY_NS = 1_000_000_000  # a command may be lost, or reach a board that is still booting
_REFRESH_NS = 10_000_000_000

_BURST = 5
_PAUSE_NS = 16_000_000  # at most, within a burst: the period of an FTDI bridge's latency timer
_ALERT_NS = 50_000_000
_ASK_AGAIN_NS = 1_000_000_000
_EARLY_BURSTS, _EARLY_REST_NS = 12, 500_000_000  # so that a short take is timed as well as a long one
_REST_NS = 4_000_000_000


def monotonic_ns() -> int:
    """Counts on while the computer sleeps. On Windows before Python 3.13, `time.monotonic` ticks at 64 Hz."""
    if sys.platform == "linux":
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    elif sys.platform == "darwin":
        return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    else:
        return time.perf_counter_ns()


def host_time() -> HostTime:
    return HostTime(time.time_ns(), monotonic_ns())


class Take:
    """Writes each record before verifying it, so `verify` later sees exactly what was seen live.

    A failed write raises RecordingError from `commands` or `receive`; `finish` still works after it.
    As a `member` of a shared take it starts by recording that, and keeps asking the board for the time.
    So it does for `labels`, whose records it writes before the request to close.
    """

    def __init__(
        self,
        verifier: Verifier,
        writer: RecordingWriter | None = None,
        clock: Callable[[], HostTime] = host_time,
        member: Member | None = None,
        labels: BoardLabeller | None = None,
    ) -> None:
        self.previews = Previews()
        self.backfill = Backfill(verifier)
        self._verifier = verifier
        self._writer = writer
        self._clock = clock
        self._deframer = Deframer()
        self._id = secrets.token_bytes(messages.TAKE_ID_BYTES)
        self._events: list[Event] = []
        self._sent_ns: int | None = None  # None: a command is due at once
        self._answered = False
        self._closing = False
        self._writable = True
        self._stamped: HostTime | None = None  # by the latest clock record
        self._labels = labels
        self._time_requests = TimeRequests() if member else None
        if member:
            self._id = take_id(member.record())
            self._record(member.record())

    @property
    def timing(self) -> bool:
        """Whether round trips are being timed, so that any delay in calling on this take blurs them."""
        return self._time_requests is not None and self._time_requests.in_burst(self._clock().monotonic_ns)

    @property
    def closed(self) -> bool:
        """Whether the closing frame has come. Later bytes are not part of the take and are ignored."""
        return self._verifier.closed

    def commands(self) -> bytes:
        """What to send to the board now: usually nothing. Call it before every read."""
        now = self._clock()
        if self.closed:
            return b""
        self._record_labels()
        request = self.backfill.command(now.monotonic_ns)
        self._record_released(self.backfill.release())
        if self._closing and self.backfill.waiting:  # the seal must cover what is fetched
            return request
        return self._due_command(now) + request  # in this order, since a new take cancels a request

    def _due_command(self, now: HostTime) -> bytes:
        wait_ns = _REFRESH_NS if self._answered and not self._closing else _RETRY_NS
        if self._sent_ns is not None and now.monotonic_ns - self._sent_ns < wait_ns:
            return self._time_command(now) or self.previews.command(now.monotonic_ns)
        self._sent_ns = now.monotonic_ns
        self._stamp(now)
        if self._closing:
            seal = self._verifier.seal.digest()
            self._record(Frame.unsigned(Kind.CLOSE_REQUEST, seal))
            return messages.close_command(seal)
        challenge = messages.make_challenge(self._id, secrets.token_bytes(8), now.utc_ns)
        self._record(Frame.unsigned(Kind.CHALLENGE, challenge))
        if self._writer and self._answered:
            self._writer.sync()
        return messages.challenge_command(challenge)

    def receive(self, data: bytes) -> list[Event]:
        self._record_received(self._deframer.feed(data))
        return self._drain()

    def disconnected(self) -> list[Event]:
        """The port went away. Whatever comes back is challenged afresh."""
        self._start_over()
        self.backfill.disconnected()
        self._record_received(self._deframer.flush())
        return self._drain()

    def request_close(self) -> None:
        """From now on `commands` asks for the closing frame, until it comes. Safe to repeat."""
        if self._labels:
            self._labels.labeller.end()
        if not self._closing:
            self._closing, self._sent_ns = True, None

    def finish(self) -> list[Event]:
        """Call it once, closed or not. The caller closes the writer."""
        if self._labels:
            self._labels.labeller.end()
        if self._writable:
            self._record_labels()
            self._record_received(self._deframer.flush())
            self._record_released(self.backfill.release(everything=True))
        return self._drain() + self._verifier.finish()

    def summary(self) -> Summary:
        return self._verifier.summary()

    def _record_labels(self) -> None:
        if self._labels:
            for record in self._labels.records():
                self._record(record)
            if self._labels.needs_time and not self._time_requests:
                self._time_requests = TimeRequests()

    def _time_command(self, now: HostTime) -> bytes:
        token = (
            self._time_requests.request(now.monotonic_ns)
            if self._time_requests and not self._closing
            else None
        )
        if token is None:
            return b""
        self._stamp(now)
        self._record(Frame.unsigned(Kind.TIME_REQUEST, token))
        return messages.time_command(token)

    def _start_over(self) -> None:
        self._sent_ns, self._answered = None, False
        if self._time_requests:
            self._time_requests.restart()

    def _record_received(self, items: Iterable[Frame | Noise]) -> None:
        now = None
        for item in self.previews.divert(items):
            if self.closed:
                return
            now = now or self._clock()
            if isinstance(item, Frame) and item.kind in PORT_NEWS:
                continue  # it is news of the port, and no part of the take
            if isinstance(item, Frame) and item.kind >= FIRST_HOST_KIND:
                # Record it as noise, or a replay could bring with it the challenge that it answers.
                item = Noise.of(item.encode()[1:-1], Cause.STRAY)
            frame = item if isinstance(item, Frame) else messages.noise_record(item)
            self._record_released(self.backfill.admit(frame, now))
            if self._time_requests and isinstance(item, Frame) and item.kind == Kind.TIME:
                with suppress(Malformed):  # the verifier has reported it
                    reply, now_ns = messages.parse_time(item), self._clock().monotonic_ns
                    if self._time_requests.replied(reply.token, now_ns) and self._labels:
                        self._labels.round_trip(self._time_requests.sent_ns / 1e9, reply, now_ns / 1e9)

    def _record_released(self, released: Iterable[Received]) -> None:
        """A frame that was held keeps the time at which it came."""
        for frame, time_received, fetched in released:
            if self.closed:
                return
            if time_received is not self._stamped:
                self._stamp(time_received)
            if fetched:
                self._record(FETCHED)
            self._record(frame)

    def _stamp(self, now: HostTime) -> None:
        self._stamped = now
        self._record(messages.clock_record(now))

    def _record(self, frame: Frame) -> None:
        if self._writer:
            self._writable = False
            self._writer.append(frame)
            self._writable = True
        for event in self._verifier.feed(frame):
            self._events.append(event)
            if self._labels and isinstance(event, WindowChecked):
                self._labels.window(event)
            if isinstance(event, StreamStarted):
                self._start_over()
            elif isinstance(event, WindowChecked) and event.signed_after_utc_ms is not None:
                self._answered = True

    def _drain(self) -> list[Event]:
        events, self._events = self._events, []
        return events


class TimeRequests:
    """Schedules the requests for a board's time.

    A board may sleep for 128 ms, but stays alert for a while after a request. So requests come in bursts,
    each soon after the last reply. The pauses are random, to sample every phase of USB's frames.
    """

    def __init__(self) -> None:
        self.sent_ns = 0  # of the latest request
        self._token: bytes | None = None
        self._due_ns: int | None = None
        self._alert_until_ns: int | None = None
        self._replies = 0

    def restart(self) -> None:
        """The board may have a new clock."""
        self._due_ns, self._replies = None, 0

    def in_burst(self, now_ns: int) -> bool:
        return self._alert_until_ns is not None and now_ns < self._alert_until_ns

    def request(self, now_ns: int) -> bytes | None:
        """The token of a request, if one is due."""
        if self._due_ns is not None and now_ns < self._due_ns:
            return None
        self._token, self._due_ns = secrets.token_urlsafe(3).encode(), now_ns + _ASK_AGAIN_NS
        self.sent_ns = now_ns
        return self._token

    def replied(self, token: bytes, now_ns: int) -> bool:
        """Return whether it answers the latest request."""
        if token != self._token:
            return False
        self._token, self._replies = None, self._replies + 1
        bursts, within = divmod(self._replies, _BURST)
        rest_ns = 0 if within else _EARLY_REST_NS if bursts < _EARLY_BURSTS else _REST_NS
        self._due_ns = now_ns + rest_ns + random.randrange(_PAUSE_NS)
        self._alert_until_ns = self._due_ns + _ALERT_NS if within else None
        return True
