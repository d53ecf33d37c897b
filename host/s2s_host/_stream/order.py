"""Which of one stream's sequence numbers have been seen, in bounded memory."""

from collections import deque

_REMEMBERED = 1024


class Order:
    def __init__(self) -> None:
        self.seen = range(0)  # from the lowest to the highest number so far
        self._gaps: deque[range] = deque(maxlen=_REMEMBERED)  # a window older than these counts as replayed
        self._refused: deque[int] = deque(maxlen=_REMEMBERED)

    def refuse(self, sequence: int) -> None:
        """Note a window that has a count of its own, so that it is not also called missing."""
        self._refused.append(sequence)

    def was_refused(self, sequence: int) -> bool:
        return sequence in self._refused

    def missing(self, gap: range) -> int:
        return len(gap) - len({sequence for sequence in self._refused if sequence in gap}) if gap else 0

    def extend(self, sequence: int) -> range:
        """Take in a number outside `seen`, and return the gap that this opens."""
        if not self.seen:
            gap, self.seen = range(0), range(sequence, sequence + 1)
        elif sequence >= self.seen.stop:
            gap, self.seen = range(self.seen.stop, sequence), range(self.seen.start, sequence + 1)
        else:
            gap, self.seen = range(sequence + 1, self.seen.start), range(sequence, self.seen.stop)
        if gap:
            self._gaps.append(gap)
        return gap

    def fill(self, sequence: int) -> bool:
        """Take in a number inside `seen`. False if it was there already."""
        for gap in self._gaps:
            if sequence in gap:
                self._gaps.remove(gap)
                self._gaps.extend(filter(None, (range(gap.start, sequence), range(sequence + 1, gap.stop))))
                return True
        return False
