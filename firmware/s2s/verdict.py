"""From measurements to outcomes, tier and score, by the tables in `limits`."""

from array import array

import micropython
from micropython import const

from s2s import limits
from s2s.window import Verdict

_SKIPPED = const(0)
_PASSED = const(1)
_FAILED = const(2)
_REJECTED = const(1)
_BRONZE = const(2)
_SILVER = const(3)
_GOLD = const(4)


def compile_conditions(conditions: tuple[tuple[str, int, int], ...]) -> array:
    """The count, then each measurement's place, least and most."""
    items = [len(conditions)]
    for name, least, most in conditions:
        items += (limits.MEASUREMENTS.index(name), least, most)
    return array("i", items)


@micropython.viper
def holds(conditions: ptr32, values: ptr32) -> bool:
    for at in range(1, 3 * conditions[0], 3):
        value = values[conditions[at]]
        if value < conditions[at + 1] or value > conditions[at + 2]:
            return False
    return True


class Judge:
    def __init__(self, segment_name: str, domain_name: str | None) -> None:
        segment = limits.SEGMENTS.index(segment_name)
        self._jerk_scale = limits.JERK_SCALE_PERCENT[segment]
        self._bounce_scale = limits.BOUNCE_SCALE_PERCENT[segment]
        self._bounce = limits.MEASUREMENTS.index("bounce_mm_s2")
        rules = ((domain_name, ()),) if domain_name else limits.DOMAIN_RULES
        self._rules = [(limits.DOMAINS.index(name), compile_conditions(when)) for name, when in rules]
        self._checks = [
            (
                law,
                limits.MEASUREMENTS.index(name),
                ideal,
                limit[segment] if isinstance(limit, tuple) else limit,
                compile_conditions(when),
            )
            for _, law, name, ideal, limit, when in limits.CHECKS
        ]
        self._evidence = [(law, compile_conditions(when)) for law, when in limits.EVIDENCE]
        self._by_domain = [  # where the domain's least coupling goes
            (when, at)
            for _, when in self._evidence
            for at in range(2, len(when), 3)
            if when[at] == limits.COUPLING_LEAST
        ]

    def decide(self, verdict: Verdict) -> None:
        verdict.domain = self._classify(verdict.measurements)
        self._weigh_evidence(verdict)
        strain = self._apply_checks(verdict)
        verdict.tier = _tier(verdict.outcomes)
        bottom, top = limits.SCORE_BANDS[verdict.tier]
        if verdict.tier == _REJECTED:
            verdict.score = top * 1000 // max(strain, 1000)
        else:
            verdict.score = top - (top - bottom) * strain // 1000

    def _classify(self, values: array) -> int:
        bounce = values[self._bounce]
        values[self._bounce] = bounce * 100 // self._bounce_scale
        for domain, when in self._rules:  # noqa: B007 (the last rule always holds)
            if holds(when, values):
                break
        values[self._bounce] = bounce
        return domain

    def _weigh_evidence(self, verdict: Verdict) -> None:
        for when, at in self._by_domain:
            when[at] = limits.COUPLING_LEAST_PERMILLE[verdict.domain]
        for law in range(len(verdict.outcomes)):
            verdict.outcomes[law] = _SKIPPED
        for law, when in self._evidence:
            if holds(when, verdict.measurements):
                verdict.outcomes[law] = _PASSED

    def _apply_checks(self, verdict: Verdict) -> int:
        """Mark the laws that fail. Return the worst strain: 0 at a check's ideal, and 1000 at its limit."""
        values = verdict.measurements
        strain = 0
        for law, place, ideal, limit, when in self._checks:
            if holds(when, values):
                if limit == limits.JERK_LIMIT:
                    limit = limits.JERK_BUDGET_M_S3[verdict.domain] * self._jerk_scale // 100
                value = values[place]
                if value > limit if limit > ideal else value < limit:
                    verdict.outcomes[law] = _FAILED
                strain = max(strain, 1000 * min(value - ideal, 1_000_000) // (limit - ideal))
        return strain


def _tier(outcomes: bytearray) -> int:
    for outcome in outcomes:
        if outcome == _FAILED:
            return _REJECTED
    tier = _GOLD
    for law in limits.GOLD_NEEDS_ALL:
        if outcomes[law] != _PASSED:
            tier = _BRONZE
    for law in limits.SILVER_NEEDS_ANY:
        if outcomes[law] == _PASSED:
            tier = max(tier, _SILVER)
    return tier
