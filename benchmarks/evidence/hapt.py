"""Does mending beat dropping and filtering, on UCI HAPT? The protocol was fixed before the first run.

Windows. 2.56 s, end to end from the start of each labelled span of the six basic activities. The split is the
official one: 21 people to train on, and 9 to test.

Acceptance. `s2s_host.certify` (torso) and `s2s-certify` (segment "walking", its only one for the trunk) judge
the same clean windows, each window alone. BRONZE or better is accepted.

Faults. For each of four seeds, three tenths of the recordings get one fault throughout, drawn evenly from:
acceleration in g or doubled; gyro in °/s, negated, quadrupled, or with two axes swapped. The commands get
nameless CSV files with no labels, the claim that they are in SI, and the segment. The arms are:

- clean: no faults, which is what perfect mending would give;
- untouched: trained on everything;
- dropped: without the training recordings that the audit quarantines;
- peer: without the training windows that `s2s-certify` rejects;
- mended: on the output of `s2s-host fix`, without the training recordings that are still quarantined.

Every arm is scored on every test window, once with the faults in the test set too (mended only in the mended
arm), and once on the clean test set. Sound recordings go through `fix` as well, once for all seeds, unless
`check` finds nothing in them that it would act on. The models are a logistic regression and a forest of 50
trees, on the features of `features`, untuned. The share won back is (mended - untouched) / (clean -
untouched), with the faults in both sets.

Curriculum. The peer's author reports that training from GOLD to BRONZE matches clean data with 46 % less, on
WISDM with 35 % corrupted. Here a network with one hidden layer takes 300 steps of 64 windows in every arm: on
all windows; on a random 54 %; or on the best 54 % by tier and then score, whose best third is used for the
first 100 steps, and best two thirds for the next 100. That is done with the clean and with the faulted
training set, and scored on the clean test set.

Intervals are 95 %, from 2,000 resamplings of the people and of the seeds, paired between arms.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
from s2s_standard_v1_3 import PhysicsEngine
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import s2s_host
from s2s_host._core.recording import Finding
from s2s_host._fix.proposal import may_be_mended

RATE_HZ, SAMPLES = 50, 128
ACTIVITIES = ("walking", "walking_upstairs", "walking_downstairs", "sitting", "standing", "laying")
TIERS = ("GOLD", "SILVER", "BRONZE", "REJECTED")
SEEDS, FAULTED_SHARE, CURRICULUM_SHARE = 4, 0.3, 0.54
RESAMPLINGS = 2000
READING = ("--rate", "50", "--accel-unit", "m/s2", "--gyro-unit", "rad/s", "--segment", "waist")
SWAPS = ([0, 1, 2, 4, 3, 5], [0, 1, 2, 5, 4, 3], [0, 1, 2, 3, 5, 4])
FAULTS = {
    "acceleration in g": lambda imu, rng: imu * np.repeat((1 / 9.80665, 1), 3),
    "acceleration doubled": lambda imu, rng: imu * np.repeat((2, 1), 3),
    "gyro in °/s": lambda imu, rng: imu * np.repeat((1, 180 / np.pi), 3),
    "gyro negated": lambda imu, rng: imu * np.repeat((1, -1), 3),
    "gyro quadrupled": lambda imu, rng: imu * np.repeat((1, 4), 3),
    "gyro axes swapped": lambda imu, rng: imu[:, SWAPS[rng.integers(3)]],
}
MODELS = {
    "logistic regression": lambda seed: LogisticRegression(max_iter=1000),
    "random forest": lambda seed: RandomForestClassifier(50, random_state=seed),
}


@dataclass(frozen=True)
class Take:
    name: str
    subject: int
    is_test: bool
    imu: np.ndarray  # (rows, 6)
    starts: np.ndarray  # each window's first row
    labels: np.ndarray

    def windows(self):
        return self.imu[self.starts[:, None] + np.arange(SAMPLES)]


def read_takes(folder):
    takes = []
    for path in sorted(folder.glob("acc_*.txt")):
        recording = s2s_host.load(path, path.with_name(path.name.replace("acc", "gyro")))
        windows = [
            (start, ACTIVITIES.index(label))
            for start_s, stop_s, label in recording.annotations
            if label in ACTIVITIES
            for start in range(round(start_s * RATE_HZ), round(stop_s * RATE_HZ) - SAMPLES + 1, SAMPLES)
        ]
        imu, facts = np.hstack((recording.imu_raw["accel"], recording.imu_raw["gyro"])), recording.metadata
        takes.append(
            Take(path.stem[4:], int(facts["subject"]), facts["split"] == "test", imu, *np.array(windows).T)
        )
    return takes


# The commands and the judges.


def command(name, takes):
    """The JSON entry of each take, and the takes as `fix` left them."""
    if not takes:
        return [], []
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number:03}.csv") for number in range(len(takes))]
        for path, take in zip(paths, takes, strict=True):
            np.savetxt(path, take.imu, "%.9g", ",", header="ax,ay,az,gx,gy,gz", comments="")
        out = ("--out", str(Path(folder, "out"))) if name == "fix" else ()
        call = [sys.executable, "-m", "s2s_host", name, folder, *out, *READING, "--json"]
        done = subprocess.run(call, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise RuntimeError(done.stderr)
        by_name = {one["name"]: one for one in json.loads(done.stdout)["recordings"]}
        entries = [by_name[path.name] for path in paths]
        return entries, [as_copied(take, one.get("files")) for take, one in zip(takes, entries, strict=True)]


def as_copied(take, files):
    """A copy may lack an end, which is then NaN."""
    if not files:
        return take
    copy, imu = s2s_host.load(*files).imu_raw, np.full_like(take.imu, np.nan)
    rows = np.rint(np.asarray(copy["timestamps_ns"]) * RATE_HZ / 1e9).astype(int)
    imu[rows] = np.hstack((copy["accel"], copy["gyro"]))
    return replace(take, imu=imu)


def judged(take):
    """For each window: our tier's place in TIERS and our score, and then the peer's."""
    stamps, rows = [row * 10**9 // RATE_HZ for row in range(SAMPLES)], []
    for window in take.windows():
        raw = {"timestamps_ns": stamps, "accel": window[:, :3].tolist(), "gyro": window[:, 3:].tolist()}
        with np.errstate(all="ignore"):
            results = (
                s2s_host.certify(raw, segment="torso"),
                PhysicsEngine().certify(imu_raw=raw, segment="walking"),
            )
        rows.append(
            [
                (TIERS.index(one["tier"]) if one["tier"] in TIERS else 3, one["physical_law_score"])
                for one in results
            ]
        )
    return np.array(rows, float)


def error_share(take, clean):
    """The larger of the two sensors' RMS errors, as a share of the clean signal's RMS."""
    errors, sizes = (
        np.nanmean(one.reshape(-1, 2, 3) ** 2, (0, 2)) for one in (take.imu - clean.imu, clean.imu)
    )
    return float(np.sqrt(errors / sizes).max())


# The models.


def features(takes):
    """Of each axis and each sensor's length: level, spread and the power in five bands. Then correlations."""
    imu = np.concatenate([take.windows() for take in takes])
    x = np.concatenate((imu, np.linalg.norm(imu.reshape(*imu.shape[:2], 2, 3), axis=3)), axis=2)
    centred, spread = x - x.mean(1, keepdims=True), x.std(1) + 1e-9
    bands = np.add.reduceat(np.abs(np.fft.rfft(centred, axis=1)) ** 2, [1, 4, 8, 14, 26], axis=1)
    levels = [
        x.mean(1),
        x.min(1),
        x.max(1),
        np.log(spread),
        np.log(np.abs(np.diff(x, axis=1)).mean(1) + 1e-9),
    ]
    pairs = [
        (centred[..., a] * centred[..., b]).mean(1) / (spread[:, a] * spread[:, b])
        for a, b in combinations(range(6), 2)
    ]
    return np.column_stack((*levels, np.log(bands + 1e-9).reshape(len(x), -1), *pairs))


