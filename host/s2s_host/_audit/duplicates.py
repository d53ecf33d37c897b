"""The `duplicate` finding: the same samples twice, in one recording or in two."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from s2s_host._audit.fingerprints import Fingerprint
from s2s_host._audit.matching import matches
from s2s_host._audit.result import AuditSummary
from s2s_host._core.recording import Finding, Span, merged
from s2s_host._core.words import counted, duration, moments

_MOST_NAMED = 3
_SAME_OFFSET_S = 0.05


class _Repeat(NamedTuple):
    sensor: str
    span: Span  # in the copy
    offset_s: float  # to add to a time in the copy, to find it in the source


def duplicates(
    summaries: Sequence[AuditSummary], fingerprints: Sequence[Sequence[Fingerprint]]
) -> Iterator[tuple[int, Finding]]:
    """Each finding, with the place of its recording. Only the later copy's has spans."""
    repeats: dict[tuple[int, int], list[_Repeat]] = defaultdict(list)
    kinds: dict[Hashable, list[tuple[int, Fingerprint]]] = defaultdict(list)
    # The first copy is the one that stays usable, so a quarantined recording comes after the others.
    for place in sorted(range(len(summaries)), key=lambda place: summaries[place].state == "quarantined"):
        for one in fingerprints[place]:
            kinds[one.sensor, one.grid_hz].append((place, one))
    for members in kinds.values():
        for copy, source, repeat in _repeats(summaries, members):
            repeats[copy, source].append(repeat)
    copies: dict[int, list[AuditSummary]] = defaultdict(list)
    for (copy, source), found in sorted(repeats.items()):
        yield copy, _on_copy(summaries[copy], summaries[source], found)
        if copy != source:
            copies[source].append(summaries[copy])
    for source, others in copies.items():
        yield source, _on_source(summaries[source], others)


def _repeats(
    summaries: Sequence[AuditSummary], members: Sequence[tuple[int, Fingerprint]]
) -> Iterator[tuple[int, int, _Repeat]]:
    places, prints = zip(*members, strict=True)
    for match in matches(prints, lambda a, b: not _worn_together(summaries[places[a]], summaries[places[b]])):
        copy, source = prints[match.copy], prints[match.source]
        start_s, stop_s = (copy.start_s + step / copy.grid_hz for step in (match.first, match.stop))
        span = Span(start_s, copy.stop_s if match.stop == len(copy.trace) else stop_s)
        offset_s = source.start_s - copy.start_s + match.offset / copy.grid_hz
        yield places[match.copy], places[match.source], _Repeat(copy.sensor, span, offset_s)


def _worn_together(one: AuditSummary, other: AuditSummary) -> bool:
    """Two sensors of one body may share their EMG, and `chain-copy` compares their IMUs."""

    def sensor(summary: AuditSummary) -> object:
        return summary.metadata.get("sensor"), summary.segment, summary.paths, summary.reading.columns

    if _crossed(one, other) or sensor(one) == sensor(other):
        return False
    body = one.metadata.get("body")
    return (
        not set(one.paths).isdisjoint(other.paths)
        or (body is not None and body == other.metadata.get("body"))
        or all(any(finding.code == "chain-copy" for finding in each.findings) for each in (one, other))
    )


def _crossed(one: AuditSummary, other: AuditSummary) -> list[str]:
    """Which of subject and split both state, and differently."""
    both = one.metadata.keys() & other.metadata.keys()
    return [key for key in ("subject", "split") if key in both and one.metadata[key] != other.metadata[key]]


def _on_copy(copy: AuditSummary, source: AuditSummary, repeats: list[_Repeat]) -> Finding:
    spans = merged(one.span for one in repeats)
    longest = max(repeats, key=lambda one: one.span.stop_s - one.span.start_s)
    sensors = " and ".join(sorted({one.sensor for one in repeats}, reverse=True))
    origins = merged((max(a + offset_s, 0.0), b + offset_s) for _, (a, b), offset_s in repeats)
    whose = "its own" if copy is source else f"those of {source.name}"
    message = (
        f"{duration(sum(b - a for a, b in spans))} of its {sensors} samples, from "
        f"{moments([a for a, _ in spans])}, repeat {whose} from {moments([a for a, _ in origins])}"
    )
    advice = "Keep one copy. The repeated spans do not count as usable."
    for key in _crossed(copy, source):
        message += f"; the copy crosses {key}s ({source.metadata[key]} and {copy.metadata[key]})"
        advice = "Find out where the samples belong and keep only that copy, or test scores will be too high."
    correction: dict[str, Any] = {"duplicate_of": source.name, "offset_s": round(longest.offset_s, 3) + 0.0}
    if any(abs(one.offset_s - longest.offset_s) > _SAME_OFFSET_S for one in repeats):
        correction["parts"] = [
            {"start_s": round(a, 3), "stop_s": round(b, 3), "offset_s": round(offset_s, 3)}
            for _, (a, b), offset_s in sorted(repeats, key=lambda one: one.span)
        ]
    return Finding("duplicate", message, advice, "review", correction, spans=tuple(spans))


def _on_source(source: AuditSummary, copies: list[AuditSummary]) -> Finding:
    names = [one.name for one in copies]
    message = f"its samples appear again in {', '.join(names[:_MOST_NAMED])}"
    if len(names) > _MOST_NAMED:
        message += f" and {counted(len(names) - _MOST_NAMED, 'more recording')}"
    crossed = sorted({f"{key}s" for one in copies for key in _crossed(source, one)}, reverse=True)
    if not crossed:
        return Finding("duplicate", message, "This first copy stays usable.", "ready", {"repeated_in": names})
    message += f"; the copy crosses {' and '.join(crossed)}"
    advice = "This first copy stays usable. Make sure that the samples belong here."
    return Finding("duplicate", message, advice, "review", {"repeated_in": names})
