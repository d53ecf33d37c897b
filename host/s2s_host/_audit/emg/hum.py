"""Removes mains hum by fitting it and subtracting it, which leaves the muscle around its frequency in place.

In each block of a second, with f the mains frequency there,

    hum(t) = Σ over harmonics k of a_k cos(2π k f t) + b_k sin(2π k f t)

is fitted by least squares, and the blocks are cross-faded. Samples are weighted by the inverse of the
muscle's power about them, so the hum is learnt in the pauses and a burst is not mistaken for it.

Paper: Mewett, Nazeran and Reynolds, "Removing power line noise from recorded EMG" (2001), call this
regression-subtraction. They fit one frequency to one quiet stretch; here it follows the mains as it drifts.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from s2s_host._core.signals import Floats, Signals
from s2s_host._laws.window import even_slots

_BLOCK_S = 1.0
_LONGEST_STEP_S = 0.1  # after a longer gap, the phase is found afresh
_OFFSETS_HZ = np.linspace(-1.2, 1.2, 121)  # the mains drifts, and a sensor's clock may be 2 % off
_TRACKED_BLOCKS = 5  # that share in finding the frequency
_MOST_HARMONICS = 9
_BESIDE_HZ = np.array([-7, -5, -3, 3, 5, 7])
_LEAST_PROMINENCE = 4  # a harmonic's power over that beside it; a weaker one is left alone
_POWER_S = 0.1  # over which the muscle's power is taken


def without_hum(signals: Signals, mains_hz: Mapping[str, float]) -> Signals:
    """`mains_hz` gives the nominal frequency for each channel to be cleaned, such as {"emg3": 50}."""
    if (emg := signals.emg) is None:
        return signals
    channels = np.array(emg.channels)
    for name, nominal_hz in mains_hz.items():
        number = int(name.removeprefix("emg"))
        channels[:, number] = cleaned(emg.t, channels[:, number], nominal_hz)
    return replace(signals, emg=replace(emg, channels=channels))


def cleaned(t: Floats, channel: Floats, nominal_hz: float) -> Floats:
    """One channel without its hum. Masked samples, and stretches too short to fit, stay as they are."""
    result, steps, known = channel.copy(), np.diff(t), np.isfinite(channel)
    breaks = np.flatnonzero((steps > _LONGEST_STEP_S) | (steps < 0) | (known[1:] != known[:-1])) + 1
    for start, stop in pairwise([0, *breaks.tolist(), len(t)]):
        if stop - start >= 32 and known[start] and (span_s := t[stop - 1] - t[start]) >= _BLOCK_S / 4:
            slots, _ = even_slots(t[start:stop])  # times of arrival are not those of sampling
            result[start:stop] -= _hum(slots * span_s / slots[-1], channel[start:stop], nominal_hz)
    return result


def _hum(t: Floats, values: Floats, nominal_hz: float) -> Floats:
    rate_hz = (len(t) - 1) / t[-1]
    size = min(len(t), round(_BLOCK_S * rate_hz))
    starts = np.linspace(0, len(t) - size, int(np.ceil(2 * (len(t) - size) / size)) + 1).round().astype(int)
    blocks = [slice(start, start + size) for start in starts]
    taper, values = np.hanning(size + 2)[1:-1], values - values.mean()
    orders = np.arange(1, _MOST_HARMONICS + 1)
    orders = orders[orders * nominal_hz < rate_hz / 2 - 2]
    hum, weights = np.zeros(len(t)), np.ones(len(t))
    for _ in range(2):  # the first fit shows where the muscle is quiet
        weighted = np.array([taper * weights[block] * values[block] for block in blocks])
        tracked_hz = _tracked(weighted, rate_hz, nominal_hz)
        present = orders[_prominence(weighted, rate_hz, tracked_hz, orders) > _LEAST_PROMINENCE]
        hum, cover = np.zeros(len(t)), np.zeros(len(t))
        for block, mains_hz in zip(blocks, tracked_hz, strict=True):
            phases = 2 * np.pi * mains_hz * np.outer(t[block] - t[block.start], present)
            tones = np.column_stack((np.ones(size), np.cos(phases), np.sin(phases)))
            weighed = tones.T * (taper * weights[block])
            sizes = np.linalg.lstsq(weighed @ tones, weighed @ values[block])[0]
            hum[block] += taper * (tones[:, 1:] @ sizes[1:])
            cover[block] += taper
        hum /= cover
        power = np.convolve((values - hum) ** 2, np.ones(max(1, round(_POWER_S * rate_hz))), "same")
        weights = 1 / (power + (np.quantile(power, 0.25) or 1.0))
    return hum


def _tracked(blocks: Floats, rate_hz: float, nominal_hz: float) -> Floats:
    """For each block, the frequency near the nominal one that is strongest in it and its neighbours."""
    phases = 2 * np.pi * np.outer(np.arange(blocks.shape[1]) / rate_hz, nominal_hz + _OFFSETS_HZ)
    power = (blocks @ np.cos(phases)) ** 2 + (blocks @ np.sin(phases)) ** 2
    padded = np.pad(power, ((_TRACKED_BLOCKS // 2,) * 2, (0, 0)))
    pooled = np.lib.stride_tricks.sliding_window_view(padded, _TRACKED_BLOCKS, axis=0).sum(-1)
    return np.asarray(nominal_hz + _OFFSETS_HZ[pooled.argmax(1)])


def _prominence(blocks: Floats, rate_hz: float, tracked_hz: Floats, orders: Floats) -> Floats:
    """For each harmonic, its power over that of the frequencies beside it."""
    power = np.zeros((len(orders), 1 + len(_BESIDE_HZ)))
    length = 4 * blocks.shape[1]
    for block, mains_hz in zip(blocks, tracked_hz, strict=True):
        bins = np.rint((orders[:, None] * mains_hz + [0, *_BESIDE_HZ]) * length / rate_hz).astype(int)
        power += np.abs(np.fft.rfft(block, length).take(bins, mode="clip")) ** 2
    return np.asarray(power[:, 0] / np.maximum(np.median(power[:, 1:], axis=1), np.finfo(float).tiny))
