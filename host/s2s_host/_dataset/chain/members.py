"""Which recordings claim to be of one body at one time."""

import re
from collections.abc import Hashable, Sequence

from s2s_host._dataset.reading.names import segment_in, words_of
from s2s_host._dataset.reading.request import Source
from s2s_host._dataset.reading.signed import shared_take

_NAMED = re.compile(r"(.+)\.([^.]+)\.imu\.csv", re.IGNORECASE)
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}


def bodies(sources: Sequence[Source]) -> list[list[int]]:
    """The places in `sources` of each body's sensors. A lone sensor is a body of one."""
    found: dict[Hashable, list[int]] = {}
    for place, source in enumerate(sources):
        found.setdefault(_body(source) or place, []).append(place)
    return list(found.values())


def label(source: Source) -> str:
    """What tells it from the body's other sensors."""
    named = _NAMED.fullmatch(source.paths[0].name)
    return source.sensor or (named[2] if named else source.paths[0].stem)


def side(label: str) -> str | None:
    return next((_SIDES[word] for word in words_of(label).split() if word in _SIDES), None)


def _body(source: Source) -> Hashable | None:
    path = source.paths[0]
    if source.problem:
        return None
    if source.sensor:
        return path if segment_in(str(source.sensor)) else None
    if (named := _NAMED.fullmatch(path.name)) and segment_in(named[2]):
        return path.parent.resolve(), named[1].lower()
    return shared_take(path)
