"""The reader of each format, by a file's suffix. To add a format, add a module to `readers`."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from s2s_host._core.recording import Annotation, Recording
from s2s_host._io.parts import side_by_side
from s2s_host._io.readers import Contents, exports, opened, reporting
from s2s_host._io.request import Overrides
from s2s_host._io.table import NoTable, Table
from s2s_host._io.text import head_of, read_text_table

# Each suffix's module in `readers`, and what an error calls such a file.
BINARY = {
    ".xlsx": ("excel", "an Excel workbook"),
    ".xlsm": ("excel", "an Excel workbook"),
    ".mat": ("matlab", "a MATLAB file"),
    ".npy": ("numpy_files", "a NumPy array"),
    ".npz": ("numpy_files", "a NumPy archive"),
    ".parquet": ("parquet", "a Parquet file"),
    ".h5": ("hdf5", "an HDF5 file"),
    ".hdf5": ("hdf5", "an HDF5 file"),
    ".edf": ("edf", "an EDF file"),
    ".bdf": ("edf", "a BDF file"),
    ".c3d": ("c3d", "a C3D file"),
    ".xdf": ("xdf", "an XDF file"),
    ".mcap": ("mcap", "an MCAP file"),
}
_OWN_CLOCKS = ("time (s)", "t")  # as the readers and `export` name them


def _read_text(path: Path) -> Table:
    table = read_text_table(path)
    export = exports.beside(table)
    return _one_table(path, Contents(tables=[table], export=export)) if export else table


def _read_binary(module: str, kind: str, path: Path) -> Table:
    if not head_of(path):
        raise ValueError(f"{path} is empty")
    reader = import_module(f"s2s_host._io.readers.{module}")
    with reporting(path, kind), opened(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A reader that can learn from its library's warnings records them.
        contents = reader.read(path, file)
    return _one_table(path, contents)


def _one_table(path: Path, contents: Contents) -> Table:
    if not contents.tables:
        reasons = [f"{name}: {reason}" for name, reason in contents.unused.items()]
        why = f" ({'; '.join(reasons[:5])}{'; and more' if reasons[5:] else ''})" if reasons else ""
        raise NoTable(f"{path} holds no table of samples{why}")
    if contents.export:
        with reporting(path, "an export of ours"):
            exports.apply(contents.export, contents)
    return replace(side_by_side(contents.tables), context=contents)


READERS: dict[str, Callable[[Path], Table]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".log"), _read_text),
    **{suffix: partial(_read_binary, *reader) for suffix, reader in BINARY.items()},
}


def read_table(path: Path) -> Table:
    """Loggers give text files every kind of suffix, so a suffix that no reader claims is read as text."""
    return READERS.get(path.suffix.lower(), _read_text)(path)


def with_context(recording: Recording, tables: list[Table], overrides: Overrides) -> Recording:
    """Adds what the files say beside their rows."""
    contexts, signals, reading = [table.context for table in tables], recording.signals, recording.reading
    lead = (reading.columns.get("accel") or reading.columns["emg"])[0]
    main = min(tables, key=lambda table: (lead not in table.header, bool(table.header)))
    first = main.context
    unused = {
        f"{table.path.name}: {name}" if tables[1:] else name: reason
        for table in tables
        for name, reason in table.context.unused.items()
    }
    reading = replace(
        reading,
        notes=tuple(dict.fromkeys([*reading.notes, *(note for one in contexts for note in one.notes)])),
        unused_columns=reading.unused_columns | unused,
    )
    if first.has_gravity is not None and not overrides.gravity:
        reading = replace(reading, has_gravity=first.has_gravity)
    kind = overrides.emg_kind or next((one.emg_kind for one in contexts if one.emg_kind), None)
    if kind and signals.emg:
        signals = replace(signals, emg=replace(signals.emg, kind=kind))
    stated = {
        Annotation(start_s - zero_s, stop_s - zero_s, label)
        for table in tables
        if table.context.annotations
        for zero_s in [_zero_s(table, table is main, recording)]
        for start_s, stop_s, label in table.context.annotations
    }
    annotations = recording.annotations
    if stated and not overrides.label_column:
        # An export's column of labels only repeats its annotations, less exactly.
        annotations = tuple(sorted(stated if first.is_export else {*stated, *annotations}))
    return replace(
        recording,
        signals=signals,
        reading=reading,
        origin_ns=first.origin_ns + recording.origin_ns,
        segment=recording.segment or first.segment,
        annotations=annotations,
        domain=first.domain,
        known_faults=tuple(fault for one in contexts for fault in one.known_faults),
        metadata={**first.metadata, **recording.metadata},
    )


def _zero_s(table: Table, is_main: bool, recording: Recording) -> float:
    """What the clock of the table's annotations reads at the recording's first sample."""
    reading, emg = recording.reading, recording.signals.emg
    used = [
        names[0] for role, names in reading.columns.items() if role != "time" and names[0] in table.header
    ]
    part = next((one.start for one in table.parts if used and table.header.index(used[0]) in one), 0)
    is_timed = table.header[part] in _OWN_CLOCKS
    if is_timed and reading.units.get("time"):
        return recording.origin_ns / 1e9
    # Rows are timed by a rate, from the table's first.
    first_s = float(table.sample[0][part] or 0) if is_timed else 0.0
    return first_s + (recording.origin_ns / 1e9 if is_main else -float(emg.t[0]) if emg else 0.0)
