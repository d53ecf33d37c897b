"""The public `certify` and `PhysicsEngine`."""

import json

import numpy as np
import pytest

import s2s_host
from s2s_host._core.raw import write
from s2s_host._laws.v1 import limits
from s2s_host._laws.versions import CURRENT
from s2s_host._laws.wording import FAILURES
from s2s_host._sim.body import simulate

EPOCH_NS = 1_798_000_000_123_456_789


def arm(seconds=2.56, seed=0, **settings):
    return write(simulate(seconds + 1, seed, **settings).between(0.999, seconds + 0.999), EPOCH_NS)


def as_lists(raw):
    return {key: np.asarray(value).tolist() for key, value in raw.items()}


def test_a_moving_arm_is_gold_from_lists_or_arrays():
    imu, emg = arm()
    result = s2s_host.certify(imu_raw=imu, emg_raw=emg, segment="Left wrist")
    assert (result["tier"], result["laws_failed"], result["segment"]) == ("GOLD", [], "forearm")
    assert abs(result["law_details"]["newton_second_law"]["lead_ms"] - 75) <= 15
    assert sorted(result["laws_passed"] + result["laws_skipped"]) == sorted(limits.LAWS)
    assert json.loads(json.dumps(result)) == s2s_host.certify(as_lists(imu), as_lists(emg))


@pytest.mark.parametrize("rate_hz", [25, 30, 50, 64, 104.17, 370.4, 1000])
def test_any_rate_from_25_hz(rate_hz):
    assert s2s_host.certify(*arm(imu_rate_hz=rate_hz))["tier"] in ("SILVER", "GOLD")


def test_without_a_gyro_the_coupling_laws_earn_nothing():
    imu, _ = arm()
    result = s2s_host.certify({key: imu[key] for key in ("timestamps_ns", "accel")})
    assert result["tier"] == "BRONZE"
    assert {"rigid_body_kinematics", "imu_internal_consistency"} <= set(result["laws_skipped"])


def test_a_long_window_is_rejected_for_a_fault_in_any_part():
    imu, emg = arm(20)
    assert s2s_host.certify(imu, emg)["tier"] == "GOLD"
    imu["accel"][1500, 1] = 150
    assert s2s_host.certify(imu, emg)["law_details"]["signal_integrity"]["checks"][0]["code"] == "spike"


@pytest.mark.parametrize(
    ("samples", "step_ns"), [(0, 10**7), (1, 10**7), (10, 10**7), (256, 10), (256, 10**8)]
)
def test_too_little_to_judge_is_unverified(samples, step_ns):
    imu = {"timestamps_ns": np.arange(samples) * step_ns, "accel": arm()[0]["accel"][:samples].tolist()}
    result = s2s_host.certify(imu)
    assert (result["tier"], result["physical_law_score"], result["laws_passed"]) == ("UNVERIFIED", 0, [])


@pytest.mark.parametrize("value", [np.nan, np.inf, None, 1e300])
@pytest.mark.parametrize("where", ["accel", "gyro", "channels"])
def test_bad_values_are_rejected_with_the_reason(where, value):
    imu, emg = map(as_lists, arm())
    (emg if where == "channels" else imu)[where][0][2] = value
    result = s2s_host.certify(imu, emg)
    assert result["tier"] == "REJECTED"
    assert "not finite" in result["law_details"]["signal_integrity"]["reason"]


@pytest.mark.parametrize(
    ("shift_ns", "words"), [(-(10**9), "steps back"), (10**9, "missing"), (10**15, "missing")]
)
def test_a_broken_clock_is_rejected(shift_ns, words):
    imu, _ = arm()
    imu["timestamps_ns"][100:] += shift_ns
    result = s2s_host.certify(imu)
    assert result["tier"] == "REJECTED"
    assert words in result["law_details"]["signal_integrity"]["reason"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda imu, emg: (None, None), "dictionary"),
        (lambda imu, emg: ({"accel": imu["accel"]}, None), "timestamps_ns"),
        (lambda imu, emg: (imu | {"timestamps_ns": [[1, 2], [3]]}, None), "flat list"),
        (lambda imu, emg: (imu | {"accel": imu["accel"].T}, None), "shape"),
        (lambda imu, emg: (imu | {"gyro": imu["gyro"][1:]}, None), "gyro"),
        (lambda imu, emg: (imu | {"accel": [["a", 1, 2]] * 256}, None), "numbers"),
        (lambda imu, emg: (imu | {"accel": [[1, 2], [1, 2, 3, 4]] * 128}, None), "equal length"),
        (lambda imu, emg: (imu, emg | {"channels": emg["channels"].T}), "one list per channel"),
        (lambda imu, emg: (imu, emg | {"kind": "rms"}), "kind"),
        (lambda imu, emg: (imu, emg, "tail"), "unknown segment"),
    ],
)
def test_a_call_of_the_wrong_shape_raises(change, words):
    with pytest.raises(ValueError, match=words):
        s2s_host.certify(*change(*arm()))


