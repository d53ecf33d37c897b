"""Adds events up, in constant memory, to the answer that `listen` and `verify` give."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from s2s_host._stream.events import Code, Event, Notice, Status, StreamStarted, WindowChecked
from s2s_host._tiers import TIERS

_COUNTS = ("verified", "altered", "missing", "replayed", "reordered", "untrusted", "disagreeing", "unchecked")
# Statuses without a count of their own. `problems` tells them apart.
_COUNTED_AS = {
    Status.NOT_LIVE: "replayed",
    Status.WRONG_KEY: "untrusted",
    Status.REVOKED: "untrusted",
    Status.NO_HEADER: "untrusted",
    Status.UNKNOWN_LAWS: "disagreeing",
}


@dataclass(frozen=True)
class Problem:
    code: str  # a Status or a Code
    message: str  # of its first occurrence
    count: int


@dataclass(frozen=True)
class Summary:
    ok: bool  # never true before the take is closed
    windows: dict[str, int]  # each window is in exactly one count
    tiers: dict[str, int]  # of the verified and unchecked windows
    streams: int
    closed: bool
    skipped_bytes: int
    damaged_frames: int
    problems: list[Problem]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Tally:
    def __init__(self) -> None:
        self._windows = dict.fromkeys(_COUNTS, 0)
        self._tiers = dict.fromkeys(TIERS, 0)
        self._problems: dict[str, Problem] = {}
        self._streams = self._skipped_bytes = self._damaged_frames = 0

    @property
    def received(self) -> int:
        return sum(self._windows.values()) - self._windows["missing"]

    def add(self, event: Event) -> None:
        if isinstance(event, StreamStarted):
            self._streams += 1
        elif isinstance(event, WindowChecked):
            self._add_window(event)
        else:
            self._add_notice(event)

    def found(self) -> None:
        """Take back one window that was reported missing and has arrived after all."""
        self._windows["missing"] -= 1
        self._add_problem(Code.MISSING.value, "", -1)
        if not self._windows["missing"]:
            del self._problems[Code.MISSING.value]

    def summary(self, closed: bool) -> Summary:
        return Summary(
            ok=closed and self.received > 0 and not self._problems,
            windows=dict(self._windows),
            tiers=dict(self._tiers),
            streams=self._streams,
            closed=closed,
            skipped_bytes=self._skipped_bytes,
            damaged_frames=self._damaged_frames,
            problems=list(self._problems.values()),
        )

    def _add_window(self, event: WindowChecked) -> None:
        self._windows[_COUNTED_AS.get(event.status, event.status.value)] += 1
        if not event.status.accepted:
            self._add_problem(event.status.value, event.reason, 1)
        elif event.result is not None:
            self._tiers[event.result["tier"]] += 1

    def _add_notice(self, notice: Notice) -> None:
        if notice.code in (Code.SKIPPED, Code.LINE_DAMAGE):
            self._skipped_bytes += notice.count
            self._damaged_frames += notice.code is Code.LINE_DAMAGE
        if notice.code is Code.MISSING:
            self._windows["missing"] += notice.count
        if notice.code.fails:
            self._add_problem(notice.code.value, notice.message, notice.count)

    def _add_problem(self, code: str, message: str, count: int) -> None:
        first = self._problems.get(code, Problem(code, message, 0))
        self._problems[code] = replace(first, count=first.count + count)
