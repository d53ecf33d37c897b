"""However time was written, each sample gets its true time, and faults of the clock stay."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from s2s_host import audit, load
from s2s_host._io import Overrides
from s2s_host._io.bursts import respaced
from s2s_host._sim.body import simulate
from s2s_host._sim.sources import replayed

SENSORS = "ax (m/s2),ay (m/s2),az (m/s2),gx (rad/s),gy (rad/s),gz (rad/s)"
T = np.arange(1500) / 100


@pytest.fixture(scope="module")
def imu():
    return simulate(16, seed=3, imu_rate_hz=100).imu()[: len(T)].round(4)


@pytest.fixture
def stamped(tmp_path, imu):
    def write(stamps, header="time", rows=slice(None)):
        lines = [",".join([str(stamp), *map(str, row)]) for stamp, row in zip(stamps, imu[rows], strict=True)]
        path = tmp_path / "take.csv"
        path.write_text("\n".join([f"{header},{SENSORS}", *lines, ""]))
        return path

    return write


def dated(start, form, t=T):
    return [(start + timedelta(seconds=seconds)).strftime(form) for seconds in t.tolist()]


def codes(path):
    return {finding["code"] for finding in audit(path).to_dict()["recordings"][0]["findings"]}


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("time", "%d/%m/%Y %H:%M:%S.%f"),
        ("time", "%m/%d/%y %I:%M:%S.%f %p"),
        ("Zeit", "%d.%m.%Y %H:%M:%S.%f"),
        ("time", "%d-%b-%Y %H:%M:%S.%f"),
        ("when", "%Y-%m-%dT%H:%M:%S.%fZ"),
        ("Date,Time", "%Y/%m/%d,%H:%M:%S.%f"),
    ],
)
def test_dates_across_midnight(stamped, header, form):
    start = datetime(2024, 3, 31, 23, 59, 55, tzinfo=UTC)
    recording = load(stamped(dated(start, form), header))
    np.testing.assert_allclose(recording.signals.t, T, atol=1e-6)
    assert recording.origin_ns == start.timestamp() * 1e9
    assert not recording.reading.unused_columns


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M:%S.%f", "%m/%d/%Y %H:%M:%S.%f"])
def test_a_day_between_takes_shows_and_the_doubt_is_named(stamped, form):
    t = T + 86400 * (T >= 8)
    recording = load(stamped(dated(datetime(2026, 3, 4, 10), form, t)))
    np.testing.assert_allclose(recording.signals.t, t, atol=1e-6)
    assert "could have the day or the month first" in str(recording)


@pytest.mark.parametrize(("jump_s", "word"), [(3600, "forward"), (-3600, "back")])
def test_daylight_saving_loses_no_samples(stamped, jump_s, word):
    form, t = "%Y-%m-%d %H:%M:%S.%f", T + jump_s * (T >= 10)
    recording = load(stamped(dated(datetime(2021, 3, 28, 1, 59, 50), form, t)))
    np.testing.assert_allclose(recording.signals.t, T, atol=1e-6)
    assert f"put {word} by 1 h at 10.0 s" in str(recording)
    for start, zone in ((datetime(2021, 3, 28, 1, 20), ""), (datetime(2021, 3, 28, 1, 59, 50), "+01:00")):
        np.testing.assert_allclose(load(stamped(dated(start, form + zone, t))).signals.t, t, atol=1e-6)


def test_spreadsheet_days(stamped):
    recording = load(stamped([f"{46085.5 + seconds / 86400:.10f}" for seconds in T]))
    np.testing.assert_allclose(recording.signals.t, T, atol=1e-5)
    assert recording.origin_ns == datetime(2026, 3, 4, 12, tzinfo=UTC).timestamp() * 1e9


@pytest.mark.parametrize("names", ["secs,nsecs", "header.stamp.sec,header.stamp.nanosec"])
def test_seconds_and_nanoseconds(stamped, names):
    stamps = [
        "1.58E+18,{},{}".format(*divmod(1577959200_650000000 + n * 10**7, 10**9)) for n in range(len(T))
    ]
    recording = load(stamped(stamps, f"rosbagTimestamp,{names}"))
    np.testing.assert_allclose(recording.signals.t, T, atol=1e-6)
    assert list(recording.reading.unused_columns) == ["rosbagTimestamp"]


@pytest.mark.parametrize("start_s", [0, 0.3, 0.95])
def test_whole_seconds_are_rebuilt_and_no_sensor_is_blamed(stamped, start_s):
    path = stamped(dated(datetime(2026, 3, 4, 10), "%Y-%m-%d %H:%M:%S", T + start_s))
    recording = load(path)
    np.testing.assert_allclose(recording.signals.t, T, atol=1e-6)
    assert "the clock is coarse" in str(recording)
    assert not codes(path)


def test_a_gap_shows_between_whole_seconds(stamped):
    rows = np.r_[:530, 875:1500]
    recording = load(stamped((1_700_000_000 + T[rows]).astype(int), rows=rows))
    np.testing.assert_allclose(recording.signals.t, T[rows], atol=1e-6)


@pytest.mark.parametrize("size", [3, 10, 36, 128])
def test_packet_stamps_give_the_true_rate(stamped, size):
    arrivals = T[np.minimum(np.arange(len(T)) // size * size + size - 1, len(T) - 1)]
    assert load(stamped(arrivals)).rate_hz == pytest.approx(100, rel=1e-3)


@pytest.mark.parametrize("seed", range(30))
def test_late_packets_catch_up_and_lost_ones_leave_a_gap(seed):
    rng = np.random.default_rng(seed)
    size, period_s = rng.integers(5, 25), 0.01 * rng.uniform(0.9, 1.1)
    true = (np.arange(200 * size) * period_s).reshape(200, size)
    delays = rng.uniform(0, 0.2, (200, 1)) * size * period_s
    delays[50] = 0.7 * size * period_s
    stamps = true[:, -1:] + delays + np.arange(size) * rng.choice([0, 1e-4])
    lost = rng.integers(100, 180)
    true, stamps = (np.delete(times, lost, axis=0).ravel() for times in (true, stamps))
    found = respaced(stamps, rng.normal(size=(len(true), 3)))
    assert found.period_s == pytest.approx(period_s, rel=0.005)
    assert np.ptp(found.t - true) < 0.15 * size * period_s


def test_pauses_between_captures_and_copied_rows_are_no_bursts(stamped):
    paused = T + 1.5 * (np.arange(len(T)) // 100)
    np.testing.assert_allclose(load(stamped(paused)).signals.t, paused)
    twice = np.arange(len(T)).repeat(2)
    np.testing.assert_allclose(load(stamped(T[twice], rows=twice)).signals.t, T[twice])


def test_a_held_value_is_no_repeated_row(stamped):
    path = stamped(T[np.arange(len(T)) // 2 * 2], rows=np.arange(len(T)) // 10 * 10)
    findings = audit(path).to_dict()["recordings"][0]["findings"]
    (repeats,) = (finding for finding in findings if finding["code"] == "duplicate-timestamps")
    assert (repeats["state"], "Drop" in repeats["advice"]) == ("ready", False)


def test_sensors_that_arrive_in_the_same_bursts_are_paired(write, imu):
    arrivals = np.arange(len(T)) // 10 / 10 + np.arange(len(T)) % 10 / 1000
    recording = load(
        write("a_accel.csv", "accel_time_list,accel_x_list,accel_y_list,accel_z_list", arrivals, imu[:, :3]),
        write(
            "a_gyro.csv", "gyro_time_list,gyro_x_list,gyro_y_list,gyro_z_list", arrivals + 0.004, imu[:, 3:]
        ),
    )
    np.testing.assert_allclose(recording.signals.t, T, atol=1e-6)
    np.testing.assert_array_equal(recording.signals.imu(), imu)


def test_a_rate_stated_in_a_sentence(write, imu):
    header = f"Created by a logger, low-pass at 20 Hz, recorded at 100 Hz\n{SENSORS}"
    assert load(write("a.csv", header, imu)).rate_hz == 100


def test_a_serial_monitors_time_serves_if_there_is_no_other(tmp_path, imu):
    stamps = dated(datetime(2026, 3, 4, 10), "%H:%M:%S.%f")
    lines = [f"{stamp[:-3]} -> {','.join(map(str, row))}" for stamp, row in zip(stamps, imu, strict=True)]
    (tmp_path / "a.txt").write_text(
        "\n".join(["09:59:59.000 -> Started", f"09:59:59.000 -> {SENSORS}", *lines])
    )
    np.testing.assert_allclose(load(tmp_path / "a.txt").signals.t, T, atol=1e-6)


def test_a_replay_does_not_sit_through_thirty_years(stamped):
    told = []
    _, windows = replayed(stamped(T + 946e6 * (T >= 8)), None, Overrides(), told.append)
    assert len([window for window, _ in zip(windows, range(100), strict=False)]) < 30
    assert any("shortened" in line for line in told)
