"""A row of leaky sums, which stays among the measurements from one window to the next.

Each window moves a sum 1 / `windows` of the way to its latest value.
"""

from s2s.dsp.vector import GAIN_ONE, UNIT, clear, normalise, subtract
from s2s.laws.workspace import Workspace


class LeakySums:
    def __init__(self, space: Workspace, first: int, count: int, windows: int) -> None:
        """`first` is the place of the first among the measurements."""
        self.sums = memoryview(space.values)[first:]  # in thousandths
        self._count = count
        self._gain = GAIN_ONE // windows

    def update(self, latest: memoryview, one: int, most: int = 1) -> None:
        """`latest` is in units of 1 / `one`, is at most `most` in size, and is overwritten."""
        normalise(latest, latest, self._count, most * one)
        subtract(self.sums, self.sums, self._count, self._gain)
        subtract(self.sums, latest, self._count, -(most * self._gain * 1000 // UNIT))

    def clear(self) -> None:
        clear(self.sums, 0, self._count, 1)
