from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import s2s_host
from s2s_host._audit.recording import audit
from s2s_host._core import raw
from s2s_host._core.signals import Emg, Signals
from support.auditing import arm, found, loaded, rows, with_nan


def tiers(result):
    return [window.verdict.tier for window in result.windows]


def rejected(result):
    return [number for number, tier in enumerate(tiers(result)) if tier == "REJECTED"]


def test_a_sound_recording_is_judged_as_the_engine_judges_it():
    signals = arm(emg_channels=1)
    result, engine = audit(loaded(signals)), s2s_host.PhysicsEngine()
    assert (result.state, result.findings, result.redo) == ("ready", [], [])
    assert result.usable_s == pytest.approx(25.6)
    assert [window.start_s for window in result.windows] == pytest.approx(np.arange(10) * 2.56)
    for window in result.windows:
        expected = engine.certify(*raw.write(signals.between(window.start_s, window.stop_s)))
        assert (window.verdict.tier, window.verdict.laws_that("passed")) == (
            expected["tier"],
            expected["laws_passed"],
        )


@pytest.mark.parametrize(
    ("bad", "state"), [(1, "ready"), (2, "ready"), (3, "review"), (5, "review"), (6, "quarantined")]
)
def test_the_usable_share_sets_the_state(bad, state):
    result = audit(loaded(with_nan(arm(), *(1 + 2.56 * np.arange(bad)))))
    assert (result.state, rejected(result)) == (state, list(range(bad)))
    assert result.redo == [(0, pytest.approx(2.56 * bad))]
    assert result.usable_s == (0 if state == "quarantined" else pytest.approx(2.56 * (10 - bad)))
    assert list(found(result)) == (["bad-values"] if bad > 1 else [])


@pytest.mark.parametrize(("samples", "windows"), [(513, 2), (600, 2), (700, 3)])
def test_a_tail_is_judged_and_never_rejected_for_being_short(samples, windows):
    result = audit(loaded(rows(arm(), slice(samples))))
    assert (result.state, len(result.windows)) == ("ready", windows)
    assert result.usable_s == pytest.approx(samples / 100)


@pytest.mark.parametrize(("samples", "state"), [(2, "quarantined"), (150, "review")])
def test_less_than_a_window(samples, state):
    result = audit(loaded(rows(arm(), slice(samples))))
    assert (result.state, list(found(result)), len(result.windows)) == (state, ["too-short"], 1)


@pytest.mark.parametrize(("back_s", "said"), [(0.05, "40 ms"), (3, "3.0 s"), (12, "12.0 s")])
def test_a_step_back_costs_only_its_window(back_s, said):
    signals = arm()
    result = audit(loaded(replace(signals, t=signals.t - back_s * (np.arange(2560) >= 1200))))
    assert (result.state, rejected(result), len(result.windows)) == ("review", [4], 10)
    assert f"by {said} at 12.0 s" in found(result)["clock-steps-back"].message
    assert (np.diff(result.recording.signals.t) >= 0).all()


@pytest.mark.parametrize("stamp", [np.nan, 0, 1e9])
def test_one_wild_stamp_is_no_gap(stamp):
    t = arm().t.copy()
    t[1200] = stamp
    result = audit(loaded(replace(arm(), t=t)))
    assert (rejected(result), len(result.windows)) == ([4], 10)
    assert "gaps" not in found(result)


def test_a_gap_of_a_year_makes_no_windows():
    year_s = 365 * 86400
    result = audit(loaded(replace(arm(), t=arm().t + year_s * (np.arange(2560) >= 1280))))
    assert (result.state, rejected(result), len(result.windows)) == ("review", [], 10)
    assert result.redo == [(pytest.approx(12.8), pytest.approx(12.8 + year_s))]
    assert result.usable_s == pytest.approx(25.6, abs=1e-3)
    assert "at 12.8 s" in found(result)["gaps"].message


def test_mild_jitter_and_a_few_dropouts_are_only_noted():
    rng = np.random.default_rng(0)
    signals = replace(arm(), t=arm().t + rng.uniform(-0.002, 0.002, 2560))
    result = audit(loaded(rows(signals, (rng.random(2560) > 0.02) & (np.abs(arm().t - 9) > 0.15))))
    assert result.state == "ready"
    assert set(found(result)) == {"jitter", "dropped-samples", "gaps"}


def test_heavy_loss_is_named_once():
    result = audit(loaded(rows(arm(), np.random.default_rng(0).random(2560) > 0.25)))
    assert result.state == "quarantined"
    assert "about 2" in found(result)["dropped-samples"].message
    assert "missing" not in found(result)


def test_repeated_rows():
    result = audit(loaded(rows(arm(), np.sort(np.r_[:2560, 500:2500:20]))))
    assert result.state == "review"
    assert "100 samples (3.8 %), first at 5.0 s" in found(result)["duplicate-timestamps"].message


def test_a_changing_rate():
    result = audit(loaded(rows(arm(40.0), np.r_[:2000, 2000:4000:2])))
    assert result.state == "review"
    assert "from 100 Hz to 50 Hz near 20.0 s" in found(result)["rate-changes"].message


def test_too_low_a_rate():
    result = audit(loaded(rows(arm(), slice(None, None, 10))))
    assert (result.state, list(found(result)), result.usable_s) == ("quarantined", ["rate-too-low"], 0)


def test_a_repeated_failure_carries_the_laws_advice():
    signals = arm(emg_channels=1)
    result = audit(loaded(replace(signals, emg=Emg(signals.emg.t, 0 * signals.emg.channels))))
    assert (result.state, list(found(result))) == ("quarantined", ["emg-flat"])
    assert "electrodes" in found(result)["emg-flat"].advice


def test_a_wiring_fault_spoils_everything_and_stands_for_the_checks_it_trips():
    result = audit(loaded(replace(arm(), gyro=-arm().gyro)))
    assert (result.state, list(found(result))) == ("quarantined", ["gyro-axes-negated"])
    assert (result.usable_s, result.redo) == (0, [(0, pytest.approx(25.6))])


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(1, 300), st.sampled_from([0.01, 0.01, 0, -0.01, -5, 1e-7, 0.5, 1e5, np.nan])),
        min_size=2,
        max_size=5,
    )
)
def test_any_clock_puts_every_sample_in_one_window(stretches):
    steps = np.concatenate([np.full(count, step) for count, step in stretches])
    t = np.nancumsum(steps) + 0 * steps
    signals = Signals(t, arm().accel[: len(t)], arm().gyro[: len(t)])
    result = audit(replace(loaded(arm()), signals=signals))
    steady = result.recording.signals
    assert sum(len(steady.between(w.start_s, w.stop_s).t) for w in result.windows) == len(t)
    assert result.state == "ready" or result.findings
