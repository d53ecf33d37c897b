"""Headers, units and clocks."""

import numpy as np
import pytest

from s2s_host import certify, load

G, DEG = 9.80665, np.pi / 180


def xyz(pattern):
    return ",".join(pattern.format(axis) for axis in "xyz")


def assert_is(recording, arm):
    imu = recording.imu_raw
    np.testing.assert_allclose((imu["timestamps_ns"] - imu["timestamps_ns"][0]) / 1e9, arm.t, atol=1e-6)
    np.testing.assert_allclose(imu["accel"], arm.accel, atol=1e-9)
    np.testing.assert_allclose(imu["gyro"], arm.gyro, atol=1e-9)


@pytest.mark.parametrize(
    ("time", "second", "accel", "accel_size", "gyro", "gyro_size"),
    [
        ("t", 1, "a{}", 1, "g{}", 1),
        ("t", 1000, "a{}", G, "g{}", DEG),
        ("#timestamp [ns]", 1e9, "a_RS_S_{} [m s^-2]", 1, "w_RS_S_{} [rad s^-1]", 1),
        ("time_ms", 1e3, "acc_{}_g", G, "gyro_{}_dps", DEG),
        ("millis", 1e3, "Acc{} [mg]", G / 1000, "Gyr{} [mdps]", DEG / 1000),
        ("%time", 1e9, "field.linear_acceleration.{}", 1, "field.angular_velocity.{}", 1),
        ("Timestamp", 1e6, "{}_accel", G, "{}_gyro", DEG),
        ("elapsed (s)", 1, "{}-axis (g)", G, "{}-axis (°/s)", DEG),
        ("time", 1, "gF{}", G, "w{}", 1),
        ("Time(s)", 1, "accelerometerAcceleration{}(G)", G, "gyroRotation{}(rad/s)", 1),
        ("timestamp_us", 1e6, "Accel_LN_{}_CAL", 1, "Gyro_{}_CAL", DEG),
    ],
)
def test_columns_and_units_are_understood(arm, write, time, second, accel, accel_size, gyro, gyro_size):
    header = f"{time},{xyz(gyro)},{xyz('mag_{}')},{xyz(accel)}"
    path = write("a.csv", header, arm.t * second, arm.gyro / gyro_size, arm.accel * 4, arm.accel / accel_size)
    assert_is(load(path), arm)


def test_what_was_inferred_is_shown_and_certify_takes_the_result(arm, write):
    header = f"time,{xyz('acc_{}')},{xyz('gyr_{}')}"
    recording = load(write("a.csv", header, 1.7e12 + arm.t * 1000, arm.accel / G, arm.gyro / DEG))
    assert recording.units == {"time": "ms", "accel": "g", "gyro": "deg/s"}
    assert recording.imu_raw["timestamps_ns"][0] == 1_700_000_000 * 10**9
    assert (round(recording.rate_hz), recording.has_gravity, recording.verified) == (100, True, None)
    assert all(f"taken to be in {unit}:" in str(recording) for unit in recording.units.values())
    assert certify(recording.imu_raw, recording.emg_raw)["tier"] in ("GOLD", "SILVER")


def test_each_ambiguity_names_the_keyword_that_settles_it(write):
    still = np.tile([0.01, 0.02, 0.03], (300, 1))
    path = write("a.csv", "n,a,b,c,d,e,f", np.arange(300), still, still)
    settled = {}
    for keyword, value in [
        ("accel_columns", ["a", "b", "c"]),
        ("time_column", "n"),
        ("time_unit", "ms"),
        ("accel_unit", "g"),
        ("gyro_unit", "deg/s"),
    ]:
        with pytest.raises(ValueError, match=rf"--{keyword.replace('_', '-')} \({keyword}="):
            load(path, gyro_columns="5,6,7", **settled)
        settled[keyword] = value
    recording = load(path, gyro_columns="5,6,7", **settled)
    np.testing.assert_allclose(recording.imu_raw["accel"], still * G)
    np.testing.assert_allclose(recording.imu_raw["gyro"], still * DEG)
    assert (round(recording.rate_hz), recording.has_gravity) == (1000, False)


