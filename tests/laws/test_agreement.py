"""The rules by which a signed verdict agrees with its samples. The reference itself stands in for a board."""

from dataclasses import replace

import numpy as np
import pytest

from s2s_host._core.signals import LOST, BoardVerdict
from s2s_host._laws import grading
from s2s_host._laws.agreement import Rejudge, as_signed, differences
from s2s_host._laws.lawset import Measured
from s2s_host._laws.maths import Choice
from s2s_host._laws.v1 import LAWS
from s2s_host._laws.window import from_board
from support import golden_windows

RUNS = {run.name: run for run in golden_windows.load_runs()}
ARM = RUNS["arm"]


def signed(number=0, memory=0, run=ARM, gates=None, **changes):
    """The verdict on a window of the run, which follows from its measurements after the changes to them."""
    traces = []
    for window in run.windows[number - memory : number + 1]:
        measured, trace = LAWS.measure(from_board(run.setup, window), traces.copy(), gates)
        traces.append(trace)
    values = LAWS.rounded(measured)
    values |= {name: values[name] + change for name, change in changes.items()}
    tier, score, domain, outcomes = as_signed(
        grading.judge(LAWS, values, run.setup.segment, run.setup.domain)
    )
    return BoardVerdict(tier, score, domain, memory, outcomes, tuple(values.values()))


def alone(verdict, window=None, sequence=0, run=ARM):
    """The agreement for a window before which none was received."""
    return Rejudge(LAWS, run.setup).check(sequence, window or run.windows[0], verdict)


def after(count):
    """A host that has received the first windows."""
    rejudge = Rejudge(LAWS, ARM.setup)
    for number in range(count):
        assert rejudge.check(number, ARM.windows[number], signed(number)).status == "verified"
    return rejudge


@pytest.mark.parametrize(
    ("name", "change", "status"),
    [
        ("spike_mm_s2", 10, "verified"),
        ("spike_mm_s2", 11, "disagreeing"),
        ("rate_hz", -1, "verified"),
        ("rate_hz", -2, "disagreeing"),
        ("pulse_permille", 1, "disagreeing"),  # which is not taken in motion
    ],
)
def test_a_measurement_agrees_up_to_its_allowance(name, change, status):
    assert alone(signed(**{name: change})).status == status


@pytest.mark.parametrize(("value", "distance"), [(40, 0), (60, 0.25), (61, 0.25), (20, 0.5), (42, np.inf)])
def test_a_choice_must_be_a_candidate_and_is_held_to_its_score(value, distance):
    choice = Choice(np.array([20, 40, 60.5]), np.array([0.25, 0.75, 0.5]))
    found = differences(LAWS, {"emg_lead_ms": value}, Measured({}, {"emg_lead_ms": choice}))
    assert list(found) == [("emg_lead_ms", distance, 0.02)]


def test_a_measurement_beyond_what_a_board_can_sign_is_held_to_the_most_that_it_can():
    measured = Measured({"jerk_p95_m_s3": 5e9, "accel_rms_mm_s2": 0})
    [(_, distance, _)] = differences(LAWS, {"jerk_p95_m_s3": 1_000_000_000}, measured)
    assert distance == 0


def test_the_signed_measurements_decide_whether_a_window_on_the_boundary_is_moving():
    laws = replace(LAWS, allowance=lambda name, _: np.inf if name == "motion_permille" else 1)
    motion = signed().measurements[LAWS.measurements.index("motion_permille")]
    still = signed(gates={"gyro_ms": 2560, "motion_permille": 349}, motion_permille=349 - motion)
    assert Rejudge(laws, ARM.setup).check(0, ARM.windows[0], still).status == "verified"


@pytest.mark.parametrize("memory", [0, 1, 2, 3])
def test_a_window_draws_on_as_many_earlier_ones_as_it_says(memory):
    assert after(3).check(3, ARM.windows[3], signed(3, memory)).status == "verified"
    bent = signed(3, memory, pooled_match_permille=40)
    assert after(3).check(3, ARM.windows[3], bent).status == "disagreeing"


def test_without_its_earlier_windows_the_rest_of_a_window_is_still_checked():
    assert alone(signed(1, 1), ARM.windows[1], sequence=1).status == "unchecked"
    assert alone(signed(1, 1, spike_mm_s2=11), ARM.windows[1], sequence=1).status == "disagreeing"


def test_a_gap_clears_the_memory():
    assert after(2).check(3, ARM.windows[3], signed(3, 1)).status == "unchecked"


def test_a_malformed_window_clears_the_memory():
    rejudge = after(2)
    assert rejudge.check(2, ARM.windows[2], replace(signed(2), outcomes=())).status == "disagreeing"
    assert rejudge.check(3, ARM.windows[3], signed(3, 1)).status == "unchecked"


@pytest.mark.parametrize(
    ("sequence", "memory", "status"),
    [(2, 2, "unchecked"), (2, 3, "disagreeing"), (9, 3, "unchecked"), (9, 4, "disagreeing")],
)
def test_a_window_cannot_escape_the_check_by_claiming_more_memory_than_a_board_has(sequence, memory, status):
    assert alone(replace(signed(), memory=memory), sequence=sequence).status == status


def test_samples_must_be_as_the_header_and_the_counts_of_losses_say():
    window = ARM.windows[0]
    holed = window.emg.copy()
    holed[5] = LOST
    for changes, words in (
        ({"imu": window.imu[:128]}, "shape"),
        ({"emg": np.tile(window.emg, 2)}, "shape"),
        ({"imu_lost": 1}, "lost"),
        ({"emg_lost": 1}, "lost"),
        ({"emg": holed}, "lost"),
    ):
        agreement = alone(signed(), replace(window, **changes))
        assert (agreement.status, agreement.verdict.tier) == ("disagreeing", "UNVERIFIED")
        assert words in agreement.reason


def test_the_verdict_must_follow_exactly_from_the_signed_measurements():
    honest = signed()
    for changes, words in (
        ({"tier": honest.tier - 1}, "tier SILVER"),
        ({"tier": 200}, "tier 200"),
        ({"score": honest.score + 1}, "score"),
        ({"score": honest.score - 1}, "score"),
        ({"domain": honest.domain + 1}, "domain"),
        ({"outcomes": (*honest.outcomes[:-1], 1)}, "outcomes"),
    ):
        agreement = alone(replace(honest, **changes))
        assert agreement.status == "disagreeing"
        assert words in agreement.reason


def test_a_window_that_disagrees_gets_the_verdict_of_its_samples():
    run = RUNS["spliced"]
    agreement = alone(signed(run=run, step_percent=-500), run=run)
    assert agreement.status == "disagreeing"
    assert "splice" in agreement.verdict.failed_codes()


def test_the_domain_in_the_header_sets_the_limits():
    run = replace(ARM, setup=replace(ARM.setup, domain="SPORT"))
    assert alone(signed(run=run), run=run).status == "verified"
    refused = alone(signed(), run=run)
    assert (refused.status, refused.verdict.domain) == ("disagreeing", "SPORT")
