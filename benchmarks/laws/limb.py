"""How often machines and people earn GOLD in lone windows, and how often `check` finds `not-human`.

    PYTHONPATH=host:tests python -m benchmarks.laws.limb

The rule for the limits: each sign shows in 99 % of people's moving windows, among those that would be GOLD
without the signs. No source weighs more than 50 windows. A person's source is scored by limits placed without
it, and no machine ever has a part in placing them.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.io import loadmat

import s2s_host
from benchmarks.accuracy import cases
from benchmarks.accuracy.recordings import audited
from s2s_host._core.signals import GRAVITY, Signals
from s2s_host._io import read_signals
from s2s_host._laws import grading
from s2s_host._laws.lawset import ANY, Condition, holds
from s2s_host._laws.v2 import LAWS, limb
from s2s_host._laws.window import from_signals
from s2s_host._sim.body import simulate
from support import corpus, machines
from support.folders import folder_named_by

KEPT = 0.99
MOST_WEIGHT = 50
WITHOUT_SIGNS = replace(LAWS, signs=())
_OF_THE_GYRO = ("gyro-", "negated", "swapped", "miswired", "uncoupled", "copied")
_LAST_WRIST_ACTION = 21  # of UTD-MHAD


@dataclass(frozen=True)
class Take:
    source: str
    name: str
    kind: str  # "human", "table" or "machine"
    segment: str
    signals: Signals

    @property
    def group(self):
        if self.kind != "human":
            return self.kind + "s"
        return "arms" if self.segment in cases.ARMS else "legs, trunks and heads"

    @property
    def simulated(self):
        return self.source.startswith("simulated")


def takes():
    for stream in corpus.streams():
        signals = replace(cases.recording(stream), emg=None)
        yield Take(stream.source, stream.path.name, stream.kind, cases.segment_of(stream), signals)
    folder = folder_named_by("S2S_DATASETS", "public datasets")
    for path in sorted((folder / "not_human").glob("*.csv")):
        yield Take(path.name.split("_")[0], path.name, "machine", "forearm", read_signals(path))
    for path in sorted((folder / "weda_fall").glob("*/*_accel.csv")):
        signals = s2s_host.load(path, path.with_name(path.name.replace("accel", "gyro"))).signals
        yield Take("weda_fall", f"{path.parent.name}/{path.name}", "human", "forearm", signals)
    for path in sorted((folder / "utd_mhad").glob("*/*_inertial.mat")):
        rows = loadmat(path)["d_iner"]
        segment = "forearm" if int(path.name.split("_")[0][1:]) <= _LAST_WRIST_ACTION else "thigh"
        signals = Signals(np.arange(len(rows)) / 50, rows[:, :3] * GRAVITY, np.radians(rows[:, 3:]))
        yield Take("utd_mhad", path.name, "human", segment, signals)
    for path in sorted((folder / "hapt").glob("acc_*")):
        accel, gyro = np.loadtxt(path), np.loadtxt(path.with_name(path.name.replace("acc", "gyro")))
        yield Take(
            "hapt", path.name, "human", "torso", Signals(np.arange(len(gyro)) / 50, accel * GRAVITY, gyro)
        )
    for seed in range(100, 105):
        yield Take("simulated person", str(seed), "human", "forearm", simulate(52, seed, emg_channels=0))
        for name in machines.MACHINES:
            yield Take(f"simulated {name}", str(seed), "machine", "forearm", machines.machine(name, 26, seed))


@dataclass(frozen=True)
class Measured:
    take: Take
    signals: Signals
    values: dict

    def is_gold(self, laws):
        return grading.judge(laws, self.values, self.take.segment).tier == "GOLD"


def measured(take, signals):
    return Measured(take, signals, LAWS.rounded(LAWS.measure(from_signals(signals), (), None)[0]))


def windows_of(take):
    """All of a machine's windows, and those of a person in which an axis of the gyro varies by 0.5 rad/s."""
    return [
        measured(take, window)
        for window in cases.cut(take.signals)
        if take.kind != "table"
        and cases.has_sound_timestamps(window)
        and np.isfinite(window.accel).all()
        and (take.kind == "machine" or cases.is_moving(window))
    ]


