"""Each IMU axis gets a status, the same on the board as on the host, and coarse sensors raise no alarm."""

from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pytest

import s2s_host
from benchmarks.accuracy.people import COARSE
from s2s_host._core.raw import write
from s2s_host._core.signals import IMU_CHANNELS, BoardSetup, BoardVerdict, Signals
from s2s_host._laws import v1
from s2s_host._laws.agreement import Rejudge
from s2s_host._laws.sequence import Sequence
from s2s_host._laws.versions import CURRENT
from s2s_host._sim import runtime
from s2s_host._sim.board import digitise
from s2s_host._sim.body import simulate
from s2s_host._sim.faults import inject
from s2s_host._sim.wearable import fill_window
from support.folders import datasets_dir

T = np.arange(256) / 100
SETUP = BoardSetup()


def signals_of(imu):
    return Signals(T, imu[:, :3], imu[:, 3:])


@cache
def _arm(seed):
    return simulate(8, seed, emg_channels=0).imu()[300:556]


def moving(seed=0):
    return _arm(seed).copy()


def still(seed=0):
    rng = np.random.default_rng(seed)
    gravity = rng.normal(size=3)
    level = np.r_[9.81 * gravity / np.linalg.norm(gravity), rng.normal(0, 0.005, 3)]
    return level + rng.normal(size=(256, 6)) * np.repeat((0.025, 0.008), 3)


def on_the_board(signals):
    shapes = runtime.load("s2s.window", True)
    setup = shapes.Setup(**asdict(SETUP))
    window, target = digitise(signals, SETUP), shapes.Window(setup)
    fill_window(target, window)
    v = runtime.load("s2s.laws", True).Laws(setup).judge(target)
    signed = BoardVerdict(v.tier, v.score, v.domain, v.memory, tuple(v.outcomes), tuple(v.measurements))
    agreement = Rejudge(CURRENT, SETUP).check(0, window, signed)
    assert agreement.status == "verified", agreement.reason
    return agreement.verdict


def on_the_host(signals):
    return Sequence(CURRENT).judge(signals, "forearm")


both = pytest.mark.parametrize("judge", [on_the_host, on_the_board])


def faults(verdict):
    return {name: status for name, status in verdict.channels.items() if status != "sound"}


def assert_names(verdict, code, status, *names):
    assert verdict.tier == "REJECTED"
    assert verdict.failed_codes()[0] == code
    assert faults(verdict) == dict.fromkeys(names, status)
    assert f": {', '.join(names)} (" in verdict.laws["signal_integrity"].reason


@both
def test_a_sound_sensor_has_six_sound_axes_and_a_missing_gyro_none(judge):
    assert judge(signals_of(moving())).channels == dict.fromkeys(IMU_CHANNELS, "sound")
    assert list(on_the_host(replace(signals_of(moving()), gyro=None)).channels) == ["ax", "ay", "az"]


@both
@pytest.mark.parametrize("axis", range(6))
def test_a_stuck_axis_is_named(judge, axis):
    for rows, value in ((slice(None), 0), (slice(60, 190), None), (slice(100, None), 19)):
        imu = moving()
        imu[rows, axis] = np.median(imu[:, axis]) if value is None else value
        assert_names(judge(signals_of(imu)), "stuck", "stuck", IMU_CHANNELS[axis])


@both
def test_an_axis_that_sticks_at_rest_shows_by_its_neighbours_noise(judge):
    imu = still()
    imu[:, 1] = imu[0, 1]
    assert_names(judge(signals_of(imu)), "stuck", "stuck", "ay")


@pytest.mark.parametrize(("repeats", "is_stuck"), [(64, False), (65, True)])
def test_a_run_counts_beyond_a_quarter_of_the_window(repeats, is_stuck):
    imu = moving()
    imu[90 : 91 + repeats, 0] = np.median(imu[:, 0])
    assert ("stuck" in on_the_host(signals_of(imu)).failed_codes()) == is_stuck


@both
@pytest.mark.parametrize("pair", [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5)])
def test_a_copied_axis_is_named_with_its_original(judge, pair):
    imu = moving()
    imu[120:, pair[1]] = imu[120:, pair[0]]
    assert_names(judge(signals_of(imu)), "copied", "copied", *(IMU_CHANNELS[axis] for axis in pair))


@both
@pytest.mark.parametrize("unsigned", [False, True])
def test_a_wrapped_axis_is_named(judge, unsigned):
    imu, turning = moving(), 3 * np.sin(2 * np.pi * T)
    imu[:, 4] = turning % 8.7 if unsigned else (turning + 2.2) % 4.4 - 2.2
    assert_names(judge(signals_of(imu)), "wrapped", "wrapped", "gy")


