"""Parquet, by pyarrow, a batch of rows at a time."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from s2s_host._io.readers import Contents, a_dataset, check_size, opened, reporting
from s2s_host._io.readers.arrays import BATCH_ROWS, SAMPLE_ROWS, Named, batch_column, split, table_of
from s2s_host._io.table import Batch, Table
from s2s_host._io.writers import METADATA_KEY

_Origin = tuple[str, int]  # a field of the file, and which of its columns


def read(path: Path, file: IO[bytes]) -> Contents:
    parquet, contents = _open(file), Contents()
    if text := (parquet.schema_arrow.metadata or {}).get(METADATA_KEY.encode()):
        contents.export = json.loads(text)
        if contents.export.get("format") == "s2s-dataset":
            return a_dataset()
    first = next(parquet.iter_batches(SAMPLE_ROWS, use_threads=False), None)
    columns: Named = []
    origins: list[_Origin] = []
    for name, array in zip(first.schema.names, first.columns, strict=True) if first else ():
        found = _columns(name, array)
        if not found:
            contents.unused[name] = f"its type, {array.type}, is not a number, a text or a list of one length"
        columns += found
        origins += [(name, place) for place in range(len(found))]
    if columns:
        check_size(parquet.metadata.num_rows)  # Even a byte for each row would be too much.
        table = table_of(path, "", columns)
        contents.tables.append(Table(path, table.header, table.sample, partial(_batches, origins)))
    return contents


def _open(file: IO[bytes]) -> Any:
    parquet = pq.ParquetFile(file, page_checksum_verification=True, pre_buffer=False)
    for number in range(parquet.num_row_groups):
        check_size(parquet.metadata.row_group(number).total_byte_size)
    return parquet


def _columns(name: str, array: Any) -> Named:
    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        return _columns(name, array.dictionary_decode())
    if types.is_struct(kind):
        fields = zip(kind, array.flatten(), strict=True)
        return [column for field, inner in fields for column in _columns(f"{name}/{field.name}", inner)]
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        widths, flat = array.value_lengths().unique().to_pylist(), _columns(name, array.flatten())
        if len(widths) != 1 or not widths[0] or len(flat) != 1:
            return []
        return split(name, flat[0][1].reshape(len(array), -1))
    if types.is_duration(kind):
        return [(f"{name} ({kind.unit})", _numbers(array.cast(pa.int64())))]
    if types.is_timestamp(kind):  # Without its zone, it is in UTC.
        array = array.cast(pa.timestamp(kind.unit))
    if types.is_temporal(kind) or types.is_string(kind) or types.is_large_string(kind):
        return [(name, np.array(array.cast(pa.string()).fill_null("").to_pylist(), object))]
    is_number = types.is_integer, types.is_floating, types.is_decimal, types.is_boolean
    return [(name, _numbers(array))] if any(test(kind) for test in is_number) else []


def _numbers(array: Any) -> Any:
    """Going through a tensor spares the import of pandas that `to_numpy` would cause."""
    batch = pa.RecordBatch.from_arrays([array.cast(pa.float64(), safe=False)], [""])
    return np.asarray(batch.to_tensor(null_to_nan=True))[:, 0]


def _batches(origins: list[_Origin], table: Table, indices: list[int], notes: list[str]) -> Iterator[Batch]:
    names, start = list(dict.fromkeys(origins[index][0] for index in indices)), 1
    with reporting(table.path, "a Parquet file"), opened(table.path) as file:
        for batch in _open(file).iter_batches(BATCH_ROWS, columns=names, use_threads=False):
            found = {name: _columns(name, batch.column(name)) for name in names}
            if any(len(found[name]) != sum(field == name for field, _ in origins) for name in names):
                raise ValueError(f"its lists change their length after row {start}")
            columns = {n: batch_column(found[origins[n][0]][origins[n][1]][1]) for n in indices}
            yield Batch(range(start, start + len(batch)), columns)
            start += len(batch)
