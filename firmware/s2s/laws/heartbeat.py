"""The heartbeat that shakes a resting body, as a period in the envelope of its fine vibration.

    shaking     Σ over both sensors of |detail| / (mean |detail| + a floor)
    envelope    the rise of the shaking, at the same power in each window, so that a twitch drowns no other
    echo(lag)   the leaky sum of envelope[i] · envelope[i - lag], since the body last moved
    rest        the leaky sum of 1, which is the weight that the echoes have gathered
    score(lag)  echo(lag) / rest · (1 - lag / 256)
    pulse       the peak of a parabola through the best scores. The heart rate is 60 / its lag in seconds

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
from s2s.laws.running import LeakySums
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
from s2s.limits import (
    ECHO_POINTS,
    ECHO_STEP_POINTS,
    ECHO_WINDOWS,
    MARK_DOWN_POINTS,
    PULSE_RISE_POINTS,
    RESTED,
    Measurement,
)
from s2s.verdict import Conditions
from s2s.window import zeros

_SENSORS = (ACCEL, GYRO)
_SHORTEST, _LONGEST = ECHO_POINTS
_LAGS = (_LONGEST - _SHORTEST) // ECHO_STEP_POINTS + 1
_HEADROOM = const(2)  # an envelope has length UNIT / this, so that two together are still normalised
_ECHO_ONE = (UNIT // _HEADROOM) * (UNIT // _HEADROOM)
_FINE = const(256)  # parts of a step between lags
_PAD = (PULSE_RISE_POINTS + SMOOTHINGS) // 2  # zeros at each end, for `rise` to take off
_SHAKING_FLOOR = DETAIL_FLOOR * DETAIL_POINTS  # as the sum of a row
_ENVELOPE_FLOOR = RISE_GAIN * SHARE_ONE // DETAIL_POINTS // 4  # a length of 1/4 of the mean shaking

# Rows of the scratch.
_SHAKING_ROW = const(6)  # and the next. The fine detail fills those before
_SCORES_ROW = const(0)
_JOINED_ROW = const(1)  # and the next


class Heartbeat:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._tail = zeros("i", _LONGEST)  # the end of the last window's envelope
        self._present = space.rows[_JOINED_ROW][_LONGEST:]  # this window's, which follows a copy of that
        self._shaking = space.rows[_SHAKING_ROW][_PAD:]
        self._plan = dots_plan(ROW, b_rows=_LAGS, b_step=ECHO_STEP_POINTS, out_first=_LAGS, out_b_step=-1)
        self._echoes = LeakySums(space, Measurement.rest_permille, 1 + _LAGS, ECHO_WINDOWS)
        self._rested = Conditions(RESTED)

    def measure(self, at_rest: bool) -> None:
        if not at_rest:
            self._echoes.clear()
            return
        space = self._space
        joined, latest = space.rows[_JOINED_ROW], space.rows[_SCORES_ROW]
        self._envelope()
        if not space.values[Measurement.rest_permille]:
            clear(self._tail, 0, _LONGEST, 1)
        copy(joined, self._tail, _LONGEST, 0)
        copy(self._tail, joined, _LONGEST, ROW)
        space.pause()
        dots(self._present, joined, latest, self._plan)
        latest[0] = _ECHO_ONE
        self._echoes.update(latest, _ECHO_ONE, 2)  # an echo is at most √2
        if self._rested.hold(space.values):
            self._pulse()

    def _envelope(self) -> None:
        """Fill `_present`."""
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
        length = norm(padded, DETAIL_POINTS) + _ENVELOPE_FLOOR
        normalise(self._present, padded, DETAIL_POINTS, _HEADROOM * length)
        clear(self._present, DETAIL_POINTS, ROW, 1)

    def _pulse(self) -> None:
        space, sums = self._space, self._echoes.sums
        scores = space.rows[_SCORES_ROW]
        for at in range(_LAGS):
            scores[at] = sums[1 + at] * (MARK_DOWN_POINTS - _SHORTEST - ECHO_STEP_POINTS * at)
        best = largest(scores, 1, _LAGS - 1)
        left, right = max(scores[best] - scores[best - 1], 0), max(scores[best] - scores[best + 1], 0)
        shift = _FINE // 2 * (left - right) // (left + right or 1)
        period = _FINE * _SHORTEST + ECHO_STEP_POINTS * (_FINE * best + shift)
        peak = scores[best] + shift * (left - right) // (4 * _FINE)  # of 19 bits
        weight = MARK_DOWN_POINTS * sums[0]
        space.values[Measurement.pulse_permille] = (1000 * peak + weight // 2) // weight
        space.values[Measurement.heart_rate_bpm] = muldiv(
            60 * _FINE, space.rate_mhz, 1000 * space.block * period
        )
