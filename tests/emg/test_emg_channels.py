"""A bad EMG channel is named, and costs only itself."""

from dataclasses import replace

import numpy as np
import pytest

import s2s_host
from s2s_host._audit.corrections import corrected
from s2s_host._audit.emg.channels import examine
from s2s_host._audit.emg.hum import cleaned
from s2s_host._audit.recording import audit, is_usable
from s2s_host._audit.windows import cut, judge
from s2s_host._core.provenance import Status
from s2s_host._core.recording import Annotation
from s2s_host._core.signals import Emg, Signals
from s2s_host._laws.versions import CURRENT
from s2s_host._sim.body import simulate
from s2s_host._sim.lasting_faults import LASTING_EMG
from support.armband import band, recording, save
from support.corpus import shared

CHANNEL_FAULTS = [name for name in LASTING_EMG if name != "emg-rotated"]


def arm():
    return simulate(15.36, 1, emg_channels=3)


def with_emg(signals, columns, values, rows=slice(None)):
    channels = signals.emg.channels.copy()
    channels[rows, columns] = values
    return replace(signals, emg=replace(signals.emg, channels=channels))


def named(signals):
    return {(one.code, one.channels) for one in audit(recording(signals)).findings}


def noise(signals, *shape):
    return np.random.default_rng(0).normal(0, signals.emg.channels.std(), (len(signals.emg.t), *shape))


@pytest.mark.parametrize("sound", [arm, band])
@pytest.mark.parametrize("name", CHANNEL_FAULTS)
@pytest.mark.parametrize("seed", range(2))
def test_a_fault_is_named_and_costs_only_its_channel(sound, name, seed):
    laid = LASTING_EMG[name].lay(sound(), np.random.default_rng(seed))
    result = audit(recording(laid.signals))
    assert {(one.code, one.channels) for one in result.findings} == {
        (*LASTING_EMG[name].codes, laid.channels)
    }
    assert result.state == "review" and all(map(is_usable, result.windows))
    assert tuple(one.channel for one in result.emg_channels if one.faults) == laid.channels
    assert bool(result.findings[0].correction) == LASTING_EMG[name].invertible


def test_sound_emg_has_no_finding():
    rest = np.random.default_rng(0).normal(0, 1.2, (3000, 8)).round()  # a Myo moves by a count or two
    envelope = simulate(15.36, 1, emg_channels=2, emg_kind="envelope", emg_rate_hz=200)
    undeclared = Signals.emg_alone(replace(envelope.emg, kind="raw"))
    steady_effort = band(gestures=[2], repeats=6, rate_hz=200)
    for signals in (arm(), band(), steady_effort, envelope, undeclared):
        assert named(signals) == set()
    assert named(Signals.emg_alone(Emg(np.arange(3000) / 200, rest))) == set()


def test_a_quiet_muscle_that_shows_only_the_amplifier_is_not_noise():
    signals = band()
    quiet = with_emg(signals, 2, noise(signals) / 100)
    assert named(quiet) == set()


def test_filtered_noise_is_named_among_channels_that_share_their_muscles():
    signals = band()
    lifted = 3 * np.convolve(noise(signals), np.ones(3), "same")
    assert named(with_emg(signals, 5, lifted)) == {("emg-noise", ("emg5",))}


@pytest.mark.parametrize("sound", [arm, band])
def test_with_no_channel_left_the_windows_are_lost(sound):
    signals = sound()
    result = audit(recording(with_emg(signals, slice(None), noise(signals, signals.emg.channels.shape[1]))))
    assert result.state == "quarantined" and not any(map(is_usable, result.windows))
    assert [one.code for one in result.findings] == ["emg-noise"]


def test_a_fault_in_part_of_a_recording_is_given_its_span():
    signals = band()
    (finding,) = audit(recording(with_emg(signals, 1, 0.0, slice(2560, 6400)))).findings
    assert finding.spans == (pytest.approx((5.12, 12.8)),)


@pytest.mark.parametrize("sound", [arm, band])
@pytest.mark.parametrize("rows", [slice(None), slice(2000, 6000)])
def test_a_masked_channel_rejects_no_window(sound, rows):
    signals = with_emg(sound(), 1, np.nan, rows)
    result = audit(recording(signals))
    (finding,) = result.findings
    assert (finding.code, finding.channels) == ("emg-masked", ("emg1",))
    assert finding.spans == (pytest.approx(signals.emg.t[rows][[0, -1]], abs=0.011),)
    assert all(map(is_usable, result.windows))


def test_masking_every_channel_leaves_the_imu_and_nothing_else():
    assert all(map(is_usable, audit(recording(with_emg(arm(), slice(None), np.nan))).windows))
    assert audit(recording(with_emg(band(), slice(None), np.nan))).state == "quarantined"


