"""Several sensors on one body, for the chain laws."""

from functools import cache

import numpy as np

from s2s_host._core.signals import GRAVITY, Signals

_FINE = 4  # steps of the model for each sample
TRUNK_LAG_S = 0.06


@cache
def walker(seed, stride_hz=0.9, seconds=30, variability=0.03, other_leg=False):
    """A side view of a walk at 100 Hz, by placement. Each heel strike reaches the chest TRUNK_LAG_S later."""
    rng, step_s = np.random.default_rng(seed), 0.01 / _FINE
    t = np.arange(0, seconds, step_s)
    wander = np.interp(t, np.arange(seconds + 1), rng.normal(size=seconds + 1))
    phase = (
        2 * np.pi * (rng.random() + stride_hz * np.cumsum(1 + variability * wander) * step_s)
        + np.pi * other_leg
    )

    def jolts(lag_s, size_m, each):
        """How far a part is pushed up by a strike in every `each` radians of the phase."""
        since_s = ((phase + each / 2) % each - each / 2) / (2 * np.pi * stride_hz) - lag_s
        return 1j * size_m * np.exp(-0.5 * (since_s / 0.02) ** 2)

    def sensed(place, angle):
        force = (np.gradient(np.gradient(place)) / step_s**2 + 1j * GRAVITY) * np.exp(-1j * angle)
        turn, none = np.gradient(angle) / step_s, np.zeros(len(t))
        rows = np.column_stack([force.real, force.imag, none, none, none, turn])[::_FINE]
        rows += rng.normal(size=rows.shape) * np.repeat([0.03, 0.003], 3)
        return Signals(t[::_FINE], rows[:, :3], rows[:, 3:])

    def below(angle, metres):
        return -1j * metres * np.exp(1j * angle)

    hip = 0.02j * np.cos(2 * phase) + 0.015 * np.sin(2 * phase) + jolts(TRUNK_LAG_S, 0.001, np.pi)
    thigh = 0.4 * np.cos(phase) + 0.05 * np.sin(2 * phase)
    shank = thigh - 0.45 - 0.35 * np.cos(phase + 1.6) - 0.2 * np.cos(2 * phase + 2.8)
    arm, knee = -0.3 * np.cos(phase), hip + below(thigh, 0.43)
    return {
        "wrist": sensed(hip + below(arm, 0.55), arm),
        "chest": sensed(hip, 0.03 * np.sin(2 * phase)),
        "thigh_r": sensed(hip + below(thigh, 0.25), thigh),
        "ankle_r": sensed(knee + below(shank, 0.35) + jolts(0, 0.005, 2 * np.pi), shank),
    }


def resting(seed, seconds=30):
    """Nothing but a sensor's own noise."""
    rows = np.random.default_rng(seed).normal(size=(100 * seconds, 6)) * np.repeat([0.03, 0.003], 3)
    return Signals(np.arange(len(rows)) / 100, rows[:, :3] + np.array([0, 0, GRAVITY]), rows[:, 3:])


def disguised(signals, rng):
    """A forger's copy: turned, scaled, up to 2 s late, and with noise of a tenth of its size."""
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]

    def changed(values):
        noise = 0.1 * np.sqrt(values.var(axis=0).mean()) * rng.normal(size=values.shape)
        return rng.uniform(0.8, 1.2) * values @ turn + noise

    return Signals(signals.t + rng.uniform(0, 2), changed(signals.accel), changed(signals.gyro))
