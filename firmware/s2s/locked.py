"""Judges with the heap locked, which is faster.

MicroPython takes a large function's frame from the heap if it can, and searching a full heap costs more
than the call. With the heap locked it uses the stack.
"""

from micropython import const, heap_lock, heap_unlock

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable

    from s2s.laws import Laws
    from s2s.window import Verdict, Window


class LockedLaws:
    def __init__(self, laws: Laws) -> None:
        self._laws = laws
        self.forget = laws.forget
        self._pause = self._unlocked_pause  # bound once: doing so allocates

    def judge(self, window: Window, pause: Callable[[], None]) -> Verdict:
        self._poll = pause
        heap_lock()
        try:
            return self._laws.judge(window, self._pause)
        finally:
            heap_unlock()

    def _unlocked_pause(self) -> None:
        """Capture allocates when it has a fault to mend or report."""
        heap_unlock()
        try:
            self._poll()
        finally:
            heap_lock()
