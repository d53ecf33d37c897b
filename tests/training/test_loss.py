"""The physics loss, against the reference and against `certify`."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.training import studies
from benchmarks.training.studies import JERK, RIGID, simulated
from s2s_host._laws.v1 import limits
from s2s_host._training.loss import physics_loss

PRECISIONS = [(torch.float64, 1e-7), (torch.float32, 5e-4)]


def batch(windows, dtype=torch.float64):
    return torch.tensor(np.array([window.imu for window in windows]), dtype=dtype)


def assert_tracks(windows):
    windows = windows + studies.each_faulted(windows)
    for dtype, tolerance in PRECISIONS:
        found = studies.differences(windows, dtype)
        assert {"jerk_p95_m_s3", "gravity_error_mm_s2", "negated_percent", "swapped_percent"} < set(found)
        assert {name: max(values) for name, values in found.items() if not max(values) < tolerance} == {}
    failing = [window for window in windows if studies.fails(window.certify())]
    assert failing and all(window.loss() > 0 for window in failing)


@pytest.mark.parametrize("rate_hz", [25, 40, 50, 100, 104.167, 416])
def test_it_measures_simulated_windows_as_the_reference_does(rate_hz):
    assert_tracks(simulated(16, rate_hz))


def test_it_measures_real_windows_as_the_reference_does(corpus):
    assert_tracks(studies.real(corpus, 4))


@pytest.mark.parametrize("segment", ["head", "forearm", "foot"])
@pytest.mark.parametrize("domain", [None, "precision", "SPORT"])
def test_the_jerk_loss_starts_at_nine_tenths_of_the_limit_that_certify_applies(segment, domain):
    shares = []
    for window in simulated(4):
        for size in np.geomspace(0.03, 100, 16):
            imu = window.imu.mean(0) + size * (window.imu - window.imu.mean(0))
            scaled = replace(window, imu=imu, segment=segment, domain=domain)
            jerk = scaled.certify()["law_details"][JERK]
            shares.append(share := jerk["value"] / jerk["limit"])
            assert abs(share - 0.9) < 0.01 or (scaled.loss(laws=JERK) > 0) == (share > 0.9)
    assert min(shares) < 0.9 < max(shares)


@pytest.mark.parametrize("segment", ["forearm", "foot"])
def test_the_rigid_body_loss_is_made_of_the_reference_measurements(segment):
    negated_limit = {"forearm": 140, "foot": 190}[segment]
    bounds = {"negated_percent": negated_limit, "swapped_percent": 160}
    bounds |= {"unexplained_permille": 600, "gravity_error_mm_s2": 1000}
    windows, raised = simulated(12), set()
    swapped = [replace(window, imu=window.imu[:, [0, 1, 2, 4, 3, 5]]) for window in windows]
    scaled = [replace(window, imu=window.imu * 1.3) for window in windows]
    for window in studies.each_faulted(windows) + swapped + scaled:
        values = studies.reference_values(window)
        terms = {name: np.log(max(1, values.get(name, 0) / 0.9 / bound)) for name, bound in bounds.items()}
        if max(values.get("negated_percent", 0), values.get("swapped_percent", 0)) < 1000:  # its cap
            assert replace(window, segment=segment).loss(laws=RIGID) == pytest.approx(sum(terms.values()))
            raised |= {name for name, term in terms.items() if term}
    assert raised == set(bounds)


def test_a_sound_arm_has_no_loss_with_or_without_its_gyro():
    imu = batch(simulated(10))
    assert not physics_loss(imu, 100).any()
    assert not physics_loss(imu * torch.tensor([1, 1, 1, 0, 0, 0]), 100).any()


def test_the_gradient_is_that_of_the_loss():
    torch.manual_seed(0)
    imu = batch(simulated(4, 25))[3, :48] * torch.tensor([1.5, 1.5, 1.5, -1, -1, -1])
    imu = (imu + torch.randn_like(imu) * torch.tensor([9, 9, 9, 0, 0, 0])).requires_grad_()
    for law in (JERK, RIGID):
        assert physics_loss(imu, 25, "head", domain="precision", laws=law) > 0
    assert torch.autograd.gradcheck(lambda x: physics_loss(x, 25, "head", domain="precision"), imu)


def _awkward():
    moving = batch(simulated(4))[3]
    return {
        "zero": torch.zeros(256, 6),
        "still": torch.tensor([0, 0, 9.81, 0, 0, 0]).repeat(256, 1),
        "constant": torch.full((256, 6), 3.0),
        "no gyro": moving * torch.tensor([1, 1, 1, 0, 0, 0]),
        "no acceleration": moving * torch.tensor([0, 0, 0, 1, 1, 1]),
        "one axis": moving * torch.tensor([0, 0, 1, 0, 0, 1]),
        "tiny": moving * 1e-25,
        "vast": moving * 1e6,
    }


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", _awkward())
def test_loss_and_gradient_are_finite(name, dtype):
    imu = _awkward()[name].to(dtype).requires_grad_()
    loss = physics_loss(imu, 100)
    loss.backward()
    assert loss.dtype == dtype and loss.isfinite() and imu.grad.isfinite().all()


@pytest.mark.parametrize("law", [JERK, RIGID])
@pytest.mark.parametrize("axis", [0, 5])
def test_a_nan_shows_in_its_own_window_only(law, axis):
    imu = batch(simulated(3))
    imu[1, 0, axis] = torch.nan
    assert physics_loss(imu, 100, laws=law).isnan().tolist() == [False, True, False]


def test_windows_do_not_depend_on_their_batch():
    windows = [replace(window, domain=None) for window in studies.each_faulted(simulated(12))]
    alone = torch.tensor([window.loss() for window in windows], dtype=torch.float64)
    assert alone.any()
    torch.testing.assert_close(physics_loss(batch(windows).view(3, 4, 256, 6), 100), alone.view(3, 4))
    assert physics_loss(batch(windows)[:0], 100).shape == (0,)


def test_a_long_window_is_judged_in_parts():
    imu = batch(simulated(4))
    imu[3, :, 3:] *= -1
    assert 0 < physics_loss(imu.view(-1, 6), 100) == pytest.approx(float(physics_loss(imu, 100).mean()))


def test_mixed_precision_does_not_reach_the_arithmetic():
    imu = batch(studies.each_faulted(simulated(8)), torch.bfloat16)
    with torch.autocast("cpu"):
        mixed = physics_loss(imu, 100)
    assert mixed.any() and torch.equal(mixed, physics_loss(imu.float(), 100))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"imu": np.zeros((128, 6))}, "floating-point tensor"),
        ({"imu": torch.zeros(128, 6, dtype=int)}, "floating-point tensor"),
        ({"imu": torch.zeros(4, 6, 128)}, r"\(4, 6, 128\)"),
        ({"imu": torch.zeros(64, 6)}, "need 1.8 s"),
        ({"rate_hz": 10}, "rate_hz"),
        ({"rate_hz": float("nan")}, "rate_hz"),
        ({"segment": "tail"}, "unknown segment"),
        ({"domain": "dance"}, "unknown domain"),
        ({"laws": [limits.LAWS[0]]}, "laws must name"),
        ({"laws": []}, "laws must name"),
    ],
)
def test_a_bad_call_names_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        physics_loss(**{"imu": torch.zeros(128, 6), "rate_hz": 50} | change)


def assert_repairs(windows, fault):
    done = studies.repairs(windows, fault)
    assert len(done) >= 5
    assert all(one.passed for one in done)
    kept = np.array([(one.accel_kept, one.gyro_kept) for one in done])
    assert np.median(kept, 0).min() > 0.8 and kept.min() > 0.5  # so not by flattening the motion
    if fault == "jitter":
        assert np.median([one.after / one.before for one in done]) < 1


@pytest.mark.parametrize("fault", ["jitter", "negated-gyro", "swapped-axes"])
def test_descent_makes_a_faulted_simulated_window_pass(fault):
    assert_repairs(simulated(30, studies.REPAIR_HZ), fault)


@pytest.mark.parametrize("fault", ["jitter", "negated-gyro", "swapped-axes"])
def test_descent_makes_a_faulted_real_window_pass(corpus, fault):
    watch = [stream for stream in corpus if stream.source == "spar_watch"]
    assert_repairs(studies.real(watch, 30, studies.REPAIR_HZ), fault)
