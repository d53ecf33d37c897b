"""The fit against the simulator's truth, and the file that holds it."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from s2s_host._device.calibration import Calibration, UnusableCalibration, keep, load_calibration
from s2s_host._device.calibration_fit import MG, Refused, fit, still_moments
from s2s_host._sim.board import to_signals
from s2s_host._sim.body import simulate
from s2s_host._sim.posing import SETUP, Sensor, posed, posed_windows

GOLDEN = Path(__file__).resolve().parents[1] / "golden/calibration-v1.toml"
KNOWN = Calibration(
    "2026-03-04T15:30:00Z",
    "live",
    "ab" * 32,
    2650,
    0.31,
    (970874, 1030928, 1000000, 785, -785, 0, 3, -16, 11),
)


def stills(seed=0, fault=None):
    return still_moments(posed(Sensor.drawn(seed), seed, fault))


def test_three_percent_and_80_mg_fall_below_5_mg_in_every_orientation():
    errors_mg = []
    for seed in range(20):
        sensor = Sensor.drawn(seed)
        found = fit([s for w in posed_windows(sensor, seed) for s in still_moments(to_signals(w, SETUP))])
        assert sensor.worst_error_mg(None) > 160
        assert np.array(found.terms[6:]) / 1e3 == pytest.approx(sensor.gyro_bias, abs=1e-3)
        errors_mg.append(sensor.worst_error_mg(found.terms))
    print(f"worst of 20 simulated sensors: {max(errors_mg):.2f} mg")
    assert max(errors_mg) < 5


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("missing-pose", r"1 of the 6 poses is missing \(-z up\)"),
        ("shaky", "6 of the 6"),
        ("wrong-range", "range"),
    ],
)
def test_unusable_poses_are_refused(fault, words):
    with pytest.raises(Refused, match=words):
        fit(stills(fault=fault))


def test_a_moving_arm_is_poor_coverage():
    with pytest.raises(Refused, match="poor coverage"):
        fit(still_moments(simulate(20, seed=1, emg_channels=0)))


def test_an_offset_that_moves_meanwhile_is_refused():
    with pytest.raises(Refused, match="disagree"):
        fit(stills() + [replace(still, accel=still.accel + 20 * MG) for still in stills()])


def test_a_gyro_bias_that_moves_meanwhile_is_refused():
    with pytest.raises(Refused, match="bias moved"):
        fit(stills() + [replace(still, gyro=still.gyro + 0.03) for still in stills()])


def test_a_steady_turn_is_not_taken_for_gyro_bias():
    turning = [replace(still, gyro=still.gyro + np.array([0, 0, 0.3])) for still in stills()[:4]]
    assert fit(stills() + turning) == fit(stills())


def test_the_golden_file_is_what_we_write_and_read():
    path = keep(KNOWN)
    assert path.read_bytes() == GOLDEN.read_bytes()
    assert load_calibration(GOLDEN) == KNOWN
    digest = hashlib.sha256(GOLDEN.read_bytes().partition(b"digest = ")[0]).hexdigest()
    assert (KNOWN.digest, path.parent.name, path.name) == (digest, "calibrations", digest[:16] + ".toml")


def test_line_ends_changed_by_git_are_no_edit(tmp_path):
    (tmp_path / "c").write_bytes(GOLDEN.read_bytes().replace(b"\n", b"\r\n"))
    assert load_calibration(tmp_path / "c") == KNOWN


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (KNOWN.text().replace("785", "786"), "edited"),
        (KNOWN.text().replace("2026", "2027"), "edited"),
        (KNOWN.text() + "extra = 1\n", "edited"),
        (KNOWN.text().replace("version = 1", "version = 2"), "has version 2"),
        (replace(KNOWN, terms=(0,) * 9).text(), "no calibration can have"),
        (KNOWN.text()[:200], "not a calibration"),
        ("", "not a calibration"),
    ],
    ids=["term", "date", "addition", "version", "range", "cut", "empty"],
)
def test_a_changed_file_is_refused(tmp_path, text, words):
    (tmp_path / "c").write_text(text)
    with pytest.raises(UnusableCalibration, match=words):
        load_calibration(tmp_path / "c")
