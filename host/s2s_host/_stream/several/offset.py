"""How far the host's clock is ahead of a board's, from bounds on it. docs/several.md has the reasoning."""

from array import array
from bisect import bisect_left

import numpy as np

from s2s_host._signals import Floats

_NEAREST = 80  # round trips; about a minute of them
_WANDER = 0.2e-6  # the most that the skew changes in a second: a crystal warming by 25 °C a minute
_CRYSTAL = 1000e-6  # the most skew between a crystal and a host that time keeping is slewing
_ANY_OSCILLATOR = 0.1
_RESOLUTION_S = 2e-6
_PINCHED = 0.6


class RoundTrips:
    """Each bounds the offset from both sides, since no message arrives before it is sent."""

    def __init__(self) -> None:
        self._heard_s = array("d")
        self._rows = array("d")  # the board's time and the least offset then; the same for the greatest

    def __len__(self) -> int:
        return len(self._heard_s)

    def add(self, asked_s: float, heard_s: float, answered_s: float, received_s: float) -> None:
        """The first and last are on the host's clock. A trip that no running clock could make is ignored."""
        in_order = not self._heard_s or heard_s >= self._heard_s[-1]
        if in_order and 0 <= (answered_s - heard_s) * (1 - _ANY_OSCILLATOR) <= received_s - asked_s:
            self._heard_s.append(heard_s)
            self._rows.extend((heard_s, asked_s - heard_s, answered_s, received_s - answered_s))

    def offset(self, board_s: float) -> tuple[float, float]:
        """The middle of the offsets that the trips near `board_s` allow, and half their range."""
        at = bisect_left(self._heard_s, board_s)
        rows = np.array(self._rows[4 * max(at - _NEAREST, 0) : 4 * (at + _NEAREST)]).reshape(-1, 4)
        rows[:, ::2] -= board_s
        rows = rows[np.argsort(np.abs(rows[:, 0]))[:_NEAREST]]
        while len(rows):
            low, high = _allowed(rows, _CRYSTAL / 2)  # half, so that the limit itself pins nothing
            low, high = _allowed(rows, _CRYSTAL if low <= high else _ANY_OSCILLATOR)
            # Many trips seldom beat the quickest of them by much, unless a clock has jumped or bent:
            # then look less far.
            quickest_s = max((rows[:, 3] - rows[:, 1]).min(), 0)
            if high - low >= (_PINCHED * quickest_s if len(rows) > _NEAREST // 4 else 0):
                break
            rows = rows[: len(rows) // 2]
        return (low + high) / 2, abs(high - low) / 2


def _allowed(rows: Floats, most_skew: float) -> tuple[float, float]:
    """The range, at time zero, of the lines that pass between all the bounds. Empty if there is none.

    A line is a + b t. Each bound is p a + q b <= r, and adding those of opposite q in pairs eliminates b.
    """
    t = np.concatenate((rows[:, 0], rows[:, 2]))
    t[np.abs(t) < _RESOLUTION_S] = _RESOLUTION_S
    p, base = np.repeat((-1.0, 1.0), len(rows)), rows[0, 1]
    r = p * (np.concatenate((rows[:, 1], rows[:, 3])) - base) + _WANDER * t**2 / 2 + _RESOLUTION_S
    rising = p * t > 0
    p, r = p / np.abs(t), r / np.abs(t)
    p = np.add.outer(np.append(p[rising], 0), np.append(p[~rising], 0))
    r = np.add.outer(np.append(r[rising], most_skew), np.append(r[~rising], most_skew))
    return float(base + (r[p < 0] / p[p < 0]).max()), float(base + (r[p > 0] / p[p > 0]).min())
