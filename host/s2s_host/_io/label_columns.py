"""Reads the columns that describe samples: labels become annotations, and a subject becomes metadata."""

import math
import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np

from s2s_host._core.clock import steady_clock
from s2s_host._core.recording import Annotation
from s2s_host._core.signals import Floats
from s2s_host._io.column_names import metadata_key
from s2s_host._io.columns import Choice, column_named, listing, without_other_imus
from s2s_host._io.layouts import Column, Layout
from s2s_host._io.request import Overrides, flag

_BLANK = ("", "nan", "na", "n/a", "#n/a")  # "none" and "null" are the names of classes in some datasets
_DECIMAL = re.compile(r"[-+]?\d+[.,]\d*(e[-+]?\d+)?", re.IGNORECASE)
_LONGEST_PAUSE_S = 0.25  # a label does not reach across a longer gap to the next label


@dataclass
class Categories:
    """Numbers a column's distinct values, so that text can be held and cut like the samples."""

    codes: dict[str, int] = field(default_factory=dict)

    def encode(self, cells: Floats | list[str]) -> Floats:
        """NaN for an empty cell."""
        if isinstance(cells, list):
            known = {cell: self._code(cell) for cell in dict.fromkeys(cells)}
            return np.array([known[cell] for cell in cells], float)
        distinct, places = np.unique(cells, return_inverse=True)
        return np.array([self._code(f"{value:.15g}") for value in distinct.tolist()], float)[places]

    def _code(self, cell: str) -> float:
        text = unicodedata.normalize("NFC", cell.strip())
        text = re.sub(r"^'(?=\s*[-+=@])", "", text)  # an export guards formulas with an apostrophe
        if _DECIMAL.fullmatch(text):
            text = f"{float(text.replace(',', '.')):.15g}"
        return math.nan if text.lower() in _BLANK else self.codes.setdefault(text, len(self.codes))


def choose_label(
    layouts: list[Layout], overrides: Overrides, notes: list[str], accel: Choice | None = None
) -> tuple[Layout, Column] | None:
    """The column that the user names, or else the only one that is named like a label."""
    if wanted := overrides.label_column:
        for layout in layouts:
            if column := column_named(without_other_imus(layout, accel), wanted) or column_named(
                layout, wanted
            ):
                return layout, column
        if wanted.lower() == "none":
            return None
        where = "; ".join(f"{layout.table.path}: {listing(layout)}" for layout in layouts)
        raise ValueError(f"{flag('label_column')} names {wanted}, which no file has. {where}")
    for layout in layouts:
        candidates = without_other_imus(layout, accel).having("label") or layout.having("label")
        if len(candidates) == 1:
            notes.append(f"labels are taken from {candidates[0].name}, going by its name")
            return layout, candidates[0]
        if candidates:
            names = " and ".join(column.name for column in candidates)
            notes.append(f"{names} could each hold the labels: choose one with {flag('label_column')}")
            break
    return None


def label_runs(
    t: Floats, codes: Floats, categories: Categories, period_s: float, unlabelled: str = ""
) -> tuple[Annotation, ...]:
    """A span for each run of rows with one label. It lasts until the next row, and none starts before 0."""
    t, codes, names = steady_clock(t), np.nan_to_num(codes, nan=-1).astype(int), list(categories.codes)
    firsts = np.flatnonzero(np.diff(codes, prepend=-2))
    lasts = np.append(firsts[1:], len(t)) - 1
    following = np.append(t[firsts[1:]], math.inf)
    is_near = following - t[lasts] <= max(_LONGEST_PAUSE_S, 2 * period_s)
    stops = np.where(is_near, following, t[lasts] + period_s)
    return tuple(
        Annotation(max(start_s, 0.0), stop_s, names[code])
        for start_s, stop_s, code in zip(
            t[firsts].tolist(), stops.tolist(), codes[firsts].tolist(), strict=True
        )
        if code >= 0 and stop_s > 0 and names[code] != unlabelled
    )


def constant_metadata(column: Column, categories: Categories, notes: list[str]) -> dict[str, str]:
    """The column's one value under its key, or nothing if it has several."""
    key, values = metadata_key(column.name) or column.name, list(categories.codes)
    if len(values) > 1:
        notes.append(
            f"{column.name} takes {len(values)} values, so the recording has no one {key}: "
            "split the file where it changes"
        )
    return {key: values[0]} if len(values) == 1 else {}
