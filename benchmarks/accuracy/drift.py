"""Drift's figures: false alarms on the corpus, and the smallest drift that is found."""

from dataclasses import replace

import numpy as np

from benchmarks.accuracy import cases, recordings
from s2s_host._audit import drift
from s2s_host._audit.drift import drift_findings
from support import drifting

SEEDS = 10
REAL_DEG_S = (2, 5, 10)
# The title, the code to find, the sizes to try, and what makes a 60 s take with that much drift.
STUDIES = (
    ("Gyro bias at rest, °/s", "gyro-drift", (0, 0.25, 0.5, 0.75, 1), drifting.resting_gyro),
    ("Gyro bias in motion, °/s", "gyro-drift", (0, 2, 3, 4, 6), drifting.moving_gyro),
    ("Gravity at rest, mg", "gravity-drift", (0, 5, 7.5, 10, 15), drifting.resting_gravity),
)


def _codes(findings):
    return {finding.code for finding in findings if "drift" in finding.code}


def real(stream):
    """The drift codes of the recording as it is, and whether each added ramp is found if it lasts 60 s."""
    signals = replace(cases.recording(stream), emg=None)
    audit = recordings.audited(signals, cases.segment_of(stream))
    signals, rng = audit.recording.signals, np.random.default_rng(list(stream.path.name.encode()))
    if signals.gyro is None or np.ptp(signals.t) < 59 or _codes(audit.findings):
        return _codes(audit.findings), None
    ramps = (drifting.with_gyro_ramp(signals, size, rng) for size in REAL_DEG_S)
    return set(), ["gyro-drift" in _codes(drift_findings(ramp, audit.windows)) for ramp in ramps]


def simulated(study):
    title, code, sizes, make = study
    found = dict.fromkeys(sizes, 0)
    for seed in range(SEEDS):
        windows = recordings.audited(make(0, seed), "forearm").windows
        for size in sizes:
            found[size] += code in _codes(drift_findings(make(size, seed), windows))
    return [title, ", ".join(f"{size:g}: {count}" for size, count in found.items())]


def clock_row():
    found = {
        ppm: sum(
            drift.clock_rate_of(drifting.arrivals(1 / (1 + ppm / 1e6), seed)).is_off for seed in range(SEEDS)
        )
        for ppm in (0, 400, 600, 800, 1000)
    }
    return ["Clock rate error, ppm", ", ".join(f"{ppm}: {count}" for ppm, count in found.items())]


def tables(pool, streams):
    """Each as (title, header, rows)."""
    results = list(pool.map(real, streams))
    alarms = [(stream, codes) for stream, (codes, _) in zip(streams, results, strict=True) if codes]
    rows = [[stream.source, stream.path.name, ", ".join(sorted(codes))] for stream, codes in alarms]
    rows.append(["**all**", f"{len(alarms)} of {len(streams)}", f"{100 * len(alarms) / len(streams):.1f} %"])
    yield "Real recordings with a drift finding", ("Source", "Recording", "Findings"), rows
    ramps = np.array([found for _, found in results if found]).reshape(-1, len(REAL_DEG_S))
    rows = [[size, len(found), found.sum()] for size, found in zip(REAL_DEG_S, ramps.T, strict=True)]
    yield "A gyro ramp added to real recordings of 60 s or more", ("°/s", "Recordings", "Found"), rows
    header = ("Drift", f"Size: takes found, of {SEEDS}")
    yield "Drift found in simulated takes of 60 s", header, [*pool.map(simulated, STUDIES), clock_row()]
