"""Finds the IMU by its id."""

import time

from micropython import const

from . import Imu, SensorError, read_id

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    from machine import I2C


def find_imu(i2c: "I2C", config: dict, clock: "Any" = time) -> Imu:
    """Set up the first supported chip. Others share these addresses, so nothing is written to them."""
    wiring = f"check the wiring of power, SDA (GPIO {config['sda']}) and SCL (GPIO {config['scl']})"
    problem = "no IMU answers on I2C: " + wiring
    for address in (0x68, 0x69, 0x6A, 0x6B):
        try:
            chip_id = read_id(i2c, address)
        except OSError:
            continue
        driver = _driver(address, chip_id)
        if driver:
            imu: Imu = driver(address, chip_id, clock, config)
            try:
                imu.recover(i2c)
            except OSError:
                raise SensorError(f"the IMU with id 0x{chip_id:02X} stopped answering: {wiring}")
            return imu
        advice = wiring if chip_id in (0x00, 0xFF) else "that is not a supported IMU"
        problem = f"the chip at address 0x{address:02X} has id 0x{chip_id:02X}: {advice}"
    raise SensorError(problem)


def _driver(address: int, chip_id: int) -> "Any":
    """Imports one driver only, to spare the heap."""
    if address >= 0x6A:
        if chip_id == 0x6C:
            from .lsm6dsox import Lsm6dsox

            return Lsm6dsox
    elif chip_id == 0x47:
        from .icm42688 import Icm42688

        return Icm42688
    elif chip_id in (0x68, 0x70, 0x71, 0x72, 0x73, 0x74, 0x78, 0x98):
        from .mpu import Mpu

        return Mpu
    return None
