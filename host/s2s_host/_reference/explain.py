"""Turns verdicts into the result that users see."""

from collections.abc import Mapping, Sequence
from typing import Any

from s2s_host._reference.advice import FAILURES, OTHERWISE
from s2s_host._reference.names import limits
from s2s_host._reference.verdict import FAILED, PASSED, SKIPPED, Reading, Verdict, grade

Result = dict[str, Any]
Judged = tuple[Verdict, Mapping[str, int]]

_INTEGRITY, _RESONANCE, _LEAD, _HEARTBEAT = (
    limits.LAWS.index(name)
    for name in ("signal_integrity", "resonance_frequency", "newton_second_law", "ballistocardiography")
)
# By the end of a measurement's name: its divisor and unit for people.
_UNITS = {
    "_permille": (10, "%"),
    "_percent": (100, "times"),
    "_mm_s2": (1000, "m/s²"),
    "_mrad_s": (1000, "rad/s"),
    "_m_s3": (1, "m/s³"),
}


def _for_people(name: str) -> tuple[str, int, str]:
    ending = next((ending for ending in _UNITS if name.endswith(ending)), "")
    return (name.removesuffix(ending), *_UNITS.get(ending, (1, "")))


_SHOWN = {name: _for_people(name) for name in limits.MEASUREMENTS}


def _check(reading: Reading) -> dict[str, Any]:
    code, _, measurement, value, limit, is_ceiling, _, failed = reading
    name, divisor, unit = _SHOWN[measurement]
    return {
        "code": code,
        "measurement": name,
        "value": value / divisor,
        "limit": limit / divisor,
        "unit": unit,
        "bound": "at most" if is_ceiling else "at least",
        "failed": failed,
    }


def _failure(check: Mapping[str, Any]) -> str:
    value, limit = (f"{check[key]:g} {check['unit']}".strip() for key in ("value", "limit"))
    measurement = check["measurement"].replace("_", " ")
    measurement = {"negated": "better by", "swapped": "better by"}.get(measurement, measurement)
    return f"{FAILURES[check['code']][0]} ({measurement} {value}; {check['bound']} {limit})"


def _findings(law: int, passed: bool, values: Mapping[str, int]) -> dict[str, Any]:
    """What a law found out besides its outcome. None where the evidence is too weak to name a figure."""
    if law == _RESONANCE:
        return {"tremor_hz": values["tremor_dhz"] / 10 if passed else None}
    if law == _LEAD:
        clear = values["emg_match_permille"] >= limits.LEAD_MATCH_PERMILLE
        return {"lead_ms": values["emg_lead_ms"] if clear else None}
    if law == _HEARTBEAT:
        return {"heart_rate_bpm": values["heart_rate_bpm"] if passed else None}
    return {}


def _details(
    law: int, outcome: int, readings: Sequence[Reading], values: Mapping[str, int]
) -> dict[str, Any]:
    # Failures come first, in the table's order, which puts a cause before its effects.
    ranked = sorted(readings, key=lambda r: (0, 0) if r.failed else (1, -r.strain))
    checks = [_check(reading) for reading in ranked]
    details = {"outcome": limits.OUTCOMES[outcome], "reason": "", "advice": ""}
    if checks:
        details |= {key: checks[0][key] for key in ("measurement", "value", "limit", "unit")}
    if outcome == FAILED:
        details["reason"], details["advice"] = _failure(checks[0]), FAILURES[checks[0]["code"]][1]
    else:
        details["reason"] = OTHERWISE[limits.LAWS[law]][outcome == SKIPPED]
    return details | _findings(law, outcome == PASSED, values) | {"checks": checks}


def _assemble(tier: int, score: int, domain: str | None, segment: str, details: dict[str, Any]) -> Result:
    laws: dict[str, list[str]] = {"passed": [], "failed": [], "skipped": []}
    for law in limits.LAWS:
        laws[details[law]["outcome"]].append(law)
    return {
        "tier": limits.TIERS[tier],
        "physical_law_score": score,
        "laws_passed": laws["passed"],
        "laws_failed": laws["failed"],
        "laws_skipped": laws["skipped"],
        "law_details": details,
        "domain": domain,
        "segment": segment,
    }


def result(parts: Sequence[Judged], segment: str) -> Result:
    """One result for the parts of a window. A failure in any part counts, and otherwise a pass in any."""
    details, outcomes = {}, []
    for law, name in enumerate(limits.LAWS):
        verdict, values = max(reversed(parts), key=lambda part: part[0].outcomes[law])
        outcomes.append(verdict.outcomes[law])
        details[name] = _details(law, outcomes[-1], [r for r in verdict.readings if r.law == law], values)
    tier, score = grade(tuple(outcomes), max(r.strain for verdict, _ in parts for r in verdict.readings))
    domains = [verdict.domain for verdict, _ in parts]
    domain = max(domains, key=domains.count)
    return _assemble(tier, score, limits.DOMAINS[domain], segment, details)


def _nothing_judged(reason: str) -> dict[str, Any]:
    values = dict.fromkeys(limits.MEASUREMENTS, 0)
    return {
        name: _details(law, SKIPPED, [], values) | {"reason": reason} for law, name in enumerate(limits.LAWS)
    }


def unverified(reason: str, segment: str) -> Result:
    return _assemble(limits.TIERS.index("UNVERIFIED"), 0, None, segment, _nothing_judged(reason))


def unusable(code: str, count: int, segment: str) -> Result:
    """A window that fails the integrity check `code` in `count` places, and cannot be measured further."""
    _, law, name, _, limit, _ = next(check for check in limits.CHECKS if check[0] == code)
    details = _nothing_judged("the samples cannot be measured")
    details[limits.LAWS[_INTEGRITY]] = _details(
        law, FAILED, [Reading(code, law, name, count, limit, True, 0, count > limit)], {}
    )
    return _assemble(limits.TIERS.index("REJECTED"), 0, None, segment, details)
