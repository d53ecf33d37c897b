"""Decides the fate of each window of one stream: signature, then liveness, order and agreement."""

import hmac
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

from s2s_host._core.provenance import Code, Header, Status
from s2s_host._stream.events import Event, Notice, WindowChecked
from s2s_host._stream.judging import Judge, Judgement, MakeChecker
from s2s_host._stream.messages import Closing, HostTime, Signed, WindowStart, challenge_utc_ms
from s2s_host._trust.keys import ED25519, HMAC_SHA256, Trust

# Windows already signed when a challenge reaches the board cannot answer it. This many are excused.
GRACE_WINDOWS = 4
_REMEMBERED = 1024


@dataclass(frozen=True)
class Arrival:
    signed: Signed
    start: WindowStart
    received: HostTime | None
    answers: bool  # it signs a challenge that this take sent
    foreign: bool  # it signs no challenge, or one of another take
    damage: int  # damaged frames so far
    fetched: bool = False  # from the board's card, after a dropout


class Signer:
    """The key behind one stream. `distrust` is why its windows cannot count, or None."""

    def __init__(self, header: Header, trust: Trust) -> None:
        key = trust(header.identity)
        label = header.identity.hex()
        self.name = key.name if key else None
        self.distrust: Status | None = None
        self.reason = ""
        self._algorithm = header.algorithm
        self._material: bytes | None = None
        if key is None:
            self.distrust, self.reason = (
                Status.UNTRUSTED,
                f"the {header.algorithm} key {label} is not enrolled",
            )
            # A stranger's public key earns no trust, but it still shows which frames were altered.
            self._material = header.identity if header.algorithm == ED25519 else None
        elif key.algorithm != header.algorithm:
            # Obeying the frame would let anyone use a public key as an HMAC secret.
            self.distrust = Status.WRONG_KEY
            self.reason = (
                f"the stream uses {header.algorithm}, but key {label} is enrolled for {key.algorithm}"
            )
        else:
            self._material = key.material
            if key.revoked:
                self.distrust, self.reason = Status.REVOKED, f"the key {label} has been revoked"

    def refutes(self, signed: Signed) -> bool:
        """Whether the signature is provably bad. Only a distrusted key can leave that open."""
        if self._material is None:
            return False
        if signed.algorithm != self._algorithm:
            return True
        if self._algorithm == HMAC_SHA256:
            expected = hmac.digest(self._material, signed.message, "sha256")
            return not hmac.compare_digest(expected, signed.signature)
        return not _is_signed_by(self._material, signed.message, signed.signature)


@lru_cache(maxsize=16)  # a stream repeats its header, byte for byte, every few windows
def _is_signed_by(public_key: bytes, message: bytes, signature: bytes) -> bool:
    try:
        VerifyKey(public_key).verify(message, signature)
    except BadSignatureError:
        return False
    return True


class Order:
    """Which of one stream's sequence numbers have been seen, in bounded memory."""

    def __init__(self) -> None:
        self.seen = range(0)  # from the lowest to the highest number so far
        self._gaps: deque[range] = deque(maxlen=_REMEMBERED)  # a window older than these counts as replayed
        self._refused: deque[int] = deque(maxlen=_REMEMBERED)

    def refuse(self, sequence: int) -> None:
        """Note a window that has a count of its own, so that it is not also called missing."""
        self._refused.append(sequence)

    def was_refused(self, sequence: int) -> bool:
        return sequence in self._refused

    def missing(self, gap: range) -> int:
        return len(gap) - len({sequence for sequence in self._refused if sequence in gap}) if gap else 0

    def extend(self, sequence: int) -> range:
        """Take in a number outside `seen`, and return the gap that this opens."""
        if not self.seen:
            gap, self.seen = range(0), range(sequence, sequence + 1)
        elif sequence >= self.seen.stop:
            gap, self.seen = range(self.seen.stop, sequence), range(self.seen.start, sequence + 1)
        else:
            gap, self.seen = range(sequence + 1, self.seen.start), range(sequence, self.seen.stop)
        if gap:
            self._gaps.append(gap)
        return gap

    def fill(self, sequence: int) -> bool:
        """Take in a number inside `seen`. False if it was there already."""
        for gap in self._gaps:
            if sequence in gap:
                self._gaps.remove(gap)
                self._gaps.extend(filter(None, (range(gap.start, sequence), range(sequence + 1, gap.stop))))
                return True
        return False


