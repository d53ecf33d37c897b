"""Which samples end up in which window."""

from dataclasses import replace

import numpy as np
import pytest

import s2s_host
from s2s_host._audit import pipeline
from s2s_host._core.recording import Finding, Span
from s2s_host._core.signals import Emg, Signals
from s2s_host._training.track import track_of
from support.auditing import rows
from support.labelled import left_out, motion, muscle, people, recording, without_gyro

ANY = {"min_tier": None, "include_quarantined": True}


def test_windows_run_from_each_span_s_start_and_hold_the_recorded_samples():
    data = s2s_host.dataset(*people(2), window_s=2, stride_s=1.5)
    assert data.start_s == pytest.approx([1, 2.5, 4, 7, 8.5, 10] * 2)
    assert list(data.y) == (["reach"] * 3 + ["wave"] * 3) * 2
    assert list(data.groups) == ["S1"] * 6 + ["S2"] * 6
    assert list(data.channels) == ["ax", "ay", "az", "gx", "gy", "gz"]
    assert data.X.shape == (12, 100, 6) and data.mask.all() and data.rate_hz == 50
    for window, subject, start_s in zip(data.X, data.groups, data.start_s, strict=True):
        first = round(start_s * 50)
        np.testing.assert_array_equal(window, motion(int(subject[1])).imu()[first : first + 100].astype("f4"))
    assert left_out(data.card, "unlabelled", "seconds") == pytest.approx(2 * 1.8)
    assert left_out(data.card, "remainder", "seconds") == pytest.approx(2 * 1.0)


@pytest.mark.parametrize("seed", range(12))
def test_no_window_crosses_a_span_and_every_second_is_accounted_for(seed):
    rng = np.random.default_rng(seed)
    edges = np.sort(rng.uniform(0, 6, 5))
    spans = [(edges[n], edges[n + 1], str(n)) for n in range(4)]
    window_s, stride_s = rng.uniform(0.05, np.diff(edges).max() * 0.9), rng.uniform(0.01, 0.5)
    rate = [None, 333][seed % 2]
    source = recording(muscle(seed, 6), spans, subject="a")
    data = s2s_host.dataset(source, window_s=window_s, stride_s=stride_s, resample_hz=rate, **ANY)
    number, length_s = data.y.astype(int), data.card["window_s"]
    assert (data.start_s >= edges[number] - 2e-5).all()
    assert (data.start_s + length_s <= edges[number + 1] + 1.1e-3).all()
    held_s = length_s + np.minimum(np.diff(data.start_s), length_s).sum()
    assert held_s + sum(row["seconds"] for row in data.card["left_out"]) == pytest.approx(6, abs=1e-3)


def test_unusable_time_and_gaps_are_left_out_and_a_lost_sample_is_masked():
    signals = motion(1, seconds=25.6)
    accel = signals.accel.copy()
    accel[300:310] = 500
    kept = np.r_[0:100, 101:900, 950:1280]
    source = recording(rows(replace(signals, accel=accel), kept), [(0, 25.6, "a")], subject="a")
    data = s2s_host.dataset(source, window_s=1, stride_s=1, include_quarantined=True)
    assert np.abs(data.X).max() < 100 and left_out(data.card, "below-min-tier") >= 3
    assert not ((data.start_s > 17.01) & (data.start_s < 19)).any() and data.start_s.max() > 23
    assert np.argwhere(~data.mask[..., 0]).tolist() == [[2, 0]]
    np.testing.assert_array_equal(data.X[2, 1], signals.imu()[101].astype("f4"))
    # The filter must not carry the rejected samples into their neighbours.
    slower = s2s_host.dataset(source, window_s=1, stride_s=0.1, resample_hz=10, include_quarantined=True)
    accel[300:310] = 900
    other = recording(rows(replace(signals, accel=accel), kept), [(0, 25.6, "a")], subject="a")
    np.testing.assert_array_equal(
        slower.X,
        s2s_host.dataset(other, window_s=1, stride_s=0.1, resample_hz=10, include_quarantined=True).X,
    )
    assert left_out(s2s_host.dataset(source, window_s=1, stride_s=1, **ANY).card, "gap") == 1


def test_samples_that_came_in_bursts_are_left_as_they_are():
    signals = motion(1)
    bursts = replace(signals, t=np.repeat(signals.t[3::4], 4) - signals.t[3])
    data = s2s_host.dataset(recording(bursts, (), subject="a"), window_s=2, stride_s=2, **ANY)
    np.testing.assert_array_equal(data.X[0], signals.imu()[: data.X.shape[1]].astype("f4"))
    assert data.mask.all() and len(data.X) == 6


