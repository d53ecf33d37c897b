"""CSV, NPZ and Parquet."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.extras import require
from s2s_host._training.selection import Selection, Table

METADATA_KEY = "s2s-host"
LABELS = ("window", "score", "tier", "authenticity")
_CHUNK_ROWS = 1 << 17


def _labels(selection: Selection, windows: NDArray[np.int32]) -> dict[str, NDArray[Any]]:
    columns = (windows, selection.scores[windows], selection.tiers[windows], selection.authenticity[windows])
    return dict(zip(LABELS, columns, strict=True))


def _chunks(selection: Selection, table: Table) -> Iterator[dict[str, NDArray[Any]]]:
    for start in range(0, len(table.t), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        values = dict(zip(table.names, table.values[rows].T, strict=True))
        yield {"t": table.t[rows], **values, **_labels(selection, table.window[rows])}


def write_csv(selection: Selection, table: Table, file: BinaryIO) -> None:
    """Every cell is a number or a word of ours, so none needs quotes and none can be a formula."""
    file.write(",".join(("t", *table.names, *LABELS)).encode() + b"\n")
    for chunk in _chunks(selection, table):
        rows = zip(*(_cells(column) for column in chunk.values()), strict=True)
        file.write("".join(",".join(row) + "\n" for row in rows).encode())


def _cells(column: NDArray[Any]) -> list[str]:
    if column.dtype.kind == "f":
        cells = [repr(value) for value in column.tolist()]
        for row in np.flatnonzero(~np.isfinite(column)):
            cells[row] = ""  # a spreadsheet would take -inf for a formula
        return cells
    return [str(value) for value in column.tolist()]


def write_json(metadata: dict[str, Any], file: BinaryIO) -> None:
    file.write(json.dumps(metadata, indent=1).encode() + b"\n")


def write_npz(selection: Selection, metadata: dict[str, Any], file: BinaryIO) -> None:
    imu, emg = selection.imu, selection.emg
    arrays: dict[str, Any] = {"t": imu.t, "accel": imu.values[:, :3], **_labels(selection, imu.window)}
    if "gx" in imu.names:
        arrays["gyro"] = imu.values[:, 3:]
    if emg:
        arrays |= {"emg_t": emg.t, "emg": emg.values, "emg_window": emg.window}
    np.savez_compressed(file, metadata=np.array(json.dumps(metadata)), **arrays)


def write_parquet(selection: Selection, table: Table, metadata: dict[str, Any], file: BinaryIO) -> None:
    arrow, parquet = (require(name, "parquet", "Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    kinds = (arrow.int32(), arrow.int16(), arrow.string(), arrow.string())
    fields = [(name, arrow.float64()) for name in ("t", *table.names)]
    schema = arrow.schema([*fields, *zip(LABELS, kinds, strict=True)], {METADATA_KEY: json.dumps(metadata)})
    with parquet.ParquetWriter(file, schema) as writer:
        for chunk in _chunks(selection, table):
            writer.write_table(arrow.table(chunk, schema=schema))
