"""What a file holds, judged from its first lines. Its name counts only where they leave that open."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from s2s_host._io.formats import READERS, read_table
from s2s_host._io.keypoint_columns import keypoint_columns
from s2s_host._io.layouts import Layout, file_role, find_layout, words_of
from s2s_host._io.signed import is_ours
from s2s_host._io.table import NoTable
from s2s_host._io.text import head_of

PARTS = ("gyro", "gravity", "emg")  # what may come in a file beside the accelerometer's

# The words for each, in a column's name or a file's.
_OTHER_SENSORS = {
    "a magnetometer": re.compile(r"magnet\w*|compass|\bmagn?(?=[xyz]?(?![a-z]))|\bm[xyz]\b|\b[uμ]t\b"),
    "an orientation": re.compile(r"orientation|quat\w*|euler|\b(ori|q[wxyz]|roll|pitch|yaw)\b"),
    "a location": re.compile(r"location|latitude|longitude|\bgps\b"),
    "a barometer": re.compile(r"baro\w*|pressure"),
    "a heart signal": re.compile(r"\b(ecg|ppg)(?![a-z])|heart ?rate"),
}
_OUR_RESULTS = {
    "a certificate": re.compile(rb"\As2s certificate "),
    "a report": re.compile(rb"<html [^>]*data-s2s-host-report"),
    "a dataset's card": re.compile(rb'\A\{\s*"format": "s2s-dataset"|\A\d+ windows? of \S+ s, every '),
    "the metadata of an export": re.compile(rb'\A\{\s*"format": "s2s-'),
}
_NO_SENSOR = "no columns named as an IMU's or as EMG"
_BACKUPS = (".bak", ".orig", ".old", ".tmp", ".part", "~")
_FIRST_ROW = re.compile(rb"^ *[-+]?\d[-+\d.:eTZ/]*[,;|\t ] *[-+]?\.?\d[^\r\n]*", re.MULTILINE)


@dataclass(frozen=True)
class Contents:
    holds: frozenset[str] = frozenset()  # of "accel" and PARTS
    layout: Layout | None = None  # of this file, or of another with the same form
    is_signed: bool = False
    is_keypoints: bool = False
    is_candidate: bool = False  # it may be a recording, so failing to read it is an error
    reason: str = ""  # why it is no recording by itself
    other_sensor: str = ""  # what its name says that it holds, if its columns do not say


class Examiner:
    """Datasets have thousands of files of one form, so each form is examined only once."""

    def __init__(self) -> None:
        self._by_form: dict[object, Contents] = {}

    def contents(self, path: Path, is_named: bool) -> Contents:
        if not is_named and path.name.lower().endswith(_BACKUPS):
            return Contents(reason="a backup or an unfinished copy; name it to have it read")
        try:
            head = head_of(path)
            if is_ours(head):
                return Contents(is_signed=True, is_candidate=True)
            for kind, mark in _OUR_RESULTS.items():
                if mark.search(head[:2048]):
                    return Contents(reason=f"{kind}, written by s2s-host")
            form = _form(path, head)
            if form is None or form not in self._by_form:
                self._by_form[form] = _of_table(find_layout(read_table(path)))
            contents = self._by_form[form]
        except ValueError as error:
            return _of_unreadable(path, error)
        has_named_columns = contents.holds and contents.layout and contents.layout.table.header
        if is_named or _has_table_suffix(path) or has_named_columns or contents.is_keypoints:
            return contents
        return Contents(reason=f"{_NO_SENSOR}; name it to have it read as a table")


def family(path: Path) -> tuple[Path, str]:
    """The same for files whose names differ only in the sensor."""
    return path.parent.absolute(), _without_sensor(_stem(path))


@lru_cache(maxsize=4096)
def _without_sensor(stem: str) -> str:
    role, rest = file_role(stem)
    for words in () if role else _OTHER_SENSORS.values():
        rest = words.sub(" ", rest)
    return " ".join(rest.split())


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _has_table_suffix(path: Path) -> bool:
    return path.suffix.lower() in READERS


def _form(path: Path, head: bytes) -> object:
    """A text table's name apart from its numbers, the lines above its data, and its first row's marks."""
    row = None if b"\0" in head[:4096] else _FIRST_ROW.search(head[:4096])
    if row is None or path.suffix.lower() not in (".csv", ".tsv", ".txt", ".dat"):
        return None
    following = _FIRST_ROW.match(head[row.end() : row.end() + 4096].lstrip(b"\r\n"))
    marks = {re.sub(rb"[-+\d.e]+", b"0", one[0]) for one in (row, following) if one}
    if not following or len(marks) > 1:  # that may have been a row of settings, above the header
        return None
    return re.sub(r"\d+", "0", path.name), head[: row.start()], marks.pop()


def _is_promised(path: Path) -> bool:
    """Whether the name says that it is a recording."""
    by_role = _has_table_suffix(path) and file_role(_stem(path))[0] in ("accel", "linear")
    return by_role or path.name.lower().endswith((".imu.csv", ".s2s"))


def _of_unreadable(path: Path, error: ValueError) -> Contents:
    cause = str(error).replace(f"{path}: ", "").replace(str(path), "it")
    if not _has_table_suffix(path):
        is_lost = not path.exists()  # a broken link may stand for a folder of recordings
        reason = "a link to something that is not there" if is_lost else "not a table that s2s-host reads"
        return Contents(is_candidate=_is_promised(path), reason=reason)
    # A partner that cannot be read must fail its recording, and not go missing from it.
    holds = frozenset({file_role(_stem(path))[0] or ""} & {"accel", *PARTS})
    is_table = path.suffix.lower() not in (".txt", ".log") and not isinstance(error, NoTable)
    return Contents(holds, is_candidate=_is_promised(path) or (is_table and not holds), reason=cause)


def _of_table(layout: Layout) -> Contents:
    path, header = layout.table.path, layout.table.header
    holds = {part for part in PARTS if layout.having(part)} | ({"accel"} if layout.imus() else set())
    role = file_role(_stem(path))[0]
    if not holds and keypoint_columns(layout):
        return Contents(layout=layout, is_keypoints=True, is_candidate=True)
    if not holds and not header and role:
        holds = {"accel" if role == "linear" else role}
    found = Contents(
        frozenset(holds), layout, is_candidate=_is_promised(path) or bool(holds & {"accel", "emg"})
    )
    if holds or found.is_candidate:
        held = " and ".join(sorted(holds))
        return replace(found, reason=f"holds only {held} columns, and no accelerometer's file goes with it")
    if kinds := _other_sensors_in(layout):
        return replace(found, reason=f"holds {' and '.join(kinds)}, and {_NO_SENSOR}")
    name = words_of(_stem(path))
    by_name = next((kind for kind, words in _OTHER_SENSORS.items() if words.search(name)), "")
    # Flags may yet make a recording of it, so it is worth an error that names them.
    is_bare = len({re.sub(r"\d+", "", name) for name in header}) < 2  # no names, or only numbered ones
    is_timed = bool(layout.having("time") or is_bare)
    could_be = any(column.axis for column in layout.columns) or (is_timed and len(layout.columns) > 3)
    reason = (
        "nothing says what its columns hold; --accel-columns or --emg-columns can" if is_bare else _NO_SENSOR
    )
    return replace(found, is_candidate=could_be, reason=reason, other_sensor=by_name)


def _other_sensors_in(layout: Layout) -> list[str]:
    """Empty unless they account for the table: the columns left may be an IMU's, by names unknown to us."""
    columns = [
        column for column in layout.columns if column.role not in ("time", "counter", "metadata", "label")
    ]
    names = [words_of(column.name) for column in columns if layout.table.header]
    kinds = [kind for kind, words in _OTHER_SENSORS.items() if any(map(words.search, names))]
    left = [name for name in names if not any(_OTHER_SENSORS[kind].search(name) for kind in kinds)]
    has_axes = any(re.search(r"\b[xz]\b|[xz]$", name) for name in left)
    is_location = "a location" in kinds  # it comes with speeds, bearings and their accuracies
    return [] if has_axes or (len(left) > 2 and not is_location) else kinds
