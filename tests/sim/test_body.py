"""The simulated arm against physics, using rotation matrices and finite differences and not its formulas."""

import itertools
import tracemalloc

import numpy as np
import pytest

from s2s_host._core.signals import GRAVITY
from s2s_host._sim import body
from s2s_host._sim.body import Arm, simulate
from s2s_host._sim.movement import Movement

QUIET = {"noise": 0, "emg_channels": 0}


def turn(axis, angles):
    """Rotation matrices about a unit axis, by the exponential's series."""
    x, y, z = axis
    step = np.multiply.outer(angles, [[0, -z, y], [z, 0, -x], [-y, x, 0]])
    term = total = np.eye(3)
    for order in range(1, 30):
        term = term @ step / order
        total = total + term
    return total


def pose(angles, arm):
    """Where the sensor is, and how it is turned."""
    x, y, z = np.eye(3)
    trunk = turn(z, angles[0]) @ turn(y, angles[1]) @ turn(x, angles[2])
    upper_arm = trunk @ turn(z, angles[3]) @ turn(-x, angles[4]) @ turn(-y, angles[5])
    forearm = upper_arm @ turn(-y, angles[6]) @ turn(z, angles[7])
    place = trunk @ body.HIP_TO_SHOULDER_M + upper_arm @ body.SHOULDER_TO_ELBOW_M + forearm @ arm.lever_arm_m
    size = np.linalg.norm(arm.mounting_rad)
    return place, forearm @ turn(np.divide(arm.mounting_rad, size), size)


@pytest.mark.parametrize("arm", [Arm(), Arm(lever_arm_m=(-0.04, 0.03, -0.1), mounting_rad=(2.0, -0.5, 1.0))])
def test_readings_are_the_derivatives_of_the_pose(arm):
    moving, t, dt = Movement(np.random.default_rng(3), 1e-3, False), np.arange(0, 20, 0.0137), 2e-5
    (before, was), (now, facing), (after, will) = (
        pose(moving.actual(t + d)[:, 0], arm) for d in (-dt, 0, dt)
    )
    force = np.einsum("nji,nj->ni", facing, (before - 2 * now + after) / dt**2 + [0, 0, GRAVITY])
    skew = facing.transpose(0, 2, 1) @ (will - was) / (2 * dt)
    imu = body.ideal_imu(moving.actual(t), arm)
    assert np.abs(imu[:, 3:]).max() > 2
    assert np.abs(imu[:, :3] - force).max() < 1e-3
    assert np.abs(imu[:, 3:] - skew[:, (2, 0, 1), (1, 2, 0)]).max() < 1e-5


def test_the_lever_arm_can_be_recovered_from_the_readings():
    lever = np.array([0.03, -0.02, -0.17])
    mounting = (0, 0, np.pi / 2)
    data = simulate(8, 1, 2000, lever_arm_m=tuple(lever), mounting_rad=mounting, fixed_elbow=True, **QUIET)
    spin, spin_rate = data.gyro, np.gradient(data.gyro, data.t, axis=0)

    def gravity_spread(r):
        up = data.accel - np.cross(spin_rate, r) - np.cross(spin, np.cross(spin, r))
        return np.abs(np.linalg.norm(up, axis=1) - GRAVITY)[1:-1].max()

    assert gravity_spread([lever[1], -lever[0], lever[2]]) < 0.02
    assert gravity_spread(lever) > 0.2


def test_tremor_is_a_motion_of_8_to_12_hz_that_both_sensors_see():
    shaking, steady = simulate(30, 2, **QUIET), simulate(30, 2, tremor_rad=0, **QUIET)
    hertz = np.fft.rfftfreq(3000, 0.01)
    for tremor, low, high in (
        (shaking.accel - steady.accel, 0.01, 0.1),
        (shaking.gyro - steady.gyro, 2e-3, 0.02),
    ):
        power = (np.abs(np.fft.rfft(tremor, axis=0)) ** 2).sum(1)
        assert power[(hertz > 8) & (hertz < 12)].sum() > 0.95 * power.sum()
        assert low < tremor.std() < high


def test_noise_and_bias_are_those_of_a_mems_part():
    noisy, clean = simulate(30, 4), simulate(30, 4, **QUIET)
    accel, gyro = noisy.accel - clean.accel, noisy.gyro - clean.gyro
    assert accel.std(0) == pytest.approx(0.014, rel=0.1)
    assert gyro.std(0) == pytest.approx(0.00085, rel=0.1)
    assert 0.003 < np.abs(accel.mean(0)).max() < 0.15
    assert 0.0003 < np.abs(gyro.mean(0)).max() < 0.015


@pytest.mark.parametrize("kind", ["raw", "envelope"])
@pytest.mark.parametrize("lead_s", [0.075, 0.15, -0.1])
def test_emg_leads_the_acceleration_by_the_time_asked_for(kind, lead_s):
    data = simulate(120, 5, 200, 1000, lead_s, emg_kind=kind, emg_channels=3)
    effort = np.linalg.norm(np.gradient(data.gyro, axis=0), axis=1)
    envelope = np.abs(data.emg.channels).reshape(len(effort), -1).mean(1)
    lags = np.arange(-60, 61)
    match = [np.corrcoef(np.roll(envelope, lag), effort)[0, 1] for lag in lags]
    assert lags[np.argmax(match)] / 200 == pytest.approx(lead_s, abs=0.015)
    assert max(match) > 0.5
    assert (data.emg.channels.min() >= 0) == (kind == "envelope")


def test_a_seed_fixes_the_recording_whatever_its_length():
    short, long = simulate(3, 6), simulate(25, 6).between(0, 3)
    assert np.array_equal(short.accel, long.accel)
    assert np.array_equal(short.emg.channels, long.emg.channels)
    assert not np.allclose(short.gyro, simulate(3, 7).gyro, atol=0.1)


def test_chunks_join_without_a_seam():
    data = simulate(95, 8, 370.37, 2148.1, noise=0)
    assert np.diff(data.t) == pytest.approx(1 / 370.37)
    assert np.allclose(np.diff(data.emg.t), 1 / 2148.1)
    seams = np.searchsorted(data.t, np.arange(1, 10) * body.CHUNK_S)
    for readings in (data.accel, data.gyro):
        bend = np.abs(np.diff(readings, 2, axis=0)).max(1)
        assert bend[seams - 1].max() < np.quantile(bend, 0.999)


def test_memory_does_not_grow_with_time():
    source = body.chunks(9, Arm(imu_rate_hz=25, emg_rate_hz=50))
    tracemalloc.start()
    try:
        used = [tracemalloc.get_traced_memory()[0] for _ in itertools.islice(source, 100)]
    finally:
        tracemalloc.stop()
    assert used[-1] - used[20] < 50_000  # remembering every move would take four times that


@pytest.mark.parametrize("settings", [{"seconds": 0}, {"emg_channels": 9}, {"imu_rate_hz": 0}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValueError, match="simulate"):
        simulate(**{"seconds": 1, "seed": 0, **settings})
