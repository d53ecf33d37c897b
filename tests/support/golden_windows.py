"""Frozen windows of a board's counts, and what a version of the laws measures in them.

`tools/make_golden_measurements.py` wrote them once. They are stored, and not simulated anew, so that a change
to the simulator cannot move them.
"""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from s2s_host._core.signals import LOST, BoardSetup, BoardWindow, Emg, Signals
from s2s_host._laws import grading
from s2s_host._laws.sequence import Sequence
from s2s_host._laws.window import from_board
from support.windows import Run

GOLDEN = Path(__file__).parents[1] / "golden"
WINDOWS = GOLDEN / "windows-v1.npz"


def measurements_file(laws):
    return GOLDEN / f"measurements-laws{laws.version}.jsonl"


def load_runs():
    runs = []
    with np.load(WINDOWS) as stored:
        for name, (setup, windows) in json.loads(str(stored["index"])).items():
            setup["calibration"] = setup["calibration"] and tuple(setup["calibration"])
            windows = [
                BoardWindow(stored[f"{name}.{n}.imu"], stored[f"{name}.{n}.emg"], **fields)
                for n, fields in enumerate(windows)
            ]
            runs.append(Run(name, BoardSetup(**setup), windows))
    return runs


def jittered(places):
    """Sample numbers, each moved by up to a third of a period."""
    return places + (places * places % 7 - 3) / 9


def _in_bursts(places):
    """As a radio link delivers them, four at a time."""
    return places // 4 * 4 + places % 4 / 20


def _as_signals(setup, windows, start=0, clock=np.asarray, every=1):
    """The windows as one stretch of timestamped samples, `start` windows into a recording."""
    imu = np.concatenate([window.imu for window in windows])
    seconds = len(windows) * setup.window_s

    def timed(counts, places):
        places = places[counts[places, 0] != LOST]
        return start * setup.window_s + clock(places) * seconds / len(counts), counts[places].astype(float)

    t, counts = timed(imu, np.arange(0, len(imu), every))
    si, emg = counts * setup.si_per_count, None
    if setup.emg_channels:
        rows = np.concatenate([window.emg for window in windows])
        emg = Emg(*timed(rows, np.arange(len(rows))), setup.emg_kind)
    return Signals(t, si[:, :3], si[:, 3:] if setup.gyro_scale else None, emg)


def signal_forms(run):
    """By name, the ways in which the run is given as consecutive windows of timestamped signals."""
    setup, windows = run.setup, run.windows
    forms = {"even": [_as_signals(setup, [window], n) for n, window in enumerate(windows)]}
    if run.name in ("arm", "sines at uneven times"):
        forms["jittered"] = [_as_signals(setup, windows[:1], clock=jittered)]
    if run.name == "arm":
        short = replace(windows[0], imu=windows[0].imu[:177], emg=windows[0].emg[:1770])
        forms["in bursts"] = [_as_signals(setup, windows[:1], clock=_in_bursts)]
        forms["at a third of the rate"] = [_as_signals(setup, windows[:1], every=3)]
        forms["at a quarter of the rate"] = [_as_signals(setup, windows[:1], every=4)]
        forms["in one piece"] = [_as_signals(setup, windows[:3])]
        forms["short"] = [_as_signals(setup, [short], clock=lambda places: places * 177 / 256)]
    return forms


def _in_full(laws, measured):
    """Every measurement before rounding, or None if it was not taken. Then each choice's mean score."""
    values = measured.values | {name: choice.best for name, choice in measured.choices.items()}
    scores = {name: 1000 * np.abs(choice.scores).mean() for name, choice in measured.choices.items()}
    numbers = [values.get(name) for name in laws.measurements] + [
        scores.get(n) for n in laws.choice_allowances
    ]
    return [None if number is None else float(f"{number:.9g}") for number in numbers]


def _said(verdict):
    return [verdict.tier, verdict.score, verdict.domain, *verdict.failed_codes()]


def results(laws, run):
    """For each window in each form: its name, its verdict, and the measurements of each of its parts."""
    setup, traces = run.setup, []
    for n, window in enumerate(run.windows):
        measured, trace = laws.measure(from_board(setup, window), traces[-laws.memory_windows :], None)
        traces.append(trace)
        verdict = grading.judge(laws, laws.rounded(measured), setup.segment, setup.domain)
        yield [f"{run.name}, from counts, {n}", _said(verdict), [_in_full(laws, measured)]]

    parts = []

    def measure_and_keep(*arguments):
        measured, trace = laws.measure(*arguments)
        parts.append(_in_full(laws, measured))
        return measured, trace

    for form, windows in signal_forms(run).items():
        sequence = Sequence(replace(laws, measure=measure_and_keep))
        for n, signals in enumerate(windows):
            parts.clear()
            verdict = sequence.judge(signals, setup.segment, setup.domain)
            yield [f"{run.name}, {form}, {n}", _said(verdict), parts.copy()]


def digest(content):
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def allowances(laws):
    """Three points fix an allowance's constant and its shares of the value and of the acceleration."""
    return [
        float(round(laws.allowance(name, {"accel_rms_mm_s2": accel_rms, name: value}), 6))
        for name in laws.measurements
        for value, accel_rms in ((0, 0), (-10_000, 0), (0, 10_000))
    ]


def assert_as_pinned(laws, run, rows):
    """`rows` are those of the laws' file of measurements."""
    names = [*laws.measurements, *(f"mean score of {name}" for name in laws.choice_allowances)]

    def taken(part):
        return {name: value for name, value in zip(names, part, strict=True) if value is not None}

    pinned = [row for row in rows if row[0].startswith(f"{run.name}, ")]
    for (window, verdict, parts), expected in zip(results(laws, run), pinned, strict=True):
        for part, expected_part in zip(parts, expected[2], strict=True):
            assert taken(part) == pytest.approx(taken(expected_part), rel=1e-6, abs=1e-5), window
        assert [window, verdict] == expected[:2], window
