"""The soundness of each EMG channel. Each measurement reports the worst channel.

    clipped  the pile-up of samples at the highest or lowest value, as a share of the window
    flat     the longest run of samples that repeat the one before, likewise
    hum      Σ over blocks of N samples of 2 |Σ x[n] exp(-2πi f n / rate)|² / N, over Σ x², at 50 or 60 Hz

Paper: Fraser, Chan, Green and MacIsaac, "Automated biosignal quality analysis for electromyography using a
one-class support vector machine" (2014), count saturation and mains interference among EMG's contaminants.

Departures: they train a classifier on clean EMG, and we measure each fault directly, so that it can be named.
The converter's rails need not be known. Hum is measured in blocks of 400 ms, since the mains drifts.

On the board: `s2s/laws/emg.py`.
"""

from functools import lru_cache

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values, centred
from s2s_host._laws.v1 import limits
from s2s_host._laws.v1.integrity import longest_run, pile_up
from s2s_host._laws.window import EmgBlock

_MAINS_HZ = (50, 60)
_LEAST_RATE_FOR_HUM_HZ = 130  # a little over twice the higher of those
_RATE_DECIMALS = 2  # rates that round alike share their tones
_LEAST_POWER = 1e-300  # so that a flat channel's can be divided by


def measure(emg: EmgBlock) -> Values:
    values = {"emg_lost_permille": 1000 * emg.lost}
    if not emg.values.size:
        return values
    is_envelope, count = emg.kind == "envelope", emg.values.shape[1]
    flat = max(_flat(channel, is_envelope) for channel in emg.values)
    clipped = max(pile_up(channel, high=True) for channel in emg.values)
    if not is_envelope:  # which rests at its lowest value
        clipped = max(clipped, *(pile_up(channel, high=False) for channel in emg.values))
    return values | {
        "emg_flat_permille": 1000 * flat / count,
        "emg_clipped_permille": 1000 * clipped / count,
        "emg_hum_permille": 1000 * _hum(emg),
    }


def _flat(channel: Floats, is_envelope: bool) -> int:
    repeats = channel[1:] == channel[:-1]
    # An envelope may rest at its lowest value, unless it is stuck above zero for the whole window.
    if is_envelope and (channel[0] == 0 or not repeats.all()):
        repeats &= channel[1:] != channel.min()
    return longest_run(repeats)


def hum_block_size(emg: EmgBlock) -> int:
    """In samples, or 0 if hum cannot be measured."""
    size = int(emg.rate_hz * limits.HUM_BLOCK_MS / 1000 + 0.5)
    return 0 if emg.rate_hz < _LEAST_RATE_FOR_HUM_HZ or size > emg.values.shape[1] else size


def _hum(emg: EmgBlock) -> float:
    channels, count = emg.values.shape
    if not (size := hum_block_size(emg)):
        return 0.0
    blocks = centred(emg.values[:, : count // size * size].reshape(channels, -1, size))
    # |Σ x exp(-iφ)|² = (Σ x cos φ)² + (Σ x sin φ)², added up over the blocks: (channels, frequencies)
    cosines, sines = tones(emg.rate_hz, size)
    mains = 2 * ((blocks @ cosines) ** 2 + (blocks @ sines) ** 2).sum(1) / size
    # Σ x²
    power = (blocks * blocks).sum((1, 2))
    return float((mains.max(1) / np.maximum(power, _LEAST_POWER)).max())


def tones(rate_hz: float, size: int) -> tuple[Floats, Floats]:
    """The cosines and the sines for one block, with a column for each frequency of the mains."""
    return _tones(round(rate_hz, _RATE_DECIMALS), size)


@lru_cache(maxsize=16)
def _tones(rate_hz: float, size: int) -> tuple[Floats, Floats]:
    phase = 2 * np.pi * np.outer(np.arange(size) / rate_hz, _MAINS_HZ)
    return np.cos(phase), np.sin(phase)
