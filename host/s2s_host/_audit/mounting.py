"""Where the sensor sits on the limb, and whether that changed.

The lever arm r, from the limb's pivot to the sensor, is the weighted least-squares solution of v = ω x r
over the windows in which the limb turns. This is the rigid-body law, with one gyro bias for the recording.

Another activity has another pivot, so two spells of motion are compared only if they are alike in what a
change of mounting leaves alone: how fast the limb turns about its principal axes, and how it is held.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from s2s_host._audit.misfit import grams, without_lever
from s2s_host._audit.stretches import spread, stretches
from s2s_host._core.recording import Finding, Recording, State, Window, is_forged
from s2s_host._core.signals import Floats, Signals

LEAST_SWINGS = 4
_MOST_WINDOWS = 96  # spread over the recording, which bounds the work
_LEAST_SWING_RAD_S = 0.4
_FLOOR_M_S = 0.02  # no window counts as if it fitted better than this
_BIAS_RIDGE = 0.3  # ridge penalty: 1 rad/s of bias costs as much as this many m/s of residual


@dataclass(frozen=True)
class Swings:
    """One row for each window. Vectors are in the sensor's axes."""

    start_s: Floats
    gram: Floats  # (n, 4, 4): mean products of the lever arm's three columns and the velocity
    weight: Floats  # high where one pivot explains the window
    spin: Floats  # (n, 3, 3): the mean of ω ωᵀ
    force: Floats  # (n, 3): the mean acceleration, which points up

    def __len__(self) -> int:
        return len(self.start_s)

    def __getitem__(self, rows: slice) -> "Swings":
        return Swings(*(getattr(self, field.name)[rows] for field in fields(self)))


def swings(signals: Signals, windows: list[Window]) -> Swings | None:
    """None where too few windows turn."""
    if signals.gyro is None:
        return None
    imu = Signals(signals.t, signals.accel, signals.gyro)
    found = [
        (window.start_s, stretch)
        for window in spread(windows, _MOST_WINDOWS)
        for stretch in stretches(imu, [window])
        # Use the gyro's spread and not its size, so that a bias does not count as turning.
        if stretch.moving and np.sqrt(stretch.points[3:].var(1).sum()) >= _LEAST_SWING_RAD_S
    ]
    if len(found) < LEAST_SWINGS:
        return None
    count = min(stretch.points.shape[1] for _, stretch in found) // 2 * 2
    points = np.array([stretch.points[:, :count].T for _, stretch in found])
    point_hz = np.array([stretch.window.point_hz for _, stretch in found])
    accel, gyro = points[..., :3], points[..., 3:]
    for _ in range(2):  # the fit is linear only near the true bias
        gyro = gyro - _bias(grams(accel, gyro, point_hz)[0])
    gram, _ = grams(accel, gyro, point_hz)
    weight = _weights(without_lever(gram)[:, 3, 3])
    kept = [0, 1, 2, 6]
    spin = gyro.transpose(0, 2, 1) @ gyro / count
    return Swings(
        np.array([start for start, _ in found]), gram[:, kept][..., kept], weight, spin, accel.mean(1)
    )


def _weights(squares: Floats) -> Floats:
    return 1 / (np.maximum(squares, 0) + _FLOOR_M_S**2)


def _bias(gram: Floats) -> Floats:
    """The one gyro bias that fits all windows best, by iteratively reweighted least squares."""
    left = without_lever(gram)
    both = np.array([0.0, 0, 0, 1])
    for _ in range(3):
        pooled = np.average(left, 0, _weights(left @ both @ both))
        both[:3] = -np.linalg.solve(pooled[:3, :3] + np.eye(3) * _BIAS_RIDGE**2, pooled[:3, 3])
    return -both[:3]


# Fits one lever arm to many windows, and says how well the motion determines it.

_MOST_BLOCKS = 12
# A direction counts when the limb turns across it this fast, and not merely as the wobble of a hinge.
_LEAST_RATE_RAD_S = 0.2
_LEAST_SHARE = 0.05
_MOST_ERROR_M = 0.05
_LEAST_EXPLAINED = 0.5  # of the velocity's variance; below it, no single pivot explains the motion
# An accelerometer's offset and scale are the same in every window, so no resampling shows them.
_FLOOR_M, _FLOOR_SHARE = 0.002, 0.01


