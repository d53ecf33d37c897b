"""Body segments and domains of movement, and the names that users give them."""

import re

SEGMENTS = ("finger", "hand", "forearm", "upper_arm", "head", "torso", "thigh", "shank", "foot")
DOMAINS = ("PRECISION", "DAILY_LIVING", "SOCIAL", "POWER", "LOCOMOTION", "SPORT")  # a board signs the place

_ALIASES = {
    "thumb": "finger",
    "palm": "hand",
    "handheld": "hand",
    "wrist": "forearm",
    "arm": "forearm",
    "lower_arm": "forearm",
    "upperarm": "upper_arm",
    "biceps": "upper_arm",
    "deltoid": "upper_arm",
    "shoulder": "upper_arm",
    "ear": "head",
    "chest": "torso",
    "sternum": "torso",
    "trunk": "torso",
    "back": "torso",
    "upper_back": "torso",
    "lower_back": "torso",
    "waist": "torso",
    "hip": "torso",
    "pelvis": "torso",
    "upper_leg": "thigh",
    "knee": "thigh",
    "ankle": "shank",
    "shin": "shank",
    "calf": "shank",
    "lower_leg": "shank",
    "shoe": "foot",
}


def _words(text: object) -> str:
    return re.sub(r"[\s-]+", "_", str(text).strip().lower())


def segment_name(text: str) -> str:
    """The segment that `text` names, such as "forearm" for "Left wrist"."""
    name = re.sub(r"^(left|right|l|r)_|_(left|right|l|r)$", "", _words(text))
    name = _ALIASES.get(name, name)
    if name not in SEGMENTS:
        raise ValueError(f"unknown segment {text!r}: use one of {', '.join(SEGMENTS)}")
    return name


def domain_name(text: str) -> str:
    name = _words(text).upper()
    if name not in DOMAINS:
        raise ValueError(f"unknown domain {text!r}: use one of {', '.join(DOMAINS)}")
    return name
