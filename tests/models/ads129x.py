"""An ADS1298 or ADS1299, byte by byte, with the state machine and the DMA channels that read it.

The PIO program itself is not run here, but on the emulated Pico.
"""

import struct

import uctypes

from models.machine import Module

ID, CONFIG1, CH1SET, LOFF_SENSP, LOFF_SENSN, CONFIG4 = 0x00, 0x01, 0x05, 0x0F, 0x10, 0x17
AFTER_RESET = {"ads1298": b"\x92\x06\x40\x40", "ads1299": b"\x3e\x96\xc0\x60"}
ROW_BYTES = 36  # in the feed: a status word and eight codes, as int32


class Chip:
    """Row k of `feed` is the signal at k periods after power-on, and is ready 1.5 periods later."""

    def __init__(self, clock, name, feed, log, clock_ppm=0, stuck_register=None):
        self.name, self.connected, self.answering = name, True, True
        self.missed_pulses = 0  # of DRDY, still to come
        self.on_row = None
        self._clock, self._feed, self._log = clock, feed, log
        self._ppm, self._stuck = clock_ppm, stuck_register
        self._feed_rows = feed.seek(0, 2) // ROW_BYTES
        self._command = []
        self.power_on()

    def power_on(self):
        self.registers = bytearray(AFTER_RESET[self.name] + bytes(22))
        self._continuous, self._row = True, None

    def exchange(self, byte):
        if not self.connected:
            return 0xFF
        self.catch_up()
        command = self._command
        if command or (not self._continuous and 0x20 <= byte < 0x60):
            command.append(byte)
            if len(command) == 3:
                self._command, register = [], command[0] & 0x1F
                if command[0] < 0x40:
                    return self.registers[register]
                if register not in (ID, self._stuck):
                    self.registers[register] = byte
        elif byte == 0x06:
            self.power_on()
        elif byte in (0x10, 0x11):
            self._continuous = byte == 0x10
        elif byte == 0x08:
            config1 = self.registers[CONFIG1]
            rate_hz = (32000 if self.name == "ads1298" and config1 & 0x80 else 16000) >> (config1 & 7)
            self._rate_uhz = rate_hz * (1_000_000 + self._ppm)
            self._row = self._rows_ready() + 4
            self._log("ads started", list(self.registers))
        return 0

    def catch_up(self):
        if self._row is None:
            return
        ready = self._rows_ready()
        while self._row < ready:
            if self.missed_pulses:
                self.missed_pulses -= 1
            elif self.on_row and self.connected and self._continuous:
                self.on_row(self._bytes(self._row))
            self._row += 1

    def _rows_ready(self):
        return (2 * self._clock.now_us() * self._rate_uhz // 10**12 - 1) // 2

    def _bytes(self, row):
        if not self.answering:
            return b"\xff" * 27
        self._feed.seek(ROW_BYTES * (row % self._feed_rows))
        status, *codes = struct.unpack("<9i", self._feed.read(ROW_BYTES))
        registers = self.registers
        sensed = registers[LOFF_SENSP] << 12 | registers[LOFF_SENSN] << 4 if registers[CONFIG4] & 2 else 0
        words = [0 if registers[CH1SET + n] & 0x80 else code for n, code in enumerate(codes)]
        return b"".join(struct.pack(">i", word)[1:] for word in [status & (0xF00000 | sensed)] + words)  # noqa: RUF005


def install(chip, wiring, machine, rp2):
    """Adds to the modules of `models.ports`. `wiring` is "emg" of the board's configuration."""
    pins, channels, unfinished = wiring["spi"], {}, {}

    def selected():
        return not machine.Pin(pins["cs"]).value()

    class SoftSPI:
        def __init__(self, baudrate, polarity, phase, sck, mosi, miso):
            assert (polarity, phase) == (0, 1) and baudrate <= 2_048_000
            assert (sck.number, mosi.number, miso.number) == (pins["sclk"], pins["din"], pins["dout"])

        def read(self, count, write):
            return bytes(chip.exchange(write) if selected() else 0xFF for _ in range(count))

    class StateMachine:
        def __init__(self, number, program, freq, sideset_base, in_base):
            assert (number, sideset_base.number, in_base.number) == (0, pins["sclk"], pins["dout"])

        def active(self, on):
            chip.catch_up()
            assert selected()
            chip.on_row = deliver if on else None

    def deliver(row):
        (dma,) = (one for one in channels.values() if one.ctrl.get("treq_sel") == 4)
        for byte in row[: 3 + 3 * wiring["channels"]]:
            dma.store(byte)

    class DMA:
        """As under MicroPython 1.25 and 1.26, where `close` leaves a transfer waiting for its next byte."""

        def __init__(self):
            self.channel = min(number for number in range(12) if number not in channels)
            channels[self.channel] = self
            self._left = 0

        def pack_ctrl(self, **fields):
            return fields

        def config(self, read, write, count, ctrl, trigger=False):
            # A busy channel ignores a trigger, and keeps the new count for its next transfer.
            self._left = unfinished.pop(self.channel, 0) or (count if trigger else 0)
            self.ctrl, self._reload = ctrl, count
            if "treq_sel" in ctrl:
                assert read == 0x50200020 and ctrl["size"] == 0 and not ctrl["inc_read"] and ctrl["ring_sel"]
                assert ctrl["ring_size"] <= 15 and count < 1 << 28
                size = 1 << ctrl["ring_size"]
                self._at, self._mask = int(write % size), size - 1
                self._ring = uctypes.bytearray_at(write - self._at, size)

        @property
        def count(self):
            chip.catch_up()
            return self._left

        @count.setter
        def count(self, asked):
            self.asked = asked

        def store(self, byte):
            if self._left:
                self._ring[self._at] = byte
                self._at = (self._at + 1) & self._mask
                self._left -= 1
                if not self._left and channels[self.ctrl["chain_to"]].ctrl["chain_to"] == self.channel:
                    self._left = self._reload

        def active(self, on=None):
            if rp2.i2c.serves(self):
                return rp2.i2c.active(self, on)
            assert not on and not self.ctrl.get("enable", True), "erratum RP2350-E5"
            assert self.ctrl["chain_to"] == self.channel
            self._left = 0

        def close(self):
            unfinished[self.channel] = self._left
            del channels[self.channel]

    machine.SoftSPI = SoftSPI
    rp2.StateMachine, rp2.DMA = StateMachine, DMA
    rp2.PIO, rp2.asm_pio = Module(OUT_LOW=2, JOIN_RX=2), lambda **_: lambda program: program
