"""Does muscle activity come before the acceleration that it causes?

    linear        |a - the mean of a while the muscle is quiet|
    angular       |α| + side · α, where α is the angular acceleration and side is its mean direction while
                  the muscle is busy. A flexor alone fires for half of each swing
    onsets        the rise of an envelope over a few points, scaled to length 1 unless it is slight
    correlations  of the muscle's onsets with those of linear, and of angular, at each lag
    match         the best of them at any lag, and the lead is that lag
    lag_margin    the best where the EMG is late, less the best where it is not

The pooled match and margin are the same, from the running means of the correlations at even lags.
"""

import math

from micropython import const

from s2s.dsp.envelope import ABOVE, BELOW, excess
from s2s.dsp.scalar import muldiv
from s2s.dsp.vector import (
    GAIN_ONE,
    ROW,
    UNIT,
    clear,
    copy,
    dot,
    dots,
    dots_plan,
    largest,
    lengths,
    norm,
    normalise,
    offset,
    subtract,
    total,
)
from s2s.laws.running import LeakySums
from s2s.laws.workspace import (
    ACCEL_ONE,
    ACTIVITY_ONE,
    GYRO,
    GYRO_ONE,
    RISE_GAIN,
    SLOPE_GAIN,
    SLOPE_POINTS,
    SMOOTHINGS,
    Workspace,
    rise,
    slope,
)
from s2s.limits import LAG_FROM_POINTS, LEAD_POINTS, LEAD_RISE_POINTS, Measurement

# A curve holds a correlation for each lag, from EMG latest to EMG earliest. A window has two.
_LINEAR = const(0)
_ANGULAR = const(1)
_LAGS = 2 * LEAD_POINTS + 1
_EVEN_LAGS = LEAD_POINTS
_PERMILLE = UNIT * UNIT // 1000  # of a correlation

_SLOPE_DELAY = const(2)  # points that `slope` takes off each end. The other envelopes are cut to match
_ONSET_POINTS = SLOPE_POINTS - SMOOTHINGS - LEAD_RISE_POINTS

# Floors, so that sensor noise correlates with nothing. The first three are lengths of a row after `rise`.
_LENGTH_PER_RMS = RISE_GAIN * math.sqrt(_ONSET_POINTS)
_LINEAR_FLOOR = round(0.02 * ACCEL_ONE * _LENGTH_PER_RMS)  # m/s²
_ANGULAR_FLOOR_SLOPE = 0.0025 * GYRO_ONE * SLOPE_GAIN  # rad/s per point
_ANGULAR_FLOOR = round(_ANGULAR_FLOOR_SLOPE * _LENGTH_PER_RMS)
_MUSCLE_FLOOR = round(0.02 * ACTIVITY_ONE * _LENGTH_PER_RMS)  # of the mean activity
_FLOOR_SHARE = 128 // RISE_GAIN  # the linear and angular floors grow by 1/128 of their signal
_SIDE_FLOOR = round(_ANGULAR_FLOOR_SLOPE)  # for one point
_SIDE_SHARE = const(4096)  # which grows by this fraction of Σ |α|

# Rows of the scratch. A vector fills the first three, and its envelope then takes the first.
_QUIET_ROW = const(3)
_SIZE_ROW = const(3)
_BUSY_ROW = const(4)
_CURVES_ROW = const(5)


