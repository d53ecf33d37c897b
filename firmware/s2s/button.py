"""A push button from a pin to ground, with which the wearer marks an event."""

from array import array

from machine import Pin
from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

_SETTLED_MS = const(30)  # a contact that has not changed for this long has stopped bouncing
_TICKS_MASK = const(0x3FFFFFFF)
_SLOTS = const(64)  # so a count has six bits, and a window's field stays a small integer
_LATEST_MS = const(0xFFF)


class Button:
    """The main loop naps for longer than a press lasts, so an interrupt times it. Nothing here allocates.

    The interrupt is soft, the only kind that an ESP32 has. It waits for running native code to return.
    """

    def __init__(self, number: int, clock: "Any") -> None:
        self._clock = clock
        self._pressed_us = array("i", bytes(4 * _SLOTS))  # a ring, in which only `_changed` moves the head
        self._head = self._tail = 0
        self._changed_ms = clock.ticks_ms()
        self._armed = False
        self._pin = Pin(number, Pin.IN, Pin.PULL_UP)
        clock.sleep_ms(_SETTLED_MS)  # for the pull-up to charge the wire
        self._released = self._pin.value()
        self._pin.irq(self._changed)  # on both edges

    def _changed(self, pin: Pin) -> None:
        """A press is the first low reading after the button has rested high. A spike is over before that."""
        now_ms = self._clock.ticks_ms()
        if (now_ms - self._changed_ms) & _TICKS_MASK >= _SETTLED_MS:
            self._armed = bool(self._released)
        self._changed_ms, self._released = now_ms, pin.value()
        if self._armed and not self._released:
            self._armed = False
            following = (self._head + 1) % _SLOTS
            if following != self._tail:
                self._pressed_us[self._head] = self._clock.ticks_us()
                self._head = following

    def take(self, start_us: int, stop_us: int) -> int:
        """The `button` field of the window between these ticks, which is 0 if there was no press.

        Bits 24 and up count the presses. Bits 0 to 11 are the milliseconds to the first, and bits 12 to 23
        to the last.
        """
        count = first_ms = last_ms = 0
        head = self._head
        while self._tail != head:
            pressed_us = self._pressed_us[self._tail]
            if self._clock.ticks_diff(pressed_us, stop_us) >= 0:
                break
            self._tail = (self._tail + 1) % _SLOTS
            after_us = self._clock.ticks_diff(pressed_us, start_us)
            if after_us >= 0:  # or it came before sampling began
                last_ms = min(after_us // 1000, _LATEST_MS)
                first_ms = first_ms if count else last_ms
                count += 1
        return count << 24 | last_ms << 12 | first_ms
