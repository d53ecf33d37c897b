"""Takes of the simulated arm on a host clock that keeps pace with it."""

from itertools import islice

from s2s_host._sim import sources
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.judging import reference_checker
from support.stream import ED25519, SECRET, Session


class _Paced(Session):
    def exchange(self, board):
        self._now_ns += 1_560_000_000  # with the second that every exchange takes, one window
        super().exchange(board)


def record(path, boots=(6,), **options):
    """Window n runs from 2.56 n s after 2027-01-15T08:00:00Z. `boots` counts the windows of each boot."""
    session = _Paced(path, checker=reference_checker)
    for boot_count, count in enumerate(boots, 1):
        setup, windows = sources.simulated_arm(None)
        options |= {"fast": True, "boot_count": boot_count}
        board = Wearable(islice(windows, count), setup, SECRET, ED25519, **options)
        while not board.finished:
            session.exchange(board)
    session.take.request_close()
    session.exchange(board)
    assert session.finish().ok
    return path
