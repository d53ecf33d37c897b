"""A slice of the audit's figures on real recordings, and each diagnosis on a simulated arm."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy import cases, recordings
from s2s_host._core.signals import GRAVITY, Signals
from s2s_host._sim.body import simulate


@pytest.fixture(scope="module")
def arm():
    return simulate(40, seed=3)


def corrections(signals, domain=None):
    return {f.code: f.correction for f in recordings.audited(signals, "forearm", domain).findings}


def test_real_recordings_are_ready_and_faulty_ones_get_their_cause(corpus):
    found = [recordings.outcomes(s) for s in corpus[1::6] if recordings.eligible(s)]
    faulty = np.array([each[fault] for each in found for fault in recordings.FAULTS])
    assert np.mean([each["sound"][0] for each in found]) >= 0.8
    assert faulty[:, 0].mean() <= 0.1 and faulty[:, 1].mean() >= 0.8


def test_tables_are_not_worn_and_resting_people_are(corpus):
    for stream in corpus:
        if stream.placement == "table" or stream.source in ("mscardio", "nilspod_ecg"):
            codes = corrections(cases.recording(stream))
            assert ("not-worn" in codes) == (stream.placement == "table"), stream.path.name


def test_a_sound_arm_has_no_finding_even_with_a_large_gyro_bias(arm):
    assert corrections(arm) == corrections(replace(arm, gyro=arm.gyro + np.radians([12, -10, 8]))) == {}


@pytest.mark.parametrize(
    ("matrix", "code", "correction"),
    [
        (np.eye(3)[[0, 2, 1]], "gyro-axes-swapped", {"gyro_axes": ["x", "z", "y"]}),
        ([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], "gyro-axes-swapped", {"gyro_axes": ["-y", "x", "z"]}),
        (np.diag([1, -1, 1]), "gyro-axes-negated", {"gyro_axes": ["x", "-y", "z"]}),
        (np.eye(3) * 2, "gyro-scale", {"gyro_scale": pytest.approx(0.5, rel=0.1)}),
        (np.eye(3) / 4, "gyro-scale", {"gyro_scale": pytest.approx(4, rel=0.1)}),
        (np.degrees(np.eye(3)), "gyro-units", {"gyro_scale": pytest.approx(np.pi / 180)}),
        (np.radians(np.eye(3)), "gyro-units", {"gyro_scale": pytest.approx(180 / np.pi)}),
    ],
)
def test_a_miswired_gyro_gets_its_correction(arm, matrix, code, correction):
    assert corrections(replace(arm, gyro=arm.gyro @ np.transpose(matrix)))[code] == correction


@pytest.mark.parametrize("rows", [-30, 8, 20])
def test_a_gyro_out_of_step_is_timed_whatever_its_axes(arm, rows):
    found = corrections(replace(arm, gyro=-np.roll(arm.gyro, rows, axis=0)))
    assert found["gyro-time-offset"]["gyro_shift_ms"] == pytest.approx(-10 * rows, abs=20)
    assert found["gyro-axes-negated"] == {"gyro_axes": ["-x", "-y", "-z"]}


def test_a_gyro_from_another_take_is_unrelated(arm):
    assert "gyro-unrelated" in corrections(replace(arm, gyro=simulate(40, seed=4).gyro))


@pytest.mark.parametrize("late_ms", [-400, 200, 500])
def test_emg_out_of_step_is_timed(arm, late_ms):
    emg = replace(arm.emg, channels=np.roll(arm.emg.channels, late_ms, axis=0))
    shift_ms = corrections(replace(arm, emg=emg))["emg-time-offset"]["emg_shift_ms"]
    assert shift_ms == pytest.approx(-late_ms, abs=20)


def test_gravity_that_is_removed_or_in_the_wrong_unit(arm):
    smooth = np.column_stack([np.convolve(axis, np.ones(51) / 51, "same") for axis in arm.accel.T])
    assert "gravity-removed" in corrections(replace(arm, accel=arm.accel - smooth))
    assert "gravity-removed" in corrections(replace(arm, accel=smooth / 50))
    assert corrections(replace(arm, accel=arm.accel / GRAVITY))["accel-units"] == {"accel_scale": GRAVITY}
    assert corrections(replace(arm, accel=arm.accel / 2))["accel-scale"]["accel_scale"] == pytest.approx(
        2, rel=0.1
    )


def test_a_label_is_contradicted_only_by_plainly_different_motion(arm):
    rng, t = np.random.default_rng(0), np.arange(2000) / 100
    sway = 0.05 * np.sin(2 * t)[:, None]
    still = Signals(
        t, rng.normal(np.add(sway, [0, 0, GRAVITY]), 0.01), rng.normal(sway / 5, 0.002, (len(t), 3))
    )
    assert corrections(still, "SPORT") == {"label-contradicted": {"domain": "PRECISION"}}
    assert corrections(still, "PRECISION") == corrections(arm, "DAILY_LIVING") == {}
