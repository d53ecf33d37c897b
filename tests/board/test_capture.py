"""What is fed to the modelled sensors is what the host verifies, and at the right times."""

import numpy as np
import pytest

from support.bench import (
    LOST,
    RAMP_STEP_US,
    arm_rows,
    assert_counting,
    assert_emg_unbroken,
    board_config,
    claimed_times_us,
    emg_errors_us,
    run_board,
    sample_rate_error,
    true_times_us,
)

CHIPS = {
    "mpu6050": ("mpu", {}),
    "mpu6500": ("mpu", {"chip_id": 0x70}),
    "lsm6dsox": ("lsm6dsox", {}),
    "icm42688": ("icm42688", {}),
}


def assert_nothing_lost(run):
    assert run.summary.ok and not run.words
    assert run.summary.windows["verified"] == len(run.windows) >= 3
    assert not any(w.imu_lost or w.emg_lost or w.clock_steps for w in run.windows)


@pytest.mark.parametrize("port", ["rp2040", "rp2350", "esp32"])
@pytest.mark.parametrize("name", CHIPS)
def test_each_chip_on_each_port_delivers_its_samples_on_one_timeline(tmp_path, name, port):
    model, options = CHIPS[name]
    error = -0.04 if port == "rp2350" else 0.04
    run = run_board(tmp_path, 14, board_config(port), imu=model, imu_options=options | {"rate_error": error})
    assert_nothing_lost(run)
    assert_counting(run.windows)
    assert_emg_unbroken(run.windows, 1000)
    for window in run.windows:
        assert abs(sample_rate_error(window)) < 0.002
        assert np.abs(true_times_us(window) - claimed_times_us(window)).max() < 3000
        assert np.abs(emg_errors_us(window, 1000)).max() < 5000
        assert window.temperature_cdeg == pytest.approx(3000, abs=50)
        assert window.emg_late == 0


def test_recorded_samples_arrive_unchanged(tmp_path, micropython):
    rows = arm_rows(21)
    codes = np.random.default_rng(1).integers(0, 4096, 21_000)
    run = run_board(tmp_path, 9, board=micropython, imu_rows=rows, emg_codes=codes)
    assert_nothing_lost(run)
    assert np.concatenate([w.imu for w in run.windows]).tobytes() in rows.tobytes()
    assert np.concatenate([w.emg for w in run.windows]).tobytes() in codes.astype("<i2").tobytes()


@pytest.mark.parametrize(
    ("port", "imu_hz", "pins", "emg_hz", "kind"),
    [
        ("rp2040", 100, (28, 26, 27), 1000, "raw"),
        ("rp2350", 200, (27, 28), 990, "raw"),
        ("rp2040", 50, (27,), 2000, "raw"),
        ("rp2040", 100, (26,), 500, "raw"),
        ("rp2040", 50, (26,), 100, "envelope"),
        ("rp2350", 100, (26, 27, 28), 100, "envelope"),
        ("esp32", 100, (34, 32, 35), 1000, "raw"),
        ("esp32c3", 50, (2, 3), 300, "envelope"),
    ],
)
def test_emg_is_within_5_ms_of_the_imu(tmp_path, port, imu_hz, pins, emg_hz, kind):
    config = board_config(port, imu_hz, pins, emg_hz, kind)
    run = run_board(tmp_path, 20, config, imu_options={"rate_error": 0.013})
    assert_nothing_lost(run)
    assert_emg_unbroken(run.windows, emg_hz)
    errors_us = np.concatenate([emg_errors_us(window, emg_hz) for window in run.windows])
    codes = np.concatenate([window.emg for window in run.windows])
    # A row that averages readings from both sides of the ramp's drop tells no time.
    margin = 1e6 / emg_hz / RAMP_STEP_US
    before, after = np.roll(codes, 1, axis=0), np.roll(codes, -1, axis=0)
    clear = (before < codes) & (codes < after) & (after - before < 3 * margin)
    assert clear.mean() > 0.95
    assert np.abs(errors_us[clear]).max() < 5000


@pytest.mark.parametrize("imu_hz", [50, 500])
def test_an_imu_alone(tmp_path, imu_hz):
    run = run_board(tmp_path, 9, board_config(imu_hz=imu_hz, pins=()), imu_options={"rate_error": 0.02})
    assert_nothing_lost(run)
    assert_counting(run.windows)
    assert max(abs(sample_rate_error(window)) for window in run.windows) < 0.002


@pytest.mark.parametrize("name", CHIPS)
def test_a_long_stall_laps_the_ring_and_overflows_the_fifo(tmp_path, name):
    model, options = CHIPS[name]
    run = run_board(tmp_path, 16, imu=model, imu_options=options, actions=[(3.6, "stall", 2800)])
    assert run.summary.ok
    assert_counting(run.windows)
    assert_emg_unbroken(run.windows, 1000)
    # The stall follows a sleep of up to 270 ms, whose samples were still unread. The ring lasts 1,024 ms.
    assert 280 <= sum(window.imu_lost for window in run.windows) <= 324
    assert 2800 - 1024 <= sum(window.emg_lost for window in run.windows) <= 2800 - 670
    for window in run.windows:
        assert window.emg_lost == (window.emg == LOST).sum()
        assert np.abs(emg_errors_us(window, 1000)).max() < 5000


def test_windows_that_cannot_be_judged_in_time_leave_a_gap_in_the_sequence(tmp_path):
    run = run_board(tmp_path, 30, slice_us=60_000)
    assert {problem.code for problem in run.summary.problems} == {"missing"}
    sequences = np.array([checked.sequence for checked in run.checked])
    assert np.diff(sequences).max() > 1
    counters = np.array([window.imu[0, 0] for window in run.windows])
    assert (np.diff(counters) == 256 * np.diff(sequences)).all()
    for window in run.windows:
        assert_counting([window])
        assert window.imu_lost == window.emg_lost == 0


def test_dma_is_renewed_before_its_count_runs_out(tmp_path):
    config = board_config(pins=(26, 27, 28))
    run = run_board(tmp_path, 14, config, actions=[(4, "age_dma", 9000)])
    assert len(run.logged("sampling")) == 2
    assert run.summary.ok
    assert 1 <= sum(window.emg_lost for window in run.windows) <= 2
    assert_emg_unbroken(run.windows, 1000)
    assert max(np.abs(emg_errors_us(window, 1000)).max() for window in run.windows) < 5000


def test_late_samples_are_counted_if_callbacks_wait_for_whole_slices(tmp_path):
    run = run_board(tmp_path, 14, board_config("esp32"), native_us=3000)
    assert_nothing_lost(run)
    for window in run.windows[1:]:
        errors_us = emg_errors_us(window, 1000)
        late_us = errors_us - np.median(errors_us)
        assert 0 < (late_us > 500 + RAMP_STEP_US).sum() <= window.emg_late
        assert window.emg_late <= (late_us > 500 - RAMP_STEP_US - 1).sum()
        assert np.abs(errors_us).max() < 5000


def test_a_sensor_that_loses_its_settings_is_set_up_again(tmp_path):
    run = run_board(tmp_path, 14, actions=[(4, "brown_out")])
    assert run.summary.ok
    assert "makes no samples" in run.words[0]
    assert [window.imu_lost > 0 for window in run.windows] == [False, True, False, False, False]
    assert abs(sample_rate_error(run.windows[2])) < 0.002
    assert np.abs(emg_errors_us(run.windows[2], 1000)).max() < 5000
