"""Version 2 gives each EMG channel a status, on the host and on the board."""

from dataclasses import asdict, replace

import numpy as np
import pytest

import s2s_host
from s2s_host._core.signals import LOST, BoardSetup, Emg
from s2s_host._laws import emg_alone
from s2s_host._laws.agreement import Rejudge
from s2s_host._laws.v2 import emg
from s2s_host._laws.versions import CURRENT, laws_of
from s2s_host._laws.window import EmgBlock, from_board
from s2s_host._sim import runtime
from s2s_host._sim.board import digitise, setup_for
from s2s_host._sim.body import simulate
from support.armband import band
from support.judging import on_micropython
from support.windows import Run

ARM = simulate(2.56, 3, emg_channels=0)
CHECKS = {name: f"emg_{name}" for name in ("flat", "saturated", "hum", "copied", "noise")}


def muscle(rate_hz=1000, seed=0):
    """(samples, 8), with an RMS of 1."""
    channels = band(seed, rate_hz=rate_hz, repeats=1).emg.channels[: round(2.56 * rate_hz)]
    return channels / channels.std(0)


def spoilt(channels, fault, columns, rate_hz=1000):
    channels, t = channels.copy(), np.arange(len(channels))[:, None] / rate_hz
    own = channels[:, columns]
    channels[:, columns] = {
        "flat": 0.5,
        "saturated": np.minimum(own, 0.3),
        "hum": own + 3 * np.sin(2 * np.pi * 50 * t),
        "copied": own[:, :1] * np.resize([1, -0.7], len(columns)),
        "noise": np.random.default_rng(1).normal(size=own.shape),
    }[fault]
    return channels


def alone(channels, rate_hz=1000, kind="raw", laws=CURRENT):
    return emg_alone.judge(laws, Emg(np.arange(len(channels)) / rate_hz, channels, kind), "forearm")


def statuses(verdict):
    return [status for name, status in verdict.channels.items() if name.startswith("emg")]


def on_board(channels, rate_hz=1000, kind="raw"):
    """A board's set-up, and a window that holds these counts."""
    setup = BoardSetup(emg_channels=channels.shape[1], emg_rate_hz=rate_hz, emg_kind=kind)
    counts = np.rint(channels).clip(-32767, 32767).astype(np.int16)
    return setup, replace(digitise(ARM, BoardSetup()), emg=np.ascontiguousarray(counts))


@pytest.mark.parametrize("fault", CHECKS)
def test_a_fault_costs_only_its_channels(fault):
    verdict = alone(spoilt(muscle(), fault, [2, 6]))
    assert statuses(verdict) == [fault if number in (2, 6) else "sound" for number in range(8)]
    assert verdict.tier == "BRONZE"


@pytest.mark.parametrize("fault", CHECKS)
def test_with_no_channel_left_the_fault_rejects_the_window(fault):
    verdict = alone(spoilt(muscle(), fault, list(range(8))))
    assert statuses(verdict) == [fault] * 8
    assert verdict.failed_codes() == [CHECKS[fault]]


def test_version_1_still_rejects_for_the_worst_channel_and_passes_noise():
    assert alone(spoilt(muscle(), "flat", [2]), laws=laws_of(1)).failed_codes() == ["emg_flat"]
    verdict = alone(spoilt(muscle(), "noise", list(range(8))), laws=laws_of(1))
    assert (verdict.tier, verdict.channels) == ("BRONZE", {})


def test_certify_names_every_channel_of_a_wide_array():
    channels = spoilt(np.hstack([muscle(seed=0), muscle(seed=1)]), "noise", [11])
    imu = {"timestamps_ns": np.rint(ARM.t * 1e9).astype(int), "accel": ARM.accel, "gyro": ARM.gyro}
    raw = {"timestamps_ns": np.arange(len(channels)) * 10**6, "channels": channels.T}
    integrity = s2s_host.certify(imu, raw)["law_details"]["signal_integrity"]
    assert [integrity["channels"][f"emg{n}"] for n in range(16)] == ["sound"] * 11 + ["noise"] + ["sound"] * 4
    assert integrity["outcome"] == "passed"


@pytest.mark.parametrize("kind", ["raw", "envelope"])
@pytest.mark.parametrize(("rate_hz", "width"), [(200, 8), (1000, 1), (2000, 2)])
def test_white_noise_is_rejected_at_any_level(kind, rate_hz, width):
    rng, shape = np.random.default_rng(0), (round(2.56 * rate_hz), width)
    draws = [draw(size=shape) * 10 ** rng.uniform(-6, 6) for draw in (rng.normal, rng.uniform) * 30]
    assert sum(alone(one, rate_hz, kind).failed_codes() == ["emg_noise"] for one in draws) >= 57


@pytest.mark.parametrize(
    ("kind", "counts", "status"),
    [("raw", 2.2, "sound"), ("raw", 2.8, "noise"), ("envelope", 29, "sound"), ("envelope", 35, "noise")],
)
def test_the_last_bits_of_a_converter_are_a_resting_muscle(kind, counts, status):
    rest = np.random.default_rng(0).normal(300, counts, (512, 1)).round()
    assert statuses(alone(rest, 200, kind)) == statuses(alone(rest * 0.37, 200, kind)) == [status]


