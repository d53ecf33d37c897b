"""Marks that say a device was out of spec for a period. None is ever removed: a lifted one is kept."""

import math
import re
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from s2s_host._trust.ledger import Ledger, home
from s2s_host._trust.store import utc_now

VERSION = 1
_LONGEST_REASON = 500


@dataclass(frozen=True)
class Mark:
    number: int  # from 1, in the order they were made
    key_id: str  # the identity of the device's key, in hex
    since: str | None  # ISO 8601, UTC; None is since ever
    until: str | None  # not included; None is until further notice
    reason: str
    marked_at: str
    lifted_at: str | None = None
    lift_reason: str | None = None

    def bounds_s(self) -> tuple[float, float]:
        """In seconds since 1970."""
        return (
            -math.inf if self.since is None else _seconds(self.since),
            math.inf if self.until is None else _seconds(self.until),
        )

    def period(self) -> str:
        if self.since and self.until:
            return f"from {self.since} until {self.until}"
        if self.since:
            return f"from {self.since} on"
        return f"until {self.until}" if self.until else "at all times"


class QuarantineStore:
    def __init__(self, folder: Path | None = None) -> None:
        self.path = (folder or home()) / "quarantine.json"
        self._ledger = Ledger(self.path, str(self.path), VERSION, "marks", _decode, asdict)

    def marks(self) -> list[Mark]:
        """Oldest first, lifted ones too."""
        return self._ledger.read()

    def add(self, identity: bytes, since: datetime | None, until: datetime | None, reason: str) -> Mark:
        """Raises ValueError for an empty period or reason."""
        start, end = (utc_text(moment) if moment else None for moment in (since, until))
        mark = Mark(0, identity.hex(), start, end, reason, utc_now())
        _check(mark)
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
                _check(marks[number - 1])
        return marks[number - 1]


def utc_text(moment: datetime) -> str:
    """To the millisecond, which a whole second leaves out."""
    text = moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="milliseconds")
    return text.removesuffix(".000") + "Z"


def _seconds(text: str) -> float:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        raise ValueError("a stored time must name its zone")
    return moment.timestamp()


def _check(mark: Mark) -> None:
    since_s, until_s = mark.bounds_s()
    if since_s >= until_s:
        raise ValueError(f"the period {mark.period()} is empty: it must end after it starts")
    for reason in (mark.reason,) if mark.lift_reason is None else (mark.reason, mark.lift_reason):
        if not reason.strip() or len(reason) > _LONGEST_REASON:
            raise ValueError(f"a reason is 1 to {_LONGEST_REASON} characters")


def _decode(items: list[dict[str, Any]]) -> list[Mark]:
    return [_decode_mark(number, item) for number, item in enumerate(items, 1)]


def _decode_mark(number: int, item: dict[str, Any]) -> Mark:
    mark = Mark(**item)
    if mark.number != number or not re.fullmatch("[0-9a-f]{64}", mark.key_id):
        raise ValueError("a mark is out of place, or names no key")
    _seconds(mark.marked_at)
    if mark.lifted_at is not None:
        _seconds(mark.lifted_at)
    _check(mark)
    return mark
