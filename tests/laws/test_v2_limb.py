"""GOLD needs signs of a limb."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import s2s_host
from benchmarks.accuracy.cases import cut
from s2s_host._core.verdict import SIGNED_TIERS
from s2s_host._laws import grading, v1
from s2s_host._laws.sequence import Sequence
from s2s_host._laws.v2 import LAWS, limb
from s2s_host._laws.window import from_signals
from s2s_host._sim import runtime
from s2s_host._sim.body import simulate
from support.machines import machine

RIGID = "rigid_body_kinematics"
T = np.arange(128) / 50
ARM = cut(simulate(53, seed=1, emg_channels=0))
SOUND = LAWS.rounded(LAWS.measure(from_signals(ARM[0]), (), None)[0]) | {"tremor_permille": 0}


def verdicts(windows, laws=LAWS):
    return [Sequence(laws).judge(window, "forearm") for window in windows]


def gold_share(windows, laws=LAWS):
    return np.mean([verdict.tier == "GOLD" for verdict in verdicts(windows, laws)])


def points(**rows):
    """A level sensor, with these rows added."""
    return np.array(
        [rows.get(name, 0) + 0 * T + 9.8 * (name == "az") for name in ["ax", "ay", "az", "gx", "gy", "gz"]]
    )


def tier_on_the_board(values):
    verdict = runtime.load("s2s.window").Verdict(len(LAWS.laws), len(LAWS.measurements))
    for place, name in enumerate(LAWS.measurements):
        verdict.measurements[place] = values[name]
    runtime.load("s2s.verdict").Judge("forearm", None).decide(verdict)
    return SIGNED_TIERS[verdict.tier]


@pytest.mark.parametrize(
    ("sign", "name", "limit", "beyond", "besides"),
    [
        ("tilt", "tilt_mrad_s", 172, 171, {}),
        ("sideways", "sideways_mm_s2", 608, 607, {}),
        ("off_axis", "off_axis_permille", 72, 71, {}),
        ("speed_change", "speed_change_permille", 607, 606, {}),
        ("quiet", "vibration_percent", 106, 107, {}),
        ("quiet", "tremor_permille", 700, 699, {"vibration_percent": 300}),
    ],
)
def test_a_window_that_lacks_one_sign_is_silver_on_host_and_board(sign, name, limit, beyond, besides):
    for value, tier, lacks in ((limit, "GOLD", ()), (beyond, "SILVER", (sign,))):
        values = SOUND | besides | {name: value}
        verdict = grading.judge(LAWS, values, "forearm")
        assert (verdict.tier, tier_on_the_board(values), verdict.laws[RIGID].lacks) == (tier, tier, lacks)


def test_the_measurements_of_motions_with_known_answers():
    sin, cos = np.sin(2 * np.pi * T / 1.28), np.cos(2 * np.pi * T / 1.28)
    hinge = limb.measure(points(gx=sin, ay=2 * cos))
    assert hinge["tilt_mrad_s"] == pytest.approx(1000 / np.sqrt(2), rel=0.04)
    assert hinge["sideways_mm_s2"] == pytest.approx(2000 / np.sqrt(2), rel=0.04)
    assert hinge["speed_change_permille"] == pytest.approx(2000 / np.pi, rel=0.06)
    assert hinge["off_axis_permille"] == pytest.approx(0, abs=0.01)
    assert limb.measure(points(gx=sin, gy=cos / 10))["off_axis_permille"] == pytest.approx(99, rel=0.05)
    upright = limb.measure(points(gz=sin, az=cos))
    assert (upright["tilt_mrad_s"], upright["sideways_mm_s2"]) == pytest.approx((0, 0), abs=0.01)
    assert set(limb.measure(np.zeros((6, 128))).values()) == {0}


def test_mounting_changes_no_measurement():
    rng = np.random.default_rng(0)
    for _ in range(10):
        rows = rng.normal(size=(6, 128)).cumsum(1)
        turn = np.kron(np.eye(2), Rotation.from_quat(rng.normal(size=4)).as_matrix())
        assert limb.measure(turn @ rows) == pytest.approx(limb.measure(rows))


@pytest.mark.parametrize("rate_hz", [50, 100, 200])
def test_an_arm_keeps_its_gold(rate_hz):
    assert gold_share(cut(simulate(53, seed=2, imu_rate_hz=rate_hz, emg_channels=0))) >= 0.8


@pytest.mark.parametrize("rate_hz", [50, 200])
@pytest.mark.parametrize(
    ("name", "sign"), [("servo_arm", "speed_change"), ("turntable", "tilt"), ("pendulum", "off_axis")]
)
def test_machines_lose_the_gold_that_version_1_gives_them(name, sign, rate_hz):
    windows = [window for seed in range(3) for window in cut(machine(name, 26, seed, rate_hz))]
    assert gold_share(windows, v1.LAWS) >= 0.4
    assert gold_share(windows) <= 0.1
    rigid = [one.laws[RIGID] for one in verdicts(windows) if one.laws[RIGID].outcome == "passed"]
    assert np.mean([sign in result.lacks for result in rigid]) >= 0.7


@pytest.mark.parametrize(("name", "sign"), [("car", "tilt"), ("drone", "sideways")])
def test_vehicles_lack_a_sign_whatever_the_other_laws_say(name, sign):
    for window in cut(machine(name, 26, seed=0)):
        values = SOUND | limb.measure(from_signals(window).imu.reshape(6, -1, 2).mean(2))
        assert sign in grading.judge(LAWS, values, "forearm").laws[RIGID].lacks


def test_certify_says_what_is_lacking():
    swing = cut(machine("pendulum", 3, seed=0))[0]
    imu = {"timestamps_ns": np.rint(swing.t * 1e9).astype(int), "accel": swing.accel, "gyro": swing.gyro}
    result = s2s_host.certify(imu)
    rigid = result["law_details"][RIGID]
    assert (result["tier"], result["laws_failed"], rigid["outcome"]) == ("SILVER", [], "passed")
    assert "off_axis" in rigid["lacks"] and "one fixed axis" in rigid["reason"]


@pytest.mark.parametrize(("limbs", "hinges", "tier"), [(1, 1, "GOLD"), (1, 2, "SILVER"), (2, 1, "GOLD")])
def test_a_long_window_needs_the_signs_in_half_of_its_moving_parts(limbs, hinges, tier):
    changes = [{}] * limbs + [{"off_axis_permille": 0}] * hinges + [{"motion_permille": 0}] * 3
    parts = [grading.judge(LAWS, SOUND | change, "forearm") for change in changes]
    assert grading.merged(LAWS, parts).tier == grading.merged(LAWS, parts[::-1]).tier == tier


def test_the_signs_only_ever_turn_gold_to_silver():
    windows = [*ARM, *cut(machine("servo_arm", 26, seed=0))]
    pairs = zip(verdicts(windows, replace(LAWS, signs=())), verdicts(windows), strict=True)
    assert {(old.tier, new.tier) for old, new in pairs if old.tier != new.tier} == {("GOLD", "SILVER")}
