"""An RP2040's or RP2350's free-running ADC, the I2C block's DMA, and channels that use real memory."""

import uctypes

CS, FCS, FIFO, DIV = 0x00, 0x08, 0x0C, 0x10
DATA_CMD, CLR_TX_ABRT = 0x10, 0x54
READ, RESTART = 0x100, 0x400
UNITS_PER_US = 48 * 256  # the divider counts 1/256 cycles of 48 MHz


class Adc:
    """Conversions are made when the ADC or the channel is next looked at."""

    def __init__(self, clock, chip, voltage):
        self.chip = chip
        self.base, self.request, self._depth = (
            (0x400A0000, 48, 8) if chip == "rp2350" else (0x4004C000, 36, 4)
        )
        self.prepared = set()  # pins whose pads are set for analogue input
        self.channel = None
        self._clock, self._voltage = clock, voltage
        # As a soft reset may leave it: stale readings, which would shift every channel.
        self._fifo = [1, 2]
        self._control = self._fifo_control = self._divider = self._input = self._next_us = self._rest = 0
        clock.on_epoch.append(self._shift)

    def running(self):
        return self._control & 9 == 9

    def read(self, offset):
        self.catch_up()
        if offset == FIFO:
            return self._fifo.pop(0)
        return {CS: self._control | 0x100, FCS: self._fifo_control | (not self._fifo) << 8}[offset]

    def write(self, offset, value):
        self.catch_up()
        if offset == CS:
            if not self.running():
                self._next_us, self._rest = self._clock.us + 2, 0
            self._control, self._input = value, value >> 12 & 7
        elif offset == FCS:
            self._fifo_control = value & ~0xC00
        elif offset == DIV:
            self._divider = value & 0xFFFFFF
        else:
            raise ValueError("no such register")

    def catch_up(self):
        if not self.running():
            return
        now_us, mask, channel = self._clock.us, self._control >> 16 & 31, self.channel
        period = max(96 * 256, self._divider + 256)
        while self._next_us <= now_us:
            pin = 26 + self._input
            if self._fifo_control & 1 and len(self._fifo) < self._depth:
                self._fifo.append(self._voltage(pin, self._next_us) if pin in self.prepared else 0)
            while self._fifo and channel and channel.left and self._fifo_control & 8:
                channel.store(self._fifo.pop(0))
            while mask:
                self._input = (self._input + 1) % 5
                if mask >> self._input & 1:
                    break
            self._rest += period
            self._next_us += self._rest // UNITS_PER_US
            self._rest %= UNITS_PER_US

    def _shift(self, by_us):
        self._next_us -= by_us


class I2cBlock:
    """Takes two commands by hand and the rest by DMA. A transfer that fails never ends."""

    def __init__(self, clock, chip, bus, number):
        bases, requests = (
            ((0x40090000, 0x40098000), (44, 46)) if chip == "rp2350" else ((0x40044000, 0x40048000), (32, 34))
        )
        self.base, self._request = bases[number], requests[number]
        self.is_deaf = False  # to DMA, as a port whose SDK turned the requests off would be
        self._clock, self._bus = clock, bus
        self._commands, self._collector, self._done_us = [], None, None

    def read(self, offset):
        assert offset == CLR_TX_ABRT
        self._commands = []

    def write(self, offset, value):
        assert offset == DATA_CMD
        self._commands.append(value)

    def serves(self, channel):
        return channel.ctrl and channel.ctrl.get("treq_sel") in (self._request, self._request + 1)

    def active(self, channel, on):
        assert channel.ctrl["chain_to"] == channel.channel
        if on is None:
            return self._done_us is None or self._clock.now_us() < self._done_us
        if on and channel.ctrl["treq_sel"] == self._request:
            self._transfer(channel, self._collector)
        elif on:
            self._collector, self._done_us = channel, None

    def _transfer(self, sender, collector):
        assert sender.write == collector.read == self.base + DATA_CMD
        assert (sender.ctrl["size"], sender.ctrl["inc_write"]) == (1, False)
        assert (collector.ctrl["size"], collector.ctrl["inc_read"]) == (0, False)
        (register, first), count, self._commands = self._commands, collector.asked, []
        rest = bytes(uctypes.bytearray_at(sender.read, 2 * sender.asked))
        assert first == READ | RESTART and rest == b"\x00\x01" * (count - 2) + b"\x00\x03"
        if not self.is_deaf and (
            took_us := self._bus.read_meanwhile(register, uctypes.bytearray_at(collector.write, count))
        ):
            self._done_us = self._clock.now_us() + took_us


def dma_class(adc, i2c, log):
    class DMA:
        left = 0
        ctrl = None
        channel = 2  # as when the radio has the first two

        def pack_ctrl(self, **fields):
            return fields

        def config(self, read, write, count, ctrl, trigger):
            assert read == adc.base + FIFO and ctrl["treq_sel"] == adc.request and trigger
            assert ctrl["size"] == 1 and not ctrl["inc_read"] and ctrl["ring_sel"] and ctrl["ring_size"] <= 15
            default_chain = None if adc.chip == "rp2350" else self.channel  # MicroPython 1.25 misplaces it
            assert ctrl.get("chain_to", default_chain) == self.channel
            assert count < 1 << 28  # above that, an RP2350 reads a mode
            size = 1 << ctrl["ring_size"]
            self._at, self._mask = int(write % size), size - 1
            self._ring = uctypes.bytearray_at(write - self._at, size)  # only the low address bits count up
            self.left = count
            adc.channel = self
            log("sampling")

        @property
        def count(self):
            adc.catch_up()
            return self.left

        @count.setter
        def count(self, asked):
            self.asked = asked

        def store(self, code):
            at = self._at
            self._ring[at], self._ring[at + 1] = code & 255, code >> 8
            self._at = (at + 2) & self._mask
            self.left -= 1

        def active(self, on=None):
            if i2c.serves(self):
                return i2c.active(self, on)
            adc.catch_up()
            self.left = self.left if on else 0

        def close(self):
            if adc.channel is self:
                adc.channel = None

    return DMA