def test_a_quiet_channel_that_is_clipped_is_saturated_and_one_of_three_values_is_not(micropython, tmp_path):
    quiet = np.random.default_rng(0).normal(0, (1.6, 1.6, 0.45), (512, 3)).round().clip(None, (1, 99, 1))
    assert "emg_saturated" not in alone(quiet, 200, laws=laws_of(1)).failed_codes()
    ((signed, _),) = agreed(micropython, tmp_path, [on_board(quiet, 200)])
    assert statuses(alone(quiet, 200)) == statuses(signed) == ["saturated", "sound", "sound"]


def test_any_one_sign_of_muscle_is_enough():
    white = np.random.default_rng(0).normal(size=(513, 2))
    assert statuses(alone(white, 200)) == ["noise"] * 2
    bursts = white * np.where(np.arange(513) < 200, 3, 1)[:, None]
    for channels in (bursts, white[1:] - 0.4 * white[:-1], white + 0.5 * white[:, ::-1], white[:249]):
        assert statuses(alone(channels, 200)) == ["sound"] * 2


def test_only_the_sound_channels_go_on_to_the_lead_law():
    channels = spoilt(muscle(), "hum", [0, 5]).T
    _, sound = emg.measure(EmgBlock(channels, 1000, "raw", 0, None))
    assert np.array_equal(sound.values, channels[[1, 2, 3, 4, 6, 7]])


def test_version_2_reads_all_16_bits_and_version_1_reads_12():
    window = from_board(*on_board(muscle()[:, :1] * 3000))
    assert CURRENT.measure(window, [], None)[0].values["emg_clipped_permille"] < 1
    assert laws_of(1).measure(window, [], None)[0].values["emg_clipped_permille"] > 400


def test_a_board_may_have_eight_channels_and_no_more():
    setup = setup_for(replace(ARM, emg=Emg(np.arange(2560) / 1000, np.hstack([muscle()] * 2))))
    assert setup.emg_channels == 8
    for check in (CURRENT.check_setup, lambda one: runtime.load("s2s.window").Setup(**asdict(one)).check()):
        check(setup)
        with pytest.raises(ValueError, match="0 to 8 channels"):
            check(replace(setup, emg_channels=9))


def agreed(micropython, folder, boards):
    runs = [Run("emg", setup, [window]) for setup, window in boards]
    for run, (signed,) in zip(runs, on_micropython(micropython, runs, folder, heap="600k"), strict=True):
        agreement = Rejudge(CURRENT, run.setup).check(0, run.windows[0], signed)
        assert agreement.status == "verified", agreement.reason
        yield agreement.verdict, signed


@pytest.mark.parametrize("gain", [60, 4000])
@pytest.mark.parametrize("columns", [[2, 6], list(range(8))])
def test_the_board_gives_the_same_statuses(micropython, tmp_path, gain, columns):
    boards = [on_board(gain * spoilt(muscle(), fault, columns)) for fault in CHECKS]
    for _, window in boards:
        window.emg[:3] = window.emg[900:1500:10] = LOST
    boards = [(setup, replace(window, emg_lost=63)) for setup, window in boards]
    for fault, (verdict, _) in zip(CHECKS, agreed(micropython, tmp_path, boards), strict=True):
        assert statuses(verdict) == [fault if number in columns else "sound" for number in range(8)]
        assert (CHECKS[fault] in verdict.failed_codes()) == (len(columns) == 8)


@pytest.mark.parametrize("kind", ["raw", "envelope"])
def test_a_board_on_the_edge_of_each_limit_agrees(micropython, tmp_path, kind):
    rng, boards = np.random.default_rng(2), []
    least_counts, copy_error = (2.5, 0.1) if kind == "raw" else (32, 0.014)
    for _ in range(40):
        white, at = rng.normal(size=(513, 8)), np.arange(512)
        edges = white[1:].copy()
        edges[:, 0] *= 1 + 0.5 * np.sin(at / 40)
        edges[:, 1] += 0.19 * white[:-1, 1]
        edges[:, 2] += 0.37 * edges[:, 3]
        edges[:, 4] = edges[:, 5] + copy_error * edges[:, 4]
        edges[:, 6] += 1.1 * np.sin(at * np.pi / 2)
        gains = np.append(np.full(7, 10 ** rng.uniform(1, 3.8)), least_counts)
        boards.append(on_board(edges * gains, 200, kind))
    found = np.array([statuses(verdict) for verdict, _ in agreed(micropython, tmp_path, boards)])
    assert all(len(set(column)) > 1 for column in found.T[1:])


def test_a_forged_status_disagrees(micropython, tmp_path):
    setup, window = on_board(100 * spoilt(muscle(), "noise", [3]))
    ((_, signed),) = agreed(micropython, tmp_path, [(setup, window)])
    for name, code in (("emg_status_3", 1), ("emg_status_0", 8), ("emg_status_7", 0)):
        values = dict(zip(CURRENT.measurements, signed.measurements, strict=True)) | {name: code}
        forged = replace(signed, measurements=tuple(values.values()))
        assert Rejudge(CURRENT, setup).check(0, window, forged).status == "disagreeing"
