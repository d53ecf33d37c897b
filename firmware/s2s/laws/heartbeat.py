"""The heartbeat that shakes a resting body, as a period in the envelope of its fine vibration."""

from micropython import const

from s2s.dsp.envelope import add_share
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import ROW, centre, clear, copy, dots, largest, lengths, norm, normalise, total
from s2s.laws.workspace import Workspace, fine_detail, pairing, rise
from s2s.limits import MEMORY_WINDOWS, PULSE_POINTS, PULSE_RISE_POINTS
from s2s.window import zeros

_COUNT = const(125)
_SHAKE_FLOOR = const(4000)  # the sum of a row of 1/256 m/s², and of 1/1024 rad/s
_BEAT_FLOOR = const(16_777)  # a length of 0.25 after `rise`, where the mean of a row is 2^19 / 125
_LAGS_AT_ONCE = const(14)
_WINDOWS = MEMORY_WINDOWS + 1
_PAD = PULSE_RISE_POINTS // 2 + 2

# Places in `limits.MEASUREMENTS`.
_REST_PERMILLE = const(41)
_PULSE_PERMILLE = const(42)
_HEART_RATE_BPM = const(43)


class Heartbeat:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._envelopes = zeros("i", _WINDOWS * ROW)  # oldest first, each of length UNIT / 2
        self._newest = memoryview(self._envelopes)[(_WINDOWS - 1) * ROW :]
        self._shaking = space.rows[6][_PAD:]
        self._pairs = [
            pairing((0, 1, 0), (lag, _LAGS_AT_ONCE, 1), (lag, 0, 1), _WINDOWS * ROW - lag)
            for lag in range(PULSE_POINTS[0], PULSE_POINTS[1] + 1, _LAGS_AT_ONCE)
        ]
        self._resting = 0  # windows in a row

    def measure(self, at_rest: bool, memory: int) -> None:
        space = self._space
        self._resting = min(self._resting, memory) + 1 if at_rest else 0
        space.values[_REST_PERMILLE] = 1000 * self._resting // _WINDOWS
        if at_rest:
            self._add_envelope()
        if self._resting == _WINDOWS:
            self._find_period()

    def _add_envelope(self) -> None:
        space, shaking = self._space, self._shaking
        padded = space.rows[6]
        space.pause()
        fine_detail(space.scratch, space.points, 6)
        clear(padded, 0, ROW, 2)
        for first in (0, 3):
            row = space.rows[first]
            lengths(row, row, _COUNT)
            add_share(shaking, row, _COUNT, total(row, _COUNT) + _SHAKE_FLOOR)
            space.pause()
        centre(shaking, shaking, _COUNT)
        rise(padded, _COUNT + 2 * _PAD, PULSE_RISE_POINTS)
        copy(self._envelopes, self._envelopes, (_WINDOWS - 1) * ROW, ROW)
        normalise(self._newest, padded, _COUNT, 2 * (norm(padded, _COUNT) + _BEAT_FLOOR))

    def _find_period(self) -> None:
        space = self._space
        shortest, longest = PULSE_POINTS
        scores = space.scratch
        envelopes = space.rows[1]  # a copy, with zeros for the lags to run into
        clear(envelopes, 0, ROW, _WINDOWS + 1)
        copy(envelopes, self._envelopes, _WINDOWS * ROW, 0)
        for plan in self._pairs:
            space.pause()
            dots(envelopes, envelopes, scores, plan)
        for lag in range(shortest, longest + 1):
            # In millionths. Longer periods are marked down, or two beats could pass for one.
            scores[lag] = (scores[lag] >> 10) * (256 - lag) >> 8
        period = largest(scores, shortest, longest + 1)
        space.values[_PULSE_PERMILLE] = (scores[period] + 500) // 1000
        space.values[_HEART_RATE_BPM] = muldiv(60, space.rate_mhz, 1000 * space.block * period)
