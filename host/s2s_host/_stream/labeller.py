"""Labels a take while it runs: puts prompts and marks on each board's clock, and judges each attempt."""

import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from s2s_host._core.verdict import USABLE_TIERS
from s2s_host._laws.wording import FAILURES
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.frames import Frame
from s2s_host._stream.labels import Label, Outcome, metadata_record, presses
from s2s_host._stream.messages import TimeReply
from s2s_host._stream.prompter import Attempt, Prompt, Prompter
from s2s_host._stream.protocol import LONGEST_HOLD_S, Protocol
from s2s_host._stream.timeline import EARLY_S, RoundTrips

_STREAMING_S = 6.0  # a board streams if its last verified window came within this: over two windows
_VERDICT_WAIT_S = 10.0  # after a hold, until its windows count as lost
_REMEMBERED_WINDOWS = LONGEST_HOLD_S // 2 + 16  # a window lasts over 2 s
_GAP_S = 0.1  # between windows that follow on; one that is missing leaves over 2 s
_FIRST_TRIP_S = 2.0  # a board that is signing a window answers no request
_TIMED_WINDOWS = 8  # so few that the clocks do not drift apart over them
_PREFIX_BYTES = 4  # of the stream id, in a reply with the time


@dataclass(frozen=True)
class LabelNews:
    """A mark was made, or an attempt was settled. The message holds the user's text."""

    message: str
    healthy: bool = True


class _Window(NamedTuple):
    """A verified window. It starts and stops on its board's clock, and arrived on the host's."""

    stream_id: bytes
    start_s: float
    stop_s: float
    arrival_s: float
    rejection: str  # the cause, if it cannot be trained on


class _Placing(NamedTuple):
    stream_id: bytes
    offset_s: float  # how far the host's clock is ahead of that boot's
    error_s: float | None


