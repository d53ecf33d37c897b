"""EMG on the ESP32 family, which has no DMA for the ADC and only soft timers.

A callback waits for native code, I2C and flash, in a queue of 8 that drops the rest without a sign.
So each one looks at the clock, and marks what is late or missing.
"""

from machine import ADC, Pin, Timer
from micropython import const

from s2s.sensors.emg_ring import LATE, MISSING, EmgRing, ring_items
from s2s.window import zeros

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

_QUEUE = const(8)
_LONGEST_BURST = const(32)
_COUNT_MASK = const(0x0FFFFFFF)


class TimerEmg(EmgRing):
    def __init__(self, pins: list[int], rate_hz: int, clock: Any) -> None:
        items = ring_items(rate_hz * len(pins))
        super().__init__(zeros("h", items), items, 0, list(range(len(pins))), 1)
        adc: Any = ADC  # the stubs are rp2's
        self._readers = [adc(Pin(pin), atten=adc.ATTN_11DB).read_u16 for pin in pins]
        self._clock = clock
        self._rate_hz = rate_hz
        self._period_us = -(-1_000_000 // rate_hz)  # rounded up: an early callback pulls the grid back
        self._timer: Any = None
        self._written = self._counted = 0  # only the callback changes the first
        self._due_us = self._counted_due_us = 0
        self._behind = 0  # callbacks in a row that came a whole period late
        self._interrupted = False

    def start(self) -> None:
        self._timer = Timer(0)
        self._timer.init(mode=Timer.PERIODIC, freq=self._rate_hz, callback=self._on_timer)
        self._due_us = self._clock.ticks_add(self._clock.ticks_us(), self._period_us)

    def stop(self) -> None:
        if self._timer:
            self._timer.deinit()
            self._timer = None

    def update(self) -> None:
        if self._interrupted:
            raise KeyboardInterrupt
        # Callbacks run only at branches, so none comes between these two reads.
        written, self._counted_due_us = self._written, self._due_us
        self._unread += (written - self._counted) & _COUNT_MASK
        self._counted = written

    def next_row_us(self) -> Any:
        return self._clock.ticks_add(self._counted_due_us, -(self._unread // self._stride) * self._period_us)

    def _on_timer(self, _timer: object) -> None:
        try:
            self._sample()
        except KeyboardInterrupt:  # MicroPython would only print it, so the main loop raises it again
            self._interrupted = True

    def _sample(self) -> None:
        clock, period_us = self._clock, self._period_us
        now_us = clock.ticks_us()
        late_us = clock.ticks_diff(now_us, self._due_us)
        if late_us >= period_us:
            late_us -= self._give_up(late_us // period_us) * period_us
        else:
            self._behind = 0
        flag = LATE if 2 * late_us > period_us else 0
        at = self._written
        for read in self._readers:
            self._ring[at & self._mask] = read() >> 4 | flag
            at += 1
        self._written = at & _COUNT_MASK
        self._due_us = clock.ticks_add(now_us, period_us - late_us if late_us > 0 else period_us)

    def _give_up(self, periods: int) -> int:
        """Mark the rows for which no callback will come, and return how many."""
        self._behind += 1
        # A burst that never catches up means that something else had taken room in the queue.
        rows = periods if self._behind > _LONGEST_BURST else max(0, periods - _QUEUE + 1)
        if rows:
            self._behind = 0
        items = rows * self._stride
        for at in range(self._written, self._written + min(items, self._mask + 1)):
            self._ring[at & self._mask] = -MISSING
        self._written = (self._written + items) & _COUNT_MASK
        return rows
