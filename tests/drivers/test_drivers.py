import json
import math
from pathlib import Path

import pytest

from drivers.imu_bench import CHIPS, CONFIG, Bench, counting, unbroken
from models import mpu
from s2s_host._sim.runtime import load

sensors = load("s2s.sensors", checked=True)
find = load("s2s.sensors.find", checked=True)
window = load("s2s.window", checked=True)
HERE = Path(__file__).parent
each_chip = pytest.mark.parametrize("name", CHIPS)


def started(name, source=counting, **config):
    bench = Bench(name, source)
    bench.start(find, **config)
    return bench


@each_chip
def test_on_micropython_reading_is_exact_and_allocates_nothing(micropython, name):
    seen = json.loads(micropython.run(HERE / "drivers_on_board.py", HERE.parent, name))
    assert (seen["wrong"], seen["restarts"]) == (0, 1)
    assert seen["samples"] > 5500
    assert seen["cdeg"] == pytest.approx(-1250, abs=1)
    assert seen["railed"] == [-32767, 32767, -1, 1, -32767, 256]
    assert seen["no_gyro"] == ([-32768] * 6 if name == "icm42688" else [1, 2, 3, -32767, -32767, -32767])
    assert len(seen["drivers"]) == 1


@each_chip
def test_the_fifo_is_stopped_until_started_and_the_first_sample_has_settled(name):
    bench = Bench(name)
    imu = bench.imu = find.find_imu(bench.bus, CONFIG, bench)
    assert (imu.chip, imu.chip_id) == (name, CHIPS[name][1])
    assert bench.after(25) == []
    assert unbroken(started(name).after(25))


@each_chip
def test_a_chip_left_running_by_an_earlier_program_is_set_up_afresh(name):
    bench = started(name, rate_hz=500, accel_g=2, gyro_dps=250)
    if name == "lsm6dsox":
        bench.bus.writeto_mem(0x6A, 0x0D, b"\x20")  # INT1 follows the FIFO, and is high during a reset
    bench.sleep_ms(2000)
    bench.start(find)
    rows = bench.after(200)
    assert unbroken(rows) and len(rows) in (20, 21)


@each_chip
def test_a_read_is_short_and_keeps_to_its_rows(name):
    bench = started(name)
    bench.sleep_ms(300)
    assert bench.read(0) == []
    assert len(bench.read(bench.imu.waiting())) == 16
    assert bench.bus.longest_read == 16 * bench.imu.record_bytes
    assert list(bench.buffer[:18] + bench.buffer[114:]) == [*range(18), *range(114, 120)]


@each_chip
@pytest.mark.parametrize("rate_hz", [1, 50, 80, 100, 150, 200, 333, 500, 1000, 8000])
def test_the_chip_runs_at_the_rate_claimed_and_the_laws_accept_it(name, rate_hz):
    bench = started(name, rate_hz=rate_hz)
    imu = bench.imu
    window.Setup(imu.rate_mhz, imu.accel_scale, imu.gyro_scale).check()
    assert imu.rate_mhz == pytest.approx(bench.chip.rate_hz * 1000, abs=1)
    assert imu.rate_mhz / 1000 == pytest.approx(min(max(rate_hz, 50), 1000), rel=0.41)
    assert unbroken(bench.after(25))


