"""Does turning an armband back restore a gesture classifier?

Data: `electrode_shift` (doi:10.1186/s12984-024-01355-4). 21 people made five gestures with a Myo band. It was
turned between their `training` session and their four trials.

Protocol, fixed before the first run:

1. `s2s-host fix` gets every file, told only its subject and session. It chooses the reference and the turn.
2. For each person, the classifier of `gestures.py` is trained on `training` and tested on each trial: once
   as recorded, and once with all five sessions as `fix` wrote them. The target is a mean of 92 %.
3. The turn's thresholds were set on subjects 0 to 6, so subjects 7 to 20 are also given by themselves.
4. Controls: the reference is repetitions 0 to 2 of `training`. A session that was not turned is repetitions 3
   and 4 of it, and a turned one is `trial_1`. Each is one file. Which gestures each holds is drawn once for
   each person. The classifier is trained on all five gestures of repetitions 0 to 2, as recorded.

After that run, one rule for refusing a turn was eased with all 21 people in view. So subjects 7 to 20 are no
longer an independent test; docs/figures.md keeps what they gave while they were.

Intervals are 95 %, by a bootstrap over people.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.evidence.gestures import Trial, accuracy, classifier, folder_of, interval, mended, table

_RATE_HZ = 200
_FIRST_HELD_OUT = 7
_REFERENCE_REPETITIONS = 3
# Whether the session was turned, and which of the five shuffled gestures it and the reference hold.
_CONTROLS = {
    "Not turned, the same gestures": (False, slice(5), slice(5)),
    "Not turned, three of the five": (False, slice(3), slice(5)),
    "Not turned, two against the other three": (False, slice(2), slice(2, 5)),
    "Not turned, one against another": (False, slice(1), slice(1, 2)),
    "Turned, three of the five": (True, slice(3), slice(5)),
    "Turned, two against the other three": (True, slice(2), slice(2, 5)),
}


def run() -> str:
    trials = list(_trials())
    headings = ("Sessions", "Turned by `fix`", "Accuracy as recorded, %", "After `fix`, %", "Change")
    return table(headings, [*_as_published(trials), *(_control(name, trials) for name in _CONTROLS)])


def _trials() -> Iterator[Trial]:
    for path in sorted(folder_of("electrode_shift").glob("subject*/*/R_*_C_*.csv")):
        _, repetition, _, gesture = path.stem.split("_")
        subject, samples = int(path.parts[-3].removeprefix("subject")), np.loadtxt(path, delimiter=",")
        yield Trial(subject, path.parent.name, int(repetition), int(gesture), _RATE_HZ, samples)


def _of(trials: Sequence[Trial], subject: int, session: str) -> list[Trial]:
    return [trial for trial in trials if (trial.subject, trial.session) == (subject, session)]


def _row(name: str, turned: Sequence[bool], before: Sequence[float], after: Sequence[float]) -> list[str]:
    change = interval(np.subtract(after, before), "+")
    return [name, f"{sum(turned)} of {len(turned)}", interval(before), interval(after), change]


def _as_published(trials: list[Trial]) -> Iterator[list[str]]:
    results = mended([[trial] for trial in trials])
    fixed = [own[0] for own, _ in results]
    turned = {(own[0].subject, own[0].session) for own, said in results if "emg-rotated" in said["applied"]}
    subjects = sorted({trial.subject for trial in trials})
    sessions = sorted({trial.session for trial in trials} - {"training"})

    def score(source: list[Trial], subject: int) -> float:
        model = classifier(_of(source, subject, "training"))
        return float(np.mean([accuracy(model, _of(source, subject, session)) for session in sessions]))

    for name, people in (
        ("Turned, all 21 people", subjects),
        ("Turned, subjects 7 to 20", [subject for subject in subjects if subject >= _FIRST_HELD_OUT]),
    ):
        before, after = ([score(source, subject) for subject in people] for source in (trials, fixed))
        yield _row(name, [(one, session) in turned for one in people for session in sessions], before, after)


def _control(name: str, trials: list[Trial]) -> list[str]:
    was_turned, own, theirs = _CONTROLS[name]
    models, references, sessions = [], [], []
    for subject in sorted({trial.subject for trial in trials}):
        rng, training = np.random.default_rng(subject), _of(trials, subject, "training")
        gestures = rng.permutation(5)
        early = [trial for trial in training if trial.repetition < _REFERENCE_REPETITIONS]
        late = [trial for trial in training if trial.repetition >= _REFERENCE_REPETITIONS]
        later = _of(trials, subject, "trial_1") if was_turned else late
        models.append(classifier(early))
        references.append([trial for trial in early if trial.gesture in gestures[theirs]])
        sessions.append([replace(one, session="later") for one in later if one.gesture in gestures[own]])
    results = mended([*sessions, *references])[: len(sessions)]
    before = [accuracy(model, session) for model, session in zip(models, sessions, strict=True)]
    after = [accuracy(model, session) for model, (session, _) in zip(models, results, strict=True)]
    return _row(name, ["emg-rotated" in said["applied"] for _, said in results], before, after)


if __name__ == "__main__":
    print(run())
