"""A dataset as arrays of windows: in memory, as NPZ, and as Parquet."""

import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from s2s_host._io.writers import METADATA_KEY
from s2s_host._training.card import Card
from s2s_host._training.placing import Placed
from s2s_host._training.plan import Plan

Arrays = dict[str, NDArray[Any]]

_BATCH_VALUES = 1 << 21
_OWN_ARRAYS = {"subject", "session", "sensor", "body"}  # metadata that needs no "meta_" array
_SURROGATE = re.compile("[\ud800-\udfff]")


def encodable(text: str) -> str:
    """A file's name may hold bytes that are no text. They are spelled out."""
    return _SURROGATE.sub(lambda found: ascii(found[0])[1:-1], text)


def _suffixes(plan: Plan) -> dict[str, str]:
    """EMG alone is "X". Beside an IMU, it is "X_emg"."""
    return dict(zip(plan.shape.rates_hz, ("", "_emg"), strict=False))


def _fixed(plan: Plan) -> Arrays:
    arrays: Arrays = {}
    for kind, suffix in _suffixes(plan).items():
        arrays[f"channels{suffix}"] = np.array(plan.model.channels(kind))
        arrays[f"rate{suffix}_hz"] = np.array(plan.shape.rates_hz[kind])
    return arrays


def _metadata_keys(plan: Plan) -> list[str]:
    return sorted({key for one in plan.placed for key in one.take.metadata} - _OWN_ARRAYS)


def _facts(plan: Plan, placed: Placed, keys: list[str]) -> Arrays:
    """One entry for each window of a take. Text has the width of the take's longest."""
    take = placed.take
    texts = {
        "groups": take.subject,
        "split": plan.splits.get(take.subject, ""),
        "session": take.metadata.get("session", ""),
        "recording": take.name,
        **{f"meta_{quote(encodable(key), safe='')}": take.metadata.get(key, "") for key in keys},
    }
    return {
        "y": np.array([encodable(label) for label in placed.labels])[placed.span],
        **{name: np.broadcast_to(encodable(text), len(placed.span)) for name, text in texts.items()},
        "start_s": placed.start_s,
        "suspect": placed.suspect,
    }


def _batches(plan: Plan) -> Iterator[Arrays]:
    """Every array that has an entry for each window, a few megabytes at a time."""
    keys = _metadata_keys(plan)
    kinds = _suffixes(plan)
    values = sum(plan.shape.samples_of(kind) * len(plan.model.channels(kind)) for kind in kinds)
    size = max(1, _BATCH_VALUES // values)
    for placed in plan.placed:
        loaded, facts = plan.loaded(placed), _facts(plan, placed, keys)
        for first in range(0, len(placed.places), size):
            batch: Arrays = {}
            for kind, suffix in kinds.items():
                windows = loaded.cut(kind, placed.places[first : first + size])
                batch |= {f"X{suffix}": windows.values, f"mask{suffix}": windows.measured}
            yield batch | {name: array[first : first + size] for name, array in facts.items()}


def _types(plan: Plan) -> dict[str, np.dtype[Any]]:
    """Of the facts, wide enough for every take's text."""
    keys = _metadata_keys(plan)
    types: dict[str, np.dtype[Any]] = {}
    for placed in plan.placed:
        for name, array in _facts(plan, placed, keys).items():
            types[name] = np.promote_types(types.get(name, array.dtype), array.dtype)
    return types


class Dataset(Mapping[str, NDArray[Any]]):
    """The arrays that `s2s-host dataset` writes, by name or as attributes, and the `card` as a dictionary."""

    def __init__(self, plan: Plan, card: Card) -> None:
        self.card, self._arrays = card, _fixed(plan)
        types, first = _types(plan), 0
        for batch in _batches(plan):
            for name, array in batch.items():
                if not first:
                    self._arrays[name] = np.empty(
                        (plan.count, *array.shape[1:]), types.get(name, array.dtype)
                    )
                self._arrays[name][first : first + len(array)] = array
            first += len(batch["y"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name.startswith("_") or name not in self._arrays:
            raise AttributeError(f"the dataset has no array {name!r}")
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        counts = f"labels={len(self.card['labels'])}, subjects={len(self.card['subjects'])}"
        return f"Dataset(X={self['X'].shape}, {counts})"


def write_npz(plan: Plan, card: Card, scratch: Path, file: BinaryIO) -> None:
    """An archive takes one array at a time, so each grows in a file of its own first."""
    types = _types(plan)
    with ExitStack() as stack:
        drafts: dict[str, Any] = {}
        for batch in _batches(plan):
            for name, array in batch.items():
                array = np.ascontiguousarray(array, types.get(name))
                if name not in drafts:
                    drafts[name] = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
                    header = np.lib.format.header_data_from_array_1_0(array)
                    shape = (plan.count, *array.shape[1:])
                    np.lib.format.write_array_header_1_0(drafts[name], header | {"shape": shape})
                drafts[name].write(array.tobytes())
        archive = stack.enter_context(zipfile.ZipFile(file, "w"))

        def entry(name: str) -> Any:
            info = zipfile.ZipInfo(f"{name}.npy")  # undated, so the same data gives the same bytes
            info.compress_type = zipfile.ZIP_STORED if name.startswith("X") else zipfile.ZIP_DEFLATED
            return archive.open(info, "w", force_zip64=True)

        for name, draft in drafts.items():
            with draft, entry(name) as member:
                draft.seek(0)
                shutil.copyfileobj(draft, member)
        for name, array in (_fixed(plan) | {"card": np.array(json.dumps(card))}).items():
            with entry(name) as member:
                np.save(member, array, allow_pickle=False)


def nested(array: NDArray[Any]) -> Any:
    """As an Arrow column with one row for each entry of the first axis."""
    import pyarrow as arrow

    column = arrow.array(np.ascontiguousarray(array).reshape(-1))
    for size in reversed(array.shape[1:]):
        column = arrow.FixedSizeListArray.from_arrays(column, size)
    return column


def write_parquet(plan: Plan, card: Card, scratch: Path, file: BinaryIO) -> None:
    """One row for each window. The card, which names the channels, is in the file's metadata."""
    import pyarrow as arrow
    import pyarrow.parquet as parquet

    with ExitStack() as stack:
        writer, waiting = None, []
        for batch in _batches(plan):
            table = arrow.table({name: nested(array) for name, array in batch.items()})
            if writer is None:
                schema = table.schema.with_metadata({METADATA_KEY: json.dumps(card)})
                writer = stack.enter_context(parquet.ParquetWriter(file, schema))
            waiting.append(table)
            # Short trials would each make a row group, and reading thousands of those is slow.
            if len(waiting) == 256 or sum(one.nbytes for one in waiting) > 4 * _BATCH_VALUES:
                writer.write_table(arrow.concat_tables(waiting))
                waiting = []
        if writer and waiting:
            writer.write_table(arrow.concat_tables(waiting))
