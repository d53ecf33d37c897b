"""Evidence that the EMG belongs to the motion, and is on time, gathered over windows.

A muscle's force is never smooth. Each ripple in its activity shakes the limb a few tens of milliseconds
later, along the same axes every time. Ripples are irregular, so unlike the rhythm of an exercise they match
only one person's motion, at one lag. A window shows this faintly, and 20 s show it clearly.

    ripple(axis, lag)  the correlation of the fine detail of activity / (activity + 1) with that of each axis
                       of the gyro, or of the accelerometer if there is no gyro
    onset(lag)         version 1's correlation of the muscle's onsets with those of linear acceleration
    evidence(lags)     the RMS of the leaky sums of ripple, plus a sixth of the highest leaky sum of onset
    pooled_lag_margin  evidence(lags at which the EMG is 200 ms late) - evidence(timely lags)

The late lags are also the level of chance. Each window still has version 1's match, lag margin and lead,
which need no memory.

Paper: Halliday et al., "A framework for the analysis of mixed time series/point process data" (1995), relate
the firing of motor units to the acceleration of physiological tremor. See also `v1.lead`.

Departures: they estimate coherence from spectra. We keep five lags of the cross-correlation, which a board
can sign. A window with impacts adds nothing, since muscles then answer the ground as well as move the limb.

On the board: `s2s/laws/lead.py`.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.lawset import ANY, Check, Condition, Evidence, Measured, Varying, holds
from s2s_host._laws.maths import fine_detail
from s2s_host._laws.v1 import lead, limits
from s2s_host._laws.v2.amendment import Amendment, numbered
from s2s_host._laws.v2.running import LeakySums
from s2s_host._laws.window import EmgBlock, EvenSamples

# Lags are in points near 50 Hz, and positive where the EMG comes first.
RIPPLE_LAGS = (3, 2, 1, 0, -1)  # a twitch starts within 60 ms, and an EMG amplifier may delay by 20 ms
ONSET_LAGS = (2, 4, 6)  # a movement starts 40 to 120 ms after its burst
LATE_POINTS = 10
ONSET_SHARE = 6  # onsets are slow, and match by chance far better than ripples do. Corpus
POOL_WINDOWS = 6  # the time constant. After 20 s, a quarter of the old evidence is left
NO_IMPACTS = (Condition("bounce_mm_s2", most=3000),)  # as in version 1

# benchmarks/laws/lead.py places these two, and states its rules.
TIMELY_PERMILLE = 30
LATE_PERMILLE = 44
# A leg's muscles fire all through the stride, so that soft steps can look late.
_LATE_BY_SEGMENT = Varying(by_segment=(LATE_PERMILLE,) * 6 + (2 * LATE_PERMILLE,) * 3)

# One window's onsets are enough if they are as clear as this.
CLEAR_MATCH = (*NO_IMPACTS, Condition("emg_match_permille", least=580))  # what version 1 needs to fail one
_LONE_TIMELY_PERMILLE = 200  # two thirds of the least that the simulated arm gives

_LEAST_POINTS = 75  # 1.5 s, so that most of the window overlaps at every lag
# Floors on the RMS of fine detail, so that rounding correlates with nothing.
_ACTIVITY_FLOOR = 1 / 128
_ACCEL_FLOOR_M_S2 = 1 / 256
_GYRO_FLOOR_RAD_S = 1 / 1024

# The state is a row for the timely lags, and then one for the late lags. Each has ripples, then onsets.
_RIPPLES = 3 * len(RIPPLE_LAGS)
_POOL = LeakySums(numbered("pooled_permille", 2 * (_RIPPLES + len(ONSET_LAGS))), POOL_WINDOWS)
_POOLED_CURVES, _POOLED_LAGS = np.transpose(
    [
        (curve, limits.LEAD_POINTS + lag - delay)
        for delay in (0, LATE_POINTS)
        for curve, lags in enumerate((RIPPLE_LAGS, RIPPLE_LAGS, RIPPLE_LAGS, ONSET_LAGS))
        for lag in lags
    ]
)
_POOLED = "pooled_lag_margin_permille"


def curves(emg: EmgBlock, edges: Floats, points: Floats, has_gyro: bool) -> tuple[Floats, Floats]:
    """The correlations of the onsets, and those of the ripples."""
    return lead.correlations(emg, edges, points), ripple_correlations(emg, edges, points, has_gyro)


def measure(
    window: EvenSamples,
    emg: EmgBlock,
    points: Floats,
    gates: Mapping[str, int],
    before: Mapping[str, int],
    signed: Mapping[str, int] | None,
    curves: Callable[[EmgBlock, Floats, Floats, bool], tuple[Floats, Floats]] = curves,
) -> Measured:
    """`emg` holds the window's sound channels."""
    if not emg.values.size or emg.edges is None or window.points < _LEAST_POINTS:
        return Measured({})
    onsets, ripples = curves(emg, emg.edges, points, window.has_gyro)
    latest = np.zeros(len(_POOL.names))
    if holds(NO_IMPACTS, gates):
        latest = np.concatenate((ripples, onsets[:1]))[_POOLED_CURVES, _POOLED_LAGS]
    values = _POOL.updated(before, latest, window.points)
    values[_POOLED] = _margin(_POOL.whole(signed or values))
    values["emg_match_permille"], values["emg_lag_margin_permille"] = lead.match_and_margin(onsets)
    return Measured(values, {"emg_lead_ms": lead.lead_ms(onsets, window.point_hz)})


