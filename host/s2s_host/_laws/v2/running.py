"""A row of leaky sums, which each window updates from the row that the window before it signed.

    gain    = 1 - (3/4)^(the window's points / 128)
    sum    += gain · (latest - sum)
    weight += gain · (1 - weight)

So sum / weight is a mean in which recent windows count most. After 20 s, a tenth of an old value is left.
A window that brings no row signs zeros, and the next one starts afresh.

On the board: `s2s/laws/running.py`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values
from s2s_host._laws.window import POINTS

_KEPT = 3 / 4


@dataclass(frozen=True)
class LeakySums:
    """The names of the measurements that hold them, in thousandths."""

    weight: str
    sums: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return (self.weight, *self.sums)

    def updated(self, before: Mapping[str, int], latest: Floats, points: int) -> Values:
        state = np.array([before.get(name, 0) for name in self.names], float)
        state += (1 - _KEPT ** (points / POINTS)) * (1000 * np.append(1, latest) - state)
        return dict(zip(self.names, state.tolist(), strict=True))

    def means(self, values: Mapping[str, float]) -> Floats:
        """In thousandths, from the whole numbers that are signed, so that a board finds the same."""
        weight, *sums = (round(values[name]) for name in self.names)
        return 1000 * np.array(sums, float) / max(weight, 1)
