import numpy as np
import pytest

import s2s_host
from s2s_host._core.names import DOMAINS, SEGMENTS
from s2s_host._laws import grading
from s2s_host._laws.batch import grade
from s2s_host._laws.lawset import limit_for
from s2s_host._laws.versions import RELEASED
from s2s_host._laws.window import from_signals
from s2s_host._sim.body import simulate


def batch(rate_hz, samples, count=12):
    imu = simulate(count * samples / rate_hz + 1, 3, rate_hz, emg_channels=0).imu()
    imu = imu[: count * samples].reshape(count, samples, 6)
    imu[1, :, :3] = imu[1, 0, :3]
    imu[2, :, 3:] *= -1
    imu[3, 5, 2] = np.nan
    imu[4, 5, 4] = np.inf
    imu[5] = imu[5].round(1)
    imu[6] = np.random.default_rng(0).normal((0, 0, 9.81, 0, 0, 0), 0.01, (samples, 6))
    return imu


def one_by_one(imu, rate_hz, **options):
    stamps = np.rint(np.arange(imu.shape[1]) * 1e9 / rate_hz).astype(np.int64)
    gyros = imu[..., 3:] if imu.shape[2] == 6 else [None] * len(imu)
    raws = (
        {"timestamps_ns": stamps, "accel": rows[:, :3], "gyro": gyro}
        for rows, gyro in zip(imu, gyros, strict=True)
    )
    results = [s2s_host.certify(raw, **options) for raw in raws]
    return {key: [result[key] for result in results] for key in ("tier", "physical_law_score")}


def as_lists(result):
    return {key: values.tolist() for key, values in result.items()}


@pytest.mark.parametrize(
    ("rate_hz", "samples"), [(100, 256), (50, 128), (29.97, 77), (100, 700), (100, 10), (10, 26)]
)
@pytest.mark.parametrize("options", [{}, {"segment": "ankle", "domain": "SPORT"}, {"laws_version": 1}])
def test_each_window_gets_the_verdict_that_certify_gives(rate_hz, samples, options):
    imu = batch(rate_hz, samples)
    assert as_lists(s2s_host.certify_batch(imu, rate_hz, **options)) == one_by_one(imu, rate_hz, **options)


def test_lists_narrow_floats_and_no_gyro_are_taken_and_left_as_they_were():
    imu = batch(100, 256).astype(np.float32)
    before, expected = imu.copy(), one_by_one(imu, 100)
    assert {"GOLD", "BRONZE", "REJECTED"} <= set(expected["tier"])
    for given in (imu, imu.tolist(), list(imu), np.asfortranarray(imu)):
        assert as_lists(s2s_host.certify_batch(given, np.float32(100))) == expected
    assert as_lists(s2s_host.certify_batch(imu[..., :3], 100)) == one_by_one(imu[..., :3], 100)
    np.testing.assert_array_equal(imu, before)


@pytest.mark.parametrize("nothing", [[], np.zeros((0, 256, 6))])
def test_no_windows_give_no_verdicts(nothing):
    assert as_lists(s2s_host.certify_batch(nothing, 100)) == {"tier": [], "physical_law_score": []}


@pytest.mark.parametrize(
    ("imu", "rate_hz", "cause"),
    [
        (np.zeros((256, 6)), 100, r"\(windows, samples, 6\)"),
        (np.zeros((2, 6, 256)), 100, r"not \(2, 6, 256\)"),
        ([[[0] * 6], [[0] * 6] * 2], 100, "equal length"),
        ("walk.csv", 100, "numbers"),
        *((np.zeros((1, 256, 6)), rate_hz, "rate_hz") for rate_hz in (0, -1, np.nan, "100", None)),
    ],
)
def test_a_call_of_the_wrong_shape_names_the_cause(imu, rate_hz, cause):
    with pytest.raises(ValueError, match=cause):
        s2s_host.certify_batch(imu, rate_hz)


@pytest.mark.parametrize("laws", RELEASED.values())
def test_any_measurements_are_graded_alike_singly_and_together(laws):
    """A few lie at or beside a limit, and the rest where they are in a sound window."""
    rng, rules = np.random.default_rng(0), (*laws.checks, *laws.evidence, *laws.signs, *laws.domain_rules)
    sound = laws.rounded(laws.measure(from_signals(simulate(2.56, 0)), (), None)[0])
    for segment in SEGMENTS:
        edges = [(name, bound) for rule in rules for name, *bounds in rule.when for bound in bounds]
        edges += [
            (check.measurement, limit_for(check.limit, segment, one))
            for check in laws.checks
            for one in DOMAINS
        ]
        chosen = (rng.choice(len(edges), rng.integers(1, 6)) for _ in range(300))
        rows = [sound | {edges[n][0]: edges[n][1] + int(rng.integers(-1, 2)) for n in own} for own in chosen]
        tiers, scores = grade(
            laws, {name: np.array([row[name] for row in rows]) for name in sound}, segment, None
        )
        verdicts = [grading.judge(laws, row, segment) for row in rows]
        assert [*zip(tiers, scores, strict=True)] == [(one.tier, one.score) for one in verdicts]
        assert len(set(tiers)) >= 3