def test_the_table_gives_noise_hum_and_their_ratio():
    t, rng = np.arange(20_000) / 1000, np.random.default_rng(0)
    muscle = np.where(t % 2 < 1, 2.0, 20.0)[:, None] * rng.normal(size=(len(t), 2))
    muscle[:, 1] += 10 * np.sin(2 * np.pi * 50 * t)  # a power of 50, beside the muscle's 202
    clean, humming = audit(recording(Signals.emg_alone(Emg(t, muscle)))).emg_channels
    assert (clean.noise, clean.snr_db) == (pytest.approx(2, rel=0.1), pytest.approx(20, abs=1.5))
    assert clean.hum_share < 0.02 and humming.hum_share == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_hum_is_removed_and_the_muscle_stays(seed):
    clean = arm()
    laid = LASTING_EMG["emg-hum"].lay(clean, np.random.default_rng(seed))
    mended = corrected(laid.signals, audit(recording(laid.signals)).findings[0].correction)
    errors = (mended.emg.channels - clean.emg.channels).std(0) / clean.emg.channels.std(0)
    assert np.count_nonzero(errors) == 1 and errors.max() < 0.15
    assert named(mended) == set()


def test_removing_hum_leaves_a_channel_that_has_none():
    emg = arm().emg
    np.testing.assert_array_equal(cleaned(emg.t, emg.channels[:, 0], 50), emg.channels[:, 0])


def test_hum_with_no_muscle_under_it_gets_no_correction():
    signals = band()
    lifted = with_emg(signals, 4, noise(signals) + 5 * np.sin(2 * np.pi * 60 * signals.emg.t))
    (finding,) = audit(recording(lifted)).findings
    assert (finding.code, finding.channels, finding.correction) == ("emg-hum", ("emg4",), {})


def test_a_dataset_masks_a_bad_channel_and_says_so():
    labelled = replace(recording(with_emg(band(), 3, 0.5)), annotations=(Annotation(0, 20, "fist"),))
    data = s2s_host.dataset(labelled)
    assert data.mask.all((0, 1)).tolist() == [number != 3 for number in range(8)]
    assert not data.mask[..., 3].any()
    assert data.card["recordings"][0]["sensors"][0]["masked_channels"] == {"emg3": ["emg-flat"]}


def test_a_channel_has_one_name_in_text_json_and_report(cli):
    wide = np.hstack((band(1).emg.channels, band(2).emg.channels))[:3000, :10]
    wide[:, 9] = 0
    path = save(Signals.emg_alone(Emg(np.arange(3000) / 500, wide)), cli.folder / "wide.emg.csv")
    text = cli.run("check", path).stdout
    assert "emg9 is flat" in text and "SNR" in text
    row = s2s_host.audit(path).to_dict()["recordings"][0]["emg_channels"][9]
    assert row == {"channel": "emg9", "noise": 0, "hum_share": None, "snr_db": None, "faults": ["emg-flat"]}
    cli.run("report", path, "--out", "report.html")
    page = (cli.folder / "report.html").read_text(encoding="utf-8")
    assert all(f"<span>emg{number}</span>" in page for number in range(9)) and "<b>✕ emg9</b>" in page
    assert all(f"<td>emg{number}<" in page for number in range(10))


@pytest.mark.parametrize("name", CHANNEL_FAULTS)
def test_a_mended_copy_keeps_the_other_channels_and_the_imu(name, tmp_path):
    laid = LASTING_EMG[name].lay(arm(), np.random.default_rng(0))
    (account,) = s2s_host.fix(recording(laid.signals), out=tmp_path).to_dict()["recordings"]
    fault = LASTING_EMG[name]
    assert account["applied" if fault.invertible else "masked"] == list(fault.codes)
    assert account["state"] == ("ready" if fault.invertible else "review")
    assert account["after"]["usable_minutes"] == account["after"]["minutes"]
    assert len(account["after"]["findings"]) == (not fault.invertible)


@pytest.mark.parametrize(
    ("case", "state", "code", "channels"),
    [
        ("all_noise", "quarantined", "emg-noise", range(8)),
        ("bridged_pair", "review", "copied", (2, 3)),
        ("one_lifted_noise", "review", "emg-noise", (3,)),
        ("one_railed", "review", "emg-flat", (3,)),
    ],
)
def test_the_real_cases(case, state, code, channels):
    result = audit(s2s_host.load(shared("S2S_CASES", f"diagnosis/emg_{case}.imu.csv")))
    problems = [(one.code, one.channels) for one in result.findings if one.state != "ready"]
    assert (result.state, problems) == (state, [(code, tuple(f"emg{number}" for number in channels))])
    assert all(map(is_usable, result.windows)) == (state == "review")


@pytest.mark.parametrize("name", ["myo_rps/s1_r_1", "myo_mobitrack/rec2", "hugadb/walk_01_00"])
def test_real_sound_emg_has_no_fault(name):
    channels = audit(s2s_host.load(shared("S2S_CORPUS", f"{name}.emg.csv"))).emg_channels
    assert channels and not any(one.faults for one in channels)


def test_a_signed_window_keeps_its_authenticity():
    signals = with_emg(arm(), 0, 0.0)
    statuses = [Status.VERIFIED, Status.ALTERED] * 3
    judged = judge(CURRENT, signals, signals, cut(signals.t), "forearm", None)
    signed = [replace(one, status=status) for one, status in zip(judged, statuses, strict=True)]
    windows = examine(CURRENT, signals, signals, signed, None).windows
    assert [one.status for one in windows] == statuses
    assert list(map(is_usable, windows)) == [True, False] * 3