def placed(people):
    """The laws, with the signs' limits placed by the rule on these windows."""
    _, source, counts = np.unique(
        [one.take.source for one in people], return_inverse=True, return_counts=True
    )
    weights = np.minimum(1, MOST_WEIGHT / counts)[source]
    signs = []
    for sign in limb.SIGNS:
        ((name, _, most),) = sign.when
        if name in limb.AMENDMENT.own:
            others = [row.when for row in limb.SIGNS if row.code == sign.code and row is not sign]
            side = 1 if most == ANY else -1
            reached = [
                ANY if any(holds(when, one.values) for when in others) else side * one.values[name]
                for one in people
            ]
            limit = side * int(np.quantile(reached, 1 - KEPT, weights=weights, method="inverted_cdf"))
            sign = sign._replace(when=(Condition(name, limit) if side > 0 else Condition(name, most=limit),))
        signs.append(sign)
    return replace(LAWS, signs=tuple(signs))


def _row(*cells):
    print("| " + " | ".join(f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")


def _head(*cells):
    print()
    _row(*cells)
    _row(*["---"] * len(cells))


def print_gold(windows):
    real = [one for one in windows if not one.take.simulated]
    people = [one for one in real if one.take.kind == "human" and one.is_gold(WITHOUT_SIGNS)]
    print("Limits by the rule:", *(sign.when[0] for sign in placed(people).signs), sep="\n- ")
    _head("Group", "Source", "Windows", "GOLD without the signs", "Held out", "As shipped")
    pooled = {}
    for group, source in sorted({(one.take.group, one.take.source) for one in windows}):
        laws = placed([one for one in people if one.take.source != source])
        own = [one for one in windows if (one.take.group, one.take.source) == (group, source)]
        gold = np.array([[one.is_gold(each) for each in (WITHOUT_SIGNS, laws, LAWS)] for one in own])
        _row(group, source, len(own), *gold.mean(0))
        if not own[0].take.simulated:
            pooled.setdefault(group, []).append(gold)
    for group, golds in pooled.items():
        _row(group, "**all real windows**", sum(map(len, golds)), *np.vstack(golds).mean(0))
        _row(group, "**mean of real sources**", "", *np.mean([gold.mean(0) for gold in golds], axis=0))


def print_stability(windows):
    rng = np.random.default_rng(0)
    real = [one for one in windows if not one.take.simulated]
    groups = {group: [one for one in real if one.take.group == group] for group in ("machines", "arms")}
    groups["arms"] = groups["arms"][::4]
    _head("GOLD after a change of", *groups, "arms, without the signs")
    for name, change in {"nothing": lambda signals, rng: signals, **cases.HARMLESS}.items():
        changed = [[measured(one.take, change(one.signals, rng)) for one in own] for own in groups.values()]
        shares = [np.mean([one.is_gold(LAWS) for one in own]) for own in changed]
        _row(name, *shares, np.mean([one.is_gold(WITHOUT_SIGNS) for one in changed[-1]]))


def print_findings(all_takes):
    found = {}
    for take in all_takes:
        codes = [one.code for one in audited(take.signals, take.segment).findings]
        blames_gyro = any(code.startswith(_OF_THE_GYRO) for code in codes)
        row = take.source if take.kind == "machine" else f"{take.kind} (all sources)"
        found.setdefault(row, []).append(("not-human" in codes, blames_gyro))
    _head("Recordings", "Count", "`not-human`", "Gyro or a copied axis blamed")
    for row, own in sorted(found.items()):
        _row(row, len(own), *np.sum(own, axis=0))


def main():
    all_takes = list(takes())
    spare = [take.name for take in all_takes if take.source == "hapt"]
    del spare[::10]  # a tenth of HAPT gives windows enough
    windows = [window for take in all_takes if take.name not in spare for window in windows_of(take)]
    print_gold(windows)
    print_stability(windows)
    print_findings(all_takes)


if __name__ == "__main__":
    main()
