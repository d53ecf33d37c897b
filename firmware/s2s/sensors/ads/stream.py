"""EMG from an ADS1298 or ADS1299. The chip has no FIFO, so PIO reads each row and DMA puts it in a ring.

Neither needs the processor, which may be writing to a card or have its interrupts off. The chip runs on its
own oscillator, up to 2 % from nominal, so its period is measured against ours. Rows that come too fast, too
slowly or not at all have no known time: they count as lost, and the chip is set up again.
"""

from machine import Pin, SoftSPI
from micropython import const
from rp2 import DMA, StateMachine
from uctypes import addressof

from s2s.sensors import SensorError
from s2s.sensors.ads import RDATAC, START, Registers, ring_bytes
from s2s.sensors.ads.program import row_reader
from s2s.sensors.ads.rows import Rows
from s2s.sensors.emg_ring import EmgRing

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    from s2s.window import Window

_PIO0_RXF0 = const(0x50200020)  # these two are the same on RP2040 and RP2350
_DREQ_PIO0_RX0 = const(4)
_PIO_HZ = const(4_000_000)  # SCLK at 1 MHz, which jumper wires carry
_BYTE_US = const(8)
_LAPS = const(8)  # of the ring, in one transfer. A stall of over 4 s may thus pass for a fault of the chip
_REFERENCE_MS = const(150)  # for the chip's reference to start
_SETTLING_ROWS = const(8)  # for its filter
_RETRY_MS = const(1000)
_TUNING_ROWS = const(512)


