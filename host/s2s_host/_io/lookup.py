"""Finds the description of a file: the one given, the nearest s2s.toml, or a shipped one that it fits."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from s2s_host._io import pattern as patterns
from s2s_host._io.archives import existing
from s2s_host._io.description import FILE_NAME, SHIPPED, Description, Labels, load_description, shipped_names
from s2s_host._io.layouts import Layout
from s2s_host._io.request import Overrides, flag


def _bare(layout: Layout, width: int | None = None) -> bool:
    return not layout.table.header and width in (None, layout.table.width)


def _has_hugadb_header(layout: Layout) -> bool:
    header = layout.table.header
    return len(header) == 39 and header[0].lower() in ("rf_acc_x", "acc_rf_x") and header[-1] == "act"


# A shipped description is used unasked only for a file with both the name and the columns of its dataset.
_SIGNATURES: dict[str, tuple[str, Callable[[Layout], bool]]] = {
    "hapt": (r"(acc|gyro)_exp\d\d_user\d\d\.txt", lambda layout: _bare(layout, 3)),
    "hugadb": (r"HuGaDB_v[12]_[a-z_]+_\d\d_\d\d\.txt", _has_hugadb_header),
    "pamap2": (r"subject10\d\.dat", lambda layout: layout.tool == "PAMAP2"),
    "libemg": (r"R_\d+_C_\d+\.csv|3dc_EMG_gesture_\d+_\d+\.txt", _bare),
}


@dataclass(frozen=True)
class Described:
    """A description, as it applies to the files under one folder."""

    description: Description
    path: Path  # of its own file
    folder: Path  # the dataset's
    note: str
    is_recognised: bool = False  # and not asked for

    def exclusion(self, path: Path) -> str | None:
        """The entry of `exclude` that matches the file, or a folder that it is in."""
        parts = Path(os.path.relpath(path, self.folder)).parts
        runs = ["/".join(parts[start:stop]) for stop in range(len(parts) + 1) for start in range(stop)]
        for entry in self.description.exclude:
            wildcards = entry.replace("\\", "/").removeprefix("./").rstrip("/").replace("[", "[[]")
            if any(fnmatchcase(run.lower(), wildcards.lower()) for run in runs):
                return entry
        return None

    def is_label_table(self, path: Path) -> bool:
        table = self.description.labels.table
        return table is not None and patterns.match(f"/{table.file}", path) is not None

    def label_table(self, recording: Path, fields: dict[str, str]) -> Path | None:
        """It lies beside the recording, or in a folder above it in the dataset, or beside the description."""
        table = self.description.labels.table
        if table is None:
            return None
        above = [one for one in Path(os.path.abspath(recording)).parents if one.is_relative_to(self.folder)]
        candidates = (folder / patterns.filled(table.file, fields) for folder in (*above, self.path.parent))
        return next(filter(None, map(existing, candidates)), None)


class Lookup:
    """Each description is read once. One that cannot be used raises ValueError."""

    def __init__(self, flags: Overrides) -> None:
        self._flags = flags
        self._loaded: dict[Path, Description] = {}
        self._nearest: dict[Path, Path | None] = {}
        self._given = _named(flags.description) if flags.description not in (None, "none") else None
        if self._given:
            self._load(self._given)

    def stated(self, path: Path, root: Path | None) -> Described | None:
        """The user's description of a file that was found under `root`."""
        if self._flags.description == "none":
            return None
        folder = Path(os.path.abspath(path)).parent
        found = self._given or self._above(folder)
        if found is None:
            return None
        is_inside = folder.is_relative_to(found.parent)
        top = found.parent if is_inside else Path(os.path.abspath(root or folder))
        title = f"the shipped description {found.stem}" if found.parent == SHIPPED else str(found)
        return Described(self._load(found), found, top, f"read as {title} says")

    def may_recognise(self, path: Path) -> bool:
        return any(re.fullmatch(file_name, path.name) for file_name, _ in _SIGNATURES.values())

    def recognised(self, path: Path, layout: Layout | None) -> Described | None:
        if layout is None or self._flags.description == "none":
            return None
        for name, (file_name, fits) in _SIGNATURES.items():
            if re.fullmatch(file_name, path.name) and fits(layout):
                found = SHIPPED / f"{name}.toml"
                description = self._load(found)
                if description.emg_columns == ("all",) and self._flags.accel_columns:
                    return None
                note = f"its name and columns are {description.name}'s: read as the shipped description says"
                described = Described(description, found, Path(os.path.abspath(path)).parent, note, True)
                if (table := description.labels.table) and not described.label_table(path, {}):
                    note += f"; it has no labels, since {table.file} is not beside it"
                    return replace(described, description=replace(description, labels=Labels()), note=note)
                return described
        return None

    def _load(self, path: Path) -> Description:
        if path not in self._loaded:
            self._loaded[path] = load_description(path, self._flags)
        return self._loaded[path]

    def _above(self, folder: Path) -> Path | None:
        if folder not in self._nearest:
            candidates = (one / FILE_NAME for one in (folder, *folder.parents))
            self._nearest[folder] = next(filter(None, map(existing, candidates)), None)
        return self._nearest[folder]


def _named(text: str) -> Path:
    if os.path.isfile(text):
        return Path(os.path.abspath(text))
    if text.lower() in shipped_names():
        return SHIPPED / f"{text.lower()}.toml"
    raise ValueError(
        f"{flag('description')} names {text}, which is neither a file "
        f"nor one of {', '.join(shipped_names())} and none"
    )


def path_fields(
    paths: tuple[Path, ...], described: Described | None, flags: Overrides
) -> dict[str, str] | None:
    """What the path of any of a recording's files says. None if there is a pattern, and none fits it."""
    wanted = patterns_for(described, flags)
    # Of the user's patterns, one that reaches above the dataset's folder is the last resort.
    if described and described.path.parent != SHIPPED:
        depth = len(Path(os.path.abspath(paths[0])).parts) - len(described.folder.parts)
        wanted = tuple(sorted(wanted, key=lambda pattern: pattern.count("/") >= depth))
    found = (patterns.match(pattern, path) for pattern in wanted for path in paths)
    return next((fields for fields in found if fields is not None), None) if wanted else {}


def patterns_for(described: Described | None, flags: Overrides) -> tuple[str, ...]:
    return (flags.pattern,) if flags.pattern else described.description.pattern if described else ()


def mismatch(described: Described | None, flags: Overrides) -> str:
    return f"its path does not match the pattern {' or '.join(patterns_for(described, flags))}"