class Lead:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._curves = space.rows[_CURVES_ROW]
        self._pool = LeakySums(space, Measurement.pooled_weight_permille, 2 * _EVEN_LAGS)
        # For each curve, its halves from lag 0: towards early EMG, and towards late.
        self._plans = [
            [
                dots_plan(
                    _ONSET_POINTS,
                    b_rows=LEAD_POINTS + 1,
                    b_step=1,
                    out_first=curve * _LAGS + LEAD_POINTS,
                    out_b_step=side,
                )
                for side in (1, -1)
            ]
            for curve in (_LINEAR, _ANGULAR)
        ]

    def measure(self, has_emg: bool) -> None:
        if not has_emg:
            self._pool.clear()
            return
        space, curves, values = self._space, self._curves, self._space.values
        self._correlations()
        match = _best(curves, _LAGS, 0, _LAGS)
        late = curves[_best(curves, _LAGS, 0, LEAD_POINTS + 1 - LAG_FROM_POINTS)]
        timely = curves[_best(curves, _LAGS, LEAD_POINTS, _LAGS)]
        values[Measurement.emg_match_permille] = (curves[match] + _PERMILLE // 2) // _PERMILLE
        values[Measurement.emg_lag_margin_permille] = (late // 2 - timely // 2 + _PERMILLE // 4) // (
            _PERMILLE // 2
        )
        lead = match % _LAGS - LEAD_POINTS
        lead_ms = muldiv(abs(lead), 1_000_000 * space.block, space.rate_mhz)
        values[Measurement.emg_lead_ms] = lead_ms if lead > 0 else -lead_ms
        for at in range(_EVEN_LAGS):
            space.scratch[at] = curves[2 * at + 1]
            space.scratch[_EVEN_LAGS + at] = curves[_LAGS + 2 * at + 1]
        self._pool.update(space.scratch, UNIT * UNIT)
        means = self._pool.sums
        late = means[_best(means, _EVEN_LAGS, 0, _EVEN_LAGS // 2)]
        timely = means[_best(means, _EVEN_LAGS, _EVEN_LAGS // 2, _EVEN_LAGS)]
        values[Measurement.pooled_match_permille] = self._pool.mean(max(late, timely))
        values[Measurement.pooled_lag_margin_permille] = self._pool.mean(late - timely)

    def _correlations(self) -> None:
        """Fill the window's two curves."""
        space = self._space
        motion, muscle = space.scratch, space.activity
        quiet, busy = space.rows[_QUIET_ROW], space.rows[_BUSY_ROW]  # weights that add up to UNIT
        space.pause()
        usual = (total(muscle, ROW) + ROW // 2) // ROW
        excess(quiet, muscle, usual, BELOW)
        normalise(quiet, quiet, ROW, total(quiet, ROW))
        floor = self._linear(motion, quiet)
        copy(muscle, muscle, SLOPE_POINTS, _SLOPE_DELAY)
        excess(busy, muscle, usual, ABOVE)
        normalise(busy, busy, SLOPE_POINTS, total(busy, SLOPE_POINTS))
        space.pause()
        _onsets(muscle, _MUSCLE_FLOOR)
        _onsets(motion, floor)
        self._correlate(muscle, motion, _LINEAR)
        floor = self._angular(motion, busy)
        _onsets(motion, floor)
        self._correlate(muscle, motion, _ANGULAR)

    def _linear(self, motion: memoryview, quiet: memoryview) -> int:
        """Fill `motion` with that envelope, and return its floor in the same scale."""
        space = self._space
        length = norm(space.points, 3 * ROW)
        normalise(motion, space.points, 3 * ROW, length + _LINEAR_FLOOR)
        for axis in range(3):
            row = space.rows[axis]
            offset(row, row, ROW, -((dot(row, quiet, ROW) + UNIT // 2) // UNIT))
        space.pause()
        lengths(motion, motion, ROW)
        copy(motion, motion, SLOPE_POINTS, _SLOPE_DELAY)
        return int(muldiv(_LINEAR_FLOOR + length // _FLOOR_SHARE, UNIT, length + _LINEAR_FLOOR))

    def _angular(self, motion: memoryview, busy: memoryview) -> int:
        """Fill `motion` with that envelope, and return its floor in the same scale."""
        space, size = self._space, self._space.rows[_SIZE_ROW]
        space.pause()
        slope(motion, space.axes[GYRO])
        clear(motion, SLOPE_POINTS, ROW, 3)
        length = norm(motion, 3 * ROW)
        normalise(motion, motion, 3 * ROW, length + _ANGULAR_FLOOR)
        space.pause()
        lengths(size, motion, SLOPE_POINTS)
        # side = Σ busy · α / (Σ busy · |α| + floors)
        whole = dot(size, busy, SLOPE_POINTS) + muldiv(total(size, SLOPE_POINTS), UNIT, _SIDE_SHARE)
        whole += UNIT * muldiv(_SIDE_FLOOR, UNIT, length + _ANGULAR_FLOOR) + 1
        for axis in range(3):
            side = dot(space.rows[axis], busy, SLOPE_POINTS)
            gain = muldiv(abs(side), GAIN_ONE, whole)
            subtract(size, space.rows[axis], SLOPE_POINTS, -gain if side > 0 else gain)
        copy(motion, size, SLOPE_POINTS, 0)
        return int(muldiv(_ANGULAR_FLOOR + length // _FLOOR_SHARE, UNIT, length + _ANGULAR_FLOOR))

    def _correlate(self, muscle: memoryview, motion: memoryview, curve: int) -> None:
        early, late = self._plans[curve]
        self._space.pause()
        dots(muscle, motion, self._curves, early)
        dots(motion, muscle, self._curves, late)


def _best(curves: memoryview, lags: int, start: int, stop: int) -> int:
    """The place of the highest correlation in either curve, among the lags from `start` to before `stop`."""
    linear, angular = largest(curves, start, stop), largest(curves, lags + start, lags + stop)
    return int(linear if curves[linear] >= curves[angular] else angular)


def _onsets(envelope: memoryview, floor: int) -> None:
    """In place, normalised, and followed by zeros for the lags to run into."""
    rise(envelope, SLOPE_POINTS, LEAD_RISE_POINTS)
    normalise(envelope, envelope, _ONSET_POINTS, norm(envelope, _ONSET_POINTS) + floor + 1)
    clear(envelope, _ONSET_POINTS, ROW, 1)
