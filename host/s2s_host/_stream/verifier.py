"""Turns a take's records into events and a summary. Live or from a file, the records are the same."""

import hashlib
from collections import deque
from dataclasses import dataclass, field

from s2s_host._core.provenance import Code, Status, Summary
from s2s_host._stream import messages
from s2s_host._stream.boot import Arrival, Boot, Signer
from s2s_host._stream.events import Event, Notice, StreamStarted, Tally, WindowChecked
from s2s_host._stream.frames import PREFIX_BYTES, VERSION, Cause, Frame, Kind, Noise
from s2s_host._stream.judging import MakeChecker, reference_checker
from s2s_host._stream.labels import TakeLabels
from s2s_host._stream.messages import ID_BYTES, TAKE_ID_BYTES, Closing, HostTime, Malformed, Member, take_id
from s2s_host._stream.timeline import Timeline
from s2s_host._trust.keys import Trust

MAX_HELD_WINDOWS = 8  # waiting for a header, which comes every second window or so
MAX_STREAMS = 16
_REMEMBERED_CHALLENGES = 64
_IN_A_LOG = (Kind.HEADER, Kind.OPENING, Kind.WINDOW, Kind.CLOSING, Kind.STATUS, Kind.NOISE)
_EDITED = "the recording is not what the host held when the take was closed: it was edited or damaged"


