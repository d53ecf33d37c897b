"""The heartbeat that shakes a resting body, as a period in the envelope of its fine vibration."""

from micropython import const

from s2s import limits
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import ROW, add_share, centre, clear, comb, dot, largest, lengths, norm, normalise, total
from s2s.laws.workspace import Workspace, fine_detail, rise
from s2s.window import zeros

_COUNT = const(125)
_SHAKE_FLOOR = const(4000)  # the sum of a row of 1/256 m/s², and of 1/1024 rad/s
_BEAT_FLOOR = const(16_777)  # a length of 0.25 after `rise`, where the mean of a row is 2^19 / 125
_WINDOWS = limits.MEMORY_WINDOWS + 1
_PAD = limits.PULSE_RISE_POINTS // 2 + 2


class Heartbeat:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._envelopes = zeros("i", _WINDOWS * ROW)  # oldest first, each of length UNIT / 2
        self._newest = memoryview(self._envelopes)[(_WINDOWS - 1) * ROW :]
        self._shaking = space.rows[6][_PAD:]
        self._resting = 0  # windows in a row

    def measure(self, at_rest: bool, memory: int) -> None:
        space = self._space
        self._resting = min(self._resting, memory) + 1 if at_rest else 0
        space["rest_permille"] = 1000 * self._resting // _WINDOWS
        if at_rest:
            self._add_envelope()
        if self._resting == _WINDOWS:
            self._find_period()

    def _add_envelope(self) -> None:
        space, shaking = self._space, self._shaking
        padded = space.rows[6]
        space.pause()
        fine_detail(space.scratch, space.points, 6)
        clear(padded, 0, 2 * ROW)
        for first in (0, 3):
            row = space.rows[first]
            lengths(row, row, _COUNT)
            add_share(shaking, row, _COUNT, total(row, _COUNT) + _SHAKE_FLOOR)
            space.pause()
        centre(shaking, shaking, _COUNT)
        rise(padded, _COUNT + 2 * _PAD, limits.PULSE_RISE_POINTS)
        comb(self._envelopes, self._envelopes, (_WINDOWS - 1) * ROW, ROW, 0)
        normalise(self._newest, padded, _COUNT, 2 * (norm(padded, _COUNT) + _BEAT_FLOOR))

    def _find_period(self) -> None:
        space = self._space
        shortest, longest = limits.PULSE_POINTS
        scores = space.scratch
        for lag in range(shortest, longest + 1):
            if lag % 8 == 0:
                space.pause()
            # In millionths. Longer periods are marked down, or two beats could pass for one.
            scores[lag] = (dot(self._envelopes, self._envelopes, _WINDOWS * ROW - lag, lag) >> 10) * (
                256 - lag
            ) >> 8
        period = largest(scores, shortest, longest + 1)
        space["pulse_permille"] = (scores[period] + 500) // 1000
        space["heart_rate_bpm"] = muldiv(60, space.rate_mhz, 1000 * space.block * period)
