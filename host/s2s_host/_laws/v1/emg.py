"""The soundness of each EMG channel."""

from functools import lru_cache

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values, centred
from s2s_host._laws.v1 import limits
from s2s_host._laws.v1.integrity import longest_run, pile_up
from s2s_host._laws.window import EmgBlock


@lru_cache(maxsize=16)
def _mains(rate_hz: float, count: int) -> Floats:
    """Cosine and sine at 50 Hz, then at 60 Hz, as columns."""
    phase = 2 * np.pi * np.arange(count)[:, None] / rate_hz * np.array([50, 50, 60, 60])
    return np.asarray(np.cos(phase - np.array([0, 1, 0, 1]) * np.pi / 2))


def _hum(emg: EmgBlock) -> float:
    """The largest share of any channel's power that lies at 50 Hz or at 60 Hz."""
    size = int(emg.rate_hz * limits.HUM_BLOCK_MS / 1000 + 0.5)
    if emg.rate_hz < 130 or size > emg.values.shape[1]:
        return 0.0
    blocks = centred(emg.values[:, : emg.values.shape[1] // size * size].reshape(len(emg.values), -1, size))
    lines = ((blocks @ _mains(round(emg.rate_hz, 2), size)) ** 2).sum(1).reshape(-1, 2, 2).sum(2)
    power = np.einsum("cbn,cbn->c", blocks, blocks)[:, None]
    return float((2 * lines / size / np.maximum(power, 1e-300)).max())


def _flat(row: Floats, resting_is_flat: bool) -> int:
    repeats = row[1:] == row[:-1]
    if resting_is_flat and (row[0] == 0 or not repeats.all()):
        repeats &= row[1:] != row.min()
    return longest_run(repeats)


def measure(emg: EmgBlock) -> Values:
    values = {"emg_lost_permille": 1000 * emg.lost}
    if not emg.values.size:
        return values
    envelope, count = emg.kind == "envelope", emg.values.shape[1]
    sides = (True,) if envelope else (True, False)
    return values | {
        "emg_flat_permille": 1000 * max(_flat(row, envelope) for row in emg.values) / count,
        "emg_clipped_permille": 1000
        * max(pile_up(row, side) for row in emg.values for side in sides)
        / count,
        "emg_hum_permille": 1000 * _hum(emg),
    }
