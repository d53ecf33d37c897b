"""Windows from other tools' files and from recordings in memory."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import s2s_host
from s2s_host._audit.recording import audit
from s2s_host._core.raw import write
from s2s_host._core.signals import Emg, Signals
from s2s_host._io import Overrides, read_one
from s2s_host._sim.faults import FAULTS, inject
from s2s_host._training.dataset import WindowDataset
from support import labelled
from support.arm_files import arm, save
from support.auditing import rows, with_nan

EVERYTHING = {"min_tier": None, "include_quarantined": True}


def whole(dataset, **options):
    return next(iter(DataLoader(dataset, batch_size=len(dataset), **options)))


@pytest.fixture
def in_memory(tmp_path):
    recording = s2s_host.load(save(arm(3, emg_channels=0), tmp_path / "template", "arm"))

    def make(signals):
        imu_raw, emg_raw = write(signals)
        return replace(recording, imu_raw=imu_raw, emg_raw=emg_raw)

    return make


def test_items_are_the_windows_and_verdicts_of_check(tmp_path):
    signals = arm(25.6, frozen=[(5.2, 7.5)])
    path = save(signals, tmp_path, "arm")
    spans = audit(read_one([path], Overrides())).windows
    batch = whole(WindowDataset(path, min_tier=None, resample_hz=100))
    assert batch["start_s"].tolist() == [span.start_s for span in spans]
    for ours, theirs in (("tier", "tier"), ("domain", "domain"), ("score", "physical_law_score")):
        assert list(batch[ours]) == [span.verdict.to_dict()[theirs] for span in spans]
    torch.testing.assert_close(batch["weight"], batch["score"] / 100)
    assert batch["imu"].dtype == torch.float32 and batch["imu_mask"].all() and "label" not in batch
    np.testing.assert_allclose(batch["imu"].view(-1, 6), np.hstack((signals.accel, signals.gyro)), atol=1e-5)


def test_each_tier_keeps_itself_and_those_above(tmp_path):
    path = save(arm(51.2, frozen=[(5.2, 7.5)]), tmp_path, "arm")
    tiers = [window.tier for window in WindowDataset(path, min_tier=None).windows]
    assert {"GOLD", "SILVER", "REJECTED"} <= set(tiers)
    for options, kept in (({}, {"GOLD", "SILVER", "BRONZE"}), ({"min_tier": "gold"}, {"GOLD"})):
        dataset = WindowDataset(path, **options)
        assert [window.tier for window in dataset.windows] == [tier for tier in tiers if tier in kept]
        assert dataset.left_out == {"below-min-tier": len(tiers) - len(dataset)}
        assert dataset.scores.tolist() == [item["score"] for item in dataset]


def test_a_miswired_recording_is_left_out_even_where_its_windows_pass(tmp_path):
    signals = arm(51.2)
    save(signals, tmp_path, "sound")
    save(replace(signals, gyro=signals.gyro / 2), tmp_path, "halved")
    dataset = WindowDataset(tmp_path, min_tier=None)
    assert {window.recording for window in dataset.windows} == {"sound.imu.csv"}
    assert dataset.left_out == {"quarantined": 20}
    assert "halved.imu.csv" in whole(WindowDataset(tmp_path, include_quarantined=True))["recording"]


def test_a_sensor_that_copies_its_neighbour_is_left_out(tmp_path):
    for segment in ("forearm", "upper_arm"):
        save(arm(25.6), tmp_path, f"take.{segment}")
    save(arm(25.6), tmp_path, "alone")
    dataset = WindowDataset(tmp_path, min_tier=None)
    assert dataset.left_out == {"quarantined": 20}
    assert {window.recording for window in dataset.windows} == {"alone.imu.csv"}


def test_labels_come_from_a_function_and_none_leaves_a_window_out(tmp_path):
    for name in ("curl", "wave"):
        save(arm(7.68), tmp_path / name, "s1")
    classes = {"curl": 0, "wave": 1}
    dataset = WindowDataset(tmp_path, label=lambda w: classes[w.path.parent.name] if w.start_s > 1 else None)
    batch = whole(pickle.loads(pickle.dumps(dataset)))
    assert batch["label"].tolist() == [0, 0, 1, 1] and dataset.left_out == {"unlabelled": 2}
    assert batch["recording"] == 2 * ["curl/s1.imu.csv"] + 2 * ["wave/s1.imu.csv"]


def test_unlike_recordings_share_a_batch_in_a_worker(tmp_path, in_memory):
    save(arm(6.5, imu_rate_hz=30, emg_channels=0), tmp_path / "data", "slow")
    save(arm(6, imu_rate_hz=416), tmp_path / "data", "fast")
    no_gyro = in_memory(replace(arm(5.12, emg_channels=2), gyro=None))
    dataset = WindowDataset([tmp_path / "data", no_gyro], emg_channels=3, **EVERYTHING)
    batch = whole(dataset, num_workers=1, multiprocessing_context="spawn")
    assert (batch["imu"].shape, batch["emg"].shape) == ((7, 128, 6), (7, 128, 3))
    assert batch["emg_mask"].any(1).sum(1).tolist() == [1, 1, 0, 0, 0, 2, 2]
    assert batch["imu_mask"].any(1).sum(1).tolist() == [6, 6, 6, 6, 6, 3, 3]
    assert not batch["imu"][5:, :, 3:].any() and not batch["emg"][~batch["emg_mask"].any(1).any(1)].any()
    tail = batch["imu_mask"][4, :, 0]  # 6.5 s ends 1.38 s into the third window
    assert tail[:68].all() and not tail[70:].any()


@pytest.mark.parametrize("rate_hz", [30, 50, 104.167, 1000])
def test_resampling_keeps_motion_on_time_and_averages_vibration_away(in_memory, rate_hz):
    def motion(t):
        return np.sin(2 * np.pi * t[:, None] + np.arange(3))

    t = np.arange(round(5.12 * rate_hz)) / rate_hz
    shaking = np.cos(2 * np.pi * 200 * t)[:, None] * (rate_hz > 400)  # sampling at 50 Hz would make it 1
    batch = whole(WindowDataset(in_memory(Signals(t, motion(t) + shaking, motion(t))), **EVERYTHING))
    expected = np.tile(motion(np.arange(256) / 50), 2).reshape(2, 128, 6)
    np.testing.assert_allclose(batch["imu"][:, 2:-2], expected[:, 2:-2], atol=0.015)


def test_a_gap_is_bridged_and_masked(in_memory):
    signals = arm(5.12, emg_channels=0)
    gapped = rows(with_nan(signals, 0.5), (signals.t < 1) | (signals.t > 1.305))
    item, clean = (WindowDataset(in_memory(one), **EVERYTHING)[0] for one in (gapped, signals))
    assert (item["tier"], item["domain"], item["weight"]) == ("REJECTED", "", 0)
    assert np.flatnonzero(~item["imu_mask"].all(1)).tolist() == list(range(51, 65))
    assert item["imu"][52:64].diff(n=2, dim=0).abs().max() < 1e-4
    np.testing.assert_allclose(item["imu"][67:], clean["imu"][67:], atol=1e-4)


@pytest.mark.parametrize("kind", ["raw", "envelope"])
def test_emg_becomes_an_envelope(in_memory, kind):
    t = np.arange(2560) / 1000
    size = np.where(t < 1.28, 1.0, 5.0)
    values = 2048 + size * (-1) ** np.arange(2560) if kind == "raw" else size
    signals = replace(arm(2.56), emg=Emg(t, values[:, None], kind))
    emg = WindowDataset(in_memory(signals), emg_channels=1, **EVERYTHING)[0]["emg"][:, 0]
    np.testing.assert_allclose(np.delete(emg.numpy(), 64), [1] * 64 + [5] * 63, atol=1e-3)


def test_nothing_that_is_not_finite_reaches_a_tensor(in_memory):
    signals, rng = arm(2.56), np.random.default_rng(0)
    broken = [inject(name, signals, rng, arm(2.56, seed=2)) for name in FAULTS]
    for bad in (np.nan, np.inf, 1e300):
        for share in (0.02, 1):

            def spoil(values, bad=bad, share=share):
                return np.where(rng.random(values.shape) < share, bad, values)

            emg = replace(signals.emg, channels=spoil(signals.emg.channels))
            broken.append(Signals(signals.t, spoil(signals.accel), spoil(signals.gyro), emg))
    broken += [rows(signals, slice(1)), replace(signals, t=np.zeros(256))]
    batch = whole(WindowDataset(map(in_memory, broken), emg_channels=1, **EVERYTHING))
    assert len(batch["imu"]) == len(broken)
    assert all(value.isfinite().all() for value in batch.values() if torch.is_tensor(value))
    assert not batch["imu_mask"][-3:].any()


def test_changing_an_item_leaves_the_dataset_alone(in_memory):
    dataset = WindowDataset(in_memory(arm(2.56)))
    dataset[0]["imu"].zero_()
    assert dataset[torch.tensor(0)]["imu"].any()


def test_overrides_and_labels_of_the_body_apply_as_in_load(tmp_path):
    signals, path = arm(5.12), tmp_path / "bare.csv"
    np.savetxt(path, np.hstack((signals.gyro, signals.accel / 9.80665)), delimiter=",")
    with pytest.raises(ValueError, match=r"bare\.csv"):
        WindowDataset(path)
    told = {"rate_hz": 100, "gyro_columns": [1, 2, 3], "accel_columns": [4, 5, 6], "segment": "palm"}
    told |= {"accel_unit": "g", "gyro_unit": "rad/s"}
    direct = WindowDataset(str(path), domain="sport", resample_hz=100, **told)
    assert direct.windows == WindowDataset(s2s_host.load(path, **told), domain="sport").windows
    assert (direct[0]["segment"], direct[0]["domain"]) == ("hand", "SPORT")
    np.testing.assert_allclose(direct[0]["imu"][:, :3], signals.accel[:256], atol=1e-5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sources": "absent.csv"}, "absent.csv"),
        ({"sources": "empty"}, "no recordings in empty"),
        ({"sources": []}, "none was given"),
        ({"sources": [np.zeros(3)]}, "not ndarray"),
        ({"sources": {"accel": []}}, "not dict"),
        ({"min_tier": "tin"}, "min_tier"),
        ({"resample_hz": 0}, "resample_hz"),
        ({"emg_channels": -1}, "emg_channels"),
        ({"label": {"arm": 1}}, "label must be a function"),
        ({"label": lambda window: None}, "1 unlabelled"),
        ({"segment": "tail"}, "unknown segment"),
        ({"colour": "red"}, "WindowDataset has no keyword 'colour'"),
    ],
)
def test_a_bad_call_names_its_cause(tmp_path, monkeypatch, change, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match=cause):
        WindowDataset(**{"sources": save(arm(2.56), tmp_path, "arm")} | change)


def test_a_window_knows_its_recording_s_label_and_subject():
    source = labelled.recording(labelled.motion(1), [(0, 5.12, "reach"), (6, 12.8, "wave")], subject="ann")
    dataset = WindowDataset(source, label=lambda window: window.label)
    assert [dataset[n]["label"] for n in range(len(dataset))] == ["reach", "reach", "wave", "wave"]
    assert dataset.left_out == {"unlabelled": 1}
    assert {(window.subject, window.metadata["subject"]) for window in set(dataset.windows)} == {
        ("ann", "ann")
    }
