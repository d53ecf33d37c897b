"""From whole-number measurements to outcomes, tier and score, by the tables in the firmware's limits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from s2s_host._reference.names import limits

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

    @property
    def failed(self) -> bool:
        return self.value > self.limit if self.is_ceiling else self.value < self.limit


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
            limit = limit_for(listed, segment, domain)
            strain = max(0, 1000 * min(values[name] - ideal, 1_000_000) // (limit - ideal))
            yield Reading(code, law, name, values[name], limit, limit > ideal, strain)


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


def judge(values: Mapping[str, int], segment: str, named_domain: str | None) -> Verdict:
    domain = limits.DOMAINS.index(named_domain) if named_domain else classify(values, segment)
    readings = tuple(_readings(values, limits.SEGMENTS.index(segment), domain))
    outcomes = [SKIPPED] * len(limits.LAWS)
    coupling = limits.COUPLING_LEAST_PERMILLE[domain]
    for law, when in limits.EVIDENCE:
        if holds(
            [(name, coupling if low == limits.COUPLING_LEAST else low, high) for name, low, high in when],
            values,
        ):
            outcomes[law] = PASSED
    for reading in readings:
        if reading.failed:
            outcomes[reading.law] = FAILED
    tier, score = grade(tuple(outcomes), max(reading.strain for reading in readings))
    return Verdict(tier, score, domain, tuple(outcomes), readings)
