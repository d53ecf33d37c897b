"""The EMG lead law and the heartbeat, which both gather evidence in a signed state."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks.accuracy.cases import cut
from s2s_host._core.signals import GRAVITY, BoardSetup, BoardVerdict, Emg, Signals
from s2s_host._laws import grading
from s2s_host._laws.agreement import Rejudge
from s2s_host._laws.sequence import Sequence
from s2s_host._laws.v2 import LAWS
from s2s_host._sim import runtime
from s2s_host._sim.board import board_windows
from s2s_host._sim.body import simulate
from s2s_host._sim.wearable import fill_window

LEAD, HEART = "newton_second_law", "ballistocardiography"


def holding(seconds=31, late_s=0.0, seed=0, emg_seed=None):
    """An arm that holds a load steady: no onsets, only ripples of drive that shake it 30 ms later."""

    def drive(seed):
        noise = lfilter([0.26], [1, -0.965], np.random.default_rng(seed).normal(size=1000 * seconds))
        return np.exp(0.3 * noise)

    rng, t = np.random.default_rng(99), np.arange(1000 * seconds) / 1000
    shake = np.roll(drive(seed), 30)[::10, None] - 1
    gyro = rng.normal(shake * [0.05, 0.02, 0], 0.02)
    accel = rng.normal(shake * [0, 0.2, 0.5] + [0, 0, GRAVITY], 0.15)
    emg = rng.normal(0, 0.1 * np.roll(drive(seed if emg_seed is None else emg_seed), round(1000 * late_s)))
    return Signals(t[::10], accel, gyro, Emg(t, emg[:, None], "raw"))


def lying(bpm, seconds=21):
    """A still chest, with a short shudder at each beat."""
    rng, t = np.random.default_rng(0), np.arange(100 * seconds) / 100
    since_beat = t % (60 / bpm) if bpm else np.ones_like(t)
    shudder = (np.exp(-since_beat / 0.05) * np.sin(2 * np.pi * 14 * since_beat))[:, None]
    accel = rng.normal(shudder * [0, 0, 0.15] + [0, 0, GRAVITY], 0.01)
    return Signals(t, accel, rng.normal(shudder * [0.02, 0, 0], 0.002))


def joined(first, second):
    shift = first.t[-1] + 0.01
    emg = first.emg and Emg(
        np.append(first.emg.t, second.emg.t + shift),
        np.vstack((first.emg.channels, second.emg.channels)),
        "raw",
    )
    accel, gyro = np.vstack((first.accel, second.accel)), np.vstack((first.gyro, second.gyro))
    return Signals(np.append(first.t, second.t + shift), accel, gyro, emg)


def results(law, signals, seconds=2.56):
    sequence, starts = Sequence(LAWS), np.arange(0, signals.t[-1] - seconds, seconds) - 1e-6
    return [sequence.judge(signals.between(at, at + seconds), "forearm").laws[law] for at in starts]


def outcomes(signals, seconds=2.56):
    return [result.outcome for result in results(LEAD, signals, seconds)]


@pytest.mark.parametrize("seconds", [1.6, 2.56, 6])
def test_ripples_tell_own_emg_from_late_and_from_foreign(seconds):
    assert outcomes(holding(), seconds)[-1] == "passed"
    assert outcomes(holding(late_s=0.2), seconds)[-1] == "failed"
    assert set(outcomes(holding(emg_seed=1), seconds)) == {"skipped"}


def test_without_a_gyro_the_accelerometer_feels_the_ripples():
    assert outcomes(replace(holding(), gyro=None))[-1] == "passed"


def test_mended_emg_passes_within_20_s_and_swapped_emg_stops_passing():
    assert outcomes(joined(holding(late_s=0.2), holding(21, seed=2)))[-1] == "passed"
    assert outcomes(joined(holding(), holding(24, seed=2, emg_seed=3)))[-1] == "skipped"


def test_windows_with_impacts_give_no_evidence():
    arm = holding()
    bounce = np.outer(6 * np.sin(11 * arm.t), [0, 0, 1])
    assert set(outcomes(replace(arm, accel=arm.accel + bounce))) == {"skipped"}


@pytest.mark.parametrize(("lead_s", "expected"), [(0.075, "passed"), (-0.075, "failed")])
def test_the_simulated_arm_is_timed_with_memory_and_without(lead_s, expected):
    arm = simulate(26, 1000, emg_lead_s=lead_s)
    lone = [Sequence(LAWS).judge(window, "forearm").laws[LEAD].outcome for window in cut(arm)]
    assert set(lone) == set(outcomes(arm)) == {expected}


@pytest.mark.parametrize(
    ("segment", "match", "lone", "pooled", "expected"),
    [
        ("forearm", 0, 0, -30, "passed"),
        ("forearm", 0, 0, -29, "skipped"),
        ("forearm", 0, 0, 44, "skipped"),
        ("forearm", 0, 0, 45, "failed"),
        ("thigh", 0, 0, 88, "skipped"),
        ("thigh", 0, 0, 89, "failed"),
        ("forearm", 580, -200, 0, "passed"),
        ("forearm", 580, -199, 0, "skipped"),
        ("forearm", 579, -200, 0, "skipped"),
        ("forearm", 580, 31, -15, "failed"),
        ("forearm", 580, 31, -16, "skipped"),
        ("forearm", 580, 30, 0, "skipped"),
        ("forearm", 579, 31, 0, "skipped"),
    ],
)
def test_each_limit_of_the_lead(segment, match, lone, pooled, expected):
    values = dict.fromkeys(LAWS.measurements, 0) | {
        "emg_match_permille": match,
        "emg_lag_margin_permille": lone,
        "pooled_lag_margin_permille": pooled,
    }
    assert grading.judge(LAWS, values, segment).laws[LEAD].outcome == expected


def rates(signals, seconds=2.56):
    return [result.estimates["heart_rate_bpm"] for result in results(HEART, signals, seconds)]


@pytest.mark.parametrize("bpm", [45, 61, 78, 97, 130])
def test_the_heart_rate_is_found_after_10_s_of_rest(bpm):
    found = rates(lying(bpm))
    assert found[:3] == [None] * 3
    assert found[3:] == pytest.approx([bpm] * 5, abs=2)


@pytest.mark.parametrize("seconds", [1, 5])
def test_shorter_and_longer_windows_wait_as_long_for_a_heart_rate(seconds):
    found = rates(lying(66), seconds)
    assert set(found[: 9 // seconds]) == {None}
    assert found[10 // seconds :] == pytest.approx([66] * (10 // seconds), abs=2)


def test_a_table_has_no_heartbeat_and_an_old_one_is_let_go():
    assert set(rates(lying(0))) == {None}
    assert rates(joined(lying(66), lying(0, 20)))[-1] is None
    assert rates(joined(lying(66), lying(85, 20)))[-1] == pytest.approx(85, abs=2)


@pytest.mark.parametrize(
    ("signals", "law"), [(holding(21), LEAD), (replace(holding(21), gyro=None), LEAD), (lying(66), HEART)]
)
def test_a_board_agrees_and_a_late_host_has_one_unchecked_window(signals, law):
    setup = BoardSetup(emg_channels=int(signals.emg is not None))
    setup = setup if signals.gyro is not None else replace(setup, gyro_scale=0)
    shapes = runtime.load("s2s.window", True)
    board = shapes.Setup(**asdict(setup))
    laws, target = runtime.load("s2s.laws", True).Laws(board), shapes.Window(board)
    rejudge, found = Rejudge(LAWS, setup), []
    for sequence, window in enumerate(board_windows(signals, setup)):
        fill_window(target, window)
        v = laws.judge(target)
        signed = BoardVerdict(v.tier, v.score, v.domain, v.memory, tuple(v.outcomes), tuple(v.measurements))
        if sequence >= 2:
            found.append(rejudge.check(sequence, window, signed))
    assert [one.status for one in found] == ["unchecked"] + ["verified"] * 5
    assert found[-1].verdict.laws[law].outcome == "passed"