@dataclass(frozen=True)
class Lever:
    """From the pivot to the sensor, with the motion that it was seen in. All in the sensor's axes."""

    arm_m: Floats  # has no part along `undetermined`
    covariance: Floats  # (3, 3) m²
    undetermined: Floats  # (0 to 2, 3): unit vectors along which the motion says nothing
    explained: float  # the share of the velocity's variance
    windows: int
    spin: Floats  # (3, 3): the mean of ω ωᵀ
    up: Floats  # the mean acceleration, m/s²

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm(self.arm_m))

    def error_m(self, along: Floats) -> float:
        """The standard error in this direction."""
        return float(np.sqrt(along @ self.covariance @ along / (along @ along + 1e-18)))


def fit_lever(swings: Swings) -> Lever | None:
    """None where no pivot explains the motion, or no direction is determined."""
    weighted = swings.gram * (swings.weight / swings.weight.sum())[:, None, None]
    pooled = weighted.sum(0)
    squares, axes = np.linalg.eigh(pooled[:3, :3])
    seen = axes[:, squares >= max(_LEAST_RATE_RAD_S**2, _LEAST_SHARE * squares[-1])]
    if not seen.size:
        return None
    # The jackknife leaves out runs of windows, since neighbours share an activity and so an error.
    blocks = min(len(swings), _MOST_BLOCKS)
    rests = pooled - np.add.reduceat(weighted, np.arange(blocks) * len(swings) // blocks)
    grams = np.concatenate((pooled[None], rests))
    normal = seen.T @ grams[:, :3, :3] @ seen + 1e-9 * np.eye(seen.shape[1])
    solved = np.linalg.solve(normal, seen.T @ grams[:, :3, 3:])[..., 0]
    whole, scatter = solved[0], solved[1:] - solved[1:].mean(0)
    explained = float(seen @ whole @ pooled[:3, 3] / max(pooled[3, 3], 1e-12))
    variances, turn = np.linalg.eigh(scatter.T @ scatter * (blocks - 1) / blocks)
    sure = variances <= _MOST_ERROR_M**2
    if explained < _LEAST_EXPLAINED or not sure.any():
        return None
    known = seen @ turn[:, sure]
    arm_m = known @ known.T @ seen @ whole
    floor = _FLOOR_M**2 + _FLOOR_SHARE**2 * (arm_m @ arm_m)
    covariance = known * (variances[sure] + floor) @ known.T
    undetermined = np.linalg.svd(known)[0].T[known.shape[1] :]
    return Lever(
        arm_m, covariance, undetermined, explained, len(swings), swings.spin.mean(0), swings.force.mean(0)
    )


# Tells whether a sensor sat differently in two spells of motion.

LEAST_WINDOWS = 6  # in each spell
_MOST_SPLITS = 16
_LEAST_SIGMAS = 5.0
_LEAST_TURN_DEG = 20.0
_LEAST_SHIFT_M = 0.04
_LEAST_ARM_M = 0.08  # the direction of a shorter lever arm is mostly noise
_MOST_RATE_RATIO = 1.6
_MOST_POSTURE_DEG = 30.0
_MOST_LENGTH_RATIO = 1.35  # for a turn
# A longer lever arm may be the next joint joining in, unless one pivot explains nearly everything.
_RIGID_EXPLAINED = 0.95
_SAME_POSE_DEG = 15.0
_HINGE_SHARE = 0.9


@dataclass(frozen=True)
class Change:
    kind: Literal["turned", "rolled", "moved"]
    size: float  # metres if moved, and otherwise degrees
    sigmas: float


def degrees_apart(a: Floats, b: Floats) -> float:
    return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b)))