class Verifier:
    """Feed it every record in order, then call `finish`. Never raises on bad data."""

    def __init__(self, trust: Trust, make_checker: MakeChecker = reference_checker) -> None:
        self.closed = False
        self.seal = Seal()
        self.labels = TakeLabels()
        self.timeline: Timeline | None = None  # if this is one of several recordings
        self._take_id: bytes | None = None  # which a member record fixes
        self._trust = trust
        self._make_checker = make_checker
        self._tally = Tally()
        self._events: list[Event] = []
        self._boots: dict[bytes, Boot] = {}
        self._current: Boot | None = None  # the latest trusted boot that proved live
        self._identity: bytes | None = None  # of the first enrolled key that signed a header
        self._retired: set[bytes] = set()  # grows only with real reboots of the trusted board
        self._held: deque[Arrival] = deque()
        self._challenges: deque[bytes] = deque(maxlen=_REMEMBERED_CHALLENGES)
        self._unmatched: tuple[Boot, Closing] | None = None
        self._now: HostTime | None = None
        self._damage = 0
        self._board_status = ""
        self._pulled = False  # the first record says that this is a card's log
        self._opened: bytes | None = None  # the stream whose board has signed that it is
        self._fetched = False  # the last record says that the next window came from the card

    @property
    def live_boot(self) -> Boot | None:
        return self._current

    def boot(self, stream_id: bytes) -> Boot | None:
        return self._boots.get(stream_id)

    def feed(self, record: Frame | Noise) -> list[Event]:
        """`Noise` here is damage to the file. Noise on the line comes wrapped in a host record."""
        if self.closed and not isinstance(record, Noise):
            self._notify(Code.APPENDED, "there is more after the closing frame: something was appended")
        if isinstance(record, Noise):
            self._damage += 1
            self._notify(Code.FILE_DAMAGE, f"{record.size} bytes of the file are damaged or cut short")
        else:
            self._dispatch(record)
            self.seal.add(record)
            self._fetched = record.kind == Kind.FETCHED
        return self._drain()

    def finish(self) -> list[Event]:
        """Settle whatever still waits, and say what the take lacks. Call it once."""
        while self._held:
            self._orphan(self._held.popleft())
        for boot in self._boots.values():
            boot.give_up()
        if self._pulled and not self._opened:
            self._notify(
                Code.EDITED, "the recording claims to be a card's log, but no board signed that it is"
            )
        elif not self.closed and not self._pulled:
            self._report_unclosed()
        if not self._tally.received:
            said = f" (the board says: {self._board_status})" if self._board_status else ""
            self._notify(Code.EMPTY, f"no window was received{said}")
        return self._drain()

    def summary(self) -> Summary:
        return self._tally.summary(self.closed, self._opened is not None)

    def _dispatch(self, frame: Frame) -> None:
        if frame.version != VERSION:
            message = f"a frame has format version {frame.version}, and this s2s-host reads only {VERSION}"
            self._notify(Code.UNKNOWN_VERSION, message)
            return
        if self._pulled and frame.kind not in _IN_A_LOG:
            self._notify(Code.EDITED, f"a record of kind {frame.kind} was put into a card's log")
            return
        try:
            match frame.kind:
                case Kind.WINDOW:
                    self._on_window(frame)
                case Kind.HEADER:
                    self._on_header(frame)
                case Kind.CLOSING:
                    self._on_closing(frame)
                case Kind.STATUS:
                    self._board_status = messages.parse_status(frame)
                    self._notify(Code.BOARD_STATUS, f"the board says: {self._board_status}")
                case Kind.CLOCK:
                    self._now = messages.parse_clock(frame)
                case Kind.CHALLENGE:
                    self._on_challenge(frame.content)
                case Kind.CLOSE_REQUEST:
                    self.seal.request(frame.content)
                case Kind.NOISE:
                    self._on_noise(messages.parse_noise(frame))
                case Kind.MEMBER:
                    self._on_member(frame)
                case Kind.METADATA | Kind.LABEL:
                    self._on_label(frame)
                case Kind.TIME_REQUEST:
                    if self.timeline and self._now:
                        self.timeline.request(frame.content, self._now)
                case Kind.TIME:
                    self._on_time(messages.parse_time(frame))
                case Kind.PULLED:
                    self._require_first()
                    self._pulled = True
                case Kind.OPENING:
                    self._on_opening(frame)
                case Kind.FETCHED:
                    pass  # `feed` notes it
                case _:
                    raise Malformed("no such kind exists")
        except Malformed as error:
            if frame.kind == Kind.WINDOW:
                reason = f"a window was changed after it was signed: {error}"
                self._emit(WindowChecked(Status.ALTERED, reason, received=self._now))
            else:
                self._notify(Code.MALFORMED, f"a frame of kind {frame.kind} cannot be read: {error}")

    def _on_challenge(self, challenge: bytes) -> None:
        if len(challenge) != messages.CHALLENGE_BYTES:
            raise Malformed("it is not as long as a challenge")
        if self.seal.requested and not self.closed:
            # No host does this. Unsealed, it would let an editor pass old windows off as live.
            self._notify(Code.EDITED, "a challenge was inserted after the request to close the take")
            return
        if self._take_id and not challenge.startswith(self._take_id):
            self._notify(Code.EDITED, "the recording names a shared take that its board was not part of")
        self._challenges.append(challenge)

    def _on_label(self, frame: Frame) -> None:
        if self.seal.requested:  # so it is outside the seal, where no host puts one
            self._notify(Code.EDITED, "a label was inserted after the request to close the take")
        else:
            self.labels.add(frame)

    def _require_first(self) -> None:
        if self.seal.digest() != Seal().digest():
            raise Malformed("it belongs at the start of a recording")

    def _on_opening(self, frame: Frame) -> None:
        """A board never streams this frame, so a live take cannot be passed off as a log."""
        signed = messages.split_signed(frame)
        boot = self._boots.get(signed.body)
        if not self._pulled or self._opened or boot is None:
            raise Malformed("it belongs once in a card's log, after the header")
        if boot.signer.refutes(signed):
            self._notify(
                Code.ALTERED_FRAME, "a log's opening was changed, or not signed by the key it claims"
            )
            return
        self._opened = signed.body
        boot.accept_as_logged()

    def _on_member(self, frame: Frame) -> None:
        self._require_first()
        self.timeline, self._take_id = Timeline(Member.parse(frame)), take_id(frame)

    def _on_time(self, reply: messages.TimeReply) -> None:
        stream_id = next((one for one in self._boots if one.startswith(reply.stream_prefix)), None)
        # What follows a request to close is outside the seal.
        if self.timeline and self._now and stream_id and not self.seal.requested:
            self.timeline.reply(stream_id, reply, self._now)

    def _on_noise(self, noise: Noise) -> None:
        if noise.cause is Cause.STRAY:
            self._notify(Code.SKIPPED, f"skipped {noise.size} bytes that are not a frame", noise.size)
            return
        self._damage += 1
        what = "an oversized" if noise.cause is Cause.OVERSIZED else "a damaged or partial"
        self._notify(Code.LINE_DAMAGE, f"skipped {what} frame of {noise.size} bytes", noise.size)

    def _on_header(self, frame: Frame) -> None:
        signed = messages.split_signed(frame)
        self.seal.note_stream(signed.digest)
        if signed.digest in self._retired:
            return
        boot = self._boots.get(signed.digest)
        is_new = boot is None
        if boot is None:
            header = messages.parse_header(signed)
            boot = Boot(
                header, Signer(header, self._trust), self._make_checker, self._emit, self._tally.found
            )
        refuted = boot.signer.refutes(signed)
        boot.key_proven |= not refuted
        if is_new:
            self._emit(StreamStarted(boot.header, boot.signer.name, not (refuted or boot.signer.distrust)))
        if refuted:
            self._notify(Code.ALTERED_FRAME, "a header was changed, or not signed by the key it claims")
        if is_new:
            self._register(boot)

    def _register(self, boot: Boot) -> None:
        if boot.signer.distrust:
            self._notify(Code.UNTRUSTED_STREAM, boot.signer.reason)
        elif boot.key_proven:
            self._identity = self._identity or boot.header.identity
            if boot.header.identity != self._identity:
                # Any enrolled board could be asked to seal an edited take of another. And one replayed
                # header would put a key's name on a take that it did not sign.
                self._notify(Code.KEY_CHANGED, "the take changes from one enrolled key to another")
        if len(self._boots) == MAX_STREAMS:
            # A flood of made-up headers must neither displace the live stream nor reopen an old one.
            oldest = next(other for other in self._boots.values() if other is not self._current)
            oldest.give_up()
            del self._boots[oldest.header.stream_id]
            if oldest.live:
                self._retired.add(oldest.header.stream_id)
        stream_id = boot.header.stream_id
        self._boots[stream_id] = boot
        held, self._held = self._held, deque(a for a in self._held if a.start.stream_id != stream_id)
        for arrival in held:
            if arrival.start.stream_id == stream_id:
                self._deliver(boot, arrival)

    def _on_window(self, frame: Frame) -> None:
        signed = messages.split_signed(frame)
        start = messages.parse_window_start(signed)
        answers = start.challenge in self._challenges
        foreign = not answers and not self._is_of_this_take(start.challenge)
        arrival = Arrival(signed, start, self._now, answers, foreign, self._damage, self._fetched)
        self.seal.note_stream(start.stream_id)
        if boot := self._boots.get(start.stream_id):
            self._deliver(boot, arrival)
        elif start.stream_id in self._retired:
            reason = f"window {start.sequence} replays a stream that has ended"
            self._emit(WindowChecked(Status.REPLAYED, reason, start.sequence, received=self._now))
        elif self._current and _signed_for(self._current, frame):
            self._current.refuse(arrival, Status.ALTERED, "was given another stream id after it was signed")
        else:
            self._held.append(arrival)
            if len(self._held) > MAX_HELD_WINDOWS:
                self._orphan(self._held.popleft())

    def _is_of_this_take(self, challenge: bytes) -> bool:
        return any(sent[:TAKE_ID_BYTES] == challenge[:TAKE_ID_BYTES] for sent in self._challenges)

    def _deliver(self, boot: Boot, arrival: Arrival) -> None:
        if boot.authenticate(arrival):
            if arrival.answers:
                self._go_live(boot, arrival.start.sequence)
            elif arrival.fetched and self._current and boot.follows(self._current):
                boot.accept_as_logged()  # the board restarted while it was away, and has heard no challenge
            boot.admit(arrival)

    def _orphan(self, arrival: Arrival) -> None:
        sequence = arrival.start.sequence
        reason = f"window {sequence} cannot be authenticated: the header of its stream never came"
        self._emit(WindowChecked(Status.NO_HEADER, reason, sequence, received=arrival.received))

    def _go_live(self, boot: Boot, sequence: int) -> None:
        if boot.live or boot.signer.distrust:
            return
        before = self._current
        if before is None:
            self._current = boot
        elif (
            boot.header.flash_id == before.header.flash_id
            and boot.header.boot_count < before.header.boot_count
        ):
            boot.superseded = True
        else:
            before.superseded, self._current = True, boot
            self._notify(Code.REBOOT, "the board restarted: a new stream begins")
        boot.go_live(sequence)

    def _on_closing(self, frame: Frame) -> None:
        signed = messages.split_signed(frame)
        closing = messages.parse_closing(signed)
        boot = self._boots.get(closing.stream_id)
        if boot is None:
            return  # the board sends its header first, so this is left over from another take
        if boot.signer.refutes(signed):
            self._notify(
                Code.ALTERED_FRAME, "a closing frame was changed, or not signed by the key it claims"
            )
            return
        if self._pulled:
            return  # it closed some host's take, and the log goes on
        request = self.seal.find(closing.seal)
        if request is None:
            self._unmatched = boot, closing
            return
        if self.closed:
            return
        self.closed = True
        self._go_live(boot, closing.last + 1)
        # If no challenge reached the board, the first window it names is that of an earlier take.
        heard = self._is_of_this_take(closing.challenge)
        boot.check_ends(closing, closing.first if heard or not request.intact else -1)
        if not request.intact or boot.superseded or request.streams_since - {closing.stream_id}:
            self._notify(Code.EDITED, _EDITED)
        else:
            self._notify(Code.CLOSED, "the board closed the take")

    def _report_unclosed(self) -> None:
        if self._unmatched:
            boot, closing = self._unmatched
            if boot.order.seen and closing.last >= boot.order.seen.stop - 1:
                boot.check_ends(closing, closing.first)
                self._notify(Code.EDITED, _EDITED)
                return
        message = "there is no closing frame: the end was cut off, or the board or the host stopped first"
        self._notify(Code.NOT_CLOSED, message)

    def _notify(self, code: Code, message: str, count: int = 1) -> None:
        self._emit(Notice(code, message, count))

    def _emit(self, event: Event) -> None:
        self._tally.add(event)
        if self.timeline and isinstance(event, WindowChecked):
            self.timeline.window(event)
        self._events.append(event)

    def _drain(self) -> list[Event]:
        events, self._events = self._events, []
        return events


