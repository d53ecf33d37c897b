"""Puts a port's models where the firmware's imports will find them. For MicroPython only."""

import errno
import sys

from models import machine, serial
from models.i2c import Bus
from models.machine import Module


class Port:
    """`voltage(pin, us)` is the ADC's input in counts, and `log(kind, ...)` hears of what happens."""

    def __init__(self, config, clock, chips, voltage, deliver, log, reset):
        chip = config["chip"]
        on_rp2 = chip.startswith("rp2")
        self.bus = Bus(clock.now_us, clock.block, chips, no_ack=errno.EIO if on_rp2 else errno.ENODEV)
        self.console = (serial.Usb if on_rp2 else serial.Uart)(clock, deliver)
        self.watchdog = machine.Watchdog(clock, chip, reset)
        self.adc = None
        module = Module(
            Pin=machine.pin_class(self.bus, config["imu"], log),
            I2C=machine.i2c_class(self.bus, clock),
            WDT=self.watchdog.start,
            reset=lambda: reset("software"),
        )
        if on_rp2:
            from models import rp2

            self.adc = rp2.Adc(clock, chip, voltage)
            module.ADC = lambda pin: self.adc.prepared.add(pin.number)
            self.i2c = rp2.I2cBlock(clock, chip, self.bus, config["imu"]["bus"])
            module.mem32 = machine.Memory(chip, self.adc, self.i2c, self.watchdog)
            sys.modules["rp2"] = Module(DMA=rp2.dma_class(self.adc, self.i2c, log), i2c=self.i2c)
        else:
            module.ADC, module.Timer = machine.esp32_classes(clock, voltage, log)
        sys.modules["machine"] = module
        sys.modules["time"] = clock
        sys.modules["select"] = Module(poll=serial.Poll, POLLIN=serial.POLLIN, POLLOUT=serial.POLLOUT)
        sys.modules["sys"] = Module(
            platform="rp2" if on_rp2 else "esp32",
            stdin=self.console,
            stdout=self.console,
            implementation=sys.implementation,
            modules=sys.modules,
        )
