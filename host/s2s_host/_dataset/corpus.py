"""Reads NAME.imu.csv (t,ax,ay,az[,gx,gy,gz] in SI units) with the NAME.emg.csv on its clock, if any."""

import csv
from array import array
from collections.abc import Callable
from pathlib import Path

import numpy as np

from s2s_host._signals import Emg, Floats, Signals

_IMU_COLUMNS = ["t", "ax", "ay", "az", "gx", "gy", "gz"]
_IMU_SUFFIX = ".imu.csv"


def read(path: str | Path) -> Signals:
    """Raises ValueError, naming the file and the cause, for anything that is not such a recording."""
    path, emg = Path(path), None
    imu = _table(path, _is_imu, "t,ax,ay,az,gx,gy,gz, or t,ax,ay,az without a gyro")
    if emg_path := _emg_beside(path):
        table = _table(emg_path, _is_emg, "t,emg0 with any further channels as emg1, emg2 and so on")
        emg = Emg(table[:, 0], table[:, 1:])
    return Signals(imu[:, 0], imu[:, 1:4], imu[:, 4:] if imu.shape[1] > 4 else None, emg)


def _is_imu(header: list[str]) -> bool:
    return header in (_IMU_COLUMNS, _IMU_COLUMNS[:4])


def _is_emg(header: list[str]) -> bool:
    return len(header) > 1 and header == ["t", *(f"emg{number}" for number in range(len(header) - 1))]


def _emg_beside(path: Path) -> Path | None:
    """With several IMUs the files are NAME.PLACEMENT.imu.csv, and they share NAME.emg.csv."""
    if not path.name.endswith(_IMU_SUFFIX):
        return None
    stem = path.name.removesuffix(_IMU_SUFFIX)
    candidates = (path.with_name(f"{name}.emg.csv") for name in (stem, stem.rsplit(".", 1)[0]))
    return next((candidate for candidate in candidates if candidate.exists()), None)


def _table(path: Path, accepts: Callable[[list[str]], bool], wanted: str) -> Floats:
    numbers = array("d")
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows = csv.reader(file)
            header = [name.strip() for name in next(rows, [])]
            if not accepts(header):
                raise ValueError(
                    f"{path} starts with {','.join(header)[:80]!r}; its columns must be {wanted}"
                )
            for row in filter(None, rows):
                try:
                    numbers.extend(float(cell) for cell, _ in zip(row, header, strict=True))
                except ValueError:
                    found = ",".join(row)[:80]
                    message = f"{path}, line {rows.line_num}: expected {len(header)} numbers, found {found!r}"
                    raise ValueError(message) from None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except (UnicodeDecodeError, csv.Error):
        raise ValueError(f"{path} is not a CSV file in UTF-8") from None
    table = np.array(numbers).reshape(-1, len(header))
    if len(table) < 2:
        raise ValueError(f"{path} holds fewer than two samples")
    if not np.isfinite(table[:, 0]).all() or not (np.diff(table[:, 0]) > 0).any():
        raise ValueError(f"{path}: the column t must be a time in seconds that advances")
    return table
