"""The figures that need more than accepting or rejecting one window."""

from collections import Counter
from dataclasses import replace

import numpy as np

import s2s_host
from benchmarks.accuracy import cases, judges
from s2s_host._core.raw import write
from s2s_host._sim.body import simulate
from s2s_host._sim.faults import FAULTS, inject

LEAD, HEART = "newton_second_law", "ballistocardiography"
SIZES = (0.1, 0.3, 0.6, 1.0)
UNSIZED = ("negated-gyro", "clock-back")  # these happen or do not

# Model-labelled: the first word that an activity's name holds gives its domain.
DOMAIN_OF_WORD = {
    **dict.fromkeys(("running", "jumping", "basketball", "fast_combined"), "SPORT"),
    **dict.fromkeys(("walk", "stairs", "cross_trainer", "cycling"), "LOCOMOTION"),
    **dict.fromkeys(("curl", "shoulder", "rowing", "limb_exercise"), "POWER"),
    **dict.fromkeys(("talking", "rock_paper"), "SOCIAL"),
    "living": "DAILY_LIVING",
    **dict.fromkeys(("sitting", "standing", "lying", "rest"), "PRECISION"),
}


def in_order(windows, memory, segment="forearm"):
    judge = s2s_host.PhysicsEngine().certify if memory else s2s_host.certify
    return [judge(*write(window), segment) for window in windows]


def lead_outcomes(recordings, memory):
    """The shares of windows in which the lead law passes and fails."""
    results = [result for windows in recordings for result in in_order(windows, memory)]
    return [np.mean([LEAD in result[key] for result in results]) for key in ("laws_passed", "laws_failed")]


def simulated_emg(lead_s, seeds):
    return [cases.cut(simulate(60, 1000 + seed, emg_lead_s=lead_s)) for seed in range(seeds)]


def real_emg(streams, fault=None):
    """Each recording's windows, with the fault laid over the whole recording so that memory can see it."""
    recordings = [signals for signals in map(cases.recording, streams) if signals.emg is not None]
    rng = np.random.default_rng(0)
    if fault:
        donors = recordings[3:] + recordings[:3]
        recordings = [
            inject(fault, ours, rng, theirs, 1) for ours, theirs in zip(recordings, donors, strict=True)
        ]
    return [list(filter(cases.has_sound_timestamps, cases.cut(signals))) for signals in recordings]


def heart_rates(stream):
    """The end time and reported rate, or None, of each 10 s span."""
    windows = cases.cut(cases.recording(stream))
    results = in_order(windows, memory=True, segment="torso")
    return [
        (w.t[-1], r["law_details"][HEART]["heart_rate_bpm"]) for w, r in zip(windows, results, strict=True)
    ][3:]


def _r_peaks(path):
    t, ecg = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(0, 1)).T
    energy = np.convolve(
        np.gradient(np.convolve(ecg - ecg.mean(), np.ones(5), "same")) ** 2, np.ones(15), "same"
    )
    reach = round(0.25 / np.median(np.diff(t)))
    highest = np.lib.stride_tricks.sliding_window_view(np.pad(energy, reach), 2 * reach + 1).max(1)
    return t[(energy == highest) & (energy > 0.3 * np.quantile(energy, 0.98))]


def heart_errors(stream):
    """In bpm against the ECG, for each span. A span with no reported rate counts as infinitely wrong."""
    peaks = _r_peaks(stream.path.with_name(stream.path.name.replace(".imu.", ".ecg.")))
    return [
        abs((rate or np.inf) - 60 / np.diff(peaks[(peaks > end - 4 * cases.WINDOW_S) & (peaks < end)]).mean())
        for end, rate in heart_rates(stream)
    ]


def unchanged_share(real, name, rng):
    if name.startswith("sample rate"):
        real = [case for case in real if case.rate_hz >= cases.BOARD_LEAST_HZ]
    changed = [replace(case, signals=cases.HARMLESS[name](case.signals, rng)) for case in real]
    return np.mean(judges.reference(real) == judges.reference(changed))


def median_scores(bases, name):
    """Clean, then at each size. Every size draws the same axes and positions."""
    sizes = SIZES[-1:] if name in UNSIZED else SIZES
    groups = [[case for case in bases if getattr(case.signals, FAULTS[name].needs) is not None]]
    groups += [cases.faulted(bases, name, np.random.default_rng(0), size) for size in sizes]
    return [np.median([judges.certify(case)["physical_law_score"] for case in group]) for group in groups]


def domain_counts(real, results):
    """How often each (labelled, classified) pair occurs."""
    labels = (
        next((domain for word, domain in DOMAIN_OF_WORD.items() if word in case.stream.activity), None)
        for case in real
    )
    return Counter((label, result["domain"]) for label, result in zip(labels, results, strict=True) if label)
