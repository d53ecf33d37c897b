"""The LSM6DSOX, LSM6DSO and LSM6DSO32, whose FIFO holds a tagged word for each sensor."""

import micropython
from micropython import const

from . import BURST, Imu, SensorError, nearest_rate, prefixes, range_index

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from typing import Any

_FIFO_CTRL3 = const(0x09)
_FIFO_CTRL4 = const(0x0A)
_CTRL1_XL = const(0x10)
_CTRL2_G = const(0x11)
_CTRL3_C = const(0x12)
_CTRL9_XL = const(0x18)
_OUT_TEMP = const(0x20)
_FIFO_STATUS = const(0x3A)
_FIFO_DATA = const(0x78)

_WORD = const(7)
_CAPACITY = const(256)
_OVERRUN = const(0x48)  # now, or since the status was last read
_GYRO_TAG = const(1)
_ACCEL_TAG = const(2)

_PAIRED = const(0)
_SLOTS_DIFFER = const(1)
_UNPAIRED = const(2)
_REALIGNMENTS = const(3)


@micropython.viper
def _unpack(target: ptr16, row: int, source: ptr8, count: int) -> int:
    """Each two words must be one of each sensor, in either order. -32768 would read as a lost sample."""
    outcome = _PAIRED
    at = 6 * row
    for pair in range(count):
        accel = 2 * _WORD * pair
        gyro = accel + _WORD
        if source[accel] >> 3 == _GYRO_TAG:
            gyro = accel
            accel += _WORD
        if source[accel] >> 3 != _ACCEL_TAG or source[gyro] >> 3 != _GYRO_TAG:
            return _UNPAIRED
        if (source[accel] ^ source[gyro]) & 6:
            outcome = _SLOTS_DIFFER
        low = accel + 1
        for axis in range(6):
            if axis == 3:
                low = gyro + 1
            value = source[low] | source[low + 1] << 8
            target[at + axis] = 0x8001 if value == 0x8000 else value
            low += 2
        at += 6
    return outcome


class Lsm6dsox(Imu):
    chip = "lsm6dsox"
    record_bytes = 2 * _WORD
    capacity = _CAPACITY

    def __init__(self, address: int, chip_id: int, clock: "Any", config: dict) -> None:
        super().__init__(address, chip_id, clock)
        codes = {6_667_000 >> (10 - code): code for code in range(3, 8)}
        self.rate_mhz = nearest_rate(config, codes)
        self._rate_code = codes[self.rate_mhz]
        # An LSM6DSO32 has the same id, so only the set-up can tell. Each code means twice the range there.
        self.chip = config.get("chip", self.chip)
        factor = 2 if self.chip == "lsm6dso32" else 1
        accel = range_index(config, "accel_g", (2 * factor, 16 * factor, 4 * factor, 8 * factor))
        gyro = range_index(config, "gyro_dps", (125, 250, 500, 1000, 2000))
        self._accel_bits = accel << 2
        self._gyro_bits = (0x2, 0x0, 0x4, 0x8, 0xC)[gyro]
        self.accel_scale = factor * (598_206, 4_785_645, 1_196_411, 2_392_823)[accel]
        # 70 mdps a count on the widest range, which is 15 % more than 2000 / 32768.
        self.gyro_scale = (76_358, 152_716, 305_433, 610_865, 1_221_730)[gyro]
        self._views = prefixes(2 * _WORD, BURST)
        self._realignments = _REALIGNMENTS

    def _set_up(self) -> None:
        self._put(_FIFO_CTRL4, 0)  # a FIFO interrupt during the reset would turn I2C off
        self._put(_CTRL3_C, 0x01)
        self._clock.sleep_ms(50)
        if self._get(_CTRL3_C) & 0x01:
            raise SensorError("the LSM6DSOX did not come out of reset")
        self._put(_CTRL3_C, 0x84)  # reloads the factory's trim
        self._clock.sleep_ms(50)
        self._put(_CTRL9_XL, self._get(_CTRL9_XL) | 0x02)  # no I3C
        self._put(_CTRL3_C, 0x44)  # whole readings, from consecutive registers
        self._put_checked(_CTRL1_XL, self._rate_code << 4 | self._accel_bits)
        self._put_checked(_CTRL2_G, self._rate_code << 4 | self._gyro_bits)
        self._put_checked(_FIFO_CTRL3, self._rate_code * 0x11)
        self._clock.sleep_ms(140)  # the gyro's start, and two of the longest periods

    def start(self) -> None:
        self._put(_FIFO_CTRL4, 0)
        self.waiting()  # forgets an old overrun
        self._put(_FIFO_CTRL4, 6)

    def waiting(self) -> int:
        pair = self._pair
        self._i2c.readfrom_mem_into(self.address, _FIFO_STATUS, pair)
        count = (pair[1] & 3) << 7 | pair[0] >> 1
        return -1 if pair[1] & _OVERRUN or count >= _CAPACITY - 1 else count

    def read(self, imu: "array", row: int, count: int) -> int:
        count = min(count, BURST)
        if count <= 0:
            return 0
        view = self._views[count]
        self._read_burst(_FIFO_DATA, view)
        outcome = _unpack(imu, row, view, count)
        # It may have filled since the caller asked.
        if outcome == _UNPAIRED or not 0 <= self.waiting() < _CAPACITY - 1 - count:
            return -1
        if outcome == _PAIRED:
            self._realignments = _REALIGNMENTS
        elif self._realignments:
            # A FIFO that began between two words pairs each with the next sample's. That the two words of
            # a sample share a slot number is not certain, so a chip on which they never do is let be.
            self._realignments -= 1
            return -1
        return count

    def temperature_cdeg(self) -> int:
        return self._get_int16(_OUT_TEMP, 1) * 100 // 256 + 2500
