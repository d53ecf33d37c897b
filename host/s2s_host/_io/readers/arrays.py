"""Makes tables of arrays: of columns that are already named, or of a file's loose variables."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from s2s_host._io.column_names import MOTION, parse_column, words_of
from s2s_host._io.readers import MAX_COLUMNS, Contents, check_items
from s2s_host._io.table import Batch, Table

Named = list[tuple[str, NDArray[Any]]]

SAMPLE_ROWS = 200
BATCH_ROWS = 2**16
_FEWEST_ROWS = 10  # a shorter array is a calibration or a setting
_SPELLED_OUT = {"microvolts": "uV", "millivolts": "mV"}  # as XDF asks
_RATE = re.compile(r"\b(fs|sr|srate|sfreq|hz|(sampl(e|ing) ?)?(rate|freq(uency)?))\b")
_CLOCK = re.compile(r"\b(t|ts|time ?(stamps?)?|times|stamps?|[mun]?s|sec(onds)?)\b")


class Variable(NamedTuple):
    name: str  # with a slash after each group or structure that it lies in
    values: NDArray[Any]
    unit: str = ""


def with_unit(name: str, unit: str) -> str:
    unit = _SPELLED_OUT.get(unit.strip().lower(), unit.strip())
    return f"{name} ({unit})" if unit else name


def cells(values: NDArray[Any]) -> list[str]:
    """As a text file would hold them, so that a whole number has no decimals."""
    if values.dtype.kind in "biuf":
        return [repr(value).removesuffix(".0") for value in values.astype(float).tolist()]
    if values.dtype.kind == "S":
        return [value.decode(errors="replace") for value in values.tolist()]
    return ["" if value == "NaT" else value for value in values.astype(str).tolist()]


def batch_column(values: NDArray[Any]) -> NDArray[np.float64] | list[str]:
    return values.astype(float) if values.dtype.kind in "biuf" else cells(values)


def table_of(path: Path, name: str, columns: Named, rate_hz: float | None = None) -> Table:
    """The columns have one length. Their rate serves if none of them is a time."""
    header, arrays = [label for label, _ in columns], [values for _, values in columns]
    sample = [list(row) for row in zip(*(cells(values[:SAMPLE_ROWS]) for values in arrays), strict=True)]
    rates = [[f"{rate_hz:.12f} Hz"] * len(header)] if rate_hz else []
    return Table(
        path, header if any(header) else [], sample, partial(_batches, arrays), below=rates, name=name
    )


def _batches(
    arrays: list[NDArray[Any]], table: Table, indices: list[int], notes: list[str]
) -> Iterator[Batch]:
    for start in range(0, len(arrays[0]), BATCH_ROWS):
        stop = min(start + BATCH_ROWS, len(arrays[0]))
        yield Batch(range(start + 1, stop + 1), {n: batch_column(arrays[n][start:stop]) for n in indices})


def split(name: str, values: NDArray[Any], unit: str = "") -> Named:
    """An array of (samples, channels) as columns: `accel x` to `accel z`, or else `data 1` and on."""
    if values.ndim == 1:
        return [(with_unit(name, unit), values)]
    is_vector = values.shape[1] == 3 and parse_column(0, with_unit(f"{name} x", unit)).role in MOTION
    ends = "xyz" if is_vector else range(1, values.shape[1] + 1)
    return [(with_unit(f"{name} {end}", unit), column) for end, column in zip(ends, values.T, strict=True)]


def gather(path: Path, variables: Iterable[Variable], contents: Contents) -> Contents:
    """Arrays of one length are the columns of one table, unless their names give them different clocks."""
    by_length: dict[int, list[Variable]] = {}
    rates: dict[str, float] = {}
    for count, (name, values, unit) in enumerate(_fields(variables), 1):
        check_items(count)
        values = values.squeeze()
        if values.ndim == 0 and is_rate(name, values):
            rates[name] = float(values)
        elif reason := _why_no_samples(values):
            contents.unused[name] = reason
        else:
            if values.ndim == 2 and values.shape[0] < values.shape[1]:
                values = values.T
                contents.notes.append(
                    f"{name} is taken to hold a channel in each of its {values.shape[1]} rows"
                )
            by_length.setdefault(len(values), []).append(Variable(name, values, unit))
    groups = [group for same in by_length.values() for group in _by_clock(same)]
    shared = _shared_folder([variable.name for group in groups for variable in group])
    used = set()
    for group in groups:
        columns = [c for v in group for c in split(v.name.removeprefix(shared), v.values, v.unit)]
        source = _rate_for(group, groups, rates)
        contents.tables.append(table_of(path, "", columns, rates[source] if source else None))
        used.add(source)
    contents.unused |= {
        name: "it is not clear which array has this rate" for name in rates if name not in used
    }
    return contents


def _fields(variables: Iterable[Variable]) -> Iterator[Variable]:
    for name, values, unit in variables:
        if fields := values.dtype.names:
            yield from _fields(Variable(f"{name}/{one}".lstrip("/"), values[one], unit) for one in fields)
        else:
            yield Variable(name, values, unit)


def is_rate(name: str, value: NDArray[Any]) -> bool:
    last = words_of(name.rpartition("/")[2])
    return bool(value.dtype.kind in "iuf" and _RATE.search(last) and 1 <= value < 1e7) and not re.search(
        r"\b(cut|filter|notch|low|high|band|line|mains|power|heart|frame|video)", last
    )


def _why_no_samples(values: NDArray[Any]) -> str | None:
    if values.dtype.kind not in "biufUSM":
        return "it holds neither real numbers nor text"
    if values.ndim > 2:
        return f"it has {values.ndim} dimensions, and samples by channels have two"
    if not values.size or max(values.shape, default=1) < _FEWEST_ROWS:
        return "it is too short to be samples"
    if values.ndim == 2 and min(values.shape) > MAX_COLUMNS:
        return f"it has more than the limit of {MAX_COLUMNS} columns"
    return None


def _shared_folder(names: list[str]) -> str:
    """A group that holds everything tells no column from another, unless it names the sensor."""
    folder = names[0].partition("/")[0] + "/" if names else ""
    if not names or not all(name.startswith(folder) for name in names):
        return ""
    if parse_column(0, f"{folder} x").role in (*MOTION, "emg"):
        return ""
    return folder + _shared_folder([name.removeprefix(folder) for name in names])


def _subject(name: str, filler: re.Pattern[str]) -> set[str]:
    """What a clock or a rate belongs to: `emg_time` and `emg/fs` both give `emg`."""
    return set(filler.sub(" ", words_of(name)).split())


def _closest(name: str, subjects: dict[str, set[str]]) -> str | None:
    words = set(words_of(name).split())
    fits = [key for key, subject in subjects.items() if subject <= words]
    return max(fits, key=lambda key: len(subjects[key]), default=None)


def _by_clock(variables: list[Variable]) -> list[list[Variable]]:
    clocks = {
        name: _subject(name, _CLOCK)
        for name, values, _ in variables
        if values.ndim == 1 and parse_column(0, name.rpartition("/")[2]).role == "time"
    }
    if len(clocks) < 2:
        return [variables]
    owners = {v.name: _closest(v.name, clocks) for v in variables if v.name not in clocks}
    claimed = {clock for clock in owners.values() if clock and clocks[clock]}
    groups: dict[str | None, list[Variable]] = {}
    for variable in sorted(variables, key=lambda variable: variable.name not in clocks):
        owner = owners.get(variable.name, variable.name)
        groups.setdefault(owner if owner in claimed else None, []).append(variable)
    return list(groups.values())


def _rate_for(group: list[Variable], groups: list[list[Variable]], rates: dict[str, float]) -> str | None:
    """The variable that states this table's rate. One that could be another table's too is no answer."""
    subjects = {name: _subject(name, _RATE) for name in rates}
    sensors = [one for one in groups if _sensors(one)] or groups

    def candidates(one: list[Variable]) -> set[str]:
        # `imu_rate` serves the accelerometer and the gyro.
        names = [f"{v.name} {'' if 'emg' in v.name.lower() else 'imu'}" for v in _sensors(one) or one]
        return {found for name in names if (found := _closest(name, subjects))}

    found = candidates(group) if rates else set()
    rivals = (one for one in sensors if len(one[0].values) != len(group[0].values))
    if len({rates[name] for name in found}) != 1 or any(found & candidates(one) for one in rivals):
        return None
    return min(found)


def _sensors(group: list[Variable]) -> list[Variable]:
    return [v for v in group if parse_column(0, f"{v.name} x").role in (*MOTION, "emg")]