def test_a_named_domain_sets_the_limits():
    imu, _ = arm()
    imu["accel"][:, 0] += 8 * np.sin(np.arange(256) * 0.45)
    precise, sport = (s2s_host.certify(imu, domain=name) for name in ("precision", "SPORT"))
    assert (precise["domain"], sport["domain"]) == ("PRECISION", "SPORT")
    jerk = precise["law_details"]["jerk_bounds"]
    assert jerk["outcome"] == "failed" and jerk["value"] > jerk["limit"] and jerk["advice"]
    assert "jerk_bounds" in sport["laws_passed"]
    with pytest.raises(ValueError, match="unknown domain"):
        s2s_host.certify(imu, domain="chess")


def resting(beat_m_s2, bpm=66, seconds=12.8):
    rng, t = np.random.default_rng(0), np.arange(round(seconds * 100)) / 100
    since = t % (60 / bpm)
    accel = rng.normal([0, 0, 9.8], 0.004, (len(t), 3))
    accel[:, 2] += beat_m_s2 * np.exp(-since / 0.08) * np.sin(2 * np.pi * 13 * since)
    return {"timestamps_ns": np.rint(t * 1e9), "accel": accel}


def test_the_engine_finds_a_heartbeat_in_consecutive_windows_only():
    def rates(imu, order):
        engine = s2s_host.PhysicsEngine()
        results = [engine.certify({k: v[256 * n : 256 * n + 256] for k, v in imu.items()}) for n in order]
        return [result["law_details"]["ballistocardiography"]["heart_rate_bpm"] for result in results]

    assert rates(resting(0.05), range(5)) == [
        None,
        None,
        None,
        pytest.approx(66, abs=2),
        pytest.approx(66, abs=2),
    ]
    assert rates(resting(0.05), [0, 1, 3, 4]) == [None] * 4
    assert rates(resting(0), range(5)) == [None] * 5
    assert "ballistocardiography" in s2s_host.certify(resting(0.05, seconds=10))["laws_passed"]


@pytest.mark.parametrize(("hertz", "outcome"), [(5, "passed"), (10, "passed"), (40, "failed")])
def test_tremor_is_human_and_a_line_at_40_hz_is_a_machine(hertz, outcome):
    imu = resting(0, seconds=2.56)
    imu["accel"][:, 0] += 0.5 * np.sin(2 * np.pi * hertz * np.arange(256) / 100)
    details = s2s_host.certify(imu)["law_details"]["resonance_frequency"]
    assert details["outcome"] == outcome
    assert details["tremor_hz"] == (pytest.approx(hertz, abs=0.4) if outcome == "passed" else None)


def test_a_resting_envelope_may_read_zero_but_not_stick_high():
    imu, emg = arm(emg_kind="envelope", emg_rate_hz=200)
    for level, failed in ((0, []), (4095, ["signal_integrity"])):
        assert s2s_host.certify(imu, emg | {"channels": np.full((1, 512), level)})["laws_failed"] == failed


def test_every_check_has_a_reason_and_advice():
    assert set(FAILURES) == {check.code for check in (*limits.CHECKS, *CURRENT.checks)}


@pytest.mark.parametrize(("lead_s", "outcome"), [(0.075, "passed"), (-0.075, "failed")])
def test_a_lone_flexor_that_fires_for_half_of_each_swing_is_timed(lead_s, outcome):
    rng, t, emg_t = np.random.default_rng(0), np.arange(256) / 100, np.arange(2560) / 1000
    angle, rate = 0.6 * np.sin(6 * t), 3.6 * np.cos(6 * t)
    accel = np.column_stack((9.81 * np.sin(angle) - 9 * angle, 9.81 * np.cos(angle) + rate**2 / 4, 0 * t))
    imu = {
        "timestamps_ns": t * 1e9,
        "accel": rng.normal(accel, 0.03),
        "gyro": rng.normal(np.outer(rate, [0, 0, 1]), 0.003),
    }
    drive = np.maximum(-np.sin(6 * (emg_t + lead_s)), 0) + 0.05
    result = s2s_host.certify(imu, {"timestamps_ns": emg_t * 1e9, "channels": [rng.normal(0, drive)]})
    assert result["law_details"]["newton_second_law"]["outcome"] == outcome


@pytest.mark.parametrize("jitter_s", [0, 0.002, 0.008])
def test_sines_are_rejected_however_uneven_their_timestamps(jitter_s):
    rng = np.random.default_rng(0)
    t = np.arange(128) / 50 + rng.uniform(-jitter_s, jitter_s, 128)
    sines = np.sin(2 * np.pi * t[:, None] * [3.1, 7.7, 9.4] + [0, 1, 2])
    imu = {"timestamps_ns": (1e9 * (t + 1)).astype(int), "accel": 2 * sines + [0, 0, 9.8]}

    def tone_fails():
        checks = s2s_host.certify(imu)["law_details"]["signal_integrity"]["checks"]
        return next(check["failed"] for check in checks if check["code"] == "tone")

    assert tone_fails()
    imu["accel"] += 0.5 * np.sin(2 * np.pi * t[:, None] * 1.3)
    assert not tone_fails()
