"""EMG on RP2040 and RP2350: the ADC runs free and DMA fills the ring, whatever the processor is doing."""

from machine import ADC, Pin, mem32
from micropython import const
from rp2 import DMA
from uctypes import addressof

from s2s.sensors.emg_ring import DMA_ITEMS, MISSING, EmgRing, ring_items
from s2s.window import zeros

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

_FIRST_PIN = const(26)
_SLOWEST_HZ = const(733)  # the divider has 16 bits
_ENABLE = const(1)
_FREE_RUN = const(8)
_READY = const(0x100)
_EMPTY = const(0x100)
_FIFO_TO_DMA = const(0x01000C0D)  # a request for each reading, with its error flag; old flags cleared
_TRANSFERS = const(0x0FFFFFFF)  # the most that both chips count: 12 hours at the highest rate
_RENEW_BELOW = const(0x400000)


class DmaEmg(EmgRing):
    def __init__(self, pins: list[int], rate_hz: int, chip: str, clock: Any) -> None:
        for pin in pins:
            ADC(Pin(pin))  # prepares the pad
        order = sorted(pins)  # as the ADC goes round
        repeats = -(-_SLOWEST_HZ // (rate_hz * len(pins)))
        items_hz = rate_hz * len(pins) * repeats
        items = ring_items(items_hz, DMA_ITEMS)
        self.span_us = 1_000_000 // items_hz * items
        ring = zeros("h", 2 * items)  # DMA wraps only at a multiple of the ring's size
        self._origin = (-addressof(ring) & (2 * items - 1)) // 2
        super().__init__(ring, items, self._origin, [pins.index(pin) for pin in order], repeats)
        self._clock = clock
        self._inputs = [pin - _FIRST_PIN for pin in order]
        self._base, self._request = (0x400A0000, 48) if chip == "rp2350" else (0x4004C000, 36)
        self._divider = (48_000_000 * 256 + items_hz // 2) // items_hz - 256
        self._period = 16_000_000 // items_hz  # between readings, in 1/16 µs
        self._dma: Any = None
        self._head = 0  # where the next reading goes
        self._left = 0
        self._updated_us = 0

    def start(self) -> None:
        self.stop()  # a soft reset leaves the ADC running
        base = self._base
        mem32[base + 0x08] = _FIFO_TO_DMA
        mem32[base + 0x10] = self._divider
        ring_bits = 1
        while 1 << ring_bits < 2 * (self._mask + 1):
            ring_bits += 1
        self._dma = dma = DMA()
        dma.config(
            read=base + 0x0C,
            write=addressof(self._ring) + 2 * (self._origin + self._head),
            count=_TRANSFERS,
            ctrl=dma.pack_ctrl(
                size=1,
                inc_read=False,
                treq_sel=self._request,
                ring_sel=True,
                ring_size=ring_bits,
                chain_to=self._dma.channel,  # that is, to none. MicroPython 1.25 misplaces it on an RP2350
            ),
            trigger=True,
        )
        self._left = _TRANSFERS
        round_robin = sum(1 << number for number in self._inputs) if self._channels > 1 else 0
        control = round_robin << 16 | self._inputs[self._unread % self._channels] << 12 | _ENABLE
        mem32[base] = control
        mem32[base] = control | _FREE_RUN

    def stop(self) -> None:
        base = self._base
        self._halt_adc()
        if self._dma:
            self._dma.active(0)
            self._dma.close()
            self._dma = None
        while not mem32[base + 0x08] & _EMPTY:
            mem32[base + 0x0C]
        mem32[base + 0x08] = 0

    def update(self) -> None:
        self._count()
        if self._left < _RENEW_BELOW:
            self._renew()

    def next_row_us(self) -> Any:
        # The newest reading is half a period old on average, and a row stands for the middle of its readings.
        return self._clock.ticks_add(
            self._updated_us, -((2 * self._unread - self._stride) * self._period >> 5)
        )

    def _count(self) -> None:
        left = self._dma.count
        self._updated_us = self._clock.ticks_us()
        self._add(self._left - left)
        self._left = left

    def _add(self, items: int) -> None:
        self._unread += items
        self._head = (self._head + items) & self._mask

    def _halt_adc(self) -> None:
        mem32[self._base] = _ENABLE
        while not mem32[self._base] & _READY:  # a conversion takes 2 µs
            pass

    def _renew(self) -> None:
        """Start a new transfer before this one runs out. The readings that the pause costs count as lost."""
        self._halt_adc()
        self._count()
        clock = self._clock
        halted_us = self._updated_us
        self.stop()
        missed = 1 + (clock.ticks_diff(clock.ticks_us(), halted_us) << 4) // self._period
        for _ in range(missed):
            self._ring[self._origin + self._head] = -MISSING
            self._add(1)
        self.start()
        self._count()
