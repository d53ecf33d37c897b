"""A camera as a witness: did the wrist that it saw make the motion that an IMU recorded, and when?

The limits were set on subjects 1 to 4 of UTD-MHAD. `benchmarks/browser/witness.py` measures them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from s2s_host._audit.witness.alignment import Alignment, Piece, align
from s2s_host._audit.witness.tracks import seen_by, turning_rad_s
from s2s_host._core.clock import period_s, steady_clock
from s2s_host._core.recording import Recording, Span, merged
from s2s_host._core.signals import Floats, Keypoints, Signals
from s2s_host._core.words import duration
from s2s_host._laws.keypoints import SIDES

Outcome = Literal["confirmed", "refuted", "undecided"]

LEAST_MOVING_S = 10.0
CONFIRMING_MISFIT = 0.055
REFUTING_MISFIT = 0.07
UNRELATED_MISFIT = 0.25  # a few seconds that are this far apart are two different motions
MOST_UNRELATED_SHARE = 0.15
MAX_SECONDS = 86_400
_LEAST_IMU_HZ = 20.0
_OTHER_SIDE_RATIO = 1.3  # arms that fit within this of each other moved alike


@dataclass(frozen=True)
class Trial:
    camera: Recording
    worn: Recording


@dataclass(frozen=True)
class Testimony:
    outcome: Outcome
    reason: str
    side: str | None  # None unless it is confirmed, and one arm fits clearly better
    misfit: float | None
    moving_s: float
    alignments: list[Alignment | None]  # of each trial

    def to_dict(self, trials: Sequence[Trial]) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "reason": self.reason,
            "side": self.side,
            "misfit": self.misfit,
            "moving_s": self.moving_s,
            "trials": [self._trial_json(*pair) for pair in zip(trials, self.alignments, strict=True)],
        }

    def _trial_json(self, trial: Trial, alignment: Alignment | None) -> dict[str, Any]:
        pieces = alignment.pieces if alignment else []
        # The best offset of two different motions means nothing.
        lined_up = alignment if self.outcome != "refuted" and len(_unrelated(pieces)) < len(pieces) else None
        return {
            "keypoints": trial.camera.name,
            "recording": trial.worn.name,
            "verified": trial.worn.verified,
            "misfit": misfit_of(pieces),
            "offset_s": lined_up and round(lined_up.offset_s, 2),
            "offset_is_unique": lined_up and lined_up.is_unique,
            "compared": _spans_json(pieces),
            "unrelated": _spans_json(_unrelated(pieces)),
        }


def testify(trials: Sequence[Trial], side: str | None = None) -> Testimony:
    """Each trial has its own offset, and all are of one arm. Raises ValueError for an unusable one."""
    return testimony_of([alignments_of(trial, side) for trial in _distinct(trials)])


def alignments_of(trial: Trial, side: str | None = None) -> dict[str, Alignment | None]:
    """By side."""
    camera, imu = _camera_of(trial.camera), _imu_of(trial.worn)
    views = {one: seen_by(camera, one) for one in ([side] if side else SIDES)}
    if not any(views.values()):
        raise ValueError(
            f"{trial.camera.name} never shows the elbow and wrist of the {' or '.join(views)} arm"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        turning = turning_rad_s(imu)
        return {
            one: align(seen, imu, turning, camera.is_timed) if seen else None for one, seen in views.items()
        }


def testimony_of(trials: Sequence[dict[str, Alignment | None]]) -> Testimony:
    by_side = [_of_one_side(side, [trial[side] for trial in trials]) for side in trials[0]]
    # An arm that hung still, or was out of view, says nothing against the one that moved.
    best, *others = sorted(
        by_side, key=lambda one: (one.outcome != "confirmed", one.misfit is None, one.misfit or 0)
    )
    is_clear = all((one.misfit or 1) > _OTHER_SIDE_RATIO * (best.misfit or 1) for one in others)
    return best if best.outcome == "confirmed" and is_clear else replace(best, side=None)


def misfit_of(pieces: Sequence[Piece]) -> float | None:
    """The geometric mean, so that one moment of bad tracking does not outweigh the rest."""
    if not pieces:
        return None
    logs, seconds = np.log([one.misfit for one in pieces]), [one.seconds for one in pieces]
    return round(float(np.exp(np.average(logs, weights=seconds))), 4)


def _of_one_side(side: str, alignments: list[Alignment | None]) -> Testimony:
    pieces = [piece for one in alignments if one for piece in one.pieces]
    moving_s, misfit = _seconds(pieces), misfit_of(pieces)
    return Testimony(
        *_decided(misfit, moving_s, _seconds(_unrelated(pieces))), side, misfit, moving_s, alignments
    )


def _decided(misfit: float | None, moving_s: float, unrelated_s: float) -> tuple[Outcome, str]:
    more = "Record more, with large and varied movements, or give several pairs of files"
    if misfit is None:
        return "undecided", f"the two share no seconds in which the arm is in view and moves. {more}"
    measured = f"the misfit is {misfit:.3f} over {duration(moving_s)} of movement"
    if misfit >= (REFUTING_MISFIT if moving_s >= LEAST_MOVING_S else UNRELATED_MISFIT):
        return "refuted", f"{measured}, at the best offset, and {CONFIRMING_MISFIT} or less would confirm it"
    if moving_s < LEAST_MOVING_S:
        return "undecided", f"{measured}, and {LEAST_MOVING_S:g} s are needed. {more}"
    if misfit > CONFIRMING_MISFIT:
        return "undecided", f"{measured}, which is just over the limit of {CONFIRMING_MISFIT}. {more}"
    if unrelated_s > MOST_UNRELATED_SHARE * moving_s:
        return "undecided", f"{measured}, but {duration(unrelated_s)} of it do not match at all"
    return "confirmed", f"{measured}, and the limit is {CONFIRMING_MISFIT}"


def _distinct(trials: Sequence[Trial]) -> Sequence[Trial]:
    """Evidence must not be counted twice."""
    names: dict[bytes, str] = {}
    for trial in trials:
        content = b"".join(places.tobytes() for places in _camera_of(trial.camera).places.values())
        if content in names:
            raise ValueError(f"{trial.camera.name} holds the same frames as {names[content]}: give them once")
        names[content] = trial.camera.name
    return trials


def _camera_of(recording: Recording) -> Keypoints:
    camera = recording.signals.keypoints
    assert camera
    if camera.why_flat:
        raise ValueError(f"{recording.name}: {camera.why_flat}, and a witness needs x, y and z in metres")
    return replace(camera, t=_checked_clock(recording))


def _imu_of(recording: Recording) -> Signals:
    signals = recording.signals
    if signals.gyro is None or len(signals.t) < 2:
        raise ValueError(f"{recording.name} has no gyro's samples, and a witness needs them")
    t = _checked_clock(recording)
    if not 0 < period_s(t) <= 1.01 / _LEAST_IMU_HZ:
        raise ValueError(
            f"{recording.name} has under {_LEAST_IMU_HZ:g} samples a second, too few for a witness"
        )
    return Signals(t, signals.accel, signals.gyro)


def _checked_clock(recording: Recording) -> Floats:
    t = steady_clock(recording.signals.clock)
    if (seconds := float(t[-1] - t[0])) > MAX_SECONDS:
        raise ValueError(f"{recording.name} spans {duration(seconds)}, and a witness takes a day at most")
    return t


def _unrelated(pieces: Iterable[Piece]) -> list[Piece]:
    return [one for one in pieces if one.misfit >= UNRELATED_MISFIT]


def _seconds(pieces: Iterable[Piece]) -> float:
    return round(sum(one.seconds for one in pieces), 2)


def _spans_json(pieces: Iterable[Piece]) -> list[dict[str, float]]:
    spans: list[Span] = merged((one.span for one in pieces), 0.1)
    return [{"start_s": round(start_s, 2), "stop_s": round(stop_s, 2)} for start_s, stop_s in spans]