class Labeller:
    """One for a take, however many boards it has. Any thread may call it.

    `prompt` is what the wearer should see now. Each of `listeners` hears of every change, and must not block.
    """

    def __init__(
        self, subject: str | None = None, session: str | None = None, protocol: Protocol | None = None
    ) -> None:
        named = {"subject": subject, "session": session}
        self.named = {key: text for key, text in named.items() if text is not None}
        self.prompter = Prompter(protocol) if protocol else None
        self.prompt: Prompt | None = None
        self.listeners: list[Callable[[Prompt | LabelNews], None]] = []
        self.marks = 0  # by a key
        self.presses = 0  # of a board's button
        self.lock = threading.RLock()
        self._boards: list[BoardLabeller] = []
        self._ended = False

    def add_board(self) -> "BoardLabeller":
        metadata = self.named | (self.prompter.protocol.metadata() if self.prompter else {})
        self._boards.append(BoardLabeller(self, metadata))
        return self._boards[-1]

    @property
    def finished(self) -> bool:
        """Whether the protocol is over, so that it is time to close the take."""
        return self.prompter is not None and self.prompter.phase == "finished"

    def mark(self, label: str, now_s: float) -> None:
        with self.lock:
            if self._ended:
                self._tell(LabelNews(f"{label} came too late: the take is being closed", healthy=False))
                return
            self.marks += 1
            for board in self._boards:
                board.marks.append((label, now_s))
            self._tell(LabelNews(f"marked: {label} ({self.marks} so far)"))

    def pressed(self, count: int) -> None:
        """The board has signed these itself, so they need no record."""
        with self.lock:
            self.presses += count
            self._tell(LabelNews(f"marked: button ({self.presses} so far)"))

    def advance(self, now_s: float) -> None:
        """Call it every few milliseconds, with the host's monotonic time."""
        if not (prompter := self.prompter):
            return
        with self.lock:
            for attempt in list(prompter.unsettled):
                overdue = now_s > attempt.stop_s + _VERDICT_WAIT_S
                if overdue or all(board.has_passed(attempt.stop_s) for board in self._boards):
                    self._settle(prompter, attempt, *self._judge(attempt))
            prompter.advance(now_s, all(now_s < board.heard_s + _STREAMING_S for board in self._boards))
            self._show(prompter.prompt(now_s))

    def end(self) -> None:
        """The take is about to be closed, and nothing may be added after that. Safe to repeat."""
        with self.lock:
            self._ended = True
            if prompter := self.prompter:
                prompter.stop()
                for attempt in list(prompter.unsettled):
                    self._settle(prompter, attempt, "interrupted", "the take ended before its verdict")
                self._show(prompter.prompt(math.inf))
            for board in self._boards:
                board.place_marks(waiting=False)

    def to_json(self) -> dict[str, Any]:
        """Empty if the take has nothing of the kind."""
        result: dict[str, Any] = dict(self.named)
        if self.marks:
            result["marks"] = self.marks
        if self.presses:
            result["button_presses"] = self.presses
        if self.prompter:
            result["protocol"] = self.prompter.to_json()
        if errors_s := [board.error_s for board in self._boards if board.error_s]:
            result["label_uncertainty_s"] = max(errors_s) if max(errors_s) < math.inf else None
        return result

    def _judge(self, attempt: Attempt) -> tuple[Outcome, str]:
        """An attempt is kept only if it is good on every board."""
        for number, board in enumerate(self._boards, 1):
            outcome, reason = board.judge(attempt.start_s, attempt.stop_s)
            if outcome != "kept":
                return outcome, f"board {number}: {reason}" if len(self._boards) > 1 else reason
        return "kept", ""

    def _settle(self, prompter: Prompter, attempt: Attempt, outcome: Outcome, reason: str) -> None:
        prompter.settle(attempt, outcome, reason)
        which = {"repetition": attempt.repetition.number, "attempt": attempt.number, "reason": reason}
        for board in self._boards:
            board.place(attempt.label, outcome, attempt.start_s, attempt.stop_s, **which)
        message = f"{attempt.label}, repetition {attempt.repetition.number}: {outcome}"
        if outcome in ("rejected", "lost"):
            message += f" ({reason}); " + (
                "given up" if prompter.is_given_up(attempt) else "to be done again"
            )
        self._tell(LabelNews(message, healthy=outcome == "kept"))

    def _show(self, prompt: Prompt) -> None:
        if prompt != self.prompt:
            self.prompt = prompt
            self._tell(prompt)

    def _tell(self, news: Prompt | LabelNews) -> None:
        for listener in self.listeners:
            listener(news)


