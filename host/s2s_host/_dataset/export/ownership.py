"""Finds the window that each sample belongs to."""

from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from s2s_host._dataset.model import Audit, Span
from s2s_host._device.keys import Trust
from s2s_host._signals import LOST, Floats
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.recording import read_events
from s2s_host._stream.verifier import Verifier

Owners = NDArray[np.int32]  # for each row, an index into the audit's windows
NO_WINDOW = -1


def by_time(t: Floats, windows: list[Span]) -> Owners:
    """For imported data, on the audit's clock, which never steps back."""
    owners = np.full(len(t), NO_WINDOW, np.int32)
    for number, span in enumerate(windows):
        owners[slice(*np.searchsorted(t, (span.start_s, span.stop_s)))] = number
    return owners


class _NoPhysics:
    """Counting rows needs no second judgement."""

    def check(self, *_: object, **__: object) -> SimpleNamespace:
        return SimpleNamespace(state="agrees", reason="", result=None)


def by_frame(audit: Audit, trust: Trust) -> tuple[Owners, Owners]:
    """IMU rows, then EMG rows. Time will not do: a window that failed may claim a verified one's time."""
    loaded = audit.loaded
    rows: dict[tuple[bytes | None, int | None], list[int]] = {}
    for event in read_events(loaded.paths[0], Verifier(trust, lambda *_: _NoPhysics())):
        if isinstance(event, WindowChecked) and event.header and event.window:
            kept = [int((counts[:, :1] != LOST).sum()) for counts in (event.window.imu, event.window.emg)]
            rows.setdefault((event.header.stream_id, event.sequence), kept)
    names = [(span.header.stream_id if span.header else None, span.sequence) for span in audit.windows]
    sizes = np.array([rows.get(name, [0, 0]) for name in names], int).reshape(-1, 2)
    imu, emg = (np.repeat(np.arange(len(names), dtype=np.int32), column) for column in sizes.T)
    signals = loaded.signals
    if len(imu) != len(signals.t) or len(emg) != (len(signals.emg.t) if signals.emg else 0):
        raise ValueError(f"{loaded.name} changed while it was being read: try again")
    return imu, emg
