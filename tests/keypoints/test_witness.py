"""A camera as a witness, on the simulated arm and on UTD-MHAD's real pairs."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.browser import witness as benchmark
from s2s_host._cli.witness import witness
from support.arm_files import save
from support.corpus import shared
from support.skeleton import save_keypoints, seen, worn

OFFSET_S = 11.37


@pytest.fixture
def ask(tmp_path):
    def ask(*pairs, flags=()):
        files = []
        for number, (camera, imu) in enumerate(pairs):
            files += [
                save_keypoints(tmp_path / f"camera{number}.csv", *camera),
                save(imu, tmp_path, f"imu{number}"),
            ]
        done = run(*files, "--json", *flags)
        result = json.loads(done.stdout)
        assert done.return_value == int(result["outcome"] != "confirmed")
        return result

    return ask


def run(*arguments):
    return CliRunner().invoke(witness, list(map(str, arguments)), standalone_mode=False)


def rows(signals, kept):
    return replace(signals, t=signals.t[kept], accel=signals.accel[kept], gyro=signals.gyro[kept])


@pytest.mark.parametrize(("seed", "rate_hz", "mounting_rad"), [(1, 100, (0, 0, 0)), (2, 25, (2, -1, 0.5))])
def test_the_wrist_that_wore_it_is_confirmed_at_the_true_offset(seed, rate_hz, mounting_rad, ask):
    result = ask((seen(seed, OFFSET_S, 25), worn(seed, 60, rate_hz, mounting_rad=mounting_rad)))
    assert (result["outcome"], result["side"]) == ("confirmed", "right")
    (trial,) = result["trials"]
    assert trial["offset_s"] == pytest.approx(OFFSET_S, abs=0.03)
    assert trial["offset_is_unique"] and not trial["unrelated"]


def test_a_mirrored_camera_that_starts_first_and_loses_the_wrist_still_confirms(ask):
    t, places = seen(1, 0, 35)
    places = {joint: one * (-1, 1, 1) for joint, one in places.items()}
    places["right_wrist"][400:440] = np.nan
    imu = rows(worn(1, 50), np.r_[500:2500, 2550:5000])
    result = ask(((t, places), imu))
    assert result["outcome"] == "confirmed"
    assert result["trials"][0]["offset_s"] == pytest.approx(-5, abs=0.03)


def _replayed():
    return rows(worn(1, 100), slice(5000, None))


def _machine():
    imu = worn(1, 50)
    angle, level = np.sin(3 * imu.t), np.zeros(len(imu.t))
    accel = 9.81 * np.column_stack((level, np.sin(angle), np.cos(angle)))
    return replace(imu, accel=accel, gyro=np.column_stack((3 * np.cos(3 * imu.t), level, level)))


def _on_a_table():
    imu = worn(1, 50)
    noise = np.random.default_rng(0).normal(0, 0.01, (2, *imu.accel.shape))
    return replace(imu, accel=noise[0] + (0, 0, 9.81), gyro=noise[1])


@pytest.mark.parametrize("other", [lambda: worn(2, 50), _replayed, _machine, _on_a_table])
def test_any_other_motion_is_refuted_and_given_no_offset(other, ask):
    result = ask((seen(1, OFFSET_S, 25), other()))
    assert (result["outcome"], result["side"], result["trials"][0]["offset_s"]) == ("refuted", None, None)


def test_the_arm_that_hung_still_did_not_make_it(ask):
    assert ask((seen(1, OFFSET_S, 25), worn(1, 50)), flags=("--side", "left"))["outcome"] != "confirmed"


def test_a_stretch_of_other_motion_is_not_hidden_by_the_rest(ask):
    own, other = worn(1, 40), worn(2, 40)
    own.accel[2000:3000], own.gyro[2000:3000] = other.accel[2000:3000], other.gyro[2000:3000]
    result = ask((seen(1, 0, 40), own))
    assert result["outcome"] != "confirmed"
    (span,) = result["trials"][0]["unrelated"]
    assert 16 < span["start_s"] < 23 and 27 < span["stop_s"] < 34


def test_short_trials_are_undecided_alone_and_confirmed_together(ask):
    pairs = [(seen(seed, 1, 6), worn(seed, 8)) for seed in range(4)]
    alone = ask(pairs[0])
    assert alone["outcome"] == "undecided" and "10 s are needed" in alone["reason"]
    assert ask(*pairs)["outcome"] == "confirmed"


def test_the_text_gives_the_offset_whichever_file_comes_first(tmp_path):
    camera, imu = save_keypoints(tmp_path / "c.csv", *seen(1, 3, 25)), save(worn(1, 30), tmp_path, "imu")
    text = run(imu, camera).stdout
    assert text.startswith("CONFIRMED: the right wrist") and "3.00 s after the IMU's first sample" in text


def test_what_cannot_be_compared_is_refused_with_the_cause(tmp_path):
    t, places = seen(1, 0, 4)
    camera, imu = save_keypoints(tmp_path / "c.csv", t, places), save(worn(1, 4), tmp_path, "imu")
    flat = save_keypoints(tmp_path / "flat.csv", t, places, axes="xy")
    legs = save_keypoints(tmp_path / "legs.csv", t, {k: v for k, v in places.items() if "wrist" not in k})
    for arguments, cause in (
        ((camera,), "in pairs"),
        ((imu, imu), "holds keypoints"),
        ((camera, camera), "a body's keypoints"),
        ((camera, tmp_path / "none.csv"), "none.csv"),
        ((flat, imu), "no depth"),
        ((legs, imu), "never shows the elbow and wrist"),
        ((camera, imu, "--gyro-columns", "none"), "no gyro"),
        ((camera, imu, "--rate", "10"), "under 20 samples a second"),
        ((camera, imu, "--frame-rate", "0.001"), "a day at most"),
        ((camera, imu, camera, imu), "the same frames"),
    ):
        assert cause in run(*arguments).exception.format_message()


@pytest.mark.slow
def test_real_wrists_are_told_from_strangers_who_make_the_same_gestures():
    trials = benchmark.Trials(shared("S2S_DATASETS", "utd_mhad"), (1, 2))
    trials.keys = [key for key in trials.keys if key[0] <= 10]
    own, _, same_action = (partner for _, partner in trials.pairings())
    assert {one.outcome for one in benchmark.testimonies(trials, own, 7, cases=6)} == {"confirmed"}
    assert {one.outcome for one in benchmark.testimonies(trials, same_action, 7, cases=6)} == {"refuted"}