@pytest.mark.parametrize("rate_hz", [50, 73.3, 1600])
def test_resampling_keeps_what_the_new_rate_can_hold_and_does_not_alias_the_rest(rate_hz):
    t = np.arange(8000) / 1000
    tones = np.sin(2 * np.pi * t[:, None] * [15, min(0.52 * rate_hz, 100)])
    track = track_of(t, tones, [range(len(t))])
    cut = track.cut(np.array([2001.0]), 100, 1000 / rate_hz, track.judged_in >= 0).values[0]
    wanted = np.sin(2 * np.pi * (2 + np.arange(100)[:, None] / rate_hz) * [15, 100]) * [1, rate_hz > 1000]
    np.testing.assert_allclose(cut, wanted, atol=1e-3)


def test_a_recording_at_another_rate_is_resampled_and_the_card_says_so():
    data = s2s_host.dataset(*people(2), recording(motion(3, 100.0), subject="fast"), window_s=2)
    assert data.X.shape[1] == 100 and "fast" in data.groups
    assert [one["resampled"] for one in data.card["recordings"]] == [[], [], ["imu"]]


def test_raw_emg_keeps_its_own_rate_alone_and_beside_an_imu():
    alone = s2s_host.dataset(recording(muscle(1), [(0, 2, "fist")], subject="a"))
    assert alone.X.shape == (19, 200, 4) and list(alone.channels) == ["emg0", "emg1", "emg2", "emg3"]
    np.testing.assert_array_equal(alone.X[-1], muscle(1).emg.channels[-200:].astype("f4"))
    assert "X_emg" not in alone
    both = s2s_host.dataset(*people(1, emg_channels=2), window_s=2)
    emg = motion(1, emg_channels=2).emg
    assert both.X_emg.shape[1:] == (2000, 2) and list(both.channels_emg) == ["emg0", "emg1"]
    first = np.abs(emg.t - both.start_s[1]).argmin()
    np.testing.assert_array_equal(both.X_emg[1], emg.channels[first : first + 2000].astype("f4"))


@pytest.mark.parametrize(("rate_hz", "late_s"), [(50, 0), (50, 1.507), (120, 0.3)])
def test_the_sensors_of_one_body_share_a_timeline(rate_hz, late_s):
    def sensor(name, rate_hz, late_s, tone_hz):
        t = np.arange(13 * rate_hz) / rate_hz
        wave = np.sin(2 * np.pi * tone_hz * (t + late_s))[:, None] * np.ones(3)
        signals = Signals(t, wave + np.array([0, 0, 9.8]), None)
        spans = [(0, 12, "a")] if name == "hip" else []
        return recording(signals, spans, origin_ns=round(late_s * 1e9), subject="a", body="b", sensor=name)

    pair = sensor("knee", rate_hz, late_s, 3), sensor("hip", 50, 0, 2)
    data = s2s_host.dataset(*pair, window_s=1, stride_s=1, resample_hz=50, **ANY)
    assert list(data.channels) == ["hip_ax", "hip_ay", "hip_az", "knee_ax", "knee_ay", "knee_az"]
    assert data.start_s == pytest.approx(np.arange(np.ceil(late_s), 12))
    times = data.start_s[:, None] + np.arange(50) / 50
    np.testing.assert_allclose(data.X[..., [0, 3]], np.sin(2 * np.pi * times[..., None] * [2, 3]), atol=2e-3)


def test_recordings_with_other_channels_are_left_out_aloud():
    odd = recording(without_gyro(motion(9)), subject="odd")
    with pytest.warns(UserWarning, match="odd has ax, ay, az"):
        data = s2s_host.dataset(odd, *people(2))
    assert set(data.groups) == {"S1", "S2"} and not data.card["ok"]
    assert left_out(data.card, "other-channels", "seconds") == pytest.approx(11)
    envelope = Signals.emg_alone(Emg(muscle(2).emg.t, np.abs(muscle(2).emg.channels), "envelope"))
    with pytest.warns(UserWarning, match="envelope"):
        s2s_host.dataset(recording(muscle(1, 3), ()), recording(envelope, ()), **ANY)


def test_time_with_two_labels_is_left_out():
    source = recording(motion(1), [(0, 6, "a"), (4, 10, "b"), (5, 5, "event")], subject="a")
    data = s2s_host.dataset(source, window_s=2, stride_s=2)
    assert list(zip(data.y, data.start_s.round(), strict=True)) == [("a", 0), ("a", 2), ("b", 6), ("b", 8)]
    assert left_out(data.card, "conflicting-labels") == 2


