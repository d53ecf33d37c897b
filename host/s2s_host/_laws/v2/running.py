"""A row of leaky sums, which each window updates from the row that the window before it signed.

    gain = 1 - (1 - 1 / windows)^(the window's points / 128)
    sum += gain · (latest - sum)

So a sum tends to the mean of its latest values, with a time constant of about that many windows. A window
that does not update the row signs zeros, and the next one starts afresh.

On the board: `s2s/laws/running.py`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values
from s2s_host._laws.window import POINTS


@dataclass(frozen=True)
class LeakySums:
    names: tuple[str, ...]  # of the measurements that hold them, in thousandths
    windows: int

    def updated(self, before: Mapping[str, int], latest: Floats, points: int) -> Values:
        sums = np.array([before.get(name, 0) for name in self.names], float)
        sums += (1 - (1 - 1 / self.windows) ** (points / POINTS)) * (1000 * latest - sums)
        return dict(zip(self.names, sums.tolist(), strict=True))

    def whole(self, values: Mapping[str, float]) -> Floats:
        """As they are signed, so that what follows from them is the same on a board."""
        return np.array([round(values[name]) for name in self.names], float)
