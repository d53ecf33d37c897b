"""The compiled twin must measure what the readable reference does."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import make_twin_constants
from benchmarks.accuracy import cases
from s2s_host._core.signals import Signals
from s2s_host._laws.v2 import measure, twin
from s2s_host._laws.window import from_board, from_signals
from s2s_host._sim.body import simulate
from s2s_host._sim.faults import FAULTS, inject
from s2s_host._sim.lasting_faults import LASTING
from support import windows

needs_twin = pytest.mark.skipif(not measure.TWIN, reason="needs the twin, which `make twin` compiles with cc")


def assert_alike(run):
    """Each side follows the run with its own memory. Returns how often each measurement was taken."""
    taken, ours, theirs = Counter(), [], []
    for window in run:
        compiled, trace = measure.measure(window, ours)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(measure, "TWIN", None)
            reference, their_trace = measure.measure(window, theirs)
        ours, theirs = [trace], [their_trace]
        assert compiled.values == pytest.approx(
            reference.values, rel=1e-6, abs=0.02
        )  # a root near zero magnifies rounding
        assert compiled.choices.keys() == reference.choices.keys()
        for name, choice in reference.choices.items():
            np.testing.assert_allclose(compiled.choices[name].scores, choice.scores, atol=1e-6)
        taken.update(reference.values.keys() if measure.TWIN.takes(window) else ())
    return taken


def test_the_constants_are_the_references():
    assert make_twin_constants.TARGET.read_text("utf-8") == make_twin_constants.source(), "run `make limits`"


def test_a_library_that_cannot_be_loaded_leaves_the_reference(tmp_path, monkeypatch):
    (tmp_path / "twin.lib").write_bytes(b"for another computer")
    monkeypatch.setattr(twin, "__file__", str(tmp_path / "twin.py"))
    assert twin.installed() is None


@needs_twin
def test_boards_of_every_kind_with_every_fault():
    taken = Counter()
    for run in windows.simulated_runs(seed=1, count=20):
        taken += assert_alike(from_board(run.setup, window) for window in run.windows)
    assert min(taken[name] for name in ("negated_percent", "emg_match_permille", "rest_permille")) > 0


@needs_twin
def test_windows_that_no_body_gives():
    for seed in range(150):
        run = windows.extreme_run(seed, fastest=seed % 8 == 0)
        assert_alike(from_board(run.setup, window) for window in run.windows)


@needs_twin
@pytest.mark.parametrize("rate_hz", [25, 30, 60, 100, 148, 400, 2000])
def test_any_rate_length_coarseness_and_clock(rate_hz):
    rng, whole = np.random.default_rng(rate_hz), simulate(30, rate_hz, rate_hz, emg_channels=2)
    names = [name for name in FAULTS if name != "clock-back"]
    for _ in range(30):
        start_s, seconds = rng.uniform(0, 20), rng.choice([0.7, 1.9, 2.56, 3.8])
        signals, donor = (whole.between(at_s, at_s + seconds) for at_s in (start_s, start_s + 5))
        match rng.integers(6):
            case 0:
                signals = inject(rng.choice(names), signals, rng, donor)
            case 1:
                signals = rng.choice(list(LASTING.values())).lay(signals, rng).signals
            case 2:
                signals = replace(
                    signals, accel=signals.accel.round(1), gyro=signals.gyro.round(rng.integers(1, 3))
                )
            case 3:
                signals = replace(signals, t=signals.t + rng.uniform(0, 0.3 / rate_hz, len(signals.t)))
            case 4:
                signals = Signals(signals.t, signals.accel, None, signals.emg)
        assert_alike([from_signals(signals)])


@needs_twin
def test_real_recordings(corpus):
    taken = Counter()
    for stream in corpus:
        taken += assert_alike(from_signals(case.signals) for case in cases.real_cases(stream)[:6])
    assert taken["negated_percent"] > 300