def per_window(takes, values):
    return np.repeat(list(values), [len(take.starts) for take in takes])


class Scores:
    """Keeps each test person's confusion matrix, by arm and seed, so that both can be resampled."""

    def __init__(self, takes):
        self.labels = np.concatenate([take.labels for take in takes])
        self.is_test = per_window(takes, (take.is_test for take in takes))
        subjects = per_window(takes, (take.subject for take in takes))
        self._people = np.unique(subjects[self.is_test], return_inverse=True)[1]
        self._matrices = defaultdict(list)

    def add(self, key, model, x):
        matrix = np.zeros((self._people.max() + 1, len(ACTIVITIES), len(ACTIVITIES)))
        np.add.at(matrix, (self._people, self.labels[self.is_test], model.predict(x[self.is_test])), 1)
        self._matrices[key].append(matrix)

    def f1(self, *key):
        """Macro F1 in per cent, averaged over seeds: as measured, and then for each resampling."""
        matrices = np.array(self._matrices[key])
        seeds, people = (weights(count, seed) for seed, count in enumerate(matrices.shape[:2]))
        pooled = np.einsum("rp,spab->rsab", people, matrices)
        each = 200 * (np.einsum("rsaa->rsa", pooled) / (pooled.sum(2) + pooled.sum(3))).mean(2)
        return np.average(each, axis=1, weights=seeds)


