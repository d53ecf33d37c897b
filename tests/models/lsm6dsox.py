"""The LSM6DSOX, register by register. Filters, timestamps and two different rates are not modelled.

What is not known of the chip is a setting: `gyro_first(index)` orders a sample's two words, and
`slot_skew` is added to the accelerometer word's slot number.
"""

import struct

from models.i2c import Chip

WORD = 7
FIFO_BYTES = 512 * WORD
GYRO_START_US = 100_000


class Model(Chip):
    def __init__(self, now_us, source, chip_id=0x6C, rate_error=0.0, address=0x6A):
        self.gyro_first = lambda index: index & 4
        self.slot_skew = 0
        self.i3c_only = False
        super().__init__(now_us, source, chip_id, rate_error, address)

    def answers(self):
        return self.connected and not self.i3c_only

    def power_on(self):
        self.registers = bytearray(128)
        self.registers[0x0F] = self.chip_id
        self.registers[0x12] = 0x04
        self.registers[0x63] = max(-128, min(127, round(self.rate_error / 0.0015))) & 255
        self.fifo = bytearray()
        self._overrun = self._latched = False
        self._settled_us = 0
        self._apply()

    def _apply(self):
        accel, gyro = self.registers[0x10], self.registers[0x11]
        self.accel_gain = (8, 1, 4, 2)[accel >> 2 & 3]
        self.gyro_gain = 16 if gyro & 2 else 8 >> (gyro >> 2 & 3)
        code = max(accel >> 4, gyro >> 4)
        self._run_at(6667 / (1 << (10 - code)) if code else 0)

    def _write(self, register, value):
        registers = self.registers
        if register == 0x12 and value & 0x81:
            if value & 0x01:
                # An earlier program may have sent the FIFO's state to INT1.
                self.i3c_only = bool(registers[0x0D] & 0x38 and self.fifo)
                self.power_on()
            self.busy_until_us = self.now_us() + 10_000
            return
        if register == 0x11 and value >> 4 and not registers[0x11] >> 4:
            self._settled_us = self.now_us() + GYRO_START_US
        if register == 0x0A and not value & 7:
            self.fifo = bytearray()
            self._overrun = False
        if register not in (0x0F, 0x3A, 0x3B, 0x63):
            registers[register] = value
        self._apply()

    def _storing(self):
        return self.registers[0x0A] & 7 in (1, 6)

    def _store(self, counts, t_us):
        registers = self.registers
        accel = gyro = b""
        if registers[0x09] & 15 and registers[0x10] >> 4:
            accel = _word(2, self.index + self.slot_skew, counts[:3])
        if registers[0x09] >> 4 and registers[0x11] >> 4:
            gyro = _word(1, self.index, counts[3:] if t_us >= self._settled_us else (0x7FFD,) * 3)
        self.fifo.extend(gyro + accel if self.gyro_first(self.index) else accel + gyro)
        excess = len(self.fifo) - FIFO_BYTES
        if excess > 0:
            self.overflows += 1
            if registers[0x0A] & 7 == 1:
                self.fifo[FIFO_BYTES:] = b""
            else:
                self._take(excess)
                self._overrun = self._latched = True

    def _read(self, register, count):
        registers = self.registers
        if register == 0x78:
            self._overrun = False
            data = self._take((count + WORD - 1) // WORD * WORD)
            return (data + bytes(count))[:count]
        words = len(self.fifo) // WORD
        registers[0x3A] = words & 255
        registers[0x3B] = words >> 8 | self._overrun << 6 | (words == 512) << 5 | self._latched << 3
        if register <= 0x21 and self.rate_hz:
            struct.pack_into("<h", registers, 0x20, round((self.temperature_c - 25) * 256))
        if register == 0x12 and self.now_us() < self.busy_until_us:
            return bytes([registers[0x12] | 0x01]) * count
        if not registers[0x12] & 0x04:  # no auto-increment
            return bytes([registers[register]]) * count
        if register <= 0x3B < register + count:
            self._latched = False
        return registers[register : register + count]


def _word(sensor, slot, counts):
    tag = sensor << 3 | (slot & 3) << 1
    parity = (tag >> 1 ^ tag >> 2 ^ tag >> 3 ^ tag >> 4) & 1
    return struct.pack("<B3h", tag | parity, *counts)
