"""The one way from files to audits, behind `check`, `report`, `export`, `s2s_host.audit` and training.

    read → audit each recording → compare the sensors on one body → contract → compare the recordings

The samples are let go before the last step, so memory does not grow with their amount. What a caller needs
of them, it takes out with `keep`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Generic, TypeVar

from s2s_host._audit import mounting
from s2s_host._audit.chain import chained
from s2s_host._audit.comparison import Evidence, compare, evidence_of
from s2s_host._audit.contract import Contract
from s2s_host._audit.drift import take_of
from s2s_host._audit.jobs import Body, Returned, audited_bodies
from s2s_host._audit.jobs import Failure as Failure
from s2s_host._audit.keypoints import audit_keypoints
from s2s_host._audit.recording import audit, gyro_fault
from s2s_host._audit.result import Audit, AuditSummary
from s2s_host._audit.shared_scale import pooled
from s2s_host._audit.sources import Inputs, recording_of
from s2s_host._audit.totals import Totals, totals
from s2s_host._audit.workers import HERE, Memo, Workers
from s2s_host._core.recording import Recording, Span, State, at_most
from s2s_host._core.spool import Shelf
from s2s_host._io import Overrides, Source, Unused, discovery
from s2s_host._laws.versions import laws_of

T = TypeVar("T")
Progress = Callable[[Iterable[Any], int], Iterable[Any]]  # passes on so many items


def no_progress(items: Iterable[Any], total: int) -> Iterable[Any]:
    return items


@dataclass(frozen=True)
class Options:
    overrides: Overrides = field(default_factory=Overrides)
    segment: str | None = None
    domain: str | None = None
    contract: Contract | None = None
    laws_version: int | None = None  # by default the contract's, or else as `recording.audit` chooses

    def __post_init__(self) -> None:
        """Raises ValueError for a version of the laws that is unknown, or is not the contract's."""
        asked, pinned = self.laws_version, self.contract and self.contract.laws_version
        if asked is not None and laws_of(asked).version != (pinned or asked):
            raise ValueError(f"the contract pins version {pinned} of the laws, not version {asked}")
        object.__setattr__(self, "laws_version", pinned or asked)


@dataclass(frozen=True)
class Audited(Generic[T]):
    source: Source | Recording
    alone: AuditSummary  # whichever other recordings were checked beside it: what a certificate vouches for
    summary: AuditSummary  # with what the comparison of the recordings adds
    kept: T
    evidence: Callable[[], Evidence] = Evidence  # loads it. It is let go after the comparison


@dataclass(frozen=True)
class Results(Generic[T]):
    recordings: list[Audited[T]]  # in the order of the sources
    unreadable: list[Failure]
    unused: Sequence[Unused]

    @property
    def failed(self) -> bool:
        return self.fails_on("quarantined")

    def fails_on(self, state: State) -> bool:
        """Whether a recording is unreadable, or in this state or a graver one."""
        return bool(self.unreadable) or any(at_most(one.summary.state, state) for one in self.recordings)

    def totals(self) -> Totals:
        return totals([one.summary for one in self.recordings])

    def to_dict(self, details: Callable[[Audited[T]], dict[str, Any]]) -> dict[str, Any]:
        """As `check --json` prints it. `details` gives each recording's further keys."""
        return {
            "recordings": [_as_dict(one.summary) | details(one) for one in self.recordings],
            "unreadable": [asdict(failure) for failure in self.unreadable],
            "unused_files": [asdict(one) for one in self.unused],
            "summary": self.totals().to_dict(),
        }


def _as_dict(summary: AuditSummary) -> dict[str, Any]:
    chain = asdict(summary.chain) if summary.chain else None
    return summary.to_dict() | {
        "certificate": None,
        "mounting": mounting.as_json(summary.mounting),
        "chain": chain,
    }


def run(
    inputs: Inputs,
    options: Options,
    keep: Callable[[Audit], T],
    *,
    workers: Workers = HERE,
    memo: Memo[T] | None = None,
    progress: Progress = no_progress,
) -> Results[T]:
    """`keep` runs on the workers. Their cache is used only with a `memo`."""
    results = audit_each(inputs.sources, options, keep, workers=workers, memo=memo, progress=progress)
    recordings = compared([one for one in results if isinstance(one, Audited)])
    return Results(recordings, [one for one in results if isinstance(one, Failure)], inputs.unused)


def bodies_of(sources: Sequence[Source | Recording]) -> list[list[int]]:
    """The places of the sensors that were worn together."""
    files = [place for place, source in enumerate(sources) if isinstance(source, Source)]
    worn_together = discovery.bodies([source for source in sources if isinstance(source, Source)])
    places = [[files[number] for number in body] for body in worn_together]
    return places + [[place] for place, source in enumerate(sources) if isinstance(source, Recording)]


