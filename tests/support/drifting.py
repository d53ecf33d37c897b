"""Simulated takes of a minute, with a known drift from start to end."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np

from s2s_host._core.recording import Window
from s2s_host._core.signals import GRAVITY, Signals
from s2s_host._sim.body import simulate

SECONDS = 60


def resting(seed, pose=(0, 0.6, 0.8), seconds=SECONDS):
    """A consumer sensor that lies still."""
    rng, t = np.random.default_rng(seed), np.arange(100 * seconds) / 100
    accel = GRAVITY * np.array(pose) + rng.normal(0, 0.015, (len(t), 3))
    return Signals(t, accel, rng.normal((0.01, -0.02, 0.005), 0.001, (len(t), 3)))


@cache
def moving(seed):
    return simulate(SECONDS, seed, emg_channels=0)


def _ramp(signals):
    return ((signals.t - signals.t[0]) / np.ptp(signals.t))[:, None]


def with_gyro_ramp(signals, deg_s, rng):
    """About a random axis."""
    axis = rng.normal(size=3)
    return replace(
        signals, gyro=signals.gyro + _ramp(signals) * np.radians(deg_s) * axis / np.linalg.norm(axis)
    )


def resting_gyro(deg_s, seed):
    return with_gyro_ramp(resting(seed), deg_s, np.random.default_rng(seed))


def moving_gyro(deg_s, seed):
    return with_gyro_ramp(moving(seed), deg_s, np.random.default_rng(seed))


def resting_gravity(mg, seed):
    signals = resting(seed)
    return replace(signals, accel=signals.accel * (1 + _ramp(signals) * mg / 1000))


def arrivals(host_per_board, seed=0):
    """Windows that reach the host 10 ms late on average, and the first of them 2 s late."""
    starts_s, header = np.arange(0, SECONDS, 2.56), SimpleNamespace(stream_id=b"")
    received_s = 9 + starts_s * host_per_board + np.random.default_rng(seed).exponential(0.01, len(starts_s))
    received_s[0] += 2
    return [
        Window(a, a + 2.56, {}, header=header, received_s=b, board_s=a)
        for a, b in zip(starts_s, received_s, strict=True)
    ]
