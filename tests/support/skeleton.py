"""The simulated arm as a camera would track it, by forward kinematics, beside the IMU on its forearm."""

import numpy as np
from scipy.spatial.transform import Rotation

from s2s_host._core.signals import Signals
from s2s_host._sim import body, movement

_LEGS = {"hip": (0, 0.1, 0), "knee": (0.02, 0.1, -0.42), "ankle": (0, 0.1, -0.82)}
_HANGING = {"shoulder": (0, 0.18, 0.45), "elbow": (0, 0.2, 0.15), "wrist": (0.05, 0.2, -0.1)}
_CAMERA = Rotation.from_euler("zx", (100, -80), degrees=True)


def _joints(seed, t):
    return movement.Movement(np.random.default_rng(seed), body.Arm().tremor_rad, False).actual(t)


def worn(seed, seconds, rate_hz=100, **settings):
    t, arm = np.arange(0, seconds, 1 / rate_hz), body.Arm(rate_hz, **settings)
    imu = body.ideal_imu(_joints(seed, t), arm) + body.ImuNoise(np.random.default_rng(seed), arm).draw(len(t))
    return Signals(t, imu[:, :3], imu[:, 3:])


def seen(seed, start_s, seconds, rate_hz=30, noise_m=0.005):
    """The frames' times from 0, and each joint's places. The right arm moves, and the left hangs."""
    t = np.arange(0, seconds, 1 / rate_hz)
    angles = _joints(seed, start_s + t)[:, 0]

    def turned(axis, joint, sign=1):
        return Rotation.from_rotvec(np.outer(sign * angles[joint], axis))

    trunk = turned(body.Z, movement.TRUNK_TURN) * turned(body.Y, movement.TRUNK_LEAN)
    trunk *= turned(body.X, movement.TRUNK_TILT)
    upper = trunk * turned(body.Z, movement.SHOULDER_TURN) * turned(body.X, movement.SHOULDER_SPREAD, -1)
    upper *= turned(body.Y, movement.SHOULDER_LIFT, -1)
    places = {f"left_{part}": trunk.apply(place) for part, place in _HANGING.items()}
    places["right_shoulder"] = trunk.apply(body.HIP_TO_SHOULDER_M)
    places["right_elbow"] = places["right_shoulder"] + upper.apply(body.SHOULDER_TO_ELBOW_M)
    forearm = upper * turned(body.Y, movement.ELBOW, -1)
    places["right_wrist"] = places["right_elbow"] + forearm.apply((0, 0, -0.25))
    for part, place in _LEGS.items():
        for side, sign in (("left", 1), ("right", -1)):
            places[f"{side}_{part}"] = np.tile(np.multiply(place, (1, sign, 1)), (len(t), 1))
    rng = np.random.default_rng(seed)
    return t, {
        name: _CAMERA.apply(one) + rng.normal((0, 0, 2), noise_m, one.shape) for name, one in places.items()
    }


def save_keypoints(path, t, places, name="{joint}_{axis}", axes="xyz", time="time_s"):
    names = [name.format(joint=joint, axis=axis) for joint in places for axis in axes]
    columns = [one[:, : len(axes)] for one in places.values()]
    header, columns = ([time, *names], [t, *columns]) if time else (names, columns)
    np.savetxt(path, np.column_stack(columns), "%.5f", ",", header=",".join(header), comments="")
    path.write_text(path.read_text().replace("nan", ""))
    return path
