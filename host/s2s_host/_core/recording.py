"""A recording, its windows, and what an audit finds in it."""

from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from s2s_host._core import raw
from s2s_host._core.provenance import Header, Status, Summary
from s2s_host._core.signals import Signals
from s2s_host._core.verdict import Verdict

if TYPE_CHECKING:  # it brings pydantic, which `certify` and `load` can do without
    from s2s_host._core.marks import Mark

State = Literal["ready", "review", "quarantined"]
STATES: tuple[State, ...] = ("quarantined", "review", "ready")  # the gravest first
NOT_FORGED = (None, Status.VERIFIED, Status.UNCHECKED, Status.LOGGED, Status.UNTRUSTED)


@dataclass(frozen=True)
class Reading:
    """How the files were understood. The dictionaries are keyed by "time" and by the kind of data."""

    columns: dict[str, list[str]]
    units: dict[str, str]
    rate_hz: float  # the IMU's, or the EMG's if it is alone
    emg_rate_hz: float | None
    has_gravity: bool
    notes: tuple[str, ...] = ()  # whatever was inferred, and from what
    unused_columns: dict[str, str] = field(default_factory=dict)  # each with the reason

    def lines(self) -> list[str]:
        """For people. The text comes from the files, so escape it."""
        lines = [
            f"{role}: {', '.join(names)}" + (f" in {self.units[role]}" if self.units.get(role) else "")
            for role, names in self.columns.items()
        ]
        rates = f"{self.rate_hz:.4g} Hz" + (f", EMG at {self.emg_rate_hz:.4g} Hz" if self.emg_rate_hz else "")
        rates += f", gravity {'present' if self.has_gravity else 'not present'}"
        if "emg" in self.columns and "accel" not in self.columns:
            rates = f"EMG alone, at {self.rate_hz:.4g} Hz"
        if "keypoints" in self.columns:
            rates = f"{self.rate_hz:.4g} frames a second"
        by_reason: dict[str, list[str]] = {}
        for column, reason in self.unused_columns.items():
            by_reason.setdefault(reason, []).append(column)
        unused = [f"not used: {', '.join(columns)} ({reason})" for reason, columns in by_reason.items()]
        return [*lines, rates, *self.notes, *unused]


@dataclass(frozen=True, slots=True)
class Window:
    """One window of a recording, from `start_s` up to `stop_s` on the clock of its signals."""

    start_s: float
    stop_s: float
    verdict: Verdict
    # Its samples. Time alone will not find them: a forged window may claim a verified one's time.
    rows: range = range(0)
    emg_rows: range = range(0)
    status: Status | None = None  # None for another tool's file, which nobody signed
    header: Header | None = None
    sequence: int | None = None
    temperature_c: float | None = None  # of the IMU
    received_s: float | None = None  # on the host's monotonic clock
    board_s: float | None = None  # when it began, on the board's own clock
    utc_s: tuple[float, float] | None = None  # when it began and when it reached the host, if that is known
    faults: tuple[str, ...] = ()  # the codes of findings that spoil it, whatever its verdict
    bad_emg: tuple[int, ...] = ()  # the EMG channels that have a fault in it
    lead_off: tuple[int, ...] = ()  # those of which the board says that an electrode was off
    marks: "tuple[Mark, ...]" = ()  # that quarantine it; the audit fills them in


def is_forged(window: Window) -> bool:
    """Whether verification speaks against the window. An unknown key does not."""
    return window.status not in NOT_FORGED


@dataclass(frozen=True)
class Provenance:
    """What verifying one of our own recordings showed."""

    summary: Summary
    windows: list[Window]  # those whose samples are in the signals, trusted or not, in order
    key_name: str | None
    named_keys: tuple[bytes, ...] = ()  # if the user said which keys alone may have signed it


class Span(NamedTuple):
    start_s: float
    stop_s: float


