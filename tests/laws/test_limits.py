"""Every threshold, on both sides, in the firmware's verdict and in the reference's."""

from array import array

import pytest

from s2s_host._core.names import DOMAINS, SEGMENTS
from s2s_host._core.verdict import SIGNED_TIERS
from s2s_host._laws import verdict
from s2s_host._laws.v1 import limits
from s2s_host._sim import runtime

# A window that fails nothing, and gives no evidence either.
PLAIN = dict.fromkeys(limits.MEASUREMENTS, 0) | {
    "rate_hz": 100,
    "gyro_rms_mrad_s": 500,
    "impurity_permille": 500,
    "synchrony_percent": 199,
    "unexplained_permille": 900,
}


def judged(values, segment="forearm", domain=None):
    ours = verdict.judge(values, segment, domain)
    board = runtime.load("s2s.window", True).Verdict(len(limits.LAWS), len(values))
    board.measurements[:] = array("i", [values[name] for name in limits.MEASUREMENTS])
    runtime.load("s2s.verdict", True).Judge(segment, domain).decide(board)
    assert (board.tier, board.score, board.domain) == (ours.tier, ours.score, ours.domain)
    assert tuple(board.outcomes) == ours.outcomes
    return ours


def meeting(when):
    return PLAIN | {name: min(max(PLAIN[name], least), most) for name, least, most in when}


def edges(when):
    """For each end of each condition: the measurement, a value just inside, and one just outside."""
    for name, least, most in when:
        if least not in (0, -limits.ANY):
            yield name, least, least - 1
        if most != limits.ANY:
            yield name, most, most + 1


def fails(code, *arguments):
    result = judged(*arguments)
    failed = any(reading.failed for reading in result.readings if reading.code == code)
    assert not failed or (result.tier == verdict.REJECTED and result.score < 40)
    return failed


@pytest.mark.parametrize(("code", "law", "name", "ideal", "listed", "when"), limits.CHECKS)
def test_each_check_holds_at_its_limit_and_fails_past_it(code, law, name, ideal, listed, when):
    for at, segment in enumerate(SEGMENTS):
        for number, domain in enumerate(DOMAINS):
            limit = verdict.limit_for(listed, at, number)
            past = meeting(when) | {name: limit + (1 if limit > ideal else -1)}
            assert not fails(code, past | {name: limit}, segment, domain)
            assert fails(code, past, segment, domain)
    assert judged(past, segment, domain).outcomes[law] == verdict.FAILED
    for condition, inside, outside in edges(when):
        assert fails(code, past | {condition: inside}, segment, domain)
        assert not fails(code, past | {condition: outside}, segment, domain)


@pytest.mark.parametrize(("law", "when"), [row for row in limits.EVIDENCE if row[1]])
@pytest.mark.parametrize("domain", DOMAINS)
def test_a_law_passes_on_just_enough_evidence(law, when, domain):
    coupling = limits.COUPLING_LEAST_PERMILLE[DOMAINS.index(domain)]
    when = [(name, coupling if least == limits.COUPLING_LEAST else least, most) for name, least, most in when]
    for name, inside, outside in edges(when):
        assert judged(meeting(when) | {name: inside}, "forearm", domain).outcomes[law] == verdict.PASSED
        assert judged(meeting(when) | {name: outside}, "forearm", domain).outcomes[law] == verdict.SKIPPED


@pytest.mark.parametrize(("domain", "when"), limits.DOMAIN_RULES[:-1])
@pytest.mark.parametrize("segment", SEGMENTS)
def test_each_domain_rule(domain, when, segment):
    scale = limits.BOUNCE_SCALE_PERCENT[SEGMENTS.index(segment)]
    values = meeting(when) | {"motion_permille": 1000}
    for name, inside, outside in edges(when):
        if name == "bounce_mm_s2":
            inside, outside = inside * scale // 100, inside * scale // 100 - 1
        assert DOMAINS[judged(values | {name: inside}, segment).domain] == domain
        assert DOMAINS[judged(values | {name: outside}, segment).domain] != domain


def test_a_tier_needs_its_evidence():
    moving = meeting(limits.MOVING)
    rigid, coupled = {"unexplained_permille": 500}, {"coupling_permille": 400, "synchrony_percent": 300}
    tiers = [
        SIGNED_TIERS[judged(moving | evidence).tier] for evidence in ({}, rigid, coupled, rigid | coupled)
    ]
    assert tiers == ["BRONZE", "SILVER", "SILVER", "GOLD"]
