"""What the IMU drivers share."""

import sys

from micropython import const

from s2s.window import Setup

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from collections.abc import Iterable
    from typing import Any

    from machine import I2C

    from s2s.sensors.i2c_dma import DmaReads

# The most samples in one transfer. 16 take under 6 ms at 400 kHz, and an rp2 sleeps through longer ones.
BURST = 32 if sys.platform == "rp2" else 16


class SensorError(Exception):
    """`args[0]` is words for the user."""


class Imu:
    """A six-axis chip read through its FIFO. Bus errors are OSError, and reading allocates nothing."""

    chip: str
    rate_mhz: int  # nominal
    accel_scale: int  # nm/s² per count
    gyro_scale: int  # nrad/s per count
    record_bytes: int  # on the bus, per sample
    capacity: int  # samples that the FIFO holds
    delay_us = 0  # of the low-pass filter, where it is known

    def __init__(self, address: int, chip_id: int, clock: "Any") -> None:
        self.address = address
        self.chip_id = chip_id
        self.dma: DmaReads | None = None
        self._clock = clock
        self._byte = bytearray(1)
        self._pair = bytearray(2)

    def recover(self, i2c: "I2C") -> None:
        """Reset the chip and set it up, with the FIFO stopped. Sleeps for about a quarter of a second."""
        chip_id = read_id(i2c, self.address)
        if chip_id != self.chip_id:  # the signed header names the chip and its scales
            raise SensorError(f"the IMU's id changed from 0x{self.chip_id:02X} to 0x{chip_id:02X}")
        self._i2c = i2c
        self._set_up()

    def start(self) -> None:
        """Empty the FIFO and start filling it."""
        raise NotImplementedError

    def waiting(self) -> int:
        """Whole samples in the FIFO, or -1 if some were lost and `start` must be called."""
        raise NotImplementedError

    def read(self, imu: "array", row: int, count: int) -> int:
        """Move up to `count` waiting samples to `imu` from `row` on. Return how many, or -1 as above.

        After -1 those rows hold nonsense. A short status read follows the data, and a branch lies between
        the two, since that is where MicroPython runs a waiting timer callback.
        """
        raise NotImplementedError

    def temperature_cdeg(self) -> int:
        raise NotImplementedError

    def _set_up(self) -> None:
        raise NotImplementedError

    def _read_burst(self, register: int, view: memoryview) -> None:
        """It must follow another transfer with this chip, since DMA reuses the address."""
        if not (self.dma and self.dma.read(register, view)):
            self._i2c.readfrom_mem_into(self.address, register, view)

    def _get(self, register: int) -> int:
        self._i2c.readfrom_mem_into(self.address, register, self._byte)
        return self._byte[0]

    def _get_int16(self, register: int, high: int) -> int:
        """`high` is the place of the upper byte: 0 for big-endian, 1 for little."""
        pair = self._pair
        self._i2c.readfrom_mem_into(self.address, register, pair)
        return ((pair[high] ^ 128) - 128) * 256 + pair[1 - high]

    def _put(self, register: int, value: int) -> None:
        self._byte[0] = value
        self._i2c.writeto_mem(self.address, register, self._byte)

    def _put_checked(self, register: int, value: int) -> None:
        """A chip that ignored a range or a rate would have wrong units signed."""
        self._put(register, value)
        if self._get(register) != value:
            raise SensorError(
                f"the IMU with id 0x{self.chip_id:02X} did not keep its setting in register 0x{register:02X}"
            )


def prefixes(step: int, count: int) -> list[memoryview]:
    """Views of the first 0 to `count` records of one buffer, since slicing at each read would allocate."""
    whole = memoryview(bytearray(step * count))
    return [whole[: step * n] for n in range(count + 1)]


def nearest_rate(config: dict, rates_mhz: "Iterable[int]") -> int:
    """Of a chip's rates, the nearest to the one asked for that the laws can judge."""
    wanted_mhz = int(config["rate_hz"] * 1000)
    for rate_mhz in sorted(rates_mhz, key=lambda rate: abs(rate - wanted_mhz)):
        try:
            Setup(rate_mhz).check()
            return rate_mhz
        except ValueError:
            pass
    raise SensorError("the IMU has no rate that the laws can judge")


def range_index(config: dict, key: str, ranges: tuple[int, ...]) -> int:
    if config[key] not in ranges:
        raise SensorError(f"this IMU has no {key} of {config[key]}; choose from {sorted(ranges)}")
    return ranges.index(config[key])


def read_id(i2c: "I2C", address: int) -> int:
    return i2c.readfrom_mem(address, 0x75 if address < 0x6A else 0x0F, 1)[0]