@pytest.mark.parametrize("unit", [" (LSB)", " (ft/s^2)", ""])
def test_counts_and_unknown_units_are_refused(arm, write, unit):
    with pytest.raises(ValueError, match="--accel-unit"):
        load(write("a.csv", f"time,{xyz('acc {}' + unit)}", arm.t, arm.accel * 1670))


@pytest.mark.parametrize("bad", [{"rate": 1}, {"rate_hz": 0}, {"gyro_unit": "rpm"}, {"accel_columns": "a,b"}])
def test_a_bad_override_is_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        load("a.csv", **bad)


def test_without_a_clock_the_rate_is_asked_for(arm, write):
    path = write("a.csv", "aX,aY,aZ,gX,gY,gZ", arm.accel / G, arm.gyro / DEG)
    with pytest.raises(ValueError, match=r"--rate \(rate_hz="):
        load(path)
    assert_is(load(path, rate_hz=100), arm)


def test_a_counter_keeps_its_gaps_and_may_overflow(write):
    header = f"Sample rate: 50 Hz\nPacketCounter,{xyz('Acc {} (g)')}"
    path = write("a.csv", header, [65533, 65534, 65535, 0, 3, 4], np.ones((6, 3)))
    assert (load(path).imu_raw["timestamps_ns"] / 20e6).tolist() == [0, 1, 2, 3, 6, 7]


@pytest.mark.parametrize(
    "stamp", ["2024-03-01T23:59:{:06.3f}Z", "01/03/2024 23:59:{:06.3f}", "23:59:{:06.3f}"]
)
def test_dates_and_times_of_day(tmp_path, stamp):
    path = tmp_path / "a.csv"
    path.write_text(f"Time,{xyz('acc_{}')}\n" + "".join(f"{stamp.format(n / 50)},0,0,1\n" for n in range(9)))
    np.testing.assert_allclose(np.diff(load(path).imu_raw["timestamps_ns"]), 20e6, atol=1000)


def test_faults_are_kept(arm, write):
    t, accel = arm.t.copy(), arm.accel.copy()
    t[200:] -= 0.5
    t[400:] += 2
    accel[50:60] = np.nan
    imu = load(write("a.imu.csv", "t,ax,ay,az,gx,gy,gz", t, accel, arm.gyro / DEG)).imu_raw
    np.testing.assert_allclose(imu["timestamps_ns"] / 1e9, t)
    np.testing.assert_equal(imu["accel"], accel)
    np.testing.assert_allclose(imu["gyro"], arm.gyro / DEG)


def test_gravity_kept_apart_is_added_back(arm, write):
    gravity = arm.accel / np.linalg.norm(arm.accel, axis=1, keepdims=True)
    header = f"time,{xyz('gravity.{}')},{xyz('userAcceleration.{}')},{xyz('rotationRate.{}')}"
    recording = load(write("a.csv", header, arm.t, gravity, arm.accel / G - gravity, arm.gyro))
    assert_is(recording, arm)
    assert "added back" in str(recording)


def test_a_slower_sensor_may_fill_only_some_rows(arm, write):
    accel = np.full((5 * len(arm.t), 3), np.nan)
    accel[::5] = arm.accel
    emg = np.arange(len(accel))
    recording = load(write("a.csv", f"time (ms),{xyz('acc {} (m/s2)')},EMG RMS", emg * 2, accel, emg))
    np.testing.assert_equal(recording.imu_raw["accel"], arm.accel)
    assert (recording.emg_raw["channels"].tolist(), recording.emg_raw["kind"]) == ([list(emg)], "envelope")
    assert (recording.rate_hz, recording.emg_rate_hz) == pytest.approx((100, 500))


def test_a_tools_time_unit_is_not_believed_if_the_rate_is_absurd(arm, write):
    header = "DeviceTag: wrist\nPacketCounter,SampleTimeFine,Acc_X,Acc_Y,Acc_Z"
    counter = np.arange(len(arm.t))
    assert load(write("dot.csv", header, counter, 10_000 * counter, arm.accel)).rate_hz == pytest.approx(100)
    with pytest.raises(ValueError, match="time_unit"):
        load(write("edited.csv", header, counter, 10 * counter, arm.accel))
