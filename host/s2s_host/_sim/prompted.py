"""A simulated user who follows the prompts of `preflight`: rest, then move."""

import math

import numpy as np

from s2s_host._core.signals import Emg, Floats, Signals
from s2s_host._sim import body, movement
from s2s_host._sim.muscles import Electrodes, activation_mv

_REACTION_S = 0.7
# The joints take turns, each going to the other side of its range, in radians.
_SWINGS = ((movement.ELBOW, 1.1), (movement.TWIST, 1.5), (movement.SHOULDER_TURN, 0.9))
_POSE_RAD = {
    movement.SHOULDER_SPREAD: 0.2,
    movement.SHOULDER_TURN: -0.4,
    movement.ELBOW: 0.9,
    movement.TWIST: -0.7,
}


class _PromptedMovement(movement.Movement):
    def __init__(self, rng: np.random.Generator, tremor_rad: float, start_s: float, stop_s: float) -> None:
        super().__init__(rng, tremor_rad, fixed_elbow=False)
        self._swings: list[movement.Move] = []
        while start_s < stop_s:
            round_number, turn = divmod(len(self._swings), len(_SWINGS))
            joint, size_rad = _SWINGS[turn]
            change = rng.normal(0, 0.02, movement.JOINTS)  # no joint moves quite alone
            change[joint] = size_rad * (-1) ** round_number * rng.uniform(0.9, 1.1)
            self._swings.append(movement.Move(start_s, rng.uniform(0.65, 0.95), change))
            start_s += self._swings[-1].seconds + rng.uniform(0.1, 0.45)

    def intended(self, t: Floats) -> Floats:
        joints = np.zeros((movement.JOINTS, 3, len(t)))
        for joint, angle_rad in _POSE_RAD.items():
            joints[joint, 0] = angle_rad
        for swing in self._swings:
            joints += swing.change[:, None, None] * movement.minimum_jerk(t, swing)
        return joints


def rest_then_move(prompt_s: float, seconds: float, seed: int = 0) -> Signals:
    """The prompt to move comes at `prompt_s`."""
    arm = body.Arm()
    movement_rng, imu_rng, emg_rng = np.random.default_rng(seed).spawn(3)
    wearer = _PromptedMovement(movement_rng, arm.tremor_rad, prompt_s + _REACTION_S, seconds)
    t, emg_t = (
        np.arange(math.ceil(seconds * rate_hz), dtype=np.float64) / rate_hz
        for rate_hz in (arm.imu_rate_hz, arm.emg_rate_hz)
    )
    imu = body.ideal_imu(wearer.actual(t), arm) + body.ImuNoise(imu_rng, arm).draw(len(t))
    electrodes = Electrodes(emg_rng, arm.emg_rate_hz, arm.emg_channels, arm.emg_kind)
    emg = electrodes.record(activation_mv(wearer.intended(emg_t + arm.emg_lead_s)))
    return Signals(t, imu[:, :3], imu[:, 3:], Emg(emg_t, emg, arm.emg_kind))
