"""Where the sensor sits on the limb, and whether that changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from s2s_host._audit.lever import Lever, Swings, fit_lever, swings
from s2s_host._core.recording import Finding, Recording, State, Window, is_forged
from s2s_host._core.signals import Floats

# Tells whether a sensor sat differently in two spells of motion.
#
# Another activity has another pivot, so spells are compared only if they are alike in what a change
# of mounting leaves alone: how fast the limb turns about its principal axes, and how it is held.

LEAST_WINDOWS = 6  # in each spell
_MOST_SPLITS = 16
_LEAST_SIGMAS = 5.0
_LEAST_TURN_DEG = 20.0
_LEAST_SHIFT_M = 0.04
_LEAST_ARM_M = 0.08  # a shorter one has no direction to speak of
_MOST_RATE_RATIO = 1.6
_MOST_POSTURE_DEG = 30.0
_MOST_LENGTH_RATIO = 1.35  # for a turn
# A longer lever arm may be the next joint joining in, unless one pivot explains nearly everything.
_RIGID = 0.95
_SAME_POSE_DEG = 15.0
_HINGE_SHARE = 0.9


@dataclass(frozen=True)
class Change:
    kind: Literal["turned", "rolled", "moved"]
    size: float  # metres if moved, and otherwise degrees
    sigmas: float


def degrees_apart(a: Floats, b: Floats) -> float:
    return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b)))


def _alike(a: Lever, b: Lever) -> bool:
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
    if min(a.windows, b.windows) < LEAST_WINDOWS or shorter < _LEAST_ARM_M or not _alike(a, b):
        return None
    as_long = longer <= _MOST_LENGTH_RATIO * shorter
    squares, axes = np.linalg.eigh(a.blind.T @ a.blind + b.blind.T @ b.blind)
    shared = axes[:, squares < 0.05]  # seen in both, taking blind directions within 18° as one
    first, second = (shared @ shared.T @ one.arm_m for one in (a, b))
    step = second - first
    shift_m = float(np.linalg.norm(step))
    sigmas = shift_m / max(float(np.hypot(a.error_m(step), b.error_m(step))), 1e-9)
    if shift_m >= _LEAST_SHIFT_M and sigmas >= _LEAST_SIGMAS:
        angle = degrees_apart(first, second)
        if as_long and angle >= _LEAST_TURN_DEG and shared.shape[1] > 1:
            return Change("turned", angle, sigmas)
        if min(a.explained, b.explained) >= _RIGID and degrees_apart(a.up, b.up) <= _SAME_POSE_DEG:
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
    wearing: tuple[bytes, str] | None  # the device and the segment, if one device signed it


def measure(loaded: Recording, windows: list[Window], segment: str) -> Mounting | None:
    """None where the motion shows no pivot."""
    windows = [window for window in windows if not is_forged(window)]
    if (found := swings(loaded.signals, windows)) is None:
        return None
    devices = {window.header.identity for window in windows if window.header}
    take = (loaded.name, loaded.origin_ns, (devices.pop(), segment) if len(devices) == 1 else None)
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
        if take.wearing is None:
            continue
        earlier, latest[take.wearing] = latest.get(take.wearing), take
        if earlier and (change := between(earlier.last, take.first)):
            message = f"since {earlier.name}, {_described(change)}"
            yield index, Finding("mount-changed", message, _BETWEEN_ADVICE, "ready")


# A mounting as plain data, and as a line for people.

_MOST_BLIND = 0.35  # an axis within 20° of the determined directions counts as determined


def as_json(mounting: Mounting | None) -> dict[str, Any] | None:
    if mounting is None:
        return None
    lever = mounting.first
    known = np.linalg.norm(lever.blind, axis=0) <= _MOST_BLIND

    def by_axis(values_m: Any) -> list[float | None]:
        return [round(float(value), 4) if sure else None for value, sure in zip(values_m, known, strict=True)]

    at_s = mounting.changed_at_s
    return {
        "lever_arm_m": by_axis(lever.arm_m),
        "uncertainty_m": by_axis(np.sqrt(lever.covariance.diagonal())),
        "length_m": round(lever.length_m, 4),
        "length_uncertainty_m": round(lever.error_m(lever.arm_m), 4),
        "undetermined": lever.blind.round(3).tolist(),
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
