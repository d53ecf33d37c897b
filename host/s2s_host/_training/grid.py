"""Puts a judged window's samples on an even grid, even if it is rejected. `track` cuts all other windows."""

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.signals import Emg, Floats
from s2s_host._laws.window import even_slots

_LONGEST_BRIDGE_S = 0.1  # longer than a radio link holds a sample back
LARGEST = 1e9  # no sensor reads more, and its square still fits a float32

Gridded = tuple[NDArray[np.float32], NDArray[np.bool_]]  # values, and where they were measured


def blank(samples: int, channels: int) -> Gridded:
    return np.zeros((samples, channels), np.float32), np.zeros((samples, channels), bool)


def on_grid(t: Floats, values: Floats, grid: Floats) -> Gridded:
    """Average down or interpolate up. Gaps are bridged by a line, and the ends hold their values."""
    sound = (np.abs(values) < LARGEST).all(1)
    t, values = t[sound], values[sound]
    if len(t) < 2 or t[-1] <= t[0]:
        return blank(len(grid), values.shape[1])
    slots = even_slots(t)[0]  # as the laws place them, since a timestamp may be a time of arrival
    count, period_s = int(slots[-1]) + 1, (t[-1] - t[0]) / slots[-1]
    step_s = grid[1] - grid[0]
    # Each output is the mean over a box, (C(high) - C(low)) / (high - low), where C is the running sum.
    # A box one sample wide gives linear interpolation, so one formula serves both ways. A polyphase
    # filter would ring at the ends of a window this short, and needs a rational ratio of rates.
    centres = (grid.clip(t[0], t[-1]) - t[0]) / period_s + 0.5
    reach = max(1, step_s / period_s) / 2
    low, high = (centres - reach).clip(0, count), (centres + reach).clip(0, count)
    edges = np.arange(count + 1)
    means = np.empty((len(grid), values.shape[1]), np.float32)
    for channel, column in enumerate(values.T):
        totals = np.concatenate(([0], np.interp(edges[:-1], slots, column).cumsum()))
        means[:, channel] = (np.interp(high, edges, totals) - np.interp(low, edges, totals)) / (high - low)
    measured = _covered(t, grid, max(step_s, min(period_s, _LONGEST_BRIDGE_S)))
    return means, np.repeat(measured[:, None], values.shape[1], 1)


def _covered(t: Floats, grid: Floats, slack_s: float) -> NDArray[np.bool_]:
    after = np.searchsorted(t, grid).clip(1, len(t) - 1)
    since, until = grid - t[after - 1], t[after] - grid
    bridged = (since >= 0) & (until >= 0) & (since + until <= _LONGEST_BRIDGE_S)
    return np.asarray(bridged | (np.minimum(np.abs(since), np.abs(until)) < 0.99 * slack_s))


def envelopes(emg: Emg | None, channels: int, grid: Floats) -> Gridded:
    """The first `channels` of a window's EMG. Raw EMG is rectified about its mean, and then averaged."""
    values, measured = blank(len(grid), channels)
    if emg is not None:
        for at, column in enumerate(emg.channels.T[:channels]):
            sound = np.abs(column) < LARGEST
            if emg.kind == "raw" and sound.any():
                column = np.abs(column - column[sound].mean())
            values[:, at : at + 1], measured[:, at : at + 1] = on_grid(emg.t, column[:, None], grid)
    return values, measured
