import itertools
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from s2s_host._audit.recording import audit
from s2s_host._core.signals import LOST, BoardSetup, Emg, Signals
from s2s_host._io import read_signals
from s2s_host._sim import body, sources, whole_run
from s2s_host._sim.board import board_windows, digitise, setup_for, to_signals
from s2s_host._sim.body import join, simulate
from s2s_host._sim.faults import FAULTS
from s2s_host._sim.runtime import load
from support.auditing import found, loaded

PLAIN = BoardSetup()
UNITS = np.repeat((PLAIN.accel_scale, PLAIN.gyro_scale), 3) * 1e-9


def windows(signals, **options):
    return list(board_windows(signals, setup_for(signals), **options))


def imu(signals):
    return np.concatenate([window.imu for window in windows(signals)])


def tone(t, hertz):
    values = np.outer(np.sin(2 * np.pi * hertz * t), np.ones(3))
    return Signals(t, values, values)


def rows(signals, keep):
    return replace(signals, t=signals.t[keep], accel=signals.accel[keep], gyro=signals.gyro[keep])


def test_matching_rates_are_only_rounded():
    data = simulate(8, 0)
    taken = windows(data)
    assert [window.start_us for window in taken] == [0, 2_560_000, 5_120_000]
    assert np.array_equal(imu(data), np.rint(np.hstack((data.accel, data.gyro))[:768] / UNITS))
    # One gain and one offset fit all the windows.
    counts, volts = np.concatenate([window.emg for window in taken])[:, 0], data.emg.channels[:7680, 0]
    gain, offset = np.polyfit(volts, counts, 1)
    assert np.abs(counts - gain * volts - offset).max() < 0.6
    assert offset == pytest.approx(2048, abs=2)
    assert 500 < np.abs(counts - 2048).max() < 2047


@pytest.mark.parametrize("rate_hz", [25, 51.2, 99.3, 100.9, 142.9, 370.37])
def test_resampling_keeps_size_and_timing(rate_hz):
    taken = imu(tone(1000 + np.arange(0, 6, 1 / rate_hz), 7))[:, 0] * UNITS[0]
    assert np.abs(taken - np.sin(2 * np.pi * 7 * np.arange(512) / 100))[40:].max() < 0.01


@pytest.mark.parametrize("hertz", [55, 93, 160])
def test_tones_above_the_boards_band_do_not_alias(hertz):
    assert np.abs(imu(tone(np.arange(0, 6, 1 / 400), hertz))[20:, 3] * UNITS[3]).max() < 0.01


def test_values_beyond_range_saturate_without_reading_as_lost():
    data = tone(np.arange(256) / 100, 1)
    window = digitise(replace(data, accel=data.accel * 1e6), PLAIN)
    assert (window.imu.min(), window.imu.max(), window.imu_lost) == (-32767, 32767, 0)


@pytest.mark.parametrize("rate_hz", [50, 100, 400])
def test_a_gap_becomes_lost_rows(rate_hz):
    data = simulate(8, 1, rate_hz)
    kept = (data.emg.t < 5.3) | (data.emg.t >= 5.4)
    data = rows(data, (data.t < 3) | (data.t >= 3.5))
    taken = windows(replace(data, emg=Emg(data.emg.t[kept], data.emg.channels[kept])))
    assert [window.imu_lost for window in taken] == [0, pytest.approx(50, abs=1), 0]
    assert [window.emg_lost for window in taken] == [0, 0, 100]
    assert (taken[1].imu[45:93] == LOST).all()
    assert (taken[2].emg[180:280] == LOST).all()


def test_scattered_and_unreadable_samples_are_lost_one_for_one():
    data, keep = simulate(2.56, 2), np.random.default_rng(0).random(256) > 0.3
    keep[[0, 9]] = True
    data.accel[9, 1] = np.nan
    window = digitise(rows(data, keep), PLAIN)
    keep[9] = False
    assert np.array_equal(window.imu[:, 0] != LOST, keep)
    assert window.imu_lost == (~keep).sum()


def test_a_clock_that_steps_back_is_counted_once_and_loses_nothing():
    data = simulate(8, 3, emg_channels=0)
    stepped = replace(data, t=np.where(data.t >= 3, data.t - 2, data.t))
    assert [window.clock_steps for window in windows(stepped)] == [0, 1, 0]
    assert np.array_equal(imu(stepped), imu(data))
    assert digitise(rows(stepped, slice(256, 512)), PLAIN).clock_steps == 1


