"""A board's previews and windows, in the units and the form that the scope draws.

Each gives a block for the IMU, and one for any EMG. A block has evenly spaced points from `start_s` on the
board's clock. Each channel has one line of values, or for a preview two: each slice's least and most.
A line is little-endian float32 in base64, which is far quicker to write than decimals. NaN is a lost sample.
"""

import base64
from typing import Any

import numpy as np

from s2s_host._core.signals import IMU_CHANNELS, LOST, BoardSetup, BoardWindow, Counts, Floats
from s2s_host._stream.preview import Preview

Json = dict[str, Any]


def strips(setup: BoardSetup) -> list[Json]:
    """The plots of a board. Each spans at least `least_span`, so that a quiet sensor looks quiet."""
    emg_unit = "µV" if setup.emg_uv_per_count else "counts"
    plots = [("emg", name, emg_unit, 40, [name]) for name in _emg_names(setup)]
    plots.append(("imu", "Acceleration", "m/s²", 2, list(IMU_CHANNELS[:3])))
    if setup.gyro_scale:
        plots.append(("imu", "Angular rate", "rad/s", 1, list(IMU_CHANNELS[3:])))
    keys = ("sensor", "title", "unit", "least_span", "channels")
    return [dict(zip(keys, plot, strict=True)) for plot in plots]


def window_blocks(window: BoardWindow, setup: BoardSetup) -> Json:
    start_s, span_s = window.start_us / 1e6, window.seconds(setup)
    blocks = {"imu": _block(start_s, span_s, IMU_CHANNELS, [_imu(window.imu, setup)])}
    if len(window.emg):  # its rows span the window too
        start_s += window.emg_offset_us / 1e6
        blocks["emg"] = _block(start_s, span_s, _emg_names(setup), [_emg(window.emg, setup)])
    return blocks


def preview_blocks(preview: Preview, setup: BoardSetup) -> Json:
    """The preview must have the channels of the set-up."""
    imu_hz = setup.imu_rate_mhz / 1000
    end_s = preview.window_start_us / 1e6 + preview.filled / imu_hz
    blocks = {}
    for sensor, names, convert, channels, rows, rate_hz in (
        ("imu", IMU_CHANNELS, _imu, preview.imu, preview.imu_rows, imu_hz),
        ("emg", _emg_names(setup), _emg, preview.emg, preview.emg_rows, setup.emg_rate_hz),
    ):
        if channels and len(channels[0].trace) and rows and rate_hz:
            least, most = np.transpose([channel.trace for channel in channels])
            lines = [convert(least, setup), convert(most, setup)]
            blocks[sensor] = _block(end_s - rows / rate_hz, rows / rate_hz, names, lines)
    return blocks


def _emg_names(setup: BoardSetup) -> tuple[str, ...]:
    return tuple(f"emg{number}" for number in range(setup.emg_channels))


def _imu(counts: Counts, setup: BoardSetup) -> Floats:
    return np.where(counts == LOST, np.nan, setup.to_si(counts))


def _emg(counts: Counts, setup: BoardSetup) -> Floats:
    return np.where(counts == LOST, np.nan, counts * (setup.emg_uv_per_count or 1.0))


def _block(start_s: float, span_s: float, names: tuple[str, ...], lines: list[Floats]) -> Json:
    """Each of `lines` is (points, channels)."""
    channels = {
        name: [base64.b64encode(line[:, column].astype("<f4").tobytes()).decode() for line in lines]
        for column, name in enumerate(names)
    }
    return {"start_s": start_s, "step_s": span_s / len(lines[0]), "channels": channels}
