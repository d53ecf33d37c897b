"""Writes an audited recording in formats that other tools read."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from s2s_host._dataset.export import files, ros, tables
from s2s_host._dataset.export.metadata import describe
from s2s_host._dataset.export.selection import Selection
from s2s_host._extras import require

_FORMATS = (".csv", ".npz", ".parquet", ".mcap")


def check_output(out: Path, inputs: Sequence[Path], force: bool) -> None:
    """Refuse whatever can be known to fail before the slow work of reading."""
    suffix = out.suffix.lower()
    if suffix not in _FORMATS:
        raise ValueError(f"cannot tell the format of {out}: end --out with one of {', '.join(_FORMATS)}")
    if suffix == ".parquet":
        require("pyarrow.parquet", "parquet", "Parquet")
    elif suffix == ".mcap":
        require("mcap.writer", "mcap", "MCAP")
    files.check_targets([out], inputs, force)


def write(selection: Selection, out: Path, force: bool) -> list[Path]:
    """Returns the files written, `out` first."""
    suffix, metadata, emg = out.suffix.lower(), describe(selection), selection.emg
    stem = out.stem.removesuffix(".imu")
    emg_path = out.with_name(f"{stem}.emg{out.suffix}")
    writers: dict[Path, files.Writer] = {}
    if suffix == ".npz":
        writers[out] = partial(tables.write_npz, selection, metadata)
    elif suffix == ".mcap":
        writers[out] = partial(ros.write_mcap, selection, metadata)
    else:
        for path, table in ((out, selection.imu), (emg_path, emg)):
            if table and suffix == ".csv":
                writers[path] = partial(tables.write_csv, selection, table)
            elif table:
                writers[path] = partial(tables.write_parquet, selection, table, metadata)
        if suffix == ".csv":
            writers[out.with_name(f"{stem}.meta.json")] = partial(tables.write_json, metadata)
        if not emg and emg_path.exists():
            raise ValueError(
                f"{emg_path} would pass for this export's EMG, and it has none: move it, or change --out"
            )
    files.check_targets(writers, selection.audit.loaded.paths, force)
    files.write_all(writers, force)
    return list(writers)
