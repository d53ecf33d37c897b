"""An I2C bus with machine.I2C's methods, and what the models of chips on it share."""

import errno


class Bus:
    """`devices` is a list of chips, each with an `address`, or a dict of them by address."""

    def __init__(self, now_us, advance_us, devices, freq=400_000, no_ack=errno.EIO):
        self.now_us = now_us
        self.advance_us = advance_us
        self.devices = devices if isinstance(devices, dict) else {chip.address: chip for chip in devices}
        self.freq = freq
        self.no_ack = no_ack  # EIO on rp2, ENODEV on ESP32
        self.timeout_us = 50_000  # for a whole transfer, as on rp2
        self.longest_read = 0  # bytes
        self.pulses = 0  # clocks given by hand
        self._held_for = 0
        self._failure = None

    def hold_sda(self, pulses=9):
        """Keep SDA low until that many clocks have been given. None is for ever."""
        self._held_for = -1 if pulses is None else pulses

    def fail_next_read(self, min_bytes=7, pulses=9):
        """Break off the next read of at least that length halfway, then hold SDA as above."""
        self._failure = (min_bytes, pulses)

    def sda_level(self):
        return 0 if self._held_for else 1

    def clock_pulse(self):
        self.pulses += 1
        if self._held_for > 0:
            self._held_for -= 1

    def scan(self):
        return [] if self._held_for else sorted(a for a, chip in self.devices.items() if chip.answers())

    def readfrom_mem(self, address, register, count):
        data = bytearray(count)
        self.readfrom_mem_into(address, register, data)
        return bytes(data)

    def readfrom_mem_into(self, address, register, buffer):
        count = len(buffer)
        chip = self._select(address, 3)
        self.longest_read = max(self.longest_read, count)
        if self._failure and count >= self._failure[0]:
            self.hold_sda(self._failure[1])
            self._failure = None
            buffer[: count // 2] = chip.read(register, count // 2)
            self._spend(count // 2)
            raise OSError(errno.EIO)
        buffer[:] = chip.read(register, count)
        self._spend(count)

    def read_meanwhile(self, register, buffer):
        """From the last chip addressed, while the processor goes on. Gives the time taken, or None."""
        advance_us, spent = self.advance_us, []
        self.advance_us = spent.append
        try:
            self.readfrom_mem_into(self._address, register, buffer)
            return sum(spent)
        except OSError:
            return None
        finally:
            self.advance_us = advance_us

    def writeto_mem(self, address, register, data):
        chip = self._select(address, 2 + len(data))
        for i in range(len(data)):
            chip.write(register + i, data[i])

    def _select(self, address, count):
        self._address = address
        if self._held_for:
            self.advance_us(self.timeout_us)
            raise OSError(errno.ETIMEDOUT)
        chip = self.devices.get(address)
        if chip is None or not chip.answers():
            self._spend(1)
            raise OSError(self.no_ack)
        self._spend(count)
        return chip

    def _spend(self, count):
        took_us = count * 9000 // (self.freq // 1000)
        self.advance_us(min(took_us, self.timeout_us))
        if took_us > self.timeout_us:
            raise OSError(errno.ETIMEDOUT)


class Chip:
    """Registers, an oscillator and a FIFO. Samples are made when the chip is next looked at.

    `source(index, t_us)` gives ax, ay, az, gx, gy, gz in counts of the 16 g and 2000 dps ranges. A narrower
    range multiplies them and saturates. `index` counts every sample that the chip took, kept or not.
    A positive `rate_error` is a fast oscillator.

    A subclass gives `power_on()`, `_storing()`, `_store(counts, t_us)`, `_read` and `_write`.
    """

    def __init__(self, now_us, source, chip_id, rate_error, address):
        self.now_us = now_us
        self.source = source
        self.chip_id = chip_id
        self.rate_error = rate_error
        self.address = address
        self.connected = True
        self.temperature_c = 30.0
        self.index = 0  # of the next sample
        self.writes = 0
        self.overflows = 0  # samples that met a full FIFO
        self.accel_gain = self.gyro_gain = 1
        self.rate_hz = 0  # nominal, or 0 while stopped
        self.busy_until_us = 0
        self.power_on()

    def answers(self):
        return self.connected

    def read(self, register, count):
        self.catch_up()
        return self._read(register, count)

    def write(self, register, value):
        self.catch_up()
        self.writes += 1
        if self.now_us() >= self.busy_until_us:
            self._write(register, value)

    def catch_up(self):
        if not self.rate_hz:
            return
        now_us = self.now_us()
        if now_us < self._next_us:
            return
        if not self._storing():
            skipped = ((now_us - self._next_us) * 1000 + 999 - self._next_ns) // self._period_ns + 1
            self._step(skipped)
            return
        while self._next_us <= now_us:
            self._store(self.sample(self.index, self._next_us), self._next_us)
            self._step(1)

    def sample(self, index, t_us):
        counts = self.source(index, t_us)
        if self.accel_gain == self.gyro_gain == 1 and min(counts) >= -32768 and max(counts) <= 32767:
            return counts
        gains = (self.accel_gain, self.gyro_gain)
        return [max(-32768, min(32767, counts[i] * gains[i // 3])) for i in range(6)]

    def _step(self, samples):
        self.index += samples
        ns = self._next_ns + samples * self._period_ns
        self._next_us += ns // 1000
        self._next_ns = ns % 1000

    def _run_at(self, rate_hz):
        if rate_hz and rate_hz != self.rate_hz:
            self._period_ns = round(1e9 / (rate_hz * (1 + self.rate_error)))
            self._next_us = self.now_us() + self._period_ns // 1000
            self._next_ns = self._period_ns % 1000
        self.rate_hz = rate_hz

    def _take(self, count):
        data = self.fifo[:count]
        self.fifo[: len(data)] = b""
        return data
