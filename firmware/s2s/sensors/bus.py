"""Opens the I2C bus, first freeing it from a chip that was cut off in the middle of a byte."""

import time

from machine import I2C, Pin
from micropython import const

from . import SensorError

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

_HALF_CLOCK_US = const(5)


def open_bus(config: dict, clock: "Any" = time) -> I2C:
    """May be called again after a bus error."""
    sda = Pin(config["sda"], Pin.OPEN_DRAIN, Pin.PULL_UP, value=1)
    scl = Pin(config["scl"], Pin.OPEN_DRAIN, Pin.PULL_UP, value=1)
    clock.sleep_us(10 * _HALF_CLOCK_US)  # the internal pull-up is weak
    if not sda.value():
        # Eight bits and a missing acknowledge end any byte. A 1 among them does not mean that it has ended.
        for _ in range(9):
            _pulse(scl, clock)
        if not sda.value():
            raise SensorError(
                f"SDA (GPIO {config['sda']}) is held low: check the wiring, then cut the IMU's power briefly"
            )
        _pulse(sda, clock)  # a start and a stop
    try:
        return I2C(config["bus"], sda=sda, scl=scl, freq=400_000)
    except ValueError:
        raise SensorError(
            f"I2C {config['bus']} cannot have SDA on GPIO {config['sda']} and SCL on GPIO {config['scl']}"
        )


def _pulse(pin: Pin, clock: "Any") -> None:
    for level in (0, 1):
        pin.value(level)
        clock.sleep_us(_HALF_CLOCK_US)
