"""The same samples twice."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import s2s_host
from s2s_host._audit import matching
from s2s_host._audit.fingerprints import fingerprints_of
from s2s_host._core.signals import Emg
from s2s_host._sim.body import simulate
from support import in_memory
from support.copies import COPIES
from support.in_memory import emg, imu, recording


def motion(seed, seconds=40):
    return simulate(seconds, seed, 100.0).imu()


def muscle(seed, seconds=10):
    noise = np.random.default_rng(seed).normal(size=(1000 * seconds + 3, 4))
    return noise[3:] + noise[2:-1] + noise[1:-2] + noise[:-3]


def audited(*recordings):
    result = s2s_host.audit(*recordings).to_dict()
    assert not result["unreadable"]
    return result["recordings"]


def repeats(one):
    return [finding for finding in one["findings"] if finding["code"] == "duplicate"]


def spans(finding):
    return [time_s for span in finding["spans"] for time_s in span.values()]


def matched(*signals):
    prints = [one for each in signals for one in fingerprints_of(each)]
    return list(matching.matches(prints, lambda *_: True)) if prints else []


@pytest.mark.parametrize("change", COPIES)
@pytest.mark.parametrize(("make", "rows", "rate_hz"), [(imu, motion(1), 100), (emg, muscle(1, 40), 1000)])
def test_a_cropped_and_changed_copy_is_placed(change, make, rows, rate_hz):
    if make is imu and change in ("every other row", "interpolated down"):  # these alias white noise
        rows = np.column_stack([np.convolve(one, np.ones(4) / 4, "valid") for one in rows.T])
    copy = make(*COPIES[change](rows[int(7.13 * rate_hz) : 30 * rate_hz], rate_hz))
    first, second = audited(recording("a", make(rows, rate_hz)), recording("b", copy))
    [on_first], [on_second] = repeats(first), repeats(second)
    assert (on_first["state"], on_first["spans"]) == ("ready", [])
    assert on_second["correction"] == {"duplicate_of": "a", "offset_s": pytest.approx(7.13, abs=0.01)}
    assert (on_second["state"], spans(on_second)) == ("review", pytest.approx([0, 22.87], abs=0.05))
    assert second["usable_minutes"] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("key", ["subject", "split"])
def test_a_copy_across_subjects_or_splits_sends_both_to_review(key):
    signals = imu(motion(1), 100)
    first, second = audited(recording("a", signals, **{key: "x"}), recording("b", signals, **{key: "y"}))
    for one in (first, second):
        assert one["state"] == "review" and f"crosses {key}s" in repeats(one)[0]["message"]
    assert first["usable_minutes"] == audited(recording("a", signals))[0]["usable_minutes"] > 0.6


def test_a_stretch_pasted_within_one_recording():
    rows = motion(2, 60)
    rows[4000:5000] = rows[537:1537]
    [finding] = repeats(audited(recording("a", imu(rows, 100)))[0])
    assert spans(finding) == pytest.approx([40, 50], abs=0.6)
    assert finding["correction"] == {"duplicate_of": "a", "offset_s": pytest.approx(-34.63, abs=0.01)}


def test_a_looped_buffer_counts_once():
    [one] = audited(recording("a", imu(np.tile(motion(3, 6)[:517], (12, 1)), 100)))
    assert [time_s for each in repeats(one) for time_s in spans(each)] == pytest.approx(
        [5.17, 62.04], abs=0.1
    )


def test_a_copy_is_followed_over_chunks_pauses_and_lost_samples():
    rows = motion(4, 300)
    rows[5000:5100] = np.nan
    signals = imu(rows, 100)
    paused = replace(signals, t=signals.t + 1e6 * (signals.t >= 280))
    found = matched(signals, paused)
    assert [(one.copy, one.source, one.first, one.stop) for one in found] == [(1, 0, 0, 8960), (2, 0, 0, 640)]


def test_sensors_of_one_body_may_share_their_emg():
    shared = Emg(np.arange(20_000) / 1000, muscle(1, 20))
    worn = [replace(imu(motion(seed, 20), 100), emg=shared) for seed in (1, 2)]
    for bodies, expected in (("xx", False), ("xy", True)):
        given = [recording(f"s{n}", worn[n], body=bodies[n], sensor=str(n)) for n in (0, 1)]
        assert bool(repeats(audited(*given)[1])) == expected


def test_what_only_resembles_itself_is_no_copy():
    rng, t = np.random.default_rng(0), np.arange(6000)[:, None] / 100
    gait = sum(np.sin(2 * np.pi * n * t + rng.uniform(0, 7, 3)) / n**2 for n in range(1, 12))
    still = np.zeros((6000, 3)) + np.array([0, 0, 9.8])
    flicker = still + 0.1 * (rng.random((6000, 3)) < 0.004)
    for rows, noise in (
        (gait, 0.02),
        (still, 0.02),
        (still, 0),
        (flicker, 0),
        (np.sin(8 * np.pi * t) + still, 0),
    ):
        assert not matched(*(imu(rows + rng.normal(0, noise, rows.shape), 100) for _ in range(3)))
    hum = 50 * np.sin(2 * np.pi * 50 * np.arange(10_000) / 1000)[:, None]
    assert not matched(*(emg(hum + muscle(seed), 1000) for seed in range(3)))


@pytest.mark.parametrize("noise", [0, 0.02])
def test_many_copies_take_a_few_comparisons_each(monkeypatch, noise):
    calls, confirmed = [], matching._confirmed
    monkeypatch.setattr(matching, "_confirmed", lambda *given: calls.append(1) or confirmed(*given))
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 3))
    found = matched(*(imu(rows + rng.normal(0, noise, rows.shape), 100) for _ in range(200)))
    assert {(one.copy, one.source) for one in found} == {(copy, 0) for copy in range(1, 200)}
    assert len(calls) < 3 * 200


def test_fingerprints_are_small():
    for signals, rows in ((imu(motion(1), 100), motion(1)), (emg(muscle(1), 1000), muscle(1))):
        [one] = fingerprints_of(signals)
        assert one.trace.nbytes + one.landmarks.nbytes + one.signatures.nbytes < 0.02 * rows.nbytes


@pytest.mark.skipif(
    "S2S_DATASETS" not in os.environ, reason="S2S_DATASETS names no folder of public datasets"
)
@pytest.mark.parametrize("read", [in_memory.hapt, in_memory.utd_mhad, in_memory.emg_hum])
def test_public_datasets_hold_no_copy(read):
    assert not matched(*(one.signals for one in read()))


def test_parts_copied_out_of_order_each_have_their_offset():
    rows = motion(5)
    shuffled = imu(np.vstack((rows[2500:], rows[:2500])), 100)
    [finding] = repeats(audited(recording("a", imu(rows, 100)), recording("b", shuffled))[1])
    assert [part["offset_s"] for part in finding["correction"]["parts"]] == pytest.approx([25, -15], abs=0.01)


@pytest.mark.skipif("S2S_CORPUS" not in os.environ, reason="S2S_CORPUS names no folder of real recordings")
def test_the_corpus_with_its_walkers_and_machines_holds_no_copy():
    paths = sorted(Path(os.environ["S2S_CORPUS"]).glob("*/*.imu.csv"))
    assert paths and not matched(*(replace(s2s_host.load(path).signals, emg=None) for path in paths))
