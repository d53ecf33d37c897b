"""A driver wired to a model of its chip, on a simulated clock. Runs on CPython and MicroPython."""

from array import array

from models import icm42688, lsm6dsox, mpu
from models.i2c import Bus

CONFIG = {"bus": 0, "sda": 4, "scl": 5, "rate_hz": 100, "accel_g": 16, "gyro_dps": 2000}
CHIPS = {
    "mpu6050": (mpu.Model, 0x68),
    "mpu6500": (mpu.Model, 0x70),
    "lsm6dsox": (lsm6dsox.Model, 0x6C),
    "icm42688": (icm42688.Model, 0x47),
}


def counting(index, t_us=0):
    """Each axis differs, both bytes change, and gravity is on z."""
    return (index % 30_000, -(index % 251), 2048, index % 1021 - 500, -32767, 32767 - index % 7)


def unbroken(rows):
    return bool(rows) and rows == [counting(rows[0][0] + i) for i in range(len(rows))]


class Bench:
    def __init__(self, name, source=counting, **model_options):
        self.t_us = 0
        model, chip_id = CHIPS[name]
        model_options.setdefault("chip_id", chip_id)
        self.chip = model(self.now_us, source, **model_options)
        self.bus = Bus(self.now_us, self.sleep_us, [self.chip])
        self.buffer = array("h", range(6 * 20))

    def now_us(self):
        return self.t_us

    def sleep_us(self, us):
        self.t_us += us

    def sleep_ms(self, ms):
        self.t_us += 1000 * ms

    def start(self, find, **config):
        self.imu = find.find_imu(self.bus, dict(CONFIG, **config), self)
        self.imu.start()
        return self.imu

    def read(self, count):
        """The rows of one read, or None if the driver reports a loss."""
        got = self.imu.read(self.buffer, 3, count)
        return None if got < 0 else [tuple(self.buffer[6 * row : 6 * row + 6]) for row in range(3, 3 + got)]

    def after(self, ms):
        """Sleep, then drain the FIFO. None if the driver reports a loss."""
        self.sleep_ms(ms)
        count = self.imu.waiting()
        rows = []
        while len(rows) < count:
            more = self.read(count - len(rows))
            if more is None:
                return None
            rows += more
        return None if count < 0 else rows
