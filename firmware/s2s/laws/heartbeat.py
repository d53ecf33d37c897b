"""The heartbeat that shakes a resting body, as a period in the envelope of its fine vibration.

    shaking     Σ over both sensors of |detail| / (mean |detail| + a floor)
    envelope    the rise of the shaking, at the same power in each window, so that a twitch drowns no other
    score(lag)  the autocorrelation of the last four envelopes, times 1 - lag / 256
    pulse       the best score, and the heart rate is 60 / that lag in seconds

Longer periods are marked down, or two beats could pass for one.
"""

from micropython import const

from s2s.dsp.envelope import SHARE_ONE, add_share
from s2s.dsp.samples import AXES
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import (
    ROW,
    UNIT,
    centre,
    clear,
    copy,
    dots,
    dots_plan,
    largest,
    lengths,
    norm,
    normalise,
    total,
)
from s2s.laws.workspace import (
    ACCEL,
    DETAIL_FLOOR,
    DETAIL_POINTS,
    GYRO,
    RISE_GAIN,
    SMOOTHINGS,
    Workspace,
    fine_detail,
    rise,
)
from s2s.limits import MEMORY_WINDOWS, PULSE_POINTS, PULSE_RISE_POINTS, Measurement
from s2s.window import zeros

_SENSORS = (ACCEL, GYRO)
_WINDOWS = MEMORY_WINDOWS + 1
_ROOT_WINDOWS = const(2)  # each envelope has length UNIT / this, so that all four together are normalised
_PAD = (PULSE_RISE_POINTS + SMOOTHINGS) // 2  # zeros at each end, for `rise` to take off
_SHAKING_FLOOR = DETAIL_FLOOR * DETAIL_POINTS  # as the sum of a row
_ENVELOPE_FLOOR = RISE_GAIN * SHARE_ONE // DETAIL_POINTS // 4  # a length of 1/4 of the mean shaking
_MARK_DOWN_POINTS = const(256)
_LAGS_AT_ONCE = const(14)  # between pauses

# Rows of the scratch.
_SHAKING_ROW = const(6)  # and the next. The fine detail fills those before
_SCORES_ROW = const(0)
_ENVELOPES_ROW = const(1)


class Heartbeat:
    def __init__(self, space: Workspace) -> None:
        shortest, longest = PULSE_POINTS
        self._space = space
        self._envelopes = zeros("i", _WINDOWS * ROW)  # oldest first
        self._newest = memoryview(self._envelopes)[(_WINDOWS - 1) * ROW :]
        self._shaking = space.rows[_SHAKING_ROW][_PAD:]
        self._plans = [
            dots_plan(_WINDOWS * ROW - lag, b_first=lag, b_rows=_LAGS_AT_ONCE, b_step=1, out_first=lag)
            for lag in range(shortest, longest + 1, _LAGS_AT_ONCE)
        ]
        self._resting = 0  # windows in a row

    def measure(self, at_rest: bool, memory: int) -> None:
        self._resting = min(self._resting, memory) + 1 if at_rest else 0
        self._space.values[Measurement.rest_permille] = 1000 * self._resting // _WINDOWS
        if at_rest:
            self._envelope()
        if self._resting == _WINDOWS:
            self._pulse()

    def _envelope(self) -> None:
        """Add this window's, and drop the oldest."""
        space, shaking = self._space, self._shaking
        padded = space.rows[_SHAKING_ROW]
        space.pause()
        fine_detail(space.scratch, space.points, AXES)
        clear(padded, 0, ROW, 2)
        for sensor in _SENSORS:
            detail = space.rows[sensor]
            lengths(detail, detail, DETAIL_POINTS)
            add_share(shaking, detail, DETAIL_POINTS, total(detail, DETAIL_POINTS) + _SHAKING_FLOOR)
            space.pause()
        centre(shaking, shaking, DETAIL_POINTS)
        rise(padded, DETAIL_POINTS + 2 * _PAD, PULSE_RISE_POINTS)
        copy(self._envelopes, self._envelopes, (_WINDOWS - 1) * ROW, ROW)
        length = norm(padded, DETAIL_POINTS) + _ENVELOPE_FLOOR
        normalise(self._newest, padded, DETAIL_POINTS, _ROOT_WINDOWS * length)

    def _pulse(self) -> None:
        space = self._space
        shortest, longest = PULSE_POINTS
        scores = space.rows[_SCORES_ROW]
        envelopes = space.rows[_ENVELOPES_ROW]  # a copy, with zeros for the lags to run into
        clear(envelopes, 0, ROW, _WINDOWS + 1)
        copy(envelopes, self._envelopes, _WINDOWS * ROW, 0)
        for plan in self._plans:
            space.pause()
            dots(envelopes, envelopes, scores, plan)
        millionth = UNIT * UNIT // 1_000_000
        for lag in range(shortest, longest + 1):
            scores[lag] = scores[lag] // millionth * (_MARK_DOWN_POINTS - lag) // _MARK_DOWN_POINTS
        period = largest(scores, shortest, longest + 1)
        space.values[Measurement.pulse_permille] = (scores[period] + 500) // 1000
        space.values[Measurement.heart_rate_bpm] = muldiv(60, space.rate_mhz, 1000 * space.block * period)
