"""Reads `imu_raw` and `emg_raw`, as `certify` takes them, and the array that `certify_batch` takes."""

import struct
from collections.abc import Mapping
from functools import reduce
from numbers import Real
from operator import iadd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.signals import Emg, Floats, Signals

Raw = Mapping[str, Any]

_ROWS = {list, tuple}


def _field(raw: Raw | None, owner: str, key: str) -> Any:
    if not isinstance(raw, Mapping):
        raise ValueError(f"{owner} must be a dictionary, not {type(raw).__name__}")
    if raw.get(key) is None:
        raise ValueError(f"{owner} has no {key!r}")
    return raw[key]


def _packed(values: Any, code: str) -> Any:
    """A plain list of numbers, or of equal rows of them, as an array: in half of the time that numpy takes.

    Anything else comes back as it is, for numpy to convert or to refuse. `code` is struct's "d" or "q".
    """
    if type(values) is not list or not values:
        return values
    flat, shape = values, [len(values)]
    if type(values[0]) in _ROWS:
        if not set(map(type, values)) <= _ROWS or len(set(map(len, values))) > 1:
            return values
        flat, shape = reduce(iadd, values, []), [len(values), len(values[0])]
    if not flat or not isinstance(flat[0], int | float):
        return values
    try:
        return np.frombuffer(struct.Struct(f"{len(flat)}{code}").pack(*flat), code).reshape(shape)
    except (struct.error, TypeError, OverflowError):
        return values


def _numbers(values: Any, name: str) -> Floats:
    try:
        return np.asarray(_packed(values, "d"), dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must hold numbers, in rows of equal length") from None


def _seconds(raw: Raw | None, owner: str) -> tuple[Floats, int]:
    """Times from the first, and the first in nanoseconds. Floats alone would blur times since 1970."""
    name = f"{owner}['timestamps_ns']"
    try:
        stamps = np.asarray(_packed(_field(raw, owner, "timestamps_ns"), "q"))
    except ValueError as error:
        raise ValueError(str(error) if owner in str(error) else f"{name} must be a flat list") from None
    stamps = stamps.astype(np.int64, copy=False) if stamps.dtype.kind in "iu" else _numbers(stamps, name)
    if stamps.ndim != 1:
        raise ValueError(f"{name} must be a flat list")
    origin = int(stamps[0]) if len(stamps) and abs(float(stamps[0])) < 2**63 else 0
    return (stamps - origin) / 1e9, origin


def _axes(values: Any, key: str, count: int) -> Floats:
    rows = _numbers(values, f"imu_raw[{key!r}]")
    if count == 0 and rows.size == 0:
        return rows.reshape(0, 3)
    if rows.shape != (count, 3):
        raise ValueError(
            f"imu_raw[{key!r}] must have shape ({count}, 3), like the timestamps, not {rows.shape}"
        )
    return rows


def _emg(raw: Raw, origin_ns: int) -> Emg:
    t, emg_origin_ns = _seconds(raw, "emg_raw")
    channels = _numbers(_field(raw, "emg_raw", "channels"), "emg_raw['channels']")
    kind = raw.get("kind") or "raw"
    if kind not in ("raw", "envelope"):
        raise ValueError(f"emg_raw['kind'] must be 'raw' or 'envelope', not {kind!r}")
    if len(t) == 0 and channels.size == 0:
        channels = channels.reshape(1, 0)
    if channels.ndim != 2 or channels.shape[1] != len(t) or not len(channels):
        raise ValueError(
            f"emg_raw['channels'] must be one list per channel, each of {len(t)} values, "
            f"not shape {channels.shape}"
        )
    return Emg(t + (emg_origin_ns - origin_ns) / 1e9, channels.T, "raw" if kind == "raw" else "envelope")


def read(imu_raw: Raw | None, emg_raw: Raw | None) -> tuple[Signals, int]:
    """The signals, timed from the first IMU sample, and that sample's time in nanoseconds."""
    if imu_raw is None and emg_raw is not None:
        origin_ns = _seconds(emg_raw, "emg_raw")[1]
        return Signals.emg_alone(_emg(emg_raw, origin_ns)), origin_ns
    t, origin_ns = _seconds(imu_raw, "imu_raw")
    accel = _axes(_field(imu_raw, "imu_raw", "accel"), "accel", len(t))
    gyro = (imu_raw or {}).get("gyro")
    if gyro is not None:
        gyro = None if isinstance(gyro, list | tuple) and not gyro else _axes(gyro, "gyro", len(t))
    return Signals(t, accel, gyro, None if emg_raw is None else _emg(emg_raw, origin_ns)), origin_ns


def read_batch(imu: Any, rate_hz: Any) -> tuple[Floats, NDArray[Any]]:
    """The times that `read` would get from whole nanoseconds, and the windows. An array is not copied."""
    if isinstance(rate_hz, bool) or not isinstance(rate_hz, Real) or not 1e-3 <= float(rate_hz) <= 1e6:
        raise ValueError(f"rate_hz must be from 0.001 to a million samples a second, not {rate_hz!r}")
    windows = imu if isinstance(imu, np.ndarray) and imu.dtype.kind in "fiu" else _numbers(imu, "imu")
    if windows.shape == (0,):
        windows = windows.reshape(0, 0, 6)
    if windows.ndim != 3 or windows.shape[2] not in (3, 6):
        raise ValueError(
            f"imu must have the shape (windows, samples, 6), or 3 with no gyro, not {windows.shape}"
        )
    return np.rint(np.arange(windows.shape[1]) * (1e9 / float(rate_hz))) / 1e9, windows


def write(signals: Signals, origin_ns: int = 0) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
    """The inverse of `read`, as arrays."""

    def stamps(t: Floats) -> Any:
        return np.rint(t * 1e9).astype(np.int64) + origin_ns

    imu_raw = {"timestamps_ns": stamps(signals.t), "accel": np.asarray(signals.accel)}
    if signals.gyro is not None:
        imu_raw["gyro"] = np.asarray(signals.gyro)
    if (emg := signals.emg) is None:
        return imu_raw, None
    emg_raw = {"timestamps_ns": stamps(emg.t), "channels": emg.channels.T, "kind": emg.kind}
    return imu_raw if signals.has_imu else None, emg_raw
