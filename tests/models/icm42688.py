"""Bank 0 of the ICM-42688-P and the bus's settings in bank 1, register by register.

Filters and two different rates are not modelled.
How the chip overflows is not known, so `overflow_bytes` sets how much it drops: 16 is a whole record.
"""

import errno
import struct

from models.i2c import Chip

FIFO_BYTES = 2048
RATES_HZ = {3: 8000, 4: 4000, 5: 2000, 6: 1000, 7: 200, 8: 100, 9: 50, 10: 25, 11: 12.5, 15: 500}
NO_DATA = (-32768,) * 3
ACCEL_START_US = 20_000
GYRO_START_US = 60_000
INNER_RANGE = 1640  # 100 deg/s


class Model(Chip):
    def __init__(self, now_us, source, chip_id=0x47, rate_error=0.0, address=0x68):
        self.overflow_bytes = 16
        super().__init__(now_us, source, chip_id, rate_error, address)

    def power_on(self):
        self.registers = bytearray(128)
        defaults = {0x2D: 0x10, 0x4C: 0x30, 0x4D: 0x91, 0x4F: 6, 0x50: 6, 0x52: 0x11, 0x75: self.chip_id}
        for register, value in defaults.items():
            self.registers[register] = value
        self.bank_1 = {0x7A: 0x43, 0x7C: 0x5F}
        self.fifo = bytearray()
        self._flushed = False
        self._powered_us = 0
        self._last_gyro = (0, 0, 0)
        self._inner_range = False
        self._apply()

    def _apply(self):
        gyro, accel = self.registers[0x4F], self.registers[0x50]
        self.gyro_gain = 1 << (gyro >> 5)
        self.accel_gain = 1 << (accel >> 5)
        self._run_at(max(RATES_HZ[gyro & 15], RATES_HZ[accel & 15]) if self.registers[0x4E] & 15 else 0)

    def _write(self, register, value):
        registers = self.registers
        if registers[0x76] and register != 0x76:
            if registers[0x76] == 1:
                self.bank_1[register] = value
                if register == 0x7C:  # turning the spike filter on can hide the acknowledge
                    raise OSError(errno.EIO)
            return
        if register == 0x11 and value & 1:
            self.power_on()
            self.busy_until_us = self.now_us() + 1000
        elif register == 0x4B:
            if value & 0x02:
                self.fifo = bytearray()
                self._flushed = True
        elif register not in (0x2D, 0x2E, 0x2F, 0x30, 0x75):
            if register == 0x4E and value & 15 and not registers[0x4E] & 15:
                self._powered_us = self.now_us()
                self.busy_until_us = self._powered_us + 200
            registers[register] = value
            self._apply()

    def _storing(self):
        return self.registers[0x16] >> 6 and self.registers[0x5F] & 3

    def _store(self, counts, t_us):
        registers = self.registers
        on_us = t_us - self._powered_us
        accel = tuple(counts[:3]) if registers[0x4E] & 0x02 and on_us >= ACCEL_START_US else NO_DATA
        gyro = tuple(counts[3:]) if registers[0x4E] & 0x0C == 0x0C and on_us >= GYRO_START_US else NO_DATA
        if registers[0x4D] & 0xC0 != 0x40:
            gyro = self._stall(gyro)
        order = ">" if registers[0x4C] & 0x10 else "<"
        heat = max(-128, min(127, round((self.temperature_c - 25) * 2.07)))
        if registers[0x5F] & 3 == 3:
            record = struct.pack(order + "B6hbH", 0x68, *(accel + gyro + (heat, t_us & 0xFFFF)))
        else:
            header, axes = (0x40, accel) if registers[0x5F] & 1 else (0x20, gyro)
            record = struct.pack(order + "B3hb", header, axes[0], axes[1], axes[2], heat)
        self.fifo.extend(record)
        if len(self.fifo) >= FIFO_BYTES:
            registers[0x2D] |= 0x02
        if len(self.fifo) > FIFO_BYTES:
            self.overflows += 1
            if registers[0x16] & 0x80:
                self.fifo[-len(record) :] = b""
            while len(self.fifo) > FIFO_BYTES:
                self._take(self.overflow_bytes)

    def _stall(self, gyro):
        """Repeat the last output when the gyro changes its inner range."""
        inner_range = max(abs(count) for count in gyro) > INNER_RANGE * self.gyro_gain
        if inner_range == self._inner_range:
            self._last_gyro = gyro
        self._inner_range = inner_range
        return self._last_gyro

    def _read(self, register, count):
        registers = self.registers
        if registers[0x76] == 1:
            return bytes(self.bank_1.get(register + at, 0) for at in range(count))
        if registers[0x76] or self.now_us() < self.busy_until_us:
            return bytes(count)
        if register == 0x30:
            data = self._take(count)
            return data + b"\xff" * (count - len(data))  # bit 7 of a header says empty
        if register <= 0x2F and register + count > 0x2E:
            level = 0 if self._flushed else len(self.fifo) // (16 if registers[0x4C] & 0x40 else 1)
            struct.pack_into(">H" if registers[0x4C] & 0x20 else "<H", registers, 0x2E, level)
            self._flushed = False
        if register <= 0x1E:
            raw = round((self.temperature_c - 25) * 132.48) if self.rate_hz else -32768
            struct.pack_into(">h" if registers[0x4C] & 0x10 else "<h", registers, 0x1D, raw)
        data = registers[register : register + count]
        if register <= 0x2D < register + count:
            registers[0x2D] = 0
        return data
