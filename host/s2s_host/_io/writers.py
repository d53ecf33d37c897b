"""Writes one recording as CSV, NPZ or Parquet."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.extras import require
from s2s_host._core.signals import Floats

METADATA_KEY = "s2s-host"
_VERDICT_COLUMNS = ("window", "score", "tier", "authenticity")
_CHUNK_ROWS = 1 << 17


@dataclass(frozen=True)
class Samples:
    """One sensor's rows."""

    names: tuple[str, ...]
    t: Floats
    values: Floats  # (rows, names)
    window: NDArray[np.int32]  # each row's, or -1 for a row in none
    label: NDArray[np.int32] | None = None  # each row's place in the content's `labels`


@dataclass(frozen=True)
class Content:
    imu: Samples
    emg: Samples | None
    # One entry for each window, and a last for rows in none.
    scores: NDArray[np.int16]
    tiers: NDArray[np.str_]
    authenticity: NDArray[np.str_]
    labels: tuple[str, ...] = ()  # the last is empty, for rows with none


def _verdicts(content: Content, windows: NDArray[np.int32]) -> dict[str, NDArray[Any]]:
    columns = (windows, content.scores[windows], content.tiers[windows], content.authenticity[windows])
    return dict(zip(_VERDICT_COLUMNS, columns, strict=True))


def _chunks(
    content: Content, samples: Samples, spelled: Callable[[str], str] = str
) -> Iterator[dict[str, NDArray[Any]]]:
    labels = np.array([*map(spelled, content.labels)], object)
    for start in range(0, len(samples.t), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        values = dict(zip(samples.names, samples.values[rows].T, strict=True))
        label = {} if samples.label is None else {"label": labels[samples.label[rows]]}
        yield {"t": samples.t[rows], **values, **_verdicts(content, samples.window[rows]), **label}


def write_csv(content: Content, samples: Samples, file: BinaryIO) -> None:
    label = () if samples.label is None else ("label",)
    file.write(",".join(("t", *samples.names, *_VERDICT_COLUMNS, *label)).encode() + b"\n")
    for chunk in _chunks(content, samples, _as_text):
        rows = zip(*(_cells(column) for column in chunk.values()), strict=True)
        file.write("".join(",".join(row) + "\n" for row in rows).encode())


def _as_text(label: str) -> str:
    """A cell that a spreadsheet will not run as a formula. The metadata has the label as it was."""
    if label.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[-+]?[0-9.]+", label):
        label = f"'{label}"
    return '"' + label.replace('"', '""') + '"' if re.search(r'[",;\s]', label) else label


def _cells(column: NDArray[Any]) -> list[str]:
    if column.dtype.kind == "f":
        cells = [repr(value) for value in column.tolist()]
        for row in np.flatnonzero(~np.isfinite(column)):
            cells[row] = ""  # a spreadsheet would take -inf for a formula
        return cells
    return [str(value) for value in column.tolist()]


def write_json(metadata: dict[str, Any], file: BinaryIO) -> None:
    file.write(json.dumps(metadata, indent=1).encode() + b"\n")


def write_npz(content: Content, metadata: dict[str, Any], file: BinaryIO) -> None:
    imu, emg = content.imu, content.emg
    arrays: dict[str, Any] = {"t": imu.t, "accel": imu.values[:, :3], **_verdicts(content, imu.window)}
    if imu.label is not None:
        arrays["label"] = np.array(content.labels)[imu.label]
    if "gx" in imu.names:
        arrays["gyro"] = imu.values[:, 3:]
    if emg:
        arrays |= {"emg_t": emg.t, "emg": emg.values, "emg_window": emg.window}
        if emg.label is not None:
            arrays["emg_label"] = np.array(content.labels)[emg.label]
    if not len(imu.t):
        arrays = {name: array for name, array in arrays.items() if name.startswith("emg")}
    np.savez_compressed(file, metadata=np.array(json.dumps(metadata)), **arrays)


def write_parquet(content: Content, samples: Samples, metadata: dict[str, Any], file: BinaryIO) -> None:
    arrow, parquet = (require(name, "parquet", "Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    kinds = (arrow.int32(), arrow.int16(), arrow.string(), arrow.string())
    fields = [(name, arrow.float64()) for name in ("t", *samples.names)]
    label = [] if samples.label is None else [("label", arrow.string())]
    schema = arrow.schema(
        [*fields, *zip(_VERDICT_COLUMNS, kinds, strict=True), *label], {METADATA_KEY: json.dumps(metadata)}
    )
    with parquet.ParquetWriter(file, schema) as writer:
        for chunk in _chunks(content, samples):
            writer.write_table(arrow.table(chunk, schema=schema))
