"""Every threshold of version 1, stated again here, and tried on both sides in the reference and the firmware.

No expected value comes from the tables under test. A condition is (least, most), and None is an open end.
"""

from array import array
from functools import cache

import pytest

from s2s_host._core.verdict import OUTCOMES, SIGNED_TIERS
from s2s_host._laws import grading
from s2s_host._laws.agreement import as_signed
from s2s_host._laws.lawset import holds
from s2s_host._laws.v1 import LAWS, limits
from s2s_host._laws.versions import CURRENT
from s2s_host._sim import runtime

INTEGRITY, CONSISTENCY, RIGID = "signal_integrity", "imu_internal_consistency", "rigid_body_kinematics"
JERK, RESONANCE = "jerk_bounds", "resonance_frequency"
LEAD, HEARTBEAT = "newton_second_law", "ballistocardiography"

# domain: (jerk budget, least coupling)
DOMAINS = {
    "PRECISION": (80, 300),
    "DAILY_LIVING": (150, 200),
    "SOCIAL": (180, 150),
    "POWER": (200, 300),
    "LOCOMOTION": (300, 150),
    "SPORT": (500, 100),
}
# segment: (per cent of the jerk budget, per cent of the domain rules' bounce, limit of `negated`)
SEGMENTS = {
    "finger": (300, 100, 140),
    "hand": (250, 100, 140),
    "forearm": (250, 100, 140),
    "upper_arm": (200, 100, 140),
    "head": (150, 80, 140),
    "torso": (250, 80, 140),
    "thigh": (300, 150, 140),
    "shank": (350, 200, 190),
    "foot": (400, 300, 190),
}

MOVING = {"gyro_ms": (1800, None), "motion_permille": (350, None)}
RESTING = {"motion_permille": (None, 120)}
ACCELERATING = {"accel_rms_mm_s2": (250, None)}
WEAK_COUPLING = MOVING | {"coupling_permille": (None, 450)}
NO_FIT = {"unexplained_permille": (500, None)}
NO_IMPACTS = {"bounce_mm_s2": (None, 3000)}
POOLED = {"pooled_windows": (3, None)}


def jerk_limit(segment, domain):
    return DOMAINS[domain][0] * SEGMENTS[segment][0] // 100


def negated_limit(segment, _domain):
    return SEGMENTS[segment][2]


# code: (law, measurement, ideal, limit, conditions)
CHECKS = {
    "bad_values": (INTEGRITY, "bad_values", -1, 0, {"bad_values": (1, None)}),
    "clock": (INTEGRITY, "clock_steps", -1, 0, {"clock_steps": (1, None)}),
    "missing": (INTEGRITY, "lost_permille", 0, 150, {}),
    "frozen": (INTEGRITY, "frozen_permille", 10, 250, {}),
    "gyro_frozen": (INTEGRITY, "gyro_frozen_permille", 10, 250, ACCELERATING),
    "gyro_dead": (INTEGRITY, "gyro_rms_mrad_s", 100, 15, ACCELERATING | {"gyro_ms": (1, None)}),
    "gyro_range": (INTEGRITY, "gyro_rms_mrad_s", 8000, 20_000, {}),
    "clipped": (INTEGRITY, "clipped_permille", 0, 130, {}),
    "spike": (INTEGRITY, "spike_mm_s2", 0, 20_000, {}),
    "splice": (INTEGRITY, "step_percent", 50, 350, {}),
    "noise": (INTEGRITY, "roughness_permille", 500, 1250, {"synchrony_percent": (None, 199)}),
    "tone": (INTEGRITY, "impurity_permille", 80, 12, ACCELERATING),
    "near_tone": (INTEGRITY, "impurity_permille", 160, 70, ACCELERATING | NO_FIT),
    "emg_missing": (INTEGRITY, "emg_lost_permille", 0, 150, {}),
    "emg_flat": (INTEGRITY, "emg_flat_permille", 10, 500, {}),
    "emg_saturated": (INTEGRITY, "emg_clipped_permille", 0, 50, {}),
    "emg_hum": (INTEGRITY, "emg_hum_permille", 30, 400, {}),
    "force": (CONSISTENCY, "force_error_mm_s2", 0, 1500, {}),
    "gravity": (CONSISTENCY, "gravity_error_mm_s2", 0, 1000, MOVING),
    "uncoupled": (
        CONSISTENCY,
        "synchrony_percent",
        400,
        145,
        WEAK_COUPLING | {"unexplained_permille": (250, None), "rate_hz": (45, None)},
    ),
    "uncoupled_slow": (
        CONSISTENCY,
        "synchrony_percent",
        400,
        85,
        WEAK_COUPLING | NO_FIT | {"rate_hz": (None, 44)},
    ),
    "negated": (RIGID, "negated_percent", 50, negated_limit, MOVING),
    "swapped": (RIGID, "swapped_percent", 50, 160, MOVING),
    "jerk": (JERK, "jerk_p95_m_s3", 0, jerk_limit, {}),
    "machine": (RESONANCE, "line_permille", 300, 700, {"line_mm_s2": (150, None)}),
    "emg_late": (LEAD, "emg_lag_margin_permille", -200, 30, NO_IMPACTS | {"emg_match_permille": (580, None)}),
    "emg_late_pooled": (
        LEAD,
        "pooled_lag_margin_permille",
        -200,
        50,
        NO_IMPACTS | POOLED | {"pooled_match_permille": (500, None)},
    ),
}


