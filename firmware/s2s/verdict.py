"""From measurements to outcomes, tier and score, by the tables in `limits`."""

from array import array

import micropython
from micropython import const

from s2s.limits import (
    COUPLING_LEAST_PERMILLE,
    GOLD_NEEDS_ALL,
    JERK_BUDGET_M_S3,
    MEASUREMENTS,
    SCORE_BANDS,
    SILVER_NEEDS_ANY,
)
from s2s.window import Verdict

_MOVING = const(0)
_RESTING = const(1)

_SKIPPED = const(0)
_PASSED = const(1)
_FAILED = const(2)
_REJECTED = const(1)
_BRONZE = const(2)
_SILVER = const(3)
_GOLD = const(4)


class _Table:
    """Rows of (mark, measurement, ideal, limit, conditions), then (measurement, least, most) for each."""

    def __init__(self) -> None:
        self.items = array("i")

    def add(self, mark: int, when: tuple, name: str = "", ideal: int = 0, limit: int = 0) -> None:
        place = MEASUREMENTS.index
        self.items.extend(array("i", (mark, place(name) if name else -1, ideal, limit, len(when))))
        for name, least, most in when:
            self.items.extend(array("i", (place(name), least, most)))


@micropython.viper
def _apply(table: ptr32, values: ptr32, end: int, marks: ptr8, count: int) -> int:
    """Of the rows whose conditions hold, one with no measurement passes its mark, and a check may fail it.

    Returns the worst strain: 0 at a check's ideal, and 1000 at its limit. A distance is held to 10^6.
    """
    for at in range(count):
        marks[at] = _SKIPPED
    worst = 0
    row = 0
    while row < end:
        following = row + 5 + 3 * table[row + 4]
        at = row + 5
        while at < following and values[table[at]] >= table[at + 1] and values[table[at]] <= table[at + 2]:
            at += 3
        if at == following and table[row + 1] < 0:
            marks[table[row]] = _PASSED
        elif at == following:
            distance = values[table[row + 1]] - table[row + 2]
            allowed = table[row + 3] - table[row + 2]
            if distance > allowed if allowed > 0 else distance < allowed:
                marks[table[row]] = _FAILED
            strain = 1000 * (distance if distance < 1_000_000 else 1_000_000) // allowed
            if strain > worst:
                worst = strain
        row = following
    return worst


class Judge:
    def __init__(self, segment_name: str, domain_name: str | None) -> None:
        from s2s import limits  # held no longer than this, so that a board can drop its tables

        segment = limits.SEGMENTS.index(segment_name)
        self._jerk_scale = limits.JERK_SCALE_PERCENT[segment]
        self._bounce_scale = limits.BOUNCE_SCALE_PERCENT[segment]
        self._bounce = MEASUREMENTS.index("bounce_mm_s2")
        rules = ((domain_name, ()),) if domain_name else limits.DOMAIN_RULES
        self._domains = bytes(limits.DOMAINS.index(name) for name, _ in rules)
        self._rules = _alternatives([when for _, when in rules])
        self._states = _alternatives([limits.MOVING, limits.RESTING, ()])
        self._hits = bytearray(len(limits.DOMAIN_RULES))
        table = _Table()
        for law, when in limits.EVIDENCE:
            table.add(law, when)
        self._coupling_at = [at for at, item in enumerate(table.items) if item == limits.COUPLING_LEAST]
        for _, law, name, ideal, limit, applies in limits.CHECKS:
            if limit == limits.JERK_LIMIT:
                self._jerk_at = len(table.items) + 3
            table.add(law, applies, name, ideal, limit[segment] if isinstance(limit, tuple) else limit)
        self._laws = array("i", table.items)

    def is_moving(self, values: array) -> bool:
        return self._first(self._states, values) == _MOVING

    def is_resting(self, values: array) -> bool:
        return self._first(self._states, values) == _RESTING

    def decide(self, verdict: Verdict) -> None:
        values, outcomes = verdict.measurements, verdict.outcomes
        bounce = values[self._bounce]
        values[self._bounce] = bounce * 100 // self._bounce_scale
        verdict.domain = domain = self._domains[self._first(self._rules, values)]
        values[self._bounce] = bounce
        self._laws[self._jerk_at] = JERK_BUDGET_M_S3[domain] * self._jerk_scale // 100
        for at in self._coupling_at:
            self._laws[at] = COUPLING_LEAST_PERMILLE[domain]
        strain = _apply(self._laws, values, len(self._laws), outcomes, len(outcomes))
        verdict.tier = _tier(outcomes)
        bottom, top = SCORE_BANDS[verdict.tier]
        if verdict.tier == _REJECTED:
            verdict.score = top * 1000 // max(strain, 1000)
        else:
            verdict.score = top - (top - bottom) * strain // 1000

    def _first(self, table: array, values: array) -> int:
        """The first row that holds. The last one always does."""
        _apply(table, values, len(table), self._hits, len(self._hits))
        row = 0
        while not self._hits[row]:
            row += 1
        return row


def _alternatives(rows: list) -> array:
    table = _Table()
    for row, when in enumerate(rows):
        table.add(row, when)
    return table.items


def _tier(outcomes: bytearray) -> int:
    for outcome in outcomes:
        if outcome == _FAILED:
            return _REJECTED
    tier = _GOLD
    for law in GOLD_NEEDS_ALL:
        if outcomes[law] != _PASSED:
            tier = _BRONZE
    for law in SILVER_NEEDS_ANY:
        if outcomes[law] == _PASSED:
            tier = max(tier, _SILVER)
    return tier
