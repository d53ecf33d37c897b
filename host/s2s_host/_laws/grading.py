"""From whole-number measurements to outcomes, tier and score, by the tables of a LawSet."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from operator import attrgetter
from typing import NamedTuple

from s2s_host._core.names import SEGMENTS
from s2s_host._core.signals import IMU_CHANNELS
from s2s_host._core.verdict import CHANNEL_STATUSES, OUTCOMES, CheckResult, LawResult, Verdict
from s2s_host._laws import wording
from s2s_host._laws.lawset import Check, Condition, LawSet, holds, limit_for

_REMEMBERED_VALUES = 1024
_STRAIN = attrgetter("strain")
_IMU_STATUSES = {name: f"imu_status_{axis}" for axis, name in enumerate(IMU_CHANNELS)}


class _Rule(NamedTuple):
    """A check, at the limit for one segment and domain."""

    measurement: str
    when: tuple[Condition, ...]
    held: Callable[[int], CheckResult]


def classify(laws: LawSet, values: Mapping[str, int], segment: str) -> str:
    """The domain of the motion."""
    bounce = values["bounce_mm_s2"] * 100 // laws.bounce_percent[SEGMENTS.index(segment)]
    scaled = {**values, "bounce_mm_s2": bounce}
    return next(
        (name for name, when in laws.domain_rules if holds(when, scaled)), laws.domain_rules[-1].domain
    )


def judge(laws: LawSet, values: Mapping[str, int], segment: str, domain: str | None = None) -> Verdict:
    domain = domain or classify(laws, values, segment)
    results = {}
    for law, checks, evidence in _rules(laws, segment, domain):
        applied = [held(values[name]) for name, when, held in checks if not when or holds(when, values)]
        results[law] = _law_result(laws, law, applied, any(holds(when, values) for when in evidence), values)
    return _graded(laws, results, _worst_strain(results), domain, segment, _channels(values))


def judge_in_part(laws: LawSet, values: Mapping[str, int], why_not: str, segment: str) -> Verdict:
    """By the checks that need only these measurements. A law with none is not judged, for that reason."""
    results = dict(unverified(laws, why_not, segment).laws)
    for law in laws.laws:
        applied = [
            _held(check, check.limit, values[check.measurement])
            for check in laws.checks
            if check.law == law
            and check.measurement in values
            and isinstance(check.limit, int)
            and not check.when
        ]
        if applied:
            results[law] = _law_result(laws, law, applied, True, values)
    return _graded(laws, results, _worst_strain(results), None, segment, _channels(values))


def merged(laws: LawSet, parts: Sequence[Verdict]) -> Verdict:
    """One verdict for the parts of a window. A failure in any part counts, and otherwise a pass in any."""
    if len(parts) == 1:
        return parts[0]
    results = {law: _merged_result([part.laws[law] for part in reversed(parts)]) for law in laws.laws}
    domains = [part.domain for part in parts]
    strain = max(_worst_strain(part.laws) for part in parts)
    channels: dict[str, str] = {}
    for part in parts:
        channels |= {
            name: status for name, status in part.channels.items() if channels.get(name, "sound") == "sound"
        }
    return _graded(laws, results, strain, max(domains, key=domains.count), parts[0].segment, channels)


def _merged_result(results: Sequence[LawResult]) -> LawResult:
    """GOLD's signs must show in half of the parts that pass, or any machine would show them in time."""
    outcome = max((one.outcome for one in results), key=OUTCOMES.index)
    alike = [one for one in results if one.outcome == outcome]
    lacking = 2 * sum(bool(one.lacks) for one in alike) > len(alike)
    return next(one for one in alike if bool(one.lacks) == lacking)


def unverified(laws: LawSet, reason: str, segment: str) -> Verdict:
    """A window in which nothing could be judged."""
    nothing = dict.fromkeys(laws.measurements, 0)
    results = {
        law: LawResult("skipped", reason, estimates=laws.estimates(law, False, nothing)) for law in laws.laws
    }
    return Verdict("UNVERIFIED", 0, None, segment, results, {}, laws.version)


def unusable(laws: LawSet, code: str, count: int, segment: str) -> Verdict:
    """A window that fails the check `code` in `count` places, and cannot be measured further."""
    check = next(check for check in laws.checks if check.code == code)
    failed = CheckResult(code, check.measurement, count, 0, True, 0, True)
    results = dict(unverified(laws, "the samples cannot be measured", segment).laws)
    results[check.law] = _law_result(laws, check.law, [failed], False, {})
    return Verdict("REJECTED", 0, None, segment, results, {}, laws.version)


