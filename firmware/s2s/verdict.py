"""From measurements to outcomes, tier and score, by the tables in `limits`.

The host's reference does the same in s2s_host/_laws/grading.py, and the two must agree exactly.
"""

from array import array

import micropython
from micropython import const

from s2s import limits
from s2s.limits import Measurement, Outcome, Tier
from s2s.window import Verdict

# The fields of a row in a `_Table`. Its conditions follow them.
_MARK = const(0)  # which item of `marks` the row decides
_MEASUREMENT = const(1)
_IDEAL = const(2)
_LIMIT = const(3)
_CONDITIONS = const(4)  # how many there are
_ROW_FIELDS = const(5)
_NO_MEASUREMENT = const(-1)  # a row that is not a check

# The fields of a condition. Its measurement comes first.
_LEAST = const(1)
_MOST = const(2)
_CONDITION_FIELDS = const(3)

# `limits.Outcome`, in the form that viper can inline. Every run on CPython holds the two together.
_SKIPPED = const(0)
_PASSED = const(1)
_FAILED = const(2)
assert (Outcome.skipped, Outcome.passed, Outcome.failed) == (_SKIPPED, _PASSED, _FAILED)

_AT_LIMIT = const(1000)  # a check's strain there. It is 0 at the ideal
_MOST_DISTANCE = const(1_000_000)  # from an ideal, so that a strain fits 30 bits


@micropython.viper
def _apply(table: ptr32, values: ptr32, end: int, marks: ptr8, count: int) -> int:
    """Of the rows whose conditions hold, a check may fail its mark, and any other row passes it.

    Returns the worst strain of those checks: 1000 · (value - ideal) / (limit - ideal).
    """
    for at in range(count):
        marks[at] = _SKIPPED
    worst = 0
    row = 0
    while row < end:
        at = row + _ROW_FIELDS
        following = at + _CONDITION_FIELDS * table[row + _CONDITIONS]
        while at < following:
            value = values[table[at]]
            if value < table[at + _LEAST] or value > table[at + _MOST]:
                break
            at += _CONDITION_FIELDS
        if at == following and table[row + _MEASUREMENT] == _NO_MEASUREMENT:
            marks[table[row + _MARK]] = _PASSED
        elif at == following:
            distance = values[table[row + _MEASUREMENT]] - table[row + _IDEAL]
            allowed = table[row + _LIMIT] - table[row + _IDEAL]
            if distance > allowed if allowed > 0 else distance < allowed:
                marks[table[row + _MARK]] = _FAILED
            strain = _AT_LIMIT * (distance if distance < _MOST_DISTANCE else _MOST_DISTANCE) // allowed
            if strain > worst:
                worst = strain
        row = following
    return worst


class _Table:
    """Rows of `limits` for one segment, laid end to end as the integers that `_apply` reads."""

    def __init__(self, segment: int) -> None:
        self._segment = segment
        self._items = array("i")
        self._varying: list[tuple[int, list[int]]] = []  # an item's place, and its value in each domain

    def add(
        self,
        mark: int,
        when: tuple[limits.Condition, ...],
        measurement: int = _NO_MEASUREMENT,
        ideal: int = 0,
        limit: int | limits.Varying = 0,
    ) -> None:
        self._extend((mark, measurement, ideal, limit, len(when)))
        for condition in when:
            self._extend(condition)

    def _extend(self, fields: tuple) -> None:
        for field in fields:
            if isinstance(field, limits.Varying):
                percent = field.by_segment[self._segment]
                self._varying.append((len(self._items), [base * percent // 100 for base in field.by_domain]))
                field = 0
            self._items.append(field)

    def set_domain(self, domain: int) -> None:
        for at, by_domain in self._varying:
            self._items[at] = by_domain[domain]

    def apply(self, values: array, marks: bytearray) -> int:
        return _apply(self._items, values, len(self._items), marks, len(marks))


class Conditions:
    """Some conditions on a window's measurements, such as `limits.MOVING`."""

    def __init__(self, when: tuple[limits.Condition, ...], segment_name: str) -> None:
        self._table = _Table(limits.SEGMENTS.index(segment_name))
        self._table.add(0, when)
        self._mark = bytearray(1)

    def hold(self, values: array) -> bool:
        self._table.apply(values, self._mark)
        return self._mark[0] == _PASSED


class Judge:
    def __init__(self, segment_name: str, domain_name: str | None) -> None:
        segment = limits.SEGMENTS.index(segment_name)
        self._bounce_percent = limits.BOUNCE_SCALE_PERCENT[segment]
        rules = (limits.DomainRule(domain_name, ()),) if domain_name else limits.DOMAIN_RULES
        self._domains = [limits.DOMAINS.index(rule.domain) for rule in rules]
        self._rules = _Table(segment)
        self._rule_marks = bytearray(len(rules))
        for place, rule in enumerate(rules):
            self._rules.add(place, rule.when)
        # The checks come last, so that a failure overwrites a pass.
        self._laws = _Table(segment)
        for evidence in limits.EVIDENCE:
            self._laws.add(evidence.law, evidence.when)
        for check in limits.CHECKS:
            self._laws.add(check.law, check.when, check.measurement, check.ideal, check.limit)
        self._signs = _Table(segment)
        self._sign_marks = bytearray(limits.SIGN_COUNT)
        for sign in limits.SIGNS:
            self._signs.add(sign.number, sign.when)

    def decide(self, verdict: Verdict) -> None:
        verdict.domain = self._domain(verdict.measurements)
        self._laws.set_domain(verdict.domain)
        strain = self._laws.apply(verdict.measurements, verdict.outcomes)
        self._signs.apply(verdict.measurements, self._sign_marks)
        verdict.tier = _tier(verdict.outcomes, self._sign_marks)
        verdict.score = _score(verdict.tier, strain)

    def _domain(self, values: array) -> int:
        """By the first rule that holds. The last always does. The rules read a bounce scaled by segment."""
        bounce = values[Measurement.bounce_mm_s2]
        values[Measurement.bounce_mm_s2] = bounce * 100 // self._bounce_percent
        self._rules.apply(values, self._rule_marks)
        values[Measurement.bounce_mm_s2] = bounce
        place = 0
        while self._rule_marks[place] != _PASSED:
            place += 1
        return self._domains[place]


def _tier(outcomes: bytearray, signs: bytearray) -> int:
    for outcome in outcomes:
        if outcome == _FAILED:
            return Tier.REJECTED
    tier = Tier.GOLD
    for law in limits.GOLD_NEEDS_ALL:
        if outcomes[law] != _PASSED:
            tier = Tier.BRONZE
    for sign in signs:
        if sign != _PASSED:
            tier = Tier.BRONZE
    for law in limits.SILVER_NEEDS_ANY:
        if outcomes[law] == _PASSED:
            tier = max(tier, Tier.SILVER)
    return tier


def _score(tier: int, strain: int) -> int:
    """The top of the tier's band, falling as the worst check nears its limit, or goes beyond it."""
    bottom, top = limits.SCORE_BANDS[tier]
    if tier == Tier.REJECTED:
        return top * _AT_LIMIT // max(strain, _AT_LIMIT)
    return top - (top - bottom) * strain // _AT_LIMIT
