"""Go or no-go, on the simulated wearable."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from itertools import count

import numpy as np
import pytest

from s2s_host._core.marks import Mark
from s2s_host._device import preflight as checks
from s2s_host._device.preflight import CHECKS, assess, failures
from s2s_host._device.trial import (
    MOVE_PROMPT,
    REST_PROMPT,
    SETUP,
    enrolled,
    prompted_windows,
    run_trial,
)
from s2s_host._sim import prompted
from s2s_host._sim.board import board_windows
from s2s_host._sim.wearable import Wearable
from s2s_host._stream.port import PortError
from s2s_host._trust.keys import ED25519, TrustedKey

NOW = datetime(2026, 6, 1, tzinfo=UTC)
# One for each way of failing; the laws' own tests cover the rest of the catalogue.
FITTING = {
    "clipped-axis": "signal",
    "missing-samples": "loss",
    "clock-back": "rates",
    "swapped-axes": "axes",
    "late-gyro": "in-step",
    "emg-late": "in-step",
    "emg-saturated": "electrodes",
    "emg-foreign": "electrodes",
    "gyro-drift": "gyro-bias",
    "mount-slip": "strap",
}
sound_windows = cache(prompted_windows)


def wearable(windows, setup=SETUP, **options):
    return Wearable(windows, setup, bytes(32), "hmac-sha256", fast=True, **options)


def run(board, clock=None):
    key = TrustedKey("arm", "hmac-sha256", bytes(32))
    trial = run_trial(board, lambda _: key, lambda _: None, clock or (lambda: 0.0))
    return assess(trial, enrolled(board)[1], NOW)


@pytest.fixture(scope="module")
def sound():
    board, prompts = Wearable(sound_windows(), SETUP, bytes(32), fast=True), []
    trust, flashes = enrolled(board)
    return run_trial(board, trust, prompts.append, lambda: 0.0), flashes, prompts


def test_a_sound_wearable_passes_all_but_its_missing_calibration(sound):
    trial, flashes, prompts = sound
    states = {name: outcome.state for name, outcome in assess(trial, flashes, NOW).items()}
    assert states == dict.fromkeys(CHECKS, "passed") | {"calibration": "warning"}
    assert prompts == [REST_PROMPT, MOVE_PROMPT]
    assert trial.spanned * SETUP.window_s < 30


@pytest.mark.parametrize("fault", FITTING)
def test_each_fault_fails_a_fitting_check_with_advice(fault):
    outcomes = run(wearable(prompted_windows(fault)))
    assert FITTING[fault] in failures(outcomes)
    assert all(outcomes[name].advice for name in failures(outcomes))


def test_a_wearer_who_never_moves_is_a_no_go():
    outcomes = run(wearable(board_windows(prompted.rest_then_move(99, 29), SETUP)))
    assert failures(outcomes) == ["axes"]
    assert "too little movement" in outcomes["axes"].message
    assert outcomes["in-step"].state == outcomes["electrodes"].state == "not-checked"


def test_one_hinge_does_not_confirm_three_axes(monkeypatch):
    monkeypatch.setattr(prompted, "_SWINGS", prompted._SWINGS[:1])
    assert "too little turning" in run(wearable(prompted_windows()))["axes"].message


def test_a_wearer_who_never_rests_is_a_no_go():
    outcomes = run(wearable(board_windows(prompted.rest_then_move(0, 29), SETUP)))
    assert "gravity" in failures(outcomes)
    assert outcomes["gyro-bias"].state == "not-checked"


def test_a_board_without_emg_is_a_go_with_those_checks_not_made():
    setup = replace(SETUP, emg_channels=0)
    outcomes = run(wearable(board_windows(prompted.rest_then_move(10.24, 29), setup), setup))
    assert not failures(outcomes)
    assert {n for n, one in outcomes.items() if one.state == "not-checked"} == {
        "in-step",
        "electrodes",
        "hum",
    }


def test_gravity_and_bias_are_judged_after_calibration():
    signals = prompted.rest_then_move(10.24, 29)
    signals = replace(signals, accel=signals.accel * 1.06, gyro=signals.gyro + np.array([0.05, 0, 0]))
    windows = list(board_windows(signals, SETUP))
    assert failures(run(wearable(windows))) == ["gravity", "gyro-bias"]
    terms = [943_396] * 3 + [0, 0, 0, 50, 0, 0]
    signed = {"digest": "0" * 64, "date": "2026-05-30T00:00:00Z", "temperature_cdeg": None, "terms": terms}
    outcomes = run(wearable(windows, calibration=signed))
    assert {outcome.state for outcome in outcomes.values()} == {"passed"}


@pytest.mark.parametrize(
    ("date", "state"),
    [("2026-05-01T00:00:00Z", "passed"), ("2026-01-01", "warning"), ("2027-01-01", "warning")],
)
def test_calibration_age(sound, date, state):
    header = replace(sound[0].started.header, fields={"calibration": {"date": date}})
    assert checks.check_calibration(header, NOW).state == state


@pytest.mark.parametrize(
    ("change", "state"),
    [
        ({"firmware_sha256": "0"}, "failed"),
        ({"limits_sha256": "0"}, "failed"),
        ({"flash_id": "another"}, "failed"),
        ({"key_id": "00"}, "not-checked"),
    ],
)
def test_firmware_is_held_against_the_record_of_flashing(sound, change, state):
    trial, (flash,), _ = sound
    assert checks.check_firmware(trial.started.header, [replace(flash, **change)]).state == state


@pytest.mark.parametrize(
    ("rate_mhz", "state"), [(101_000, "passed"), (97_000, "warning"), (93_000, "failed")]
)
def test_rates(rate_mhz, state):
    windows = [replace(window, imu_rate_mhz=rate_mhz) for window in sound_windows()]
    assert checks.check_rates(windows, replace(SETUP, emg_channels=0)).state == state


@pytest.mark.parametrize("revoked", [False, True])
def test_an_unknown_or_revoked_key_fails_only_the_key(revoked):
    board = Wearable(sound_windows(), SETUP, bytes(32), fast=True)
    key = TrustedKey("arm", ED25519, board.identity, revoked=True) if revoked else None
    assert failures(assess(run_trial(board, lambda _: key, lambda _: None, lambda: 0.0), [], NOW)) == ["key"]


@pytest.mark.parametrize(
    ("change", "state"),
    [
        ({}, "failed"),
        ({"until": "2026-05-01T00:00:00Z"}, "passed"),
        ({"lifted_at": "2026-05-01T00:00:00Z"}, "passed"),
        ({"key_id": "00"}, "passed"),
    ],
)
def test_a_device_under_quarantine_is_a_no_go(sound, change, state):
    trial = sound[0]
    mark = Mark(1, trial.started.header.identity.hex(), None, None, "dropped", "2026-04-01T00:00:00Z")
    assert checks.check_key(trial.started, trial, [replace(mark, **change)], NOW).state == state


def test_a_dropped_window_is_a_loss():
    windows = [None if number == 5 else window for number, window in enumerate(sound_windows())]
    assert failures(run(wearable(windows))) == ["loss"]


def test_a_board_that_cannot_hear_is_not_live():
    board = wearable(sound_windows())
    board.write = lambda command: None
    outcomes = run(board, count(0, 0.5).__next__)
    assert failures(outcomes) == ["live"]
    assert outcomes["axes"].state == "not-checked"


def test_a_silent_or_unplugged_port_is_a_no_go():
    def unplugged():
        raise PortError("gone")

    for read, words in ((bytes, "silent"), (unplugged, "gone away")):
        board = wearable([])
        board.read = read
        outcomes = run(board, count().__next__)
        assert failures(outcomes) == ["live"]
        assert words in outcomes["live"].message


def test_the_command(cli, tmp_path):
    result = cli.json("preflight", "--demo")
    assert result["go"] is True
    assert tuple(check["name"] for check in result["checks"]) == CHECKS
    assert cli.run("preflight", "--demo", "--fault", "emg-hum", status=1).stdout.endswith("NO-GO: hum\n")
    assert not list(tmp_path.iterdir())
    assert "PORT or --demo" in cli.run("preflight", status=2).stderr
    assert "there is no port" in cli.run("preflight", tmp_path / "absent", status=2).stderr


def test_a_wiring_fault_swaps_the_same_axes_in_every_window():
    kept = set()
    for sound, broken in zip(sound_windows()[5:], prompted_windows("swapped-axes")[5:], strict=True):
        change = np.abs(np.asarray(sound.imu, float) - broken.imu)[:, 3:].mean(axis=0)
        kept.add(int(change.argmin()))
    assert len(kept) == 1