def _signed_for(boot: Boot, frame: Frame) -> bool:
    """Whether this window would be authentic if it carried the boot's stream id."""
    payload = frame.payload
    restored = payload[:PREFIX_BYTES] + boot.header.stream_id + payload[PREFIX_BYTES + ID_BYTES :]
    return not boot.signer.refutes(messages.split_signed(Frame(restored)))


# The running digest of a recording, which the board signs when the take is closed.

_REMEMBERED_REQUESTS = 64


@dataclass
class CloseRequest:
    seal: bytes
    intact: bool  # the records before it have this digest
    # The records after a request are not sealed, so the verifier checks what they brought.
    streams_since: set[bytes] = field(default_factory=set)


class Seal:
    def __init__(self) -> None:
        self._hash = hashlib.sha256(b"s2s/1 seal\0")
        self._requests: deque[CloseRequest] = deque(maxlen=_REMEMBERED_REQUESTS)

    @property
    def requested(self) -> bool:
        return bool(self._requests)

    def digest(self) -> bytes:
        return self._hash.digest()

    def add(self, frame: Frame) -> None:
        self._hash.update(len(frame.payload).to_bytes(4, "little"))
        self._hash.update(frame.payload)

    def request(self, seal: bytes) -> None:
        self._requests.append(CloseRequest(seal, seal == self.digest()))

    def note_stream(self, stream_id: bytes) -> None:
        for request in self._requests:
            if len(request.streams_since) < 2:  # enough to show a stream other than the closing one
                request.streams_since.add(stream_id)

    def find(self, seal: bytes) -> CloseRequest | None:
        return next((request for request in self._requests if request.seal == seal), None)
