"""What each key of a finding's `correction` does to the samples.

The audit applies a correction to prove it, and `fix` to mend a copy. Stored records name these keys, so the
meaning of one never changes.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from s2s_host._audit.emg.hum import without_hum
from s2s_host._audit.emg.rotation import turned
from s2s_host._audit.encoding import signed, swapped_bytes, unwrapped
from s2s_host._core.blocks import columns, from_rows
from s2s_host._core.recording import Finding
from s2s_host._core.signals import IMU_CHANNELS, Floats, Signals


def corrected(signals: Signals, correction: Mapping[str, Any]) -> Signals:
    """A copy, with the keys of `STEPS` applied in that order. Other keys say nothing about samples."""
    for key, step in STEPS.items():
        if key in correction:
            signals = step(signals, correction[key])
    return signals


def combined(findings: Iterable[Finding]) -> dict[str, Any]:
    """The corrections of one recording's findings as one, with only the keys that change samples."""
    whole: dict[str, Any] = {}
    for key, value in (item for finding in findings for item in finding.correction.items()):
        if key in STEPS:
            whole[key] = whole.get(key, {}) | value if isinstance(value, dict) else value
    return whole


def axes_matrix(names: Sequence[str]) -> Floats:
    """For ("-y", "x", "z"), the matrix whose product with a vector has those components."""
    return np.array([np.eye(3)["xyz".index(name[-1])] * (-1 if name[0] == "-" else 1) for name in names])


def _with_imu(signals: Signals, imu: Floats) -> Signals:
    return replace(signals, accel=imu[:, :3], gyro=None if signals.gyro is None else imu[:, 3:])


def _by_channel(
    change: Callable[[Floats, float], Floats],
) -> Callable[[Signals, Mapping[str, float]], Signals]:
    def step(signals: Signals, sizes: Mapping[str, float]) -> Signals:
        imu = signals.imu().copy()
        for name, size in sizes.items():
            imu[:, IMU_CHANNELS.index(name)] = change(imu[:, IMU_CHANNELS.index(name)], size)
        return _with_imu(signals, imu)

    return step


def moved_back(imu: Floats, places: int, accel_per_gyro: float) -> Floats:
    """Rows whose six counts each came `places` too late. `accel_per_gyro` is the ratio of the two scales."""
    scales = np.repeat((accel_per_gyro, 1.0), 3)
    return np.asarray(np.roll(imu / scales, -places, axis=-1) * scales)


def _realign(signals: Signals, slips: Sequence[Mapping[str, Any]]) -> Signals:
    """Each slip moves every row from its `row` on, on top of the slips before it."""

    @lru_cache(maxsize=1)  # both sensors ask for the same rows
    def realigned(start: int, stop: int) -> Floats:
        imu = signals.at(range(start, stop), range(0)).imu().copy()
        for slip in slips:
            moved = imu[max(slip["row"] - start, 0) :]
            moved[:] = moved_back(moved, slip["places"], slip["accel_per_gyro"])
        return imu

    accel = from_rows(signals.accel.shape, lambda rows: realigned(rows.start, rows.stop)[:, :3])
    gyro = from_rows(signals.accel.shape, lambda rows: realigned(rows.start, rows.stop)[:, 3:])
    return replace(signals, accel=accel, gyro=None if signals.gyro is None else gyro)


def _scale_accel(signals: Signals, scale: float) -> Signals:
    return replace(signals, accel=from_rows(signals.accel.shape, lambda rows: signals.accel[rows] * scale))


def _on_gyro(change: Callable[[Floats, Any], Floats]) -> Callable[[Signals, Any], Signals]:
    def step(signals: Signals, how: Any) -> Signals:
        if (gyro := signals.gyro) is None:
            return signals
        return replace(signals, gyro=from_rows(gyro.shape, lambda rows: change(gyro[rows], how)))

    return step


def _shift_gyro(signals: Signals, shift_ms: float) -> Signals:
    """The end that has nothing to move in becomes NaN, since it was never measured."""
    if (gyro := signals.gyro) is None:
        return signals

    def moved(rows: slice) -> Floats:
        t, wanted = signals.t, signals.t[rows] - shift_ms / 1000
        near = slice(None)
        if len(wanted) < len(t):
            first, last = np.searchsorted(t, wanted[[0, -1]], "right")
            near = slice(max(first - 1, 0), last + 1)
        return np.column_stack(
            [np.interp(wanted, t[near], one, np.nan, np.nan) for one in columns(gyro[near])]
        )

    return replace(signals, gyro=from_rows(gyro.shape, moved))


def _shift_emg(signals: Signals, shift_ms: float) -> Signals:
    return replace(signals, emg=signals.emg and replace(signals.emg, t=signals.emg.t + shift_ms / 1000))


# The order is that of the diagnosis: each value is stated for data that the steps before it have mended.
STEPS: dict[str, Callable[[Signals, Any], Signals]] = {
    "swap_bytes": _by_channel(swapped_bytes),  # by channel, the size of one count
    "read_as_signed": _by_channel(signed),  # by channel, the whole range
    "unwrap": _by_channel(unwrapped),  # likewise
    "realign": _realign,
    "accel_scale": _scale_accel,
    "gyro_shift_ms": _shift_gyro,
    "gyro_axes": _on_gyro(lambda gyro, names: gyro @ axes_matrix(names).T),
    "gyro_scale": _on_gyro(lambda gyro, scale: gyro * scale),
    "gyro_bias": _on_gyro(lambda gyro, bias: gyro - np.array(bias)),  # in rad/s, to be taken away
    "emg_shift_ms": _shift_emg,
    "emg_hum": without_hum,  # by channel, the nominal frequency of the mains in Hz
    "emg_turn": turned,  # in channels. It renumbers them, so mask any before it
}
