"""Does muscle activity come before the acceleration that it causes?

    linear        |a - the mean of a while the muscle is quiet|
    angular       |α| + side · α, where α is the angular acceleration and side is its mean direction while
                  the muscle is busy. A flexor alone fires for half of each swing
    onsets        the rise of an envelope over a few points, scaled to length 1 unless it is slight
    correlations  of the muscle's onsets with those of linear, and of angular, at each lag
    match         the best of them at any lag, and the lead is that lag
    lag_margin    the best where the EMG is late, less the best where it is not

Evidence also gathers over windows, for the timely lags and for those 200 ms later:

    ripple             the correlation of the fine detail of activity / (activity + 1) with that of each axis
    evidence           the RMS of the leaky sums of ripple, plus a sixth of the highest leaky sum of linear
    pooled_lag_margin  the late evidence, less the timely
"""

import math

from micropython import const

from s2s.dsp.envelope import ABOVE, BELOW, COMPRESSED_ONE, compress, excess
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
    ACCEL,
    ACCEL_ONE,
    ACTIVITY_ONE,
    DETAIL_FLOOR,
    DETAIL_POINTS,
    GYRO,
    GYRO_ONE,
    RISE_GAIN,
    SLOPE_GAIN,
    SLOPE_POINTS,
    SMOOTHINGS,
    Workspace,
    fine_detail,
    rise,
    slope,
)
from s2s.limits import (
    LAG_FROM_POINTS,
    LATE_POINTS,
    LEAD_POINTS,
    LEAD_RISE_POINTS,
    NO_IMPACTS,
    ONSET_LAGS,
    ONSET_SHARE,
    POOL_WINDOWS,
    RIPPLE_LAGS,
    Measurement,
)
from s2s.verdict import Conditions

# A curve holds a correlation for each lag, from EMG latest to EMG earliest. A window has two.
_LINEAR = const(0)
_ANGULAR = const(1)
_LAGS = 2 * LEAD_POINTS + 1
_PERMILLE = UNIT * UNIT // 1000  # of a correlation

# The state is a row for the timely lags, and then one for the late lags. Each has ripples, then onsets.
_RIPPLES = 3 * len(RIPPLE_LAGS)
_SUMS = _RIPPLES + len(ONSET_LAGS)
_RIPPLE_GAIN = round(1000 / math.sqrt(_RIPPLES))  # from their length to 1000 times their RMS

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
_RIPPLE_MOTION_FLOOR = round(DETAIL_FLOOR * math.sqrt(DETAIL_POINTS))  # lengths of a row of fine detail
_RIPPLE_MUSCLE_FLOOR = round(COMPRESSED_ONE / 128 * math.sqrt(DETAIL_POINTS))

# Rows of the scratch. A vector fills the first three, and its envelope then takes the first.
_QUIET_ROW = const(3)
_SIZE_ROW = const(3)
_BUSY_ROW = const(4)
_RIPPLE_ROW = const(3)  # and the next
_CURVES_ROW = const(5)
_LATEST_ROW = const(6)


class Lead:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._curves = space.rows[_CURVES_ROW]
        self._pool = LeakySums(space, Measurement.pooled_permille_0, 2 * _SUMS, POOL_WINDOWS)
        self._late_sums = self._pool.sums[_SUMS:]
        self._no_impacts = Conditions(NO_IMPACTS)
        self._ripple = space.rows[_RIPPLE_ROW][RIPPLE_LAGS[0] :]  # after zeros for the lags to run into
        lags = len(RIPPLE_LAGS)
        self._ripple_plans = [
            dots_plan(
                ROW,
                a_rows=3,
                a_step=ROW,
                b_first=delay,
                b_rows=lags,
                b_step=1,
                out_first=first,
                out_a_step=lags,
            )
            for delay, first in ((0, 0), (LATE_POINTS, _SUMS))
        ]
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
        latest, counts = space.rows[_LATEST_ROW], self._no_impacts.hold(values)
        if counts:
            self._ripples(latest)
        self._correlations()
        self._match_and_lead()
        if counts:
            at = _RIPPLES
            for lag in ONSET_LAGS:
                latest[at] = curves[LEAD_POINTS + lag]
                latest[_SUMS + at] = curves[LEAD_POINTS + lag - LATE_POINTS]
                at += 1
        else:
            clear(latest, 0, 2 * _SUMS, 1)
        self._pool.update(latest, UNIT * UNIT)
        margin = _evidence(self._late_sums) - _evidence(self._pool.sums)
        values[Measurement.pooled_lag_margin_permille] = (margin + 500) // 1000

    def _ripples(self, latest: memoryview) -> None:
        """Fill their places in `latest`."""
        space, muscle, padded = self._space, self._ripple, self._space.rows[_RIPPLE_ROW]
        space.pause()
        fine_detail(space.scratch, space.axes[GYRO if space.setup.gyro_scale else ACCEL], 3)
        for axis in range(3):
            row = space.rows[axis]
            normalise(row, row, DETAIL_POINTS, norm(row, DETAIL_POINTS) + _RIPPLE_MOTION_FLOOR)
        clear(space.scratch, DETAIL_POINTS, ROW, 3)
        compress(muscle, space.activity)
        fine_detail(muscle, muscle, 1)
        normalise(muscle, muscle, DETAIL_POINTS, norm(muscle, DETAIL_POINTS) + _RIPPLE_MUSCLE_FLOOR)
        clear(padded, 0, RIPPLE_LAGS[0], 1)
        clear(muscle, DETAIL_POINTS, ROW + LATE_POINTS + len(RIPPLE_LAGS), 1)
        for plan in self._ripple_plans:
            dots(space.scratch, padded, latest, plan)

    def _match_and_lead(self) -> None:
        space, curves, values = self._space, self._curves, self._space.values
        match = _best(curves, 0, _LAGS)
        late = curves[_best(curves, 0, LEAD_POINTS + 1 - LAG_FROM_POINTS)]
        timely = curves[_best(curves, LEAD_POINTS, _LAGS)]
        values[Measurement.emg_match_permille] = (curves[match] + _PERMILLE // 2) // _PERMILLE
        values[Measurement.emg_lag_margin_permille] = (late // 2 - timely // 2 + _PERMILLE // 4) // (
            _PERMILLE // 2
        )
        lead = match % _LAGS - LEAD_POINTS
        lead_ms = muldiv(abs(lead), 1_000_000 * space.block, space.rate_mhz)
        values[Measurement.emg_lead_ms] = lead_ms if lead > 0 else -lead_ms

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


def _evidence(sums: memoryview) -> int:
    """Of one row of the state, in millionths."""
    onset = max(sums[largest(sums, _RIPPLES, _SUMS)], 0)
    return int(norm(sums, _RIPPLES) * _RIPPLE_GAIN + 1000 * onset // ONSET_SHARE)


def _best(curves: memoryview, start: int, stop: int) -> int:
    """The place of the highest correlation in either curve, among the lags from `start` to before `stop`."""
    linear, angular = largest(curves, start, stop), largest(curves, _LAGS + start, _LAGS + stop)
    return int(linear if curves[linear] >= curves[angular] else angular)


def _onsets(envelope: memoryview, floor: int) -> None:
    """In place, normalised, and followed by zeros for the lags to run into."""
    rise(envelope, SLOPE_POINTS, LEAD_RISE_POINTS)
    normalise(envelope, envelope, _ONSET_POINTS, norm(envelope, _ONSET_POINTS) + floor + 1)
    clear(envelope, _ONSET_POINTS, ROW, 1)
