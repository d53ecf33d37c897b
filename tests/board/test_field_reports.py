"""Failures that people have reported with such boards and sensors. The twelfth is in test_two_hours.py."""

import numpy as np
import pytest

from s2s_host._core.provenance import Code
from s2s_host._stream.events import Notice
from support.bench import (
    LOST,
    arm_rows,
    assert_counting,
    board_config,
    claimed_times_us,
    emg_errors_us,
    run_board,
    sample_rate_error,
    true_times_us,
)
from support.stream import STARTING

ROM_TEXT = b"ets Jul 29 2019 12:21:46\r\n\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\n\xff\xfe\xc3\x28"


def failed_checks(checked):
    return set(checked.verdict.failed_codes())


def test_report_01_a_fifo_overflow_is_a_gap_and_shifts_no_sample(tmp_path):
    run = run_board(tmp_path, 11, actions=[(4, "stall", 1000)])
    assert run.summary.ok
    # The stall, and the sleep of up to 140 ms before it.
    assert [window.imu_lost for window in run.windows] == [0, pytest.approx(108, abs=8), 0, 0]
    assert_counting(run.windows)


@pytest.mark.parametrize("chip_id", [0x68, 0x70, 0x72, 0x98, 0x47])
def test_report_02_clones_start_and_their_id_is_recorded(tmp_path, chip_id):
    model = "icm42688" if chip_id == 0x47 else "mpu"
    run = run_board(tmp_path, 4, imu=model, imu_options={"chip_id": chip_id})
    assert run.summary.ok
    assert_counting(run.windows)
    described = run.header.fields["sensors"]["imu"]
    assert described["id"] == chip_id
    assert ("42688" in described["chip"]) == (chip_id == 0x47)


@pytest.mark.parametrize(
    ("chip_id", "words"), [(0x00, "wiring"), (0xFF, "wiring"), (0x12, "not a supported")]
)
def test_report_02_other_ids_are_refused_by_name(tmp_path, chip_id, words):
    run = run_board(tmp_path, 1, imu_options={"chip_id": chip_id})
    assert words in run.words[0] and f"0x{chip_id:02X}" in run.words[0]
    assert not run.windows


@pytest.mark.parametrize(("model", "dps"), [("lsm6dsox", 70.0), ("mpu", 61.0)])
def test_report_03_each_gyro_has_its_own_scale(tmp_path, model, dps):
    run = run_board(tmp_path, 4, imu=model, imu_rows=np.tile([0, 0, 2048, 1000, 0, 0], (2000, 1)))
    radians = run.windows[0].imu[:, 3] * (run.header.setup.gyro_scale / 1e9)
    assert np.degrees(radians) == pytest.approx(dps, abs=0.05)


def test_report_04_a_104_hz_sensor_is_not_read_at_100(tmp_path):
    run = run_board(tmp_path, 63, imu="lsm6dsox")
    assert run.summary.ok and not any(window.imu_lost for window in run.windows)
    assert_counting(run.windows)
    times_us = np.concatenate([claimed_times_us(window) for window in run.windows])
    assert (times_us < times_us[0] + 60e6).sum() == pytest.approx(6250, abs=12)
    assert run.header.setup.imu_rate_mhz == pytest.approx(104_000, abs=200)
    assert all(window.imu_rate_mhz == pytest.approx(104_100, abs=300) for window in run.windows)


@pytest.mark.parametrize("batches", [[1], [40], [1, 40, 7, 23, 2, 31, 16, 3]])
def test_report_05_a_slow_sensor_drained_in_batches_keeps_even_times(tmp_path, batches):
    plan = {
        "config": board_config(imu_hz=52, pins=()),
        "imu": "lsm6dsox",
        "imu_options": {"rate_error": -0.03},
        "poll_gaps_us": [round(count * 1e6 / 52 / 0.97) for count in batches],
    }
    run = run_board(tmp_path / "counting", 30, **plan)
    assert_counting(run.windows)
    for window in run.windows:
        assert abs(sample_rate_error(window)) < 0.002
        assert np.abs(true_times_us(window) - claimed_times_us(window)).max() < 10_000
    run = run_board(tmp_path / "arm", 20, imu_rows=arm_rows(30)[::2], **plan)
    assert run.summary.ok and len(run.windows) >= 6
    assert all("signal_integrity" in checked.verdict.laws_that("passed") for checked in run.checked)


@pytest.mark.parametrize("port", ["rp2040", "esp32"])
def test_report_06_a_held_bus_is_cleared_and_the_gap_reported(tmp_path, port):
    run = run_board(tmp_path, 11, board_config(port), actions=[(4, "fail_read", 9)])
    assert run.summary.ok
    assert [window.imu_lost > 0 for window in run.windows] == [False, True, False, False]
    window = run.windows[1]
    kept = window.imu[:, 0] != LOST
    assert window.imu_lost == (~kept).sum() < 60
    assert np.abs(true_times_us(window) - claimed_times_us(window))[kept].max() < 10_000
    assert_counting(run.windows[2:])