def test_timestamps_that_arrive_in_bunches_lose_nothing():
    data = simulate(8, 4, emg_rate_hz=200)
    data = replace(data, emg=replace(data.emg, t=np.arange(1600) // 4 * 0.02))
    assert setup_for(data).emg_rate_hz == 200
    assert [window.emg_lost for window in windows(data)] == [0, 0, 0]


@pytest.mark.parametrize("rate_hz", [100, 99.6])
def test_frozen_and_clipped_stretches_stay_exactly_flat(rate_hz):
    data = simulate(2.6, 5, rate_hz)
    data.accel[100:150] = data.accel[100] + 3
    data.emg.channels[500:900] = 0.3
    window = digitise(data, setup_for(data))
    assert not np.ptp(window.imu[101:150, :3], axis=0).any()
    assert not np.ptp(window.emg[500:900])


def test_no_gyro_gives_zeros():
    data = replace(simulate(3, 6), gyro=None)
    assert setup_for(data).gyro_scale == 0
    assert not imu(data)[:, 3:].any()
    with pytest.raises(ValueError, match="gyro"):
        digitise(data, PLAIN)


@pytest.mark.parametrize(
    ("own_hz", "board_hz"), [(59, None), (100, 100), (200.6, 200), (500, 1000), (2148.1, 1000)]
)
def test_the_emg_rate_follows_the_recording(own_hz, board_hz):
    data = simulate(6, 7, emg_rate_hz=own_hz, emg_channels=2, emg_kind="envelope")
    setup, window = setup_for(data), windows(data)[1]
    assert (setup.emg_rate_hz if setup.emg_channels else None) == board_hz
    assert window.emg.shape == ((round(2.56 * board_hz), 2) if board_hz else (0, 0))
    assert ((window.emg > 0) & (window.emg < 4095)).all()


def test_the_emg_offset_places_the_first_row():
    data = simulate(3, 8)
    late = replace(data, emg=replace(data.emg, t=data.emg.t + 0.0024))
    window = digitise(late, setup_for(late))
    assert (window.emg_offset_us, window.emg_lost) == (400, 2)


def test_a_recording_in_pieces_gives_the_same_windows():
    arm = body.Arm(imu_rate_hz=250)
    whole = simulate(30, 9, 250)
    pieces = list(board_windows(itertools.islice(body.chunks(9, arm), 3), setup_for(whole)))
    assert np.array_equal(np.concatenate([window.imu for window in pieces]), imu(whole))
    emg = [np.concatenate([window.emg[:, 0] for window in taken]) for taken in (pieces, windows(whole))]
    assert np.corrcoef(emg)[0, 1] > 0.999


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_changes_its_sensor_in_every_window(fault):
    data = simulate(5.2, 10)
    on_emg = FAULTS[fault].needs == "emg"
    for honest, broken in zip(windows(data), windows(data, fault=fault), strict=True):
        assert np.array_equal(honest.emg, broken.emg) != on_emg
        assert (np.array_equal(honest.imu, broken.imu) and not broken.clock_steps) == on_emg


def test_a_fault_copes_with_a_window_that_is_all_gap():
    data = simulate(8, 11)
    taken = windows(rows(data, (data.t < 2.5) | (data.t > 5.2)), fault="spliced")
    assert [window.imu_lost for window in taken] == [6, 256, 9]


@pytest.mark.parametrize(("fault", "message"), [("emg-hum", "needs emg"), ("bent", "no fault named 'bent'")])
def test_an_impossible_fault_is_refused_before_the_first_window(fault, message):
    with pytest.raises(ValueError, match=message):
        board_windows(simulate(3, 0, emg_channels=0), PLAIN, fault)


def test_real_emg_fits_the_board_unclipped(corpus):
    counted = 0
    for stream in corpus:
        if stream.path.with_name(f"{stream.name}.emg.csv").exists():
            data = read_signals(stream.path)
            setup = setup_for(data)
            capacity = load("s2s.window").Setup(**vars(setup)).emg_capacity
            for window in board_windows(data, setup):
                assert len(window.emg) <= capacity
                assert not np.isin(window.emg, (0, 4095)).any(), stream.path
                counted += bool(setup.emg_channels)
    assert counted > 100


def test_a_wiring_fault_is_drawn_once_for_the_whole_run(monkeypatch):
    monkeypatch.setattr(whole_run, "_LONGEST_PIECE_S", 10)  # so that the run comes in several pieces
    clean, swapped = (
        np.vstack([one.imu[:, 3:] for one in islice(sources.simulated_arm(fault, 26)[1], 10)])
        for fault in (None, "swapped-axes")
    )
    assert sum((clean[:, order] == swapped).all() for order in ([1, 0, 2], [2, 1, 0], [0, 2, 1])) == 1


@pytest.mark.parametrize("name", whole_run.ON_A_BOARD)
def test_a_lasting_fault_can_be_told_from_what_the_board_sends(name):
    setup, windows = sources.simulated_arm(name, 20)
    sent = join([to_signals(one, setup) for one in sources.limited(windows, setup, 20)])
    assert found(audit(loaded(sent))).keys() & set(whole_run.ON_A_BOARD[name].codes)
