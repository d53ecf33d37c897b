"""After a dropout, fetches the missed windows from the board's card, so that a take stays whole and in order.

Windows that come after a gap are held while the board sends the gap from its card, between its live windows.
Nothing here decides trust: the verifier sees every frame that is released, and reports what never came.
"""

import heapq
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from s2s_host._stream import messages
from s2s_host._stream.card import ANSWERS, NAME_BYTES, TO_THE_END, Done, Operation, Request, has_card
from s2s_host._stream.frames import VERSION, Frame, Kind
from s2s_host._stream.messages import HostTime, Malformed
from s2s_host._stream.verifier import MAX_HELD_WINDOWS, Verifier

MOST_HELD_BYTES = 256 * 2**20  # past this, the gap is given up
_PATIENCE_NS = 5_000_000_000  # for the next frame of an answer
_MOST_TRIES = 4  # for one window
_REMEMBERED = 256


class Received(NamedTuple):
    frame: Frame
    time: HostTime
    fetched: bool = False


@dataclass(frozen=True, order=True)
class _Held:
    boot: int  # in the order that streams were first seen
    sequence: int  # for a closing frame, that of the window after its last
    is_window: bool
    arrival: int
    stream_id: bytes = field(compare=False)
    frame: Frame = field(compare=False)
    time: HostTime = field(compare=False)


