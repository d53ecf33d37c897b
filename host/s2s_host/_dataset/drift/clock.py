"""The rate of a board's clock against the host's, from when its windows arrived."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from s2s_host._dataset.drift.changes import SIGMAS
from s2s_host._dataset.model import Span

_GROUPS, _LEAST_WINDOWS = 6, 12
_JITTER_S = 0.002  # no arrival is timed better than this
_NOT_LIVE = 0.05  # no oscillator is this far off: the windows were replayed, or made as fast as possible
_LEAST_ERROR_PPM = (
    500  # ten times a crystal's tolerance, and as much as time keeping may slew the host's clock
)
_LEAST_CHANGE_PPM = 100


@dataclass(frozen=True)
class Rate:
    ppm: float  # positive if the board's clock runs fast
    error_ppm: float

    @property
    def is_off(self) -> bool:
        return abs(self.ppm) > max(_LEAST_ERROR_PPM, SIGMAS * self.error_ppm)

    def differs_from(self, other: "Rate") -> bool:
        error_ppm = math.hypot(self.error_ppm, other.error_ppm)
        return abs(self.ppm - other.ppm) > max(_LEAST_CHANGE_PPM, SIGMAS * error_ppm)


def rate(windows: list[Span]) -> Rate | None:
    """Over the longest boot. None if it is too short, or was not received as it was sampled."""
    timed = [(w.header.stream_id, w.board_s, w.received_s) for w in windows if w.header and w.received_s]
    longest = Counter(boot for boot, _, _ in timed).most_common(1)
    times = np.array([(board, host) for boot, board, host in timed if boot == longest[0][0]])
    if len(times) < _LEAST_WINDOWS:
        return None
    board_s, host_s = (times - times[0]).T
    half = len(times) // 2
    apart_s = board_s[-half:] - board_s[:half]
    if apart_s.min() <= 0:
        return None
    slope = np.median((host_s[-half:] - host_s[:half]) / apart_s)
    # A window can arrive late but never early, so the promptest of each group marks the clock.
    late_s = host_s - slope * board_s
    prompt = [rows[late_s[rows].argmin()] for rows in np.array_split(np.arange(len(times)), _GROUPS)]
    x, y = (values[prompt] - values[prompt].mean() for values in (board_s, host_s))
    if not x @ x > 0 or abs((slope := x @ y / (x @ x)) - 1) > _NOT_LIVE:
        return None
    scatter_s = max(math.sqrt(np.sum((y - slope * x) ** 2) / (_GROUPS - 2)), _JITTER_S)
    return Rate(float(1e6 * (1 / slope - 1)), 1e6 * scatter_s / math.sqrt(x @ x))
