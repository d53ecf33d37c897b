"""A forearm's motion as a camera saw it and as an IMU felt it, smoothed alike and on one grid of times."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from s2s_host._core.signals import Floats, Keypoints, Signals

STEP_S = 0.02
_SMOOTHING_S = 0.06  # the Gaussian's deviation. It halves 3 Hz, above which a tracker gives mostly noise
_LONGEST_FRAME_GAP_S = 0.25
_LONGEST_SAMPLE_GAP_S = 0.1


@dataclass(frozen=True)
class Seen:
    """In the camera's axes."""

    t: Floats  # (n,) seconds from the first frame
    direction: Floats  # (n, 3) the unit vector from the elbow to the wrist
    velocity: Floats  # (n, 3) of the wrist, in m/s
    is_known: NDArray[np.bool_]  # (n,)

    def __getitem__(self, rows: slice) -> "Seen":
        return Seen(self.t[rows], self.direction[rows], self.velocity[rows], self.is_known[rows])

    def turning_rad_s(self) -> Floats:
        """How fast the forearm turns, whichever way the camera faces. NaN where it is not seen."""
        return np.where(self.is_known, _lengths(np.gradient(self.direction, STEP_S, axis=0)), np.nan)


@dataclass(frozen=True)
class Felt:
    """In the axes that the IMU had at the first of these times."""

    t: Floats  # (n,) seconds from the recording's first sample
    attitude: Floats  # (n, 3, 3) turns the IMU's axes into those
    velocity: Floats  # (n, 3) m/s, plus an unknown constant, and a ramp that comes from gravity


def seen_by(camera: Keypoints, side: str) -> Seen | None:
    """None if that forearm is never in view."""
    elbow, wrist = (camera.places.get(f"{side}_{joint}") for joint in ("elbow", "wrist"))
    if elbow is None or wrist is None:
        return None
    is_tracked = _lengths(wrist - elbow) > 0  # and so not NaN
    t, grid = camera.t[is_tracked] - camera.t[0], np.arange(0, camera.t[-1] - camera.t[0], STEP_S)
    if min(len(t), len(grid)) < 2:
        return None
    forearm = (wrist - elbow)[is_tracked]
    direction = _smoothed(_sampled(grid, t, forearm / _lengths(forearm)[:, None]))
    velocity = np.gradient(_smoothed(_sampled(grid, t, wrist[is_tracked])), STEP_S, axis=0)
    return Seen(grid, direction, velocity, _is_covered(grid, t, _LONGEST_FRAME_GAP_S))


def turning_rad_s(imu: Signals) -> Floats:
    """How fast the IMU turns, at each STEP_S from its first sample. NaN where it has no samples."""
    assert imu.gyro is not None
    t = imu.t[:] - imu.t[0]
    speed = np.sqrt(sum(np.square(imu.gyro[:, axis]) for axis in range(3)))
    grid, is_sound = np.arange(0, t[-1], STEP_S), np.isfinite(speed)
    if np.count_nonzero(is_sound) < 2:
        return np.full(len(grid), np.nan)
    speed = _smoothed(np.interp(grid, t[is_sound], speed[is_sound]))
    return np.where(_is_covered(grid, t[is_sound], _LONGEST_SAMPLE_GAP_S), speed, np.nan)


def felt_by(imu: Signals, start_s: float, stop_s: float) -> Felt | None:
    """Strapdown integration over a few seconds. None if they have a gap, across which it cannot go.

    R(t + dt) = R(t) exp(ω dt) and v = ∫ R a dt (Titterton and Weston, Strapdown Inertial Navigation
    Technology, chapter 11).
    """
    first_s = float(imu.t[0])
    part = imu.between(first_s + start_s, first_s + stop_s)
    rows = part.imu()
    is_sound = np.isfinite(rows).all(axis=1)
    t, rows = part.t[is_sound] - first_s, rows[is_sound]
    if len(t) < 2 or np.diff(t).max() > _LONGEST_SAMPLE_GAP_S or t[-1] - t[0] < 2 * STEP_S:
        return None
    turns = Rotation.from_rotvec((rows[1:, 3:] + rows[:-1, 3:]) / 2 * np.diff(t)[:, None]).as_matrix()
    attitude = _running_product(np.concatenate(([np.eye(3)], turns)))
    velocity = cumulative_trapezoid((attitude @ rows[:, :3, None])[..., 0], t, axis=0, initial=0)
    # Most of gravity's ramp goes first, since smoothing would bend its ends.
    velocity -= np.outer(t - t[0], velocity[-1] / (t[-1] - t[0]))
    grid = np.arange(t[0], t[-1], STEP_S)
    attitude = _smoothed(_sampled(grid, t, attitude.reshape(-1, 9))).reshape(-1, 3, 3)
    return Felt(grid, attitude, _smoothed(_sampled(grid, t, velocity)))


def _running_product(matrices: Floats) -> Floats:
    """M₀, M₀M₁, M₀M₁M₂ and so on, by doubling (Hillis and Steele, 1986)."""
    reach = 1
    while reach < len(matrices):
        matrices[reach:] = matrices[:-reach] @ matrices[reach:]
        reach *= 2
    return matrices


def _sampled(grid: Floats, t: Floats, rows: Floats) -> Floats:
    return np.column_stack([np.interp(grid, t, column) for column in rows.T])


def _smoothed(rows: Floats) -> Floats:
    smooth: Floats = gaussian_filter1d(rows, _SMOOTHING_S / STEP_S, axis=0, mode="nearest")
    return smooth


def _is_covered(grid: Floats, t: Floats, longest_gap_s: float) -> NDArray[np.bool_]:
    after = np.clip(np.searchsorted(t, grid), 1, len(t) - 1)
    covered: NDArray[np.bool_] = (t[after] - t[after - 1] <= longest_gap_s) & (t[0] <= grid) & (grid <= t[-1])
    return covered


def _lengths(rows: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(rows, axis=-1)
    return lengths