class Backfill:
    """Pass each received frame through `admit`, and record what that yields before taking the next one."""

    def __init__(self, verifier: Verifier) -> None:
        self.progress = 0  # grows with each request, and each window that the card gives
        self.news: list[str] = []  # for the user. Whoever shows them empties the list
        self._verifier = verifier
        self._held: list[_Held] = []  # a heap
        self._held_bytes = self._arrivals = 0
        self._asked: deque[Request] = deque(maxlen=_REMEMBERED)
        self._abandoned: deque[tuple[bytes, int]] = deque(maxlen=_REMEMBERED)  # gaps, by name and start
        self._boots: deque[bytes] = deque()  # of the held frames, after the live one
        self._pending: Request | None = None
        self._tries = 0
        self._moved_ns: int | None = None  # None: the request has just made progress
        self._heard = False  # the board has sent something since the last request

    @property
    def waiting(self) -> bool:
        return bool(self._held)

    def disconnected(self) -> None:
        """Ask again as soon as the board is back, and do not count that as a try."""
        self._pending, self._tries = None, 0

    def admit(self, frame: Frame, now: HostTime) -> Iterator[Received]:
        self._heard = True
        if frame.version == VERSION and frame.kind in ANSWERS:
            self._on_answer(frame)
        elif (held := self._placed(frame, now)) is None:
            yield Received(frame, now)
        else:
            heapq.heappush(self._held, held)
            self._held_bytes += len(frame.payload)
            if self._pending and _covers(self._pending, held):
                self.progress, self._moved_ns = self.progress + 1, None
        yield from self.release(arrived=frame)

    def release(self, everything: bool = False, arrived: Frame | None = None) -> Iterator[Received]:
        """A closing frame that had to wait is dropped, since its seal lacks what was fetched meanwhile."""
        while self._held and (everything or self._held_bytes > MOST_HELD_BYTES or not self._blocked()):
            held = heapq.heappop(self._held)
            self._held_bytes -= len(held.frame.payload)
            fetched = any(_covers(request, held) for request in self._asked)
            boot = self._verifier.boot(held.stream_id)
            if fetched and boot and held.sequence < boot.next_sequence:
                continue  # a window that we asked for twice is no replay
            if held.is_window or held.frame is arrived:
                yield Received(held.frame, held.time, fetched)
        if not self._held:
            self._boots.clear()

    def command(self, now_ns: int) -> bytes:
        """What to ask of the board now. Call `release` after it, since a gap may have been given up."""
        if self._moved_ns is None:
            self._moved_ns = now_ns
        # A silent link is no reason to give up: it is only another dropout.
        if self._pending and (now_ns - self._moved_ns < _PATIENCE_NS or not self._heard):
            return b""
        self._pending = None
        gap = self._gap()
        if gap is None:
            return b""
        again = self._asked and (self._asked[-1].name, self._asked[-1].first) == (gap.name, gap.first)
        self._tries = self._tries + 1 if again else 1
        if self._tries > _MOST_TRIES:
            self._abandon(gap, "the board does not send them")
            return b""
        if not again:
            self.news.append(f"fetching {_windows(gap)} from the board's card")
        self.progress += 1
        self._asked.append(gap)
        self._pending, self._moved_ns, self._heard = gap, now_ns, False
        return gap.command()

    def _on_answer(self, frame: Frame) -> None:
        """Any other answer is left over from a `pull`."""
        with suppress(Malformed):
            if frame.kind == Kind.CARD_DONE and (asked := self._pending):
                done = Done.parse(frame)
                if done.request == asked.packed():
                    self._pending = None
                    if done.fault and self._tries == _MOST_TRIES:
                        self._abandon(asked, done.cause)
                    elif not done.sent and not done.fault:
                        self._abandon(asked, "they are not on the card")

    def _abandon(self, gap: Request, cause: str) -> None:
        self._abandoned.append((gap.name, gap.first))
        if gap.stop != TO_THE_END:  # nobody knows where a boot ended, so that request must come to nothing
            self.news.append(f"cannot fetch {_windows(gap)}: {cause}")

    def _placed(self, frame: Frame, now: HostTime) -> _Held | None:
        """None for a frame that has no place to wait for."""
        live = self._verifier.live_boot
        if live is None or not has_card(live.header) or frame.version != VERSION:
            return None
        if frame.kind not in (Kind.WINDOW, Kind.CLOSING):
            return None
        try:
            signed = messages.split_signed(frame)
            if frame.kind == Kind.WINDOW:
                start = messages.parse_window_start(signed)
                stream_id, sequence = start.stream_id, start.sequence
            else:
                closing = messages.parse_closing(signed)
                stream_id, sequence = closing.stream_id, closing.last + 1
        except Malformed:
            return None
        # Every boot of a board has the same key, so a new one's frames can be checked before its header.
        if live.signer.refutes(signed):
            return None
        if stream_id != live.header.stream_id and stream_id not in self._boots:
            self._boots.append(stream_id)
        boot = self._boots.index(stream_id) + 1 if stream_id in self._boots else 0
        self._arrivals += 1
        return _Held(boot, sequence, frame.kind == Kind.WINDOW, self._arrivals, stream_id, frame, now)

    def _blocked(self) -> bool:
        lacks_header = self._verifier.boot(self._held[0].stream_id) is None
        return self._gap() is not None or (lacks_header and len(self._held) <= MAX_HELD_WINDOWS)

    def _gap(self) -> Request | None:
        """The first windows that should come before those held, and that the card may have."""
        live = self._verifier.live_boot
        if not self._held or live is None:
            return None
        head = self._held[0]
        boot, gaps = self._verifier.boot(head.stream_id), []
        if boot is live:
            gaps = [(live, live.next_sequence, head.sequence)]
        elif boot and boot.follows(live):
            # The board restarted: first the end of the old boot, then the start of the new one.
            gaps = [(live, live.next_sequence, TO_THE_END), (boot, boot.next_sequence, head.sequence)]
        for one, first, stop in gaps:
            name = one.header.stream_id[:NAME_BYTES]
            if first < stop <= TO_THE_END and (name, first) not in self._abandoned:
                return Request(Operation.RESEND, name, first, stop)
        return None


def _windows(gap: Request) -> str:
    if gap.stop == TO_THE_END:
        return f"any windows from {gap.first} to the restart"
    return f"window {gap.first}" if gap.stop == gap.first + 1 else f"windows {gap.first} to {gap.stop - 1}"


def _covers(request: Request, held: _Held) -> bool:
    in_range = request.first <= held.sequence < request.stop
    return held.is_window and in_range and held.stream_id.startswith(request.name)
