import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from s2s_host._audit import drift
from s2s_host._audit.drift import Take, between_takes, drift_findings
from s2s_host._audit.readings import gyro_bias, readings
from s2s_host._audit.recording import audit
from s2s_host._core.signals import Signals
from support import drifting
from support.auditing import loaded


@cache
def windows():
    """They suit any sound take of a minute."""
    return audit(loaded(drifting.moving(0))).windows


def found(signals, spans=None):
    return {finding.code: finding.message for finding in drift_findings(signals, spans or windows())}


def test_the_fit_recovers_a_large_bias_in_motion():
    signals, bias = drifting.moving(0), np.array((0.2, 0.15, -0.1))
    fitted = gyro_bias(readings(replace(signals, gyro=signals.gyro + bias), windows()))
    assert fitted == pytest.approx(bias, abs=0.01)


@pytest.mark.parametrize(
    ("make", "size", "code", "words"),
    [
        (drifting.resting_gyro, 1, "gyro-drift", "at rest"),
        (drifting.moving_gyro, 4, "gyro-drift", "rigid-body fit"),
        (drifting.resting_gravity, 15, "gravity-drift", "+10 mg"),
    ],
)
def test_a_ramp_is_found_and_a_steady_sensor_is_not(make, size, code, words):
    assert found(make(0, 0)) == {}
    result = found(make(size, 0))
    assert list(result) == [code]
    assert words in result[code]


def test_an_uncalibrated_sensor_that_changes_pose_has_not_drifted():
    one, other = drifting.resting(0, (0, 0, 1)), drifting.resting(0, (1, 0, 0))
    accel = np.where(one.t[:, None] < 30, one.accel, other.accel) + np.array((0, 0, 0.8))
    assert found(Signals(one.t, accel, one.gyro)) == {}


def test_a_bias_that_follows_temperature_up_and_down_gives_its_slope():
    def warmth_c(t):
        return 35 - np.abs(t - 29) / 3

    signals = drifting.resting(0)
    gyro = signals.gyro + np.radians(0.2) * warmth_c(signals.t)[:, None] * (0, 1, 0)
    spans = [replace(w, temperature_c=warmth_c(w.start_s + 1.28)) for w in windows()]
    result = found(replace(signals, gyro=gyro), spans)
    assert list(result) == ["gyro-temperature-drift"]
    assert "on y" in result["gyro-temperature-drift"]
    slope = re.search(r"(\S+) °/s per °C", result["gyro-temperature-drift"])[1]
    assert float(slope) == pytest.approx(0.2, rel=0.1)


def test_the_clock_rate_is_measured_through_late_arrivals():
    fast, sound = (
        drift.clock_rate_of(drifting.arrivals(1 / 1.001)),
        drift.clock_rate_of(drifting.arrivals(1 / 1.00003)),
    )
    assert fast.ppm == pytest.approx(1000, abs=150)
    assert fast.is_off
    assert not sound.is_off


@pytest.mark.parametrize("host_per_board", [0, 0.02, 0.8, 3, -1])
def test_windows_that_did_not_arrive_live_give_no_rate(host_per_board):
    assert drift.clock_rate_of(drifting.arrivals(host_per_board)) is None


def take(day, deg_s=0.0, mg=0.0, ppm=0.0, identity=b"a", calibration=None, pose=(0, 0, 1)):
    signals = drifting.resting(day, pose)
    signals = Signals(signals.t, signals.accel * (1 + mg / 1000), signals.gyro + np.radians((deg_s, 0, 0)))
    return Take(
        f"day{day}", identity, calibration, day, readings(signals, windows()), drift.ClockRate(ppm, 5)
    )


def codes(*takes):
    return [[finding.code.split("-")[0] for finding in each] for each in between_takes(takes)]


def test_small_steps_between_takes_add_up_in_time_order():
    takes = take(3, 0.4, 8, 160), take(1), None, take(2, 0.2, 4, 80)
    assert codes(*takes) == [["gyro", "gravity", "clock"], [], [], []]


def test_other_keys_calibrations_and_poses_are_not_compared():
    others = take(2, 2, 20, identity=b"b"), take(3, 2, 20, calibration=(1,)), take(4, mg=20, pose=(1, 0, 0))
    assert codes(take(1), *others) == [[], [], [], []]


def test_a_miswired_gyro_has_no_bias_to_compare():
    miswired = replace(take(2, 2), gyro_fault="gyro-axes-swapped")
    assert codes(take(1), miswired) == codes(miswired, take(3)) == [[], []]


def test_a_quarantined_take_is_no_baseline():
    assert codes(replace(take(1, 2), quarantined=True), take(2), take(3, 1)) == [[], [], ["gyro"]]