def ripple_correlations(emg: EmgBlock, edges: Floats, points: Floats, has_gyro: bool) -> Floats:
    """A curve for each axis, over the same lags as `v1.lead.correlations`."""
    activity = lead._activity(emg, edges)
    # The noise of EMG grows with its strength, so strong bursts are compressed.
    muscle = _detail(activity / (activity + 1), _ACTIVITY_FLOOR)
    motion = _detail(points[3:], _GYRO_FLOOR_RAD_S) if has_gyro else _detail(points[:3], _ACCEL_FLOOR_M_S2)
    # correlation(lag) = Σ motion[i + lag] · muscle[i], with zeros past each end
    padded = np.zeros((3, len(muscle) + 2 * limits.LEAD_POINTS))
    padded[:, limits.LEAD_POINTS : -limits.LEAD_POINTS] = motion
    return np.array([np.correlate(axis, muscle) for axis in padded])


def _detail(rows: Floats, floor: float) -> Floats:
    """The fine detail of each row, scaled to length 1 unless it is slight."""
    detail = fine_detail(rows)
    lengths = np.sqrt((detail * detail).sum(-1, keepdims=True))
    return np.asarray(detail / (lengths + floor * detail.shape[-1] ** 0.5))


def _margin(sums: Floats) -> float:
    timely, late = (
        math.hypot(*row[:_RIPPLES]) / _RIPPLES**0.5 + max(0, *row[_RIPPLES:]) / ONSET_SHARE
        for row in sums.reshape(2, -1).tolist()
    )
    return float(late - timely)


AMENDMENT = Amendment(
    carried=_POOL.names,
    retired=("pooled_windows", "pooled_match_permille"),
    checks=(
        # A burst may follow a movement, to brake it. So one window cannot outweigh timely evidence.
        Check(
            "emg_late",
            limits.LEAD,
            "emg_lag_margin_permille",
            ideal=-200,
            limit=30,
            when=(*CLEAR_MATCH, Condition(_POOLED, least=-TIMELY_PERMILLE // 2)),
        ),
        # Up to the margin that chance gives, it costs the score nothing.
        Check(
            "emg_late_pooled",
            limits.LEAD,
            _POOLED,
            ideal=TIMELY_PERMILLE,
            limit=_LATE_BY_SEGMENT,
            when=(Condition(_POOLED, least=TIMELY_PERMILLE),),
        ),
    ),
    evidence=(
        Evidence(limits.LEAD, (Condition(_POOLED, least=-ANY, most=-TIMELY_PERMILLE),)),
        Evidence(
            limits.LEAD,
            (*CLEAR_MATCH, Condition("emg_lag_margin_permille", least=-ANY, most=-_LONE_TIMELY_PERMILLE)),
        ),
    ),
    allowances={_POOLED: (2, 0)} | dict.fromkeys(_POOL.names, (6, 0)),
)
