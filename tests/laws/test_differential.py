"""The shipped firmware on 32-bit MicroPython, with its heap locked, against the float64 reference."""

from dataclasses import asdict, replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from s2s_host._core.names import SEGMENTS
from s2s_host._core.signals import BoardSetup, BoardVerdict
from s2s_host._core.verdict import SIGNED_TIERS
from s2s_host._laws import grading
from s2s_host._laws.agreement import Rejudge, as_signed
from s2s_host._laws.lawset import limit_for
from s2s_host._laws.v1 import limits
from s2s_host._laws.versions import CURRENT, UnknownLaws, laws_of
from s2s_host._laws.window import from_board
from s2s_host._sim import runtime
from s2s_host._sim.wearable import fill_window
from support import windows
from support.judging import on_micropython


@pytest.fixture(scope="module")
def corpus_runs(corpus):
    return list(windows.corpus_runs(corpus, per_stream=14, faulted_per_stream=3))


@pytest.fixture(scope="module")
def simulated_runs():
    return list(windows.simulated_runs(seed=0, count=60))


def on_cpython(run, checked):
    shapes = runtime.load("s2s.window", checked)
    setup = shapes.Setup(**asdict(run.setup))
    laws, target = runtime.load("s2s.laws", checked).Laws(setup), shapes.Window(setup)
    for window in run.windows:
        fill_window(target, window)
        v = laws.judge(target)
        yield BoardVerdict(v.tier, v.score, v.domain, v.memory, tuple(v.outcomes), tuple(v.measurements))


def tier_mismatches(run, verdicts):
    """Assert that every window agrees, and count those to which the reference alone gives another tier."""
    rejudge, traces, mismatches = Rejudge(CURRENT, run.setup), [], 0
    for sequence, (window, signed) in enumerate(zip(run.windows, verdicts, strict=True)):
        agreement = rejudge.check(sequence, window, signed)
        assert agreement.status == "verified", f"{run.name}, window {sequence}: {agreement.reason}"
        measured, trace = CURRENT.measure(from_board(run.setup, window), traces[-1:], None)
        traces.append(trace)
        ours = grading.judge(CURRENT, CURRENT.rounded(measured), run.setup.segment, run.setup.domain)
        if ours.tier != SIGNED_TIERS[signed.tier]:
            mismatches += 1
            assert near_a_limit(measured.values, ours, run.setup), f"{run.name}, window {sequence}"
    return mismatches


def near_a_limit(values, judged, setup):
    conditions = [c for row in (*CURRENT.checks, *CURRENT.evidence, *limits.DOMAIN_RULES) for c in row.when]
    conditions += [c for sign in CURRENT.signs for c in sign.when]
    edges = [(name, edge) for name, *ends in (*conditions, *limits.RESTING) for edge in ends]
    edges += [(reading.measurement, reading.limit) for reading in judged.checks()]
    edges.append(
        ("coupling_permille", limit_for(limits.COUPLING_LEAST_PERMILLE, setup.segment, judged.domain))
    )
    scale = limits.BOUNCE_SCALE_PERCENT[SEGMENTS.index(setup.segment)] / 100
    edges = [(name, edge * scale if name == "bounce_mm_s2" else edge) for name, edge in edges if edge > 1]
    return any(
        abs(values[name] - edge) <= CURRENT.allowance(name, values) + 0.5
        for name, edge in edges
        if name in values and name != "rate_hz"
    )


def assert_tiers_match(micropython, runs, folder, **options):
    verdicts = on_micropython(micropython, runs, folder, **options)
    mismatches = sum(map(tier_mismatches, runs, verdicts))
    assert mismatches <= 0.005 * sum(map(len, verdicts))


def test_real_windows_and_their_faulted_forms_agree(micropython, corpus_runs, tmp_path):
    assert sum(len(run.windows) for run in corpus_runs if run.name.endswith(" ")) >= 2000
    assert_tiers_match(micropython, corpus_runs, tmp_path)


def test_simulated_windows_and_their_faulted_forms_agree(micropython, simulated_runs, tmp_path):
    assert_tiers_match(micropython, simulated_runs, tmp_path)


def test_extreme_windows_agree(micropython, tmp_path):
    runs = [windows.extreme_run(seed) for seed in range(300)]
    # A 417 Hz IMU with three raw EMG channels outgrows the usual heap, and set-ups in turn fragment it.
    assert_tiers_match(micropython, runs, tmp_path, heap="300k")


