"""The audit under laws that carry a state from each window to the next."""

from dataclasses import replace

import numpy as np
import pytest

import s2s_host
from s2s_host._audit import pipeline
from s2s_host._audit.recording import audit
from s2s_host._audit.result import window_json
from s2s_host._audit.sources import sources_of
from s2s_host._audit.workers import ALL_CORES
from s2s_host._core import blocks
from s2s_host._io import Overrides
from support.auditing import arm, found, loaded, rows, save
from support.bodies import resting

WINDOW_S, ROWS = 2.56, 256


def negated(signals, first=0, stop=None):
    """With the gyro negated in these windows."""
    gyro = signals.gyro.copy()
    gyro[ROWS * first : stop and ROWS * stop] *= -1
    return replace(signals, gyro=gyro)


def described(whole):
    return [window_json(window) for window in whole.windows]


def verdicts(whole):
    return [window.verdict.to_dict() for window in whole.windows]


def codes(whole):
    return [window.verdict.cause and window.verdict.cause.code for window in whole.windows]


@pytest.mark.parametrize("rows_each", [100, 10**6])
def test_the_audit_gives_what_an_engine_gives_in_order(monkeypatch, rows_each):
    monkeypatch.setattr(blocks.chunks, "__defaults__", (0, rows_each))
    recording, engine = loaded(negated(arm(40.96), 3, 7)), s2s_host.PhysicsEngine()
    imu = recording.imu_raw
    parts = [{name: own[at : at + ROWS] for name, own in imu.items()} for at in range(0, 16 * ROWS, ROWS)]
    expected = [engine.certify(part) for part in parts]
    assert verdicts(audit(recording)) == expected
    assert expected != [s2s_host.certify(part) for part in parts]


def test_no_state_passes_from_one_recording_to_the_next_in_a_worker(tmp_path):
    paths = [save(tmp_path / f"{n}.csv", negated(arm()) if n % 2 else arm()) for n in range(4)]
    inputs = sources_of(paths, Overrides())
    results = pipeline.run(inputs, pipeline.Options(), described, workers=ALL_CORES)
    alone = [described(audit(s2s_host.load(path))) for path in paths[:2]]
    assert [one.kept for one in results.recordings] == 2 * alone


@pytest.mark.parametrize("step_s", [10.0, -100.0], ids=["gap", "restart"])
def test_a_gap_or_a_restart_clears_the_state(step_s):
    signals = negated(arm(), 0, 5)
    later = np.arange(len(signals.t)) >= 5 * ROWS
    broken = audit(loaded(replace(signals, t=signals.t + step_s * later)), "forearm")
    afresh = audit(loaded(rows(signals, later)), "forearm")
    assert codes(broken)[4:] == ["miswired_negated", *[None] * 5]
    assert [one.verdict.score for one in broken.windows[5:]] == [one.verdict.score for one in afresh.windows]


def test_a_finding_ends_with_its_fault_though_the_rejections_linger():
    signals, rest = negated(arm(102.4), 10, 16), resting(0)
    accel, gyro, still = signals.accel.copy(), signals.gyro, slice(16 * ROWS, 24 * ROWS)
    accel[still], gyro[still] = rest.accel[: 8 * ROWS], rest.gyro[: 8 * ROWS]
    whole = audit(loaded(replace(signals, accel=accel, gyro=gyro)), "forearm")
    assert codes(whole)[16:19] == 3 * ["miswired_negated"]
    finding = found(whole)["miswired-negated"]
    [(start_s, stop_s)] = finding.spans
    assert (start_s, stop_s) == pytest.approx((10 * WINDOW_S, 16 * WINDOW_S), abs=WINDOW_S + 0.01)
    assert found(whole).keys().isdisjoint({"negated", "gravity", "uncoupled", "miswired-swapped"})


def test_what_a_stuck_axis_leaves_behind_is_not_called_miswiring():
    signals = arm(76.8)
    gyro = signals.gyro.copy()
    gyro[10 * ROWS : 16 * ROWS, 1] = 2.0
    whole = audit(loaded(replace(signals, gyro=gyro)), "forearm")
    assert [(one.code, one.channels) for one in whole.findings] == [("stuck", ("gy",))]


def test_a_masked_emg_channel_does_not_cost_the_evidence_against_the_gyro():
    signals = negated(arm(emg_channels=2))
    channels = signals.emg.channels.copy()
    channels[(signals.emg.t > 13) & (signals.emg.t < 14), 0] = np.nan
    masked = audit(loaded(replace(signals, emg=replace(signals.emg, channels=channels))), "forearm")
    whole = audit(loaded(signals), "forearm")
    assert [one.verdict.cause for one in masked.windows] == [one.verdict.cause for one in whole.windows]
    assert codes(masked)[5] == "miswired_negated"
    assert [name for name in masked.windows[5].verdict.channels if name.startswith("emg")] == ["emg1"]
