"""Mends recordings in rounds: audit, correct, write, and audit what was written.

One fault may hide another, so the copy's audit starts the next round. A round that leaves a recording worse
is taken back. Every copy is made afresh from its original, exactly as `repeat` makes it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from s2s_host._audit import pipeline, trust
from s2s_host._audit.pipeline import Audited, Failure, Options, Progress, no_progress
from s2s_host._audit.recording import audit, is_usable
from s2s_host._audit.result import Audit, AuditSummary
from s2s_host._audit.sources import Inputs, recording_of
from s2s_host._audit.workers import HERE, Memo, Workers
from s2s_host._core.recording import Finding, Recording, at_most, is_forged
from s2s_host._fix import copies
from s2s_host._fix.proposal import Round, after, is_proven, may_be_mended, propose
from s2s_host._fix.reference import Reference
from s2s_host._io import Source, Unused, discovery
from s2s_host._laws.versions import laws_of

_MOST_ROUNDS = 3
_TOLERATED_SHARE = 0.05  # of the windows, or one: a trimmed end moves every window's edges


@dataclass(frozen=True)
class _Facts:
    usable: int
    windows: int
    refusal: str | None


@dataclass
class Mended:
    """One recording, and what has been done to it so far."""

    place: int  # among the inputs
    source: Source | Recording
    before: AuditSummary
    after: AuditSummary
    refusal: str | None  # why it has no copy
    relative: Path  # of its copy
    body: dict[str, str] | None  # if other sensors were worn with it
    rounds: list[Round] = field(default_factory=list)
    taken_back: list[Finding] = field(default_factory=list)
    copy: Source | None = None
    lineage: copies.Record = field(default_factory=dict)  # what the copy was made from

    @property
    def applied(self) -> list[Finding]:
        return [finding for one in self.rounds for finding in one.mended]

    @property
    def masked(self) -> list[Finding]:
        return [finding for one in self.rounds for finding in one.masked]

    @property
    def steps(self) -> list[dict[str, Any]]:
        return [step for one in self.rounds for step in one.steps]


@dataclass(frozen=True)
class Mending:
    recordings: list[Mended]
    unreadable: list[Failure]
    unused: Sequence[Unused]
    warnings: list[str]

    def in_place_of(self, inputs: Inputs) -> Inputs:
        """The inputs, with each recording's copy where it has one."""
        copied = {one.place: one.copy for one in self.recordings if one.copy}
        return replace(inputs, sources=[copied.get(place, own) for place, own in enumerate(inputs.sources)])

    @property
    def failed(self) -> bool:
        return bool(self.unreadable) or any(
            one.refusal or one.after.state == "quarantined" for one in self.recordings
        )


def places_of(inputs: Inputs) -> list[Path]:
    """Of each source's copy, below the output folder."""
    return copies.relative_paths([one.name for one in inputs.sources], pipeline.bodies_of(inputs.sources))


def mend(
    inputs: Inputs,
    options: Options,
    folder: Path,
    reference: Reference | None = None,
    *,
    copy_sound: bool = True,
    workers: Workers = HERE,
    progress: Progress = no_progress,
) -> Mending:
    """Writes the copies below `folder`. Without `copy_sound`, a body that needs no mending gets none."""
    # A copy is unsigned, and must be measured by the same laws as its original.
    options = replace(options, laws_version=laws_of(options.laws_version).version)
    job = _Job(inputs, options, folder, reference, workers, progress)
    changed = job.propose()
    job.try_out(changed, set(job.mended) if copy_sound else changed)
    for _ in range(_MOST_ROUNDS - 1):
        if changed := job.propose():
            job.try_out(changed, changed)
    return Mending(
        list(job.mended.values()), job.unreadable, inputs.unused, reference.warnings if reference else []
    )


def _facts(whole: Audit) -> _Facts:
    return _Facts(sum(map(is_usable, whole.windows)), len(whole.windows), refusal_of(whole))


def refusal_of(whole: Audit) -> str | None:
    """A copy carries no signatures or marks, so it would pass off what they condemn as ordinary data."""
    grave = [one for one in whole.findings if one.code in trust.CODES and one.state == "quarantined"]
    if grave or any(one.marks or is_forged(one) for one in whole.windows):
        return f"{grave[0].message if grave else 'some windows are not verified'}, and a copy would hide that"
    return None