def audit_each(
    sources: Sequence[Source | Recording],
    options: Options,
    keep: Callable[[Audit], T],
    *,
    workers: Workers,
    memo: Memo[T] | None,
    progress: Progress,
) -> list[Audited[T] | Failure]:
    """All of `run` but the comparison, for a caller that replaces some recordings and compares again."""
    places, shelf = bodies_of(sources), Shelf()
    bodies = [[sources[place] for place in own] for own in places]
    work = partial(_audit_body, options=options, keep=keep)
    done = audited_bodies(bodies, work, options.overrides, repr(options), workers, memo)
    placed = (pair for number, body in done for pair in zip(places[number], body, strict=True))
    by_place: dict[int, Audited[T] | Failure] = {}
    for place, one in progress(placed, len(sources)):
        by_place[place] = one if isinstance(one, Failure) else _shelved(sources[place], one, shelf)
    return [by_place[place] for place in range(len(sources))]


def _shelved(source: Source | Recording, one: Returned[T], shelf: Shelf) -> Audited[T]:
    return Audited(source, one.summary, one.summary, one.kept, shelf.put(one.evidence))


def audit_one(recording: Recording, options: Options) -> Audit:
    """With nothing to compare it to, so no evidence is taken. Raises ValueError if it cannot be audited."""
    result = _guarded(
        recording.name, partial(audit, recording, options.segment, options.domain, options.laws_version)
    )
    if isinstance(result, Failure):
        raise ValueError(result.message)
    return options.contract.apply(result) if options.contract else result


def summarise(audit: Audit) -> AuditSummary:
    recording, windows = audit.recording, audit.windows
    return AuditSummary(
        name=recording.name,
        paths=recording.paths,
        segment=audit.segment,
        state=audit.state,
        findings=audit.findings,
        whole=Span(windows[0].start_s, max(one.stop_s for one in windows)) if windows else Span(0, 0),
        usable_s=audit.usable_s,
        redo=audit.redo,
        tiers=Counter(window.verdict.tier for window in windows),
        reading=recording.reading,
        verified=recording.verified,
        mounting=audit.mounting,
        chain=audit.chain,
        metadata=recording.metadata,
        annotations=recording.annotations,
        take=take_of(audit, gyro_fault(audit.findings)),
        emg_channels=audit.emg_channels,
        laws_version=audit.laws_version,
    )


def _audit_body(body: Body, options: Options, keep: Callable[[Audit], T]) -> list[Returned[T] | Failure]:
    def alone(source: Source | Recording) -> Audit:
        recording = recording_of(source, options.overrides)
        if keypoints := recording.signals.keypoints:
            return audit_keypoints(recording, keypoints)
        return audit(recording, options.segment, options.domain, options.laws_version)

    def finished(result: Audit) -> Returned[T]:
        result = options.contract.apply(result) if options.contract else result
        return Returned(summarise(result), keep(result), evidence_of(result))

    audits = [_guarded(source.name, partial(alone, source)) for source in body]
    return [
        result if isinstance(result, Failure) else _guarded(source.name, partial(finished, result))
        for source, result in zip(body, _chained(body, audits), strict=True)
    ]


def _chained(body: Body, audits: list[Audit | Failure]) -> Iterator[Audit | Failure]:
    sound = [(source, one) for source, one in zip(body, audits, strict=True) if isinstance(one, Audit)]
    labels = [discovery.sensor_label(source) if isinstance(source, Source) else "" for source, _ in sound]
    linked = _guarded("", partial(chained, pooled([one for _, one in sound]), labels))
    for source, one in zip(body, audits, strict=True):
        if isinstance(one, Failure):
            yield one
        else:
            yield replace(linked, name=source.name) if isinstance(linked, Failure) else linked.pop(0)


def compared(recordings: list[Audited[T]]) -> list[Audited[T]]:
    summaries = compare([one.alone for one in recordings], [one.evidence for one in recordings])
    return [
        replace(one, summary=summary, evidence=Evidence)
        for one, summary in zip(recordings, summaries, strict=True)
    ]


def _guarded(name: str, work: Callable[[], T]) -> T | Failure:
    try:
        return work()
    except (ValueError, OSError) as error:
        return Failure(name, str(error))
    except MemoryError:
        return Failure(name, "it does not fit in memory; split the file")
    except Exception as error:  # a fault of ours on one file must not cost the results of the rest
        return Failure(name, f"a bug in s2s-host stopped the audit: {error!r}")