def test_extreme_windows_agree_at_1_khz(micropython, tmp_path):
    runs = [windows.extreme_run(seed, fastest=True) for seed in range(20)]
    assert_tiers_match(micropython, runs, tmp_path, heap="300k")


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 2**32))
def test_no_kernel_overflows_or_strays_on_any_input(seed):
    run = windows.extreme_run(seed, fastest=seed % 8 == 0)
    tier_mismatches(run, list(on_cpython(run, checked=True)))


def test_the_demo_runtime_computes_what_a_board_does(micropython, simulated_runs, tmp_path):
    runs = simulated_runs[:6]
    for run, verdicts in zip(runs, on_micropython(micropython, runs, tmp_path), strict=True):
        assert [v.measurements for v in on_cpython(run, checked=False)] == [v.measurements for v in verdicts]


def first_window(run):
    return run.windows[0], next(on_cpython(run, checked=False))


def state_of(run, window, signed):
    return Rejudge(CURRENT, run.setup).check(0, window, signed).status


def test_a_forged_tier_score_domain_or_outcome_disagrees(simulated_runs):
    run = simulated_runs[0]
    window, honest = first_window(run)
    assert state_of(run, window, honest) == "verified"
    forgeries = [replace(honest, tier=tier) for tier in range(7) if tier != honest.tier]
    forgeries += [replace(honest, score=honest.score - 1), replace(honest, domain=(honest.domain + 1) % 6)]
    forgeries += [
        replace(honest, outcomes=(1,) * 7),
        replace(honest, memory=1),
        replace(honest, measurements=()),
    ]
    assert {state_of(run, window, forged) for forged in forgeries} == {"disagreeing"}
    assert state_of(run, replace(window, imu_lost=1), honest) == "disagreeing"


def test_measurements_bent_just_enough_to_pass_disagree(simulated_runs):
    """The best forgery moves each failing measurement to its limit, and signs the verdict that follows."""
    tried = caught = 0
    for run in simulated_runs[1:22]:
        window, honest = first_window(run)
        values = dict(zip(CURRENT.measurements, honest.measurements, strict=True))
        failed = [r for r in grading.judge(CURRENT, values, run.setup.segment).checks() if r.failed]
        if failed:
            values |= {reading.measurement: reading.limit for reading in failed}
            tier, score, domain, outcomes = as_signed(grading.judge(CURRENT, values, run.setup.segment))
            forged = BoardVerdict(tier, score, domain, 0, outcomes, tuple(values.values()))
            tried, caught = tried + 1, caught + (state_of(run, window, forged) == "disagreeing")
    assert caught == tried >= 17


@pytest.mark.parametrize("name", CURRENT.measurements)
def test_each_measurement_is_compared(simulated_runs, name):
    run = simulated_runs[0]
    window, honest = first_window(run)
    values = dict(zip(CURRENT.measurements, honest.measurements, strict=True))
    values[name] += 100 + abs(values[name]) // 4 if name != "line_dhz" else 1000
    forged = replace(honest, measurements=tuple(values.values()))
    reason = Rejudge(CURRENT, run.setup).check(0, window, forged).reason
    # What follows from a forged state is compared before the state itself.
    assert reason.startswith("it signed " if name in CURRENT.carried else f"it signed {name} =")


def test_a_late_join_has_one_unchecked_window(simulated_runs):
    run = simulated_runs[0]
    verdicts = list(on_cpython(run, checked=False))
    rejudge = Rejudge(CURRENT, run.setup)
    states = [rejudge.check(n, run.windows[n], verdicts[n]).status for n in range(1, 6)]
    assert states == ["unchecked", "verified", "verified", "verified", "verified"]


def test_unknown_laws_and_impossible_boards_are_refused():
    with pytest.raises(UnknownLaws, match="update"):
        laws_of(CURRENT.version + 1)
    with pytest.raises(ValueError, match="IMU rate"):
        Rejudge(CURRENT, BoardSetup(imu_rate_mhz=80_000))


def test_the_board_applies_its_calibration_and_the_host_holds_it_to_that(simulated_runs):
    run = simulated_runs[0]
    weak = replace(run.windows[0], imu=(run.windows[0].imu * [0.87, 0.87, 0.87, 1, 1, 1]).astype("int16"))
    plain = replace(run, windows=[weak])
    calibrated = replace(plain, setup=replace(run.setup, calibration=(1_100_000,) * 3 + (0,) * 6))
    (_, before), (_, after) = first_window(plain), first_window(calibrated)
    at = CURRENT.measurements.index("gravity_error_mm_s2")
    assert after.measurements[at] < before.measurements[at] - 500
    assert (state_of(calibrated, weak, after), state_of(calibrated, weak, before)) == (
        "verified",
        "disagreeing",
    )
