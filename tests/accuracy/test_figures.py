"""A seeded slice of the benchmark. Each bound is the target, less the slack that a small sample needs."""

from itertools import pairwise

import numpy as np
import pytest

from benchmarks.accuracy import cases, judges, people, studies, versions
from s2s_host._sim.faults import FAULTS

# Shown to be faulty: one clips at 2 g, and the other has a file that reads 1.25 g at rest.
FAULTY_SOURCES = ("hugadb", "emg_acc_2k")
LEAST_REJECTED = {"gross": 0.95, "emg": 0.93, "faked": 0.82}


@pytest.fixture(scope="module")
def real(corpus):
    return [case for stream in corpus if stream.kind == "human" for case in cases.real_cases(stream)]


@pytest.fixture(scope="module")
def bases(real):
    moving = cases.per_source([c for c in real if cases.is_moving(c.signals)], 12, np.random.default_rng(1))
    return [case for case, accepted in zip(moving, judges.reference(moving), strict=True) if accepted]


def rejected(bases, name, judge=judges.reference):
    return 1 - judge(cases.faulted(bases, name, np.random.default_rng(2))).mean()


def test_real_people_are_accepted(real):
    accepted, sources = judges.reference(real), np.array([case.stream.source for case in real])
    assert accepted.mean() >= 0.97
    shares = {source: accepted[sources == source].mean() for source in set(sources) - set(FAULTY_SOURCES)}
    assert min(shares.values()) >= 0.9, shares


@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if fault.group in LEAST_REJECTED])
def test_each_fault_is_rejected(bases, name):
    assert rejected(bases, name) >= LEAST_REJECTED[FAULTS[name].group]


@pytest.fixture(scope="module")
def bases_of_both(real):
    return versions.bases(real)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_no_fault_that_version_1_catches_falls_by_more_than_a_point(bases_of_both, name):
    faulted = versions.faulted(bases_of_both, name)
    missed_by_1, missed_by_2 = (judges.reference(faulted, version).mean() for version in (1, 2))
    assert missed_by_2 <= missed_by_1 + 0.01


@pytest.mark.slow
def test_99_in_100_sound_windows_are_accepted(real):
    sound = list(filter(people.is_sound, real)) + people.elsewhere()
    readings = [one for recording in versions.by_recording(sound) for one in versions.in_order(recording)]
    assert np.mean([not reading.failed for reading in readings]) >= 0.99


@pytest.mark.parametrize("judge", [judges.reference, judges.firmware])
def test_kinematic_faults_are_rejected(bases, judge):
    if judge is judges.firmware:
        bases = cases.for_boards(bases[::2])
    names = [name for name, fault in FAULTS.items() if fault.group == "kinematic"]
    arms = [case for case in bases if case.segment in cases.ARMS]
    assert np.mean([rejected(bases, name, judge) for name in names]) >= 0.75
    assert np.mean([rejected(arms, name, judge) for name in names]) >= 0.83


@pytest.mark.parametrize("change", cases.HARMLESS)
def test_harmless_changes_leave_acceptance_alone(real, change):
    rng = np.random.default_rng(3)
    assert studies.unchanged_share(cases.sample(real, 600, rng), change, rng) >= 0.975


@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if fault.group != "emg-timing"])
def test_the_score_falls_as_a_fault_grows(bases, name):
    scores = studies.median_scores(bases[::3], name)
    assert all(later <= earlier + 1 for earlier, later in pairwise(scores)), scores
    assert scores[-1] < 40 < scores[0]


def test_simulated_emg_passes_when_it_leads_and_fails_when_it_lags():
    assert studies.lead_outcomes(studies.simulated_emg(0.075, 3), memory=False)[0] >= 0.95
    assert studies.lead_outcomes(studies.simulated_emg(-0.075, 3), memory=False)[1] >= 0.95


@pytest.mark.parametrize("memory", [False, True])
def test_real_emg_is_seldom_failed(corpus, memory):
    assert studies.lead_outcomes(studies.real_emg(corpus), memory)[1] <= 0.03


def test_the_heart_rate_matches_the_ecg_and_tables_have_none(corpus):
    errors = [error for s in corpus if s.source == "nilspod_ecg" for error in studies.heart_errors(s)]
    assert np.mean(np.less_equal(errors, 5)) >= 0.9
    assert {rate for s in corpus if s.placement == "table" for _, rate in studies.heart_rates(s)} == {None}


def test_no_table_is_gold(corpus):
    tiers = {
        judges.certify(case)["tier"] for s in corpus if s.kind == "table" for case in cases.real_cases(s)
    }
    assert "GOLD" not in tiers and "BRONZE" in tiers
