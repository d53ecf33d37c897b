"""The soundness of each EMG channel, and the muscle activity that they show together."""

import math
from array import array

from micropython import const

from s2s.dsp.envelope import add_share, bin_means, fold
from s2s.dsp.samples import extremes, fill_emg, flat_samples, rectify
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import ROW, UNIT, clear, dots, norm, normalise, total
from s2s.laws.workspace import Workspace, pairing
from s2s.window import Window, zeros

_LEAST_HUM_RATE_HZ = const(130)
_MOST_BLOCKS = const(7)

# Places in `limits.MEASUREMENTS`.
_EMG_LOST_PERMILLE = const(31)
_EMG_FLAT_PERMILLE = const(32)
_EMG_CLIPPED_PERMILLE = const(33)
_EMG_HUM_PERMILLE = const(34)


def _tones(period: int, step: int) -> array:
    """Cosine and sine at 50 Hz, then at 60 Hz, as rows of length UNIT."""
    tones, peak = zeros("i", 4 * step), UNIT * math.sqrt(2 / period)
    for row in range(4):
        for i in range(period):
            turns = (5 + row // 2) * i / period - row % 2 / 4
            tones[row * step + i] = round(peak * math.cos(2 * math.pi * turns))
    return tones


class Emg:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        # 50 Hz and 60 Hz both repeat every 100 ms, so each block of 400 ms is folded to that length.
        self._period = space.setup.emg_rate_hz // 10
        self._step = step = (self._period + 7) // 8 * 8
        self._tones = _tones(self._period, step)
        self._pairs = pairing((0, 0, step), (0, 2, step), (0, 2, 1), step)
        self._lines = zeros("i", 2 * _MOST_BLOCKS)

    def measure(self, window: Window) -> bool:
        """Return whether there was any EMG. In `activity`, a channel at its mean adds 4096 / channels."""
        space, count = self._space, window.emg_count
        clear(space.activity, 0, ROW, 1)
        for channel in range(space.setup.emg_channels):
            space.pause()
            lost = fill_emg(space.emg, window.emg, count, 4 * space.setup.emg_channels + channel)
            if count < ROW or lost == count:
                space.values[_EMG_LOST_PERMILLE] = 1000
                return False
            space.values[_EMG_LOST_PERMILLE] = muldiv(lost, 1000, count)
            self._channel(count)
        return True

    def _at_least(self, place: int, value: int) -> None:
        self._space.values[place] = max(self._space.values[place], value)

    def _channel(self, count: int) -> None:
        space = self._space
        samples, found, envelope = space.emg, space.small, space.scratch
        raw = space.setup.emg_kind == "raw"
        space.pause()
        found[5] = 1
        extremes(samples, 0, count, found)
        high, low = found[0], found[2]
        # An envelope may rest at its lowest value, but is stuck if it never leaves one above zero.
        resting = -1 if raw or high == low > 0 else low
        self._at_least(_EMG_CLIPPED_PERMILLE, muldiv(max(0, found[1], found[3] if raw else 0), 1000, count))
        space.pause()
        self._at_least(_EMG_FLAT_PERMILLE, muldiv(flat_samples(samples, count, resting), 1000, count))
        if high == low:
            return
        space.pause()
        rectify(envelope, samples, count, muldiv(found[4], 256, count) if raw else low << 8)
        space.pause()
        bin_means(envelope, count)
        whole = (total(envelope, ROW) + (high - low) * ROW) * space.setup.emg_channels
        add_share(space.activity, envelope, ROW, whole)
        blocks = min(count // (4 * self._period), _MOST_BLOCKS)
        if blocks and space.setup.emg_rate_hz >= _LEAST_HUM_RATE_HZ:
            self._hum(blocks)

    def _hum(self, blocks: int) -> None:
        space, pairs = self._space, self._pairs
        folds, count = space.scratch, blocks * self._step
        rest = fold(folds, space.emg, self._period, blocks, self._step)
        space.pause()
        space.small[0] = root(rest >> 5 << 6) << ((rest & 31) + 1)
        space.small[1] = norm(folds, count)
        normalise(folds, folds, count, norm(space.small, 2) + 1)
        pairs[1] = blocks
        for mains in range(2):
            pairs[3] = 2 * mains * self._step
            dots(folds, self._tones, self._lines, pairs)
            amplitude = muldiv(norm(self._lines, 2 * blocks), 10_000, UNIT * UNIT)
            self._at_least(_EMG_HUM_PERMILLE, muldiv(amplitude, amplitude, 100_000))
