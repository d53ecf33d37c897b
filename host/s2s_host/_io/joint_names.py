"""Which joint of a body, and which of its values, the name of a column or a cell stands for."""

import re
from typing import NamedTuple

from s2s_host._io.column_names import words_of

VALUES = ("x", "y", "z", "visibility", "confidence")
MEDIAPIPE_COUNT = 33
# The places of our joints among MediaPipe Pose's landmarks.
MEDIAPIPE = {0: "nose"} | {
    first + place: f"{side}_{part}"
    for part, first in {"shoulder": 11, "elbow": 13, "wrist": 15, "hip": 23, "knee": 25, "ankle": 27}.items()
    for place, side in enumerate(("left", "right"))
}

_PART = "shoulder|elbow|wrist|hip|knee|ankle"
_JOINT = re.compile(
    rf"\b(?:(left|right|l|r) ?({_PART})|({_PART}) ?(left|right|l|r)|nose)(?= ?[xyz]?\b)",
)
_VALUE_WORDS = {
    "visibility": r"visibility|vis|v|(tracking )?state|tracked",  # Kinect's state is 0 if it is lost
    "confidence": r"confidence|conf|c|score|likelihood|prob(ability)?",
    **{axis: axis for axis in "xyz"},
}
_UNITS = {"m": "m", "cm": "cm", "mm": "mm", "px": "px", "pixel": "px", "pixels": "px"}
_FILLER = {
    "pos",
    "position",
    "coord",
    "joint",
    "type",
    "pose",
    "landmark",
    "landmarks",
    "lm",
    "keypoint",
    "kp",
}
# A column with one of these words holds something other than a place.
_NO_PLACE = re.compile(
    r"\b(acc|gyr|mag|vel|speed|ang|rot|ori|quat|euler|force|moment|emg|imu|[ag]\b|s ?2?\b)"
)


class JointColumn(NamedTuple):
    joint: str  # as the laws name it, or its number, or empty if the name has neither
    value: str  # one of VALUES
    unit: str | None
    body: str  # the words that are left, which tell one set of joints from another


def _words(name: str) -> str:
    """With CamelCase and numbers split off, as in "ShoulderLeftX" and "x11"."""
    return words_of(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)|(?<=\d)(?=[xyzXYZ])", " ", name[:200]))


def _take_joint(words: str) -> tuple[str, str]:
    if not (found := _JOINT.search(words)):
        return "", words
    side, part = found[1] or found[4], found[2] or found[3]
    joint = f"{'left' if side[0] == 'l' else 'right'}_{part}" if part else "nose"
    return joint, f"{words[: found.start()]} {words[found.end() :]}"


def joint_in(cell: str) -> str | None:
    """For a table that has a row for each joint."""
    return _take_joint(_words(cell))[0] or None


def joint_column(name: str) -> JointColumn | None:
    joint, words = _take_joint(_words(name))
    for value, pattern in _VALUE_WORDS.items():
        words, count = re.subn(rf"\b({pattern})\b", " ", words, count=1)
        if count and not _NO_PLACE.search(words):
            rest = [word for word in words.split() if word not in _FILLER]
            unit = next((_UNITS[word] for word in rest if word in _UNITS), None)
            joint = joint or next((word for word in reversed(rest) if word.isdecimal()), "")
            body = " ".join(word for word in rest if word not in _UNITS and word != joint)
            return JointColumn(joint, value, unit, body)
    return None