class Boot:
    """One stream, as one take saw it."""

    def __init__(
        self,
        header: Header,
        signer: Signer,
        make_checker: MakeChecker,
        emit: Callable[[Event], None],
        found: Callable[[], None],
    ) -> None:
        self.header = header
        self.signer = signer
        self.key_proven = False  # something in this stream carried a good signature
        self.live = False
        self.logged = False  # until it is live, its windows count as a card's
        self.superseded = False  # the board has booted again since
        self.order = Order()
        self._emit = emit
        self._found = found
        self._waiting: deque[Arrival] = deque()
        self._damage = 0
        self._answered = False  # one of its windows has signed a challenge of this take
        self._judge = Judge(header, make_checker)
        # Windows out of turn get a judge of their own, or they would spoil the laws' memory.
        self._side_judge = Judge(header, make_checker)

    @property
    def next_sequence(self) -> int:
        return self.order.seen.stop

    def follows(self, other: "Boot") -> bool:
        """Whether this is a later boot of the same board."""
        ours, theirs = self.header, other.header
        same_board = (ours.identity, ours.flash_id) == (theirs.identity, theirs.flash_id)
        return same_board and ours.boot_count > theirs.boot_count

    def authenticate(self, arrival: Arrival) -> bool:
        """Report the window and return False if its signature is bad."""
        if not self.signer.refutes(arrival.signed):
            self.key_proven = True
            return True
        if self.key_proven:
            self.refuse(arrival, Status.ALTERED, "was changed after it was signed")
        else:
            self.refuse(arrival, Status.WRONG_KEY, "and its header were not signed by the key they claim")
        return False

    def refuse(self, arrival: Arrival, status: Status, why: str) -> None:
        sequence = arrival.start.sequence
        self.order.refuse(sequence)
        name, reason = self.signer.name, f"window {sequence} {why}"
        self._emit(
            WindowChecked(status, reason, sequence, self.header, key_name=name, received=arrival.received)
        )

    def admit(self, arrival: Arrival) -> None:
        """Take an authenticated window. Until the stream proves live it waits."""
        if self.live or self.logged or self.signer.distrust:
            self._place(arrival)
            return
        self._waiting.append(arrival)
        if len(self._waiting) > GRACE_WINDOWS:
            self._not_live(self._waiting.popleft())

    def go_live(self, sequence: int) -> None:
        """Window `sequence` was signed during this take, and so is every later one."""
        self.live = True
        while self._waiting:
            arrival = self._waiting.popleft()
            if arrival.start.sequence >= sequence - GRACE_WINDOWS:
                self._place(arrival)
            else:
                self._not_live(arrival)

    def accept_as_logged(self) -> None:
        self.logged = True
        while self._waiting:
            self._place(self._waiting.popleft())

    def give_up(self) -> None:
        while self._waiting:
            self._not_live(self._waiting.popleft())

    def check_ends(self, closing: Closing, first: int) -> None:
        """Compare what arrived with the windows that the board says it sent, from `first` (or -1)."""
        seen = self.order.seen
        if not seen:
            if first >= 0:
                self._report_gap(range(first, closing.last + 1), "the closing frame names more than arrived")
            return
        if first >= 0:
            self._report_gap(range(first, seen.start), "the start of the take is cut")
        self._report_gap(range(seen.stop, closing.last + 1), "the end of the take is cut")
        if seen.stop > closing.last + 1:
            message = f"window {seen.stop - 1} was added: the take ended with window {closing.last}"
            self._emit(Notice(Code.APPENDED, message))

    def _place(self, arrival: Arrival) -> None:
        sequence, seen = arrival.start.sequence, self.order.seen
        if sequence in seen:
            if not self.order.fill(sequence):
                self._report(arrival, Status.REPLAYED, "has been received before")
                return
            if not self.order.was_refused(sequence):
                self._found()
            self._report(arrival, Status.REORDERED, f"came after window {seen.stop - 1}")
            return
        if self._answered and arrival.foreign and sequence > seen.stop:
            # Taken in, it would make every genuine window after it look out of order.
            self._report(arrival, Status.NOT_LIVE, "belongs to another take, whose challenge it signs")
            return
        self._answered |= arrival.answers
        early = bool(seen) and sequence < seen.start
        if early and not arrival.answers and sequence < seen.start - GRACE_WINDOWS:
            self._not_live(arrival)
            return
        damaged, self._damage = arrival.damage > self._damage, arrival.damage
        cause = "dropped by the board, lost or removed"
        if damaged:
            cause = "a frame was damaged on the line or in the file"
        if self.logged and not seen and not self.live:
            self._report_gap(range(sequence), "the card came in late, or the start of its log is cut")
        self._report_gap(self.order.extend(sequence), cause)
        if early:
            self._report(arrival, Status.REORDERED, f"came after window {seen.stop - 1}")
        elif self.superseded:
            self._report(arrival, Status.REORDERED, "came after windows of a later boot")
        else:
            judgement = self._judge.judge(sequence, arrival.signed)
            status = Status.LOGGED if judgement.status.accepted and not self.live else judgement.status
            self._conclude(arrival, status, judgement.reason, judgement)

    def _not_live(self, arrival: Arrival) -> None:
        self.order.refuse(arrival.start.sequence)
        why = "is not live: it answers no challenge of this take, so it is a replay or the board cannot hear"
        self._report(arrival, Status.NOT_LIVE, why)

    def _report(self, arrival: Arrival, status: Status, why: str) -> None:
        sequence = arrival.start.sequence
        self._conclude(
            arrival, status, f"window {sequence} {why}", self._side_judge.judge(sequence, arrival.signed)
        )

    def _conclude(self, arrival: Arrival, status: Status, reason: str, judgement: Judgement) -> None:
        signer = self.signer
        self._emit(
            WindowChecked(
                status=signer.distrust or status,
                reason=signer.reason or reason,
                sequence=arrival.start.sequence,
                header=self.header,
                window=judgement.window,
                signed=judgement.signed,
                verdict=judgement.verdict,
                authentic=signer.distrust is None,
                key_name=signer.name,
                received=arrival.received,
                signed_after_utc_ms=challenge_utc_ms(arrival.start.challenge) if arrival.answers else None,
                fetched=arrival.fetched,
            )
        )

    def _report_gap(self, gap: range, cause: str) -> None:
        count = self.order.missing(gap)
        if count:
            which = (
                f"window {gap[0]} is" if len(gap) == 1 else f"{count} of windows {gap[0]} to {gap[-1]} are"
            )
            self._emit(Notice(Code.MISSING, f"{which} missing: {cause}", count))
