"""What a verdict holds beyond the numbers that a board signs, and the verdict on several parts."""

from s2s_host._laws import grading
from s2s_host._laws.v1 import LAWS

# It strains nothing, and gives no evidence either.
STILL = dict.fromkeys(LAWS.measurements, 0) | {"rate_hz": 100}


def judged(domain=None, **changes):
    return grading.judge(LAWS, STILL | changes, "forearm", domain)


def codes(verdict):
    return [check.code for check in verdict.laws["signal_integrity"].checks]


def test_failures_come_in_the_order_of_cause_and_then_the_checks_nearest_to_their_limits():
    verdict = judged(lost_permille=151, step_percent=3000, clipped_permille=13, spike_mm_s2=15_000)
    assert codes(verdict)[:4] == ["missing", "splice", "spike", "clipped"]


def test_strain_runs_from_zero_and_is_bounded_as_on_a_board():
    strains = {check.code: check.strain for check in judged(spike_mm_s2=10**9).checks()}
    assert (strains["splice"], strains["spike"]) == (0, 50_000)


def test_only_a_law_that_passes_names_its_estimate():
    assert judged(tremor_dhz=95, tremor_permille=700).laws["resonance_frequency"].estimates == {
        "tremor_hz": 9.5
    }
    for changes in (
        {"tremor_permille": 699},
        {"tremor_permille": 700, "line_mm_s2": 150, "line_permille": 701},
    ):
        assert judged(tremor_dhz=95, **changes).laws["resonance_frequency"].estimates == {"tremor_hz": None}


def test_a_failure_in_any_part_counts_and_otherwise_a_pass_in_any():
    tremor, spike = judged(tremor_permille=700), judged(spike_mm_s2=40_000)
    for parts in ([tremor, judged(), spike], [spike, judged(), tremor]):
        verdict = grading.merged(LAWS, parts)
        assert (verdict.tier, verdict.score, verdict.failed_codes()) == ("REJECTED", 19, ["spike"])
        assert verdict.laws["resonance_frequency"].outcome == "passed"


def test_parts_give_their_worst_score_their_commonest_domain_and_their_latest_estimate():
    parts = [
        judged("SPORT", tremor_permille=700, tremor_dhz=50),
        judged("SOCIAL", spike_mm_s2=20_000),
        judged("SOCIAL", tremor_permille=700, tremor_dhz=60),
        judged("POWER"),
    ]
    verdict = grading.merged(LAWS, parts)
    assert (verdict.tier, verdict.score, verdict.domain) == ("BRONZE", 40, "SOCIAL")
    assert verdict.laws["resonance_frequency"].estimates == {"tremor_hz": 6.0}


def test_a_window_that_cannot_be_measured_scores_nothing():
    verdict = grading.unusable(LAWS, "clock", 2, "hand")
    assert (verdict.tier, verdict.score, verdict.domain) == ("REJECTED", 0, None)
    assert (verdict.failed_codes(), verdict.laws_that("passed")) == (["clock"], [])
