"""The joint angles of a person who reaches, curls and turns the forearm, with exact derivatives."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from s2s_host._core.signals import Floats

JOINTS = 8
TRUNK_TURN, TRUNK_LEAN, TRUNK_TILT = 0, 1, 2
SHOULDER_TURN, SHOULDER_SPREAD, SHOULDER_LIFT, ELBOW, TWIST = 3, 4, 5, 6, 7
_TRUNK = [TRUNK_TURN, TRUNK_LEAN, TRUNK_TILT]
_SHOULDER = [SHOULDER_TURN, SHOULDER_SPREAD, SHOULDER_LIFT]

# Each joint's comfortable range in radians, from an upright trunk and a hanging arm.
_LOW = np.array([-0.06, -0.02, -0.02, -0.5, 0.05, -0.1, 0.2, -1.1])
_HIGH = np.array([0.06, 0.06, 0.02, 0.6, 0.6, 1.1, 2.2, 1.1])
_SWAY_RAD = 0.006
_TREMOR_SHARE = np.array([0, 0, 0, 0.3, 0.3, 0.3, 1, 3])  # light segments shake through larger angles
_SINES = 8  # per joint, for sway and again for tremor


@dataclass(frozen=True)
class Move:
    start_s: float
    seconds: float
    change: Floats  # radians per joint


def _moves(rng: np.random.Generator, pose: Floats, free: Floats) -> Iterator[Move]:
    """Curls work the elbow alone, turns the forearm, and reaches the whole arm."""
    now = rng.uniform(0.2, 0.5)
    while True:
        kind = rng.choice(("curl", "reach", "turn"), p=(0.45, 0.4, 0.15))
        for _ in range(rng.integers(2, 5)):
            change = rng.uniform(_LOW, _HIGH) - pose
            leader = TWIST if kind == "turn" else ELBOW
            far = max(_LOW[leader] - pose[leader], _HIGH[leader] - pose[leader], key=abs)
            change[leader] = far * rng.uniform(0.45, 0.7 if kind == "reach" else 1.0)
            if kind != "reach":
                change[_TRUNK + _SHOULDER] *= 0.12
                change[TWIST if kind == "curl" else ELBOW] *= 0.4
            change *= free
            seconds = (0.45 + 0.3 * np.abs(change).max()) * rng.uniform(0.85, 1.3)
            yield Move(now, seconds, change)
            pose = pose + change
            now += seconds + rng.uniform(0.1, 0.45)
        now += rng.uniform(0.1, 0.5)


def minimum_jerk(t: Floats, move: Move) -> Floats:
    """(3, n): the share of the move that is done, and its first two derivatives (Flash and Hogan, 1985)."""
    u = np.clip((t - move.start_s) / move.seconds, 0, 1)
    done = u**3 * (10 - 15 * u + 6 * u**2)
    speed = 30 * (u * (1 - u)) ** 2 / move.seconds
    return np.array([done, speed, 60 * u * (1 - u) * (1 - 2 * u) / move.seconds**2])


class _Oscillation:
    """A few sines per joint, at random frequencies in a band."""

    def __init__(self, rng: np.random.Generator, low_hz: float, high_hz: float, rms_rad: Floats) -> None:
        self._rad_s = 2 * np.pi * rng.uniform(low_hz, high_hz, (JOINTS, _SINES, 1))
        self._phase = rng.uniform(0, 2 * np.pi, (JOINTS, _SINES, 1))
        self._peak = rms_rad[:, None, None] * np.sqrt(2 / _SINES)

    def at(self, t: Floats) -> Floats:
        phase = self._rad_s * t + self._phase
        sin, cos = self._peak * np.sin(phase), self._peak * np.cos(phase)
        return np.stack((sin.sum(1), (self._rad_s * cos).sum(1), -(self._rad_s**2 * sin).sum(1)), axis=1)


class Movement:
    """An endless seeded movement. Results are (JOINTS, 3, n): angle, speed and acceleration."""

    def __init__(self, rng: np.random.Generator, tremor_rad: float, fixed_elbow: bool) -> None:
        free = np.ones(JOINTS)
        free[_TRUNK + _SHOULDER] = not fixed_elbow
        sway = free * np.isin(np.arange(JOINTS), _TRUNK) * _SWAY_RAD
        self._sway = _Oscillation(rng, 0.1, 0.5, sway)
        self._tremor = _Oscillation(rng, 8.5, 11.5, free * _TREMOR_SHARE * tremor_rad)
        self._pose = rng.uniform(_LOW, _HIGH)  # before the first of `_planned`
        self._moves = _moves(rng, self._pose, free)
        self._planned = deque([next(self._moves)])

    def intended(self, t: Floats) -> Floats:
        """The voluntary part, at ascending times."""
        while len(t) and self._planned[-1].start_s < t[-1]:
            self._planned.append(next(self._moves))
        joints = np.zeros((JOINTS, 3, len(t)))
        joints[:, 0] = self._pose[:, None]
        for move in self._planned:
            first, last = np.searchsorted(t, (move.start_s, move.start_s + move.seconds))
            joints[:, :, first:last] += move.change[:, None, None] * minimum_jerk(t[first:last], move)
            joints[:, 0, last:] += move.change[:, None]
        return joints

    def actual(self, t: Floats) -> Floats:
        return self.intended(t) + self._sway.at(t) + self._tremor.at(t)

    def forget_before(self, time_s: float) -> None:
        """Bounds the memory. Earlier times may not be asked for again."""
        while len(self._planned) > 1 and self._planned[1].start_s < time_s:
            self._pose = self._pose + self._planned.popleft().change