def evidence_in(domain):
    """Rows of (law, conditions). Integrity and jerk need none."""
    coupled = {"synchrony_percent": (200, None), "coupling_permille": (DOMAINS[domain][1], None)}
    return [
        (CONSISTENCY, MOVING | coupled),
        (CONSISTENCY, MOVING | {"unexplained_permille": (None, 249)}),
        (RIGID, MOVING | {"unexplained_permille": (None, 600)}),
        (RESONANCE, {"rate_hz": (45, None), "tremor_permille": (700, None)}),
        (LEAD, {"emg_match_permille": (500, None), "emg_lag_margin_permille": (None, -30)}),
        (LEAD, POOLED | {"pooled_match_permille": (400, None), "pooled_lag_margin_permille": (None, -30)}),
        (HEARTBEAT, {"rest_permille": (930, None), "pulse_permille": (280, None)}),
    ]


def domain_rules_on(segment):
    """The first that holds names the domain, and otherwise it is DAILY_LIVING."""
    percent = SEGMENTS[segment][1]
    return {
        "PRECISION": {"motion_permille": (None, 250)},
        "POWER": {"accel_rms_mm_s2": (2500, None), "pace_permille": (None, 140)},
        "SPORT": {"bounce_mm_s2": (4000 * percent // 100, None)},
        "LOCOMOTION": {"bounce_mm_s2": (1000 * percent // 100, None)},
        "SOCIAL": {"gyro_rms_mrad_s": (1000, None)},
    }


# A window that strains nothing, and gives no evidence either.
PLAIN = dict.fromkeys(LAWS.measurements, 0) | {
    "rate_hz": 100,
    "gyro_rms_mrad_s": 500,
    "impurity_permille": 500,
    "synchrony_percent": 400,
    "unexplained_permille": 900,
}


@cache
def firmware_judge(segment, domain):
    return runtime.load("s2s.verdict", True).Judge(segment, domain)


def signed_by_board(values):
    return array("i", [values.get(name, 0) for name in CURRENT.measurements])


def judged(values, segment="forearm", domain=None):
    """Version 1's verdict, once the firmware has given that of the version that it holds."""
    ours = grading.judge(CURRENT, dict.fromkeys(CURRENT.measurements, 0) | values, segment, domain)
    board = runtime.load("s2s.window", True).Verdict(len(LAWS.laws), len(CURRENT.measurements))
    board.measurements[:] = signed_by_board(values)
    firmware_judge(segment, domain).decide(board)
    assert (board.tier, board.score, board.domain, tuple(board.outcomes)) == as_signed(ours)
    assert board.measurements == signed_by_board(values)
    return grading.judge(LAWS, values, segment, domain)


def meeting(when, values=PLAIN):
    """The values, moved just far enough to meet the conditions."""
    raised = {name: least for name, (least, _) in when.items() if least is not None and values[name] < least}
    lowered = {name: most for name, (_, most) in when.items() if most is not None and values[name] > most}
    return values | raised | lowered


def around(when):
    """Values below, at and above each end of each condition, as (measurement, value, whether it holds)."""
    for name, (least, most) in when.items():
        if least is not None:
            yield from ((name, least - 1, False), (name, least, True), (name, least + 1, True))
        if most is not None:
            yield from ((name, most - 1, True), (name, most, True), (name, most + 1, False))


def test_every_row_of_the_tables_is_stated_here():
    assert [check.code for check in LAWS.checks] == list(CHECKS)
    for check in LAWS.checks:
        assert {condition.measurement for condition in check.when} == set(CHECKS[check.code][-1])
    stated = [law for law, _ in evidence_in("SPORT")] + [INTEGRITY, JERK]
    assert sorted(row.law for row in LAWS.evidence) == sorted(stated)
    assert [rule.domain for rule in LAWS.domain_rules] == [*domain_rules_on("hand"), "DAILY_LIVING"]


def test_a_board_signs_these_numbers():
    assert SIGNED_TIERS == ("UNVERIFIED", "REJECTED", "BRONZE", "SILVER", "GOLD")
    assert OUTCOMES == ("skipped", "passed", "failed")
    assert LAWS.laws == (INTEGRITY, CONSISTENCY, RIGID, JERK, RESONANCE, LEAD, HEARTBEAT)
    assert [as_signed(judged(PLAIN, "hand", domain))[2] for domain in DOMAINS] == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("code", CHECKS)
def test_a_check_holds_up_to_its_limit_and_fails_past_it(code):
    law, name, ideal, stated, when = CHECKS[code]
    for segment in SEGMENTS:
        for domain in DOMAINS:
            limit = stated(segment, domain) if callable(stated) else stated
            outward = 1 if limit > ideal else -1
            for value, fails in ((limit - outward, False), (limit, False), (limit + outward, True)):
                verdict = judged(meeting(when) | {name: value}, segment, domain)
                assert (code in verdict.failed_codes()) == fails, (segment, domain, value)
            assert (verdict.tier, verdict.laws_that("failed")) == ("REJECTED", [law])


@pytest.mark.parametrize("code", CHECKS)
def test_a_check_applies_under_its_conditions_alone(code):
    _, name, ideal, stated, when = CHECKS[code]
    limit = stated("forearm", "SPORT") if callable(stated) else stated
    failing = meeting(when) | {name: limit + (1 if limit > ideal else -1)}
    assert code in judged(failing, "forearm", "SPORT").failed_codes()
    for condition, value, applies in around(when):
        verdict = judged(failing | {condition: value}, "forearm", "SPORT")
        assert (code in verdict.failed_codes()) == applies, (condition, value)


@pytest.mark.parametrize("code", CHECKS)
def test_strain_is_measured_from_the_ideal(code):
    _, name, ideal, stated, when = CHECKS[code]
    limit = stated("forearm", "SPORT") if callable(stated) else stated
    verdict = judged(meeting(when) | {name: ideal + 2 * (limit - ideal)}, "forearm", "SPORT")
    result = next(check for check in verdict.checks() if check.code == code)
    assert (result.strain, result.limit, result.is_ceiling) == (2000, limit, limit > ideal)


@pytest.mark.parametrize("domain", DOMAINS)
def test_a_law_passes_on_just_enough_evidence(domain):
    assert judged(PLAIN, "forearm", domain).laws_that("passed") == [INTEGRITY, JERK]
    for law, when in evidence_in(domain):
        for name, value, enough in around(when):
            outcome = judged(meeting(when) | {name: value}, "foot", domain).laws[law].outcome
            assert outcome == ("passed" if enough else "skipped"), (law, name, value)


@pytest.mark.parametrize("segment", SEGMENTS)
def test_the_first_rule_that_holds_names_the_domain(segment):
    rules, values = domain_rules_on(segment), PLAIN | {"motion_permille": 1000}
    otherwise = "DAILY_LIVING"
    for domain in reversed(rules):  # each is tried while all the later ones hold too
        values = meeting(rules[domain], values)
        for name, value, applies in around(rules[domain]):
            assert judged(values | {name: value}, segment).domain == (domain if applies else otherwise)
        otherwise = domain


@pytest.mark.parametrize(
    ("state", "conditions", "when"), [("MOVING", limits.MOVING, MOVING), ("RESTING", limits.RESTING, RESTING)]
)
def test_when_a_window_is_measured_as_moving_or_resting(state, conditions, when):
    on_board = runtime.load("s2s.verdict", True).Conditions(getattr(runtime.load("s2s.limits", True), state))
    for name, value, applies in around(when):
        values = meeting(when) | {name: value}
        assert holds(conditions, values) == applies
        assert on_board.hold(signed_by_board(values)) == applies


@pytest.mark.parametrize(
    ("rows", "tier", "top", "middle", "bottom"),
    [
        ((), "BRONZE", 59, 50, 40),
        ((3,), "BRONZE", 59, 50, 40),  # a machine may shake at a tremor's frequency
        ((0,), "SILVER", 79, 70, 60),
        ((2,), "SILVER", 79, 70, 60),
        ((4,), "SILVER", 79, 70, 60),
        ((6,), "SILVER", 79, 70, 60),
        ((2, 3, 4, 6), "SILVER", 79, 70, 60),
        ((0, 2), "GOLD", 100, 90, 80),
    ],
)
def test_evidence_earns_the_tier_and_the_worst_strain_sets_the_score(rows, tier, top, middle, bottom):
    values = PLAIN
    for row in rows:
        values = meeting(evidence_in("SPORT")[row][1], values)
    for spike, score in ((0, top), (10_000, middle), (20_000, bottom)):
        verdict = judged(values | {"spike_mm_s2": spike}, "forearm", "SPORT")
        assert (verdict.tier, verdict.score) == (tier, score)
    assert judged(values | {"spike_mm_s2": 20_000, "lost_permille": 75}, "forearm", "SPORT").score == bottom
    assert judged(values | {"spike_mm_s2": 10_000, "lost_permille": 150}, "forearm", "SPORT").score == bottom
    assert judged(values | {"spike_mm_s2": 20_001}, "forearm", "SPORT").tier == "REJECTED"


@pytest.mark.parametrize(
    ("spike", "score"), [(20_001, 39), (20_020, 38), (40_000, 19), (780_000, 1), (1_000_000_000, 0)]
)
def test_a_rejected_window_scores_39_over_its_worst_strain(spike, score):
    assert judged(PLAIN | {"spike_mm_s2": spike}).score == score
