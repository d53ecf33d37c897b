"""Mending EMG: hum, a dead channel, and an armband that was turned."""

from dataclasses import replace

import numpy as np
import pytest

import s2s_host
from s2s_host._core.signals import Emg, Signals
from support.auditing import arm, loaded
from support.labelled import recording
from support.mending import checked


def with_emg(change):
    clean = arm(emg_channels=3)
    return loaded(
        replace(clean, emg=replace(clean.emg, channels=change(clean.emg.channels.copy(), clean.emg.t)))
    )


def band(seed, turn=0, dead=None, subject="1"):
    """Five gestures on a ring of eight electrodes, where neighbours hear the same muscles."""
    efforts = np.exp(np.random.default_rng(0).normal(2, 1, (5, 8)))
    muscles = np.random.default_rng(seed).normal(size=(6000, 8)) * np.tile(
        np.repeat(efforts, 300, axis=0), (4, 1)
    )
    channels = np.roll(muscles + 0.3 * (np.roll(muscles, 1, 1) + np.roll(muscles, -1, 1)), turn, axis=1)
    if dead is not None:
        channels[:, dead] = 0
    made = recording(Signals.emg_alone(Emg(np.arange(6000) / 200, channels)), (), subject=subject)
    return replace(made, emg_rate_hz=200.0)


def fixed(folder, *recordings, **options):
    result = s2s_host.fix(*recordings, out=folder, **options).to_dict()
    (one,) = result["recordings"]
    return one, s2s_host.load(*one["files"]).signals.emg.channels, result["warnings"]


def test_hum_is_removed(tmp_path):
    clean = arm(emg_channels=3).emg.channels
    humming = with_emg(lambda x, t: x + np.outer(np.sin(2 * np.pi * 50 * t), (0, 4 * clean.std(), 0)))
    one, channels, _ = fixed(tmp_path, humming)
    assert (one["applied"], one["state"]) == (["emg-hum"], "ready")
    assert (channels - clean)[:, 1].std() < 0.3 * clean.std()
    assert (channels[:, ::2] == clean[:, ::2]).all()


def test_a_dead_channel_is_masked_and_costs_nothing_else(tmp_path):
    one, channels, _ = fixed(tmp_path, with_emg(lambda x, t: x * (1, 0, 1)))
    assert one["masked"] == ["emg-flat"] and one["after"]["usable_minutes"] == one["after"]["minutes"]
    assert np.isnan(channels[:, 1]).all() and np.isfinite(channels[:, ::2]).all()
    assert checked(*one["files"])[1]["emg-flat"]["channels"] == ["emg1"]


def test_an_armband_is_turned_back_with_its_masked_channel(tmp_path):
    one, channels, _ = fixed(tmp_path, band(1, turn=2, dead=3), like=band(2))
    assert one["applied"] == ["emg-rotated"] and "emg-rotated" not in one["not_mended"]
    assert np.delete(channels, 1, 1) == pytest.approx(np.delete(band(1).signals.emg.channels, 1, 1))
    assert np.isnan(channels[:, 1]).all() and checked(*one["files"])[1]["emg-flat"]["channels"] == ["emg1"]


def test_a_reference_must_be_the_same_wearers_emg(tmp_path):
    one, _, warnings = fixed(tmp_path, band(1, turn=2), like=band(2, subject="2"))
    assert one["applied"] == [] and "same subject" in warnings[0]
    with pytest.raises(ValueError, match="has no EMG"):
        s2s_host.fix(band(1), out=tmp_path, like=replace(loaded(arm()), name="imu"))
