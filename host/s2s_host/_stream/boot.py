"""Decides the fate of each window of one stream: signature, then liveness, order and agreement."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from s2s_host._stream.authenticity import Signer
from s2s_host._stream.events import Code, Event, Notice, Status, WindowChecked
from s2s_host._stream.judging import Judge, Judgement, MakeChecker
from s2s_host._stream.messages import Closing, Header, HostTime, Signed, WindowStart, challenge_utc_ms
from s2s_host._stream.order import Order

# Windows already signed when a challenge reaches the board cannot answer it. This many are excused.
GRACE_WINDOWS = 4


@dataclass(frozen=True)
class Arrival:
    signed: Signed
    start: WindowStart
    received: HostTime | None
    answers: bool  # it signs a challenge that this take sent
    damage: int  # damaged frames so far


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
        self.superseded = False  # the board has booted again since
        self.order = Order()
        self._emit = emit
        self._found = found
        self._waiting: deque[Arrival] = deque()
        self._damage = 0
        self._judge = Judge(header, make_checker)
        # Windows out of turn get a judge of their own, or they would spoil the laws' memory.
        self._side_judge = Judge(header, make_checker)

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
        if self.live or self.signer.distrust:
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
        early = bool(seen) and sequence < seen.start
        if early and not arrival.answers and sequence < seen.start - GRACE_WINDOWS:
            self._not_live(arrival)
            return
        damaged, self._damage = arrival.damage > self._damage, arrival.damage
        cause = "dropped by the board, lost or removed"
        if damaged:
            cause = "a frame was damaged on the line or in the file"
        self._report_gap(self.order.extend(sequence), cause)
        if early:
            self._report(arrival, Status.REORDERED, f"came after window {seen.stop - 1}")
        elif self.superseded:
            self._report(arrival, Status.REORDERED, "came after windows of a later boot")
        else:
            judgement = self._judge.judge(sequence, arrival.signed)
            self._conclude(arrival, judgement.status, judgement.reason, judgement)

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
                verdict=judgement.verdict,
                result=judgement.result,
                authentic=signer.distrust is None,
                key_name=signer.name,
                received=arrival.received,
                signed_after_utc_ms=challenge_utc_ms(arrival.start.challenge) if arrival.answers else None,
            )
        )

    def _report_gap(self, gap: range, cause: str) -> None:
        count = self.order.missing(gap)
        if count:
            which = (
                f"window {gap[0]} is" if len(gap) == 1 else f"{count} of windows {gap[0]} to {gap[-1]} are"
            )
            self._emit(Notice(Code.MISSING, f"{which} missing: {cause}", count))