def test_report_06_a_bus_that_stays_low_is_reported_again_and_again(tmp_path):
    run = run_board(tmp_path, 22, actions=[(4, "fail_read", None)])
    assert sum("SDA" in words for words in run.words) >= 4
    assert {window.imu_lost for window in run.windows[2:]} == {256}
    assert {checked.verdict.tier for checked in run.checked[2:]} == {"REJECTED"}
    assert run.summary.ok and run.logged("repl") and not run.logged("reset")


@pytest.mark.parametrize("kind", ["raw", "envelope"])
def test_report_07_stuck_emg_is_saturation_and_hum_is_mains(tmp_path, kind):
    noise = np.random.default_rng(1).normal(size=20_000)
    bursts = 1.1 + np.sin(np.arange(len(noise)) / 150)  # steady white noise would be a fault of its own
    codes = (
        2048 + 150 * bursts * noise if kind == "raw" else np.clip(6 + 3 * noise, 0, None)
    )  # a muscle at rest
    codes[5700:7700] = 4095
    codes[8300:10300] = 2048 + 1200 * np.sin(2 * np.pi * 50 * np.arange(2000) / 1000)
    run = run_board(tmp_path, 14, board_config(kind=kind), imu_rows=arm_rows(21), emg_codes=codes.round())
    assert run.summary.ok
    flags = [{code for code in failed_checks(checked) if code.startswith("emg")} for checked in run.checked]
    assert not flags[0] and not flags[1] and not flags[4]
    assert "emg_saturated" in flags[2] and "emg_hum" in flags[3]
    assert [checked.verdict.tier for checked in run.checked[2:4]] == ["REJECTED"] * 2


def test_report_08_a_stall_loses_what_the_callback_queue_cannot_hold(tmp_path):
    run = run_board(tmp_path, 11, board_config("esp32"), actions=[(4.5, "stall", 80)])
    assert run.summary.ok
    window, (_, dropped, *_) = run.windows[1], run.logged("totals")[0]
    assert window.emg_lost == (window.emg == LOST).sum() == dropped == pytest.approx(72, abs=1)
    assert window.emg_late in (7, 8)
    errors_us = emg_errors_us(window, 1000)
    assert (errors_us - np.median(errors_us) > 750).sum() <= window.emg_late
    assert not any(later.emg_lost or later.emg_late for later in run.windows[2:])
    assert max(run.logged("flash write"))[0] < run.logged("sampling")[0][0]


@pytest.mark.parametrize("port", ["rp2040", "esp32"])
def test_report_09_a_host_that_stops_reading_sees_a_gap(tmp_path, port):
    actions = [(7, "host_reads", False), (17, "host_reads", True)]
    run = run_board(tmp_path, 26, board_config(port), actions=actions)
    assert not run.logged("reset") and run.summary.closed and run.summary.streams == 1
    assert {problem.code for problem in run.summary.problems} == {"missing"}
    assert 2 <= run.summary.windows["missing"] <= 5
    assert run.checked[-1].status.accepted and run.checked[-1].sequence >= 8
    assert not any(window.imu_lost or window.emg_lost for window in run.windows[-2:])
    assert max(run.heap[14:44]) - max(run.heap[8:14]) < 1500


@pytest.mark.parametrize("port", ["rp2040", "esp32"])
def test_report_10_every_byte_value_passes_and_ctrl_c_reaches_the_repl(tmp_path, port):
    rows = np.tile(np.arange(256, dtype=np.uint8), 96).view("<i2").reshape(-1, 6)
    run = run_board(tmp_path, 6, board_config(port), imu_rows=rows)
    assert run.summary.ok
    received = run.windows[0].imu.tobytes()
    assert len(set(received)) == 256 and received in rows.tobytes()
    assert run.commands and b"\x03" not in run.commands
    assert run.logged("repl")


@pytest.mark.parametrize("port", ["rp2040", "rp2350", "esp32"])
def test_report_11_after_ctrl_c_nothing_resets_or_runs_for_a_minute(tmp_path, port):
    run = run_board(tmp_path, 6, board_config(port))
    ((stopped_s, still_sampling),) = run.logged("repl")
    assert run.summary.ok and not still_sampling
    assert not run.logged("reset")
    assert len(run.heap) * 0.5 > stopped_s + 59


def test_report_13_boot_messages_are_skipped_and_a_reboot_is_a_new_stream(tmp_path):
    first = run_board(tmp_path, 1, board_config("esp32"))
    line = first.line.replace(STARTING, b"")
    noise = ROM_TEXT + line[: line.index(0, 1) // 2]
    run = run_board(tmp_path, 10, board_config("esp32"), boots=2, boot_noise=bytes(noise))
    assert run.summary.ok and run.summary.streams == 2
    assert [checked.sequence for checked in run.checked] == [0, 1, 2] * 2
    assert run.summary.skipped_bytes == 2 * (len(noise) - 1)  # less the zero that opens the half frame
    assert any(isinstance(event, Notice) and event.code is Code.REBOOT for event in run.events)
