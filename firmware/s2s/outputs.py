"""What the wearer sees and the prosthesis reads: the LED and the gate pin."""

import time

from machine import Pin
from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from .card import Card

_REJECTED = const(1)
_REJECTIONS_TO_CLOSE = const(3)
_STALE_MS = const(8000)  # three windows
# Sixteen slots of 128 ms, by tier. Until there is one, and on a fault, the LED flashes twice.
_PATTERNS = (0x0005, 0x5555, 0x0003, 0x0FFF, 0xFFFF)
_NOT_LOGGING = const(0x0015)  # three flashes. Without a host, nothing else can say so


def _output(number: int | str | None) -> Pin | None:
    return None if number is None else Pin(number, Pin.OUT, value=0)


class Outputs:
    def __init__(self, led: int | str | None, gate: int | None) -> None:
        self.card: Card | None = None
        self.is_flashing = False  # the LED's pattern has flashes of a single slot
        self._gate = _output(gate)
        self._led = _output(led)
        self._tier = 0
        self._rejections = 0
        self._judged_ms = 0
        self._faulty = False

    def judged(self, tier: int) -> None:
        self._tier = tier
        self._judged_ms = time.ticks_ms()
        self._rejections = 0 if tier > _REJECTED else min(self._rejections + 1, _REJECTIONS_TO_CLOSE)
        if self._gate and (tier > _REJECTED or self._rejections == _REJECTIONS_TO_CLOSE):
            self._gate.value(tier > _REJECTED and not self._faulty)

    def update(self, faulty: bool = True) -> None:
        """Call at each slot while `is_flashing`, and else at every second one.

        A fault closes the gate until the next accepted window.
        """
        self._faulty = faulty
        now_ms = time.ticks_ms()
        if faulty or time.ticks_diff(now_ms, self._judged_ms) > _STALE_MS:
            self._tier = 0
            if self._gate:
                self._gate.value(0)
        if self._led:
            pattern = _NOT_LOGGING if self.card and self.card.fault and not faulty else _PATTERNS[self._tier]
            self.is_flashing = pattern & 3 == 1
            self._led.value(pattern >> (now_ms >> 7 & 15) & 1)

    def off(self) -> None:
        for pin in (self._gate, self._led):
            if pin:
                pin.value(0)
