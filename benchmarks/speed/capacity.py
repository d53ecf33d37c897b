"""The highest IMU rate that the Pico sustains beside each number of EMG channels."""

from dataclasses import replace

from benchmarks.speed.rig import BenchError, stream
from s2s_host._device.boards import UnusableBoard
from s2s_host._device.budget import check_link

# An MPU-6050 divides 1 kHz by a whole number. These are the whole results that the laws accept, from 100 up.
RATES_HZ = (1000, 500, 250, 200, 125, 100)
CHANNELS = (3, 2, 1, 0)  # a Pico has three ADC pins free
_WINDOWS = 3


def _attempt(uf2, files, board, feed):
    check_link(board)
    run = stream(uf2, files, board, feed, _WINDOWS)
    first, last = run.arrivals[0][0], run.arrivals[-1][0]
    span = last.total - first.total
    return {
        "awake_percent": 100 * (last.awake - first.awake) / span,
        "cpu_percent": 100 * (last.busy - first.busy) / span,
        "i2c_percent": 100 * (last.bus - first.bus) / span,
    }


def highest_rates(uf2, files, board, feed_at):
    """Yields a row for each count of channels, but not one that a row with more channels already beats."""
    rates_hz = RATES_HZ
    for channels in CHANNELS:
        limit = "the sensor and the laws go no faster"
        for rate_hz in rates_hz:
            imu, emg = replace(board.imu, rate_hz=rate_hz), replace(board.emg, channels=channels)
            try:
                used = _attempt(uf2, files, replace(board, imu=imu, emg=emg), feed_at(rate_hz))
            except (BenchError, UnusableBoard) as error:
                limit = f"at {rate_hz} Hz, {error}"
                continue
            yield {"emg_channels": channels, "imu_rate_hz": rate_hz, "limit": limit, **used}
            rates_hz = rates_hz[: rates_hz.index(rate_hz)]
            break