@cache
def _rules(
    laws: LawSet, segment: str, domain: str
) -> list[tuple[str, list[_Rule], list[tuple[Condition, ...]]]]:
    """Each law with its checks and its rows of evidence, at the limits for this segment and domain."""
    evidence = [
        (law, (*when, Condition(floor[0], limit_for(floor[1], segment, domain))) if floor else when)
        for law, when, floor in laws.evidence
    ]
    return [
        (
            law,
            [
                _rule(check, limit_for(check.limit, segment, domain))
                for check in laws.checks
                if check.law == law
            ],
            [when for owner, when in evidence if owner == law],
        )
        for law in laws.laws
    ]


@cache
def _rule(check: Check, limit: int) -> _Rule:
    """Windows repeat the same few values, so they share their results, which saves time and memory."""
    return _Rule(check.measurement, check.when, lru_cache(_REMEMBERED_VALUES)(partial(_held, check, limit)))


def _held(check: Check, limit: int, value: int) -> CheckResult:
    is_ceiling = limit > check.ideal
    strain = max(0, 1000 * min(value - check.ideal, 1_000_000) // (limit - check.ideal))
    failed = value > limit if is_ceiling else value < limit
    return CheckResult(check.code, check.measurement, value, limit, is_ceiling, strain, failed)


def _law_result(
    laws: LawSet, law: str, applied: list[CheckResult], has_evidence: bool, values: Mapping[str, int]
) -> LawResult:
    # Failures come first, in the table's order, which puts a cause before its effects.
    checks = tuple(sorted(applied, key=_STRAIN, reverse=True))
    if failed := [check for check in applied if check.failed]:
        checks = (*failed, *(check for check in checks if not check.failed))
        advice = wording.FAILURES[checks[0].code][1]
        return LawResult(
            "failed",
            wording.failure(checks[0], _channels(values)),
            advice,
            checks,
            laws.estimates(law, False, values),
        )
    passed_because, skipped_because = wording.OTHERWISE[law]
    estimates = laws.estimates(law, has_evidence, values)
    if has_evidence and (lacks := _lacking(laws, law, values)):
        reason = f"{passed_because}, but {wording.lacking(lacks)}"
        return LawResult("passed", reason, wording.LACKING_ADVICE, checks, estimates, lacks)
    if has_evidence:
        return LawResult("passed", passed_because, "", checks, estimates)
    return LawResult("skipped", skipped_because, "", checks, estimates)


def _lacking(laws: LawSet, law: str, values: Mapping[str, int]) -> tuple[str, ...]:
    if not (rows := [sign for sign in laws.signs if sign.law == law]):
        return ()
    shown = {sign.code for sign in rows if holds(sign.when, values)}
    return tuple(dict.fromkeys(sign.code for sign in rows if sign.code not in shown))


def _channels(values: Mapping[str, int]) -> dict[str, str]:
    """Each channel's status by its name, from the measurements `imu_status_N` and `emg_status_N`."""
    codes = {name: values.get(measurement) for name, measurement in _IMU_STATUSES.items()}
    for channel in itertools.count():
        if not (code := values.get(f"emg_status_{channel}")):
            break
        codes[f"emg{channel}"] = code
    return {name: CHANNEL_STATUSES[code] for name, code in codes.items() if code}


def _worst_strain(results: Mapping[str, LawResult]) -> int:
    return max([check.strain for result in results.values() for check in result.checks])


def _graded(
    laws: LawSet,
    results: dict[str, LawResult],
    strain: int,
    domain: str | None,
    segment: str,
    channels: Mapping[str, str],
) -> Verdict:
    """The outcomes earn the tier, and the worst strain sets the place in that tier's band of scores."""
    if any(result.outcome == "failed" for result in results.values()):
        score = laws.score_bands["REJECTED"][1] * 1000 // max(strain, 1000)
        cause = _lasting_cause(laws, results, channels)
        return Verdict("REJECTED", score, domain, segment, results, channels, laws.version, cause)
    tier = "BRONZE"
    if all(results[law].outcome == "passed" and not results[law].lacks for law in laws.gold_needs_all):
        tier = "GOLD"
    elif any(results[law].outcome == "passed" for law in laws.silver_needs_any):
        tier = "SILVER"
    bottom, top = laws.score_bands[tier]
    score = top - (top - bottom) * strain // 1000
    return Verdict(tier, score, domain, segment, results, channels, laws.version)


def _lasting_cause(
    laws: LawSet, results: Mapping[str, LawResult], channels: Mapping[str, str]
) -> CheckResult | None:
    """A broken axis spoils every fit, so it comes before remembered evidence. Clipping comes and goes."""
    failed = [check for result in results.values() for check in result.checks if check.failed]
    if any(channels.get(axis, "sound") not in ("sound", "saturated") for axis in IMU_CHANNELS):
        # The table puts an axis's own check before those of its effects.
        return next((check for check in failed if not check.code.startswith("emg")), None)
    return next((check for check in failed if check.measurement in laws.remembered), None)
