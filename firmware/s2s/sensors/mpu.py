"""The MPU-6050, the MPU-6500 family, and the clones sold under their names."""

import micropython
from micropython import const

from . import BURST, Imu, nearest_rate, prefixes, range_index

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from typing import Any

_SMPLRT_DIV = const(0x19)
_CONFIG = const(0x1A)
_GYRO_CONFIG = const(0x1B)
_ACCEL_CONFIG = const(0x1C)
_ACCEL_CONFIG_2 = const(0x1D)
_FIFO_EN = const(0x23)
_INT_ENABLE = const(0x38)
_INT_STATUS = const(0x3A)
_TEMP_OUT = const(0x41)
_USER_CTRL = const(0x6A)
_PWR_MGMT_1 = const(0x6B)
_PWR_MGMT_2 = const(0x6C)
_FIFO_COUNT = const(0x72)
_FIFO_DATA = const(0x74)

_OVERFLOW = const(0x10)
_MPU6050 = const(0x68)
_RECORD = const(12)


@micropython.viper
def _unpack(target: ptr16, row: int, source: ptr8, count: int) -> int:
    """Big-endian, and already in our order. -32768 would read as a lost sample."""
    at = 6 * row
    for i in range(6 * count):
        value = source[2 * i] << 8 | source[2 * i + 1]
        target[at + i] = 0x8001 if value == 0x8000 else value
    return count


class Mpu(Imu):
    record_bytes = _RECORD

    def __init__(self, address: int, chip_id: int, clock: "Any", config: dict) -> None:
        super().__init__(address, chip_id, clock)
        names = {0x68: "6050", 0x70: "6500", 0x71: "9250", 0x73: "9255", 0x74: "6515", 0x78: "6880"}
        self.chip = "mpu" + names.get(chip_id, "-compatible")
        self.capacity = (1024 if chip_id == _MPU6050 else 512) // _RECORD  # the least that it may have
        self.rate_mhz = nearest_rate(config, (1_000_000 // n for n in range(1, 21)))
        self._accel_code = range_index(config, "accel_g", (2, 4, 8, 16))
        self._gyro_code = range_index(config, "gyro_dps", (250, 500, 1000, 2000))
        self.accel_scale = (598_550, 1_197_101, 2_394_202, 4_788_403)[self._accel_code]
        self.gyro_scale = (133_231, 266_462, 532_113, 1_064_225)[self._gyro_code]
        # The widest filter under half the rate: 188, 98, 42 or 20 Hz.
        rate_hz = self.rate_mhz // 1000
        self._filter = 1 if rate_hz >= 400 else 2 if rate_hz >= 200 else 3 if rate_hz >= 100 else 4
        if chip_id == _MPU6050:
            self.delay_us = (1900, 2800, 4800, 8500)[self._filter - 1]
        self._views = prefixes(_RECORD, BURST)

    def _set_up(self) -> None:
        self._put(_PWR_MGMT_1, 0x80)
        self._clock.sleep_ms(100)
        self._put(_PWR_MGMT_1, 0x01)  # awake, on the gyro's steadier clock
        self._clock.sleep_ms(10)
        self._put(_PWR_MGMT_2, 0)
        self._put_checked(_CONFIG, self._filter)
        self._put_checked(_SMPLRT_DIV, 1_000_000 // self.rate_mhz - 1)
        self._put_checked(_GYRO_CONFIG, self._gyro_code << 3)
        self._put_checked(_ACCEL_CONFIG, self._accel_code << 3)
        if self.chip_id != _MPU6050:
            self._put(_ACCEL_CONFIG_2, self._filter)
        self._put(_INT_ENABLE, _OVERFLOW)
        self._clock.sleep_ms(110)  # the gyro's start, and two of the longest periods

    def start(self) -> None:
        self._put(_FIFO_EN, 0)
        self._put(_USER_CTRL, 0)  # the reset works only on a stopped FIFO
        self._put(_USER_CTRL, 0x04)
        self._get(_INT_STATUS)  # forgets an old overflow
        self._put(_USER_CTRL, 0x40)
        self._put(_FIFO_EN, 0x78)

    def waiting(self) -> int:
        pair = self._pair
        self._i2c.readfrom_mem_into(self.address, _FIFO_COUNT, pair)
        level = pair[0] << 8 | pair[1]
        # Part of a record may be the chip still writing it. If it is there again, the axes have shifted.
        if level % _RECORD and self._get_int16(_FIFO_COUNT, 0) % _RECORD:
            return -1
        return level // _RECORD if level < self.capacity * _RECORD else -1

    def read(self, imu: "array", row: int, count: int) -> int:
        count = min(count, BURST)
        if count <= 0:
            return 0
        view = self._views[count]
        self._read_burst(_FIFO_DATA, view)
        # An overflow since `waiting` shifts the axes, and nothing in the records shows it.
        if _unpack(imu, row, view, count) and self._get(_INT_STATUS) & _OVERFLOW:
            return -1
        return count

    def temperature_cdeg(self) -> int:
        raw = self._get_int16(_TEMP_OUT, 0)
        if self.chip_id == _MPU6050:
            return raw * 100 // 340 + 3653
        if self.chip_id == 0x98:
            return raw * 1000 // 3268 + 2500
        return raw * 10_000 // 33_387 + 2100