@each_chip
@pytest.mark.parametrize(("accel_g", "gyro_dps"), [(2, 250), (4, 500), (8, 1000), (16, 2000)])
def test_every_range_gives_the_same_physical_reading(name, accel_g, gyro_dps):
    """Field report 3: 1000 counts on the widest range are 70 deg/s on an ST chip, and 61 on the others."""
    bench = started(name, lambda *_: (0, 0, 2048, 1000, 0, 0), accel_g=accel_g, gyro_dps=gyro_dps)
    imu, row = bench.imu, bench.after(25)[0]
    assert (row[2], row[3]) == (32768 // accel_g, 2_000_000 // gyro_dps)
    assert row[2] * imu.accel_scale / 1e9 == pytest.approx(9.80665, rel=1e-3)
    dps = math.degrees(row[3] * imu.gyro_scale / 1e9)
    assert dps == pytest.approx(70.0 if name == "lsm6dsox" else 61.0, abs=0.1)
    window.Setup(imu.rate_mhz, imu.accel_scale, imu.gyro_scale).check()


@pytest.mark.parametrize(("name", "dps"), [("lsm6dsox", 70.0), ("icm42688", 61.0)])
def test_the_narrowest_gyro_range(name, dps):
    bench = started(name, lambda *_: (0, 0, 0, 1000, -3000, 0), gyro_dps=125)
    row = bench.after(25)[0]
    assert math.degrees(row[3] * bench.imu.gyro_scale / 1e9) == pytest.approx(dps, abs=0.1)
    assert row[4] == -32767


def test_a_range_that_the_chip_lacks_is_refused_with_the_choices():
    with pytest.raises(sensors.SensorError, match=r"gyro_dps of 125; choose from \[250, 500, 1000, 2000\]"):
        started("mpu6050", gyro_dps=125)


@each_chip
@pytest.mark.parametrize("after_counting", [False, True])
def test_an_overflow_is_reported_and_never_read_as_samples(name, after_counting):
    """Field report 1, also with the stall between asking how many samples wait and reading them."""
    bench = started(name)
    bench.sleep_ms(50)
    count = bench.imu.waiting()
    stall_ms = 10 * bench.imu.capacity + 150  # 1 s on an MPU-6050
    if after_counting:
        bench.sleep_ms(stall_ms)
        assert bench.read(count) is None
    else:
        assert bench.after(stall_ms) is None
    assert bench.chip.overflows
    bench.imu.start()
    assert unbroken(bench.after(50))


@each_chip
def test_no_length_of_stall_loses_a_sample_unreported(name):
    outcomes = set()
    bench = started(name)
    full_ms = bench.imu.capacity * 1_000_000 // bench.imu.rate_mhz
    for stall_ms in range(full_ms - 70, full_ms + 20, 3):
        bench.imu.start()
        before, rows = bench.after(20), bench.after(stall_ms)
        assert rows is None or unbroken(before + rows)
        outcomes.add(rows is None)
    assert outcomes == {False, True}


@pytest.mark.parametrize(
    ("chip_id", "chip"),
    [
        (0x68, "mpu6050"),
        (0x70, "mpu6500"),
        (0x71, "mpu9250"),
        (0x72, "mpu-compatible"),
        (0x73, "mpu9255"),
        (0x74, "mpu6515"),
        (0x78, "mpu6880"),
        (0x98, "mpu-compatible"),
    ],
)
def test_relatives_and_clones_start_and_keep_their_id(chip_id, chip):
    """Field report 2."""
    bench = Bench("mpu6050", chip_id=chip_id, address=0x69)
    bench.chip.temperature_c = 61.0
    imu = bench.start(find)
    assert (imu.chip, imu.chip_id) == (chip, chip_id)
    assert unbroken(bench.after(100))
    assert imu.temperature_cdeg() == pytest.approx(6100, abs=1)
    assert (bench.chip.registers[0x1A], bench.chip.registers[0x1D]) == (3, 0 if chip_id == 0x68 else 3)


@pytest.mark.parametrize(
    ("name", "chip_id", "words"),
    [
        ("mpu6050", 0x00, r"id 0x00: check the wiring.*GPIO 4.*GPIO 5"),
        ("mpu6050", 0xFF, "id 0xFF: check the wiring"),
        ("icm42688", 0x67, "id 0x67: that is not a supported IMU"),
        ("lsm6dsox", 0x69, "address 0x6A has id 0x69: that is not a supported IMU"),
        ("lsm6dsox", 0x68, "id 0x68: that is not a supported IMU"),
    ],
)
def test_other_ids_are_refused_in_words_and_never_written_to(name, chip_id, words):
    bench = Bench(name, chip_id=chip_id)
    with pytest.raises(sensors.SensorError, match=words):
        bench.start(find)
    assert bench.chip.writes == 0


def test_an_empty_bus_is_a_wiring_error():
    bench = Bench("mpu6050")
    bench.chip.connected = False
    with pytest.raises(sensors.SensorError, match="no IMU answers on I2C: check the wiring"):
        bench.start(find)


def test_another_chip_at_an_earlier_address_is_passed_over():
    bench = Bench("lsm6dsox", address=0x6B)
    stranger = bench.bus.devices[0x68] = mpu.Model(bench.now_us, counting, chip_id=0x00)
    assert bench.start(find).chip == "lsm6dsox"
    assert stranger.writes == 0


@each_chip
def test_a_chip_that_ignores_its_settings_is_refused(name):
    bench = Bench(name)
    bench.chip.write = lambda register, value: None
    with pytest.raises(sensors.SensorError, match="did not keep its setting"):
        bench.start(find)


def test_a_chip_swapped_while_running_is_refused():
    bench = started("mpu6050")
    bench.bus.devices[0x68] = mpu.Model(bench.now_us, counting, chip_id=0x70)
    with pytest.raises(sensors.SensorError, match="changed from 0x68 to 0x70"):
        bench.imu.recover(bench.bus)


@pytest.mark.parametrize(
    ("name", "rate_error", "rate_hz"),
    [("lsm6dsox", 0, 104.17), ("mpu6050", -0.04, 100), ("icm42688", 0.02, 100)],
)
def test_a_minute_of_counting_has_none_missing_or_repeated(name, rate_error, rate_hz):
    """Field report 4."""
    bench = Bench(name, rate_error=rate_error)
    assert bench.start(find).rate_mhz == pytest.approx(1000 * rate_hz, abs=5)
    end_us, rows = bench.t_us + 60_000_000, []
    while bench.t_us < end_us:
        rows += bench.after(10)
    assert unbroken(rows)
    assert len(rows) == pytest.approx(60 * rate_hz * (1 + rate_error), abs=2)


@pytest.mark.parametrize("gyro_first", [lambda index: True, lambda index: False, lambda index: index & 1])
def test_lsm6dsox_words_pair_in_any_order_and_a_split_pair_is_reported(gyro_first):
    bench = started("lsm6dsox")
    bench.chip.gyro_first = gyro_first
    for _ in range(5):
        assert unbroken(bench.after(50))
        bench.sleep_ms(50)
        bench.bus.readfrom_mem(0x6A, 0x78, 7)
        assert bench.after(0) is None
        bench.imu.start()


def test_an_lsm6dsox_whose_slot_numbers_never_match_still_streams():
    bench = started("lsm6dsox")
    bench.chip.slot_skew = 1
    for _ in range(3):
        assert bench.after(50) is None
        bench.imu.start()
    assert unbroken(bench.after(50) + bench.after(50))


@pytest.mark.parametrize(("name", "fifo"), [("mpu6050", 0x74), ("icm42688", 0x30)])
def test_records_out_of_step_are_reported(name, fifo):
    bench = started(name)
    bench.sleep_ms(50)
    bench.bus.readfrom_mem(0x68, fifo, 5)
    assert bench.after(0) is None


def test_an_mpu_record_caught_half_written_is_no_loss():
    bench = started("mpu6050")
    bench.sleep_ms(50)
    counts = iter((4 * 12 + 6, 5 * 12))
    bench.chip.read = lambda register, count: next(counts).to_bytes(2, "big")
    assert bench.imu.waiting() == 4


def test_icm42688_records_without_data_become_lost_rows():
    def source(index, t_us):
        return [(-32768,) * 3 + (4, 5, 6), (1, 2, 3) + (-32768,) * 3, (-32768, -32768, 3, -32768, 5, 6)][
            index % 3
        ]

    rows = started("icm42688", source).after(30)
    assert sorted(rows) == [(window.LOST,) * 6] * 2 + [(-32767, -32767, 3, -32767, 5, 6)]


def test_the_icm42688_gyro_does_not_stall_near_100_dps():
    rows = started("icm42688", lambda index, _: (index, 0, 0, 1600 + index % 2 * 80, 0, 0)).after(100)
    assert [row[3] for row in rows] == [1600 + (rows[0][0] + i) % 2 * 80 for i in range(10)]


def test_the_icm42688_is_set_up_for_i2c_although_an_acknowledge_is_lost():
    bench = started("icm42688")
    assert bench.chip.bank_1 == {0x7A: 0x03, 0x7C: 0x50}
    assert [bench.chip.registers[at] for at in (0x13, 0x5F, 0x76)] == [0x09, 0x47, 0]


@pytest.mark.parametrize(("accel_g", "code", "mg"), [(4, 0, 0.122), (8, 2, 0.244), (16, 3, 0.488)])
def test_an_lsm6dso32_has_range_codes_of_its_own(accel_g, code, mg):
    bench = started("lsm6dsox", chip="lsm6dso32", accel_g=accel_g)
    assert (bench.imu.chip, bench.chip.registers[0x10] >> 2 & 3) == ("lsm6dso32", code)
    assert bench.imu.accel_scale == pytest.approx(mg * 9.80665e6, rel=1e-5)
