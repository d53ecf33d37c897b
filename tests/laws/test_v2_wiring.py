"""Evidence of a miswired gyro builds up, names one cause, and lets go."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy.cases import cut
from s2s_host._core.signals import BoardSetup, Signals
from s2s_host._laws import wording
from s2s_host._laws.agreement import Rejudge
from s2s_host._laws.sequence import Sequence
from s2s_host._laws.v1 import rigid
from s2s_host._laws.v2 import LAWS, wiring
from s2s_host._sim import runtime
from s2s_host._sim.board import digitise
from s2s_host._sim.body import simulate
from support.judging import on_micropython
from support.windows import Run

ARM = cut(simulate(42, seed=1, emg_channels=0))
# The words for each mistake, with the order and the signs that make it.
MISTAKES = {
    "three axes negated": ([0, 1, 2], [-1, -1, -1]),
    "x axis negated": ([0, 1, 2], [-1, 1, 1]),
    "y axis negated": ([0, 1, 2], [1, -1, 1]),
    "z axis negated": ([0, 1, 2], [1, 1, -1]),
    "x and y axes swapped": ([1, 0, 2], [1, 1, 1]),
    "x and z axes swapped": ([2, 1, 0], [1, 1, 1]),
    "y and z axes swapped": ([0, 2, 1], [1, 1, 1]),
}
SWAP = "x and z axes swapped"


def miswired(windows, mistake):
    order, signs = MISTAKES[mistake]
    return [replace(window, gyro=window.gyro[:, order] * signs) for window in windows]


def resting(windows):
    rng = np.random.default_rng(0)
    return [
        Signals(w.t, rng.normal((0, 0, 9.81), 0.02, w.accel.shape), rng.normal(0, 0.003, w.gyro.shape))
        for w in windows
    ]


def causes(windows):
    """For each window, the failed check that names a wiring, or None."""
    sequence = Sequence(LAWS)
    verdicts = [sequence.judge(window, "forearm") for window in windows]
    return [
        next((c for c in v.checks() if c.failed and c.code.startswith("miswired")), None) for v in verdicts
    ]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_each_mistake_is_named_by_the_third_window_and_never_as_another(mistake):
    first, _, *later = causes(miswired(ARM[:8], mistake))
    assert first is None
    assert later[0] and later.count(None) <= 1  # one window that fits the rival badly can lift the accusation
    later = [check for check in later if check]
    assert {check.code for check in later} == {f"miswired_{mistake.split()[-1]}"}
    assert all(wording.failure(check, {}).endswith(mistake) for check in later)
    assert later[0].measurement in LAWS.remembered


@pytest.mark.parametrize("bias_deg_s", [0, 5, 20])
def test_a_sound_gyro_is_not_accused_for_its_bias(bias_deg_s):
    bias = np.radians(bias_deg_s) * np.array([0.6, -0.64, 0.48])
    assert not any(causes([replace(window, gyro=window.gyro + bias) for window in ARM]))


def test_a_hinge_is_not_accused_of_a_mistake_that_changes_nothing():
    t = np.arange(3000) / 100
    angle, rate, still = 0.8 * np.sin(4 * t), 3.2 * np.cos(4 * t), 0 * t
    accel = np.transpose([9.81 * np.sin(angle), 9.81 * np.cos(angle), still])
    assert not any(causes(cut(Signals(t, accel, np.transpose([still, still, rate])))))


def test_an_accelerometer_that_does_not_hold_1_g_accuses_nobody():
    assert not any(causes([replace(w, accel=w.accel / 9.81) for w in miswired(ARM[:5], SWAP)]))


def test_sound_windows_earn_no_credit():
    faulty = miswired(ARM[12:], SWAP)
    assert list(map(bool, causes(ARM[:12] + faulty)[12:])) == list(map(bool, causes(faulty)))


def test_a_mended_sensor_recovers_at_once_if_it_moves():
    found = causes(miswired(ARM[:6], SWAP) + ARM[6:])
    assert found[5] and not any(found[8:])


@pytest.mark.parametrize("window_s", [0.5, 2.56, 6])
def test_rest_keeps_the_cause_and_lets_go_within_20_s(window_s):
    moving = miswired(ARM[:6], SWAP)
    t = moving[-1].t[-1] + np.arange(1, 3001) / 100
    (rest,) = resting([Signals(t, np.zeros((3000, 3)), np.zeros((3000, 3)))])
    starts = np.arange(0, 25, window_s)
    found = causes(moving + [rest.between(t[0] + s - 1e-6, t[0] + s + window_s - 1e-6) for s in starts])[6:]
    assert {check.value for check, s in zip(found, starts, strict=True) if s < 10} == {6}
    assert not any(check for check, s in zip(found, starts, strict=True) if s > 18)


def test_one_bad_window_does_not_condemn_the_rest_that_follows():
    assert not any(causes(ARM[:3] + miswired(ARM[3:4], SWAP) + resting(ARM[4:7])))


def test_the_rivals_shared_rotation_gives_each_its_own_fit():
    accel, gyro = ARM[0].accel[:256:2], ARM[0].gyro[:256:2]
    wirings = [gyro] + [gyro[:, order] * signs for order, signs in MISTAKES.values()]
    alone = rigid._fit(accel, np.array(wirings), 50)
    residual, strict, gravity = wiring._fits(accel, gyro, 50)
    np.testing.assert_allclose([residual, gravity], [alone.residual, alone.gravity])
    assert (strict > residual).all()


@pytest.mark.parametrize(
    ("evidence", "before", "named"),
    [
        ((0, 700, 0), 0, 0),
        ((0, 701, 701), 0, 2),
        ((351, 0, 0), 1, 1),
        ((350, 0, 0), 1, 0),
        ((500, 0, 850), 1, 1),
        ((500, 0, 851), 1, 3),
    ],
)
def test_the_limits_of_an_accusation(evidence, before, named):
    evidence = [*evidence, 0, 0, 0, 0]
    board = object.__new__(runtime.load("s2s.laws.wiring").Wiring)
    board._evidence = runtime.load("s2s.window").zeros("i", 7)
    for place, value in enumerate(evidence):
        board._evidence[place] = value
    assert wiring._accused(evidence, before) == board._accused(before) == named


def test_a_board_names_each_mistake_and_the_host_agrees(micropython, tmp_path):
    setup = BoardSetup(emg_channels=0)
    stories = [miswired(ARM[:4], mistake) + resting(ARM[4:12]) for mistake in MISTAKES]
    runs = [Run("", setup, [digitise(window, setup) for window in story]) for story in stories]
    at = LAWS.measurements.index("miswiring")
    for number, (run, verdicts) in enumerate(
        zip(runs, on_micropython(micropython, runs, tmp_path), strict=True), 1
    ):
        rejudge = Rejudge(LAWS, setup)
        assert {rejudge.check(n, run.windows[n], signed).status for n, signed in enumerate(verdicts)} == {
            "verified"
        }
        assert [verdicts[n].measurements[at] for n in (0, 3, 5, 11)] == [0, number, number, 0]
