"""The MPU-6050 and its relatives, register by register. Filters are recorded but not applied."""

import struct

from models.i2c import Chip

FIFO_BYTES = {0x68: 1024, 0x78: 4096}  # the rest have 512
THERMOMETERS = {0x68: (340, 36.53), 0x98: (326.8, 25)}  # the rest have (333.87, 21)
GYRO_START_US = 70_000


class Model(Chip):
    def __init__(self, now_us, source, chip_id=0x68, rate_error=0.0, address=0x68):
        self.fifo_bytes = FIFO_BYTES.get(chip_id, 512)
        super().__init__(now_us, source, chip_id, rate_error, address)

    def power_on(self):
        self.registers = bytearray(128)
        self.registers[0x6B] = 0x40  # asleep
        self.registers[0x75] = self.chip_id
        self.fifo = bytearray()
        self._last_byte = 0
        self._settled_us = 0
        self._apply()

    def _apply(self):
        registers = self.registers
        self.gyro_gain = 8 >> (registers[0x1B] >> 3 & 3)
        self.accel_gain = 8 >> (registers[0x1C] >> 3 & 3)
        base_hz = 8000 if registers[0x1A] & 7 in (0, 7) else 1000
        self._run_at(0 if registers[0x6B] & 0x40 else base_hz / (1 + registers[0x19]))

    def _write(self, register, value):
        registers = self.registers
        if register == 0x6B and value & 0x80:
            self.power_on()
            self.busy_until_us = self.now_us() + 100_000
            return
        if register == 0x6B and registers[0x6B] & 0x40:
            self._settled_us = self.now_us() + GYRO_START_US
        if register == 0x6A:
            if value & 0x04 and not (value | registers[0x6A]) & 0x40:
                self.fifo = bytearray()
            value &= ~0x04
        if register not in (0x3A, 0x72, 0x73, 0x74, 0x75):
            registers[register] = value
        self._apply()

    def _storing(self):
        return self.registers[0x6A] & 0x40 and self.registers[0x23]

    def _store(self, counts, t_us):
        chosen = self.registers[0x23]
        if t_us < self._settled_us:
            counts = (counts[0], counts[1], counts[2], 0, 0, 0)
        record = struct.pack(">6h", *counts)
        if chosen != 0x78:
            parts = (record[:6], self._temperature(), record[6:8], record[8:10], record[10:])
            record = b"".join(parts[i] for i in range(5) if chosen & (0x08, 0x80, 0x40, 0x20, 0x10)[i])
        self.fifo.extend(record)
        excess = len(self.fifo) - self.fifo_bytes
        if excess > 0:  # bytes are overwritten, not records
            self._take(excess)
            self.overflows += 1
            self.registers[0x3A] |= self.registers[0x38] & 0x10  # the harsher reading: only if enabled

    def _temperature(self):
        per_degree, at_zero = THERMOMETERS.get(self.chip_id, (333.87, 21))
        return struct.pack(">h", round((self.temperature_c - at_zero) * per_degree))

    def _read(self, register, count):
        if register == 0x74:
            data = self._take(count)
            if data:
                self._last_byte = data[-1]
            return data + bytes([self._last_byte]) * (count - len(data))
        registers = self.registers
        struct.pack_into(">H", registers, 0x72, len(self.fifo))
        if register <= 0x42 and register + count > 0x41 and self.rate_hz:
            registers[0x41:0x43] = self._temperature()
        data = registers[register : register + count]
        if register <= 0x3A < register + count:
            registers[0x3A] = 0
        return data
