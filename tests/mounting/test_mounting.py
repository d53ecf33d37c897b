import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.accuracy.mounting import changed, errors, measured, of_stream, truth_m
from s2s_host._audit import mounting
from s2s_host._audit.contract import Contract
from s2s_host._audit.mounting import between
from s2s_host._audit.recording import audit
from s2s_host._core.signals import Signals
from s2s_host._sim.body import Arm, Frame, Y, simulate
from support.auditing import arm, found, loaded


def hinge(lever_m=(0.25, 0.03, 0.0), rate=1.0, seconds=40):
    """A limb that swings about the sensor's y axis alone."""
    t = np.arange(100 * seconds) / 100
    pace = 3 * rate
    angle = np.array([np.sin(pace * t), pace * np.cos(pace * t), -(pace**2) * np.sin(pace * t)])
    frame = Frame.ground(len(t)).hinged(Y, angle).moved(lever_m)
    noise = np.random.default_rng(0).normal(0, 1, (2, len(t), 3))
    return Signals(t, frame.force + 0.02 * noise[0], frame.spin + 0.002 * noise[1])


def spliced(before, after):
    late = before.t[:, None] >= 20.48
    return Signals(
        before.t, np.where(late, after.accel, before.accel), np.where(late, after.gyro, before.gyro)
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_lever_arm_is_the_simulators(seed):
    error, stated = errors(seed, fixed_elbow=True)
    assert np.linalg.norm(error) < 0.015
    assert (np.abs(error) < 4 * stated).all()
    assert stated.max() < 0.006


def test_a_large_gyro_bias_does_not_move_it():
    signals = simulate(30, 1, emg_channels=0, fixed_elbow=True)
    biased = replace(signals, gyro=signals.gyro + np.radians((-13, -9, 2)))
    assert measured(biased).first.arm_m == pytest.approx(truth_m(Arm()), abs=0.012)


def test_a_hinge_says_nothing_along_its_axis():
    result = mounting.as_json(measured(hinge()))
    assert result["lever_arm_m"] == [pytest.approx(0.25, abs=0.005), None, pytest.approx(0, abs=0.005)]
    assert np.abs(result["undetermined"]) == pytest.approx(np.array([[0, 1, 0]]), abs=0.01)
    assert mounting.line(result).startswith("lever arm at least 2")
    assert "y undetermined" in mounting.line(result)
    json.dumps(result, allow_nan=False)


def test_there_is_none_without_turns_or_a_sound_gyro():
    assert measured(hinge(rate=0.02)) is None
    assert measured(replace(arm(), gyro=None)) is None
    assert measured(replace(arm(), gyro=-arm().gyro)) is None


def test_a_contract_keeps_it():
    assert Contract().apply(audit(loaded(arm()))).mounting.first.length_m == pytest.approx(0.22, abs=0.03)


def test_a_turn_is_found_with_its_time_and_size():
    result = audit(loaded(changed(2, degrees=40, at_s=23)))
    assert (result.state, found(result)["mount-slip"].state) == ("review", "review")
    assert result.mounting.changed_at_s == pytest.approx(23, abs=4)
    assert (result.mounting.change.kind, result.mounting.change.size) == ("turned", pytest.approx(40, abs=8))


def test_a_slide_is_found():
    change = measured(spliced(hinge(), hinge((0.17, 0.03, 0)))).change
    assert (change.kind, change.size) == ("moved", pytest.approx(0.08, abs=0.01))


def test_a_roll_is_only_a_note_since_a_grip_looks_the_same():
    before, turn = hinge((0.25, 0, 0)), Rotation.from_rotvec((0.7, 0, 0)).as_matrix()
    result = audit(loaded(spliced(before, Signals(before.t, before.accel @ turn, before.gyro @ turn))))
    assert found(result)["mount-slip"].state == "ready"
    assert (result.mounting.change.kind, result.mounting.change.size) == ("rolled", pytest.approx(40, abs=3))


def test_another_activity_with_another_pivot_is_no_change():
    curls, swings = measured(hinge()), measured(hinge((0.55, 0.03, 0), rate=0.5))
    assert swings.first.length_m > 2 * curls.first.length_m
    assert between(curls.first, swings.first) is None


def test_one_persons_curls_repeat(corpus):
    first, second = (of_stream(stream) for stream in corpus if stream.name.startswith("G998_"))
    assert np.linalg.norm(first.first.arm_m - second.first.arm_m) < 0.02
    assert first.change is second.change is between(first.last, second.first) is None