class _Job:
    """Recordings are known by their place in the inputs."""

    def __init__(
        self,
        inputs: Inputs,
        options: Options,
        folder: Path,
        reference: Reference | None,
        workers: Workers,
        progress: Progress,
    ) -> None:
        self._options, self._folder, self._reference = options, folder, reference
        self._workers, self._progress = workers, progress
        self._bodies = pipeline.bodies_of(inputs.sources)
        results = self._audit(inputs.sources)
        self.unreadable = [one for one in results if isinstance(one, Failure)]
        self._audited = {place: one for place, one in enumerate(results) if isinstance(one, Audited)}
        self._originals = dict(self._audited)
        paths, summaries = places_of(inputs), self._compared()
        in_company = {place: body[0] for body in self._bodies if body[1:] for place in body}
        self.mended: dict[int, Mended] = {}
        for place, one in self._audited.items():
            body = None
            if place in in_company and isinstance(one.source, Source):
                body = {"name": paths[in_company[place]].name, "sensor": discovery.sensor_label(one.source)}
            summary = summaries[place]
            self.mended[place] = Mended(
                place, one.source, summary, summary, one.kept.refusal, paths[place], body
            )

    def propose(self) -> set[int]:
        """Gives a further round to each recording that has something new to mend, and returns those."""
        jobs = []
        for place, one in self.mended.items():
            done = {(own.code, own.channels) for own in (*one.masked, *one.taken_back)}
            applied = {own.code for own in one.applied}
            findings = [
                own
                for own in one.after.findings
                if may_be_mended(own) and own.code not in applied and (own.code, own.channels) not in done
            ]
            if findings and not one.refusal:
                pooled = [own for own in findings if own not in self._audited[place].alone.findings]
                jobs.append((one, findings, pooled))
        changed = set()
        for (one, *_), proposal in zip(
            jobs, self._workers.light(partial(_proposal, self._options), jobs), strict=True
        ):
            if proposal.steps:
                one.rounds.append(proposal)
                changed.add(one.place)
        return changed

    def try_out(self, changed: set[int], to_copy: set[int]) -> None:
        earlier = dict(self._audited)
        self._rewrite(to_copy)
        harmful = {place: found for place in changed if (found := self._harmful(place, earlier[place]))}
        for place, findings in harmful.items():
            # The whole round goes. What was not to blame is tried again in the next.
            self.mended[place].rounds.pop()
            self.mended[place].taken_back += findings
        self._rewrite(set(harmful))
        for place, summary in self._compared().items():
            self.mended[place].after = summary

    def _harmful(self, place: int, earlier: Audited[_Facts]) -> list[Finding]:
        """The findings of the last round that should not have been acted on."""
        one, now = self.mended[place], self._audited[place]
        last = one.rounds[-1]
        if one.copy and last.mended[1:] and now.alone.state != "ready":
            # A right correction can gain more than a wrong one beside it costs, so each is left out in turn.
            before = after(_original(one, self._options), one.rounds[:-1])
            for finding in filter(is_proven, last.mended):
                others = [own for own in (*last.mended, *last.masked) if own is not finding]
                without = audit(
                    after(before, [propose(before, others, ())]), laws_version=now.alone.laws_version
                )
                if _facts(without).usable > now.kept.usable + 1:
                    return [finding]
        return (last.mended or last.masked) if self._is_worse(place, earlier) else []

    def _is_worse(self, place: int, earlier: Audited[_Facts]) -> bool:
        one, now = self.mended[place], self._audited[place]
        if one.copy is None:
            return True
        lost = earlier.kept.usable - now.kept.usable - max(0, earlier.kept.windows - now.kept.windows)
        if lost > max(1, _TOLERATED_SHARE * earlier.kept.windows):
            return True
        # A fault that comes to light and has a cure of its own is for the next round.
        grave = [own for own in now.alone.findings if own.state == "quarantined" and not is_proven(own)]
        return bool(grave) and not at_most(one.after.state, "quarantined")

    def _rewrite(self, places: set[int]) -> None:
        """Writes and audits the copies of these recordings, and of the sensors worn with them."""
        bodies = (body for body in self._bodies if not places.isdisjoint(body))
        chosen = [
            self.mended[place]
            for body in bodies
            for place in body
            if place in self.mended and not self._originals[place].kept.refusal
        ]
        written = self._workers.light(partial(_write, self._options, self._folder), chosen)
        results = self._audit([copy for copy, _ in written])
        for one, (copy, lineage), result in zip(chosen, written, results, strict=True):
            place, one.lineage = one.place, lineage
            if isinstance(result, Failure):
                one.copy, one.refusal = None, f"its copy could not be read back: {result.message}"
                self._audited[place] = self._originals[place]
            else:
                one.copy, one.refusal, self._audited[place] = copy, None, result

    def _audit(self, sources: Sequence[Source | Recording]) -> list[Audited[_Facts] | Failure]:
        if not sources:
            return []
        return pipeline.audit_each(
            sources, self._options, _facts, workers=self._workers, memo=Memo("fix"), progress=self._progress
        )

    def _compared(self) -> dict[int, AuditSummary]:
        sources = [one.source for one in self._audited.values()]
        summaries = [one.summary for one in pipeline.compared(list(self._audited.values()))]
        if self._reference:
            summaries = self._reference.compared(
                summaries, lambda number: recording_of(sources[number], self._options.overrides)
            )
        return dict(zip(self._audited, summaries, strict=True))


# These may run on a cluster.


def _proposal(options: Options, job: tuple[Mended, list[Finding], list[Finding]]) -> Round:
    one, findings, pooled = job
    return propose(after(_original(one, options), one.rounds), findings, pooled)


def _write(options: Options, folder: Path, one: Mended) -> tuple[Source, copies.Record]:
    """The copy, and its lineage."""
    original = _original(one, options)
    mended, path = after(original, one.rounds or [Round()]), folder / one.relative
    lineage = copies.lineage(one.source, original, options.overrides)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        copies.write_copy(mended, copies.record_of(mended, lineage, one.rounds, one.body), file)
    worn_as = (one.body["name"], one.body["sensor"]) if one.body else None
    return Source(one.source.name, (path,), worn_as=worn_as, is_copy=True), lineage


def _original(one: Mended, options: Options) -> Recording:
    """With what the flags say of it, and with what only its signatures showed, such as a lost window."""
    recording = recording_of(one.source, options.overrides)
    of_trust = [
        replace(own, message=f"in the original, {own.message}", advice="See `check` of the original.")
        for own in one.before.findings
        if recording.provenance and own.code in (*trust.CODES, trust.UNKNOWN_KEY, "missing-windows")
    ]
    return replace(
        recording,
        segment=options.segment or recording.segment,
        domain=options.domain or recording.domain,
        known_faults=(*recording.known_faults, *of_trust),
    )
