"""Writes a dataset in the layout of LeRobot's `LeRobotDataset`, version 3.0.

Each unbroken stretch of one label is an episode, its label is the task, and each sample is a frame.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from s2s_host._training.arrays import Arrays, encodable, nested
from s2s_host._training.card import Card
from s2s_host._training.plan import Plan

_DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_FILES_PER_CHUNK, _FILE_MB = 1000, 100
_OBSERVATIONS = ("observation.state", "observation.emg")  # EMG alone is the state
# LeRobot reads the tasks with pandas, and takes their text from the table's index.
_TASKS_INDEX = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": stored, "metadata": None}
        for name, kind, stored in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class _Statistics:
    """Of each channel, over batches of frames. Variances are pooled (Chan, Golub and LeVeque 1979)."""

    def __init__(self) -> None:
        self._frames = self._count = 0
        self._min: Any = np.inf
        self._max: Any = -np.inf
        self._mean: Any = 0.0
        self._squares: Any = 0.0

    def add(self, frames: NDArray[Any]) -> None:
        rows = frames.reshape(-1, frames.shape[-1] if frames.ndim > 1 else 1)
        shift, total = rows.mean(0, dtype=float) - self._mean, self._count + len(rows)
        self._squares += len(rows) * (rows.var(0, dtype=float) + shift**2 * self._count / total)
        self._mean += shift * len(rows) / total
        self._min, self._max = np.minimum(self._min, rows.min(0)), np.maximum(self._max, rows.max(0))
        self._frames, self._count = self._frames + len(frames), total

    def to_dict(self) -> dict[str, list[float]]:
        spread = np.sqrt(self._squares / self._count)
        named = {"min": self._min, "max": self._max, "mean": self._mean, "std": spread}
        return {name: value.astype(float).tolist() for name, value in named.items()} | {
            "count": [self._frames]
        }


def _episodes(plan: Plan) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Split by split, since LeRobot states a split as a range of episodes."""
    for placed in sorted(plan.placed, key=lambda one: plan.splits.get(one.take.subject, "")):
        take, loaded = placed.take, plan.loaded(placed)
        for own in loaded.stretches(placed):
            frames: Arrays = {}
            count = (own.stop - own.start) * plan.shape.samples
            for key, kind in zip(_OBSERVATIONS, plan.shape.rates_hz, strict=False):
                windows = loaded.cut(kind, placed.places[own])
                shape = (count, *((-1,) if frames else ()), windows.values.shape[2])
                frames[key] = windows.values.reshape(shape)
                frames[key.replace("observation", "mask")] = windows.measured.reshape(shape)
            facts = {
                "tasks": [encodable(placed.labels[placed.span[own.start]])],
                "length": count,
                "subject": encodable(take.subject),
                "session": encodable(take.metadata.get("session", "")),
                "split": encodable(plan.splits.get(take.subject, "")),
                "recording": encodable(take.name),
                "start_s": float(placed.start_s[own.start]),
                "suspect": bool(placed.suspect[own].any()),
            }
            yield facts, frames


def write_lerobot(plan: Plan, card: Card, folder: Path) -> None:
    import pyarrow as arrow
    import pyarrow.parquet as parquet

    fps, tasks = round(plan.shape.rate_hz), {encodable(label): n for n, label in enumerate(card["labels"])}
    episodes: list[dict[str, Any]] = []
    features: dict[str, Any] = {}
    statistics: dict[str, _Statistics] = {}
    total, file_number, file_bytes = 0, -1, np.inf
    with ExitStack() as open_file:
        for number, (facts, frames) in enumerate(_episodes(plan)):
            steps = np.arange(facts["length"], dtype=np.int64)
            frames |= {
                "timestamp": (steps / fps).astype(np.float32),
                "frame_index": steps,
                "episode_index": np.full_like(steps, number),
                "index": total + steps,
                "task_index": np.full_like(steps, tasks[facts["tasks"][0]]),
            }
            own: dict[str, Any] = {}
            for key, array in frames.items():
                features[key] = {"dtype": array.dtype.name, "shape": array.shape[1:] or (1,), "names": None}
                for gathered in (alone := _Statistics(), statistics.setdefault(key, _Statistics())):
                    gathered.add(array)
                own |= {f"stats/{key}/{name}": value for name, value in alone.to_dict().items()}
            # LeRobot stores a feature of one number as that number, and not as a list.
            columns = {key: one[:, 0] if one.shape[1:] == (1,) else one for key, one in frames.items()}
            table = arrow.table({key: nested(array) for key, array in columns.items()})
            if file_bytes > _FILE_MB << 20:
                open_file.close()
                file_number, file_bytes = file_number + 1, 0
                chunk, file = divmod(file_number, _FILES_PER_CHUNK)
                path = _made(folder / _DATA_PATH.format(chunk_index=chunk, file_index=file))
                writer = open_file.enter_context(parquet.ParquetWriter(path, table.schema))
            writer.write_table(table)
            where = {
                "data/chunk_index": chunk,
                "data/file_index": file,
                "dataset_from_index": total,
                "dataset_to_index": total + len(steps),
                "meta/episodes/chunk_index": 0,
                "meta/episodes/file_index": 0,
            }
            episodes.append({"episode_index": number} | facts | where | own)
            total, file_bytes = total + len(steps), file_bytes + table.nbytes

    for key, signal in zip(_OBSERVATIONS, card["signals"].values(), strict=False):
        features[key]["names"] = signal["channels"]
    info = {
        "codebase_version": "v3.0",
        "robot_type": None,
        "fps": fps,
        "total_episodes": len(episodes),
        "total_frames": total,
        "total_tasks": len(tasks),
        "chunks_size": _FILES_PER_CHUNK,
        "data_files_size_in_mb": _FILE_MB,
        "video_files_size_in_mb": 200,
        "data_path": _DATA_PATH,
        "video_path": None,
        "splits": _ranges([episode["split"] for episode in episodes]),
        "features": features,
    }
    meta = folder / "meta"
    parquet.write_table(
        arrow.Table.from_pylist(episodes), _made(meta / "episodes/chunk-000/file-000.parquet")
    )
    columns_of_tasks = {"task_index": list(tasks.values()), "task": list(tasks)}
    listed = arrow.table(columns_of_tasks, metadata={"pandas": json.dumps(_TASKS_INDEX)})
    parquet.write_table(listed, meta / "tasks.parquet")
    totals = {key: one.to_dict() for key, one in statistics.items()}
    for name, content in (("info.json", info), ("stats.json", totals)):
        (meta / name).write_text(json.dumps(content, indent=1) + "\n", "utf-8")


def _ranges(splits: list[str]) -> dict[str, str]:
    """Without splits, all is "train", as in LeRobot's own datasets."""
    names = splits if any(splits) else ["train"] * len(splits)
    return {
        name: f"{names.index(name)}:{names.index(name) + names.count(name)}"
        for name in sorted({*names} - {""})
    }


def _made(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
