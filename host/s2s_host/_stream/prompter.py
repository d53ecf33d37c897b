"""Leads a wearer through a protocol. It knows no terminal and no board: times and outcomes come in."""

import math
from collections import deque
from dataclasses import asdict, dataclass
from typing import Any, Literal

from s2s_host._stream.labels import Outcome
from s2s_host._stream.protocol import Protocol, Repetition

Phase = Literal["waiting", "rest", "hold", "judging", "finished"]


@dataclass(frozen=True)
class Prompt:
    """What the wearer should see now, as plain data. Its text is the user's: escape it for display."""

    phase: Phase
    settled: int  # repetitions that are done or given up
    total: int
    label: str = ""  # of the gesture to hold, or during a rest of the next one
    instruction: str = ""
    repetition: int = 0
    repetitions: int = 0
    attempt: int = 0
    seconds_left: int = 0  # of the rest or the hold, rounded up

    @property
    def message(self) -> str:
        gesture = self.label + (f" ({self.instruction})" if self.instruction else "")
        count = f"repetition {self.repetition} of {self.repetitions}"
        count += f", attempt {self.attempt}" if self.attempt > 1 else ""
        return {
            "waiting": "Rest: waiting for verified windows",
            "rest": f"Rest. In {self.seconds_left} s: {gesture}, {count}",
            "hold": f"NOW {gesture}: hold for {self.seconds_left} s",
            "judging": "Rest: waiting for the last verdict",
            "finished": "The protocol has ended",
        }[self.phase]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"message": self.message}


@dataclass(eq=False)
class Attempt:
    """One try at a repetition. The span to label is on the host's monotonic clock."""

    repetition: Repetition
    number: int  # from 1
    start_s: float = 0.0
    stop_s: float = 0.0
    outcome: Outcome | None = None
    reason: str = ""

    @property
    def label(self) -> str:
        return self.repetition.gesture.label

    def to_json(self) -> dict[str, Any]:
        which = {"label": self.label, "repetition": self.repetition.number, "attempt": self.number}
        return which | {"outcome": self.outcome, "reason": self.reason}


class Prompter:
    """Call `advance` often, and `settle` each of `unsettled` once its windows have been judged.

    A verdict comes up to a window after its hold. The prompts go on meanwhile, and a repetition that failed
    is asked for again after the one that has been announced by then.
    """

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.phase: Phase = "waiting"
        self.unsettled: list[Attempt] = []  # held to their end
        self.attempts: list[Attempt] = []  # settled
        self._queue = deque(Attempt(repetition, 1) for repetition in protocol.order())
        self._total = len(self._queue)
        self._settled = 0
        self._until_s = 0.0
        self._current: Attempt | None = None  # announced, or being held

    def advance(self, now_s: float, streaming: bool) -> None:
        """Unless the boards are `streaming`, no new hold begins, so that a dropout uses up no retries."""
        attempt = self._current
        if self.phase == "finished" or (attempt and now_s < self._until_s):
            return
        if attempt and self.phase == "rest" and streaming:
            self.phase, self._until_s = "hold", now_s + self.protocol.hold_of(attempt.repetition.gesture)
            attempt.start_s, attempt.stop_s = now_s + self.protocol.reaction_s, self._until_s
            return
        if attempt:
            self._current = None
            if self.phase == "hold":
                self.unsettled.append(attempt)
            else:
                self._queue.appendleft(attempt)
        if not self._queue:
            self.phase = "judging" if self.unsettled else "finished"
        elif streaming:
            self.phase, self._until_s = "rest", now_s + self.protocol.rest_s
            self._current = self._queue.popleft()
        else:
            self.phase = "waiting"

    def settle(self, attempt: Attempt, outcome: Outcome, reason: str = "") -> None:
        attempt.outcome, attempt.reason = outcome, reason
        self.unsettled.remove(attempt)
        self.attempts.append(attempt)
        if outcome == "kept" or self.is_given_up(attempt):
            self._settled += 1
        else:
            self._queue.appendleft(Attempt(attempt.repetition, attempt.number + 1))

    def is_given_up(self, attempt: Attempt) -> bool:
        return attempt.outcome in ("rejected", "lost") and attempt.number > self.protocol.retries

    def stop(self) -> None:
        """End early. A hold that is under way joins `unsettled`."""
        if self._current and self.phase == "hold":
            self.unsettled.append(self._current)
        self.phase, self._current = "finished", None

    def prompt(self, now_s: float) -> Prompt:
        if not (attempt := self._current):
            return Prompt(self.phase, self._settled, self._total)
        gesture, repetition = attempt.repetition
        return Prompt(
            self.phase,
            self._settled,
            self._total,
            gesture.label,
            gesture.instruction or "",
            repetition,
            self.protocol.repetitions,
            attempt.number,
            max(math.ceil(round(self._until_s - now_s, 6)), 1),
        )

    def to_json(self) -> dict[str, Any]:
        """`redone` counts those of the `done` repetitions that took more than one attempt."""
        kept = [one for one in self.attempts if one.outcome == "kept"]
        return {
            "name": self.protocol.name,
            "complete": len(kept) == self._total,
            "repetitions": self._total,
            "done": len(kept),
            "redone": sum(one.number > 1 for one in kept),
            "given_up": self._settled - len(kept),
            "not_reached": self._total - self._settled,
            "attempts": [one.to_json() for one in self.attempts],
        }
