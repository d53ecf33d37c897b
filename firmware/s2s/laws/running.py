"""A row of leaky sums, which stays among the measurements from one window to the next.

Each window moves a sum a quarter of the way to its latest value, and the weight as far towards 1.
"""

from micropython import const

from s2s.dsp.vector import GAIN_ONE, UNIT, clear, normalise, subtract
from s2s.laws.workspace import Workspace

_LEAK = const(4)
_GAIN = GAIN_ONE // _LEAK
_GAIN_TO_PERMILLE = _GAIN * 1000 // UNIT


class LeakySums:
    def __init__(self, space: Workspace, weight: int, count: int) -> None:
        """`weight` is the place of that measurement, and the sums follow it. All are in thousandths."""
        self._state = memoryview(space.values)[weight:]
        self.sums = self._state[1:]
        self._count = count

    def update(self, latest: memoryview, one: int, most: int = 1) -> None:
        """`latest` is in units of 1 / `one`, is at most `most` in size, and is overwritten."""
        subtract(self._state, self._state, 1 + self._count, _GAIN)
        self._state[0] += 1000 // _LEAK
        normalise(latest, latest, self._count, most * one)
        subtract(self.sums, latest, self._count, -most * _GAIN_TO_PERMILLE)

    def mean(self, total: int) -> int:
        """Of a sum, or of a multiple of one with up to 20 bits."""
        return (1000 * total + self._state[0] // 2) // self._state[0]

    def clear(self) -> None:
        clear(self._state, 0, 1 + self._count, 1)
