"""Field report 6: a chip that holds SDA after a broken read."""

import sys
from types import SimpleNamespace

import pytest

from drivers.imu_bench import CHIPS, CONFIG, Bench, unbroken
from s2s_host._sim.runtime import Importer, source_dir


def wire(monkeypatch, bench):
    """A fresh copy of the firmware, whose `machine` is wired to the bench."""

    class Pin:
        OPEN_DRAIN, PULL_UP = "open drain", "pull-up"

        def __init__(self, number, mode, pull, value):
            assert mode == Pin.OPEN_DRAIN  # driving high against a chip that holds the line is a short
            self.number, self.level = number, value

        def value(self, level=None):
            if level is None:
                return self.level and bench.bus.sda_level()
            if self.number == CONFIG["scl"] and level > self.level:
                bench.bus.clock_pulse()
            self.level = level

    def i2c(number, sda, scl, freq):
        if number != sda.number >> 1 & 1:
            raise ValueError("bad SDA pin")
        assert sda.level == scl.level == 1
        return bench.bus

    monkeypatch.setitem(sys.modules, "machine", SimpleNamespace(Pin=Pin, I2C=i2c))
    firmware = Importer(source_dir(), checked=True)
    return firmware.load("s2s.sensors.find"), firmware.load("s2s.sensors.bus").open_bus


@pytest.mark.parametrize("name", CHIPS)
def test_nine_clocks_free_the_bus_and_sampling_resumes(monkeypatch, name):
    bench = Bench(name)
    find, open_bus = wire(monkeypatch, bench)
    assert open_bus(CONFIG, bench) is bench.bus and bench.bus.pulses == 0
    imu = bench.start(find)
    bench.bus.fail_next_read(pulses=9)
    for _ in range(2):  # the broken read, and then any transfer
        with pytest.raises(OSError):
            bench.after(50)
    imu.recover(open_bus(CONFIG, bench))
    imu.start()
    assert unbroken(bench.after(50))
    assert bench.bus.pulses == 9


def test_a_line_that_stays_low_is_reported_each_time(monkeypatch):
    bench = Bench("mpu6050")
    find, open_bus = wire(monkeypatch, bench)
    bench.bus.hold_sda(None)
    for _ in range(2):
        with pytest.raises(find.SensorError, match=r"SDA \(GPIO 4\) is held low"):
            open_bus(CONFIG, bench)


def test_pins_that_the_bus_cannot_use_are_named(monkeypatch):
    bench = Bench("mpu6050")
    find, open_bus = wire(monkeypatch, bench)
    with pytest.raises(find.SensorError, match="I2C 1 cannot have SDA on GPIO 4"):
        open_bus({**CONFIG, "bus": 1}, bench)
