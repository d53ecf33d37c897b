"""The kinematic chain laws: do sensors that claim one body and one clock move as one body does?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median

from s2s_host._audit.chain.body import Sensor
from s2s_host._audit.chain.findings import findings
from s2s_host._audit.chain.links import Link, Measured, measure
from s2s_host._audit.recording import is_miswired, with_findings
from s2s_host._audit.result import Audit
from s2s_host._io.discovery import side

# What was measured between one sensor and each of the others, for `check` and the report.


@dataclass(frozen=True)
class Partner:
    """Medians over the blocks. None is whatever the motion did not support."""

    name: str
    outcome: str  # "coupled", "uncoupled", "out of step", "copy" or "not judged"
    coherence: float | None
    joint_misfit: float | None
    lead_ms: float | None  # of the leg's jolt over the trunk's


@dataclass(frozen=True)
class Chain:
    stride_hz: float | None
    partners: list[Partner]

    def line(self) -> str:
        names: dict[str, list[str]] = {}
        for partner in self.partners:
            lead = "" if partner.lead_ms is None else f" (the leg leads by {partner.lead_ms:.0f} ms)"
            names.setdefault(partner.outcome, []).append(partner.name + lead)
        parts = [f"{outcome}: {', '.join(own)}" for outcome, own in names.items()]
        return "; ".join(parts + ([f"repeats at {self.stride_hz:.2f} Hz"] if self.stride_hz else []))


def summary(sensors: Sequence[Sensor], measured: Sequence[Measured], place: int) -> Chain:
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


# Adds the chain's findings to the audits of one body's sensors.


def chained(audits: Sequence[Audit], labels: Sequence[str]) -> list[Audit]:
    if len(audits) < 2:
        return list(audits)
    zero_ns = audits[0].loaded.origin_ns
    sensors = [
        Sensor(
            label,
            audit.loaded.segment or audit.segment,  # --segment names one place for all the files
            side(label),
            audit.loaded.signals,
            (audit.loaded.origin_ns - zero_ns) / 1e9,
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
