"""`not-human`: found on machines, never on people, and never in the place of a faulty gyro's diagnosis."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy import cases
from benchmarks.accuracy.recordings import audited
from s2s_host._core.signals import Signals
from s2s_host._sim.body import simulate
from support.machines import machine

ARM = simulate(26, seed=3, emg_channels=0)


def findings(signals, segment="forearm"):
    return {one.code: one for one in audited(signals, segment).findings}


def blames_the_gyro(found):
    return any(code.startswith(("gyro-", "negated", "swapped", "miswired", "uncoupled")) for code in found)


@pytest.mark.parametrize(
    ("name", "words"), [("servo_arm", "servo"), ("pendulum", "hinge"), ("car", "car"), ("drone", "rotors")]
)
def test_a_machine_is_named_with_its_evidence_and_its_gyro_is_not_blamed(name, words):
    found = findings(machine(name, 26, seed=100), segment=None)
    assert found["not-human"].state == "review" and words in found["not-human"].message
    assert not blames_the_gyro(found) and "segment-doubtful" not in found


def test_the_spans_leave_out_the_time_in_which_the_machine_stood_still():
    car, still = machine("car", 25.6, seed=0), np.random.default_rng(0).normal(0, 0.005, (1024, 6))
    accel = np.vstack((still[:, :3] + car.accel[0] * 9.81 / np.linalg.norm(car.accel[0]), car.accel))
    signals = Signals(np.arange(len(accel)) / 100, accel, np.vstack((still[:, 3:], car.gyro)))
    spans = findings(signals)["not-human"].spans
    assert (spans[0].start_s, spans[-1].stop_s) == pytest.approx((10.24, 35.84), abs=0.1)


def test_a_machine_is_found_though_a_quarter_of_its_samples_are_lost():
    car = machine("car", 26, seed=0)
    kept = np.arange(len(car.t)) % 4 > 0
    assert "not-human" in findings(Signals(car.t[kept], car.accel[kept], car.gyro[kept]))


def test_two_windows_are_too_few():
    assert "not-human" not in findings(machine("pendulum", 5.2, seed=100))


@pytest.mark.parametrize("segment", ["forearm", "upper_arm", "torso"])
@pytest.mark.parametrize("bias_rad_s", [0, 0.2])
def test_a_person_is_not_a_machine_however_gently_the_segment_moves(segment, bias_rad_s):
    person = simulate(26, seed=3, emg_channels=0, segment=segment)
    assert "not-human" not in findings(replace(person, gyro=person.gyro + bias_rad_s), segment)


@pytest.mark.parametrize("gain", [0, np.pi / 180, 0.25, 180 / np.pi])
def test_a_gyro_of_the_wrong_size_on_a_person_keeps_its_diagnosis(gain):
    noise = np.random.default_rng(0).normal(0, 0.001, ARM.gyro.shape)
    found = findings(replace(ARM, gyro=gain * ARM.gyro + noise))
    assert blames_the_gyro(found) and "not-human" not in found


def test_real_machines_are_found_and_real_people_are_not(corpus):
    for stream in [one for one in corpus if one.kind == "machine"] + corpus[::12]:
        found = findings(cases.recording(stream), cases.segment_of(stream))
        assert ("not-human" in found) == (stream.kind == "machine"), stream.path.name
        assert not (stream.kind == "machine" and blames_the_gyro(found)), stream.path.name
