"""Works out a path pattern from the names of a dataset's files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from s2s_host._io.description import UNKNOWN
from s2s_host._io.layouts import segment_in

# The word before a number, as in "user03" or "R_1", tells what the number counts.
_WORDS = {
    "subject": ("subject", "subj", "sub", "user", "participant", "person", "volunteer", "s", "u", "p"),
    "session": ("session", "sess", "ses", "experiment", "exp", "day", "visit"),
    "rep": ("repetition", "rep", "trial", "take", "r", "t"),
    "label": ("label", "class", "activity", "action", "act", "gesture", "task", "c", "a"),
}
_SPLITS = {"train", "test", "val", "valid", "validation"}
_SEPARATORS = re.compile(r"([-_. ]+)")
_NUMBERED = re.compile(r"(\D*)(\d+)(\D*)")


@dataclass
class Field:
    name: str  # UNKNOWN if nothing tells, and empty if it only tells the files apart
    values: list[str]  # one for each file
    is_number: bool = False
    word: str = ""  # that it was named after


@dataclass
class Inferred:
    parts: list[str | Field] = field(default_factory=list)

    @property
    def fields(self) -> list[Field]:
        return [part for part in self.parts if isinstance(part, Field)]

    def text(self, unknown: str = UNKNOWN) -> str:
        return "".join(
            escaped(part)
            if isinstance(part, str)
            else "{" + (unknown if part.name == UNKNOWN else part.name) + ":d" * part.is_number + "}"
            for part in self.parts
        )


def escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def infer_pattern(names: Sequence[str], has_labels: bool) -> Inferred:
    """`names` are paths of the same depth. `has_labels` says that the labels come from elsewhere."""
    inferred = Inferred()
    for level in zip(*(name.split("/") for name in names), strict=True):
        inferred.parts += ["/"] if inferred.parts else []
        before = ""
        for column in _aligned(level):
            inferred.parts += _parts(column, before)
            if not _SEPARATORS.fullmatch(column[0]):
                before = column[0] if len(set(column)) == 1 else ""
    _settle_names(inferred.fields, has_labels)
    return inferred


def _aligned(names: Sequence[str]) -> list[list[str]]:
    """Columns of words and of separators. Where the names differ in form, the middle is one column."""
    rows = [_SEPARATORS.split(name) for name in names]
    if len({tuple(row[1::2]) for row in rows}) == 1:
        return [list(column) for column in zip(*rows, strict=True) if any(column)]
    forms = [[re.sub(r"\d+", "0", word) for word in row] for row in rows]
    shortest = min(map(len, rows))
    head = min(_shared(forms), shortest - 1) // 2 * 2
    tail = min(_shared([form[::-1] for form in forms]), shortest - 1 - head) // 2 * 2
    rows = [[*row[:head], "".join(row[head : len(row) - tail]), *row[len(row) - tail :]] for row in rows]
    return [list(column) for column in zip(*rows, strict=True) if any(column)]


def _shared(rows: list[list[str]]) -> int:
    """How many items all the rows start with."""
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))))


def _parts(column: list[str], before: str) -> list[str | Field]:
    is_constant = len(set(column)) == 1
    numbered = [found for value in column if (found := _NUMBERED.fullmatch(value))]
    if len(numbered) == len(column) and len({(found[1], found[3]) for found in numbered}) == 1:
        prefix, suffix = numbered[0][1], numbered[0][3]
        word = (prefix or before).strip("-_. ")
        name = _name_after(word)
        if name != UNKNOWN or not is_constant:
            return [prefix, Field(name, [found[2] for found in numbered], True, word), suffix]
    if is_constant:
        return [column[0]]
    if all(map(segment_in, set(column))):
        return [Field("segment", column)]
    if {value.lower() for value in column} <= _SPLITS:
        return [Field("split", column)]
    return [Field(_name_after(before) if len(before) > 1 else UNKNOWN, column, word=before)]


def _name_after(word: str) -> str:
    return next((name for name, words in _WORDS.items() if word.lower() in words), UNKNOWN)


def _settle_names(fields: list[Field], has_labels: bool) -> None:
    """An unnamed field is worth a question only if it groups files, and the subject or label is lacking."""
    first: dict[str, Field] = {}
    for one in fields:
        if has_labels and one.name == "label":
            one.name = "activity"
        # Two fields may share a name only if they always agree. Otherwise neither is known to deserve it.
        if one.name != UNKNOWN and first.setdefault(one.name, one).values != one.values:
            first[one.name].name = one.name = UNKNOWN
    names = {one.name for one in fields}
    is_complete = "subject" in names and (has_labels or "label" in names)
    for number, one in enumerate(fields, 1):
        if one.name == UNKNOWN and len(set(one.values)) in (1, len(one.values)):
            one.name = ""
        elif one.name == UNKNOWN and is_complete:
            one.name = f"part{number}"
