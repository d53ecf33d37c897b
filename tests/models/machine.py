"""The `machine` module of the rp2 and esp32 ports, as far as the firmware uses it."""

WATCHDOG_CONTROL = {"rp2040": 0x40058000, "rp2350": 0x400D8000}


class Module:
    def __init__(self, **names):
        for name, value in names.items():
            setattr(self, name, value)


class Watchdog:
    """Once started it runs on, whatever becomes of the program."""

    def __init__(self, clock, chip, reset):
        self._clock, self._chip, self._reset = clock, chip, reset
        self.enabled = False
        clock.on_epoch.append(self._shift)
        self._fed_us = 0

    def start(self, timeout):
        if self._chip in WATCHDOG_CONTROL and timeout > 8388:
            raise ValueError("timeout exceeds 8388")
        self.enabled, self._timeout_us = True, 1000 * timeout
        self.feed()
        self._check()
        return self

    def feed(self):
        self._fed_us = self._clock.us

    def _shift(self, by_us):
        self._fed_us -= by_us

    def _check(self):
        left_us = self._fed_us + self._timeout_us - self._clock.us
        if self.enabled and left_us <= 0:
            self._reset("watchdog")
        elif self.enabled:
            self._clock.at(self._clock.now_us() + left_us, self._check)


class Memory:
    """`mem32`. An address that the chip does not have is an error."""

    def __init__(self, chip, adc, i2c, watchdog):
        self._control, self._adc, self._i2c, self._watchdog = WATCHDOG_CONTROL[chip], adc, i2c, watchdog

    def _block(self, address):
        return self._i2c if 0 <= address - self._i2c.base < 0x100 else self._adc

    def __getitem__(self, address):
        if address == self._control:
            return self._watchdog.enabled << 30
        block = self._block(address)
        return block.read(address - block.base)

    def __setitem__(self, address, value):
        if address == self._control:
            self._watchdog.enabled = bool(value >> 30 & 1)
        else:
            block = self._block(address)
            block.write(address - block.base, value)


def pin_class(bus, wiring, log):
    levels, handlers, pulled_up = {}, {}, set()

    class Pin:
        IN, OUT, OPEN_DRAIN, PULL_UP = 0, 1, 2, 1

        def __init__(self, number, mode=None, pull=None, value=None):
            self.number = number
            if pull == Pin.PULL_UP:
                pulled_up.add(number)
            if value is not None:
                self.value(value)

        def value(self, level=None):
            number = self.number
            if level is None:
                return levels.get(number, 1) & (bus.sda_level() if number == wiring["sda"] else 1)
            level = int(bool(level))
            if levels.get(number) != level:
                if number == wiring["scl"] and level and number in levels:
                    bus.clock_pulse()
                levels[number] = level
                log("pin", number, level)

        def irq(self, handler):
            handlers[self.number] = lambda: handler(self)

        @staticmethod
        def switch(number, closed):
            """A switch to ground, without a resistor of its own. Returns the handler that is now due."""
            levels[number] = int(not closed and number in pulled_up)
            return handlers.get(number)

    return Pin


def i2c_class(bus, clock):
    class I2C:
        """A transfer holds up soft callbacks until it ends."""

        def __init__(self, number, sda, scl, freq):
            bus.freq = freq
            self.readfrom_mem, self.writeto_mem = bus.readfrom_mem, bus.writeto_mem

        def readfrom_mem_into(self, address, register, buffer):
            bus.readfrom_mem_into(address, register, buffer)
            clock.branch()

    return I2C


def esp32_classes(clock, voltage, log):
    class ADC:
        ATTN_11DB = 3

        def __init__(self, pin, atten=0):
            self._pin = pin.number
            self._gain = 1 if atten == ADC.ATTN_11DB else 3  # 1.25 starts at 0 dB

        def read_u16(self):
            code = self._gain * voltage(self._pin, clock.us)
            return code << 4 | code >> 8 if code < 4096 else 0xFFFF

    class Timer:
        PERIODIC = 1

        def __init__(self, number):
            if number not in (0, 1):
                raise ValueError("invalid Timer number")

        def init(self, mode, freq, callback):
            log("sampling")
            clock.set_timer(freq, callback)

        def deinit(self):
            clock.set_timer(0, None)

    return ADC, Timer
