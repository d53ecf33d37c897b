"""Path patterns, such as "{label}_{session}/sub_{subject}.csv", which read fields from the end of a path.

A field stands for one or more characters of one name: `{subject:d}` for digits only, and `{}` for a part
that is not kept. All other text stands for itself, in either letter case.
"""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path
from string import Formatter
from typing import NamedTuple

_MOST_FIELDS = 24
_MOST_TRIES = 50_000
_DIGITS, _NAME, _WORD = re.compile(r"(?<!\d)\d+"), re.compile(r"[^/]+"), re.compile(r"[^/_. -]+")


class _Field(NamedTuple):
    name: str
    is_number: bool = False


_Part = str | _Field


@lru_cache(maxsize=64)
def _parts(pattern: str) -> tuple[_Part, ...]:
    text = unicodedata.normalize("NFC", pattern).strip().replace("\\", "/").removeprefix("./")
    try:
        pieces = list(Formatter().parse(text))
    except ValueError:
        raise ValueError("it has a brace without its partner; write {{ or }} for a brace itself") from None
    parts: list[_Part] = []
    for literal, name, kind, conversion in pieces:
        parts += [literal] if literal else []
        if name is None:
            continue
        if conversion or kind not in ("", "d") or not re.fullmatch(r"[\w -]*", name):
            raise ValueError("it must write each field as {name}, or as {name:d} for digits")
        parts.append(_Field(name.strip(), kind == "d"))
    if not parts or sum(isinstance(part, _Field) for part in parts) > _MOST_FIELDS:
        raise ValueError(f"it must not be empty, nor have more than {_MOST_FIELDS} fields")
    return tuple(parts)


def checked(pattern: str) -> str:
    """Raises ValueError, with a cause that starts with "it"."""
    _parts(pattern)
    return pattern


def field_names(pattern: str | None) -> list[str]:
    parts = _parts(pattern) if pattern else ()
    return list(dict.fromkeys(part.name for part in parts if isinstance(part, _Field) and part.name))


def filled(pattern: str, fields: Mapping[str, str]) -> str:
    return "".join(part if isinstance(part, str) else fields.get(part.name, "") for part in _parts(pattern))


def match(pattern: str, path: Path) -> dict[str, str] | None:
    """The fields, or None if the path does not end so. Raises ValueError if it can be read in two ways."""
    parts = _parts(pattern)
    depth = 1 + sum(part.count("/") for part in parts if isinstance(part, str))
    whole = unicodedata.normalize("NFC", Path(os.path.abspath(path)).as_posix())
    end = "/".join(whole.split("/")[-depth:])
    # The pattern may begin inside a name, and need not say that the file is compressed.
    for text in dict.fromkeys((end, end.removesuffix(".gz"))):
        for tried in (parts, (_Field(""), *parts)):
            ways = _two_ways(tried, text, _NAME)
            # Labels such as "walking_up" often have several words, and other fields seldom do.
            if len(ways) > 1 and len(by_words := _two_ways(tried, text, _WORD)) == 1:
                ways = by_words
            if len(ways) > 1:
                first, second = (", ".join(f"{k} {v!r}" for k, v in way.items()) for way in ways)
                raise ValueError(
                    f"the pattern {pattern} fits {end} in two ways: {first}; or {second}. "
                    "Spell out more of the name, or write a field of digits as {name:d}"
                )
            if ways:
                return ways[0]
    return None


def _two_ways(parts: tuple[_Part, ...], text: str, extent: re.Pattern[str]) -> list[dict[str, str]]:
    """Up to two different readings. `extent` is the most that a field other than the label may take."""
    tries = 0

    def ways(place: int, at: int, fields: dict[str, str]) -> Iterator[dict[str, str]]:
        nonlocal tries
        if (tries := tries + 1) > _MOST_TRIES:
            raise ValueError(f"the pattern could divide {text} in too many ways: spell out more of the name")
        if place == len(parts):
            yield from [fields] if at == len(text) else []
        elif isinstance(part := parts[place], str):
            if text[at : at + len(part)].lower() == part.lower():
                yield from ways(place + 1, at + len(part), fields)
        else:
            longest = _DIGITS if part.is_number else _NAME if part.name in ("label", "") else extent
            if found := longest.match(text, at):
                for stop in range(found.end() if part.is_number else at + 1, found.end() + 1):
                    value = text[at:stop]
                    if fields.get(part.name, value) == value:
                        yield from ways(place + 1, stop, fields | {part.name: value} if part.name else fields)

    every = ways(0, 0, {})
    first = list(islice(every, 1))
    return first + list(islice((way for way in every if way != first[0]), 1))


def canonical(value: object) -> str:
    """The form in which fields and codes are compared, so that 01, 1 and 1.0 are the same."""
    text = str(value).strip()
    number = re.fullmatch(r"(-?)0*(\d+)(\.0*)?", text)
    return number[1] + number[2] if number else text
