"""Evidence that the EMG belongs to the motion, gathered over windows.

    correlations  of the muscle's onsets with those of the motion in one window, as in version 1
    pooled        their running means at every second lag, with a match and a lag margin of their own

On the board: `s2s/laws/lead.py`.
"""

from collections.abc import Mapping

from s2s_host._core.signals import Floats
from s2s_host._laws.lawset import Condition, Measured
from s2s_host._laws.maths import Values
from s2s_host._laws.v1 import lead, limits
from s2s_host._laws.v2.amendment import Amendment, numbered
from s2s_host._laws.v2.running import LeakySums
from s2s_host._laws.window import EmgBlock

_LEAST_POINTS = 75  # 1.5 s, so that most of the window overlaps at every lag
_POOLED = Condition("pooled_weight_permille", least=550)
_LAGS = limits.LEAD_POINTS  # the even ones
_POOL = LeakySums("pooled_weight_permille", numbered("pooled_permille", 2 * _LAGS))


def measure(
    emg: EmgBlock,
    points: Floats,
    point_hz: float,
    before: Mapping[str, int],
    signed: Mapping[str, int] | None,
) -> Measured:
    if not emg.values.size or emg.edges is None or points.shape[1] < _LEAST_POINTS:
        return Measured({})
    curves = lead.correlations(emg, emg.edges, points)
    values = _pooled(curves, points.shape[1], before, signed)
    values["emg_match_permille"], values["emg_lag_margin_permille"] = lead.match_and_margin(curves)
    return Measured(values, {"emg_lead_ms": lead.lead_ms(curves, point_hz)})


def _pooled(
    curves: Floats,
    points: int,
    before: Mapping[str, int],
    signed: Mapping[str, int] | None,
) -> Values:
    values = _POOL.updated(before, curves[:, 1::2].ravel(), points)
    best = _POOL.means(signed or values).reshape(2, _LAGS).max(0)
    margin = best[: _LAGS // 2].max() - best[_LAGS // 2 :].max()
    return values | {"pooled_match_permille": float(best.max()), "pooled_lag_margin_permille": float(margin)}


def _by_points(when: tuple[Condition, ...]) -> tuple[Condition, ...]:
    return tuple(_POOLED if condition.measurement == "pooled_windows" else condition for condition in when)


AMENDMENT = Amendment(
    carried=_POOL.names,
    retired=("pooled_windows",),
    checks=tuple(c._replace(when=_by_points(c.when)) for c in limits.CHECKS if c.law == limits.LEAD),
    evidence=tuple(e._replace(when=_by_points(e.when)) for e in limits.EVIDENCE if e.law == limits.LEAD),
    allowances=dict.fromkeys(
        ("pooled_weight_permille", "pooled_match_permille", "pooled_lag_margin_permille"), (1, 0)
    )
    | dict.fromkeys(_POOL.sums, (10, 0)),
)
