"""The kinematic chain laws: do sensors that claim one body and one clock move as one body does?

`blocks` resamples, `measures` compares two signals, and `links` holds each pair's measures to their limits.
This module turns the links into a summary and findings for each sensor.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby
from statistics import median

from s2s_host._audit.chain.blocks import LEAST_BLOCK_S, Sensor
from s2s_host._audit.chain.links import Link, MeasuredBlock, measure
from s2s_host._audit.chain.measures import LATEST_LEAD_S, same_rhythm
from s2s_host._audit.recording import is_miswired, with_findings
from s2s_host._audit.result import Audit
from s2s_host._core.recording import Finding
from s2s_host._core.words import duration
from s2s_host._io.discovery import side

Pair = tuple[int, int]
Fails = Callable[[Link], bool | None]
_IN_A_ROW = 4  # blocks, which is enough however long the rest of the recording is
_ONE_TAKE = "Check that the files are one take of one person, on one clock. Until then, use them apart."


@dataclass(frozen=True)
class Partner:
    """Medians over the blocks. A field is None if the motion did not allow measuring it."""

    name: str
    outcome: str  # "coupled", "uncoupled", "out of step", "copy" or "not judged"
    coherence: float | None
    joint_misfit: float | None
    lead_ms: float | None  # of the leg's jolt over the trunk's


@dataclass(frozen=True)
class Chain:
    """What was measured between one sensor and each of the others, for `check` and the report."""

    stride_hz: float | None
    partners: list[Partner]

    def line(self) -> str:
        names: dict[str, list[str]] = {}
        for partner in self.partners:
            lead = "" if partner.lead_ms is None else f" (the leg leads by {partner.lead_ms:.0f} ms)"
            names.setdefault(partner.outcome, []).append(partner.name + lead)
        parts = [f"{outcome}: {', '.join(own)}" for outcome, own in names.items()]
        return "; ".join(parts + ([f"repeats at {self.stride_hz:.2f} Hz"] if self.stride_hz else []))


def summary(sensors: Sequence[Sensor], measured: Sequence[MeasuredBlock], place: int) -> Chain:
    partners = []
    for other, sensor in enumerate(sensors):
        if other == place:
            continue
        pair = (min(place, other), max(place, other))
        links = [block.links[pair] for block in measured if pair in block.links]
        outcomes = [outcome for link in links if (outcome := _outcome(link))]
        partners.append(
            Partner(
                sensor.label,
                max(outcomes, key=outcomes.count, default="not judged"),
                _median(link.coherence for link in links),
                _median(link.joint_misfit for link in links),
                _median(None if link.lead_s is None else 1000 * link.lead_s for link in links),
            )
        )
    return Chain(_median(block.stride_hz.get(place) for block in measured), partners)


def _outcome(link: Link) -> str | None:
    if link.copy:
        return "copy"
    if link.shared:
        return "out of step" if link.shift_s or link.lead_fails else "coupled"
    return "uncoupled" if link.required else None


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(median(known), 3) if known else None


def chained(audits: Sequence[Audit], labels: Sequence[str]) -> list[Audit]:
    """Adds the chain's findings to the audits of one body's sensors."""
    if len(audits) < 2:
        return list(audits)
    zero_ns = audits[0].recording.origin_ns
    sensors = [
        Sensor(
            label,
            audit.recording.segment or audit.segment,  # --segment names one place for all the files
            side(label),
            audit.recording.signals,
            (audit.recording.origin_ns - zero_ns) / 1e9,
            is_miswired(audit.findings),
        )
        for audit, label in zip(audits, labels, strict=True)
    ]
    measured = list(measure(sensors))
    found = list(findings(sensors, measured))
    return [
        replace(
            with_findings(audit, [finding for owner, finding in found if owner == place]),
            chain=summary(sensors, measured, place),
        )
        for place, audit in enumerate(audits)
    ]


def findings(sensors: Sequence[Sensor], measured: Sequence[MeasuredBlock]) -> Iterator[tuple[int, Finding]]:
    """Each with the place of its sensor. Where nothing tells which of two is at fault, both get it."""
    yield from _without_overlap(sensors)
    isolated = [_isolated(block) for block in measured]
    for place, sensor in enumerate(sensors):
        if failed := _failing(measured, [own.get(place) for own in isolated]):
            yield place, _isolation_finding(sensors, place, failed, _when(sensor, failed, measured))
    for fails, describe in _FAULTS:
        failures = {
            pair: failed
            for pair in combinations(range(len(sensors)), 2)
            if (failed := _failing(measured, _outcomes(measured, pair, fails)))
        }
        counts = Counter(place for pair in failures for place in pair)
        for place in counts:
            # It is at odds with this partner, unless the partner is at odds with more sensors than it is.
            pair = min(
                (pair for pair in failures if place in pair), key=lambda pair: counts[sum(pair) - place]
            )
            other = sum(pair) - place
            if counts[other] <= counts[place]:
                links = [block.links[pair] for block in failures[pair]]
                yield place, describe(sensors[other].label, links, 1 if place > other else -1)


def _outcomes(measured: Sequence[MeasuredBlock], pair: Pair, fails: Fails) -> list[bool | None]:
    return [fails(block.links[pair]) if pair in block.links else None for block in measured]


def _failing(measured: Sequence[MeasuredBlock], outcomes: list[bool | None]) -> list[MeasuredBlock]:
    """The failed blocks, if they are most of those judged or enough in a row."""
    failed = [block for block, outcome in zip(measured, outcomes, strict=True) if outcome]
    longest = max((len(list(run)) for outcome, run in groupby(outcomes) if outcome), default=0)
    return failed if len(failed) > outcomes.count(False) or longest >= _IN_A_ROW else []


def _without_overlap(sensors: Sequence[Sensor]) -> Iterator[tuple[int, Finding]]:
    spans = [(one.start_s + one.signals.t[0], one.start_s + one.signals.t[-1]) for one in sensors]
    for place, (start_s, stop_s) in enumerate(spans):
        gap_s = min(max(a - stop_s, start_s - b) for n, (a, b) in enumerate(spans) if n != place)
        if gap_s > 0 and stop_s - start_s >= LEAST_BLOCK_S:
            message = (
                f"by its clock it never ran with the body's other sensors: they are {duration(gap_s)} apart"
            )
            advice = "Put the files on one clock, or name them apart if they are separate takes."
            yield place, Finding("chain-no-overlap", message, advice, "review")


def _isolated(block: MeasuredBlock) -> dict[int, bool]:
    """Whether each sensor is cut off from the largest group that moves as one. Left out if nothing shows."""
    groups = {place: frozenset([place]) for place in block.stride_hz}
    for (a, b), link in block.links.items():
        if link.shared:
            groups |= dict.fromkeys(groups[a] | groups[b], groups[a] | groups[b])
    isolated = {place: False for place, group in groups.items() if len(group) > 1}
    for pair, link in block.links.items():
        if link.required and groups[pair[0]] != groups[pair[1]]:
            for own, other in (pair, pair[::-1]):
                if len(groups[own]) <= len(groups[other]):
                    isolated |= dict.fromkeys(groups[own], True)
    return isolated


def _isolation_finding(
    sensors: Sequence[Sensor], place: int, failed: list[MeasuredBlock], when: str
) -> Finding:
    others = sorted(
        {
            sum(pair) - place
            for block in failed
            for pair, link in block.links.items()
            if place in pair and not link.shared
        }
    )
    message = f"it shares no motion with {' or '.join(sensors[n].label for n in others)}{when}"
    for other in others:
        rates = [(a, b) for one in failed if (a := one.stride_hz[place]) and (b := one.stride_hz.get(other))]
        if 2 * sum(not same_rhythm(*both) for both in rates) > len(failed):
            own, theirs = (median(column) for column in zip(*rates, strict=True))
            message += f": it repeats at {own:.2f} Hz, and {sensors[other].label} at {theirs:.2f} Hz"
            return Finding("chain-stride", message, _ONE_TAKE, "review")
    return Finding("chain-uncoupled", f"{message}, as parts of one moving body would", _ONE_TAKE, "review")


def _when(sensor: Sensor, failed: list[MeasuredBlock], measured: Sequence[MeasuredBlock]) -> str:
    if len(failed) == len(measured):
        return ""
    start_s, stop_s = (max(0, time_s - sensor.start_s) for time_s in (failed[0].start_s, failed[-1].stop_s))
    return f" in {len(failed)} of {len(measured)} stretches, between {start_s:.0f} s and {stop_s:.0f} s"


def _copy(other: str, links: list[Link], sign: int) -> Finding:
    copies = [link.copy for link in links if link.copy]
    shift_s = sign * median(copy.shift_s for copy in copies)
    message = (
        f"it and {other} are one signal, alike to {100 * (1 - median(c.unexplained for c in copies)):.1f} %"
    )
    message += f", with this one {_late(shift_s)}" if abs(shift_s) > 0.02 else ""
    advice = "One is a copy. Find which sensor really made it, and remove the other file."
    return Finding("chain-copy", message, advice, "quarantined")


def _offset(other: str, links: list[Link], sign: int) -> Finding:
    shift_s = sign * sorted(link.shift_s or 0.0 for link in links)[len(links) // 2]
    message = f"it moves with {other}, but about {_late(shift_s)}"
    advice = "Shift one sensor's timestamps by that much. If they were on opposite limbs, name their sides."
    return Finding(
        "chain-time-offset", message, advice, "review", {"shift_ms": round(-1000 * shift_s), "against": other}
    )


def _joint(other: str, links: list[Link], sign: int) -> Finding:
    misfit = median(link.joint_misfit or 0.0 for link in links)
    message = f"no joint connects it to {other}: they disagree on {100 * misfit:.0f} % of one's motion"
    return Finding(
        "chain-joint", message, "Check each file's segment and side, the straps, and the clocks.", "review"
    )


def _lead(other: str, links: list[Link], sign: int) -> Finding:
    lead_s = median(link.lead_s or 0.0 for link in links)
    order = f"{duration(abs(lead_s))} {'after' if lead_s > 0 else 'before'}"
    message = (
        f"against {other}, each step's jolt reaches the trunk {order} the leg; "
        f"in a body it comes at most {duration(LATEST_LEAD_S)} after"
    )
    return Finding("chain-lead", message, "Check that the two sensors share a clock.", "review")


def _late(shift_s: float) -> str:
    return f"{duration(round(abs(shift_s), 2))} {'late' if shift_s > 0 else 'early'}"


# Each fault of a pair: the test of a link, and the function that words its finding.
_FAULTS: tuple[tuple[Fails, Callable[[str, list[Link], int], Finding]], ...] = (
    (lambda link: link.copy is not None, _copy),
    (lambda link: None if link.shift_s is None else bool(link.shift_s), _offset),
    (lambda link: link.joint_fails, _joint),
    (lambda link: link.lead_fails, _lead),
)
