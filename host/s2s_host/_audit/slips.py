"""Finds where a FIFO lost its place, so that each value has since been read as another channel's.

At the slip, a row follows from those before it only once it is moved back. The values are counts that were
scaled as the wrong sensor's, so the ratio of the two sensors' scales must be found too.
"""

import math
from itertools import product
from typing import Any

import numpy as np

from s2s_host._audit.channels import spans_of
from s2s_host._audit.corrections import corrected, moved_back
from s2s_host._audit.misfit import misfit
from s2s_host._audit.stretches import spread, stretches
from s2s_host._core.recording import Finding, Window
from s2s_host._core.signals import GRAVITY, IMU_CHANNELS, Floats, Signals
from s2s_host._core.words import counted

Slip = dict[str, Any]  # an item of the correction "realign"

# Columns that were moved after scaling, in SI or in g and °/s; or counts, at 2 to 16 g and 250 to 2000 °/s.
_RATIOS = (1.0, GRAVITY / np.radians(1), *(2 * GRAVITY / np.radians(250) * 2.0 ** np.arange(-3, 4)))
_OPTIONS = list(product(range(1, 6), _RATIOS))
_MOST_SLIPS = 12
_HISTORY = 50  # rows that set the usual error of the next
_BLOCK = 100_000  # rows at a time, which bounds the memory
_CLEAR_GAIN = 5  # by which moving the row back must shrink its squared error
_MOST_ERROR = 100  # that may be left then. The values that come from the next sample add to it
# In the logarithm of the residual after the slip:
_LEAST_GAIN = 0.15
_CLEAR_LEAD = 0.08
_MOST_WORSE = 0.6  # than before the slip, once it is mended


def fifo_slips(signals: Signals, windows: list[Window]) -> list[Finding]:
    if signals.gyro is None:
        return []
    slips: list[Slip] = []
    mended, proven, rows = signals, True, _breaks(signals, _HISTORY)
    for _ in range(2 * _MOST_SLIPS):
        if not rows or len(slips) == _MOST_SLIPS:
            break
        row = rows.pop(0)
        after = [one for one in windows if one.rows.start >= row and (not rows or one.rows.stop <= rows[0])]
        before = [one for one in windows if one.rows.stop <= row]
        if found := _confirmed(mended, row, before, after):
            slip, is_clear = found
            slips.append(slip)
            mended, proven = corrected(mended, {"realign": [slip]}), proven and is_clear
            rows = _breaks(mended, row + 3)
    if not slips:
        return []
    places = np.zeros(len(signals.t), np.int8)
    for slip in slips:
        places[slip["row"] :] += slip["places"]
    moved = min(slips[0]["places"], 6 - slips[0]["places"])
    again = f", and again {counted(len(slips) - 1, 'time')}" if slips[1:] else ""
    start_s = signals.t[slips[0]["row"]]
    message = (
        f"the six channels slip by {counted(moved, 'place')} from {start_s:.1f} s on{again}, as in a FIFO"
    )
    advice = "Read whole frames from the FIFO, and reset it after an overflow."
    correction = {"realign": slips} if proven and not rows else {}
    spans = spans_of(signals.t, places % 6 != 0)
    return [Finding("fifo-slip", message, advice, "quarantined", correction, IMU_CHANNELS, spans)]


def _errors(imu: Floats) -> tuple[Floats, Floats, Floats]:
    """For the rows after the first `_HISTORY` + 2: each row, what was expected of it, and the usual error."""
    expected = imu[1:-1] + (imu[1:-1] - imu[:-2]) / 2
    totals = np.nan_to_num((imu[2:] - expected) ** 2).clip(0, 1e6).cumsum(0)
    usual = (totals[_HISTORY - 1 : -1] - np.pad(totals[: -_HISTORY - 1], ((1, 0), (0, 0)))) / _HISTORY
    return imu[_HISTORY + 2 :], expected[_HISTORY:], usual + 1e-5


def _costs(rows: Floats, expected: Floats, usual: Floats) -> Floats:
    """(options, rows): the error once moved back, plus the 6 that six channels at their usual error give."""
    return np.array([((moved_back(rows, *option) - expected) ** 2 / usual).sum(1) + 6 for option in _OPTIONS])


def _breaks(signals: Signals, earliest: int) -> list[int]:
    """The rows that follow from those before them far better once they are moved back."""
    found: list[int] = []
    for first in range(max(earliest, _HISTORY + 2), len(signals.t), _BLOCK):
        rows, expected, usual = _errors(
            signals.at(range(first - _HISTORY - 2, first + _BLOCK), range(0)).imu()
        )
        as_read = ((rows - expected) ** 2 / usual).sum(1)
        odd = np.flatnonzero(as_read > 8 * _CLEAR_GAIN)
        moved = _costs(rows[odd], expected[odd], usual[odd]).min(0)
        found += (first + odd[(as_read[odd] > _CLEAR_GAIN * moved) & (moved < _MOST_ERROR)]).tolist()
    return found


def _confirmed(
    signals: Signals, row: int, before: list[Window], after: list[Window]
) -> tuple[Slip, bool] | None:
    """The slip at this row, if the windows after it then fit better; and whether it is proven."""
    costs = _costs(*_errors(signals.at(range(row - _HISTORY - 2, row + 1), range(0)).imu()))[:, 0]
    near = [_OPTIONS[number] for number in costs.argsort()[:5] if costs[number] < 3 * costs.min()]
    slips = [{"row": row, "places": places, "accel_per_gyro": float(ratio)} for places, ratio in near]
    versions = (signals, *(corrected(signals, {"realign": [slip]}) for slip in slips))
    as_read, *logs = (_log_residual(version, after) for version in versions)
    best, *rivals = sorted(logs)
    # Where the gyro is at fault throughout, any change may fit better. But then the fit is as bad
    # before the row, and the same change would not harm it there.
    slip, earlier = slips[logs.index(best)], _log_residual(signals, before)
    too_soon = _log_residual(corrected(signals, {"realign": [slip | {"row": 0}]}), before)
    if not all(gain > _LEAST_GAIN for gain in (as_read - best, as_read - earlier, too_soon - earlier)):
        return None
    return slip, best - earlier < _MOST_WORSE and all(rival - best > _CLEAR_LEAD for rival in rivals)


def _log_residual(signals: Signals, windows: list[Window]) -> float:
    some = stretches(signals, spread(windows, 6))
    return float(misfit(some, np.eye(3)[None]).logs().mean()) if some else math.nan
