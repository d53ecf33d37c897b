"""The real recordings in $S2S_CORPUS. They belong to others, so the project holds none of them."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.folders import folder_named_by


@dataclass(frozen=True)
class Stream:
    """One IMU of one recording. A recording made with several IMUs gives several streams."""

    source: str
    name: str
    placement: str
    activity: str
    kind: str  # "human", "table" or "machine"
    path: Path


def shared(variable: str, path: str) -> Path:
    """A path within the folder of real data that an environment variable names."""
    return folder_named_by(variable, "real data") / path


def corpus_dir() -> Path:
    """Skips the calling test when no corpus is configured."""
    folder = folder_named_by("S2S_CORPUS", "real recordings")
    if not (folder / "index.csv").is_file():
        pytest.fail(f"S2S_CORPUS is {folder}, which holds no index.csv", pytrace=False)
    return folder


def streams() -> Iterator[Stream]:
    folder = corpus_dir()
    with (folder / "index.csv").open(newline="", encoding="utf-8") as index:
        rows = list(csv.DictReader(index))
    for row in rows:
        files = [name for name in row["files"].split(";") if name.endswith(".imu.csv")]
        for file, placement in zip(files, row["placement"].split(";"), strict=True):
            yield Stream(row["source"], row["name"], placement, row["activity"], row["kind"], folder / file)


@pytest.fixture(scope="session")
def corpus() -> list[Stream]:
    return list(streams())
