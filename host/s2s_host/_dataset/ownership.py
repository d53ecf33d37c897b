"""Finds the window that each sample belongs to."""

import numpy as np
from numpy.typing import NDArray

from s2s_host._dataset.model import Audit, Span
from s2s_host._signals import Floats

Owners = NDArray[np.int32]  # for each row, an index into the audit's windows
NO_WINDOW = -1


def owners(audit: Audit) -> tuple[Owners, Owners]:
    """Of the IMU's rows, and of the EMG's."""
    signals, signed = audit.loaded.signals, audit.loaded.signed
    if signed:
        # Time will not do: a window that failed may claim a verified one's time.
        numbers = np.arange(len(signed.rows), dtype=np.int32)
        imu, emg = (np.repeat(numbers, counts) for counts in zip(*signed.rows, strict=True))
        return imu, emg
    emg_t = signals.emg.t if signals.emg else np.zeros(0)
    return _by_time(signals.t, audit.windows), _by_time(emg_t, audit.windows)


def _by_time(t: Floats, windows: list[Span]) -> Owners:
    """On the audit's clock, which never steps back."""
    found = np.full(len(t), NO_WINDOW, np.int32)
    for number, span in enumerate(windows):
        found[slice(*np.searchsorted(t, (span.start_s, span.stop_s)))] = number
    return found