def _similar_motion(a: Lever, b: Lever) -> bool:
    rates = np.sqrt(np.abs([np.linalg.eigvalsh(a.spin), np.linalg.eigvalsh(b.spin)]))
    rates += 0.2 * rates.max()  # the slow axes matter less
    posture = abs(degrees_apart(a.arm_m, a.up) - degrees_apart(b.arm_m, b.up))
    return bool((rates.max(0) <= _MOST_RATE_RATIO * rates.min(0)).all()) and posture <= _MOST_POSTURE_DEG


def _hinge(lever: Lever) -> Floats | None:
    squares, axes = np.linalg.eigh(lever.spin)
    return axes[:, -1] if squares[-1] >= _HINGE_SHARE * squares.sum() else None


def _hinge_turn(a: Lever, b: Lever) -> Change | None:
    """A turn around the limb leaves the lever arm as it was, but carries a hinge's axis with it."""
    first, second = _hinge(a), _hinge(b)
    if first is None or second is None:
        return None
    angle = degrees_apart(first, second * np.copysign(1, first @ second))
    # A spell's wobble bounds how far its windows' axes stray from their mean.
    wobble = sum(
        (1 - h @ one.spin @ h / np.trace(one.spin)) / one.windows for h, one in ((first, a), (second, b))
    )
    sigmas = angle / float(np.hypot(np.degrees(np.sqrt(max(wobble, 0))), 1))
    if angle < _LEAST_TURN_DEG or sigmas < _LEAST_SIGMAS / 2:
        return None
    # A roll swings the lever arm by less than the axis. More than that is a turn, such as end for end.
    swing = degrees_apart(a.arm_m, b.arm_m)
    return (
        Change("turned", swing, sigmas)
        if swing > angle + _LEAST_TURN_DEG
        else Change("rolled", angle, sigmas)
    )


def between(a: Lever, b: Lever) -> Change | None:
    """None if nothing changed, or if the motion does not allow the comparison."""
    shorter, longer = sorted((a.length_m, b.length_m))
    if min(a.windows, b.windows) < LEAST_WINDOWS or shorter < _LEAST_ARM_M or not _similar_motion(a, b):
        return None
    as_long = longer <= _MOST_LENGTH_RATIO * shorter
    squares, axes = np.linalg.eigh(a.undetermined.T @ a.undetermined + b.undetermined.T @ b.undetermined)
    shared = axes[:, squares < 0.05]  # seen in both, merging undetermined directions within 18°
    first, second = (shared @ shared.T @ one.arm_m for one in (a, b))
    step = second - first
    shift_m = float(np.linalg.norm(step))
    sigmas = shift_m / max(float(np.hypot(a.error_m(step), b.error_m(step))), 1e-9)
    if shift_m >= _LEAST_SHIFT_M and sigmas >= _LEAST_SIGMAS:
        angle = degrees_apart(first, second)
        if as_long and angle >= _LEAST_TURN_DEG and shared.shape[1] > 1:
            return Change("turned", angle, sigmas)
        if min(a.explained, b.explained) >= _RIGID_EXPLAINED and degrees_apart(a.up, b.up) <= _SAME_POSE_DEG:
            return Change("moved", shift_m, sigmas)
    return _hinge_turn(a, b) if as_long else None


def during(swings: Swings) -> tuple[int, Change] | None:
    """The clearest change, and the first window after it."""
    splits = range(LEAST_WINDOWS, len(swings) - LEAST_WINDOWS + 1)
    stride = len(splits) // _MOST_SPLITS + 1
    found = _clearest(swings, splits[::stride])
    if found is None or stride == 1:
        return found
    return _clearest(swings, range(max(found[0] - stride, splits[0]), min(found[0] + stride, splits[-1]) + 1))


def _clearest(swings: Swings, splits: range) -> tuple[int, Change] | None:
    changes = []
    for split in splits:
        before, after = fit_lever(swings[:split]), fit_lever(swings[split:])
        if before and after and (change := between(before, after)):
            changes.append((split, change))
    return max(changes, key=lambda found: found[1].sigmas, default=None)


# One take's mounting, and the findings about a change within it or since the take before.

_DURING_ADVICE = "Fasten the strap. Record it again, or treat the parts before and after as separate takes."
_BETWEEN_ADVICE = "If the takes should match, mark the sensor's place and direction on the limb."


