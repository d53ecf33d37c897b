"""Turns dates and times of day, as people's tools write them, into seconds."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import islice

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._io.table import MISSING, Table

DAY_S = 86400
_SLOT_S = 2**17  # more than a day: each distinct date has a slot until the order of day and month is known
_STAMP = re.compile(
    r"(?:(?P<date>.{1,40}?)[ T_,]+)??(?P<hour>\d{1,2}):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d))?(?:[.,:](?P<fraction>\d{1,12}))?"
    r"\s?(?:(?P<half>[AP])\.?M\.?)?\s?(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?)?",
    re.IGNORECASE,
)
_OFFSET = re.compile(r"([-+])(\d\d?):?(\d\d)?$")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_EPOCH = date(1970, 1, 1)


def holds_dates(table: Table, index: int) -> bool:
    return any(map(_STAMP.fullmatch, islice(table.first_cells(index), 5)))


def holds_times_of_day(table: Table, index: int) -> bool:
    stamp = _STAMP.fullmatch(next(table.first_cells(index), ""))
    return bool(stamp and not stamp["date"])


def is_date(text: str) -> bool:
    return ":" not in text and any(day_number(text, day_first) is not None for day_first in (True, False))


def day_number(text: str, day_first: bool) -> int | None:
    """Days since 1970, or None if the text is no date when read in this order."""
    if compact := re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        text = "-".join(compact.groups())
    parts = re.findall(r"\d+", text, re.ASCII)
    named = [number for number, name in enumerate(_MONTHS, 1) if name in text.lower()]
    if len(named) == 1 and len(parts) == 2:
        day, year = parts[::-1] if len(parts[0]) == 4 else parts
        month = str(named[0])
    elif len(parts) != 3 or max(map(len, parts)) > 4:
        return None
    elif len(parts[0]) == 4:
        year, month, day = parts
    else:
        day, month, year = parts if day_first else (parts[1], parts[0], parts[2])
    try:
        return (date(int(year) + (2000 if len(year) <= 2 else 0), int(month), int(day)) - _EPOCH).days
    except (ValueError, OverflowError):
        return None


@dataclass
class Dates:
    """Reads a column in two steps, since only all its dates together show whether the day comes first."""

    slots: dict[tuple[str, str], int] = field(default_factory=lambda: {("", ""): 0})  # by date and zone
    period_s: int = DAY_S  # after which a clock without a date starts again

    @property
    def has_zone(self) -> bool:
        return any(zone for _, zone in self.slots)

    def encode(self, cells: Floats | list[str]) -> Floats:
        """Numbers for `seconds` to finish. An empty cell is NaN, and one that is no time is infinite."""
        return np.array([*map(self._encoded, cells)], float) if isinstance(cells, list) else cells

    def encode_days(self, cells: Floats | list[str]) -> Floats:
        """For a column of dates alone, to be added to the times of day beside it."""
        texts = [cell.strip() for cell in cells] if isinstance(cells, list) else [f"{n:.0f}" for n in cells]
        return np.array([self._slot(text, "") if text else math.nan for text in texts], float)

    def _slot(self, day: str, zone: str) -> int:
        return self.slots.setdefault((day, zone), len(self.slots)) * _SLOT_S

    def _encoded(self, cell: str) -> float:
        if not (stamp := _STAMP.fullmatch(cell.strip())):
            return math.nan if cell.strip().lower() in MISSING else math.inf
        day, hour, minute, second, fraction, half, zone = stamp.groups("")
        if fraction and not second:  # a spreadsheet shows only minutes and seconds, as 59:07.3
            hour, minute, second, self.period_s = "0", hour, minute, 3600
        hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
        if hours > 24 and (day or zone):
            return math.inf
        return self._slot(day, zone) + hours * 3600 + int(minute) * 60 + float(f"{second or 0}.{fraction}")

    def seconds(self, encoded: Floats, name: str, notes: list[str]) -> Floats:
        """Since 1970, as UTC if no zone is named. Since the first midnight if the dates are in doubt."""
        if len(self.slots) == 1:
            return encoded
        slots, of_day = np.divmod(encoded, _SLOT_S)
        days = self._days([day for day, _ in self.slots][1:], name, notes)
        starts = np.array([days[0], *days]) * DAY_S - [_offset_s(zone) for _, zone in self.slots]
        return np.asarray(starts[np.minimum(slots.astype(int), len(starts) - 1)] + of_day)

    @staticmethod
    def _days(texts: Sequence[str], name: str, notes: list[str]) -> list[int]:
        readings = {}
        for order, day_first in (("day first", True), ("month first", False)):
            days = [day for text in texts if (day := day_number(text, day_first)) is not None]
            if len(days) == len(texts):
                readings[order] = days
        if not readings:
            if any(texts):
                notes.append(f"{name} has dates such as {texts[0]!r} that cannot be read: only its times are")
            return [0] * len(texts)
        order, days = min(readings.items(), key=lambda reading: max(reading[1]) - min(reading[1]))
        if all(other == days for other in readings.values()):
            return days
        outcome = f"read {order}, which spans least" if len(set(days)) > 1 else "only the time of day is used"
        notes.append(f"{texts[0]} in {name} could have the day or the month first: {outcome}")
        return [day - min(days) for day in days]


def _offset_s(zone: str) -> int:
    offset = _OFFSET.search(zone)
    return int(f"{offset[1]}1") * (int(offset[2]) * 3600 + int(offset[3] or 0) * 60) if offset else 0
