"""Marks that say a device was out of spec for a period. None is ever removed: a lifted one is kept."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated

from s2s_host._core.marks import Mark
from s2s_host._core.schema import Then
from s2s_host._trust.ledger import Ledger, home, utc_now, utc_text

VERSION = 1


class QuarantineStore:
    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or home()) / "quarantine.json"
        self._ledger = Ledger[Mark](self.path, str(self.path), VERSION, "marks", _MARKS)

    def marks(self) -> list[Mark]:
        """Oldest first, lifted ones too."""
        return self._ledger.read()

    def add(self, identity: bytes, since: datetime | None, until: datetime | None, reason: str) -> Mark:
        """Raises ValueError for an empty period or reason."""
        start, end = (utc_text(moment) if moment else None for moment in (since, until))
        mark = Mark(0, identity.hex(), start, end, reason, utc_now())
        with self._ledger.changing() as marks:
            for other in marks:
                if replace(other, number=0, marked_at=mark.marked_at) == mark:
                    return other  # so that a script can be run twice
            marks.append(replace(mark, number=len(marks) + 1))
        return marks[-1]

    def lift(self, number: int, reason: str | None = None) -> Mark:
        """Lifting it again changes nothing."""
        with self._ledger.changing() as marks:
            if not 1 <= number <= len(marks):
                raise ValueError(f"there is no mark {number}; `s2s-host quarantine list` shows them")
            if marks[number - 1].lifted_at is None:
                marks[number - 1] = replace(marks[number - 1], lifted_at=utc_now(), lift_reason=reason)
        return marks[number - 1]


def _numbered(marks: list[Mark]) -> list[Mark]:
    if any(mark.number != number for number, mark in enumerate(marks, 1)):
        raise ValueError("it must be numbered 1, 2, 3 and so on")
    return marks


_MARKS = Annotated[list[Mark], Then(_numbered)]
