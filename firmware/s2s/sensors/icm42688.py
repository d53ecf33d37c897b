"""The ICM-42688-P, whose FIFO records each begin with a header."""

import micropython
from micropython import const

from . import BURST, Imu, SensorError, nearest_rate, prefixes, range_index

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from typing import Any

_DEVICE_CONFIG = const(0x11)
_DRIVE_CONFIG = const(0x13)
_FIFO_CONFIG = const(0x16)
_TEMP_DATA = const(0x1D)
_INT_STATUS = const(0x2D)
_FIFO_COUNT = const(0x2E)
_FIFO_DATA = const(0x30)
_SIGNAL_PATH_RESET = const(0x4B)
_INTF_CONFIG1 = const(0x4D)
_PWR_MGMT0 = const(0x4E)
_GYRO_CONFIG0 = const(0x4F)
_ACCEL_CONFIG0 = const(0x50)
_FILTER_CONFIG = const(0x52)
_FIFO_CONFIG1 = const(0x5F)
_BANK_SEL = const(0x76)
_INTF_CONFIG4 = const(0x7A)  # in bank 1
_INTF_CONFIG6 = const(0x7C)  # in bank 1

_RECORD = const(16)
_CAPACITY = const(128)
_NO_DATA = const(0x8000)  # also window.LOST


@micropython.viper
def _unpack(target: ptr16, row: int, source: ptr8, count: int) -> int:
    """Return `count`, or -1 at a bad header. -32768 means no data only on all three axes of a sensor."""
    at = 6 * row
    for record in range(count):
        high = _RECORD * record + 1
        if source[high - 1] & 0xF8 != 0x68:
            return -1
        lowest = 0  # a bit for each axis
        for axis in range(6):
            value = source[high] << 8 | source[high + 1]
            if value == _NO_DATA:
                lowest |= 1 << axis
                value += 1
            target[at + axis] = value
            high += 2
        if lowest & 7 == 7 or lowest >> 3 == 7:
            for axis in range(6):
                target[at + axis] = _NO_DATA
        at += 6
    return count


class Icm42688(Imu):
    chip = "icm42688"
    record_bytes = _RECORD
    capacity = _CAPACITY

    def __init__(self, address: int, chip_id: int, clock: "Any", config: dict) -> None:
        super().__init__(address, chip_id, clock)
        codes = {50_000: 9, 100_000: 8, 200_000: 7, 500_000: 15, 1_000_000: 6}
        self.rate_mhz = nearest_rate(config, codes)
        accel = range_index(config, "accel_g", (16, 8, 4, 2))
        gyro = range_index(config, "gyro_dps", (2000, 1000, 500, 250, 125))
        self._accel_config = accel << 5 | codes[self.rate_mhz]
        self._gyro_config = gyro << 5 | codes[self.rate_mhz]
        self.accel_scale = (4_788_403, 2_394_202, 1_197_101, 598_550)[accel]
        self.gyro_scale = (1_064_225, 532_113, 266_462, 133_231, 66_616)[gyro]
        self._views = prefixes(_RECORD, BURST)
        self._cdeg = 2500

    def _set_up(self) -> None:
        self._put(_DEVICE_CONFIG, 0x01)
        self._clock.sleep_ms(10)
        if not self._get(_INT_STATUS) & 0x10:
            raise SensorError("the ICM-42688-P did not come out of reset")
        self._set_up_bus()
        # Left alone, the gyro changes its inner range near 100 deg/s and repeats its output meanwhile.
        self._put(_INTF_CONFIG1, self._get(_INTF_CONFIG1) & 0x3F | 0x40)
        self._put_checked(_GYRO_CONFIG0, self._gyro_config)
        self._put_checked(_ACCEL_CONFIG0, self._accel_config)
        self._put(_FILTER_CONFIG, 0)  # half the rate; the default lets 100 Hz through at any rate
        self._put(_PWR_MGMT0, 0x0F)
        self._clock.sleep_ms(100)  # the gyro's start, and two of the longest periods
        self._put_checked(_FIFO_CONFIG1, 0x47)  # both sensors; a read may stop short of the FIFO's end

    def _set_up_bus(self) -> None:
        """For I2C: the spike filter on, and edges of 12 to 36 ns."""
        self._put(_BANK_SEL, 1)
        try:
            modes = self._get(_INTF_CONFIG6) & 0xE0 | 0x10
            try:
                self._put(_INTF_CONFIG6, modes)
            except OSError:
                pass  # the filter comes on at once, which can hide the acknowledge
            self._put(_INTF_CONFIG4, self._get(_INTF_CONFIG4) & 0xBF)  # the bus is not I3C's alone
        finally:
            self._put(_BANK_SEL, 0)  # or the chip's id could not be read again
        self._put(_DRIVE_CONFIG, 0x09)

    def start(self) -> None:
        self._put(_FIFO_CONFIG, 0)
        self._put(_SIGNAL_PATH_RESET, 0x02)
        self._put(_FIFO_CONFIG, 0x40)
        self.waiting()  # the first count after a flush is always 0

    def waiting(self) -> int:
        pair = self._pair
        self._i2c.readfrom_mem_into(self.address, _FIFO_COUNT, pair)
        count = (pair[0] << 8 | pair[1]) // _RECORD
        return count if count < _CAPACITY - 1 else -1

    def read(self, imu: "array", row: int, count: int) -> int:
        count = min(count, BURST)
        if count <= 0:
            return 0
        view = self._views[count]
        self._read_burst(_FIFO_DATA, view)
        if _unpack(imu, row, view, count) < 0:
            return -1
        # It may have filled since the caller asked.
        return count if 0 <= self.waiting() < _CAPACITY - 1 - count else -1

    def temperature_cdeg(self) -> int:
        raw = self._get_int16(_TEMP_DATA, 0)
        if raw != -_NO_DATA:
            self._cdeg = raw * 10_000 // 13_248 + 2500
        return self._cdeg
