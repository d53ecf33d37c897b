"""Does removing real mains hum help a gesture classifier?

Data: `emg_hum`, three people of Scheme and Englehart (2013). Each made seven gestures twice, on eight
channels at 1 kHz. The hum is real, at 60 Hz, and nobody labelled it.

Protocol, fixed before the first run:

1. `s2s-host fix` gets every file, told only its subject.
2. Three versions are compared: as recorded; with the channels that the audit names as `emg-hum` masked in
   that trial, which is what `dataset` does without `--fix`; and as `fix` wrote them.
3. Within a person, the classifier of `gestures.py` is trained on one repetition and tested on the other, both
   ways round. Across people, it is trained on two and tested on the third.
4. The result is the mean accuracy of the test trials, and its change from the recorded version.

Intervals are 95 %, by a bootstrap over trials. With three people, they say nothing about other people.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.evidence.gestures import (
    Floats,
    Trial,
    accuracy,
    classifier,
    folder_of,
    interval,
    mended,
    table,
)

_RATE_HZ = 1000
_Teaches = Callable[[Trial, Trial], bool]  # whether the first is trained on when the second is tested
_SPLITS: dict[str, _Teaches] = {
    "Within a person": lambda one, test: one.subject == test.subject and one.repetition != test.repetition,
    "Across people": lambda one, test: one.subject != test.subject,
}


def run() -> str:
    trials = list(_trials())
    results = mended([[trial] for trial in trials])
    versions = (
        trials,
        [_without_humming(trial, said) for trial, (_, said) in zip(trials, results, strict=True)],
        [own[0] for own, _ in results],
    )
    rows = []
    for name, teaches in _SPLITS.items():
        recorded, masked, fixed = (_scores(version, teaches) for version in versions)
        rows.append([name, *map(interval, (recorded, masked, fixed)), interval(fixed - recorded, "+")])
    headings = ("Trained", "Accuracy as recorded, %", "Humming channels masked", "After `fix`", "Change")
    removed = sum("emg-hum" in said["applied"] for _, said in results)
    left = sum("emg-hum" in (*said["not_mended"], *said["masked"]) for _, said in results)
    count = f"Hum was removed from {removed} of {len(trials)} trials, and left in {left}."
    return f"{table(headings, rows)}\n\n{count}"


def _trials() -> Iterator[Trial]:
    for path in sorted(folder_of("emg_hum").glob("S*/S*_C*_R*.csv")):
        subject, _, gesture, repetition = path.stem.split("_")
        samples = np.loadtxt(path, delimiter=",")
        yield Trial(int(subject[1:]), "only", int(repetition[1:]), int(gesture[1:]), _RATE_HZ, samples)


def _without_humming(trial: Trial, account: dict[str, Any]) -> Trial:
    samples = trial.samples.copy()
    for finding in account["before"]["findings"]:
        if finding["code"] == "emg-hum":
            samples[:, [int(name.removeprefix("emg")) for name in finding["channels"]]] = np.nan
    return replace(trial, samples=samples)


def _scores(trials: list[Trial], teaches: _Teaches) -> Floats:
    folds = {(test.subject, test.repetition): test for test in trials}
    models = {fold: classifier([one for one in trials if teaches(one, test)]) for fold, test in folds.items()}
    return np.array([accuracy(models[test.subject, test.repetition], [test]) for test in trials])


if __name__ == "__main__":
    print(run())
