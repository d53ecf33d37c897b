"""A protocol file: which gestures to ask for, how often, and for how long."""

import hashlib
import json
import random
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from s2s_host._core.schema import MustBe, Then, load_toml
from s2s_host._stream.labels import checked_text

VERSION = 1
MOST_GESTURES = 100
LONGEST_HOLD_S = 300
_SHORTEST_LABEL_S = 0.25

_Text = Annotated[str, Then(checked_text)]
_HoldSeconds = Annotated[
    float, MustBe(f"a number of seconds from 0.5 to {LONGEST_HOLD_S}", ge=0.5, le=LONGEST_HOLD_S)
]


@dataclass(frozen=True)
class Gesture:
    label: _Text
    instruction: _Text | None = None  # shown beside the label
    hold_s: _HoldSeconds | None = None  # in place of the protocol's


class Repetition(NamedTuple):
    gesture: Gesture
    number: int  # from 1


def _labels_as_tables(document: dict[str, Any]) -> dict[str, Any]:
    """A gesture that needs only its label may be written as text."""
    if not isinstance(gestures := document.get("gestures"), list):
        return document
    for place, one in enumerate(gestures):
        if not isinstance(one, str | dict):
            raise ValueError(f'gestures[{place}] must be a label in quotes, such as "1", or a table')
    return document | {"gestures": [{"label": one} if isinstance(one, str) else one for one in gestures]}


@dataclass(frozen=True)
class Protocol:
    gestures: tuple[Gesture, ...]
    repetitions: Annotated[int, MustBe("a whole number from 1 to 100", ge=1, le=100)]
    hold_s: _HoldSeconds
    rest_s: Annotated[float, MustBe("a number of seconds from 1 to 600", ge=1, le=600)]
    name: _Text | None = None
    # The start of each hold is not labelled, since the wearer is still getting into the gesture.
    reaction_s: Annotated[float, MustBe("a number of seconds from 0 to 10", ge=0, le=10)] = 0.5
    retries: Annotated[int, MustBe("a whole number from 0 to 10", ge=0, le=10)] = 2
    shuffle_seed: Annotated[int, MustBe("a whole number, 0 or more", ge=0)] | None = None

    def __post_init__(self) -> None:
        if not 1 <= len(self.gestures) <= MOST_GESTURES:
            raise ValueError(f"gestures must list 1 to {MOST_GESTURES} gestures")
        label, count = Counter(one.label for one in self.gestures).most_common(1)[0]
        if count > 1:
            raise ValueError(f"gestures lists {label!r} {count} times; use repetitions to repeat it")
        if min(map(self.hold_of, self.gestures)) < self.reaction_s + _SHORTEST_LABEL_S:
            raise ValueError(
                f"every hold_s must be at least {_SHORTEST_LABEL_S} s longer than reaction_s, "
                f"which is {self.reaction_s:g} s, or nothing is left to label"
            )

    def hold_of(self, gesture: Gesture) -> float:
        return gesture.hold_s or self.hold_s

    def order(self) -> list[Repetition]:
        """In rounds that each hold every gesture once, so that fatigue falls on all of them alike."""
        # `random()` is the one method that Python promises to keep the same for a seed.
        rng, order = random.Random(self.shuffle_seed), []
        for number in range(1, self.repetitions + 1):
            gestures = list(self.gestures)
            if self.shuffle_seed is not None:
                gestures.sort(key=lambda _: rng.random())
            order += [Repetition(gesture, number) for gesture in gestures]
        return order

    def metadata(self) -> dict[str, str]:
        """The digest is of what the protocol says, so a file's comments and layout do not change it."""
        digest = hashlib.sha256(json.dumps(_as_floats(asdict(self)), sort_keys=True).encode()).hexdigest()
        return ({"protocol": self.name} if self.name else {}) | {"protocol_sha256": digest}


def _as_floats(values: dict[str, Any]) -> dict[str, Any]:
    """So that 3 and 3.0 seconds are the same."""
    times = {key: float(value) for key, value in values.items() if key.endswith("_s") and value is not None}
    gestures = {"gestures": list(map(_as_floats, values["gestures"]))} if "gestures" in values else {}
    return values | times | gestures


def load_protocol(path: Path) -> Protocol:
    """Raises ValueError, with the cause in words for the user."""
    return load_toml(path, Protocol, VERSION, str(path), _labels_as_tables)
