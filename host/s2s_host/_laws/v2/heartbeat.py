"""The heartbeat that shakes a resting body, gathered over windows.

    envelope    of one window's fine vibration, as in version 1
    echo(lag)   the leaky sum of envelope[i] · envelope[i - lag], since the body last moved. At the start
                of a window, i - lag reaches into the window before it
    rest        the leaky sum of 1, which is the weight that the echoes have gathered
    score(lag)  echo(lag) / rest · (1 - lag / 256)
    pulse       the peak of a parabola through the best scores. The heart rate is 60 / its lag in seconds

Papers: see `v1.heartbeat`.

Departures from version 1: the autocorrelation is a signed state, so a host needs only one earlier window. It
is kept at every second lag, since the envelope is smoothed and has little power above 12 Hz.

On the board: `s2s/laws/heartbeat.py`.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.lawset import Condition, Evidence, holds
from s2s_host._laws.maths import Values
from s2s_host._laws.v1 import limits
from s2s_host._laws.v2.amendment import Amendment, numbered
from s2s_host._laws.v2.running import LeakySums

ECHO_POINTS = (16, 72)  # the lags at each end only place a peak: periods of a heart at 42 to 176 bpm
ECHO_STEP_POINTS = 2
MARK_DOWN_POINTS = 256  # or two beats could pass for one
ECHO_WINDOWS = 4  # the time constant. After 20 s, a tenth of an old heartbeat is left
RESTED = (Condition("rest_permille", least=657),)  # the weight of 9.5 s, as long as version 1 waits
PULSE_PERMILLE = 270  # tables reach 170. This finds a rate on chests as often as version 1 does. Corpus

_LAGS = np.arange(ECHO_POINTS[0], ECHO_POINTS[1] + 1, ECHO_STEP_POINTS)
_ECHOES = LeakySums(("rest_permille", *numbered("echo_permille", len(_LAGS))), ECHO_WINDOWS)


def measure(
    envelopes: Sequence[Floats], point_hz: float, before: Mapping[str, int], signed: Mapping[str, int] | None
) -> Values:
    """`envelopes` are those at hand since the body last moved, and end with the present window's."""
    present, longest = envelopes[-1], ECHO_POINTS[1]
    joined = np.concatenate((np.zeros(longest), *envelopes))[-longest - len(present) :]
    latest = np.correlate(joined, present)[longest - _LAGS] / len(present)
    values = _ECHOES.updated(before, np.append(1, latest), len(present))
    sums = _ECHOES.whole(signed or values)
    if holds(RESTED, {"rest_permille": sums[0]}):
        values |= _pulse(1000 * sums[1:] / sums[0], point_hz)
    return values


def _pulse(echoes: Floats, point_hz: float) -> Values:
    scores = echoes * (1 - _LAGS / MARK_DOWN_POINTS)
    best = 1 + int(scores[1:-1].argmax())
    # A parabola that falls by `left` and `right` in one step to each side peaks this many steps further on.
    left, right = np.maximum(scores[best] - scores[[best - 1, best + 1]], 0)
    shift = (left - right) / (2 * (left + right) or 1)
    return {
        "pulse_permille": float(scores[best] + shift * (left - right) / 4),
        "heart_rate_bpm": float(60 * point_hz / (_LAGS[best] + ECHO_STEP_POINTS * shift)),
    }


AMENDMENT = Amendment(
    carried=_ECHOES.names,
    retired=("rest_permille",),  # which comes back as part of the state
    evidence=(Evidence(limits.HEARTBEAT, (*RESTED, Condition("pulse_permille", least=PULSE_PERMILLE))),),
    allowances=dict.fromkeys(_ECHOES.names, (45, 0)) | {"rest_permille": (1, 0), "pulse_permille": (2, 0)},
)
