"""From measurements to outcomes, tier and score, by the tables in `limits`.

The host's reference does the same in s2s_host/_laws/grading.py, and the two must agree exactly.
"""

from array import array

from s2s import limits
from s2s.limits import Measurement, Outcome, Tier
from s2s.tables import AT_LIMIT, FAILED, PASSED, SKIPPED, apply, rule, table
from s2s.window import Verdict

assert (Outcome.skipped, Outcome.passed, Outcome.failed) == (SKIPPED, PASSED, FAILED)


class Conditions:
    """Some conditions on a window's measurements, such as `limits.MOVING`."""

    def __init__(self, when: tuple) -> None:
        self._table = table(rule(0, when))
        self._mark = bytearray(1)

    def hold(self, values: array) -> bool:
        apply(self._table, len(self._table), values, b"", self._mark, 1)
        return self._mark[0] == PASSED


class Judge:
    def __init__(self, segment_name: str, domain_name: str | None) -> None:
        segment = limits.SEGMENTS.index(segment_name)
        self._bounce_percent = limits.BOUNCE_SCALE_PERCENT[segment]
        self._named_domain = limits.DOMAINS.index(domain_name) if domain_name else None
        self._varying = [  # in each domain
            array("i", [bases[domain] * percents[segment] // 100 for bases, percents in limits.VARYING])
            for domain in range(len(limits.DOMAINS))
        ]
        self._domain_marks = bytearray(len(limits.RULED_DOMAINS))
        self._sign_marks = bytearray(limits.SIGN_COUNT)

    def decide(self, verdict: Verdict) -> None:
        values = verdict.measurements
        verdict.domain = domain = self._domain(values) if self._named_domain is None else self._named_domain
        strain = _apply(limits.OUTCOMES, values, self._varying[domain], verdict.outcomes)
        _apply(limits.SIGNS, values, self._varying[domain], self._sign_marks)
        verdict.tier = _tier(verdict.outcomes, self._sign_marks)
        verdict.score = _score(verdict.tier, strain)

    def _domain(self, values: array) -> int:
        """By the first rule that holds. The last always does. The rules read a bounce scaled by segment."""
        bounce = values[Measurement.bounce_mm_s2]
        values[Measurement.bounce_mm_s2] = bounce * 100 // self._bounce_percent
        _apply(limits.DOMAIN_RULES, values, b"", self._domain_marks)
        values[Measurement.bounce_mm_s2] = bounce
        place = 0
        while self._domain_marks[place] != PASSED:
            place += 1
        return limits.RULED_DOMAINS[place]


def _apply(rows: array, values: array, varying: array | bytes, marks: bytearray) -> int:
    return apply(rows, len(rows), values, varying, marks, len(marks))


def _tier(outcomes: bytearray, signs: bytearray) -> int:
    for outcome in outcomes:
        if outcome == FAILED:
            return Tier.REJECTED
    tier = Tier.GOLD
    for law in limits.GOLD_NEEDS_ALL:
        if outcomes[law] != PASSED:
            tier = Tier.BRONZE
    for sign in signs:
        if sign != PASSED:
            tier = Tier.BRONZE
    for law in limits.SILVER_NEEDS_ANY:
        if outcomes[law] == PASSED:
            tier = max(tier, Tier.SILVER)
    return tier


def _score(tier: int, strain: int) -> int:
    """The top of the tier's band, falling as the worst check nears its limit, or goes beyond it."""
    bottom, top = limits.SCORE_BANDS[tier]
    if tier == Tier.REJECTED:
        return top * AT_LIMIT // max(strain, AT_LIMIT)
    return top - (top - bottom) * strain // AT_LIMIT
