"""Can the EMG lead law tell a person's own EMG from EMG that is late, or someone else's?

PYTHONPATH=host:tests python -m benchmarks.laws.lead

A span is a window that follows at least seven others, so that about 20 s lie behind its verdict. A recording
is told if most of its own spans pass, and most do not with the EMG late, nor with foreign EMG.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy import cases, studies
from s2s_host._core.signals import GRAVITY, Emg, Signals
from s2s_host._laws import grading, v1
from s2s_host._laws.lawset import holds
from s2s_host._laws.maths import resample
from s2s_host._laws.v1.lead import correlations
from s2s_host._laws.v2 import LAWS, lead
from s2s_host._laws.window import from_signals
from s2s_host._sim.faults import inject
from support import corpus
from support.folders import folder_named_by

FIRST_SPAN = 7
DONORS = 4
WALKING = "hugadb"  # whose EMG is 8-bit at 59 Hz, and whose windows nearly all have impacts
POOLED = "pooled_lag_margin_permille"
WRONG = ("200 ms late", "foreign")


@dataclass(frozen=True, eq=False)
class Take:
    source: str
    person: str
    segment: str
    signals: Signals


class Limits(NamedTuple):
    timely: int
    late: int


SHIPPED = Limits(lead.TIMELY_PERMILLE, lead.LATE_PERMILLE)


def takes():
    for stream in corpus.streams():
        if stream.source != WALKING and (signals := cases.recording(stream)).emg is not None:
            yield Take(stream.source, stream.name.split("_")[0], cases.segment_of(stream), signals)
    for path in sorted((folder_named_by("S2S_DATASETS", "public datasets") / WALKING).glob("*.txt")):
        rows = np.loadtxt(path, skiprows=4)
        t, thigh = np.arange(len(rows)) / 58.82, rows[:, 12:18] / 32768
        emg = Emg(t, rows[:, 36:38], "raw")
        signals = Signals(t, thigh[:, :3] * 2 * GRAVITY, thigh[:, 3:] * np.radians(2000), emg)
        yield Take(WALKING, path.stem, "thigh", signals)


def windows_of(take, signals):
    """`myo_rps` has trials of 2 s with pauses between. Each is a window, and memory is kept across pauses."""
    if take.source != "myo_rps":
        return [from_signals(window) for window in cases.cut(signals)]
    t = signals.t
    starts = [0, *np.flatnonzero(np.diff(t) > 0.3) + 1, len(t)]
    return [from_signals(signals.between(t[first], t[stop - 1])) for first, stop in pairwise(starts)]


def variants(take, everyone, rng):
    """Foreign EMG is another person's in the same exercise, from a random moment on."""
    signals = take.signals
    yield "own", signals
    late = inject("emg-late", signals, rng, signals, 1)
    yield "100 ms late", inject("emg-late", signals, rng, signals, 0.5)
    yield "200 ms late", late
    yield "400 ms late", inject("emg-late", late, rng, late, 1)
    others = [other for other in everyone if other.source == take.source and other.person != take.person]
    for place in rng.integers(len(others), size=DONORS):
        donor = others[place].signals
        rolled = np.roll(donor.emg.channels, rng.integers(len(donor.emg.t)), axis=0)
        donor = replace(donor, emg=replace(donor.emg, channels=rolled))
        yield "foreign", inject("emg-foreign", signals, rng, donor, 1)


def measured(laws, windows):
    traces, found = [], []
    for window in windows:
        values, trace = laws.measure(window, traces[-laws.memory_windows :], None)
        traces.append(trace)
        found.append(laws.rounded(values))
    return found