class AdsEmg(EmgRing):
    """Raises SensorError if the chip does not answer as the one in `config`."""

    def __init__(self, config: dict, clock: Any) -> None:
        self._config = config
        self._clock = clock
        pins = config["spi"]
        self._select = Pin(pins["cs"], Pin.OUT, value=1)
        Pin(pins["drdy"], Pin.IN, Pin.PULL_UP)
        self._registers().set_up()
        clock.sleep_ms(_REFERENCE_MS)
        channels, rate_hz = config["channels"], config["rate_hz"]
        self._size = size = ring_bytes(channels, rate_hz)
        self._bytes = ring = bytearray(2 * size)  # DMA wraps only at a multiple of the ring's size
        self._rows = Rows(ring, size, -addressof(ring) & (size - 1), channels, rate_hz)
        self._program = row_reader(pins["drdy"], self._rows.row_bytes)
        self._machine: Any = None
        self._dma: Any = None
        self._relay: Any = None
        self._nominal = self._period = 16_000_000 // rate_hz  # between rows, in 1/16 µs
        self._head_us = 0  # when the next row will be in the ring
        self._fraction = 0  # and sixteenths
        self._left = self._partial = 0  # bytes: of the transfer, and of a row that is on its way
        self._tuning_rows = self._tuning_us = 0
        self._tuned = False
        self._ready = True  # set up, and not yet started
        self._retry_ms = 0

    def start(self) -> None:
        self._head_us = self._clock.ticks_us()
        self._begin()

    def stop(self) -> None:
        if self._machine:
            self._machine.active(0)
            # Before MicroPython 1.27, `close` leaves a channel busy. An abort must follow disabling and
            # unchaining, or an RP2350 may start a channel again (erratum E5).
            for dma in (self._relay, self._dma):
                dma.ctrl = dma.pack_ctrl(enable=False, chain_to=dma.channel)
                dma.active(0)
                dma.close()
            self._machine = None
        self._select.value(1)

    def update(self) -> None:
        if self._machine:
            self._count()
        else:
            self._lose_until_now()
            self._recover()

    def next_row_us(self) -> Any:
        # The chip's sinc³ filter delays a row by one and a half periods, and reading it takes a little more.
        rows = self._rows
        age_us = ((2 * rows.unread + 3) * self._period >> 5) + _BYTE_US * rows.row_bytes
        return self._clock.ticks_add(self._head_us, -age_us)

    def own_us(self, span_us: int) -> int:
        return span_us + (span_us >> 6) * (self._nominal - self._period) // (self._period >> 6)

    def skip(self, rows: int) -> None:
        self._rows.skip(rows)

    def append_to(self, window: Window, rows: int) -> None:
        self._rows.append_to(window, rows)

    def _registers(self) -> Registers:
        """Takes SCLK back from the PIO."""
        pins = self._config["spi"]
        dout = Pin(pins["dout"], Pin.IN, Pin.PULL_UP)
        spi = SoftSPI(250_000, polarity=0, phase=1, sck=Pin(pins["sclk"]), mosi=Pin(pins["din"]), miso=dout)
        return Registers(self._config, spi, self._select, self._clock)

    def _begin(self) -> None:
        registers, pins = self._registers(), self._config["spi"]
        registers.command(START)
        registers.command(RDATAC)  # which leaves DIN low, so that reading sends no command
        self._clock.sleep_us(_SETTLING_ROWS * self._period >> 4)
        self._machine = StateMachine(
            0, self._program, freq=_PIO_HZ, sideset_base=Pin(pins["sclk"]), in_base=Pin(pins["dout"])
        )
        # A transfer must end. The relay then copies a byte, and starts the next where that one stopped.
        self._dma, self._relay = DMA(), DMA()
        dma: Any = self._dma  # the published stubs lack `channel`
        relay: Any = self._relay
        self._spare = spare = bytearray(1)
        ctrl = relay.pack_ctrl(size=0, inc_read=False, inc_write=False, chain_to=dma.channel)
        relay.config(read=spare, write=spare, count=1, ctrl=ctrl)
        ctrl = dma.pack_ctrl(
            size=0, inc_read=False, treq_sel=_DREQ_PIO0_RX0, chain_to=relay.channel,
            ring_sel=True, ring_size=len(bin(self._size)) - len("0b1"),
        )  # fmt: skip
        self._lose_until_now()
        head = addressof(self._bytes) + self._rows.place(self._rows.unread)
        dma.config(read=_PIO0_RXF0, write=head, count=_LAPS * self._size, ctrl=ctrl, trigger=True)
        self._left = self._partial = self._tuning_rows = self._tuning_us = 0
        self._ready = False
        self._select.value(0)
        self._machine.active(1)

    def _count(self) -> None:
        clock, rows, period_us = self._clock, self._rows, self._period >> 4
        before_us = clock.ticks_us()
        left = self._dma.count
        reading_us = clock.ticks_diff(clock.ticks_us(), before_us)
        arrived = self._partial + ((self._left - left) & (_LAPS * self._size - 1))
        count = arrived // rows.row_bytes
        # The row after these must be due within a period. The error is how far our reckoning says otherwise.
        elapsed = count * self._period + self._fraction
        ahead_us = clock.ticks_diff(self._head_us, before_us) + (elapsed >> 4)
        error_us = ahead_us - max(0, min(ahead_us, reading_us + period_us))
        # A sound chip explains one period of it, and a drift of 0.8 %. Until it is tuned, two and 6 %.
        if abs(error_us) > (period_us + (elapsed >> 11) if self._tuned else 2 * period_us + (elapsed >> 8)):
            self._break()
            return
        self._left, self._partial = left, arrived - count * rows.row_bytes
        if count:
            rows.unread += count
            self._head_us, self._fraction = clock.ticks_add(before_us, ahead_us - error_us), elapsed & 15
            self._tune(count, error_us)

    def _tune(self, count: int, error_us: int) -> None:
        self._tuning_rows += count
        self._tuning_us += error_us
        if self._tuning_rows < _TUNING_ROWS:
            return
        period = self._period - (16 * self._tuning_us + self._tuning_rows // 2) // self._tuning_rows
        self._tuning_rows = self._tuning_us = 0
        if abs(period - self._nominal) > self._nominal >> 5:
            self._break()
            self.fault = "the EMG chip's rate is over 3 % off: check its CLKSEL pin, or its 2.048 MHz clock"
        else:
            self._period, self._tuned, self.fault = period, True, None

    def _break(self) -> None:
        self.stop()
        drdy = self._config["spi"]["drdy"]
        self.fault = f"the EMG chip stopped or lost its pace: check its power, and DRDY on GPIO {drdy}"
        waiting, self._rows.unread = self._rows.unread, 0  # a runaway may have written over them
        self._rows.add_lost(waiting)
        self._lose_until_now()
        self._tuned = False
        self._retry_ms = self._clock.ticks_ms()

    def _lose_until_now(self) -> None:
        clock = self._clock
        count = 16 * clock.ticks_diff(clock.ticks_us(), self._head_us) // self._period + 1
        if count > 0:
            elapsed = count * self._period + self._fraction
            self._rows.add_lost(count)
            self._head_us, self._fraction = clock.ticks_add(self._head_us, elapsed >> 4), elapsed & 15

    def _recover(self) -> None:
        """In two steps, so as not to keep the IMU waiting while the reference starts."""
        clock = self._clock
        if clock.ticks_diff(clock.ticks_ms(), self._retry_ms) < 0:
            return
        if self._ready:
            self._begin()
            return
        try:
            self._registers().set_up()
            self._ready = True
        except SensorError as error:
            self.fault = error.args[0]
        self._retry_ms = clock.ticks_add(clock.ticks_ms(), _REFERENCE_MS if self._ready else _RETRY_MS)