def weights(count, seed):
    """How often each of so many is drawn. The first row draws each once."""
    drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLINGS)
    return np.vstack((np.ones(count), drawn))


def interval(values, sign=""):
    low, high = np.quantile(values[1:], (0.025, 0.975))
    return f"{values[0]:{sign}.1f} ({low:{sign}.1f} to {high:{sign}.1f})"


def compare_arms(scores, arms, clean_x, seed):
    for arm, (x, kept) in arms.items():
        rows = kept & ~scores.is_test
        for name, make in MODELS.items():
            model = make_pipeline(SimpleImputer(), StandardScaler(), make(seed)).fit(
                x[rows], scores.labels[rows]
            )
            scores.add((name, "both", arm), model, x)
            scores.add((name, "training", arm), model, clean_x)


def compare_curricula(scores, data, x, verdicts, clean_x, seed):
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(~scores.is_test))
    count = round(CURRICULUM_SHARE * len(shuffled))
    stages = {"all": [shuffled] * 3, "a random 54 %": [shuffled[:count]] * 3}
    for judge, name in enumerate(("our curriculum", "the peer's curriculum")):
        tiers, points = verdicts[shuffled, judge].T
        best_first = shuffled[np.lexsort((-points, tiers))]
        stages[name] = [best_first[: count * third // 3] for third in (1, 2, 3)]
    for arm, pools in stages.items():
        rng, scaler = np.random.default_rng(seed), StandardScaler().fit(x[pools[-1]])
        network, scaled = (
            MLPClassifier((64,), learning_rate_init=0.003, random_state=seed),
            scaler.transform(x),
        )
        for pool in pools:
            for rows in rng.choice(pool, (100, 64)):
                network.partial_fit(scaled[rows], scores.labels[rows], classes=range(len(ACTIVITIES)))
        scores.add((data, arm), network, scaler.transform(clean_x))


# The tables.


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def acceptance(takes, verdicts, entries):
    people = np.unique(per_window(takes, (take.subject for take in takes)), return_inverse=True)[1]
    drawn, rows = weights(people.max() + 1, 0), []
    for judge, name in enumerate(("s2s-host", "s2s-certify")):
        tiers = verdicts[:, judge, 0]
        accepted = 100 * (drawn @ np.bincount(people, tiers < 3)) / (drawn @ np.bincount(people))
        rows.append([name, interval(accepted), *(f"{100 * np.mean(tiers == n):.1f}" for n in range(4))])
    states, tiers = (
        Counter(one["state"] for one in entries),
        sum((Counter(one["tiers"]) for one in entries), Counter()),
    )
    return (
        f"{len(verdicts)} clean windows, in per cent:\n\n{table(['Judge', 'Accepted', *TIERS], rows)}\n\n"
        f"`check` on the whole recordings: {dict(states)}; windows {dict(tiers)}"
    )


def arm_table(scores):
    columns = [(model, where) for where in ("both", "training") for model in MODELS]
    rows = [
        [arm, *(interval(scores.f1(*column, arm)) for column in columns)]
        for arm in ("clean", "untouched", "dropped", "peer", "mended")
    ]
    for arm in ("dropped", "peer", "mended"):
        gains = (scores.f1(*column, arm) - scores.f1(*column, "untouched") for column in columns)
        rows.append([f"{arm} - untouched", *(interval(gain, "+") for gain in gains)])
    shares = []
    for model in MODELS:
        clean, untouched, mended = (scores.f1(model, "both", arm) for arm in ("clean", "untouched", "mended"))
        shares.append(interval(100 * (mended - untouched) / (clean - untouched)))
    rows.append(["won back, %", *shares, "", ""])
    return table(["Macro F1", *(f"{model}, faults in {where}" for model, where in columns)], rows)


def curriculum_table(scores):
    rows = []
    for arm in ("all", "a random 54 %", "our curriculum", "the peer's curriculum"):
        own = [scores.f1(data, arm) for data in ("clean", "faulted")]
        gaps = (interval(one - scores.f1("clean", "all"), "+") for one in own)
        rows.append(
            [arm, *(cell for one, gap in zip(own, gaps, strict=True) for cell in (f"{one[0]:.1f}", gap))]
        )
    return table(["Macro F1", "Clean", "Against all clean", "Faulted", "Against all clean"], rows)


def run() -> str:
    clean = read_takes(Path(os.environ["S2S_DATASETS"], "hapt"))
    scores, clean_x, clean_verdicts = Scores(clean), features(clean), list(map(judged, clean))
    checked, _ = command("check", clean)
    sound, sound_states, wrong = list(clean), [(one["state"],) * 2 for one in checked], []
    acted_on = [
        n for n, one in enumerate(checked) if any(may_be_mended(Finding(**own)) for own in one["findings"])
    ]
    for n, entry, copy in zip(acted_on, *command("fix", [clean[n] for n in acted_on]), strict=True):
        sound[n], sound_states[n] = copy, (entry["before"]["state"], entry["state"])
        wrong += [f"{copy.name}, sound: {entry['applied'] + entry['masked']}"] if entry["steps"] else []
    wrong += [
        f"{take.name}, sound: {one['state']}, {one['findings'][0]['message']}"
        for take, one in zip(clean, checked, strict=True)
        if one["state"] != "ready"
    ]

    restored, peer_kept = [], []
    for seed in range(SEEDS):
        print(f"HAPT: seed {seed + 1} of {SEEDS}", file=sys.stderr)
        rng = np.random.default_rng(seed)
        chosen = rng.permutation(len(clean))[: round(FAULTED_SHARE * len(clean))].tolist()
        kinds = rng.choice(list(FAULTS), len(chosen)).tolist()
        faulted, mended, states, verdicts = map(list, (clean, sound, sound_states, clean_verdicts))
        for n, kind in zip(chosen, kinds, strict=True):
            faulted[n] = replace(clean[n], imu=FAULTS[kind](clean[n].imu, rng))
            if not clean[n].is_test:
                verdicts[n] = judged(faulted[n])
                peer_kept += (verdicts[n][:, 1, 0] < 3).tolist()
        for n, kind, entry, copy in zip(
            chosen, kinds, *command("fix", [faulted[n] for n in chosen]), strict=True
        ):
            mended[n], states[n] = copy, (entry["before"]["state"], entry["state"])
            restored.append((error := error_share(copy, clean[n])) < 0.1)
            if not restored[-1]:
                said = "; ".join(one["message"] for one in entry["before"]["findings"][:2])
                wrong.append(
                    f"{copy.name}, {kind}: {entry['steps']}, {entry['state']}, error {error:.2f}. {said}"
                )
        x, verdicts = features(faulted), np.concatenate(verdicts)
        before, after = (per_window(clean, (one[when] != "quarantined" for one in states)) for when in (0, 1))
        every = np.ones(len(x), bool)
        arms = {"clean": (clean_x, every), "untouched": (x, every), "dropped": (x, before)}
        arms |= {"peer": (x, verdicts[:, 1, 0] < 3), "mended": (features(mended), after)}
        compare_arms(scores, arms, clean_x, seed)
        compare_curricula(scores, "clean", clean_x, np.concatenate(clean_verdicts), clean_x, seed)
        compare_curricula(scores, "faulted", x, verdicts, clean_x, seed)
    return "\n\n".join(
        (
            acceptance(clean, np.concatenate(clean_verdicts), checked),
            arm_table(scores),
            f"{sum(restored)} of {len(restored)} faults were mended to within a tenth of their RMS. "
            f"The peer accepted {100 * np.mean(peer_kept):.0f} % of the faulted training windows.",
            curriculum_table(scores),
            "Not mended, or sound and questioned:\n" + ("\n".join(f"- {line}" for line in wrong) or "none"),
        )
    )
