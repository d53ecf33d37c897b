"""Checks stored and typed documents against dataclasses, with pydantic, and words its errors.

A format is a plain dataclass whose annotations state its rules. pydantic is slow to import, so it is
loaded only when a document is parsed. No message repeats a value, which may be a secret.
"""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, is_dataclass
from datetime import datetime
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from s2s_host._core.text import decode

T = TypeVar("T")
UnknownKeys = Literal["forbid", "ignore"]

_MOST_TOML_BYTES = 64 * 1024
_WORDING = {
    "missing": "is missing",
    "string_type": "must be text in quotes",
    **dict.fromkeys(("list_type", "tuple_type"), "must be a list"),
    **dict.fromkeys(("dict_type", "dataclass_type"), "must be a table"),
}


class SchemaError(ValueError):
    """A document breaks its format. The message is one line that names the field."""


class UnknownVersion(ValueError):
    """A document of a version that we cannot read. The message follows the document's name."""


class MustBe:
    """Annotates a field with pydantic's constraints (`ge`, `pattern` and so on), and the words for them.

    Nothing is coerced, so "4" is no number and true is not 1. The value is kept as it was written.
    """

    def __init__(self, wording: str, **constraints: Any) -> None:
        self._message, self._constraints = f"must be {wording}", constraints

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        strict = handler(source) | {"strict": True} | self._constraints
        worded = core_schema.custom_error_schema(strict, "must_be", custom_error_message=self._message)
        return core_schema.no_info_wrap_validator_function(_validated_original, worded)


@dataclass(frozen=True)
class Then:
    """Annotates a field with a function that gives its final value, or raises ValueError with the cause."""

    convert: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(self.convert, handler(source))


def one_of(*choices: object) -> Then:
    def chosen(value: object) -> object:
        require_one_of(value, choices)
        return value

    return Then(chosen)


def require_one_of(value: object, choices: Collection[object], name: str = "it") -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(str, choices))}")


def _zoned(text: str) -> str:
    try:
        if datetime.fromisoformat(text).tzinfo:
            return text
    except ValueError:
        pass
    raise ValueError("it must be an ISO 8601 time that names its zone")


Int = Annotated[int, MustBe("a whole number")]
Bool = Annotated[bool, MustBe("true or false")]
Hex32 = Annotated[str, MustBe("64 hex digits", pattern=re.compile(r"\A[0-9a-f]{64}\Z"))]
Timestamp = Annotated[str, Then(_zoned)]


def parse(schema: type[T], document: object, unknown_keys: UnknownKeys = "forbid", name: str = "") -> T:
    """Raises SchemaError. `name` is that of the document, if it is part of a larger one."""
    from pydantic import ValidationError

    try:
        parsed: T = _adapter(schema).validate_python(document, extra=unknown_keys)  # type: ignore[arg-type]
    except ValidationError as error:
        # An unknown key comes first, since a misspelt key is also a missing one.
        first = min(error.errors(), key=lambda one: one["type"] != "unexpected_keyword_argument")
        raise SchemaError(_worded(schema, name, first)) from None
    return parsed


def unversioned(document: object, version: int) -> dict[str, Any]:
    """The rest of a document that has this version. Check it first: another version has other rules."""
    if not isinstance(document, dict) or "version" not in document:
        raise SchemaError(f"version is missing: it must say `version = {version}`")
    rest = dict(document)
    if (found := rest.pop("version")) != version or type(found) is not int:
        raise UnknownVersion(f"has version {found!r}, and this s2s-host reads version {version}")
    return rest


def load_toml(
    path: Path, schema: type[T], version: int, title: str, prepare: Callable[[dict[str, Any]], object] = dict
) -> T:
    """A file that a person wrote. Raises ValueError, with `title` for the file and then the cause."""
    try:
        return parse(schema, prepare(unversioned(tomllib.loads(read_text(path, _MOST_TOML_BYTES)), version)))
    except OSError as error:
        raise ValueError(f"cannot read {title}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{title} is not valid TOML: {error}") from None
    except UnknownVersion as error:
        raise ValueError(f"{title} {error}") from None
    except ValueError as error:
        raise ValueError(f"{title} cannot be used: {error}") from None


def read_text(path: Path, most_bytes: int) -> str:
    with path.open("rb") as file:
        content = file.read(most_bytes + 1)
    if len(content) > most_bytes:
        raise SchemaError(f"it is too large, at over {most_bytes} bytes")
    return decode(content)


@cache
def _adapter(schema: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(schema)


def _validated_original(value: T, validate: Callable[[T], object]) -> T:
    validate(value)
    return value


def _worded(schema: Any, name: str, error: Mapping[str, Any]) -> str:
    steps = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    place = (name + "".join(steps)).lstrip(".")
    if error["type"] == "unexpected_keyword_argument":
        *path, key = error["loc"]
        known = _keys_at(schema, path)
        near = get_close_matches(key, known, 1)
        hint = f"did you mean {near[0]}?" if near else f"the keys here are {', '.join(known)}"
        return f"unknown key {place}; {hint}"
    if error["type"] == "value_error":
        cause = str(error["ctx"]["error"])
        if not place:
            return cause
        return place + cause.removeprefix("it") if cause.startswith("it ") else f"{place}: {cause}"
    wording = _WORDING.get(error["type"], error["msg"].replace("Input should", "must"))
    return f"{place or 'it'} {wording}"


def _keys_at(schema: Any, path: list[str | int]) -> list[str]:
    """The fields of the dataclass that this path leads to, through any lists, options and annotations."""
    while not is_dataclass(schema):
        is_keyed = get_origin(schema) is dict  # by names of the user's, which are no fields
        schema, path = get_args(schema)[is_keyed], path[is_keyed:]
    hints, names = get_type_hints(schema), [part for part in path if isinstance(part, str)]
    return _keys_at(hints[names[0]], [*names[1:]]) if names else list(hints)
