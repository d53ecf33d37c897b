"""Simulated machines that carry an IMU. Each is a sound rigid body, and none is a limb."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from s2s_host._core.signals import GRAVITY, Signals
from s2s_host._sim.body import Arm, Frame, ImuNoise, X, Y, Z

_HZ = 1200  # at which the motion is worked out


def _joint(speed, start_rad=0.0):
    return np.array([start_rad + speed.cumsum() / _HZ, speed, np.gradient(speed) * _HZ])


def _random(rng, count, rms, smooth_s):
    wave = gaussian_filter1d(rng.normal(size=count), smooth_s * _HZ, mode="wrap")
    return (wave - wave.mean()) * rms / wave.std()


def _moves(rng, t, joints, profile):
    """The speeds of joints that start and stop together, between random poses."""
    speeds, pose, now = np.zeros((joints, len(t))), np.zeros(joints), 0.2
    while now < t[-1]:
        target, seconds = rng.uniform(-1, 1, joints), rng.uniform(1, 3)
        speeds += np.outer(target - pose, profile(np.clip((t - now) / seconds, 0, 1))) / seconds
        pose, now = target, now + seconds + rng.uniform(0.1, 0.8)
    return speeds


def _trapezoid(rng):
    ramp = rng.uniform(0.08, 0.25)
    return lambda u: np.minimum(np.minimum(u, 1 - u) / ramp, 1) / (1 - ramp)


def _arm(rng, t, profile):
    base, shoulder, elbow = _moves(rng, t, 3, profile)
    frame = Frame.ground(len(t)).hinged(Z, _joint(base)).hinged(Y, _joint(shoulder / 2)).moved((0, 0, 0.3))
    return frame.hinged(Y, _joint(elbow)).moved((0.25, 0, 0))


def servo_arm(rng, t):
    """Three joints, with trapezoids of speed."""
    return _arm(rng, t, _trapezoid(rng))


def smooth_arm(rng, t):
    """The same arm, with the minimum-jerk moves that people make."""
    return _arm(rng, t, lambda u: 30 * (u * (1 - u)) ** 2)


def turntable(rng, t):
    speed = _random(rng, len(t), rng.uniform(0.7, 2), 0.3)
    return Frame.ground(len(t)).hinged(Z, _joint(speed)).moved((rng.uniform(0.05, 0.3), 0, 0))


def pendulum(rng, t):
    """A bar that swings freely, with the sensor above its centre of percussion."""
    length_m, angle, speed = rng.uniform(0.3, 1), rng.uniform(0.5, 1.3), [0.0]
    start = angle
    for _ in t[1:]:
        speed.append(speed[-1] - (GRAVITY / length_m * np.sin(angle) + 0.05 * speed[-1]) / _HZ)
        angle += speed[-1] / _HZ
    sensor = (0, 0, -length_m * rng.uniform(0.3, 0.9))
    return Frame.ground(len(t)).hinged(Y, _joint(np.array(speed), start)).moved(sensor)


def _pushed(frame, force):
    return Frame(frame.force + force, frame.spin, frame.spin_rate)


def car(rng, t):
    """It steers, brakes, and rocks on its springs."""
    count = len(t)
    speed, yaw = 6 + _random(rng, count, 2, 1.5), _random(rng, count, 0.3, 0.6)
    force = np.c_[np.gradient(speed) * _HZ, speed * yaw, _random(rng, count, 0.6, 0.03)]
    frame = _pushed(Frame.ground(count).hinged(Z, _joint(yaw)), force)
    for axis in (X, Y):
        frame = frame.hinged(axis, _joint(np.gradient(_random(rng, count, 0.006, 0.08)) * _HZ))
    return frame.moved((1, 0.3, 0.5))


def drone(rng, t):
    """On a well-damped mount. However it tilts, its thrust lies along its own z axis."""
    count = len(t)
    frame = Frame.ground(count).hinged(Z, _joint(_random(rng, count, 0.4, 0.6)))
    for axis in (X, Y):
        frame = frame.hinged(axis, _joint(np.gradient(_random(rng, count, 0.2, 0.25)) * _HZ))
    drag = [_random(rng, count, 0.25, 0.6) for _ in range(2)]
    force = np.c_[*drag, GRAVITY + _random(rng, count, 0.7, 0.2)] + rng.normal(0, 1, (count, 3))
    return Frame(force, frame.spin, frame.spin_rate).moved((0.03, 0, 0.02))


MACHINES = {build.__name__: build for build in (servo_arm, smooth_arm, turntable, pendulum, car, drone)}


def machine(name, seconds, seed, rate_hz=100):
    """With the sensor mounted at a random angle. `rate_hz` must divide 1200."""
    rng, block = np.random.default_rng(seed), _HZ // rate_hz
    count = round(seconds * rate_hz)
    frame = MACHINES[name](rng, np.arange(count * block) / _HZ)
    mounting = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    imu = np.hstack((frame.force @ mounting, frame.spin @ mounting)).reshape(count, block, 6).mean(1)
    imu += ImuNoise(rng, Arm(imu_rate_hz=rate_hz)).draw(count)
    return Signals(np.arange(count) / rate_hz, imu[:, :3], imu[:, 3:])