class Annotation(NamedTuple):
    """A labelled span of a recording, or an event if it has no length."""

    start_s: float
    stop_s: float
    label: str


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Recording:
    """One sensor's samples in SI units, and how the files were read. Print it to see how.

    Public are `name`, `segment`, `annotations`, `metadata` and the properties. The other fields may change.
    """

    name: str
    paths: tuple[Path, ...]
    signals: Signals  # in seconds from the first sample
    origin_ns: int  # that sample's time: since 1970 if the file or the host says, else the file's own
    reading: Reading
    segment: str | None  # if the file or its name says
    domain: str | None
    provenance: Provenance | None  # None for another tool's file, which nobody signed
    annotations: tuple[Annotation, ...]  # in order of their starts
    metadata: Mapping[str, str]  # such as "subject" and "session"
    known_faults: "tuple[Finding, ...]"  # that a mended copy states, since its samples no longer show them

    def __init__(
        self,
        name: str,
        paths: tuple[Path, ...],
        signals: Signals,
        origin_ns: int,
        reading: Reading,
        segment: str | None = None,
        domain: str | None = None,
        provenance: Provenance | None = None,
        annotations: tuple[Annotation, ...] = (),
        metadata: Mapping[str, str] | None = None,
        known_faults: "tuple[Finding, ...]" = (),
        **properties: Any,
    ) -> None:
        """`properties` lets `dataclasses.replace` set `imu_raw`, `emg_raw` and the facts of the reading."""
        if "imu_raw" in properties or "emg_raw" in properties:
            imu_raw, emg_raw = raw.write(signals, origin_ns)
            signals, origin_ns = raw.read(
                properties.pop("imu_raw", imu_raw), properties.pop("emg_raw", emg_raw)
            )
        vars(self).update(name=name, paths=paths, signals=signals, origin_ns=origin_ns, segment=segment)
        vars(self).update(reading=replace(reading, **properties), domain=domain, provenance=provenance)
        vars(self).update(annotations=annotations, metadata=metadata or {}, known_faults=known_faults)

    @cached_property
    def _raw(self) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
        return raw.write(self.signals, self.origin_ns)

    @property
    def imu_raw(self) -> dict[str, Any] | Any:
        """As `certify` takes it. None if the recording is EMG alone."""
        return self._raw[0]

    @property
    def emg_raw(self) -> dict[str, Any] | None:
        return self._raw[1]

    @property
    def verified(self) -> bool | None:
        """None for another tool's file, which nobody signed."""
        return None if self.provenance is None else self.provenance.summary.ok

    @property
    def columns(self) -> dict[str, list[str]]:
        return self.reading.columns

    @property
    def units(self) -> dict[str, str]:
        """Those of the files."""
        return self.reading.units

    @property
    def rate_hz(self) -> float:
        return self.reading.rate_hz

    @property
    def emg_rate_hz(self) -> float | None:
        return self.reading.emg_rate_hz

    @property
    def has_gravity(self) -> bool:
        return self.reading.has_gravity

    @property
    def notes(self) -> tuple[str, ...]:
        return self.reading.notes

    def __repr__(self) -> str:
        return f"Recording(name={self.name!r}, segment={self.segment!r}, verified={self.verified!r})"

    def __str__(self) -> str:
        lines = [self.name, *(f"  {line}" for line in self.reading.lines())]
        return "\n".join(line if line.isprintable() else ascii(line) for line in lines)


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    advice: str
    state: State  # the best that a recording with this finding can be
    correction: dict[str, Any] = field(default_factory=dict)  # for programs, such as {"gyro_scale": 0.5}
    channels: tuple[str, ...] = ()  # named as in an export; none if it is about no channel in particular
    spans: tuple[Span, ...] = ()  # none if it is about the whole recording

    def to_dict(self) -> dict[str, Any]:
        spans = [{"start_s": round(start_s, 3), "stop_s": round(stop_s, 3)} for start_s, stop_s in self.spans]
        return vars(self) | {"channels": list(self.channels), "spans": spans}


def at_most(state: State, bound: State) -> bool:
    """Whether `state` is `bound` or a graver one."""
    return STATES.index(state) <= STATES.index(bound)


def ranked(findings: Iterable[Finding]) -> tuple[State, list[Finding]]:
    """The gravest first, with the state that it sets."""
    ordered = sorted(findings, key=lambda finding: STATES.index(finding.state))
    return ordered[0].state if ordered else "ready", ordered


def merged(spans: Iterable[tuple[float, float]], bridge_s: float = 0.0) -> list[Span]:
    """In order, with those that overlap, or lie within `bridge_s` of each other, made one."""
    joined: list[Span] = []
    for start_s, stop_s in sorted(spans):
        if joined and start_s <= joined[-1].stop_s + bridge_s:
            joined[-1] = Span(joined[-1].start_s, max(stop_s, joined[-1].stop_s))
        else:
            joined.append(Span(start_s, stop_s))
    return joined


def overlap_s(spans: Sequence[Span], start_s: float, stop_s: float) -> float:
    """How much of this time the spans cover. They must be in order and apart, as `merged` leaves them."""
    first, stop = (
        bisect(spans, start_s, key=lambda one: one.stop_s),
        bisect(spans, stop_s, key=lambda one: one.start_s),
    )
    return sum(max(0.0, min(stop_s, one.stop_s) - max(start_s, one.start_s)) for one in spans[first:stop])