@dataclass(frozen=True)
class Mounting:
    first: Lever
    last: Lever  # the same, unless it changed
    change: Change | None
    changed_at_s: float | None
    name: str
    origin_ns: int
    placement: tuple[bytes, str] | None  # the device and the segment, if one device signed it


def measure(recording: Recording, windows: list[Window], segment: str) -> Mounting | None:
    """None where the motion shows no pivot."""
    windows = [window for window in windows if not is_forged(window)]
    if (found := swings(recording.signals, windows)) is None:
        return None
    devices = {window.header.identity for window in windows if window.header}
    take = (recording.name, recording.origin_ns, (devices.pop(), segment) if len(devices) == 1 else None)
    if changed := during(found):
        split, change = changed
        before, after = fit_lever(found[:split]), fit_lever(found[split:])
        if before and after:
            return Mounting(before, after, change, float(found.start_s[split]), *take)
    whole = fit_lever(found)
    return Mounting(whole, whole, None, None, *take) if whole else None


def _described(change: Change) -> str:
    if change.kind == "moved":
        return f"the sensor moved by about {100 * change.size:.0f} cm relative to the pivot"
    if change.kind == "turned":
        return f"the sensor turned on the limb by about {change.size:.0f}°"
    return f"the sensor went round the limb by about {change.size:.0f}°, or the limb itself was rolled"


def within(mounting: Mounting | None) -> list[Finding]:
    if mounting is None or mounting.change is None:
        return []
    # To an IMU, a strap that goes round the forearm is the same as a change of grip.
    state: State = "ready" if mounting.change.kind == "rolled" else "review"
    message = f"near {mounting.changed_at_s:.0f} s, {_described(mounting.change)}"
    return [Finding("mount-slip", message, _DURING_ADVICE, state)]


def across(takes: Sequence[Mounting | None]) -> Iterator[tuple[int, Finding]]:
    """A note, with its index, for each take that sits differently from its device's take before."""
    latest: dict[tuple[bytes, str], Mounting] = {}
    known = [(index, take) for index, take in enumerate(takes) if take]
    for index, take in sorted(known, key=lambda item: item[1].origin_ns):
        if take.placement is None:
            continue
        earlier, latest[take.placement] = latest.get(take.placement), take
        if earlier and (change := between(earlier.last, take.first)):
            message = f"since {earlier.name}, {_described(change)}"
            yield index, Finding("mount-changed", message, _BETWEEN_ADVICE, "ready")


# A mounting as plain data, and as a line for people.

_MOST_UNDETERMINED = 0.35  # an axis within 20° of the determined directions counts as determined


def as_json(mounting: Mounting | None) -> dict[str, Any] | None:
    if mounting is None:
        return None
    lever = mounting.first
    known = np.linalg.norm(lever.undetermined, axis=0) <= _MOST_UNDETERMINED

    def by_axis(values_m: Any) -> list[float | None]:
        return [round(float(value), 4) if sure else None for value, sure in zip(values_m, known, strict=True)]

    at_s = mounting.changed_at_s
    return {
        "lever_arm_m": by_axis(lever.arm_m),
        "uncertainty_m": by_axis(np.sqrt(lever.covariance.diagonal())),
        "length_m": round(lever.length_m, 4),
        "length_uncertainty_m": round(lever.error_m(lever.arm_m), 4),
        "undetermined": lever.undetermined.round(3).tolist(),
        "changed_at_s": None if at_s is None else round(at_s, 3),
    }


def line(shown: dict[str, Any]) -> str:
    """From what `as_json` gives."""
    axes = [
        f"{axis} undetermined" if value is None else f"{axis} {100 * value:.1f} ± {100 * error:.1f}"
        for axis, value, error in zip("xyz", shown["lever_arm_m"], shown["uncertainty_m"], strict=True)
    ]
    length = f"{100 * shown['length_m']:.1f} ± {100 * shown['length_uncertainty_m']:.1f} cm"
    bound = "at least " if shown["undetermined"] else ""
    when = "" if shown["changed_at_s"] is None else ", before the change"
    return f"lever arm {bound}{length} ({', '.join(axes)}){when}"