@both
def test_an_axis_that_wraps_once_is_named_beside_one_that_shows_the_range(judge):
    imu = moving()
    imu[:, 3:] = np.column_stack((T, 3 * np.sin(2 * np.pi * T), np.cos(5 * T)))
    imu[:, 3:] = (imu[:, 3:] + 2.2) % 4.4 - 2.2
    assert_names(judge(signals_of(imu)), "wrapped", "wrapped", "gx", "gy")


@both
@pytest.mark.parametrize("share", [0.2, 0.45])
def test_a_clipped_axis_is_saturated_and_not_stuck(judge, share):
    imu = moving()
    imu[:, 2] = np.minimum(imu[:, 2], np.quantile(imu[:, 2], 1 - share))
    assert_names(judge(signals_of(imu)), "clipped", "saturated", "az")


@both
def test_a_gyro_clipped_at_zero_is_not_taken_for_a_dead_band(judge):
    imu = moving()
    imu[:, 3] = np.maximum(0, 2 * np.sin(4 * np.pi * T))
    assert_names(judge(signals_of(imu)), "clipped", "saturated", "gx")


@both
def test_a_fault_of_a_whole_sensor_marks_its_axes(judge):
    imu, window = moving(), signals_of(moving())
    imu[:, 3:] = still()[:, 3:] / 4
    assert faults(judge(signals_of(imu))) == dict.fromkeys(IMU_CHANNELS[3:], "flat")
    for fault, status, names in (("frozen-accel", "stuck", 3), ("white-noise", "noise", 6)):
        faulty = inject(fault, window, np.random.default_rng(0), window)
        assert faults(judge(faulty)) == dict.fromkeys(IMU_CHANNELS[:names], status)


def rest_then_turn(seed):
    imu = still(seed)
    imu[170:, 3:] += np.outer(np.sin(np.linspace(0, np.pi, 86)), (0.7, -0.9, 0.5))
    return imu


@both
@pytest.mark.parametrize("kind", COARSE)
def test_a_coarse_sensor_at_rest_is_sound(judge, kind):
    for seed in range(6):
        for imu in (still(seed), rest_then_turn(seed)):
            coarse = COARSE[kind](signals_of(imu))
            if np.ptp(coarse.imu(), axis=0).any():
                assert not faults(judge(coarse)), seed


def test_version_1_calls_such_a_sensor_clipped():
    coarse = COARSE["rounded to 0.1"](signals_of(rest_then_turn(0)))
    assert "clipped" in Sequence(v1.LAWS).judge(coarse, "forearm").failed_codes()


@both
@pytest.mark.parametrize("kind", COARSE)
def test_a_coarse_sensor_in_motion_hides_no_fault(judge, kind):
    def codes(imu):
        return judge(COARSE[kind](signals_of(imu))).failed_codes()

    frozen, stuck, copied, clipped = (moving() for _ in range(4))
    frozen[60:190, :3] = frozen[60, :3]
    stuck[:, 3] = 0
    copied[:, 4] = copied[:, 3]
    clipped[:, 0] = np.minimum(8 * np.sin(4 * np.pi * T), 4)
    for code, imu in (("frozen", frozen), ("stuck", stuck), ("copied", copied), ("clipped", clipped)):
        assert code in codes(imu)


@both
def test_fine_detail_is_not_asked_of_a_sensor_too_coarse_to_show_it(judge):
    def applied(imu, kind):
        return {check.code for check in judge(COARSE[kind](signals_of(imu))).checks()}

    imu = moving()
    imu[:, 3:] = 0.6 * moving(1)[:, 3:] / np.linalg.norm(moving(1)[:, 3:].std(0))
    assert "uncoupled" in applied(imu, "0.01 g and 1 °/s") - applied(imu, "8 bits, ±8 g and ±1000 °/s")


@both
def test_a_window_in_which_nothing_changes_is_frozen(judge):
    assert "frozen" in judge(signals_of(np.tile((0, 0, 9.8, 0, 0, 0), (256, 1)))).failed_codes()


def test_a_still_wrist_rounded_to_a_tenth_is_accepted():
    path = datasets_dir() / "weda_fall" / "F04" / "U01_R03_accel.csv"
    signals = s2s_host.load(path, path.with_name("U01_R03_gyro.csv")).signals
    result = s2s_host.certify(*write(signals.at(range(384, 512), range(0))))
    assert result["tier"] != "REJECTED", result["laws_failed"]
