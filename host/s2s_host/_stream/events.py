"""What the verifier tells its consumers."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from s2s_host._core.provenance import WINDOW_COUNTS, Code, Header, Problem, Status, Summary
from s2s_host._core.signals import BoardVerdict, BoardWindow
from s2s_host._core.verdict import TIERS, Verdict
from s2s_host._stream.messages import HostTime


@dataclass(frozen=True)
class StreamStarted:
    """The first sight of a boot's header. Its text fields are the sender's: escape them for display."""

    header: Header
    key_name: str | None  # of the enrolled key that it claims
    trusted: bool


@dataclass(frozen=True)
class WindowChecked:
    """One received window. Unless `authentic`, every field from the board is only a claim."""

    status: Status
    reason: str  # plain words; empty when verified
    sequence: int | None = None  # None if the frame is unreadable
    header: Header | None = None
    window: BoardWindow | None = None  # None without a header, or when the signature fails
    signed: BoardVerdict | None = None  # the verdict as the board signed it
    verdict: Verdict | None = None  # the same, or the reference's own if they disagree
    authentic: bool = False  # an enrolled, unrevoked key signed exactly these bytes
    key_name: str | None = None
    received: HostTime | None = None  # when its last byte reached the host
    signed_after_utc_ms: int | None = None  # the time in the challenge it signs, if this host sent that
    fetched: bool = False  # it came late, from the board's card


@dataclass(frozen=True)
class Notice:
    """Anything else that happened. The message is safe to print."""

    code: Code
    message: str
    count: int = 1  # windows for MISSING; bytes for SKIPPED and LINE_DAMAGE


Event = StreamStarted | WindowChecked | Notice


# Adds events up, in constant memory, to the answer that `listen` and `verify` give.

# Statuses without a count of their own. `problems` tells them apart.
_COUNTED_AS = {
    Status.NOT_LIVE: "replayed",
    Status.WRONG_KEY: "untrusted",
    Status.REVOKED: "untrusted",
    Status.NO_HEADER: "untrusted",
    Status.UNKNOWN_LAWS: "disagreeing",
}


class Tally:
    def __init__(self) -> None:
        self._windows = dict.fromkeys(WINDOW_COUNTS, 0)
        self._tiers = dict.fromkeys(TIERS, 0)
        self._problems: dict[str, Problem] = {}
        self._laws_versions: set[int] = set()
        self._causes: Counter[str] = Counter()
        self._bad_channels: dict[str, Counter[str]] = defaultdict(Counter)
        self._streams = self._skipped_bytes = self._damaged_frames = self._fetched = 0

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

    def summary(self, closed: bool, logged: bool = False) -> Summary:
        return Summary(
            ok=(closed or logged) and self.received > 0 and not self._problems,
            windows=dict(self._windows),
            tiers=dict(self._tiers),
            streams=self._streams,
            closed=closed,
            skipped_bytes=self._skipped_bytes,
            damaged_frames=self._damaged_frames,
            problems=list(self._problems.values()),
            laws_versions=sorted(self._laws_versions),
            causes=dict(self._causes.most_common()),
            bad_channels={name: dict(own.most_common()) for name, own in sorted(self._bad_channels.items())},
            logged=logged,
            fetched=self._fetched,
        )

    def _add_window(self, event: WindowChecked) -> None:
        self._windows[_COUNTED_AS.get(event.status, event.status.value)] += 1
        self._fetched += event.fetched
        if not event.status.accepted:
            self._add_problem(event.status.value, event.reason, 1)
        elif verdict := event.verdict:
            self._tiers[verdict.tier] += 1
            self._laws_versions.add(verdict.laws_version)
            if cause := verdict.cause:
                self._causes[cause.code] += 1
            for name, status in (verdict.bad_channels() | leads_off(event.window)).items():
                self._bad_channels[name][status] += 1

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


def leads_off(window: BoardWindow | None) -> dict[str, str]:
    """A status that overrides the laws', since it is the cause of whatever they see."""
    return {f"emg{number}": "lead off" for number in window.channels_off()} if window else {}
