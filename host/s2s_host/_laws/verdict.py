"""From whole-number measurements to outcomes, tier and score, by the tables in the firmware's limits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from s2s_host._core.names import limits

Condition = tuple[str, int, int]

SKIPPED, PASSED, FAILED = range(3)
UNVERIFIED, REJECTED, BRONZE, SILVER, GOLD = range(5)


class Reading(NamedTuple):
    """One check that applied to a window."""

    code: str
    law: int
    measurement: str
    value: int
    limit: int
    is_ceiling: bool
    strain: int  # 0 at the ideal, 1000 at the limit, and more beyond it
    failed: bool


@dataclass(frozen=True)
class Verdict:
    tier: int
    score: int
    domain: int
    outcomes: tuple[int, ...]
    readings: tuple[Reading, ...]


def holds(conditions: Iterable[Condition], values: Mapping[str, float]) -> bool:
    for name, least, most in conditions:  # noqa: SIM110 (a generator takes twice as long)
        if not least <= values[name] <= most:
            return False
    return True


def classify(values: Mapping[str, int], segment: str) -> int:
    scale = limits.BOUNCE_SCALE_PERCENT[limits.SEGMENTS.index(segment)]
    scaled = {**values, "bounce_mm_s2": values["bounce_mm_s2"] * 100 // scale}
    name = next(
        (name for name, when in limits.DOMAIN_RULES if holds(when, scaled)), limits.DOMAIN_RULES[-1][0]
    )
    return int(limits.DOMAINS.index(name))


def limit_for(listed: int | tuple[int, ...], segment: int, domain: int) -> int:
    if isinstance(listed, tuple):
        return listed[segment]
    if listed == limits.JERK_LIMIT:
        return int(limits.JERK_BUDGET_M_S3[domain] * limits.JERK_SCALE_PERCENT[segment] // 100)
    return listed


def _readings(values: Mapping[str, int], segment: int, domain: int) -> Iterable[Reading]:
    for code, law, name, ideal, listed, when in limits.CHECKS:
        if holds(when, values):
            value, limit = values[name], limit_for(listed, segment, domain)
            strain = max(0, 1000 * min(value - ideal, 1_000_000) // (limit - ideal))
            is_ceiling = limit > ideal
            failed = value > limit if is_ceiling else value < limit
            yield Reading(code, law, name, value, limit, is_ceiling, strain, failed)


def grade(outcomes: tuple[int, ...], strain: int) -> tuple[int, int]:
    """The tier that the outcomes earn, and the place in its band that the worst strain leaves."""
    if FAILED in outcomes:
        return REJECTED, limits.SCORE_BANDS[REJECTED][1] * 1000 // max(strain, 1000)
    tier = BRONZE
    if all(outcomes[law] == PASSED for law in limits.GOLD_NEEDS_ALL):
        tier = GOLD
    elif any(outcomes[law] == PASSED for law in limits.SILVER_NEEDS_ANY):
        tier = SILVER
    bottom, top = limits.SCORE_BANDS[tier]
    return tier, top - (top - bottom) * strain // 1000


@cache
def _evidence(domain: int) -> list[tuple[int, list[Condition]]]:
    """The conditions on which each law passes, with this domain's least coupling filled in."""
    coupling = limits.COUPLING_LEAST_PERMILLE[domain]
    return [
        (law, [(name, coupling if low == limits.COUPLING_LEAST else low, high) for name, low, high in when])
        for law, when in limits.EVIDENCE
    ]


def judge(values: Mapping[str, int], segment: str, named_domain: str | None) -> Verdict:
    domain = limits.DOMAINS.index(named_domain) if named_domain else classify(values, segment)
    readings = tuple(_readings(values, limits.SEGMENTS.index(segment), domain))
    outcomes = [SKIPPED] * len(limits.LAWS)
    for law, when in _evidence(domain):
        if holds(when, values):
            outcomes[law] = PASSED
    for reading in readings:
        if reading.failed:
            outcomes[reading.law] = FAILED
    tier, score = grade(tuple(outcomes), max(reading.strain for reading in readings))
    return Verdict(tier, score, domain, tuple(outcomes), readings)