class BoardLabeller:
    """One board's part. Its `Take` tells it of windows and round trips, and writes its `records`."""

    def __init__(self, labeller: Labeller, metadata: dict[str, str]) -> None:
        self.labeller = labeller
        self.marks: deque[tuple[str, float]] = deque()  # that wait for the window in which they fall
        self.heard_s = -math.inf  # when the last verified window came
        self.error_s = 0.0  # the worst of any label so far; infinite if one has no bound
        self._records = [metadata_record(metadata)] if metadata else []
        self._windows: deque[_Window] = deque(maxlen=_REMEMBERED_WINDOWS)
        self._reached_s = -math.inf  # the end of the latest window, on the host's clock
        self._trips: dict[bytes, RoundTrips] = {}

    @property
    def needs_time(self) -> bool:
        """Whether to ask the board for its time. A take without labels spares it that."""
        return bool(self.labeller.prompter or self.labeller.marks)

    def records(self) -> list[Frame]:
        with self.labeller.lock:
            records, self._records = self._records, []
        return records

    def round_trip(self, sent_s: float, reply: TimeReply, received_s: float) -> None:
        with self.labeller.lock:
            trips = self._trips.setdefault(reply.stream_prefix, RoundTrips())
            trips.add(sent_s, reply.request_s, reply.reply_s, received_s)

    def window(self, event: WindowChecked) -> None:
        header, window, verdict = event.header, event.window, event.verdict
        if not (event.status.accepted and header and window and verdict and event.received):
            return
        rejection = ""
        if verdict.tier not in USABLE_TIERS:
            rejection = FAILURES[verdict.cause.code][0] if verdict.cause else "no law could judge it"
        start_s, arrival_s = window.start_us / 1e6, event.received.monotonic_ns / 1e9
        stop_s = start_s + window.seconds(header.setup)
        with self.labeller.lock:
            self._windows.append(_Window(header.stream_id, start_s, stop_s, arrival_s, rejection))
            self.heard_s = arrival_s
            if count := presses(window.button)[0]:
                self.labeller.pressed(count)
            if self.needs_time:
                reached_s = stop_s + self._placing(header.stream_id, stop_s).offset_s
                self._reached_s = max(self._reached_s, reached_s)
                self.place_marks(waiting=True)

    def has_passed(self, host_s: float) -> bool:
        return self._reached_s >= host_s

    def judge(self, start_s: float, stop_s: float) -> tuple[Outcome, str]:
        """A span is good if usable windows of one boot cover the whole of it."""
        stream_id, offset_s, _ = self._placing_at(start_s)
        start_s, stop_s = start_s - offset_s, stop_s - offset_s
        covered_s = start_s
        for window in sorted(one for one in self._windows if one.stream_id == stream_id):
            if window.stop_s > start_s and window.start_s < stop_s:
                if window.rejection:
                    return "rejected", window.rejection
                if window.start_s <= covered_s + _GAP_S:
                    covered_s = window.stop_s
        if covered_s + _GAP_S >= stop_s:
            return "kept", ""
        restarted = self._windows[-1].stream_id != stream_id
        return "lost", "the board restarted" if restarted else "its windows are missing or not verified"

    def place_marks(self, waiting: bool) -> None:
        """A take's first mark waits a window longer, if the board has yet to tell its time."""
        wait_s = 0.0 if self._trips else _FIRST_TRIP_S
        while self.marks and self._windows and (not waiting or self.has_passed(self.marks[0][1] + wait_s)):
            label, host_s = self.marks.popleft()
            self.place(label, "mark", host_s, host_s)

    def place(self, label: str, outcome: Outcome, start_s: float, stop_s: float, **which: Any) -> None:
        """Record a span of the host's time."""
        stream_id, offset_s, error_s = self._placing_at(start_s)
        end = self._placing(stream_id, stop_s - offset_s) if stop_s > start_s else None
        if end and outcome == "kept":  # the two clocks drift apart during a long hold
            stop_s += offset_s - end.offset_s
            error_s = error_s and end.error_s and max(error_s, end.error_s)
        if outcome in ("kept", "mark"):
            self.error_s = max(self.error_s, math.inf if error_s is None else error_s)
        start_us, stop_us = (round(1e6 * (host_s - offset_s)) for host_s in (start_s, stop_s))
        error_us = None if error_s is None else math.ceil(1e6 * error_s)
        self._records.append(
            Label(
                label, outcome, stream_id.hex(), start_us, max(start_us, stop_us), error_us, **which
            ).record()
        )

    def _placing_at(self, host_s: float) -> _Placing:
        """On the clock of the last boot that had begun by then."""
        offsets_s = {one.stream_id: self._arrival_offset_s(one.stream_id) for one in self._windows}
        for stream_id, offset_s in reversed(offsets_s.items()):
            placing = self._placing(stream_id, host_s - offset_s)
            if host_s >= placing.offset_s:
                break
        return placing

    def _placing(self, stream_id: bytes, board_s: float) -> _Placing:
        latest_s = self._arrival_offset_s(stream_id)
        if trips := self._trips.get(stream_id[:_PREFIX_BYTES]):
            offset_s, error_s = trips.offset(board_s)
            # The windows are signed and the replies are not. None may have come before it was sampled.
            if offset_s - error_s < latest_s + EARLY_S:
                return _Placing(stream_id, offset_s, error_s)
        return _Placing(stream_id, latest_s, None)

    def _arrival_offset_s(self, stream_id: bytes) -> float:
        """Too large by the time that the quickest of the latest windows took to be signed and sent."""
        delays_s = [one.arrival_s - one.stop_s for one in self._windows if one.stream_id == stream_id]
        return min(delays_s[-_TIMED_WINDOWS:])