def test_duplicates_are_left_out_and_suspect_labels_flagged(monkeypatch):
    compare = pipeline.compare
    found = [
        Finding("duplicate", "", "", "quarantined", spans=(Span(0, 3),)),
        Finding("duplicate", "it is also the first copy of another", "", "ready"),
        Finding("label-suspect", "", "", "review", spans=(Span(7, 12),)),
    ]
    monkeypatch.setattr(pipeline, "compare", lambda *a: [one.with_findings(found) for one in compare(*a)])
    data = s2s_host.dataset(*people(1), window_s=2, stride_s=2)
    assert data.start_s == pytest.approx([3, 5, 7, 9]) and list(data.suspect) == [False, False, True, True]
    assert data.card["suspect"] == [{"label": "wave", "subject": "S1", "windows": 2}]
    data = s2s_host.dataset(*people(1), window_s=2, stride_s=2, drop_suspect=True)
    assert set(data.y) == {"reach"} and left_out(data.card, "label-suspect") == 2
    assert left_out(data.card, "duplicate") == 1


def test_missing_labels_and_subjects_have_a_stated_fallback():
    data = s2s_host.dataset(recording(motion(1), ()), recording(motion(2), ()))
    assert set(data.y) == {""} and set(data.groups) == {"take (1)", "take (2)"}
    said = " ".join(data.card["warnings"])
    assert "Nothing is labelled" in said and "No subject is known for 2 recordings" in said
    data = s2s_host.dataset(*people(1), recording(motion(2), (), subject="bare"))
    assert set(data.groups) == {"S1"}
    assert {
        "reason": "unlabelled",
        "label": "",
        "subject": "bare",
        "windows": 0,
        "seconds": 12.8,
    } in data.card["left_out"]


def test_the_default_window_fits_short_trials():
    data = s2s_host.dataset(recording(motion(1), [(0, 2, "a"), (3, 5, "b")], subject="a"))
    assert data.X.shape[1] == 64 and "not the usual 2.56 s" in data.card["warnings"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window_s": 10}, "longer than every trial: the longest lasts 6 s"),
        ({"window_s": float("nan")}, "--window"),
        ({"stride_s": 1e-9}, "--stride"),
        ({"stride_s": 0.005}, "shorter than one sample"),
        ({"window_s": 1, "stride_s": 0.001, "resample_hz": 100_000}, "limits are"),
        ({"emg_resample_hz": 500}, "no EMG"),
        ({"test_subjects": ["nobody"]}, "'nobody' has no windows"),
        ({"test_share": 0.5}, "no subject to train on"),
        ({"test_share": 0.5, "test_subjects": "S1"}, "not both"),
        ({"windw": 1}, "no keyword 'windw'"),
    ],
)
def test_an_unusable_call_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        s2s_host.dataset(*people(1), **options)


def splits(data):
    return set(zip(data.groups.tolist(), data.split.tolist(), strict=True))


def test_a_subject_is_in_one_split():
    def trials(*pairs):
        return [
            recording(muscle(seed), [(0, 2, "a")], subject=subject, split=split)
            for seed, (subject, split) in enumerate(pairs)
        ]

    stated = trials(("01", "train"), ("01", "train"), ("02", "test"), ("03", "train"))
    assert splits(s2s_host.dataset(*stated)) == {("01", "train"), ("02", "test"), ("03", "train")}
    assert splits(s2s_host.dataset(*stated, test_subjects=[1])) == {
        ("01", "test"),
        ("02", "train"),
        ("03", "train"),
    }
    shares = [splits(s2s_host.dataset(*stated, test_share=0.3, seed=seed)) for seed in (0, 0, 1, 2, 3)]
    assert shares[0] == shares[1] and any(one != shares[0] for one in shares)
    assert all(sorted(split for _, split in one) == ["test", "train", "train"] for one in shares)
    leaking = s2s_host.dataset(*trials(("a", "train"), ("a", "test"), ("b", "test")))
    assert set(leaking.split) == {""} and "in more than one: a" in leaking.card["warnings"][0]
    with pytest.raises(ValueError, match="none is known for take"):
        s2s_host.dataset(*stated, recording(muscle(9), [(0, 2, "a")]), test_share=0.3)


def test_a_copy_under_another_subject_is_left_out_and_the_first_is_kept():
    data = s2s_host.dataset(*people(2), recording(motion(1), subject="copy"))
    assert set(data.groups) == {"S1", "S2"} and left_out(data.card, "duplicate") == len(data.y) / 2