def outcome(values, limits, segment):
    """The law's rules, with other limits."""
    lone, pooled = values["emg_lag_margin_permille"], values[POOLED]
    is_clear, late = holds(lead.CLEAR_MATCH, values), limits.late * (2 if segment == "thigh" else 1)
    if (is_clear and lone > 30 and pooled >= -limits.timely // 2) or pooled > late:
        return "failed"
    return "passed" if pooled <= -limits.timely or (is_clear and lone <= -200) else "skipped"


def gathered(runs, kind, sources, first=0):
    return [
        values
        for (take, its_kind), found in runs.items()
        if its_kind == kind and take.source in sources
        for run in found
        for values in run[first:]
    ]


def placed(runs, sources):
    """At most 2 % of spans with late EMG pass, and of those with foreign EMG. Foreign EMG also stands for a
    muscle that has no part in the movement, so at most 0.1 % of its windows fail."""

    def margins(kind, first):
        return np.array([values[POOLED] for values in gathered(runs, kind, sources - {WALKING}, first)])

    timely = max(np.quantile(-margins(kind, FIRST_SPAN), 0.98) for kind in WRONG)
    return Limits(1 + int(timely), 1 + int(np.quantile(margins("foreign", 0), 0.999)))


def _row(*cells):
    print("| " + " | ".join(f"{100 * c:.1f}" if isinstance(c, float) else str(c) for c in cells) + " |")


def _head(title, *cells):
    print(f"\n{title}\n")
    _row(*cells)
    _row(*["---"] * len(cells))


def print_told(title, runs, judge):
    """`judge` gives the outcome of a take's window."""
    columns = [("own", "passed"), *((kind, "passed") for kind in WRONG), (WRONG[0], "failed")]
    everyone = [take for take, kind in runs if kind == "own"]

    def share(take, kind, wanted, first=FIRST_SPAN):
        return np.mean([judge(take, values) == wanted for run in runs[take, kind] for values in run[first:]])

    _head(
        title,
        "Source",
        "Told",
        *(f"Spans {kind}, {word}, %" for kind, word in columns),
        "Own windows failed, %",
    )
    groups = {take.source: [t for t in everyone if t.source == take.source] for take in everyone}
    for name, group in (groups | {"All arms": [t for t in everyone if t.source != WALKING]}).items():
        shares = np.array([[share(take, *column) for column in columns] for take in group])
        told = np.count_nonzero((shares[:, 0] > 0.5) & (shares[:, 1:3].max(1) < 0.5))
        failed = np.mean([share(take, "own", "failed", 0) for take in group])
        _row(name, f"{told} of {len(group)}", *shares.mean(0), failed)


def evidence_by_lead(windows):
    """For each run of ten windows, the evidence at each lead from -180 to 180 ms."""
    curves = []
    for window in windows:
        if (emg := window.emg) is not None and emg.edges is not None and window.points >= 75:
            points = resample(window.imu, window.points)
            ripples = lead.ripple_correlations(emg, emg.edges, points, window.has_gyro)
            curves.append(np.vstack((ripples, correlations(emg, emg.edges, points)[:1])))
    means = np.lib.stride_tricks.sliding_window_view(np.array(curves), 10, axis=0).mean(-1)
    return np.transpose(
        [
            np.sqrt((means[:, :3, np.add(lead.RIPPLE_LAGS, no_lag)] ** 2).mean((1, 2)))
            + means[:, 3, np.add(lead.ONSET_LAGS, no_lag)].max(1).clip(0) / lead.ONSET_SHARE
            for no_lag in range(6, 25)
        ]
    )


def print_oracle(cut):
    """The oracle is given each recording's best shift, and its own level of chance there."""
    found = defaultdict(list)
    for take in (take for take, kind in cut if kind == "own"):
        own = evidence_by_lead(cut[take, "own"][0])
        best = own.mean(0).argmax()
        chance = np.concatenate([evidence_by_lead(windows)[:, best] for windows in cut[take, "foreign"]])
        found[take.source].append((20 * (best - 9), np.mean(own[:, best] > np.quantile(chance, 0.98))))
    _head(
        "An oracle, over ten windows", "Source", "Best shift of the timely lags, ms", "Own above foreign, %"
    )
    for source, pairs in found.items():
        shifts, shares = zip(*pairs, strict=True)
        _row(source, ", ".join(map(str, sorted(shifts))), np.mean(shares))


def graded(laws, values, segment="forearm"):
    return grading.judge(laws, values, segment).laws[studies.LEAD].outcome


def print_windows(cut):
    groups = {
        f"Simulated, {word} by 75 ms": [list(map(from_signals, run)) for run in studies.simulated_emg(s, 10)]
        for word, s in (("leads", 0.075), ("lags", -0.075))
    }
    for (take, kind), found in cut.items():
        if take.source != WALKING:
            groups.setdefault(f"Arms, {kind}", []).append(found[0])
    _head("Every window: passed / failed, %", "EMG", "1, lone", "2, lone", "1, with memory", "2, with memory")
    for name, group in groups.items():
        cells = []
        for runs in ([[window] for run in group for window in run], group):
            for laws in (v1.LAWS, LAWS):
                found = np.array([graded(laws, values) for run in runs for values in measured(laws, run)])
                cells.append(
                    " / ".join(f"{100 * np.mean(found == word):.1f}" for word in ("passed", "failed"))
                )
        _row(name, *cells)


def print_heart():
    streams = list(corpus.streams())
    errors = [error for s in streams if s.source == "nilspod_ecg" for error in studies.heart_errors(s)]
    _head("Heart rate", "Recordings", "Spans", "%")
    _row("nilspod_ecg, within 5 bpm", len(errors), np.mean(np.less_equal(errors, 5)))
    for wanted in ("mscardio", "table"):
        rates = [r for s in streams if wanted in (s.source, s.placement) for _, r in studies.heart_rates(s)]
        _row(f"{wanted}, any rate", len(rates), np.mean([rate is not None for rate in rates]))


def main():
    everyone, rng, cut = list(takes()), np.random.default_rng(0), defaultdict(list)
    for take in everyone:
        for kind, signals in variants(take, everyone, rng):
            cut[take, kind].append(windows_of(take, signals))
    scored = {key: found for key, found in cut.items() if key[1] in ("own", *WRONG)}
    runs = {key: [measured(LAWS, windows) for windows in found] for key, found in scored.items()}
    sources = {take.source for take in everyone}
    assert all(outcome(v, SHIPPED, "forearm") == graded(LAWS, v) for v in gathered(runs, WRONG[0], sources))

    held_out = {source: placed(runs, sources - {source}) for source in sorted(sources)}
    print_told(
        "Each source held out",
        runs,
        lambda take, values: outcome(values, held_out[take.source], take.segment),
    )
    _head("Limits, in thousandths", "Without", *Limits._fields)
    for name, limits in (held_out | {"nothing": placed(runs, sources), "(shipped)": SHIPPED}).items():
        _row(name, *limits)
    print_told("As shipped", runs, lambda take, values: graded(LAWS, values, take.segment))
    old = {key: [measured(v1.LAWS, windows) for windows in found] for key, found in scored.items()}
    print_told("Version 1", old, lambda take, values: graded(v1.LAWS, values, take.segment))
    print_oracle(cut)
    print_windows(cut)
    print_heart()


if __name__ == "__main__":
    main()
