"""The soundness of each EMG channel, and the muscle activity that they show together."""

import math
from array import array

from micropython import const

from s2s import limits
from s2s.dsp.samples import extremes, fill_emg, flat_samples, rectify, widen
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import ROW, UNIT, add_share, centre, clear, comb, dot, norm, normalise, total
from s2s.laws.workspace import Workspace
from s2s.window import Window, zeros

ACTIVITY_ROW = const(11)  # of the scratch; a channel at its mean adds 4096 / channels
_LEAST_HUM_RATE_HZ = const(130)
_MOST_BLOCKS = const(8)


def _tone(cycles: int, count: int, phase: float) -> array:
    """A row of length UNIT."""
    peak = UNIT * math.sqrt(2 / count)
    return array(
        "i", (round(peak * math.cos(2 * math.pi * (cycles * i / count - phase))) for i in range(count))
    )


class Emg:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        # 50 Hz and 60 Hz both repeat every 100 ms, so a block is folded to that length first.
        self._fold = space.setup.emg_rate_hz // 10
        self._block = space.setup.emg_rate_hz * limits.HUM_BLOCK_MS // 1000
        self._tones = [_tone(cycles, self._fold, phase) for cycles in (5, 6) for phase in (0, 0.25)]
        self._lines = (zeros("i", 2 * _MOST_BLOCKS), zeros("i", 2 * _MOST_BLOCKS))
        self._lengths = zeros("i", _MOST_BLOCKS)

    def measure(self, window: Window) -> bool:
        """Return whether there was any EMG to measure."""
        space, count = self._space, window.emg_count
        clear(space.rows[ACTIVITY_ROW], 0, ROW)
        for channel in range(space.setup.emg_channels):
            space.pause()
            lost = fill_emg(space.samples, window.emg, count, space.setup.emg_channels, channel)
            if count < ROW or lost == count:
                space["emg_lost_permille"] = 1000
                return False
            space["emg_lost_permille"] = muldiv(lost, 1000, count)
            self._channel(count)
        return True

    def _at_least(self, name: str, value: int) -> None:
        self._space[name] = max(self._space[name], value)

    def _channel(self, count: int) -> None:
        space = self._space
        samples, found, envelope = space.samples, space.small, space.scratch
        raw = space.setup.emg_kind == "raw"
        space.pause()
        extremes(samples, 0, count, 1, found)
        high, low = found[0], found[2]
        # An envelope may rest at its lowest value, but is stuck if it never leaves one above zero.
        resting = -1 if raw or high == low > 0 else low
        self._at_least("emg_clipped_permille", muldiv(max(0, found[1], found[3] if raw else 0), 1000, count))
        space.pause()
        self._at_least("emg_flat_permille", muldiv(flat_samples(samples, count, resting), 1000, count))
        if high == low:
            return
        space.pause()
        rectify(envelope, samples, count, muldiv(found[4], 256, count) if raw else low << 8)
        whole = (total(envelope, ROW) + (high - low) * ROW) * space.setup.emg_channels
        add_share(space.rows[ACTIVITY_ROW], envelope, ROW, whole)
        if space.setup.emg_rate_hz >= _LEAST_HUM_RATE_HZ:
            self._hum(min(count // self._block, _MOST_BLOCKS))

    def _hum(self, blocks: int) -> None:
        space, fold = self._space, self._fold
        row = space.scratch
        for block in range(blocks):
            space.pause()
            widen(row, space.samples, block * self._block, self._block)
            centre(row, row, self._block)
            length = self._lengths[block] = norm(row, self._block)
            comb(row, row, 2 * fold, 2 * fold, 1)
            comb(row, row, fold, fold, 1)
            normalise(row, row, fold, 2 * length + 1)
            for tone in range(4):
                share = abs(dot(row, self._tones[tone], fold, 0))
                self._lines[tone >> 1][2 * block + (tone & 1)] = muldiv(share, length, UNIT * UNIT)
        whole = norm(self._lengths, blocks) + 1
        for lines in self._lines:
            amplitude = muldiv(norm(lines, 2 * blocks), 10_000, whole)
            self._at_least("emg_hum_permille", muldiv(amplitude, amplitude, 100_000))
